"""Restores a backup, and then repeats through dispatch what was taken back after the backup was made."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from backups import loading, log_search
from backups.encryption import Identity
from backups.log_search import Continuation, FoundLogs
from backups.restore import restoring, validate_backup
from core.clock import Clock, system_clock
from core.errors import Internal, Problem, Residency
from core.settings import Settings
from policy import revocation_log, revocations
from policy.revocation_log import LogEntry
from policy.revocations import Restoration
from service import worker
from service.dispatch import Dispatcher
from service.wiring import build_dispatcher
from tenancy.directory.roster import has_admin
from tenancy.lifecycle.operations.replays import record_restoration, replay_revocation
from tenancy.models import Organization
from tenancy.operations.maintenance import finish_changes
from tenancy.zones import count_misplaced_stores
from vaults.lost_commits import HeadMoved, list_vault_ids
from vaults.operations.lost_commits import guard_clones


@dataclass
class CatchUp:
    """What was done to bring a copy of the data up to the revocation log.

    Attributes:
        cut_logs: The files that end in mid-line.
        is_complete: Whether no part of the log is known to be missing.
        last_entry_at: When the newest entry was written.
        replayed: The number of repeated entries of each kind.
        has_cleared_passwords: Whether anyone has lost a password, because it changed after the copy was made.
        foreign: The number of entries of organizations that the copy lacks.
        vaults_with_lost_commits: The number of vaults that had commits after the copy was made.
        orgs_without_admin: The slugs of the organizations whose only admins joined after the copy was made.
        unwritten_logs: The old logs that could not be told where the log continues.
    """

    cut_logs: list[Path]
    is_complete: bool
    last_entry_at: datetime | None
    replayed: Counter[str] = field(default_factory=Counter)
    has_cleared_passwords: bool = False
    foreign: int = 0
    vaults_with_lost_commits: int = 0
    orgs_without_admin: list[str] = field(default_factory=list)
    unwritten_logs: list[Path] = field(default_factory=list)


@dataclass(frozen=True)
class RestoreResult:
    """The outcome of a restore. `missing_repositories` are those that were damaged when the backup was made."""

    taken_at: datetime
    missing_repositories: list[str]
    catch_up: CatchUp


def restore(
    settings: Settings,
    file: Path,
    logs: Sequence[Path] = (),
    clock: Clock = system_clock,
    *,
    identities: Sequence[Identity] = (),
    log_is_lost: bool = False,
    is_trial: bool = False,
) -> RestoreResult:
    """Restore a backup into an empty folder and database, and apply the revocation log, of which `logs` are copies.

    A trial keeps its own log in its data folder, and changes no other log.
    """
    backup = validate_backup(settings, file, identities)
    manifest = backup.manifest
    candidates = [manifest.revocation_log, *logs, settings.revocation_log]
    found = log_search.find_logs(candidates, manifest.mark_id, may_be_lost=log_is_lost)
    entries = found.merge(manifest.mark_id, first=backup.erasures)
    if is_trial:
        settings = settings.model_copy(update={"revocation_log": None})
    # The rows reflect the erasures in a first-release backup's own log, and all that came before a later one's mark.
    earlier_ids = {entry.id for entry in backup.erasures}
    if manifest.mark_id:
        earlier_ids = _list_ids_before(entries, manifest.mark_id)
    with restoring(settings, backup):
        result = _catch_up(settings, clock, found, entries, earlier_ids, is_trial=is_trial)
    return RestoreResult(manifest.taken_at, backup.missing_repositories, result)


def prepare_copy(settings: Settings, logs: Sequence[Path] = (), clock: Clock = system_clock) -> CatchUp:
    """Apply the revocation log to data that was put back from a dump or a snapshot."""
    found = log_search.find_logs([*logs, revocation_log.get_path(settings)], None, may_be_lost=True)
    if not (logs or settings.revocation_log in found.entries_by_path):
        # A log in the data folder was put back with the folder, and so lacks all that came later.
        found.is_complete = False
    entries = found.merge(None)
    # Nothing says which of the first release's erasures a copy reflects, and a store may be in use again after one.
    earlier_ids = {entry.id for entry in entries if entry.is_from_first_release}
    return _catch_up(settings, clock, found, entries, earlier_ids, is_trial=False)


def _list_ids_before(entries: Sequence[LogEntry], mark_id: str) -> set[str]:
    """Return the ids of the entries before a mark, or of only the first release's entries if the mark is missing."""
    ids = [entry.id for entry in entries]
    if mark_id in ids:
        return set(ids[: ids.index(mark_id)])
    return {entry.id for entry in entries if entry.is_from_first_release}


