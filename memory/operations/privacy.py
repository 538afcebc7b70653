"""Operations that make stored events, or a whole meeting or conversation, private or shared."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from pydantic import Field, model_validator
from sqlmodel import col

from core import limits
from core.database import TenantSession, in_batches
from core.errors import NotFound
from core.schemas import Input, Line, Output
from memory import log, privacy_changes
from memory.intake import Label
from memory.models import Event
from memory.privacy_rules import set_session_private
from policy.call import Call
from policy.caller import Caller, Resource
from policy.operation import operation
from policy.resources import own_store


class EventSelection(Input):
    ids: list[Line] | None = Field(
        default=None, min_length=1, max_length=limits.EVENT_BATCH.maximum, description="The ids of events."
    )
    session: Label | None = Field(default=None, description="A whole meeting or conversation.")
    series: Label | None = Field(default=None, description="A calendar's appointments that have this `data.series`.")

    @model_validator(mode="after")
    def _require_one_selector(self) -> Self:
        """Refuse a selection that has no selector, or several."""
        if [self.ids, self.session, self.series].count(None) != 2:
            raise ValueError("must have exactly one of `ids`, `session` and `series`")
        return self


class HiddenEvents(Output):
    changed: int = Field(description="How many events have become private.")


class SharedEvents(Output):
    changed: int = Field(description="How many events have become shared.")
    still_private: int = Field(description="How many of the selected events stay private for a reason of their own.")


class _SelectedEvent(NamedTuple):
    """The columns of a selected event that say whether it is private, and why."""

    id: str
    private: bool
    inherits_privacy: bool
    privacy_choice: str | None


def _own_selection(db: TenantSession, caller: Caller, args: EventSelection) -> Resource:
    """Load the resource for a call on the caller's events, or raise NotFound if the selection is hidden."""
    store = own_store(db, caller, args)
    _load_selection(db, caller, args)
    return store


@operation("memory.make_private", EventSelection, "memory.write", _own_selection, agents=True, writes=True)
def make_private(call: Call, args: EventSelection) -> HiddenEvents:
    """Hide events, and all that derives from them, from agents without private access.

    A session that is made private stays so when it gains events. Only your owner can share any of it again.
    """
    if args.session is not None:
        with call.write() as db:
            db.lock(call.store.id)
            set_session_private(db, call.store.id, args.session, private=True)
    with call.read() as db:
        events = _load_selection(db, call.caller, args)
    if args.ids:
        return HiddenEvents(changed=privacy_changes.hide_events(call, args.ids, cause="ids"))

    shared_ids = [event.id for event in events if not event.private]
    already_private_ids = [event.id for event in events if event.private and not event.inherits_privacy]
    if shared_ids and already_private_ids:
        with call.write() as db:
            privacy_changes.keep_private(db, call.store.id, already_private_ids)
    return HiddenEvents(changed=privacy_changes.hide_events(call, shared_ids, cause="session"))


@operation("memory.share", EventSelection, "memory.share", _own_selection, writes=True)
def share(call: Call, args: EventSelection) -> SharedEvents:
    """Let all your agents read private events, and what was private only because of those. No import undoes this.

    An event stays private if it has a mark such as `#private`, or quotes a private event. In a session, so does an
    event that was made private by itself.
    """
    with call.read() as db:
        events = _load_selection(db, call.caller, args)
    event_ids = [event.id for event in events if args.ids or event.privacy_choice != privacy_changes.KEPT_PRIVATE]
    changed = privacy_changes.share_events(call, event_ids)
    db = call.transaction()
    if args.session is not None:
        set_session_private(db, call.store.id, args.session, private=False)
    return SharedEvents(changed=changed, still_private=sum(event.private for event in events) - changed)


def _load_selection(db: TenantSession, caller: Caller, args: EventSelection) -> Sequence[_SelectedEvent]:
    """Return the selected events that the caller may see, or raise NotFound if an id or the whole session is hidden."""
    columns = [getattr(Event, name) for name in _SelectedEvent._fields]
    query = log.select_visible_events(caller).with_only_columns(*columns)
    if args.ids is None:
        if args.session is None:
            query = query.where(col(Event.source) == "calendar", col(Event.data)["series"].as_string() == args.series)
        else:
            query = query.where(col(Event.session) == args.session)
        events = [_SelectedEvent(*row) for row in db.execute(query)]
        if not events:
            raise NotFound("meeting")
        return events
    events = []
    for batch in in_batches(set(args.ids)):
        events.extend(_SelectedEvent(*row) for row in db.execute(query.where(col(Event.id).in_(batch))))
    if len(events) < len(set(args.ids)):
        raise NotFound("event")
    return events
