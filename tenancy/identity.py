"""Turns a credential into a caller that carries its roles and stores, as they are in SQL at this moment."""

from datetime import datetime

from sqlmodel import bindparam, col, select

from core.database import TenantSession
from policy.caller import PERSONAL_VAULT, Caller, StoreAccess
from tenancy.models import Membership, Organization, Person, Store, Team, Token
from tenancy.secrets import fingerprint

# Every call runs these two, and building a statement costs more than running it.
_HOLDER = (
    select(Token, Person, Store, Organization)
    .join(Person, col(Person.id) == Token.person_id)
    .join(Store, col(Store.id) == Person.id)
    .join(Organization, col(Organization.org_id) == Person.org_id)
    .where(Token.hash == bindparam("hash"))
)
_TEAMS = (
    select(Team.slug, Membership.role, Store)
    .join(Membership, col(Membership.team_id) == Team.id)
    .join(Store, col(Store.id) == Team.id)
    .where(Membership.person_id == bindparam("person_id"))
)


def identify(db: TenantSession, secret: str, node_zone: str, now: datetime) -> tuple[Caller, bool] | None:
    """Whose token this is, and whether it still works. One that has ended carries no rights, but its use is audited."""
    found = db.exec(_HOLDER, params={"hash": fingerprint(secret)}).first()
    if found is None:
        return None
    token, person, store, org = found
    human = token.kind == "human"
    live = person.active and token.revoked_at is None and (token.expires_at is None or now < token.expires_at)
    caller = Caller(
        org_id=org.org_id,
        kind="human" if human else "agent",
        zone=token.zone or node_zone,
        person_id=person.id,
        token_id=token.id,
        org=org.slug,
        email=person.email,
        name=person.name,
        agent=None if human else token.name,
        department_id=person.department_id,
        sees_private=token.private,
        roles=_roles(token, person) if live else frozenset(),
        org_zones=frozenset(org.zones),
        stores=_stores(db, token, store, frozenset(org.zones)) if live else {},
    )
    return caller, live


def _roles(token: Token, person: Person) -> frozenset[str]:
    """A token with a scope has no rights over the organization. Neither it nor one that expires can make another."""
    if token.teams is not None or token.folders is not None or (token.kind == "human" and not token.private):
        return frozenset({"person"})
    roles = {"person", "unscoped"}
    if person.admin:
        roles.add("admin")
    if token.use != "api" or token.expires_at is None:
        roles.add("keyholder")
    return frozenset(roles)


def _stores(db: TenantSession, token: Token, own: Store, org_zones: frozenset[str]) -> dict[str, StoreAccess]:
    teams = db.exec(_TEAMS, params={"person_id": token.person_id}).all()
    reached = [(PERSONAL_VAULT, "owner", own), *(row for row in teams if token.teams is None or row[0] in token.teams)]
    folders = None if token.folders is None else tuple(token.folders)
    return {
        name: StoreAccess(store.id, name, role, org_zones.intersection(store.zones or org_zones), folders)
        for name, role, store in reached
    }
