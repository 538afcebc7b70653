"""What a vault needs after it has lost commits: a record of them, and the private marks that they had added."""

from collections.abc import Mapping

from pydantic import Field
from sqlmodel import select

from core.database import TenantSession
from core.schemas import Input, Output
from policy.call import Call
from policy.caller import Caller, Resource
from policy.operation import operation
from tenancy.lifecycle.operations.replays import load_store_for_operator
from tenancy.models import Person, Team
from vaults import properties
from vaults.git import Signature
from vaults.hidden_pages import PagesHidden
from vaults.index_update import IndexUpdate
from vaults.models import LostCommit, Page
from vaults.paths import CommitId, make_page_id
from vaults.vault import Vault

_MARKER_MESSAGE = "Mark that the vault was restored to an earlier state\n"


class FormerHeads(Input):
    store_id: str
    commits: list[CommitId] = Field(description="Commits that the branch has been at.")
    all: bool = Field(description="False if the branch may have been at other commits too.")


class GuardResult(Output):
    has_lost_commits: bool


def _load_store(db: TenantSession, caller: Caller, args: FormerHeads) -> Resource:
    """Return the operator's resource for the named store."""
    return load_store_for_operator(db, caller, args.store_id)


@operation("vaults.guard_clones", FormerHeads, "server.operate", _load_store, writes=True, only="operator")
def guard_clones(call: Call, args: FormerHeads) -> GuardResult:
    """Record which former heads a vault lacks, and add the marker commit, so that no clone drops them unasked."""
    if call.resource.store is None or not _takes_pushes(call):
        return GuardResult(has_lost_commits=False)
    vault = Vault.open(call)
    lost_commits = set(args.commits)
    has_repository = vault.repository.path.exists()
    if has_repository:
        vault = Vault.lock(call)
    if has_repository and vault.head:
        lost_commits.difference_update(vault.repository.list_new_commits(None, vault.head))
    with call.write() as db:
        for commit in lost_commits:
            db.merge(LostCommit(store_id=call.store.id, commit=commit))
    if has_repository and vault.head and (lost_commits or not args.all):
        marker = _commit_as_server(vault, {}, _MARKER_MESSAGE)
        if not args.all:
            call.transaction().add(LostCommit(store_id=call.store.id, commit=marker, is_marker=True))
    return GuardResult(has_lost_commits=bool(lost_commits))


def _takes_pushes(call: Call) -> bool:
    """Return whether the call's store is a team's own or a living person's, and so not a replica or erased."""
    with call.read() as db:
        if call.store.is_personal:
            return db.get_one(Person, call.store.id).erased_at is None
        return db.exec(select(Team.lapses_at).where(Team.id == call.store.id)).one() is None


def replay_hiding(call: Call, hiding: PagesHidden) -> None:
    """Mark pages private again after a restore, in one commit."""
    if not Vault.open(call).repository.path.exists():
        return
    vault = Vault.lock(call)
    with call.read() as db:
        shared_paths = db.exec(select(Page.path).filter_by(store_id=call.store.id, private=False)).all()
    page_ids = set(hiding.page_ids)
    marked_pages = {}
    for path in shared_paths:
        if make_page_id(call.store.id, path) in page_ids:
            # Surrogate escapes keep any bytes that are not UTF-8 exactly as they are.
            text = (vault.read(path) or b"").decode(errors="surrogateescape")
            marked_pages[path] = properties.mark_private(text).encode(errors="surrogateescape")
    if marked_pages:
        _commit_as_server(vault, marked_pages, "Mark as private what was private before the restore\n")


def _commit_as_server(vault: Vault, files: Mapping[str, bytes], message: str) -> str:
    """Add a commit to the branch, whatever the quota, and return it."""
    call = vault.call
    commit = vault.commit(files, message, Signature("Quadrangle", "quadrangle@localhost", call.now))
    vault.land(
        commit, update=IndexUpdate.from_commits(call, vault.repository, call.store.id, old=vault.head, new=commit)
    )
    return commit
