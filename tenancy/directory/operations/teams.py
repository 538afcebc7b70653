"""The operations on teams and their members: roles, review rules, and how each member's agents share."""

from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field
from sqlmodel import col, select

from core.database import TenantSession
from core.errors import Conflict, NotFound
from core.paging import Listing, PageRequest, fetch_page
from core.schemas import Done, Email, Input, Output, TeamName, TimeZone
from policy import audit
from policy.call import Call
from policy.caller import Caller, Resource
from policy.operation import operation
from policy.resources import administration, named_team
from tenancy.directory.departures import end_membership
from tenancy.directory.roster import check_not_last_steward, find_person_by_email, get_active_person, get_team
from tenancy.models import Membership, Person, StewardAppointment, Team

# A new membership has this role until `_assign_role` gives it a real one, in the same transaction.
_NO_ROLE_YET = ""


class TeamPageRequest(PageRequest):
    team: TeamName


class ByTeamAndEmail(Input):
    team: TeamName
    email: Email


class NewRole(ByTeamAndEmail):
    role: Literal["steward", "member", "reader"]


class SharingChange(Input):
    team: TeamName
    mode: Literal["ask", "auto"] = Field(
        description="`ask` keeps an agent's proposals as drafts until you submit them."
    )


class TeamChange(Input):
    team: TeamName
    second_person: bool | None = Field(
        default=None, description="Whether a proposal needs an approver other than its author."
    )
    time_zone: TimeZone | None = Field(
        default=None, description="The time zone of the team's routines, such as `Europe/Berlin`."
    )


class Member(Output):
    email: str
    name: str
    role: str


class TeamEntry(Output):
    slug: str
    name: str


def _named_team_or_oneself(db: TenantSession, caller: Caller, args: ByTeamAndEmail) -> Resource:
    """Return the named team, with the extra role `oneself` if the named member is the caller."""
    team = named_team(db, caller, args)
    if args.email == caller.email:
        return replace(team, roles=team.roles | {"oneself"})
    return team


@operation("teams.list", PageRequest, "organization.inspect", administration)
def list_teams(call: Call, args: PageRequest) -> Listing[TeamEntry]:
    """List the names of all the organization's teams. For your own teams, use `me.get`."""
    with call.read() as db:
        teams, next_cursor = fetch_page(db, select(Team), [Team.slug], args)
    return Listing(items=[TeamEntry.model_validate(team) for team in teams], next=next_cursor)


@operation("teams.appoint", ByTeamAndEmail, "organization.administer", administration, writes=True)
def appoint_steward(call: Call, args: ByTeamAndEmail) -> Done:
    """Make a member the steward of a team whose stewards have all been deactivated. This cannot add a new member."""
    appointee = _begin_appointment(call, args)
    if appointee.membership is None:
        raise NotFound("member")
    _assign_role(call, appointee.membership, "steward")
    return Done()


@operation("teams.rescue", ByTeamAndEmail, "server.operate", administration, writes=True, only="operator")
def rescue_team(call: Call, args: ByTeamAndEmail) -> Done:
    """Make any person the steward of a team that has no active steward."""
    appointee = _begin_appointment(call, args)
    membership = appointee.membership
    if membership is None:
        membership = Membership(team_id=appointee.team_id, person_id=appointee.person_id, role=_NO_ROLE_YET)
    _assign_role(call, membership, "steward")
    call.transaction().add(membership)
    return Done()


@operation("teams.update", TeamChange, "team.manage", named_team, writes=True)
def update_team(call: Call, args: TeamChange) -> Done:
    """Set a team's rule for review, or its time zone."""
    team = call.transaction().get_one(Team, call.store.id)
    team.sqlmodel_update(args.model_dump(exclude={"team"}, exclude_none=True))
    return Done()


