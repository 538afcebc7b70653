"""The operation that repeats an erasure's receipt, which the erased account's token can no longer ask for."""

from pydantic import Field

from core.database import Database
from core.errors import Unauthenticated
from core.schemas import Line
from policy.call import Call
from policy.idempotency import IdempotencyKey, describe_request
from policy.operation import operation
from policy.resources import administration
from tenancy.lifecycle.erasure import ErasureConfirmation, ErasureReceipt
from tenancy.lifecycle.operations.erasure import erase_my_account
from tenancy.token_format import parse_org_id

_NO_RECEIPT = "You are not signed in."


class RepeatedErasure(ErasureConfirmation):
    token: Line = Field(description="The token that erased the account.")
    key: Line = Field(description="The idempotency key of that call.")


def _find_organization(database: Database, args: RepeatedErasure) -> str:
    """Return the id of the organization that the token was for."""
    org_id = parse_org_id(args.token)
    if org_id is None or org_id not in database.read_org_ids_by_slug().values():
        raise Unauthenticated(_NO_RECEIPT)
    return org_id


@operation("erasures.receipt", RepeatedErasure, "account.enter", administration, only="web", tenant=_find_organization)
def repeat_erasure_receipt(call: Call, args: RepeatedErasure) -> ErasureReceipt:
    """Return the stored reply of the me.erase call that had this token and key, as a double click needs."""
    request = describe_request(erase_my_account.name, ErasureConfirmation(email=args.email))
    key = IdempotencyKey.derive(args.token, args.key, request)
    with call.read() as db:
        receipt = key.find_stored_reply(db, ErasureReceipt)
    if not isinstance(receipt, ErasureReceipt):
        raise Unauthenticated(_NO_RECEIPT)
    return receipt
