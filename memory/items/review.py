"""Records that the owner, or their agent, confirmed, edited or dismissed an item."""

import hashlib

from sqlmodel import col, select

from core.database import TenantSession
from core.errors import Conflict, Forbidden
from core.text import excerpt
from memory.items import store
from memory.models import Commitment, Completion, Decision, Item
from policy.call import Call
from policy.caller import Caller
from policy.privacy import is_private

MAX_TEXT_CHARS = 600

_REVISED_COLUMNS = ("id", "text", "choice", "owner", "due")
_STATUS_COLUMNS = ("closed_by", "replaced_by")
# `closed_by` may name a private completion.
_SHARED_STATUS_COLUMNS = ("shared_replaced_by",)
_REVISION_BYTES = 8


def clean_text(call: Call, text: str | None) -> str | None:
    """Return an item's new text on one line and without secrets. Call this before the transaction opens."""
    if text is None:
        return None
    return excerpt(call.runtime.screener.redact_text(text), MAX_TEXT_CHARS)


def compute_revision(caller: Caller, item: Item) -> str:
    """Return a hash of the parts of an item that a review can change."""
    status_columns = _STATUS_COLUMNS if caller.sees_private else _SHARED_STATUS_COLUMNS
    values = [getattr(item, name, None) for name in (*_REVISED_COLUMNS, *status_columns)]
    return hashlib.blake2b(repr(values).encode(), digest_size=_REVISION_BYTES).hexdigest()


def check_revision(caller: Caller, item: Item, revision: str | None) -> None:
    """Raise Conflict if the caller names a revision, and the item has changed since."""
    if revision is not None and revision != compute_revision(caller, item):
        kind = store.get_kind(type(item))
        raise Conflict(f"This {kind} has changed since you read it, so nothing was saved. Check it and try again.")


def withdraw_review(call: Call, item: Item) -> None:
    """Make an item unreviewed again, or raise Forbidden if an agent would withdraw its owner's review."""
    mark_reviewed(call, item, choice=None, is_edit=True)
    item.choice = None
    item.reviewed_at = None
    item.locked = False


def mark_reviewed(call: Call, item: Item, *, choice: str | None, is_edit: bool) -> None:
    """Record the caller's review on an item, or raise Forbidden if an agent would overrule its owner.

    The one thing that an agent may do to a reviewed item is to report an open commitment as done.
    """
    is_human = call.caller.kind == "human"
    if item.locked and not is_human:
        is_unchanged = choice in (None, item.choice)
        finishes_work = choice == "done" and item.choice in (None, "open")
        if is_edit or not (is_unchanged or finishes_work):
            raise Forbidden("Your owner has reviewed this, so only they can change it.")
        if is_unchanged:
            return
    if is_edit and not is_human:
        # The agent has private access if the item is private, and its words may come from anywhere.
        item.inherits_privacy = False
    item.choice = choice or item.choice
    item.reviewed_at = call.now
    item.locked = item.locked or is_human


def set_text(call: Call, item: Item, text: str) -> None:
    """Replace an item's text. The item becomes private if the text is marked so, or may repeat private content."""
    item.text = text
    item.verbatim = False
    if is_private(text) or call.caller.has_read_private:
        item.private = True
        item.inherits_privacy = False


def share_dismissal(call: Call, decision: Decision, *, was_dismissed: bool) -> None:
    """Dismiss or restore the repeats of a decision with it, since a repeat would otherwise take its place."""
    if was_dismissed == (decision.choice == "dismissed"):
        return
    db = call.transaction()
    same_outcome = store.select_visible_items(call.caller, Decision).where(
        Decision.topic == decision.topic,
        Decision.outcome == decision.outcome,
        Decision.at >= decision.at,
        Decision.id != decision.id,
    )
    if decision.private:
        same_outcome = same_outcome.where(col(Decision.private))
    repeats = db.exec(same_outcome.where(~col(Decision.locked))).all()
    for repeat in repeats:
        repeat.choice = None if was_dismissed else "dismissed"
        repeat.reviewed_at = None if was_dismissed else call.now
    store.save_items(db, repeats)


def set_commitment_status(call: Call, commitment: Commitment, status: str) -> None:
    """Record the caller's choice of a commitment's status, in the call's transaction."""
    db = call.transaction()
    mark_reviewed(call, commitment, choice=status, is_edit=False)
    if status in ("open", "suggested") and store.is_closed(db, commitment, sees_private=call.caller.sees_private):
        _overrule_completion(db, call, commitment)
    store.save_item(db, commitment)


def _overrule_completion(db: TenantSession, call: Call, commitment: Commitment) -> None:
    """Reopen a commitment, and dismiss the completion that closed it so that it cannot do so again."""
    completion = db.exec(select(Completion).where(Completion.id == commitment.closed_by)).one()
    completion.choice = "dismissed"
    completion.reviewed_at = call.now
    commitment.closed_by = None
