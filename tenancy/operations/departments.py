"""Departments, their leads and their switch for signals."""

from pydantic import Field
from sqlmodel import select

from core.database import TenantSession
from core.errors import Conflict, Forbidden
from core.paging import Listing, Paged, page_of
from core.shapes import Done, Email, Input, Line, Output, Slug
from policy.call import Call
from policy.caller import Caller, Resource
from policy.operation import operation
from policy.resources import administration, own_account
from tenancy.directory import active_person, department_named, people_by_id, roles_in
from tenancy.models import Department


class NewDepartment(Input):
    slug: Slug
    name: Line


class DepartmentChange(Input):
    slug: Slug
    name: Line | None = None
    signals: bool | None = Field(None, description="Whether its people may send signals. Off at first.")
    lead: Email | None = Field(None, description="Only an admin sets this.")


class DepartmentEntry(Output):
    slug: str
    name: str
    lead: str | None
    signals: bool


def _department(db: TenantSession, caller: Caller, args: DepartmentChange) -> Resource:
    department = department_named(db, args.slug)
    return Resource(department.id, roles_in(caller, department), chain=caller.org_id)


@operation("departments.create", "organization.administer", administration, writes=True)
def create(call: Call, args: NewDepartment) -> Done:
    """Add a department."""
    db = call.transaction()
    if db.exec(select(Department).where(Department.slug == args.slug)).first():
        raise Conflict(f"The name {args.slug} is taken. Choose another slug.")
    department = Department(slug=args.slug, name=args.name)
    db.add(department)
    call.entry.resource = department.id
    return Done()


@operation("departments.update", "department.manage", _department, writes=True)
def update(call: Call, args: DepartmentChange) -> Done:
    """Rename a department, turn its signals on or off, or name its lead."""
    if args.lead and "admin" not in call.caller.roles:
        raise Forbidden("lead: only an admin names a department's lead.")
    db = call.transaction()
    department = db.get_one(Department, call.resource.id)
    department.sqlmodel_update(args.model_dump(include={"name", "signals"}, exclude_none=True))
    if args.lead:
        department.lead_id = active_person(db, args.lead).id
    return Done()


@operation("departments.list", "organization.browse", own_account)
def list_departments(call: Call, args: Paged) -> Listing[DepartmentEntry]:
    """The organization's departments."""
    with call.read() as db:
        departments, after = page_of(db, select(Department), [Department.slug], args)
        leads = people_by_id(db, (department.lead_id for department in departments))
    items = [
        DepartmentEntry(
            slug=department.slug,
            name=department.name,
            lead=leads[department.lead_id].email if department.lead_id else None,
            signals=department.signals,
        )
        for department in departments
    ]
    return Listing(items=items, next=after)