def _catch_up(
    settings: Settings,
    clock: Clock,
    found: FoundLogs,
    entries: Sequence[LogEntry],
    earlier_ids: set[str],
    *,
    is_trial: bool,
) -> CatchUp:
    """Repeat the entries that the database does not reflect, run the features' own steps, and continue the log."""
    last_entry_at = max((entry.at for entry in entries), default=None)
    cut_logs = [path for path in found.entries_by_path if revocation_log.ends_in_mid_line(path)]
    result = CatchUp(cut_logs, found.is_complete, last_entry_at)
    entries_by_org = defaultdict(list)
    for entry in entries:
        if entry.org_id:
            entries_by_org[entry.org_id].append(entry)

    dispatcher = build_dispatcher(settings, clock=clock)
    with closing(dispatcher.runtime.database) as database:
        org_ids = list(database.read_org_ids_by_slug().values())
        with database.replaying():
            for org_id in org_ids:
                _finish_changes(dispatcher, org_id)
                later_entries = _select_later(dispatcher, org_id, entries_by_org.pop(org_id, []), earlier_ids)
                _replay(dispatcher, org_id, later_entries, result)
            if not worker.run_after_restore(dispatcher):
                raise Internal("The last step failed, for the reason above. Mend that, and run the command again.")
        result.foreign = sum(map(len, entries_by_org.values()))
        loading.analyze_tables(database.engine, vacuum=bool(result.replayed))

        destination = revocation_log.get_path(settings)
        pointer = Continuation(path=destination).to_entry("")
        log_search.carry_over([*entries, pointer], destination)
        for org_id in org_ids:
            dispatcher.operate(org_id, record_restoration)
    if not is_trial:
        result.unwritten_logs = log_search.leave_pointers(found, pointer, destination)
    return result


def _finish_changes(dispatcher: Dispatcher, org_id: str) -> None:
    """Finish the long writes that the copy caught between two steps, which would otherwise undo what is repeated.

    SQLite's calls wait for a change that fails here. PostgreSQL's do not, so there the restore must fail.
    """
    try:
        dispatcher.operate(org_id, finish_changes)
    except Problem as problem:
        if not dispatcher.runtime.database.is_sqlite:
            advice = "Restore to SQLite, run `quadrangle-server abandon` there, and then move to PostgreSQL."
            raise Internal(f"A long write in the backup could not be finished. {problem.detail} {advice}") from None


def _select_later(
    dispatcher: Dispatcher, org_id: str, entries: Sequence[LogEntry], earlier_ids: set[str]
) -> list[LogEntry]:
    """Return those of an organization's entries that came after its rows were copied."""
    with dispatcher.runtime.database.read(org_id) as db:
        last_logged = revocations.find_last_logged(db)
        waiting_ids = {entry.id for entry in revocations.list_waiting(db)}
    ids = [entry.id for entry in entries]
    if last_logged and last_logged.id in ids:
        entries = entries[ids.index(last_logged.id) + 1 :]
    elif last_logged:
        entries = [entry for entry in entries if entry.at > last_logged.at]
    return [entry for entry in entries if entry.id not in waiting_ids and entry.id not in earlier_ids]


def _replay(dispatcher: Dispatcher, org_id: str, entries: Sequence[LogEntry], result: CatchUp) -> None:
    """Repeat an organization's entries in order, protect its clones, and add the counts to `result`."""
    commits_by_store = defaultdict(list)
    for entry in entries:
        if entry.kind == HeadMoved.kind:
            move = HeadMoved.model_validate(entry.details)
            commits_by_store[move.store_id].append(move.commit)
        elif entry.kind != Restoration.kind:
            _replay_entry(dispatcher, entry)
            result.replayed[entry.kind] += 1
            result.has_cleared_passwords |= "password_hash" in (entry.details.get("values") or {})

    zone = dispatcher.runtime.settings.zone
    with dispatcher.runtime.database.read(org_id) as db:
        if count_misplaced_stores(db, zone):
            raise Residency(f"Since the backup, a store's zones were narrowed to leave out this server's zone, {zone}.")
        if not has_admin(db):
            result.orgs_without_admin.append(db.get_one(Organization, org_id).slug)
        store_ids = list(commits_by_store) if result.is_complete else list_vault_ids(db)
    for store_id in store_ids:
        commits = commits_by_store[store_id]
        guard = dispatcher.operate(org_id, guard_clones, store_id=store_id, commits=commits, all=result.is_complete)
        result.vaults_with_lost_commits += guard.has_lost_commits


def _replay_entry(dispatcher: Dispatcher, entry: LogEntry) -> None:
    """Repeat one entry, and name the entry if that fails."""
    try:
        dispatcher.operate(entry.org_id, replay_revocation, kind=entry.kind, details=entry.details)
    except Problem as problem:
        raise Internal(f"The revocation log's entry {entry.id} could not be repeated. {problem.detail}") from None
