"""The health checks, which need no token."""

import asyncio
import tempfile
import time
from concurrent.futures import Future

import fastapi
from fastapi.responses import JSONResponse, Response

from core.deadlines import start_in_thread
from policy.call import Runtime
from service.dispatch import Dispatcher

READY = "ok"
NO_DATABASE = "no database"
NO_ROOM = "cannot write to the data folder"
NO_RESPONSE = "the database or the data folder does not respond"

READINESS_DEADLINE_SECONDS = 4
# Anyone may ask, so requests that come this close together share one probe.
_PROBE_INTERVAL_SECONDS = 0.1
# More than a small call writes, so that the check fails no later than calls do.
_PROBE_FILE_BYTES = 256 * 1024


def build_router(dispatcher: Dispatcher) -> fastapi.APIRouter:
    """Build the routes of the liveness and readiness checks."""
    router = fastapi.APIRouter()
    readiness = _Readiness(dispatcher.runtime)

    @router.api_route("/healthz", methods=["GET", "HEAD"])
    async def check_liveness() -> Response:
        """Report that the process is serving."""
        return JSONResponse({"status": READY})

    @router.api_route("/readyz", methods=["GET", "HEAD"])
    async def check_readiness() -> Response:
        """Report whether the process can write to its data folder and its database, as every call must."""
        status = await readiness.read_status()
        return JSONResponse({"status": status}, status_code=200 if status == READY else 503)

    return router


class _Readiness:
    """Probes the storage in one thread at a time, outside the pool of threads that hung calls may have filled."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._probe: Future[str] | None = None
        self._next_probe_at = 0.0

    async def read_status(self) -> str:
        """Return `READY`, or what is wrong, within the deadline."""
        if self._probe is None or (self._probe.done() and time.monotonic() >= self._next_probe_at):
            self._next_probe_at = time.monotonic() + _PROBE_INTERVAL_SECONDS
            self._probe = start_in_thread(self._probe_storage)
        try:
            return await asyncio.wait_for(asyncio.wrap_future(self._probe), READINESS_DEADLINE_SECONDS)
        except TimeoutError:
            return NO_RESPONSE

    def _probe_storage(self) -> str:
        """Try the data folder and the database, and return `READY` or what is wrong."""
        try:
            with tempfile.TemporaryFile(dir=self._runtime.settings.data) as file:
                file.write(bytes(_PROBE_FILE_BYTES))
        except OSError:
            return NO_ROOM
        return READY if self._runtime.database.is_available() else NO_DATABASE
