"""Operations that show a person what they and their agents have read."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from pydantic import Field
from sqlmodel import col, select

from core.database import TenantSession, in_batches
from core.errors import NotFound
from core.paging import Listing, PageRequest, fetch_page
from core.schemas import ById, Output
from policy.call import Call
from policy.caller import Caller, Resource
from policy.operation import operation
from policy.resources import own_store
from recall.models import Passage, Receipt
from recall.read_scope import ReadScope
from recall.search import Hit

# The things that are not in the index, and are named by a path.
_ORIGINS_WITH_PATHS = ("file", "generated")


class ReceiptFilter(PageRequest):
    agents: bool = Field(default=False, description="Leave out your own searches.")


class ReceiptEntry(Output):
    id: str
    at: datetime
    agent: str | None
    operation: str
    query: str | None = Field(description="Null if the call had no query, or if the query concerned a forgotten item.")
    sees_private: bool = Field(description="If false, your private items were left out.")
    withheld: list[str] = Field(description="Vaults that were left out because of the token's zone.")
    included: int


class ReplayedLine(Output):
    origin: str = Field(description="The kind of thing, such as `event`, `page`, `task`, `graph` or a whole `vault`.")
    id: str | None = Field(description="The id of anything but a page or a file. Only some kinds have an `item`.")
    vault: str | None = Field(description="Null if you may no longer read the vault.")
    path: str | None = Field(description="The path of a file or of a generated page, if you may still read it.")
    included: bool
    why: str
    item: Hit | None = Field(description="The item as it reads now. Null if it is gone or you may no longer read it.")


class ReceiptReplay(ReceiptEntry):
    lines: list[ReplayedLine]


def _build_entry(receipt: Receipt) -> ReceiptEntry:
    """Build a receipt's summary, which counts the included items instead of listing them."""
    included_lines = [line for line in receipt.lines if line["included"]]
    return ReceiptEntry(**receipt.model_dump(), included=len(included_lines))


def _resolve_own_receipt(db: TenantSession, caller: Caller, args: ById) -> Resource:
    """Return the resource for one of the caller's own receipts.

    The receipt of a call that could see private items looks missing to a caller who cannot see them.
    """
    receipt = db.get(Receipt, args.id)
    if receipt is None or receipt.store_id != caller.person_id:
        raise NotFound("receipt")
    if receipt.sees_private and not caller.sees_private:
        raise NotFound("receipt")
    return replace(own_store(db, caller, args), id=receipt.id)


def _load_hits(db: TenantSession, read_scope: ReadScope, receipt: Receipt) -> dict[tuple[str, str, int], Hit]:
    """Load the passages of a receipt's items that are still readable, keyed by store id, source and part."""
    origins = {line["origin"] for line in receipt.lines}
    sources = {line["source"] for line in receipt.lines}
    query = select(Passage).where(read_scope.readable, col(Passage.origin).in_(origins))
    hits = {}
    for batch in in_batches(sources):
        for passage in db.exec(query.where(col(Passage.source).in_(batch))):
            hits[passage.store_id, passage.source, passage.part] = Hit.from_passage(passage, read_scope)
    return hits


def _replay_line(line: dict[str, Any], hit: Hit | None, read_scope: ReadScope) -> ReplayedLine:
    """Return a receipt's line as the API shows it. It names nothing in a vault that the caller may no longer read."""
    origin = line["origin"]
    store = next((store for store in read_scope.stores if store.id == line["store"]), None)
    item_id = None
    path = None
    if store and origin in _ORIGINS_WITH_PATHS:
        path = line["source"] if store.covers(line["source"]) else None
    elif store and origin not in ("page", "profile"):
        item_id = line["source"] or None
    vault = store.name if store else None
    return ReplayedLine(
        origin=origin, id=item_id, vault=vault, path=path, included=line["included"], why=line["why"], item=hit
    )


@operation("receipts.list", ReceiptFilter, "receipts.read", own_store)
def list_receipts(call: Call, args: ReceiptFilter) -> Listing[ReceiptEntry]:
    """List the receipts of your searches, and of all that your agents read, in the last 30 days, newest first."""
    query = select(Receipt).where(Receipt.store_id == call.store.id)
    if not call.caller.sees_private:
        query = query.where(~col(Receipt.sees_private))
    if args.agents:
        query = query.where(col(Receipt.agent).is_not(None))
    with call.read() as db:
        receipts, next_cursor = fetch_page(db, query, [Receipt.at, Receipt.id], args, descending=True)
    return Listing(items=[_build_entry(receipt) for receipt in receipts], next=next_cursor)


@operation("receipts.get", ById, "receipts.read", _resolve_own_receipt)
def get_receipt(call: Call, args: ById) -> ReceiptReplay:
    """Replay one receipt: the items that were returned, in order, and the items that were left out and why."""
    read_scope = ReadScope.for_caller(call)
    with call.read() as db:
        receipt = db.get(Receipt, args.id)
        if receipt is None:
            raise NotFound("receipt")
        hits = _load_hits(db, read_scope, receipt)
    lines = []
    for line in receipt.lines:
        hit = hits.get((line["store"], line["source"], line["part"]))
        lines.append(_replay_line(line, hit, read_scope))
    return ReceiptReplay(**dict(_build_entry(receipt)), lines=lines)
