"""Decides whether a reply to an agent with private access holds private content.

Most reads are simply run without that access too, which also finds what a reply only derives from private items, such
as a name in the graph. An operation that cannot run twice is judged by the items that its reply names.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import replace

from sqlmodel import col, select

from context.operations.answers import ask
from context.operations.packets import explain_decision, get_context
from core.database import TenantSession, in_batches
from core.errors import Problem
from core.schemas import Input, Output
from memory.models import Commitment, Completion, Decision, Event, Fact
from policy.call import Call
from policy.caller import PERSONAL_VAULT
from policy.feature import AnyOperation
from recall.models import Passage
from recall.operations.search import search_stores
from service.agent_reads.contents import PAGE, VAULT, Content
from vaults.operations.history import get_page_diff, get_page_history
from vaults.operations.transport import git_advertise, git_fetch
from vaults.private_pages import has_private_history
from vaults.vault import Vault

# These reads rank by what the caller sees, call a model, stream, or are refused to a caller without private access.
_READS_THAT_RUN_ONCE = frozenset(
    operation.name
    for operation in (
        search_stores,
        get_context,
        explain_decision,
        ask,
        git_fetch,
        git_advertise,
        get_page_history,
        get_page_diff,
    )
)
# These fields change with private access, and hold only a cursor, a hash, or what a page's own text names.
_UNCOMPARED_FIELDS = {"next", "revision", "attachments", "resolved", "unresolved"}
_TABLES_BY_ORIGIN: dict[str, type[Event | Fact | Decision | Commitment | Completion]] = {
    "event": Event,
    "fact": Fact,
    "decision": Decision,
    "commitment": Commitment,
    "completion": Completion,
}


def can_run_twice(operation: AnyOperation) -> bool:
    """Return whether an operation's reply can be judged by a `Comparison`."""
    return not operation.writes and operation.name not in _READS_THAT_RUN_ONCE


class Comparison:
    """What a read returns to a caller without private access. Create it just before the read itself runs."""

    def __init__(self, operation: AnyOperation, call: Call, args: Input, run_handler: Callable[[Call], Output]) -> None:
        self._operation = operation
        self._call = call
        self._args = args
        self._run_handler = run_handler
        self._earlier_fields = self._read_shared_fields()

    def shows_private_content(self, reply: Output) -> bool:
        """Return whether the reply differs from the shared one both before and after it.

        The second look keeps a write that came in between from passing for private content.
        """
        fields = _keep_compared_fields(reply.model_dump())
        return fields != self._earlier_fields and fields != self._read_shared_fields()

    def _read_shared_fields(self) -> object:
        """Run the read without private access, and return its reply's fields, or None if it is refused."""
        # Without a token's id, the read is not remembered as the base of the token's next change.
        caller = replace(self._call.caller, sees_private=False, token_id="")
        call = replace(self._call, caller=caller, db=None, lock_stack=ExitStack(), transaction_stack=ExitStack())
        try:
            with call.lock_stack, call.transaction_stack:
                with call.read() as db:
                    call.resource = self._operation.load_resource(db, caller, self._args)
                reply = self._run_handler(call)
        except Problem:
            return None
        return _keep_compared_fields(reply.model_dump())


def _keep_compared_fields(value: object) -> object:
    """Return a reply's fields without those that are not compared, at any depth."""
    if isinstance(value, list):
        return [_keep_compared_fields(item) for item in value]
    if isinstance(value, dict):
        return {name: _keep_compared_fields(item) for name, item in value.items() if name not in _UNCOMPARED_FIELDS}
    return value


def has_private_content(call: Call, contents: Sequence[Content]) -> bool:
    """Return whether any of a reply's contents is private. What is not known to be shared counts as private."""
    sources_by_origin = defaultdict(set)
    for content in contents:
        if content.private:
            return True
        if content.private is None and content.vault == PERSONAL_VAULT:
            sources_by_origin[content.origin].add(content.source)
    if sources_by_origin.pop(VAULT, None) and has_private_history(Vault.open(call)):
        return True
    if not sources_by_origin:
        return False
    with call.read() if call.db is None else nullcontext(call.db) as db:
        for origin, sources in sources_by_origin.items():
            if _find_shared(db, call.caller.person_id, origin, sources) != sources:
                return True
    return False


def _find_shared(db: TenantSession, store_id: str, origin: str, sources: Collection[str]) -> set[str]:
    """Return those of the ids or paths of one origin that name a stored item which is not private."""
    if origin == PAGE:
        column = col(Passage.source)
        query = select(column).where(Passage.store_id == store_id, Passage.origin == PAGE, ~col(Passage.private))
    elif origin in _TABLES_BY_ORIGIN:
        table = _TABLES_BY_ORIGIN[origin]
        column = col(table.id)
        query = select(column).where(~col(table.private))
    else:
        return set()
    shared: set[str] = set()
    for batch in in_batches(sources):
        shared.update(db.exec(query.where(column.in_(batch))))
    return shared
