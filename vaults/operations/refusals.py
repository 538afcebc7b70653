"""Getting unstuck after a refused push, without a terminal."""

from dataclasses import replace
from datetime import datetime

from pydantic import Field
from sqlmodel import and_, col, or_, select

from core.database import TenantSession
from core.errors import Conflict, NotFound
from core.paging import Listing, PageRequest, fetch_page
from core.schemas import ById, Done, Output
from policy.access import allows, list_readable_stores
from policy.call import Call
from policy.caller import Caller, Resource
from policy.operation import operation
from policy.resources import own_account, store_resource
from tenancy.models import Person
from vaults.models import Refusal
from vaults.refusals import plan_rescue
from vaults.screening import load_allowed_fingerprints
from vaults.vault import Vault
from vaults.visibility import may_read_whole_repository


class FoundSecret(Output):
    place: str
    line: int
    rule: str = Field(description="The kind of secret that it looks like.")
    excerpt: str = Field(description="The secret's line, up to the secret's first four characters.")
    fingerprint: str
    allowed: bool


class RefusalEntry(Output):
    id: str
    vault: str
    person: str
    at: datetime
    detail: str
    secrets: list[FoundSecret]
    asked: bool = Field(description="The stewards have been asked to allow the push's secrets.")
    rescued: bool
    pages: list[str] = Field(description="The pages that refusals.rescue saves. Only their author sees this.")
    left: list[str] = Field(description="The push's other files, which their author has to copy by hand.")


class RescueResult(Output):
    commit: str | None
    conflicts: list[str] = Field(description="Changes that were not saved, mostly since others changed the same place.")


def _load_own_refusal_resource(db: TenantSession, caller: Caller, args: ById) -> Resource:
    """Return the caller's own refusal as a resource in its vault. Any other refusal is not found."""
    refusal = _get_refusal(db, args.id)
    store = caller.find_store(refusal.store_id)
    if store is None or refusal.person_id != caller.person_id:
        raise NotFound("refusal")
    if store.is_personal and not caller.sees_private:
        raise NotFound("refusal")
    return replace(store_resource(store), id=args.id)


@operation("refusals.list", PageRequest, "organization.browse", own_account)
def list_refusals(call: Call, args: PageRequest) -> Listing[RefusalEntry]:
    """List your refused pushes, and other people's whose secrets you are asked to allow.

    A refusal is listed until its author's next push to that vault.
    """
    caller = call.caller
    stores, _ = list_readable_stores(caller, None)
    vault_names = {}
    stewarded_ids = []
    for store in stores:
        if not may_read_whole_repository(caller, store):
            continue
        vault_names[store.id] = store.name
        if allows([store.role], caller.kind, "team.manage"):
            stewarded_ids.append(store.id)
    is_own = and_(col(Refusal.store_id).in_(vault_names), Refusal.person_id == caller.person_id)
    awaits_caller = and_(col(Refusal.asked), col(Refusal.store_id).in_(stewarded_ids))
    with call.read() as db:
        refusals, next_cursor = fetch_page(db, select(Refusal).where(or_(is_own, awaits_caller)), [Refusal.id], args)
        items = [_build_entry(db, caller, refusal, vault_names[refusal.store_id]) for refusal in refusals]
    return Listing(items=items, next=next_cursor)


@operation("refusals.ask", ById, "vault.rescue", _load_own_refusal_resource, writes=True)
def ask_about_refusal(call: Call, args: ById) -> Done:
    """Show the team's stewards where your push has secrets, so that they can allow those that are only examples."""
    refusal = _get_refusal(call.transaction(), args.id)
    if not refusal.secrets:
        raise Conflict("This push was not refused for a secret, so a steward has nothing to allow.")
    refusal.asked = True
    return Done()


@operation("refusals.rescue", ById, "vault.rescue", _load_own_refusal_resource, writes=True, deletes=True)
def rescue_refusal(call: Call, args: ById) -> RescueResult:
    """Save the pages of your refused push as one commit, without their secrets. Then clone the vault again."""
    vault = Vault.lock(call)
    with call.read() as db:
        refusal = _get_refusal(db, args.id)
    files, conflicts = plan_rescue(vault, refusal)
    commit = None
    if files:
        commit = vault.commit(files, "Save the pages of a refused push\n")
        vault.land(commit)
    refusal = _get_refusal(call.transaction(), args.id)
    refusal.pages = {}
    refusal.left = conflicts + refusal.left
    refusal.rescued = True
    refusal.asked = False
    return RescueResult(commit=commit, conflicts=conflicts)


@operation("refusals.dismiss", ById, "vault.rescue", _load_own_refusal_resource, writes=True, deletes=True)
def dismiss_refusal(call: Call, args: ById) -> Done:
    """Delete the notice of a refused push, and the pages kept with it."""
    db = call.transaction()
    db.delete(_get_refusal(db, args.id))
    return Done()


def _get_refusal(db: TenantSession, refusal_id: str) -> Refusal:
    """Return a refusal by its id, or raise `NotFound`."""
    refusal = db.get(Refusal, refusal_id)
    if refusal is None:
        raise NotFound("refusal")
    return refusal


def _build_entry(db: TenantSession, caller: Caller, refusal: Refusal, vault_name: str) -> RefusalEntry:
    """Describe a refusal to the caller. Only its author is told the paths of its files."""
    allowed_fingerprints = load_allowed_fingerprints(db, refusal.store_id)
    secrets = []
    for secret in refusal.secrets:
        secrets.append(FoundSecret(**secret, allowed=secret["fingerprint"] in allowed_fingerprints))
    is_author = refusal.person_id == caller.person_id
    return RefusalEntry(
        id=refusal.id,
        vault=vault_name,
        person=db.get_one(Person, refusal.person_id).email,
        at=refusal.at,
        detail=refusal.detail,
        secrets=secrets,
        asked=refusal.asked,
        rescued=refusal.rescued,
        pages=sorted(refusal.pages) if is_author else [],
        left=refusal.left if is_author else [],
    )
