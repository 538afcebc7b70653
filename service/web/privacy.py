"""Handles the buttons that make an event or a meeting private, or share it."""

from memory.operations.privacy import make_private, share
from service.web.request_context import RequestContext

PRIVACY_ACTIONS = ("make-private", "share")


def change_privacy(context: RequestContext, *, ids: list[str] | None = None, session: str | None = None) -> str:
    """Do what the pressed button asks for, and return the name of the notice that says how it went."""
    if context.require_action(*PRIVACY_ACTIONS) == "make-private":
        context.call_once(make_private, ids=ids, session=session)
        return "made-private"
    result = context.call_once(share, ids=ids, session=session)
    return "still-private" if result.still_private else "shared-with-agents"
