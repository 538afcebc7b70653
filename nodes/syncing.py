"""Runs one sync between a node and its hub, and schedules the next."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlmodel import col, select

from core.database import TenantSession
from nodes import relaying, replicas, signals
from nodes.hub import HubClient, HubConnection, HubUnavailable, TokenRejected
from nodes.models import Uplink
from nodes.protocol import HubState
from policy import encryption
from policy.call import Call
from policy.feature import make_job_id
from proposals.models import Proposal
from tenancy.hosting import find_hub_url

LOCK_NAME = "sync"

_SYNC_INTERVAL = timedelta(minutes=15)
_RETRY_INTERVAL = timedelta(minutes=2)


@dataclass(frozen=True)
class SyncCounts:
    """The result of a sync: how many replicas the node holds, and how many messages the hub accepted."""

    replicas: int
    accepted_messages: int


def list_due_jobs(db: TenantSession, now: datetime) -> list[str]:
    """Return the job id of the node's next sync if that is due, as a list of at most one.

    A queued proposal makes a sync due at once, unless the last sync failed.
    """
    uplink = db.exec(select(Uplink)).first()
    if uplink is None:
        return []
    if uplink.next_at <= now or (not uplink.failure and _has_queued_proposals(db)):
        return [make_job_id(uplink.person_id, uplink.next_at)]
    return []


def _has_queued_proposals(db: TenantSession) -> bool:
    """Return whether any proposal has a change that the hub lacks."""
    return db.exec(select(Proposal.id).where(col(Proposal.queued))).first() is not None


@contextmanager
def connect(call: Call, uplink: Uplink) -> Iterator[HubConnection]:
    """Open a connection to the hub with the stored node token."""
    secret = encryption.decrypt(call.runtime.settings, uplink.person_id, uplink.sealed)
    if secret is None:
        raise HubUnavailable("This server's key has changed, so the node token cannot be read. Link again.")
    with call.read() as db:
        url = str(find_hub_url(db))
    with HubClient(url, secret["token"]) as client:
        yield HubConnection(call, client)


def sync_with_hub(call: Call, uplink: Uplink) -> SyncCounts:
    """Run one sync, and record its outcome on the uplink whether or not it succeeds. The caller holds `LOCK_NAME`."""
    failure: str | None = "The sync failed on this node. The server's log says where."
    try:
        replicas.drop_lapsed(call)
        with connect(call, uplink) as hub:
            counts = _reconcile(hub, hub.fetch_state())
        failure = None
        return counts
    except HubUnavailable as error:
        failure = str(error)
        if isinstance(error, TokenRejected):
            replicas.drop_all(call)
        raise
    finally:
        _record_sync(call, uplink.person_id, failure)


def _record_sync(call: Call, person_id: str, failure: str | None) -> None:
    """Store a sync's outcome and the time of the next sync."""
    with call.write() as db:
        uplink = db.get_one(Uplink, person_id)
        now = call.runtime.clock()
        uplink.failure = failure
        if failure:
            uplink.next_at = now + _RETRY_INTERVAL
        else:
            uplink.synced_at = now
            uplink.next_at = now + _SYNC_INTERVAL


def _reconcile(hub: HubConnection, state: HubState) -> SyncCounts:
    """Bring the node's replicas, proposals and signals into agreement with the hub's state."""
    call = hub.call
    exclusion_reasons = replicas.find_exclusion_reasons(call, state.teams)
    teams = [team for team in state.teams if team.slug not in exclusion_reasons]
    replicas.drop_all(call, keep_ids={team.id for team in teams})
    for team in teams:
        replicas.renew_lease(call, team)
    with call.write() as db:
        uplink = db.get_one(Uplink, call.caller.person_id)
        uplink.withheld = state.withheld | exclusion_reasons
        uplink.consented = state.signals.consented

    accepted_count = 0
    failed_fetch_count = 0
    for team in teams:
        if replicas.pull(hub, state.org, team):
            accepted_count += relaying.sync_proposals(hub, team)
        else:
            failed_fetch_count += 1
    accepted_count += signals.sync_signals(hub, state.signals)
    if failed_fetch_count:
        raise HubUnavailable(f"Git could not fetch {failed_fetch_count} of the vaults from the hub.")
    return SyncCounts(replicas=len(teams), accepted_messages=accepted_count)
