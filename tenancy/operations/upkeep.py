"""Daily removal of what has expired."""

from sqlmodel import col, delete

from core.shapes import Done, Nothing
from policy import retries
from policy.call import Call
from policy.models import Retry
from policy.operation import operation
from policy.resources import administration
from tenancy.models import Code, Token


@operation("storage.scrub", "server.operate", administration, writes=True, only="operator")
def scrub(call: Call, args: Nothing) -> Done:
    """Delete expired sign-ins, links and retry records, and clear deleted text from the embedded database's log."""
    call.afterwards(call.runtime.database.scrub)
    db = call.transaction()
    db.exec(delete(Retry).where(col(Retry.at) < call.now - retries.LIFETIME))
    db.exec(delete(Code).where(col(Code.expires_at) < call.now))
    db.exec(delete(Token).where(col(Token.use) != "api", col(Token.expires_at) < call.now))
    return Done()
