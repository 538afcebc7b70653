"""Reading and verifying the audit chains that a person is entitled to."""

from datetime import datetime

from pydantic import Field
from sqlmodel import col, select

from core.database import TenantSession
from core.paging import Listing, Paged, page_of
from core.shapes import Input, Output, VaultName
from policy.audit import first_break
from policy.call import Call
from policy.caller import PERSONAL_VAULT, Caller, Resource
from policy.models import AuditRow
from policy.operation import operation
from policy.resources import of_vault
from tenancy.directory import people_by_id


class Chains(Input):
    vault: VaultName | None = Field(None, description="Leave it out for your chain and, as an admin, the admins'.")


class ChainsPage(Chains, Paged):
    pass


class AuditEntry(Output):
    at: datetime
    actor: str = Field(description="An e-mail address, `operator` or `nobody`.")
    kind: str
    token_id: str
    operation: str
    resource: str = Field(description="The id of what was acted on.")
    outcome: str = Field(description="`ok`, or an error's code.")
    chain: str = Field(description="`me`, a team's slug, or `administration`.")
    position: int
    hash: str


class Verdict(Output):
    chain: str
    broken_at: int | None = Field(description="The first position that was altered or removed.")


class Verdicts(Output):
    intact: bool
    chains: list[Verdict]


def _chain_owner(db: TenantSession, caller: Caller, args: Chains) -> Resource:
    return of_vault(caller, args.vault or PERSONAL_VAULT)


def _chains(call: Call, args: Chains) -> dict[str, str]:
    """The name of each chain that the call covers, by its id."""
    chains = {call.store.id: call.store.name}
    if args.vault is None and "admin" in call.caller.roles:
        chains[call.caller.org_id] = "administration"
    return chains


@operation("audit.list", "audit.read", _chain_owner)
def list_entries(call: Call, args: ChainsPage) -> Listing[AuditEntry]:
    """Calls and their outcomes, newest first. A steward reads the team's chain."""
    chains = _chains(call, args)
    with call.read() as db:
        query = select(AuditRow).where(col(AuditRow.chain).in_(chains))
        rows, after = page_of(db, query, [AuditRow.at, AuditRow.position, AuditRow.chain], args, descending=True)
        people = people_by_id(db, (row.actor_id for row in rows))
    items = [
        AuditEntry(
            **row.model_dump(exclude={"org_id", "actor_id", "chain"}),
            actor=people[row.actor_id].email if row.actor_id else row.kind,
            chain=chains[row.chain],
        )
        for row in rows
    ]
    return Listing(items=items, next=after)


@operation("audit.verify", "audit.read", _chain_owner)
def verify(call: Call, args: Chains) -> Verdicts:
    """Recompute the hashes of the chains that `audit.list` shows."""
    verdicts = []
    with call.read() as db:
        for chain, name in _chains(call, args).items():
            rows = select(AuditRow).where(AuditRow.chain == chain).order_by(col(AuditRow.position))
            verdicts.append(Verdict(chain=name, broken_at=first_break(db.exec(rows.execution_options(yield_per=1000)))))
    return Verdicts(intact=all(verdict.broken_at is None for verdict in verdicts), chains=verdicts)
