"""The step of dispatch that writes the receipt of an agent's read, and notices private content in the reply.

No handler takes part, so none can forget. Both records commit before the reply leaves.
"""

from collections.abc import Callable, Sequence
from typing import Any

from core.schemas import Input, Output
from policy.call import Call
from policy.feature import AnyOperation
from recall import receipts
from recall.receipts import ReceiptLine
from service.agent_reads import privacy
from service.agent_reads.contents import Content, Read, list_contents
from service.agent_reads.plain_replies import may_hold_content
from tenancy.models import Token


def run_and_record(operation: AnyOperation, call: Call, args: Input, run_handler: Callable[[Call], Output]) -> Output:
    """Run a handler and return its reply. If that gives content to an agent's token, record the read."""
    caller = call.caller
    if caller.kind != "agent" or caller.is_delegate or not may_hold_content(operation.output):
        return run_handler(call)

    # Only a token's first private read changes anything, and a home node's token records nothing.
    is_watched = caller.sees_private and not caller.has_read_private and not caller.is_node
    comparison = None
    if is_watched and privacy.can_run_twice(operation):
        comparison = privacy.Comparison(operation, call, args, run_handler)
    reply = run_handler(call)
    contents = list(list_contents(reply, Read(call, args)))

    if comparison:
        is_private = comparison.shows_private_content(reply)
    else:
        is_private = is_watched and privacy.has_private_content(call, contents)
    if is_private:
        _mark_token(call)
    if not call.has_receipt and (contents or _is_request_to_read(operation)):
        receipts.write_receipt(call, _list_withheld_vaults(reply), None, _build_lines(call, contents))
    return reply


def _is_request_to_read(operation: AnyOperation) -> bool:
    """Return whether an operation gets a receipt even if it finds nothing. Most of git's rounds carry no files."""
    return not operation.writes and "git" not in operation.surfaces


def _mark_token(call: Call) -> None:
    """Note, in the call's transaction, that the caller's token has been given private content."""
    token = call.transaction().get_one(Token, call.caller.token_id)
    token.private_read_at = token.private_read_at or call.now


def _list_withheld_vaults(reply: Output) -> list[str]:
    """Return the vaults that a reply says were left out because of the token's zone."""
    withheld: Any = getattr(reply, "withheld", None)
    return withheld if isinstance(withheld, list) else []


def _build_lines(call: Call, contents: Sequence[Content]) -> list[ReceiptLine]:
    """Build one line of a receipt for each distinct item among the contents."""
    lines: dict[tuple[str, str, str], ReceiptLine] = {}
    for content in contents:
        # An old brief may cite a vault under a name that the caller no longer has.
        store = call.caller.stores.get(content.vault)
        store_id = store.id if store else ""
        line = ReceiptLine(
            store=store_id, origin=content.origin, source=content.source, part=0, included=True, why=content.why
        )
        lines.setdefault((store_id, content.origin, content.source), line)
    return list(lines.values())
