"""Applies the users and groups that an identity provider has sent to the roster.

A group can fill a department but never a team, because whoever provisions could then let themselves into any vault.
"""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter, ValidationError
from sqlmodel import col, select

from core.database import TenantSession, in_batches
from core.errors import Conflict
from core.schemas import Email
from tenancy.directory.roster import (
    activate,
    add_person,
    deactivate,
    find_person_by_email,
    load_departments_by_name,
    load_people_by_id,
)
from tenancy.models import Department, Membership, Person, ProvisionedResource

ScimDocument = dict[str, Any]

_ENTERPRISE_SCHEMA = "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User"
_EMAIL_ADAPTER = TypeAdapter[str](Email)
_MAX_NAME_CHARS = 200


def apply_user(db: TenantSession, user: ProvisionedResource, old_document: ScimDocument, now: datetime) -> None:
    """Link a SCIM user to an account if necessary, and apply to the account what has changed since `old_document`.

    Only changes are applied, so that an admin's own edits stand. A user without an e-mail address gets no account.
    """
    email = _find_email(user.document)
    if not user.person_id:
        if email is None:
            return
        user.person_id = _find_or_add_unlinked_person(db, email).id
        # Everything counts as a change, except `active: true`: linking must not undo an admin's deactivation.
        old_document = {"active": True}
    person = db.get_one(Person, user.person_id)

    if email and _is_unused_account(db, person) and not find_person_by_email(db, email):
        person.email = email

    name = _get_full_name(user.document)
    if name and name != _get_full_name(old_document):
        person.name = name

    is_active = user.document.get("active")
    was_active = old_document.get("active", person.active)
    if is_active is not None and is_active != was_active:
        if is_active:
            activate(person)
        else:
            deactivate(db, person, now)

    department_name = _get_department_name(user.document)
    if department_name != _get_department_name(old_document):
        department = load_departments_by_name(db).get(department_name)
        if department:
            person.department_id = department.id


def apply_group(db: TenantSession, name: str, *, member_ids: set[str], old_member_ids: set[str]) -> None:
    """Apply a change in a group's members to the department that has the group's name or slug, if there is one."""
    department = load_departments_by_name(db).get(name)
    if department:
        _remove_from_department(db, old_member_ids - member_ids, department)
        _add_to_department(db, member_ids - old_member_ids, department)


def fill_department(db: TenantSession, department: Department) -> None:
    """Move into a new department the members of any group that already has the department's name or slug."""
    query = select(ProvisionedResource).where(
        ProvisionedResource.type == "Group",
        col(ProvisionedResource.name).in_([department.slug, department.name.casefold()]),
    )
    for group in db.exec(query).all():
        _add_to_department(db, get_member_ids(group.document), department)


def get_member_ids(group: ScimDocument) -> set[str]:
    """Return the SCIM ids of a group's members."""
    return {member["value"] for member in group.get("members", ()) if member.get("value")}


def _add_to_department(db: TenantSession, user_ids: Iterable[str], department: Department) -> None:
    """Move the people of these SCIM users into a department."""
    for batch in in_batches(user_ids):
        for person in load_people_by_id(db, _load_person_ids(db, batch)).values():
            person.department_id = department.id


def _remove_from_department(db: TenantSession, user_ids: Iterable[str], department: Department) -> None:
    """Take the people of these SCIM users out of a department. Those who have moved to another one stay there."""
    for batch in in_batches(user_ids):
        for person in load_people_by_id(db, _load_person_ids(db, batch)).values():
            if person.department_id == department.id:
                person.department_id = None


def _load_person_ids(db: TenantSession, user_ids: list[str]) -> list[str | None]:
    """Return the ids of the people that these SCIM users are linked to, with None for an unlinked user."""
    return list(db.exec(select(ProvisionedResource.person_id).where(col(ProvisionedResource.id).in_(user_ids))))


def _is_unused_account(db: TenantSession, person: Person) -> bool:
    """Return whether a person has never signed in and has no role anywhere.

    Only such an account may get a new e-mail address. For any other account, the change would hand its briefs, its
    rights or its first sign-on to whoever has the new address.
    """
    if person.joined_at or person.admin or person.auditor:
        return False
    if db.exec(select(Membership).filter_by(person_id=person.id)).first():
        return False
    return db.exec(select(Department).filter_by(lead_id=person.id)).first() is None


def _find_or_add_unlinked_person(db: TenantSession, email: str) -> Person:
    """Return the person with this address, adding one if necessary. Raise `Conflict` if a SCIM user has the person."""
    person = find_person_by_email(db, email)
    if person is None:
        person = add_person(db, email, name=email.partition("@")[0])
    if db.exec(select(ProvisionedResource).where(ProvisionedResource.person_id == person.id)).first():
        raise Conflict("Another user has this e-mail address.")
    return person


def _find_email(user: ScimDocument) -> str | None:
    """Return a user's first valid e-mail address: the primary one, a work one, any other, or else the user name."""
    entries = sorted(user.get("emails", ()), key=lambda entry: (not entry.get("primary"), entry.get("type") != "work"))
    candidates = [entry.get("value") for entry in entries]
    candidates.append(user.get("userName"))
    for candidate in candidates:
        with suppress(ValidationError):
            return _EMAIL_ADAPTER.validate_python(candidate)
    return None


def _get_full_name(user: ScimDocument) -> str:
    """Return a user's name as one printable line, or an empty string if the user has no name."""
    name_fields = user.get("name", {})
    name = user.get("displayName") or name_fields.get("formatted")
    if not name:
        name = f"{name_fields.get('givenName', '')} {name_fields.get('familyName', '')}"
    printable_name = "".join(map(_blank_if_unprintable, name))
    return " ".join(printable_name.split())[:_MAX_NAME_CHARS]


def _blank_if_unprintable(character: str) -> str:
    """Return a printable character as it is, and a space for any other."""
    return character if character.isprintable() else " "


def _get_department_name(user: ScimDocument) -> str:
    """Return the case-folded name of a user's department, or an empty string if the user has none."""
    name: str = user.get(_ENTERPRISE_SCHEMA, {}).get("department", "")
    return name.casefold()
