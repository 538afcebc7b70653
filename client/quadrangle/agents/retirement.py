"""Ends an agent's token, and decides which of the turns that still wait on the disk a later token may send.

Only the server knows when a token stopped working, and it tells only that token. So a token whose turns could not be
sent is kept beside them until the next `connect`. No hook reads that file.
"""

import time
from contextlib import suppress
from pathlib import Path

from quadrangle import connection
from quadrangle.client import Client
from quadrangle.connection import Connection
from quadrangle.errors import QuadrangleError
from quadrangle.hooks.spool import Spool, find_token_end

TIMEOUT_SECONDS = 10

_RETIRED_FILE = "retired.json"
# The server gives these errors only after it has accepted the token.
_CODES_FOR_WORKING_TOKENS = ("residency", "rate_limited")


def retire(path: Path) -> list[str]:
    """Deliver the spool of a connection file, if there is one, and revoke its token. Return notes on what failed."""
    try:
        saved = connection.read(path)
    except QuadrangleError:
        return []
    notes = []
    if _end_token(saved):
        notes.append(f"Its token could not be revoked. Do that at {saved.url}/tokens.")
    spool = Spool(saved.state_folder)
    if spool.list_pending():
        connection.save(saved.state_folder / _RETIRED_FILE, saved.url, saved.token, saved.state_folder)
        notes.append(f"Some turns were not sent. They stay in {spool.folder} until you connect again.")
        notes.append(f"So does the old token, in {saved.state_folder / _RETIRED_FILE}. Delete it to drop those turns.")
    return notes


def settle_waiting_turns(state_folder: Path) -> None:
    """Delete the waiting turns of a state folder that its retired token does not show to be from while it worked.

    If the server cannot be asked now, this raises an error and deletes nothing.
    """
    retired_path = state_folder / _RETIRED_FILE
    if not retired_path.exists():
        Spool(state_folder).discard_since(0)
        return
    error = _end_token(connection.read(retired_path))
    if error and error.code not in _CODES_FOR_WORKING_TOKENS:
        raise error
    retired_path.unlink()


def _end_token(saved: Connection) -> QuadrangleError | None:
    """Send what a token still can, and revoke it. If it has ended already, delete the turns that were typed since.

    Return the error that kept the token from being revoked, if any.
    """
    spool = Spool(saved.state_folder)
    asked_at_ns = time.time_ns()
    try:
        with Client(saved.url, saved.token, timeout=TIMEOUT_SECONDS) as client:
            with suppress(QuadrangleError):
                spool.deliver(client.call)
            client.tokens.surrender()
    except QuadrangleError as error:
        if error.code != "unauthenticated":
            return error
        spool.discard_since(find_token_end(error, asked_at_ns))
        if error.problem.get("has_read_private"):
            spool.make_private()
    return None
