"""Search across everything that the caller may read."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field
from sqlalchemy import ColumnElement
from sqlmodel import and_, col, func, or_, select

from core.shapes import Folder, Input, Moment, Nothing, Output, VaultName
from policy.call import Call
from policy.operation import operation
from policy.resources import own_account, within_folders
from recall import receipts
from recall.index import Origin
from recall.models import Backlog, Passage
from recall.reach import Reach
from recall.search import Hit, during, search
from recall.terms import folded
from recall.vectors.semantic import Semantic

_RUNNERS_UP = 3

Label = Annotated[str, Field(min_length=1, max_length=500)]


class Search(Input):
    query: str = Field(min_length=1, max_length=2000, description="A question or a few words. It has no operators.")
    scope: list[VaultName] | None = Field(None, max_length=100, description="The default is all that you may read.")
    limit: int = Field(10, ge=1, le=100)
    origin: Origin | None = None
    since: Moment | None = Field(None, description="Inclusive. A page's time is its `date`, or the one in its name.")
    until: Moment | None = Field(None, description="Exclusive.")
    source: Label | None = Field(None, description="Only events from this source.")
    type: Label | None = Field(None, description="An event's or a page's type, or a fact's predicate.")
    tag: Label | None = Field(None, description="This tag, or one nested below it.")
    folder: Folder | None = Field(None, description="Only pages in this folder.")


class Hits(Output):
    items: list[Hit]
    withheld: list[str] = Field(description="Vaults left out because their content may not reach your zone.")
    semantic: bool = Field(description="False if this search used keywords alone.")
    receipt: str


class Status(Output):
    pending: int = Field(description="Readable items that are found by keyword but not yet by meaning.")
    semantic: bool = Field(description="Whether the embedding model is loaded.")
    model: str | None
    reason: str | None = Field(description="Why search is by keyword alone.")


def _filters(args: Search) -> Iterator[ColumnElement[bool]]:
    yield from during(args.since, args.until)
    for column, value in ((Passage.origin, args.origin), (Passage.channel, args.source), (Passage.type, args.type)):
        if value:
            yield col(column) == value
    if args.tag:
        tag = folded(args.tag.removeprefix("#"))
        yield or_(*(col(Passage.tags).contains(f" {tag}{end}", autoescape=True) for end in " /"))
    if args.folder:
        yield and_(Passage.origin == "page", within_folders(Passage.source, [args.folder]))


@operation("recall.search", "organization.use", own_account, agents=True)
def search_everything(call: Call, args: Search) -> Hits:
    """Search your events, your current facts and your and your teams' pages, by keyword and by meaning. Name people
    and days as you would aloud ("what did Ada say last Tuesday"). The best come first, with one item for each page."""
    reach = Reach.of(call, args.scope).where(*_filters(args))
    found = search(call, reach, args.query, args.limit + _RUNNERS_UP)
    given, cut = found.passages[: args.limit], found.passages[args.limit :]
    lines = [receipts.line_for(passage, True, receipts.MATCHED) for passage in given]
    lines += [receipts.line_for(passage, False, "ranked below the limit") for passage in cut]
    return Hits(
        items=[Hit.of(passage, reach) for passage in given],
        withheld=reach.withheld,
        semantic=found.semantic,
        receipt=receipts.leave(call, reach, args.query, lines),
    )


@operation("recall.status", "organization.use", own_account, agents=True)
def status(call: Call, args: Nothing) -> Status:
    """Whether search by meaning is available, and how far it is behind. Keywords are indexed by the write itself."""
    semantic, reach, pending = call.runtime.part(Semantic), Reach.of(call), 0
    if semantic.loading or not semantic.absence:
        items = select(Passage.store_id, Passage.source).distinct()
        if not semantic.loading:
            queued = (col(Backlog.store_id).in_(reach.vaults), Backlog.passage_id == Passage.id)
            items = items.where(*queued, reach.check)
        with call.read() as db:
            pending = db.exec(select(func.count()).select_from(items.where(reach.readable).subquery())).one()
    model = semantic.model_for(call.caller.org_id)
    return Status(pending=pending, semantic=model is not None, model=model, reason=semantic.absence)
