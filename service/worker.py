"""Runs the operations that features list for start-up and for each day, through dispatch, as the operator."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from core.errors import Problem
from service.dispatch import Dispatcher, Operator, Request
from service.registry import FEATURES

_POLL_SECONDS = 60


def run_startup(dispatcher: Dispatcher) -> bool:
    return _run(dispatcher, [name for feature in FEATURES for name in feature.startup])


def run_daily(dispatcher: Dispatcher) -> bool:
    return _run(dispatcher, [name for feature in FEATURES for name in feature.daily])


@contextmanager
def running(dispatcher: Dispatcher) -> Iterator[None]:
    """Do the daily work now and whenever the UTC date changes. Each operation is safe to repeat."""
    stop = threading.Event()

    def work() -> None:
        done = None
        while not stop.is_set():
            today = dispatcher.runtime.clock().date()
            if done != today and dispatcher.runtime.database.reachable() and run_daily(dispatcher):
                done = today
            stop.wait(_POLL_SECONDS)

    thread = threading.Thread(target=work, name="worker", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _run(dispatcher: Dispatcher, operations: Iterable[str]) -> bool:
    """Whether all succeeded. Dispatch has logged a failure, and one organization's does not stop another's work."""
    requests = [
        Request(name, {}, Operator(org_id), "operator")
        for org_id in dispatcher.runtime.database.organizations().values()
        for name in operations
    ]
    succeeded = 0
    for request in requests:
        with suppress(Problem):
            dispatcher.dispatch(request)
            succeeded += 1
    return succeeded == len(requests)
