"""Search across everything that the caller may read."""

from datetime import datetime

from pydantic import Field

from core.shapes import Input, Nothing, Output, VaultName
from policy.access import readable_stores
from policy.call import Call
from policy.operation import operation
from policy.resources import own_account
from recall import keywords


class Search(Input):
    query: str = Field(min_length=1, max_length=2000, description="Plain words. No character is an operator.")
    scope: list[VaultName] | None = Field(None, max_length=100, description="The default is all that you may read.")
    limit: int = Field(10, ge=1, le=100)


class Hit(Output):
    origin: str = Field(description="`event` or `page`.")
    text: str = Field(description="The event, or the part of the page that matches best.")
    id: str | None
    at: datetime | None
    vault: str
    path: str | None
    title: str | None


class Hits(Output):
    items: list[Hit]
    withheld: list[str] = Field(description="Vaults left out because their content may not reach your zone.")


class Status(Output):
    pending: int = Field(description="Readable items that are not yet indexed.")
    semantic: bool = Field(description="Whether an embedding model is loaded.")


@operation("recall.search", "organization.use", own_account, agents=True)
def search(call: Call, args: Search) -> Hits:
    """Search your own memory and your teams' pages by keyword, best first, with one item for each page."""
    stores, withheld = readable_stores(call.caller, args.scope)
    with call.read() as db:
        passages = keywords.search(db, stores, call.caller.sees_private, args.query, args.limit)
    vaults = {store.id: store.name for store in stores}
    items = [
        Hit(
            origin=passage.origin,
            text=passage.text,
            id=None if passage.origin == "page" else passage.source,
            at=passage.at,
            vault=vaults[passage.store_id],
            path=passage.source if passage.origin == "page" else None,
            title=passage.title,
        )
        for passage in passages
    ]
    return Hits(items=items, withheld=withheld)


@operation("recall.status", "organization.use", own_account, agents=True)
def status(call: Call, args: Nothing) -> Status:
    """How far indexing is behind. Keywords are indexed by the write itself, and are the only index, so it never is."""
    return Status(pending=0, semantic=False)
