"""The Home node page, and what the other routes need to know about home nodes.

On a home node, the page shows the link to the hub and the log of what was sent. On a hub, the page explains how to
move to a home node.
"""

from fastapi import APIRouter, Response

from aggregation.operations.signals import get_consent
from nodes.operations.hosting import erase_hosted_store, set_hosting
from nodes.operations.hub import count_hosted_people
from nodes.operations.sync import discard_unsent_work, get_sync_status, list_sync_log, run_sync, unlink_node
from service.web.request_context import Context, RequestContext
from tenancy.directory.operations.me import MyTeam, Profile
from tenancy.operations.organization_settings import update_organization

router = APIRouter()

_LOG_ENTRIES_PER_PAGE = 50


def publishes_trends(me: Profile) -> bool:
    """Return whether this server has trends. A home node has none, since it sends its signals to the hub."""
    return not me.hub


def hosts_personal_store(me: Profile) -> bool:
    """Return whether the person's store here takes changes, which stops when the store belongs on a home node."""
    return me.hosted


def hosts_team_vault(team: MyTeam) -> bool:
    """Return whether a team's vault is this server's own, and not a home node's read-only replica."""
    return not team.replica


def count_people_with_memory_here(context: RequestContext) -> int:
    """Count the people whose memory this server holds, who must move if an admin requires home nodes."""
    return context.call(count_hosted_people).people


def save_home_node_requirement(context: RequestContext) -> None:
    """Save the "Require home nodes" checkbox of the admin console's settings."""
    context.call(update_organization, home_nodes=context.is_checked("home_nodes"))


@router.get("/node")
def show_home_node(context: Context, after: str | None = None) -> Response:
    """Show the Home node page, with the log of what was sent from the cursor `after` on."""
    return context.render(
        "node.html",
        status=context.call(get_sync_status),
        log=context.call(list_sync_log, cursor=after, limit=_LOG_ENTRIES_PER_PAGE),
        consent=context.call(get_consent),
    )


@router.post("/node")
def submit_home_node_form(context: Context) -> Response:
    """Sync, unlink or discard unsent work on a home node; resume or erase the person's store on a hub."""
    with context.catch_problem():
        notice = "saved"
        match context.require_action("sync", "unlink", "discard", "host", "erase"):
            case "sync":
                context.call(run_sync)
                notice = "synced"
            case "unlink":
                result = context.call_once(unlink_node)
                if not result.token_ended:
                    notice = "unlinked-alone"
            case "discard":
                context.call_once(discard_unsent_work, id=context.field("id"))
            case "host":
                context.call(set_hosting, hosted=True)
            case "erase":
                context.call_once(erase_hosted_store, email=context.form.get("email", ""))
                notice = "unhosted"
        return context.redirect("/node", done=notice)
    return show_home_node(context)
