"""The operations that keep the revocation log complete, and that repeat one of its entries after a restore."""

from dataclasses import replace
from typing import Any

from core.database import TenantSession
from core.errors import Invalid
from core.schemas import Done, Input, NoInput
from policy import audit_heads, revocations, watched_rows
from policy.call import Call
from policy.caller import PERSONAL_VAULT, Caller, Resource, StoreAccess
from policy.operation import operation
from policy.resources import administration
from policy.revocations import StoreRevocation
from policy.watched_rows import RowChange
from tenancy.directory.departures import end_membership
from tenancy.directory.roster import find_team_slug
from tenancy.models import Membership, Store


class LoggedRevocation(Input):
    kind: str
    details: dict[str, Any]


def load_store_for_operator(db: TenantSession, caller: Caller, store_id: str) -> Resource:
    """Return the administration's resource, with the store if it exists and the caller is the operator.

    The call is then audited on that store's chain, since admins may not see what a person forgets.
    """
    resource = administration(db, caller, None)
    if caller.kind != "operator" or db.get(Store, store_id) is None:
        return resource
    name = find_team_slug(db, store_id) or PERSONAL_VAULT
    store = StoreAccess(id=store_id, name=name, role="operator", zones=frozenset())
    return replace(resource, id=store_id, chain=store_id, store=store)


def _load_named_store(db: TenantSession, caller: Caller, args: LoggedRevocation) -> Resource:
    """Return the operator's resource for an entry, which may name a store."""
    return load_store_for_operator(db, caller, str(args.details.get("store_id")))


@operation("revocations.replay", LoggedRevocation, "server.operate", _load_named_store, writes=True, only="operator")
def replay_revocation(call: Call, args: LoggedRevocation) -> Done:
    """Repeat an entry of the revocation log that came after a restored backup was made.

    The change was allowed at the time, so no legal hold or role stops it.
    """
    for revocation_type, replay in call.runtime.replays.items():
        if revocation_type.kind != args.kind:
            continue
        revocation = revocation_type.model_validate(args.details)
        if call.resource.store or not isinstance(revocation, StoreRevocation):
            replay(call, revocation)
        return Done()
    raise Invalid(f"The revocation log has an entry of the kind {args.kind}. Restore with the version that wrote it.")


@operation("revocations.flush", NoInput, "server.operate", administration, only="operator")
def flush_revocations(call: Call, args: NoInput) -> Done:
    """Append to the revocation log the entries that a crash or a failing disk kept out of it."""
    revocations.empty_outbox(call.runtime.database, call.caller.org_id)
    return Done()


@operation("revocations.resume", NoInput, "server.operate", administration, writes=True, only="operator")
def record_restoration(call: Call, args: NoInput) -> Done:
    """Log that a restored database reflects the whole revocation log, so that its own backups start from here."""
    audit_heads.delete_all_heads(call.runtime.settings, call.caller.org_id)
    revocations.record(call.transaction(), revocations.Restoration())
    return Done()


def replay_row_change(call: Call, change: RowChange) -> None:
    """Repeat a change to a watched row. A deleted membership ends as any other does, with a handover."""
    models = {str(policy.table.__tablename__): policy.table for policy in call.runtime.data_policies}
    model = models.get(change.table)
    if model is None or watched_rows.get_watch(model) is None:
        raise Invalid(f"The revocation log names the table {change.table}. Restore with the version that wrote it.")
    # Such a row may be a person's own setting, which the administration's chain must not point to.
    call.audit_entry.resource = ""
    db = call.transaction()
    if change.values is not None:
        watched_rows.apply_values(db, model, change)
        return
    row = db.get(model, change.key)
    if isinstance(row, Membership):
        end_membership(call, row)
    elif row is not None:
        db.delete(row)
