"""The check that keeps a person under a legal hold from erasing their data."""

from sqlmodel import select

from core.database import TenantSession
from core.errors import Conflict
from tenancy.models import Person


def check_not_held(db: TenantSession, person_id: str) -> None:
    """Raise `Conflict` if the person is under a legal hold.

    The check covers single items too, since a loop over them would erase everything.
    """
    if db.exec(select(Person.held_at).where(Person.id == person_id)).one():
        raise Conflict("A legal hold suspends the erasure of your data. It lets nobody read it. Ask an admin.")
