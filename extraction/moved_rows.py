"""The input models of the items and facts that move here from another server, and the row to store for each.

Their fields are the columns of an export's rows. What follows from other columns is computed again.
"""

import hashlib
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from core import limits
from core.ids import ID_LENGTH, new_id
from core.schemas import Input, Line, Timestamp
from core.text import excerpt
from extraction.results import EntityKind
from memory import facts
from memory.items.review import MAX_TEXT_CHARS
from memory.items.status import CommitmentStatus, DecisionStatus
from memory.models import Commitment, Completion, Decision, Entity, Event, Fact, Item
from policy.call import Call
from policy.privacy import is_private
from recall.names import name_key

_MAX_LINKS = 1000
_MAX_ALIASES = 20
_MAX_USES = 10**9

ExportedId = Annotated[str, Field(pattern=rf"^[0-9a-f]{{{ID_LENGTH}}}$")]
# Removing a secret can make a text longer than it could be written.
Words = Annotated[str, Field(pattern=r"\S", max_length=4000)]
Name = Annotated[str, Field(pattern=r"\S", max_length=400)]


class MovedLink(Input):
    event: Line = Field(description="The event's id on this server.")
    quote: str | None = Field(default=None, min_length=1, max_length=limits.EVENT.maximum)
    quote_start: int = Field(default=0, ge=0, le=limits.EVENT.maximum)
    quote_hash: Line | None = None


class MovedRow(Input):
    id: ExportedId = Field(description="The id on the other server. A known id changes nothing.")
    evidence: list[MovedLink] = Field(max_length=_MAX_LINKS, description="The best first.")


class MovedItem(MovedRow):
    text: Words
    recorded_at: Timestamp
    private: bool
    extractor: Name
    extractor_version: Line
    verbatim: bool
    reviewed_at: Timestamp | None
    locked: bool


class MovedDecision(MovedItem):
    choice: DecisionStatus | None
    reason: Words | None
    dissent: Words | None
    topic: Line
    outcome: Line


class MovedCommitment(MovedItem):
    choice: CommitmentStatus | None
    owner: Name | None
    owner_key: Name | None
    recipient: Name | None
    recipient_key: Name | None
    due: date | None
    tentative: bool
    topic: Line
    closed_by: Line | None = Field(description="The completion's id on this server.")


class MovedCompletion(MovedItem):
    choice: Literal["dismissed"] | None
    owner_key: Name | None
    closes: Line | None


class MovedEntity(MovedItem):
    choice: Literal["dismissed"] | None
    kind: EntityKind
    aliases: list[Name] = Field(max_length=_MAX_ALIASES)


class MovedFact(MovedRow):
    subject: Name
    about_me: bool = Field(description="Whether the subject is you, whatever your name is here.")
    predicate: Name
    value: Words
    many: bool
    confidence: float = Field(ge=0, le=1)
    private: bool
    agent: Name | None
    locked: bool
    unaided: bool
    valid_from: Timestamp
    valid_until: Timestamp | None
    recorded_at: Timestamp
    confirmed_at: Timestamp
    used_at: Timestamp | None
    uses: int = Field(ge=0, le=_MAX_USES)
    strength: float = Field(ge=0, le=1)
    extractor: Name | None = Field(description="Null if the fact was asserted.")
    extractor_version: Line | None

    @model_validator(mode="after")
    def _require_start_before_end(self) -> Self:
        """Refuse a fact that ends before it begins."""
        if self.valid_until and self.valid_until < self.valid_from:
            raise ValueError("must not have `valid_until` before `valid_from`")
        return self


_TABLES: dict[type[MovedItem], type[Item]] = {
    MovedDecision: Decision,
    MovedCommitment: Commitment,
    MovedCompletion: Completion,
    MovedEntity: Entity,
}


def build_item(call: Call, moved: MovedItem, events: list[Event]) -> Item:
    """Return the unsaved row for a moved item that rests on these events, the best first."""
    columns: dict[str, Any] = moved.model_dump(exclude={"id", "evidence"})
    for name in ("text", "reason", "dissent", "owner", "recipient"):
        if columns.get(name):
            columns[name] = excerpt(columns[name], MAX_TEXT_CHARS)
    for name in ("topic", "outcome"):
        if name in columns:
            columns[name] = _localize_key(call, columns[name])
    if isinstance(moved, MovedEntity):
        columns["key"] = name_key(moved.text)
    columns["private"] = moved.private or is_private(moved.text) or any(event.private for event in events)
    first_event = events[0]
    columns |= {"at": first_event.at, "position": first_event.position}
    columns |= {"session": first_event.session, "source": first_event.source}
    return _TABLES[type(moved)](id=_make_id(moved), store_id=call.store.id, **columns)


def build_fact(call: Call, moved: MovedFact) -> Fact:
    """Return the unsaved row for a moved fact."""
    columns = moved.model_dump(exclude={"id", "evidence", "about_me"})
    columns["private"] = moved.private or is_private(f"{moved.subject} {moved.predicate} {moved.value}")
    key = "me" if moved.about_me else facts.subject_key(moved.subject, call.caller)
    return Fact(
        store_id=call.store.id,
        spelling_key=key,
        subject_key=key,
        predicate_key=facts.predicate_key(moved.predicate),
        **columns,
    )


def _make_id(moved: MovedItem) -> str:
    """Return a new id that starts like the old one, since ids settle the order of items from one event."""
    half = ID_LENGTH // 2
    return moved.id[:half] + new_id()[half:]


def _localize_key(call: Call, key: str) -> str:
    """Return the key that a moved topic or outcome has in this store, and in no other."""
    return hashlib.sha256(f"{call.store.id} {key}".encode()).hexdigest()[:ID_LENGTH]
