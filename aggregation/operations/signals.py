"""A person's consent and signals. They are audited on the person's own chain, without the topic."""

from pydantic import Field
from sqlmodel import col, delete, select

from aggregation import periods
from aggregation.mechanism import SIGNALS_EACH
from aggregation.models import Consent, Signal, Topic
from aggregation.operations.catalogue import Kind, names_of
from core.database import TenantSession
from core.errors import Conflict, Forbidden, Invalid
from core.shapes import Done, Input, Line, Nothing, Output
from policy.call import Call
from policy.operation import operation
from policy.resources import own_account
from tenancy.models import Department


class Choice(Input):
    signals: bool


class NewSignal(Input):
    kind: Kind
    topic: Line = Field(description="A topic from catalogue.list, or one of its aliases.")


class Pending(Output):
    period: str
    kind: Kind
    topic: str


class MyConsent(Output):
    signals: bool
    collecting: bool = Field(description="Whether your department has turned signals on.")
    pending: list[Pending] = Field(description="What will be counted at the next release.")


def _collecting(db: TenantSession, call: Call) -> bool:
    return bool(db.exec(select(Department.signals).where(Department.id == call.caller.department_id)).first())


@operation("consent.set", "account.manage", own_account, writes=True)
def set_consent(call: Call, args: Choice) -> Done:
    """Let your agents send signals toward your department's trends, or stop. Stopping deletes what is pending."""
    db, person_id = call.transaction(), call.caller.person_id
    if args.signals:
        db.merge(Consent(person_id=person_id, at=call.now))
    else:
        db.lock(periods.LOCK, shared=True)
        db.exec(delete(Consent).where(col(Consent.person_id) == person_id))
        db.exec(delete(Signal).where(col(Signal.person_id) == person_id))
    return Done()


@operation("consent.get", "account.manage", own_account)
def get_consent(call: Call, args: Nothing) -> MyConsent:
    """Whether you have consented, and your signals that have not been released."""
    with call.read() as db:
        pending = db.exec(select(Signal).where(Signal.person_id == call.caller.person_id).order_by(Signal.topic)).all()
        return MyConsent(
            signals=db.get(Consent, call.caller.person_id) is not None,
            collecting=_collecting(db, call),
            pending=[Pending.model_validate(signal) for signal in pending],
        )


@operation("signals.emit", "signals.emit", own_account, agents=True, writes=True)
def emit(call: Call, args: NewSignal) -> Pending:
    """Count one catalogue topic toward your department's anonymous trends. It needs the person's consent. A person has
    three topics a month, and a repeat counts once."""
    db, person_id = call.transaction(), call.caller.person_id
    db.lock(periods.LOCK, shared=True)
    if db.get(Consent, person_id) is None:
        raise Forbidden("Signals need the person's consent, which only they can give, with consent.set.")
    if not _collecting(db, call):
        raise Forbidden("You are not in a department that has turned signals on.")
    of_kind = db.exec(select(Topic).where(Topic.kind == args.kind))
    topic = next((topic.topic for topic in of_kind.all() if args.topic.casefold() in names_of(topic)), None)
    if topic is None:
        raise Invalid("topic: is not in the catalogue for this kind. Choose one from catalogue.list.")
    signal = Signal(person_id=person_id, period=periods.open_period(db, call.now), kind=args.kind, topic=topic)
    own = select(Signal.kind, Signal.topic).where(Signal.person_id == person_id, Signal.period == signal.period)
    sent = {(kind, name) for kind, name in db.exec(own)}
    if (signal.kind, signal.topic) not in sent:
        if len(sent) >= SIGNALS_EACH:
            raise Conflict(
                f"You have sent {SIGNALS_EACH} topics for {signal.period}, which is all that one person may."
            )
        db.add(signal)
    return Pending.model_validate(signal)
