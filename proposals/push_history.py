"""Works out from a push's commits which versions of a proposal file and its page the pusher had seen."""

import math
from dataclasses import replace

from proposals import files
from proposals.files import ProposalFile
from vaults import history, visibility
from vaults.push_rules import Push

_MAX_VERSIONS_COMPARED = 10
_MAX_COMMITS_EXAMINED = 50


def find_base(push: Push, path: str, file: ProposalFile) -> str | None:
    """Return the commit that the author had when they wrote a proposal file. They may have pulled newer ones since.

    A rebase hides that commit. The base is then the recent version of the target that is closest to the proposed page.
    """
    if push.vault.head is None:
        return None
    repository = push.incoming
    last_changes = history.list_last_changes(repository, push.new, path, 1)
    writing_commit = last_changes[0] if last_changes else push.new
    base = repository.find_merge_base(push.vault.head, writing_commit)
    if base is None or not file.target or not history.was_rewritten(repository, writing_commit):
        return base
    older_versions = history.list_last_changes(repository, base, file.target, _MAX_VERSIONS_COMPARED)[1:]
    return min([base, *older_versions], key=lambda commit: _measure_distance(push, commit, file))


def _measure_distance(push: Push, commit: str, file: ProposalFile) -> float:
    """Count the lines in which the proposed page differs from its target at `commit`.

    An identical page is infinitely far, because a proposal that changes nothing cannot have started from it.
    """
    target_page = push.incoming.read(commit, file.target) or b""
    diff = push.incoming.diff(target_page, file.page.encode())
    changed_line_count = diff.count("\n+") + diff.count("\n-")
    return changed_line_count or math.inf


def read_file(push: Push, commit: str | None, path: str) -> ProposalFile | None:
    """Parse a proposal file as it is at `commit`, or return None if it is not there.

    A `target` that is a wikilink is resolved to the page that the link leads to, if there is such a page.
    """
    content = push.incoming.read(commit, path)
    if content is None:
        return None
    file = files.parse(path, content)
    if not file.target_is_wikilink:
        return file
    with push.vault.call.read() as db:
        linked_path = visibility.LinkResolver(db, push.vault.call, [file.target]).resolve("", file.target)
    return replace(file, target=linked_path or file.target)


def read_file_before_deletion(push: Push, path: str) -> ProposalFile | None:
    """Parse a proposal file as it was just before a commit of the push deleted it, or return None if a merge did.

    A merge deletes a file to resolve a conflict, which is no decision on the side that came in.
    """
    assert push.vault.head
    for commit in history.list_all_changes(push.incoming, push.vault.head, push.new, path, _MAX_COMMITS_EXAMINED):
        has_one_parent = len(push.commits.get(commit, ())) == 1
        if has_one_parent and push.incoming.read(commit, path) is None:
            return read_file(push, f"{commit}^", path)
    return None
