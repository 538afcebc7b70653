"""The operations that a hub offers to home nodes.

Each write is safe to repeat, since a node cannot tell a lost request from a lost reply.
"""

import hashlib

from pydantic import Field
from sqlalchemy import ColumnElement, Label
from sqlmodel import col, delete, exists, func, or_, select

from aggregation import ledger
from aggregation.ledger import Ledger
from aggregation.models import Signal, Topic
from aggregation.operations import signals
from core import limits
from core.database import TenantSession
from core.errors import Conflict, NotFound
from core.ids import ID_LENGTH
from core.schemas import Done, NoInput, Output
from nodes import protocol
from nodes.protocol import ByNodeProposalId, HubProposal, HubSignals, HubState, HubTeam, RelayedRevision, RelayedSignal
from policy.call import Call
from policy.caller import StoreAccess
from policy.operation import operation
from policy.resources import administration, named_team, own_account
from proposals import landing
from proposals.models import Proposal
from proposals.revisions import ProposedChange, build_draft
from recall.models import Passage, Receipt
from tenancy.hosting import is_home_node
from tenancy.models import Department, Person, Team
from vaults.vault import Vault, get_indexed_head


class HostedCount(Output):
    people: int = Field(description="How many people still have personal memory here.")


def _find_exclusion_reason(call: Call, store: StoreAccess) -> str | None:
    """Return why the calling node may not replicate a team's vault, or None if it may."""
    if call.caller.zone not in store.zones:
        return f"It may be only in {', '.join(sorted(store.zones))}, and the node token's zone is {call.caller.zone}."
    if not store.covers_repository:
        return "You read it by a grant, which does not cover its repository."
    return None


def _describe_team(db: TenantSession, call: Call, store: StoreAccess) -> HubTeam:
    """Describe a team for the calling node, with an outline of each proposal that the person's nodes relayed."""
    node_id: Label[str | None] = col(Proposal.twin_id).label("id")
    outline_query = select(node_id, col(Proposal.state), col(Proposal.revision), col(Proposal.reverted_at)).where(
        Proposal.team_id == store.id,
        Proposal.author_id == call.caller.person_id,
        col(Proposal.twin_id).is_not(None),
    )
    outlines = db.exec(outline_query).all()
    # The head is read after the proposals, so that it contains every decision that is listed.
    head = get_indexed_head(db, store.id)
    fields = db.get_one(Team, store.id).model_dump()
    fields.update(proposals=outlines, head=head, role=store.role, zones=sorted(store.zones))
    return HubTeam.model_validate(fields)


def _describe_signals(db: TenantSession, call: Call) -> HubSignals:
    """Describe the catalogue, the calendar, and the person's consent and pending signals for the calling node."""
    consent = signals.load_consent(db, call)
    release_ledger = Ledger.read(db)
    period = release_ledger.open_period(call.now).name
    return HubSignals.model_validate(
        {
            "consented": consent.signals,
            "department": db.get(Department, call.caller.department_id or ""),
            "topics": db.exec(select(Topic)).all(),
            "cadence": release_ledger.cadence,
            "since": release_ledger.since,
            "last": release_ledger.releases[-1] if release_ledger.releases else None,
            "period": period,
            "pending": [signal for signal in consent.pending if signal.period == period],
        }
    )


def _derive_hub_id(call: Call, node_proposal_id: str) -> str:
    """Return the id that a relayed proposal has on the hub.

    A node chooses its own ids. Hashing them with the team and the person keeps a node from choosing the hub's.
    """
    key = f"{call.store.id} {call.caller.person_id} {node_proposal_id}"
    return hashlib.sha256(key.encode()).hexdigest()[:ID_LENGTH]


def _describe_proposal(call: Call, proposal: Proposal) -> HubProposal:
    """Describe a proposal as the node stores it, where `id` is the node's id and `twin_id` is the hub's."""
    reviewer_email = None
    if proposal.reviewer_id:
        with call.read() as db:
            reviewer_email = db.get_one(Person, proposal.reviewer_id).email
    fields = proposal.model_dump()
    fields.update(id=proposal.twin_id, twin_id=proposal.id, hub_reviewer=reviewer_email)
    return HubProposal.model_validate(fields)


def _load_relayed_proposal(call: Call, node_proposal_id: str) -> Proposal:
    """Load a proposal by its id on the calling node, or raise `NotFound`."""
    with call.read() as db:
        proposal = db.get(Proposal, _derive_hub_id(call, node_proposal_id))
    if proposal is None:
        raise NotFound("proposal")
    return proposal


def _check_relay_limit(call: Call) -> None:
    """Refuse another relayed proposal if the person already has the maximum open in this team."""
    count_query = select(func.count(col(Proposal.twin_id))).where(
        Proposal.team_id == call.store.id, Proposal.author_id == call.caller.person_id, Proposal.state == "open"
    )
    with call.read() as db:
        open_count = db.exec(count_query).one()
    limits.RELAYED_PROPOSALS.check(open_count + 1)


