"""Keeps a routine's draft linked to its sources until the team has it, and deletes it when it loses one.

On a home node the links last until the hub has accepted the proposal, since a refused proposal becomes a draft again.
"""

from collections.abc import Collection

from sqlmodel import select

from core.database import TenantSession
from core.ids import new_id
from memory import provenance
from memory.models import Decision, Provenance
from memory.provenance import DRAFT, Dependent, Link, SourceCorrected, SourcesLost, SourcesMadePrivate, SourceWithdrawn
from proposals.models import Draft, Proposal

ROUTINE_NAME = "draft-proposals"

# The kind of the link that marks a decision whose draft has to be written again.
_REDRAFT = "redraft"


def delete_outdated_drafts(event: SourcesLost | SourcesMadePrivate) -> None:
    """Delete the unsubmitted drafts that draw on sources which are lost or have become private.

    If a draft's decision still stands, the routine's next run writes the draft again from what is left. That needs git
    and screening, which this transaction must not wait for. An edited draft may become private instead.
    """
    db = event.call.transaction()
    for dependent in event.dependents:
        if dependent.kind != DRAFT:
            continue
        draft = db.get(Draft, dependent.id)
        if db.get(Proposal, dependent.id) is not None:
            provenance.remove_links(db, [dependent.id])
        elif draft is None:
            # A home node has set the draft aside, and decides whether it stays.
            _unlink_deleted_sources(event, dependent)
        elif outlasts(event, draft.revision):
            draft.private = True
            _unlink_deleted_sources(event, dependent)
        else:
            _delete_draft(db, draft)
    for marker_id, links in provenance.load_links(db, provenance.list_ids(event.dependents, _REDRAFT)).items():
        if not _list_standing_decisions(db, links):
            provenance.remove_links(db, [marker_id])


def outlasts(event: SourcesLost | SourcesMadePrivate, revision: int) -> bool:
    """Return whether a draft at this revision stays. Only its owner's forgetting takes an edited draft away."""
    return revision > 1 and (isinstance(event, SourcesMadePrivate) or event.is_external)


def _unlink_deleted_sources(event: SourcesLost | SourcesMadePrivate, draft: Dependent) -> None:
    """Remove a kept draft's links to deleted sources. Forgetting one of the others still reaches the draft."""
    if isinstance(event, SourcesMadePrivate):
        return
    db = event.call.transaction()
    deleted_ids = draft.source_ids.difference(event.reworded_ids)
    links = [link for link in provenance.load_links(db, [draft.id])[draft.id] if link.source_id not in deleted_ids]
    provenance.replace_links(db, event.call.store.id, DRAFT, draft.id, links)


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


def _delete_draft(db: TenantSession, draft: Draft) -> None:
    """Delete a draft with its links, and have it written again unless it was withdrawn."""
    if draft.state == "draft":
        _mark_for_redrafting(db, draft.author_id, provenance.load_links(db, [draft.id])[draft.id])
    provenance.remove_links(db, [draft.id])
    db.delete(draft)


def _mark_for_redrafting(db: TenantSession, person_id: str, links: list[Link]) -> None:
    """Mark the decision among a deleted draft's sources, if that decision is still stored."""
    provenance.replace_links(db, person_id, _REDRAFT, new_id(), _list_standing_decisions(db, links))


def _list_standing_decisions(db: TenantSession, links: list[Link]) -> list[Link]:
    """Return those of the links that lead to a stored decision."""
    decision_links = [link for link in links if link.source_kind == "decision"]
    return [link for link in decision_links if db.get(Decision, link.source_id) is not None]
