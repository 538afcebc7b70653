"""Turns what the lines of a brief draw on into provenance links, and says whether any of it is gone or private."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from sqlmodel import col, select

from core.database import TenantSession, in_batches
from memory import provenance
from memory.models import Commitment, Decision, Event, Fact
from memory.provenance import GUIDANCE, PAGE_HISTORY, PROPOSAL, TASK, Link
from policy.caller import PERSONAL_VAULT
from proposals.models import Draft, Proposal
from recall.citations import Source
from recall.models import Passage
from routines.models import GuidanceLine
from routines.sections import Line
from tasks.models import Task
from tenancy.models import Team
from vaults import generated
from vaults.paths import make_page_id

# The kind of a link to a page of the personal store, whose `source_id` is the page's path.
PAGE = "page"

_TABLES_BY_KIND: dict[str, type[Event | Fact | Decision | Commitment | Task | GuidanceLine]] = {
    "event": Event,
    "fact": Fact,
    "decision": Decision,
    "commitment": Commitment,
    TASK: Task,
    GUIDANCE: GuidanceLine,
}
# A line may outlive these, so it is linked to their sources in their place.
_TRANSIENT_KINDS = (GUIDANCE,)


@dataclass(frozen=True)
class Trace:
    """The links of one line, and the state of what they lead to.

    Attributes:
        is_lost: Whether any source but a page is gone.
        lacks_page: Whether a personal page is gone.
    """

    links: list[Link]
    is_private: bool
    is_lost: bool
    lacks_page: bool


class SourceTracer:
    """Loads the sources of many lines at once, and then traces each of those lines."""

    def __init__(self, db: TenantSession, store_id: str, lines: Iterable[Line]) -> None:
        teams = db.exec(select(Team.slug, Team.id)).all()
        self._store_ids = dict(teams) | {PERSONAL_VAULT: store_id}
        links: set[Link] = set()
        for line in lines:
            links.update(_list_direct_links(line))
        self._origins = provenance.trace_origins(db, links)
        for origins in self._origins.values():
            links.update(origins)
        self._privacy = load_privacy(db, store_id, links)

    def trace(self, line: Line) -> Trace:
        """Return the links of a line to what it draws on, and to all that those derive from."""
        links = []
        for link in _list_direct_links(line):
            links += [link, *self._origins.get(link.source_id, ())]
        links += self._list_page_history_links(line)
        missing_kinds = {link.source_kind for link in links if link not in self._privacy}
        return Trace(
            links=[link for link in links if link.source_kind not in _TRANSIENT_KINDS],
            is_private=line.private or any(self._privacy.get(link) for link in links),
            is_lost=bool(missing_kinds - {PAGE, PAGE_HISTORY}),
            lacks_page=PAGE in missing_kinds,
        )

    def _list_page_history_links(self, line: Line) -> list[Link]:
        """Return a link to each written page, of any vault, that a line draws on. A purge follows these links."""
        links = []
        for source in (*line.sources, *line.uncited):
            store_id = self._store_ids.get(source.vault or "")
            if source.origin == PAGE and source.path and store_id:
                links.append(Link(PAGE_HISTORY, make_page_id(store_id, source.path)))
        return links


def _list_direct_links(line: Line) -> list[Link]:
    """Return a link for each of a line's sources, other than team pages, generated pages and web addresses."""
    links = []
    for source in (*line.sources, *line.uncited):
        if _is_written_personal_page(source):
            links.append(Link(PAGE, str(source.path)))
        elif source.id and source.origin != PAGE:
            links.append(Link(source.origin, source.id))
    return links


def _is_written_personal_page(source: Source) -> bool:
    """Return whether a source is a page of the personal store that is not generated."""
    return source.origin == PAGE and source.vault == PERSONAL_VAULT and not generated.is_generated(source.path or "")


def load_privacy(db: TenantSession, store_id: str, links: Iterable[Link]) -> dict[Link, bool]:
    """Return whether each link's source is private, leaving out the sources that are gone."""
    ids_by_kind = defaultdict(list)
    for link in links:
        if link.source_kind != PAGE_HISTORY:
            ids_by_kind[link.source_kind].append(link.source_id)
    privacy = {}
    for kind, source_ids in ids_by_kind.items():
        for batch in in_batches(source_ids):
            for source_id, is_private in _select_privacy(db, store_id, kind, batch):
                privacy[Link(kind, source_id)] = is_private
    return privacy


def _select_privacy(db: TenantSession, store_id: str, kind: str, ids: list[str]) -> Iterable[tuple[str, bool]]:
    """Return the id and the privacy of each stored source of one kind among `ids`."""
    if kind == PAGE:
        is_page = (Passage.store_id == store_id, Passage.origin == PAGE, col(Passage.source).in_(ids))
        return db.exec(select(Passage.source, Passage.private).where(*is_page)).all()
    if kind == PROPOSAL:
        drafts = db.exec(select(Draft.id, Draft.private).where(col(Draft.id).in_(ids))).all()
        proposal_ids = db.exec(select(Proposal.id).where(col(Proposal.id).in_(ids))).all()
        return (dict.fromkeys(proposal_ids, False) | dict(drafts)).items()
    table = _TABLES_BY_KIND[kind]
    query = select(table.id, table.private).where(col(table.id).in_(ids))
    if table is GuidanceLine:
        query = query.where(col(GuidanceLine.text).is_not(None))
    return db.exec(query).all()
