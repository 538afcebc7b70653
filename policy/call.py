"""What an operation's handler is given: the `Call` in progress, and through the call the process's `Runtime`."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol, TypeVar, cast

from core.clock import Clock
from core.database import Database, TenantSession
from core.locks import named_lock
from core.models import TableDataPolicy
from core.settings import Settings
from policy.audit import AuditEntry
from policy.caller import Caller, Delegate, Resource, StoreAccess
from policy.operation import Fields, Operation, Out
from policy.rate_limits import RateLimiter
from policy.revocations import Revocation
from policy.screening import Screener


class Component(Protocol):
    """A long-lived object that a feature contributes to the process, such as the vector index."""

    def running(self) -> AbstractContextManager[None]:
        """Return a context manager that a server enters. The component does background work only inside it."""


ComponentT = TypeVar("ComponentT", bound=Component)


@dataclass(frozen=True)
class Runtime:
    """The objects that live as long as the process, and that all calls share.

    Attributes:
        data_policies: How each table of every feature is exported and erased.
        operations: Every operation, by name.
        publish: Publishes a domain event, by running each feature's handler for the event's type.
        replays: The function that repeats each type of revocation after a restore.
        components: The components of every feature.
    """

    settings: Settings
    database: Database
    clock: Clock
    screener: Screener
    rate_limiter: RateLimiter
    data_policies: Sequence[TableDataPolicy]
    operations: Mapping[str, Operation[..., Any]]
    publish: Callable[[object], None]
    replays: Mapping[type[Revocation], Callable[["Call", Any], None]]
    components: Sequence[Component]

    def get_component(self, component_type: type[ComponentT]) -> ComponentT:
        """Return the process's component of the given type."""
        return next(component for component in self.components if isinstance(component, component_type))


@dataclass
class Call:
    """One call of an operation, as its handler sees it once dispatch has checked the caller's access.

    A handler that writes takes its locks first, does its slow work (git, screening and nested calls) next, and calls
    `transaction` last.

    Attributes:
        runtime: The objects that all calls share.
        caller: Who makes the call.
        resource: What the call acts on. Dispatch has checked the caller's role and zone against this resource.
        audit_entry: The call's future audit row. A handler may change its chain or its resource before it opens the
            transaction.
        dispatch: Dispatches an operation by name, as a delegate. Handlers use the typed `call_as` instead.
        idempotency_id: The id of the request's idempotency key, if the call is a write that has such a key.
        has_receipt: Whether a receipt of what the call returns has been written.
        db: The session of the call's transaction, or None until `transaction` opens it.
        lock_stack: Holds the call's named locks and after-commit actions. Dispatch closes this stack after the commit.
        transaction_stack: Holds the call's open transaction. Dispatch closes this stack to commit or roll back.
    """

    runtime: Runtime
    caller: Caller
    resource: Resource
    audit_entry: AuditEntry
    dispatch: Callable[[Delegate, str, Mapping[str, Any]], Any]
    idempotency_id: str | None = None
    has_receipt: bool = False
    db: TenantSession | None = None
    lock_stack: ExitStack = field(default_factory=ExitStack)
    transaction_stack: ExitStack = field(default_factory=ExitStack)

    @property
    def now(self) -> datetime:
        """The time at which the call began, which is also the time on its audit row."""
        return self.audit_entry.at

    @property
    def store(self) -> StoreAccess:
        """The store that the call's resource is in. Only an operation on a store may use this property."""
        assert self.resource.store, "this operation's resource is not in a store"
        return self.resource.store

    def call_as(
        self, delegate: Delegate, operation: Operation[Fields, Out], /, *_: Fields.args, **fields: Fields.kwargs
    ) -> Out:
        """Dispatch another operation as `delegate`. This call's transaction must not be open yet."""
        return cast(Out, self.dispatch(delegate, operation.name, fields))

    def read(self) -> AbstractContextManager[TenantSession]:
        """Open a session for reading the rows of the caller's organization."""
        return self.runtime.database.read(self.caller.org_id)

    def write(self) -> AbstractContextManager[TenantSession]:
        """Open a separate write transaction, which commits when its block ends, for one step of long work.

        The block must end before the call's own transaction is opened.
        """
        return self.runtime.database.write(self.caller.org_id)

    def transaction(self) -> TenantSession:
        """Return the session of the call's own write transaction, and open the transaction on first use.

        Dispatch commits the transaction together with the audit row when the handler returns. Transactions on the same
        audit chain are serialized, so a handler can check a condition and then write without a race. Do git work and
        screening first, because other writes wait while the transaction is open.
        """
        if self.db is None:
            self.db = self.transaction_stack.enter_context(self.write())
            self.db.lock(self.audit_entry.chain)
        return self.db

    def hold_lock(self, name: str) -> None:
        """Take a named lock, and hold it until the call has committed or failed. Locks come before the transaction."""
        assert self.db is None, "locks come before the transaction"
        self.lock_stack.enter_context(named_lock(self.runtime.settings.data, name))

    def after_commit(self, action: Callable[[], None]) -> None:
        """Run `action` once the call has committed, while the locks that it has taken so far are still held."""

        def run_unless_failed(error_type: type[BaseException] | None, *_: object) -> None:
            """Run the action, unless the call is ending with an error."""
            if error_type is None:
                action()

        self.lock_stack.push(run_unless_failed)
