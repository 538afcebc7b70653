"""Records what a call takes back, so that a restore can take it back again.

A feature subclasses `Revocation`, calls `record` in the transaction that makes the change, and names the function that
repeats the change in `Feature.replays`. For a change to a row's own columns, `policy.watched_rows` does all three.

An entry goes to an outbox table in that transaction, and from there to the revocation log as soon as the transaction
has committed. So a failed call logs nothing, and an acknowledged call is in the log.
"""

from datetime import datetime
from typing import ClassVar

from pydantic import BaseModel
from sqlalchemy import insert
from sqlmodel import col, delete, or_, select, update

from core.clock import system_clock
from core.database import Database, TenantSession, in_batches
from core.errors import Unavailable
from core.ids import new_id
from policy import revocation_log
from policy.models import OutboxEntry
from policy.revocation_log import LogEntry


class Revocation(BaseModel, frozen=True):
    """Something that was taken back. Its fields hold ids, hashes, numbers and settings, and never content.

    Logs outlive releases, so `kind` and the fields may not change, and a new field needs a default.
    """

    kind: ClassVar[str]

    def to_entry(self, org_id: str) -> LogEntry:
        """Return a new entry of the log for this revocation."""
        details = self.model_dump(mode="json")
        return LogEntry(org_id=org_id, id=new_id(), at=system_clock(), kind=self.kind, details=details)


class StoreRevocation(Revocation, frozen=True):
    """A revocation in one store. Its replay has that store as `call.store`, and is skipped if the backup lacks it."""

    store_id: str


class Restoration(Revocation, frozen=True):
    """The point at which a restored database has caught up with the log."""

    kind: ClassVar[str] = "restored"


def record(db: TenantSession, revocation: Revocation) -> None:
    """Record a revocation in a write transaction. It is in the log when the transaction's block has ended."""
    if db.is_replaying:
        return
    entry = revocation.to_entry(db.org_id)
    values = {"org_id": db.org_id, "entry": entry.model_dump_json(), "logged": False}
    # The ORM is bypassed, since this also runs during a flush.
    db.connection().execute(insert(OutboxEntry), values)
    db.after_commit_actions.add(empty_outbox)


def empty_outbox(database: Database, org_id: str) -> None:
    """Append an organization's waiting entries to the log, or raise `Unavailable` if the log cannot be written.

    A crash between the two steps leaves an entry in the log twice, and readers skip the repeat.
    """
    try:
        with revocation_log.open_locked(revocation_log.get_path(database.settings)) as file:
            with database.read(org_id) as db:
                rows = db.exec(select(OutboxEntry).where(~col(OutboxEntry.logged)).order_by(col(OutboxEntry.id))).all()
            if not rows:
                return
            revocation_log.append(file, [LogEntry.model_validate_json(row.entry) for row in rows])
            with database.write(org_id) as db:
                _keep_only_last(db, [row.id for row in rows])
    except OSError as error:
        raise Unavailable(
            f"The change was made, but the revocation log cannot be written ({error.strerror}), so a restore would "
            "undo the change. Tell whoever runs this server."
        ) from None


def has_waiting_entries(db: TenantSession, now: datetime) -> bool:
    """Return whether the organization has entries that are not in the log yet."""
    return db.exec(select(OutboxEntry.id).where(~col(OutboxEntry.logged)).limit(1)).first() is not None


def find_last_logged(db: TenantSession) -> LogEntry | None:
    """Return the organization's last entry in the log. The database reflects that entry and all before it."""
    line = db.exec(select(OutboxEntry.entry).where(col(OutboxEntry.logged))).first()
    return LogEntry.model_validate_json(line) if line else None


def list_waiting(db: TenantSession) -> list[LogEntry]:
    """Return the entries that the database reflects, and does not know to be in the log."""
    lines = db.exec(select(OutboxEntry.entry).where(~col(OutboxEntry.logged)))
    return [LogEntry.model_validate_json(line) for line in lines]


def _keep_only_last(db: TenantSession, logged_ids: list[int]) -> None:
    """Delete the outbox's logged rows except the last, which marks the database's place in the log."""
    for batch in in_batches(logged_ids):
        is_logged = or_(col(OutboxEntry.logged), col(OutboxEntry.id).in_(batch))
        db.exec(delete(OutboxEntry).where(is_logged, col(OutboxEntry.id) != logged_ids[-1]))
    db.exec(update(OutboxEntry).where(col(OutboxEntry.id) == logged_ids[-1]).values(logged=True))
