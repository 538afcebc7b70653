"""The organization's roster."""

from pydantic import Field
from sqlmodel import col, select

from core.errors import Conflict, NotFound
from core.paging import Listing, Paged, page_of
from core.shapes import Done, Email, Input, Line, Output, Slug
from policy.call import Call
from policy.operation import operation
from policy.resources import administration
from tenancy.credentials import issue_code, revoke_everything
from tenancy.directory import active_person, add_person, check_another_admin, department_named, person_named
from tenancy.models import Department, Person


class ByEmail(Input):
    email: Email


class Invite(ByEmail):
    name: Line
    department: Slug | None = None


class Invited(Output):
    code: str
    link: str = Field(description="The page that accepts the invitation. Copy it to the person; no mail is sent.")


class PersonChange(ByEmail):
    name: Line | None = None
    department: Slug | None = None
    admin: bool | None = None


class RosterEntry(Output):
    email: str
    name: str
    department: str | None
    admin: bool
    state: str = Field(description="`invited`, `joined` or `deactivated`.")


@operation("people.invite", "organization.administer", administration, writes=True)
def invite(call: Call, args: Invite) -> Invited:
    """Invite someone. Inviting them again before they join replaces their link."""
    db = call.transaction()
    person = person_named(db, args.email) or add_person(db, args.email, args.name)
    # The person may be accepting their first link at this moment, on their own chain.
    db.refresh(person, with_for_update=True)
    if person.joined_at:
        way_back = "the operator can recover their account" if person.active else "use people.reactivate"
        raise Conflict(f"This person has joined already. To let them back in, {way_back}.")
    person.name, person.active = args.name, True
    if args.department:
        person.department_id = department_named(db, args.department).id
    call.entry.resource = person.id
    code = issue_code(db, person.id, "invitation", call.now)
    return Invited(code=code, link=f"{call.runtime.settings.url}/invite/{code}")


@operation("people.list", "organization.administer", administration)
def list_people(call: Call, args: Paged) -> Listing[RosterEntry]:
    """Everyone in the organization."""
    with call.read() as db:
        people, after = page_of(db, select(Person).where(col(Person.erased_at).is_(None)), [Person.email], args)
        slugs = dict(db.exec(select(Department.id, Department.slug)).all())
    items = [
        RosterEntry(
            email=person.email,
            name=person.name,
            department=slugs.get(person.department_id or ""),
            admin=person.admin,
            state="deactivated" if not person.active else "joined" if person.joined_at else "invited",
        )
        for person in people
    ]
    return Listing(items=items, next=after)


@operation("people.update", "organization.administer", administration, writes=True)
def update(call: Call, args: PersonChange) -> Done:
    """Rename someone, move them to a department, or make or unmake an admin."""
    db = call.transaction()
    person = active_person(db, args.email)
    if args.admin is False:
        check_another_admin(db, person)
    person.sqlmodel_update(args.model_dump(include={"name", "admin"}, exclude_none=True))
    if args.department:
        person.department_id = department_named(db, args.department).id
    call.entry.resource = person.id
    return Done()


@operation("people.deactivate", "organization.administer", administration, writes=True)
def deactivate(call: Call, args: ByEmail) -> Done:
    """End someone's access at once. Their tokens are revoked, and their personal store stays unread."""
    db = call.transaction()
    person = active_person(db, args.email)
    check_another_admin(db, person)
    person.active = False
    revoke_everything(db, person.id, call.now)
    call.entry.resource = person.id
    return Done()


@operation("people.reactivate", "organization.administer", administration, writes=True)
def reactivate(call: Call, args: ByEmail) -> Done:
    """Undo a deactivation. The person signs in with their password, and makes new tokens."""
    person = person_named(call.transaction(), args.email)
    if person is None or person.erased_at:
        raise NotFound("person")
    person.active, call.entry.resource = True, person.id
    return Done()