def _build_has_memory_condition(call: Call) -> ColumnElement[bool]:
    """Return the SQL condition that a person still has personal memory on this server."""
    conditions = []
    for policy in call.runtime.data_policies:
        if policy.person_column is None or policy.part_of_account or policy.skip_erasure or policy.skip_export:
            continue
        # Everyone has routines, and even an erased store gets receipts, without their queries.
        if policy.table.__tablename__ not in ("routines", "receipts"):
            conditions.append(exists().where(getattr(policy.table, policy.person_column) == Person.id))
    conditions.append(exists().where(col(Passage.store_id) == Person.id))
    conditions.append(exists().where(col(Receipt.store_id) == Person.id, col(Receipt.query).is_not(None)))
    return or_(*conditions)


@operation("hub.state", NoInput, "hub.exchange", own_account, agents=True)
def get_hub_state(call: Call, args: NoInput) -> HubState:
    """For a home node: get the vaults that it may hold, the state of its proposals, and the settings for signals."""
    caller = call.caller
    with call.read() as db:
        if is_home_node(db):
            raise Conflict("That server is a home node itself. Link to its hub.")
        teams = []
        withheld = {}
        for store in caller.stores.values():
            if store.is_personal:
                continue
            exclusion_reason = _find_exclusion_reason(call, store)
            if exclusion_reason:
                withheld[store.name] = exclusion_reason
            else:
                teams.append(_describe_team(db, call, store))
        return HubState(
            version=protocol.VERSION,
            org=caller.org_slug,
            email=caller.email,
            name=caller.name,
            time_zone=str(caller.time_zone),
            zone=caller.zone,
            teams=teams,
            withheld=withheld,
            signals=_describe_signals(db, call),
        )


@operation("hub.proposal", ByNodeProposalId, "proposal.follow", named_team, agents=True)
def get_hub_proposal(call: Call, args: ByNodeProposalId) -> HubProposal:
    """For a home node: get a proposal that it relayed, with the decision on that proposal."""
    return _describe_proposal(call, _load_relayed_proposal(call, args.id))


@operation("hub.relay", RelayedRevision, "proposal.relay", named_team, agents=True, writes=True)
def relay_proposal(call: Call, args: RelayedRevision) -> HubProposal:
    """For a home node: submit a proposal to the team, screening it again.

    If the hub has this revision, a later one or a decision, nothing changes.
    """
    vault = Vault.lock(call)
    hub_id = _derive_hub_id(call, args.id)
    with call.read() as db:
        previous = db.get(Proposal, hub_id)
    if previous is None:
        _check_relay_limit(call)
        path = args.path or ""
    elif previous.state == "open" and previous.revision < args.revision:
        path = previous.path
    else:
        return _describe_proposal(call, previous)
    change = ProposedChange(
        path=path,
        content=args.content,
        summary=args.summary,
        why=args.why,
        base=args.base,
        addition=args.addition.model_dump() if args.addition else None,
    )
    draft = build_draft(vault, change, previous)
    draft.id = hub_id
    draft.twin_id = args.id
    draft.revision = args.revision
    draft.agent = args.agent
    return _describe_proposal(call, landing.submit(vault, draft, previous))


@operation("hub.withdraw", ByNodeProposalId, "proposal.relay", named_team, agents=True, writes=True)
def withdraw_relayed_proposal(call: Call, args: ByNodeProposalId) -> HubProposal:
    """For a home node: withdraw a proposal that it relayed, unless the proposal has been decided."""
    vault = Vault.lock(call)
    proposal = _load_relayed_proposal(call, args.id)
    if proposal.state == "open":
        landing.withdraw(vault, proposal)
    return _describe_proposal(call, proposal)


@operation("hub.signal", RelayedSignal, "hub.exchange", own_account, agents=True, writes=True)
def relay_signal(call: Call, args: RelayedSignal) -> Done:
    """For a home node: count a topic in the open period, or retract it. This needs the person's consent on the hub."""
    db = signals.open_signals_transaction(call)
    db.lock(ledger.RELEASE_LOCK, shared=True)
    if args.period != Ledger.read(db).open_period(call.now).name:
        raise Conflict("period: is not the open one.")
    if args.counted:
        signals.record_signal(call, args.kind, args.topic)
    else:
        person_id = call.caller.person_id
        db.exec(delete(Signal).filter_by(person_id=person_id, period=args.period, kind=args.kind, topic=args.topic))
    return Done()


@operation("hosting.count", NoInput, "organization.inspect", administration)
def count_hosted_people(call: Call, args: NoInput) -> HostedCount:
    """Count the people who still have personal memory on this server, to follow a move to home nodes."""
    count_query = select(func.count(col(Person.id))).where(_build_has_memory_condition(call))
    with call.read() as db:
        return HostedCount(people=db.exec(count_query).one())
