"""Taking one's data out, and erasing it. Both follow the holdings that the features declare."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import Field
from sqlalchemy.orm import class_mapper
from sqlmodel import col, delete, select, update

from core.database import TenantSession
from core.errors import Invalid
from core.models import Holding
from core.paging import Listing, Paged, page_of
from core.shapes import Email, Input, Output
from policy.call import Call
from policy.caller import Caller, Resource
from policy.operation import operation
from policy.resources import own_account, own_store
from tenancy.directory import check_another_admin, check_another_steward
from tenancy.models import Department, Membership, Person


@dataclass(frozen=True)
class Erasing:
    """Announced before a person's rows are erased, for what a feature keeps outside SQL."""

    call: Call


class Record(Output):
    table: str
    row: dict[str, Any]


class Confirmation(Input):
    email: Email = Field(description="Your own address, to confirm.")


class Receipt(Output):
    erased: dict[str, int] = Field(description="The number of rows, by table.")


def _account_with_content(db: TenantSession, caller: Caller, args: object) -> Resource:
    return replace(own_account(db, caller, args), zones=own_store(db, caller, args).zones)


def _personal_holdings(call: Call) -> Sequence[tuple[Holding, Any]]:
    """Each table that holds something of the caller's, with the condition that picks their rows."""
    person_id = call.caller.person_id
    return [(held, getattr(held.table, held.person) == person_id) for held in call.runtime.holdings if held.person]


@operation("me.export", "account.control", _account_with_content)
def export(call: Call, args: Paged) -> Listing[Record]:
    """Every row that the server holds about you, table by table. Your pages leave by cloning the vault `me`."""
    tables = {str(held.table.__tablename__): (held, own) for held, own in _personal_holdings(call) if not held.derived}
    names = list(tables)
    name, _, cursor = (args.cursor or names[0]).partition(".")
    if name not in tables:
        raise Invalid("cursor: must be the `next` of an earlier reply from this operation.")
    held, own = tables[name]
    key = [getattr(held.table, column.name) for column in class_mapper(held.table).primary_key]
    with call.read() as db:
        rows, after = page_of(db, select(held.table).where(own), key, Paged(limit=args.limit, cursor=cursor or None))
    items = [Record(table=name, row=row.model_dump(mode="json", exclude={"org_id", *held.secret})) for row in rows]
    following = next(iter(names[names.index(name) + 1 :]), None)
    return Listing(items=items, next=f"{name}.{after}" if after else following)


@operation("me.erase", "account.control", own_account, writes=True)
def erase(call: Call, args: Confirmation) -> Receipt:
    """Erase your account and your whole personal tier, for good. What you gave to teams stays with them."""
    if args.email != call.caller.email:
        raise Invalid("email: must be your own address.")
    call.afterwards(call.runtime.database.scrub)
    call.runtime.announce(Erasing(call))
    call.entry.chain = call.caller.org_id
    db = call.transaction()
    db.lock(call.caller.person_id)
    person = db.get_one(Person, call.caller.person_id)
    check_another_admin(db, person)
    for membership in db.exec(select(Membership).where(Membership.person_id == person.id)).all():
        check_another_steward(db, membership)
    erased = {
        str(held.table.__tablename__): db.exec(delete(held.table).where(own)).rowcount
        for held, own in reversed(_personal_holdings(call))
        if not held.kept
    }
    # Teams' proposals and audit chains refer to the row by its id, so it stays, emptied.
    person.email, person.name, person.active, person.admin = f"{person.id}@erased.invalid", "Erased", False, False
    person.department_id = person.password_hash = person.recovered_at = None
    person.erased_at, person.time_zone = call.now, "UTC"
    db.exec(update(Department).where(col(Department.lead_id) == person.id).values(lead_id=None))
    return Receipt(erased=erased)
