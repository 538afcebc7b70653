"""The operations that delete expired rows, scrub deleted text from the disk, and finish interrupted changes."""

from sqlmodel import col, select

from core.locks import ProcessLock
from core.schemas import Done, NoInput
from policy import changes, idempotency
from policy.call import Call
from policy.models import IdempotencyRecord, UnfinishedChange
from policy.operation import operation
from policy.resources import administration
from tenancy.models import OneTimeCode, Token


@operation("storage.scrub", NoInput, "server.operate", administration, writes=True, only="operator")
def scrub_storage(call: Call, args: NoInput) -> Done:
    """Delete expired sign-ins, one-time codes and idempotency records, and clear deleted text from SQLite's log."""
    call.after_commit(call.runtime.database.scrub)
    db = call.transaction()
    with db.allow_steps():
        db.delete_in_steps(IdempotencyRecord, col(IdempotencyRecord.at) < call.now - idempotency.RECORD_LIFETIME)
        db.delete_in_steps(OneTimeCode, col(OneTimeCode.expires_at) < call.now)
        db.delete_in_steps(Token, col(Token.use) != "api", col(Token.expires_at) < call.now)
    return Done()


@operation("storage.finish", NoInput, "server.operate", administration, only="operator")
def finish_changes(call: Call, args: NoInput) -> Done:
    """Finish the changes that a crash or an error cut off between two steps, and leave those that are under way."""
    with call.read() as db:
        store_ids = db.exec(select(UnfinishedChange.store_id)).all()
    for store_id in store_ids:
        lock = ProcessLock(call.runtime.settings.data, changes.change_lock_name(store_id))
        if lock.try_acquire():
            try:
                changes.finish_interrupted(call, store_id)
            finally:
                lock.release()
    return Done()
