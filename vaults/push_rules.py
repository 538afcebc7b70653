"""What a push may hold. Every commit is checked, since a file that was added and removed still stays in history."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from sqlmodel import col, select

from core import limits
from core.errors import Forbidden, Invalid, Screened
from policy.screening import Finding
from tenancy.directory import full_names
from vaults import pages, paths, trees
from vaults.git import ABSENT, FILES, FOLDER, Entry, Repository
from vaults.models import Page
from vaults.vault import Vault

# A first import can be large, and warnings only inform, so looking for them stops after this much text.
_WARN_WITHIN = 2 * limits.MIB
_CONTACTS_WITHIN = 100 * limits.KIB
_TEXT_FILES = (".md", ".txt", ".csv", ".tsv", ".canvas")
_MOST_LISTED = 10


@dataclass
class Push:
    """A push in quarantine. It is announced once the rules here pass, and an answer may refuse it or add to it.

    `changes` leads from the head to `new`. `touched` also has every version on the way. An agent's push to a team is
    refused unless an answer puts each touched path in `allowed`.
    """

    vault: Vault
    incoming: Repository
    new: str
    commits: list[str]
    changes: list[Entry]
    touched: list[Entry]
    allowed: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    notes: dict[str, Any] = field(default_factory=dict)


def inspect(vault: Vault, incoming: Repository, new: str) -> Push:
    commits = incoming.commits(vault.head, new)
    trees.check_expansion(incoming, commits)
    changes = incoming.changes(vault.head, new)
    touched, call = [*changes, *incoming.changes_in(commits)], vault.call
    if call.caller.kind == "agent" and vault.head:
        limits.AGENT_COMMITS.check(len(commits))
        # A merge that takes an old parent's side differs from neither all its parents nor, once undone, the head.
        for commit in commits:
            touched += incoming.changes(incoming.common_ancestor(vault.head, commit), commit)
    push = Push(vault, incoming, new, commits, changes, list(dict.fromkeys(touched)))
    _check_files(push)
    if call.store.personal:
        if call.caller.kind == "agent":
            _check_own_agent(push)
        return push
    _check_secrets(push)
    call.runtime.announce(push)
    if call.caller.kind == "human":
        _warn(push)
    elif stray := _strays(entry for entry in push.touched if entry.path not in push.allowed):
        raise Forbidden(f"{stray}: an agent may push only its own files in proposals/. Propose this change instead.")
    return push


def describe(path: str, findings: Iterable[Finding]) -> list[str]:
    return [f"{path}:{finding.line}: {finding.kind}" for finding in findings]


def _strays(entries: Iterable[Entry]) -> str | None:
    """The path to name in a refusal: a file, if there is one."""
    return next((entry.path for entry in sorted(entries, key=lambda entry: entry.mode == FOLDER)), None)


def _check_files(push: Push) -> None:
    present = [entry for entry in push.touched if entry.mode != ABSENT]
    for entry in present:
        if fault := paths.path_fault(entry.path):
            raise Invalid(f"{entry.path!a}: a file's name {fault}.")
        if entry.mode not in (*FILES, FOLDER):
            raise Invalid(f"{entry.path}: a vault holds no symbolic links or submodules. Commit the file itself.")
    files = [entry for entry in present if entry.mode != FOLDER]
    sizes = push.incoming.sizes([entry.object_id for entry in files])
    for entry in files:
        markdown = paths.is_page(entry.path) or (paths.in_proposals(entry.path) and entry.path.lower().endswith(".md"))
        (limits.PAGE if markdown else limits.FILE).check(sizes[entry.object_id], entry.path)
    # One blob under many names is sent once but indexed under each.
    limits.PUSH_INFLATED.check(sum(sizes[entry.object_id] for entry in push.changes if entry.mode in FILES))


def _check_own_agent(push: Push) -> None:
    call = push.vault.call
    with call.read() as db:
        locked = set(db.exec(select(Page.path).where(Page.store_id == call.store.id, col(Page.locked))))
    folders = {path[:at] for path in {entry.path for entry in push.touched} for at, c in enumerate(path) if c == "/"}
    folders -= locked
    files = (entry for entry in push.touched if entry.path not in folders or entry.mode in FILES)
    if stray := _strays(entry for entry in files if entry.path in locked or not paths.is_page(entry.path)):
        raise Forbidden(f"{stray}: an agent may change only Markdown pages that are not locked.")


def _check_secrets(push: Push) -> None:
    screener = push.vault.call.runtime.screener
    places = {entry.object_id: entry.path for entry in push.touched if entry.mode in FILES}
    places |= {commit: f"commit {commit[:7]}" for commit in push.commits}
    found = [
        f"{place}:{line}"
        for place, content in zip(places.values(), push.incoming.contents(list(places)), strict=True)
        for line in screener.secret_lines(content)
    ]
    if screener.secret_lines("\n".join(entry.path for entry in push.touched if entry.mode != ABSENT).encode()):
        found.append("a file's name")
    if found:
        raise Screened(
            f"Screening found a secret at {', '.join(found[:_MOST_LISTED])}. Remove it from every commit that you have "
            "not pushed yet, for example with `git reset --soft origin/main`, and commit again."
        )


def _warn(push: Push) -> None:
    call, found, read = push.vault.call, [], 0
    with call.read() as db:
        names = full_names(db)
    changed = [entry for entry in push.changes if entry.mode in FILES and entry.path.lower().endswith(_TEXT_FILES)]
    for entry, content in zip(changed, push.incoming.contents([entry.object_id for entry in changed]), strict=True):
        read += len(content)
        if read > _WARN_WITHIN:
            push.warnings.append("This push is large, so only its first pages were checked for personal data.")
            break
        text, contacts = pages.text_of(content), read <= _CONTACTS_WITHIN
        if call.runtime.screener.screen(text, names=names, contacts=contacts):
            known = pages.text_of(push.vault.read(entry.path) or b"")
            found += describe(
                entry.path, call.runtime.screener.screen(text, known=known, names=names, contacts=contacts)
            )
    push.warnings += [f"Your team can now read {place}" for place in found[:_MOST_LISTED]]
    if len(found) > _MOST_LISTED:
        push.warnings.append(f"Screening found {len(found) - _MOST_LISTED} more.")
