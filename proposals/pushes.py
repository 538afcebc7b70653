"""What a push does to proposals.

A new file in `proposals/` opens a proposal, and a change to an open proposal's file revises it or decides on it.
"""

from collections.abc import Mapping

from sqlmodel import select

from core.errors import Forbidden
from proposals import files, landing
from proposals.models import Proposal
from proposals.pushed_files import PushedFiles
from tenancy.directory.roster import shares_automatically
from vaults import history, properties
from vaults.git import ABSENT_MODE, FILE_MODES, TreeEntry
from vaults.pages import decode_text
from vaults.paths import PROPOSALS_FOLDER
from vaults.push_rules import Push

_SHORT_COMMIT_CHARS = 7


def handle_push(push: Push) -> None:
    """Check an agent's right to push to a team, and apply the push's changes to the team's proposals."""
    call = push.vault.call
    is_agent = call.caller.kind == "agent"
    changed_files = {entry.path: entry for entry in push.changes if files.is_proposal_file(entry.path)}
    deleted_paths = {entry.path for entry in push.changes if entry.mode == ABSENT_MODE}
    if not (is_agent or changed_files or deleted_paths):
        return
    open_proposals = select(Proposal).where(Proposal.team_id == call.store.id, Proposal.state == "open")
    with call.read() as db:
        proposals_by_file = {proposal.file: proposal for proposal in db.exec(open_proposals)}
        sharing_is_auto = shares_automatically(db, call.store.id, call.caller.person_id)
    if is_agent:
        if not sharing_is_auto:
            raise Forbidden("Your owner's sharing with this team is `ask`, so you may not push. Use proposals.create.")
        if call.caller.has_read_private:
            raise Forbidden("You have been given private content, so you may not push to a team. Use proposals.create.")
        _allow_agent_files(push, proposals_by_file)
        if any(entry.path not in push.allowed for entry in push.touched):
            # The vault's push rules go on to refuse the whole push, and name the path.
            return
    _apply_changes(push, proposals_by_file, changed_files, deleted_paths)


def _apply_changes(
    push: Push,
    proposals_by_file: Mapping[str, Proposal],
    changed_files: Mapping[str, TreeEntry],
    deleted_paths: set[str],
) -> None:
    """Handle each changed proposal file and each renamed target page, and put the results in the push's notes."""
    pushed_files = PushedFiles(push)
    renames = _find_renames(push, proposals_by_file, deleted_paths)
    moved_files = {}
    for old_path, new_path in renames.items():
        # Git pairs files that are merely alike, so a move counts only if the new file holds the same revision.
        is_candidate = old_path in proposals_by_file and new_path in changed_files and new_path not in proposals_by_file
        if is_candidate and pushed_files.has_current_revision(new_path, proposals_by_file[old_path]):
            moved_files[old_path] = new_path

    for path in sorted(changed_files.keys() - moved_files.values()):
        if path in proposals_by_file:
            pushed_files.handle_changed_file(proposals_by_file[path], moved_files.get(path, path))
        elif changed_files[path].mode in FILE_MODES:
            pushed_files.handle_new_file(path)

    for stored_proposal in proposals_by_file.values():
        proposal = pushed_files.changed_proposals.get(stored_proposal.id, stored_proposal)
        if proposal.state == "open" and proposal.path in renames:
            pushed_files.handle_renamed_page(proposal, renames[proposal.path])

    push.notes |= landing.build_notes(pushed_files.changed_proposals.values(), pushed_files.audit_entries)


def _find_renames(push: Push, proposals_by_file: Mapping[str, Proposal], deleted_paths: set[str]) -> dict[str, str]:
    """Return the push's renames by old path, or none if no open proposal's file or target page is gone."""
    if not push.vault.head:
        return {}
    for file, proposal in proposals_by_file.items():
        if file in deleted_paths or proposal.path in deleted_paths:
            return history.find_renames(push.incoming, push.vault.head, push.new)
    return {}


def _allow_agent_files(push: Push, proposals_by_file: Mapping[str, Proposal]) -> None:
    """Screen the proposal files that an agent may change, and add their paths to `push.allowed`."""
    entries = [entry for entry in push.touched if _may_agent_change(push, entry.path, proposals_by_file)]
    push.allowed |= {entry.path for entry in entries}
    writes_file_named_like_folder = any(
        entry.path == PROPOSALS_FOLDER and entry.mode in FILE_MODES for entry in push.touched
    )
    if not writes_file_named_like_folder:
        push.allowed.add(PROPOSALS_FOLDER)
    _screen_history(push, entries)


def _may_agent_change(push: Push, path: str, proposals_by_file: Mapping[str, Proposal]) -> bool:
    """Return whether `path` is a new proposal file, or the file of an open proposal by the agent's owner."""
    if not files.is_proposal_file(path):
        return False
    if path in proposals_by_file:
        return proposals_by_file[path].author_id == push.vault.call.caller.person_id
    return not push.vault.has_path(path)


def _screen_history(push: Push, entries: list[TreeEntry]) -> None:
    """Screen every pushed commit and every pushed version of these files, since they all stay in git history."""
    labels_by_object = {entry.object_id: entry.path for entry in entries if entry.mode in FILE_MODES}
    for commit in push.commits:
        labels_by_object[commit] = f"commit {commit[:_SHORT_COMMIT_CHARS]}"
    contents = push.incoming.read_objects(list(labels_by_object))
    for label, content in zip(labels_by_object.values(), contents, strict=True):
        whole_text = decode_text(content)
        # The page below the file's properties has properties of its own, which may mark it private.
        _, body = properties.split_frontmatter(whole_text)
        for text in {label, whole_text, body, files.parse(label, content).page}:
            push.screener.check(label, text)
