"""Works out from a push's commits what its author had before them."""

import math

from proposals import files
from proposals.files import Stated
from proposals.models import Proposal
from vaults import history
from vaults.push_rules import Push

_VERSIONS_COMPARED, _COMMITS_EXAMINED = 10, 50


def base_of(push: Push, file: str, stated: Stated) -> str | None:
    """The vault as the author had it when they wrote the file, which may be older than what they have pulled since.

    A rebase hides that, so then it is the recent version of the target that their page is closest to.
    """
    repository, head, target = push.incoming, push.vault.head, stated.target
    written = next(iter(history.last_changes(repository, push.new, file, 1)), push.new)
    base = head and repository.common_ancestor(head, written)
    if base is None or not target or history.first_written(repository, written) is None:
        return base
    versions = [base, *history.last_changes(repository, base, target, _VERSIONS_COMPARED)[1:]]
    diffs = {
        commit: repository.diff(repository.read(commit, target) or b"", stated.page.encode()) for commit in versions
    }
    return min(diffs, key=lambda commit: diffs[commit].count("\n+") + diffs[commit].count("\n-") or math.inf)


def saw_current(push: Push, proposal: Proposal, decision: str | None) -> bool:
    """Whether the commits that set this decision, or that deleted the file if there is none, had the current revision.

    The head of the push cannot tell, since git merges a changed `status` with newer text without a word.
    """
    repository, seen = push.incoming, []
    assert push.vault.head

    def stated(commit: str) -> Stated | None:
        content = repository.read(commit, proposal.file)
        return None if content is None else files.parse(proposal.file, content)

    def decides(version: Stated | None) -> bool:
        return version is None if decision is None else version is not None and version.decision == decision

    # A merge decides nothing. Git may take two proposals for one renamed file, and carry a `status` across.
    changes = history.every_change(repository, push.vault.head, push.new, proposal.file, _COMMITS_EXAMINED)
    for commit in (commit for commit in changes if len(push.commits.get(commit, ())) == 1):
        own, parent = stated(commit), stated(f"{commit}^")
        if decides(own) and not decides(parent):
            version = own or parent
            seen.append(version is not None and version.is_revision(proposal) and not _moved(push, commit, proposal))
    return bool(seen) and all(seen)


def _moved(push: Push, commit: str, proposal: Proposal) -> bool:
    """A rebase moves a decision onto newer text, and only its date, in whole seconds, says that it came before that."""
    written = history.first_written(push.incoming, commit)
    if written is None:
        return False
    return (
        written <= proposal.revised_at
        if proposal.revision > 1
        else written < proposal.revised_at.replace(microsecond=0)
    )
