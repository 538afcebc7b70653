"""Keeps a routine's draft linked to its sources until the team has it, and deletes it when it loses one.

On a home node the links last until the hub has accepted the proposal, since a refused proposal becomes a draft again.
"""

from collections.abc import Collection

from sqlmodel import select

from core.database import TenantSession
from core.ids import new_id
from memory import provenance
from memory.models import Decision, Provenance
from memory.provenance import DRAFT, Link, SourceCorrected, SourcesLost, SourcesMadePrivate, SourceWithdrawn
from proposals.models import Draft, Proposal

ROUTINE_NAME = "draft-proposals"

# The kind of the link that marks a decision whose draft has to be written again.
_REDRAFT = "redraft"


def delete_outdated_drafts(event: SourcesLost | SourcesMadePrivate) -> None:
    """Delete the unsubmitted drafts that draw on sources which are lost or have become private.

    If a draft's decision still stands, the routine's next run writes the draft again from what is left. That needs git
    and screening, which this transaction must not wait for.
    """
    db = event.call.transaction()
    draft_ids = provenance.list_ids(event.dependents, DRAFT)
    for draft_id, links in provenance.load_links(db, draft_ids).items():
        draft = db.get(Draft, draft_id)
        if draft is None or db.get(Proposal, draft_id) is not None:
            continue
        db.delete(draft)
        if draft.state == "draft":
            _mark_for_redrafting(db, draft.author_id, links)
    provenance.remove_links(db, draft_ids)
    for marker_id, links in provenance.load_links(db, provenance.list_ids(event.dependents, _REDRAFT)).items():
        if not _list_standing_decisions(db, links):
            provenance.remove_links(db, [marker_id])


def delete_corrected_drafts(event: SourceCorrected | SourceWithdrawn) -> None:
    """Delete the drafts of a decision that is dismissed, reworded, replaced or withdrawn, unless edited or submitted.

    If the decision is current at the routine's next run, that run drafts it again.
    """
    delete_untouched_drafts(event.db, provenance.list_ids(event.dependents, DRAFT))


def delete_untouched_drafts(db: TenantSession, ids: Collection[str]) -> None:
    """Delete the routine's drafts among `ids` that nobody has edited or submitted, and have them written again."""
    for draft_id, links in provenance.load_links(db, ids).items():
        draft = db.get(Draft, draft_id)
        if draft is None or draft.state != "draft" or draft.revision > 1 or db.get(Proposal, draft_id) is not None:
            continue
        db.delete(draft)
        provenance.remove_links(db, [draft_id])
        _mark_for_redrafting(db, draft.author_id, links)


def take_decisions_to_redraft(db: TenantSession, person_id: str) -> list[str]:
    """Return the ids of the decisions whose drafts have to be written again, and remove their marks."""
    is_marker = (Provenance.store_id == person_id, Provenance.derived_kind == _REDRAFT)
    markers = db.exec(select(Provenance.derived_id, Provenance.source_id).where(*is_marker)).all()
    provenance.remove_links(db, [marker_id for marker_id, _ in markers])
    return [source_id for _, source_id in markers]


def copy_links(db: TenantSession, original_id: str, copy: Draft) -> None:
    """Give the copy of a draft or of a queued proposal the sources of the original."""
    provenance.replace_links(db, copy.author_id, DRAFT, copy.id, provenance.load_links(db, [original_id])[original_id])


def _mark_for_redrafting(db: TenantSession, person_id: str, links: list[Link]) -> None:
    """Mark the decision among a deleted draft's sources, if that decision is still stored."""
    provenance.replace_links(db, person_id, _REDRAFT, new_id(), _list_standing_decisions(db, links))


def _list_standing_decisions(db: TenantSession, links: list[Link]) -> list[Link]:
    """Return those of the links that lead to a stored decision."""
    decision_links = [link for link in links if link.source_kind == "decision"]
    return [link for link in decision_links if db.get(Decision, link.source_id) is not None]
