"""Builds the dispatcher from settings."""

import migrations
from core.clock import Clock, system_clock
from core.database import Database
from core.errors import Conflict
from core.locks import named_lock
from core.settings import Settings
from policy.call import Runtime
from policy.changes import WaitingRoom
from policy.rate_limits import RateLimiter
from policy.screening import Screener
from service import registry
from service.dispatch import Dispatcher
from service.telemetry.calls import Observer


def open_database(settings: Settings) -> Database:
    """Create the data folder if it is missing, and return the database, migrated to this version."""
    settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    database = Database(settings)
    with named_lock(settings.data, "migrations"):
        migrations.upgrade(database.write_engine)
    return database


def build_dispatcher(
    settings: Settings,
    *,
    clock: Clock = system_clock,
    screener: Screener | None = None,
    observer: Observer | None = None,
) -> Dispatcher:
    """Open the database, create every feature's components, and return a dispatcher over them."""
    if settings.revocation_log and not settings.revocation_log.parent.is_dir():
        raise Conflict(f"QUADRANGLE_REVOCATION_LOG: {settings.revocation_log.parent} is not a folder. Is it mounted?")
    database = open_database(settings)
    components = []
    for feature in registry.FEATURES:
        for create_component in feature.components:
            components.append(create_component(settings, database))
    runtime = Runtime(
        settings=settings,
        database=database,
        clock=clock,
        screener=screener or Screener(),
        rate_limiter=RateLimiter(settings.rate_limit, database),
        data_policies=registry.DATA_POLICIES,
        operations=registry.OPERATIONS,
        publish=registry.publish,
        replays=registry.REPLAYS,
        components=components,
        wait_for_change=WaitingRoom().wait,
    )
    return Dispatcher(runtime, observer or Observer())
