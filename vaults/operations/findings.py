"""What screening finds in a team's pages, and the findings that its stewards allow."""

from datetime import datetime

from pydantic import Field
from sqlmodel import select

from core.errors import NotFound
from core.paging import Listing, Paged, encode_cursor, page_of
from core.shapes import Done, Input, Line, Output, TeamName
from policy.call import Call
from policy.operation import operation
from policy.resources import named_team
from policy.screening import Finding
from tenancy.directory import people_by_id
from vaults import pages, visible
from vaults.models import Allowance, Page
from vaults.screening import Screen
from vaults.vault import Vault

_TEXT_AT_ONCE = 200_000


class SomePages(Paged):
    team: TeamName


class OneFinding(Input):
    team: TeamName
    fingerprint: str = Field(pattern=r"^[0-9a-f]{24}$", description="From a refusal, or from a blocked finding.")


class Allowing(OneFinding):
    reason: Line | None = None


class PageFindings(Output):
    path: str
    findings: list[Finding]


class AllowanceEntry(Output):
    fingerprint: str
    by: str
    reason: str | None
    at: datetime


@operation("findings.list", "team.browse", named_team)
def list_findings(call: Call, args: SomePages) -> Listing[PageFindings]:
    """Screen a team's current pages. That is slow, so a reply may cover fewer pages than `limit`."""
    vault, screen = Vault.open(call), Screen(call)
    with call.read() as db:
        found, after = page_of(db, select(Page).where(visible.pages(call)), [Page.path], args)
    items, read = [], 0
    for page in found:
        text = pages.text_of(vault.read(page.path) or b"")
        items += [PageFindings(path=page.path, findings=findings)] if (findings := screen.findings(text)) else []
        if (read := read + len(text)) > _TEXT_AT_ONCE:
            return Listing(items=items, next=encode_cursor((page.path,)))
    return Listing(items=items, next=after)


@operation("findings.allow", "team.manage", named_team, writes=True)
def allow(call: Call, args: Allowing) -> Done:
    """Say that one secret is only an example. That exact value then passes, anywhere in this team's vault."""
    Screen(call).check("reason", args.reason)
    call.entry.resource = args.fingerprint
    stated = args.model_dump(exclude={"team"})
    call.transaction().merge(Allowance(store_id=call.store.id, person_id=call.caller.person_id, at=call.now, **stated))
    return Done()


@operation("findings.disallow", "team.manage", named_team, writes=True)
def disallow(call: Call, args: OneFinding) -> Done:
    """Take an allowance back. The next push that changes a file with that value is refused."""
    db = call.transaction()
    allowance = db.get(Allowance, (call.store.id, args.fingerprint))
    if allowance is None:
        raise NotFound("allowance")
    call.entry.resource = args.fingerprint
    db.delete(allowance)
    return Done()


@operation("findings.allowed", "team.manage", named_team)
def list_allowed(call: Call, args: SomePages) -> Listing[AllowanceEntry]:
    """The findings that this team's stewards have allowed."""
    with call.read() as db:
        own = select(Allowance).where(Allowance.store_id == call.store.id)
        found, after = page_of(db, own, [Allowance.at, Allowance.fingerprint], args)
        people = people_by_id(db, (each.person_id for each in found))
    return Listing(
        items=[AllowanceEntry(**each.model_dump(), by=people[each.person_id].email) for each in found], next=after
    )