@operation("members.list", TeamPageRequest, "team.browse", named_team)
def list_members(call: Call, args: TeamPageRequest) -> Listing[Member]:
    """List a team's active members, with their roles."""
    in_team = Membership.team_id == call.store.id
    query = select(Person).join(Membership, col(Membership.person_id) == Person.id).where(in_team, col(Person.active))
    with call.read() as db:
        role_by_person_id = dict(db.exec(select(Membership.person_id, Membership.role).where(in_team)).all())
        people, next_cursor = fetch_page(db, query, [Person.email], args)
    members = []
    for person in people:
        # A person who joined between the two queries has no role here.
        if person.id in role_by_person_id:
            members.append(Member(email=person.email, name=person.name, role=role_by_person_id[person.id]))
    return Listing(items=members, next=next_cursor)


@operation("members.set", NewRole, "members.set", named_team, writes=True)
def set_member(call: Call, args: NewRole) -> Done:
    """Add someone to a team, or change their role."""
    db = call.transaction()
    person = get_active_person(db, args.email)
    membership = db.get(Membership, (call.store.id, person.id))
    if membership is None:
        membership = Membership(team_id=call.store.id, person_id=person.id, role=_NO_ROLE_YET)
        db.add(membership)
    if membership.role != args.role:
        check_not_last_steward(db, membership)
        _assign_role(call, membership, args.role)
    call.audit_entry.resource = person.id
    return Done()


@operation("members.remove", ByTeamAndEmail, "members.remove", _named_team_or_oneself, writes=True, deletes=True)
def remove_member(call: Call, args: ByTeamAndEmail) -> Done:
    """Remove someone from a team, or leave the team yourself.

    The person's access ends at once, their open proposals are withdrawn, and their pages go to the stewards.
    """
    db = call.transaction()
    person = find_person_by_email(db, args.email)
    membership = db.get(Membership, (call.store.id, person.id)) if person else None
    if membership is None:
        raise NotFound("member")
    check_not_last_steward(db, membership)
    end_membership(call, membership)
    call.audit_entry.resource = membership.person_id
    return Done()


@operation("sharing.set", SharingChange, "sharing.set", named_team, writes=True)
def set_sharing(call: Call, args: SharingChange) -> Done:
    """Choose whether your agents' proposals go to this team at once. Existing drafts stay drafts."""
    call.audit_entry.chain = call.caller.person_id
    membership = call.transaction().get(Membership, (call.store.id, call.caller.person_id), with_for_update=True)
    if membership is None:
        raise NotFound("team")
    membership.sharing = args.mode
    return Done()


@dataclass(frozen=True)
class _Appointee:
    """A person who is about to become a team's steward. `membership` is None if the person is not in the team."""

    team_id: str
    person_id: str
    membership: Membership | None


def _begin_appointment(call: Call, args: ByTeamAndEmail) -> _Appointee:
    """Open the transaction that appoints a steward from outside the team, and return the person to appoint.

    Raise `Conflict` if the team has an active steward. The call is audited on both the team's chain and the
    administration's.
    """
    with call.read() as db:
        team = get_team(db, args.team)
    call.audit_entry.chain = team.id
    db = call.transaction()
    query = select(Membership).where(
        Membership.team_id == team.id, Membership.person_id == Person.id, col(Person.active)
    )
    active_memberships = {membership.person_id: membership for membership in db.exec(query)}
    if any(membership.role == "steward" for membership in active_memberships.values()):
        raise Conflict("This team has a steward, who decides its roles.")
    person = get_active_person(db, args.email)
    call.audit_entry.resource = person.id
    audit.append_entries(db, [call.audit_entry.model_copy(update={"chain": db.org_id})])
    return _Appointee(team_id=team.id, person_id=person.id, membership=active_memberships.get(person.id))


def _assign_role(call: Call, membership: Membership, role: str) -> None:
    """Set a member's role. A new steward is also recorded, so that the whole team sees who appointed whom."""
    membership.role = role
    if role == "steward":
        appointment = StewardAppointment(
            team_id=membership.team_id,
            person_id=membership.person_id,
            by_id=call.caller.person_id or None,
            at=call.now,
        )
        call.transaction().add(appointment)
