"""Reviewing in the terminal. A decision always names the revision that was shown."""

import sys
from collections.abc import Iterator
from typing import Any

import click

from quadrangle import terminal
from quadrangle.api import ProposalsGetReply
from quadrangle.cli.output import Command, ask, chosen, report
from quadrangle.client import Client
from quadrangle.errors import QuadrangleError


@click.command(cls=Command)
@click.argument("proposal", required=False)
@click.option("--approve", is_flag=True, help="Merge it. A draft of yours is submitted first.")
@click.option("--submit", is_flag=True, help="Send a draft of yours to its team.")
@click.option("--reject", metavar="REASON", help="Turn it down.")
@click.option("--withdraw", is_flag=True, help="Take back a draft or a proposal of yours.")
@click.option("--revision", type=int, help="The revision that you read. Approving and submitting need it.")
@click.option("--path", help="The page that an approved suggestion goes to.")
def review(proposal: str | None, reject: str | None, revision: int | None, path: str | None, **flags: bool) -> None:
    """List what waits for you, or show one PROPOSAL and decide on it."""
    actions = [name for name, given in {**flags, "reject": reject is not None}.items() if given]
    if len(actions) > 1 or (actions and proposal is None):
        raise click.UsageError("Give a proposal's id, and one of --approve, --submit, --reject and --withdraw.")
    if revision is None and actions in (["approve"], ["submit"]):
        raise click.UsageError(f"Give the --revision that you read. `quadrangle review {proposal}` shows it.")
    client = Client.from_environment()
    if proposal is None:
        _list(client)
        return
    found = client.proposals.get(id=proposal)
    if not actions:
        report(found, "\n".join(_shown(found)))
        if chosen().as_json or not (offered := _actions(found)):
            return
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            terminal.say(f"\nTo decide, add --revision {found['revision']} and --{' or --'.join(offered)}.")
            return
        actions = [ask("Decide", [*offered, "skip"], "skip")]
        reject = click.prompt("Reason", "", err=True) if actions == ["reject"] else None
    if actions != ["skip"]:
        done = _decide(client, found, actions[0], found["revision"] if revision is None else revision, reject, path)
        report(done, f"The proposal is {done['state']}: {client.url}/proposals/{found['id']}")


def _list(client: Client) -> None:
    items: list[dict[str, Any]] = []
    for team in (team["team"] for team in client.me.get()["teams"]):
        items += client.items("proposals.list", team=team, unsubmitted=True)
        items += (item for item in client.items("proposals.list", team=team, state="open") if item["may_decide"])
    rows = [
        (
            item["id"],
            "your draft" if item["unsubmitted"] else item["author_name"],
            item["team"],
            item["path"] or "",
            item["summary"],
        )
        for item in items
    ]
    table = terminal.table([("ID", "FROM", "TEAM", "PAGE", "SUMMARY"), *rows])
    report({"items": items}, f"{table}\n\n`quadrangle review ID` shows one." if items else "Nothing waits for you.")


def _shown(found: ProposalsGetReply) -> Iterator[str]:
    author = f"{found['author_name']}'s agent {found['agent']}" if found["agent"] else found["author_name"]
    yield found["summary"]
    place = f"{found['team']} / {found['path'] or 'a suggestion'}"
    yield f"{place}, by {author}: {found['state']}, revision {found['revision']}"
    yield from (f"Why: {' '.join(why.split())}" for why in filter(None, [found["why"]]))
    yield f"\n{(found['merged_diff'] or found['diff']).rstrip()}\n"
    yield from (f"Warning: {finding['kind']} on line {finding['line']}." for finding in found["findings"])
    yield from (f"Warning: it adds a link to {link}" for link in found["outside_links"])
    yield from ["Warning: it changes the page's owner."] if found["changes_owner"] else []
    yield from ["It conflicts with later edits. Resolve that in the browser."] if found["conflicts"] else []
    yield from (f"{comment['author_name']}: {' '.join(comment['text'].split())}" for comment in found["comments"])


def _actions(found: ProposalsGetReply) -> list[str]:
    draft = found["unsubmitted"] and found["state"] != "withdrawn"
    allowed = {"approve": found["may_approve"], "submit": draft, "reject": found["may_decide"], "withdraw": draft}
    return [action for action, may in allowed.items() if may]


def _decide(
    client: Client, found: ProposalsGetReply, action: str, revision: int, reason: str | None, path: str | None
) -> Any:
    if action == "withdraw":
        return client.proposals.withdraw(id=found["id"])
    if action == "reject":
        return client.proposals.reject(id=found["id"], revision=revision, reason=reason or None)
    if action == "approve" and found["path"] is None and (path is None or found["unsubmitted"]):
        raise QuadrangleError("invalid", "This is a suggestion. Once it is submitted, approve it with --path PAGE.")
    if action == "submit" or found["unsubmitted"]:
        return client.proposals.submit(id=found["id"], revision=revision, approve=action == "approve")
    return client.proposals.approve(id=found["id"], revision=revision, path=path)


COMMANDS = [review]
