"""The operations that list and verify the audit chains that the caller may read."""

from datetime import datetime

from pydantic import Field
from sqlalchemy import ColumnElement
from sqlmodel import col, select

from core.database import TenantSession
from core.paging import Listing, PageRequest, fetch_page
from core.schemas import Email, Input, Line, Output, Timestamp, VaultName
from policy import audit_heads
from policy.access import allows
from policy.audit import find_first_break
from policy.call import Call
from policy.caller import PERSONAL_VAULT, Caller, Resource
from policy.models import AuditRow
from policy.operation import operation
from policy.resources import vault_resource
from tenancy.directory.roster import load_people_by_id
from tenancy.models import Department, Person, Team

_VERIFY_BATCH_ROWS = 1000


class ChainSelection(Input):
    vault: VaultName | None = Field(
        default=None,
        description="Leave this out for your own chain and, if you are an admin or an auditor, the administration's.",
    )


class AuditQuery(ChainSelection, PageRequest):
    administration: bool = Field(default=False, description="Only the administration's chain.")
    operation: Line | None = Field(
        default=None, description="An operation such as `people.invite`, or a group such as `people`."
    )
    actor: Email | None = None
    about: Email | None = Field(default=None, description="Only calls that acted on this person.")
    changes: bool = Field(default=False, description="Leave out the operations that only read.")
    refused: bool = Field(default=False, description="Only calls that did not succeed.")
    since: Timestamp | None = Field(default=None, description="Inclusive.")
    until: Timestamp | None = Field(default=None, description="Exclusive.")


class AuditEntry(Output):
    at: datetime
    actor: str = Field(description="An e-mail address, `operator`, `nobody`, or `agent` for a team's own agent.")
    kind: str
    token_id: str
    operation: str
    resource: str = Field(description="The id of what was acted on.")
    about: str | None = Field(description="The resource's address or slug, if it is a person, a team or a department.")
    outcome: str = Field(description="`ok`, or an error's code.")
    chain: str = Field(description="`me`, a team's slug, or `administration`.")
    position: int
    hash: str


class Verdict(Output):
    chain: str
    broken_at: int | None = Field(description="The first position that was altered or removed.")


class AuditVerification(Output):
    intact: bool
    chains: list[Verdict]


def _named_or_own_vault(db: TenantSession, caller: Caller, args: ChainSelection) -> Resource:
    """Return the vault whose chain is asked for, which is the personal vault by default."""
    return vault_resource(caller, args.vault or PERSONAL_VAULT)


@operation("audit.list", AuditQuery, "audit.read", _named_or_own_vault)
def list_audit_rows(call: Call, args: AuditQuery) -> Listing[AuditEntry]:
    """List calls and their outcomes, newest first. A team's stewards can read the team's chain."""
    chain_names = _get_chain_names(call, args)
    query = select(AuditRow).where(col(AuditRow.chain).in_(chain_names), *_build_filters(call, args))
    order = [AuditRow.at, AuditRow.position, AuditRow.chain]
    with call.read() as db:
        rows, next_cursor = fetch_page(db, query, order, args, descending=True)
        actors = load_people_by_id(db, [row.actor_id for row in rows])
        resource_names = _load_resource_names(db, {row.resource for row in rows if row.resource != row.chain})
    entries = []
    for row in rows:
        entry = AuditEntry(
            **row.model_dump(exclude={"org_id", "actor_id", "chain"}),
            actor=actors[row.actor_id].email if row.actor_id else row.kind,
            about=resource_names.get(row.resource),
            chain=chain_names[row.chain],
        )
        entries.append(entry)
    return Listing(items=entries, next=next_cursor)


@operation("audit.verify", ChainSelection, "audit.read", _named_or_own_vault)
def verify_audit_chain(call: Call, args: ChainSelection) -> AuditVerification:
    """Recompute the hashes of the chains that `audit.list` shows, to find altered or removed rows."""
    verdicts = []
    for chain_id, chain_name in _get_chain_names(call, args).items():
        query = select(AuditRow).where(AuditRow.chain == chain_id).order_by(col(AuditRow.position))
        with call.read() as db, db.exec(query.execution_options(yield_per=_VERIFY_BATCH_ROWS)) as rows:
            position = find_first_break(rows)
        position = position or audit_heads.find_cut(call.runtime.database, call.caller.org_id, chain_id)
        verdicts.append(Verdict(chain=chain_name, broken_at=position))
    return AuditVerification(intact=all(verdict.broken_at is None for verdict in verdicts), chains=verdicts)


def _get_chain_names(call: Call, args: ChainSelection) -> dict[str, str]:
    """Return the name of each chain that the call covers, by the chain's id."""
    chain_names = {call.store.id: call.store.name}
    if args.vault is None and allows(call.caller.roles, call.caller.kind, "organization.inspect"):
        chain_names[call.caller.org_id] = "administration"
    return chain_names


def _load_resource_names(db: TenantSession, resource_ids: set[str]) -> dict[str, str]:
    """Return the e-mail address or slug of each person, team and department among `resource_ids`, by id."""
    names: dict[str, str] = {}
    for id_column, name_column in ((Person.id, Person.email), (Team.id, Team.slug), (Department.id, Department.slug)):
        query = select(id_column, name_column).where(col(id_column).in_(resource_ids))
        names.update(db.exec(query).all())
    return names


def _build_filters(call: Call, args: AuditQuery) -> list[ColumnElement[bool]]:
    """Return a SQL condition on audit rows for each filter that the caller gave."""
    filters = []
    if args.administration:
        filters.append(col(AuditRow.chain) == call.caller.org_id)
    if args.operation:
        # With a dot after both sides, one prefix test matches a whole name or a whole group.
        filters.append((col(AuditRow.operation) + ".").startswith(f"{args.operation}.", autoescape=True))
    if args.actor:
        filters.append(col(AuditRow.actor_id).in_(select(Person.id).where(Person.email == args.actor)))
    if args.about:
        filters.append(col(AuditRow.resource).in_(select(Person.id).where(Person.email == args.about)))
    if args.changes:
        read_only_names = [name for name, declared in call.runtime.operations.items() if not declared.writes]
        filters.append(col(AuditRow.operation).not_in(read_only_names))
    if args.refused:
        filters.append(col(AuditRow.outcome) != "ok")
    if args.since:
        filters.append(col(AuditRow.at) >= args.since)
    if args.until:
        filters.append(col(AuditRow.at) < args.until)
    return filters
