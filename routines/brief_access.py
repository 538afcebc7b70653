"""Decides who may read a brief: only a caller who may now read everything that the brief drew on."""

from collections.abc import Sequence

from sqlmodel import col, select

from core.database import TenantSession
from memory.models import Provenance
from policy.access import list_readable_stores
from policy.caller import GUEST, Caller, StoreAccess
from proposals.models import Proposal
from recall.citations import Source
from recall.models import Passage
from routines.briefs import list_cited_sources
from routines.models import Brief
from routines.sections import OWNER_ONLY_BRIEF
from routines.source_tracing import PAGE
from vaults import generated


def may_read_brief(db: TenantSession, caller: Caller, brief: Brief) -> bool:
    """Return whether the caller may read all the stores, folders and private items that the brief drew on."""
    if brief.routine == OWNER_ONLY_BRIEF and caller.kind != "human":
        return False
    readable, _withheld = list_readable_stores(caller, None)
    readable_by_id = {store.id: store for store in readable}
    stores = []
    for store_id, folders in brief.stores.items():
        store = readable_by_id.get(store_id)
        if store is None or not _covers_folders(store, folders):
            return False
        stores.append(store)

    sources = list_cited_sources(brief)
    if _cites_hidden_generated_page(sources, stores) or _cites_hidden_proposal(db, sources, stores):
        return False
    if caller.sees_private:
        return True
    return not brief.private and not _draws_on_private_page(db, brief)


def _covers_folders(store: StoreAccess, folders: list[str] | None) -> bool:
    """Return whether the caller's access to a store covers `folders`, where None stands for the whole store."""
    if store.folders is None:
        return True
    if folders is None:
        return False
    return all(store.covers(f"{folder}/") for folder in folders)


def _cites_hidden_generated_page(sources: Sequence[Source], stores: Sequence[StoreAccess]) -> bool:
    """Return whether a source is a generated page of a store whose generated pages the caller may not read."""
    vaults = {store.name for store in stores if not generated.may_read_generated_pages(store)}
    return any(source.vault in vaults and generated.is_generated(source.path or "") for source in sources)


def _cites_hidden_proposal(db: TenantSession, sources: Sequence[Source], stores: Sequence[StoreAccess]) -> bool:
    """Return whether a source is a proposal to a team in which the caller is only a guest. No grant covers those."""
    team_ids = [store.id for store in stores if store.role == GUEST]
    proposal_ids = [source.id for source in sources if source.origin == "proposal"]
    if not team_ids or not proposal_ids:
        return False
    cited = select(Proposal.id).where(col(Proposal.id).in_(proposal_ids), col(Proposal.team_id).in_(team_ids))
    return db.exec(cited.limit(1)).first() is not None


def _draws_on_private_page(db: TenantSession, brief: Brief) -> bool:
    """Return whether a personal page that a brief drew on is private now, even if it was not then."""
    paths = select(Provenance.source_id).where(Provenance.derived_id == brief.id, Provenance.source_kind == PAGE)
    private_pages = select(Passage.id).where(
        Passage.store_id == brief.owner_id, Passage.origin == PAGE, col(Passage.source).in_(paths), col(Passage.private)
    )
    return db.exec(private_pages.limit(1)).first() is not None
