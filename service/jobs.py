"""Runs queued work on DBOS, which takes it up again after a crash. A job is an operation's name and two ids."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import URL, make_url

from core.settings import Settings

# Jobs take turns, so that a night's routines leave the server free to answer.
_AT_ONCE, _POLL_SECONDS, _GRACE_SECONDS = 1, 0.2, 5


class Job(NamedTuple):
    operation: str
    org_id: str
    id: str


class Queue:
    """DBOS is one for each process, and takes seconds to load, so only a server that does the work makes this."""

    def __init__(self, settings: Settings, do: Callable[[Job], object]) -> None:
        from dbos import DBOS

        url = URL.create("sqlite", database=str(settings.data / "jobs.db"))
        url = make_url(settings.database_url).set(drivername="postgresql+psycopg") if settings.database_url else url
        address = url.render_as_string(hide_password=False)
        # With a version of its own choosing, an upgrade would strand the jobs that were waiting.
        DBOS(
            config={
                "name": "quadrangle",
                "system_database_url": address,
                "application_version": "1",
                "log_level": "ERROR",
            }
        )

        @DBOS.step(name="dispatch")
        def step(*job: str) -> None:
            do(Job(*job))

        @DBOS.workflow(name="job")
        def work(*job: str) -> None:
            step(*job)

        DBOS.launch()
        self._dbos, self._work = DBOS, work
        self._queue = DBOS.register_queue("jobs", worker_concurrency=_AT_ONCE, polling_interval_sec=_POLL_SECONDS)

    def add(self, jobs: Iterable[Job]) -> None:
        """One that any process has added before is not added again."""
        from dbos import SetWorkflowID

        for job in jobs:
            with SetWorkflowID(job.id):
                self._queue.enqueue(self._work, *job)

    def tidy(self) -> None:
        ended = {"status": ["SUCCESS", "ERROR"], "limit": 500, "load_input": False, "load_output": False}
        while finished := self._dbos.list_workflows(**ended):  # type: ignore[arg-type]
            self._dbos.delete_workflows([each.workflow_id for each in finished])

    def close(self) -> None:
        self._dbos.destroy(destroy_registry=True, workflow_completion_timeout_sec=_GRACE_SECONDS)


@contextmanager
def on_demand(settings: Settings, do: Callable[[Job], object]) -> Iterator[Callable[[], Queue]]:
    """The queue starts when a job first waits. One that a crash cut off still does, so that includes recovery."""
    started: list[Queue] = []

    def queue() -> Queue:
        if not started:
            started.append(Queue(settings, do))
        return started[0]

    try:
        yield queue
    finally:
        for each in started:
            each.close()
