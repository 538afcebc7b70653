"""Keeps a person's drafts and queued proposals when a replica is dropped, and restores them if the replica returns."""

import hashlib
from collections.abc import Iterator

from sqlmodel import col, delete, select

from core.database import TenantSession
from memory import provenance
from memory.provenance import DRAFT, SourcesLost, SourcesMadePrivate
from nodes import edits
from nodes.models import UnsentWork
from policy.call import Call
from proposals import routine_drafts
from proposals.models import Draft, Proposal
from tenancy.models import Team
from vaults.git import Repository
from vaults.pages import decode_text


def read_page_text(repository: Repository, commit: str | None, path: str) -> str:
    """Return a page's text at `commit`. It is empty if the page is missing, or if `path` is a suggestion's."""
    if not path:
        return ""
    return decode_text(repository.read(commit, path) or b"")


def collect(call: Call, repository: Repository, team: Team) -> list[UnsentWork]:
    """Return the team's drafts and queued proposals as unsaved rows that do not quote the team's page."""
    with call.read() as db:
        drafts = db.exec(select(Draft).where(Draft.team_id == team.id, Draft.state == "draft")).all()
        proposals = db.exec(select(Proposal).where(Proposal.team_id == team.id, col(Proposal.queued))).all()
    rows = []
    for revision in [*drafts, *proposals]:
        page = read_page_text(repository, revision.base, revision.path)
        work = UnsentWork(
            person_id=revision.author_id,
            team=team.slug,
            at=call.now,
            row=revision.model_dump(mode="json", exclude={"content", "diff"}),
            page=_hash_page(page),
            edits=edits.compute_edits(page, revision.content),
        )
        rows.append(work)
    return rows


def set_aside(db: TenantSession, team_id: str, rows: list[UnsentWork]) -> None:
    """Replace a team's drafts and proposals with the rows from `collect`, whose links to their sources stay.

    A draft that was deleted with its source in the meantime is not kept.
    """
    stored_ids: set[str] = set()
    for table in (Draft, Proposal):
        stored_ids.update(db.exec(select(table.id).where(table.team_id == team_id)))
        db.exec(delete(table).where(col(table.team_id) == team_id))
    db.add_all(work for work in rows if work.row["id"] in stored_ids)
    provenance.remove_links(db, stored_ids.difference(work.row["id"] for work in rows))


def discard(db: TenantSession, work: UnsentWork) -> None:
    """Delete unsent work, with its links."""
    provenance.remove_links(db, [work.row["id"]])
    db.delete(work)


def restore(call: Call, repository: Repository, team_id: str) -> None:
    """Turn a team's unsent work back into drafts and queued proposals, wherever that is possible."""
    with call.read() as db:
        team_work = [work for work in db.exec(select(UnsentWork)) if work.row["team_id"] == team_id]
    for work in team_work:
        revision = _rebuild_revision(repository, work)
        if revision is None:
            continue
        with call.write() as db:
            db.lock(work.person_id)
            # The work may have been deleted with its source in the meantime.
            stored_work = db.get(UnsentWork, work.id)
            if stored_work:
                db.merge(revision)
                db.delete(stored_work)


def _rebuild_revision(repository: Repository, work: UnsentWork) -> Draft | Proposal | None:
    """Rebuild a draft or proposal from the version of the page that it was written for.

    Return None if a purge has changed that version, unless the work is a withdrawal, which needs no text.
    """
    table = Draft if work.row["state"] == "draft" else Proposal
    for base in _iterate_candidate_bases(repository, work):
        page = read_page_text(repository, base, work.row["path"])
        if _hash_page(page) == work.page:
            content = edits.apply_edits(page, work.edits)
            diff = repository.diff(page.encode(), content.encode())
            return table.model_validate(work.row | {"base": base, "content": content, "diff": diff})
    if work.row["state"] == "withdrawn":
        return table.model_validate(work.row | {"base": None, "content": "", "diff": ""})
    return None


def _iterate_candidate_bases(repository: Repository, work: UnsentWork) -> Iterator[str | None]:
    """Yield the commits that may have the work's page, likeliest first, and finally None for a page that was new.

    A purge gives every later commit a new id, so the page is looked for in the whole history.
    """
    original_base = work.row["base"]
    if original_base and repository.filter_existing([original_base]):
        yield original_base
    head = repository.head()
    if head and work.row["path"]:
        yield from repository.list_versions(head, work.row["path"])
    else:
        yield head
    yield None


def delete_outdated_drafts(event: SourcesLost | SourcesMadePrivate) -> None:
    """Delete the unsent drafts that draw on sources which are lost or have become private, or hide the edited ones."""
    draft_ids = provenance.list_ids(event.dependents, DRAFT)
    if not draft_ids:
        return
    db = event.call.transaction()
    for work in db.exec(select(UnsentWork).where(UnsentWork.person_id == event.call.store.id)).all():
        if work.row["state"] != "draft" or work.row["id"] not in draft_ids:
            continue
        if routine_drafts.outlasts(event, work.row["revision"]):
            work.row = work.row | {"private": True}
        else:
            discard(db, work)


def _hash_page(page: str) -> str:
    """Return the hash by which a page's version is recognized after its replica returns."""
    return hashlib.sha256(page.encode()).hexdigest()
