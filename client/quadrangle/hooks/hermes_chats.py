"""Tells the person's own conversations with Hermes from group chats, where other people read along.

A shell hook's input names only the platform. Hermes records the kind of chat in its database of sessions.
"""

import os
from contextlib import closing
from pathlib import Path

from quadrangle.connection import SETTINGS_FOLDER_VARIABLES

# The platforms that are not chat services. Quadrangle's plugin names none, since it checks the chat by itself.
_PLATFORMS_WITHOUT_CHATS = ("", "cli", "tui", "desktop", "acp", "api_server", "cron")
_DATABASE_WAIT_SECONDS = 0.2
# A session that Hermes has just compressed continues under a new id, whose row does not name the chat yet.
_CHAT_QUERY = """
    SELECT coalesce(own.chat_type, parent.chat_type), coalesce(own.chat_id, parent.chat_id)
    FROM sessions own LEFT JOIN sessions parent ON parent.id = own.parent_session_id
    WHERE own.id = ?
"""


def is_one_to_one(platform: str, session_id: str) -> bool:
    """Return whether a session is known to be between Hermes and one person."""
    if platform in _PLATFORMS_WITHOUT_CHATS:
        return True
    chat_type, chat_id = _read_chat(session_id) or (None, None)
    # On Slack, Hermes also calls a chat of several people "dm". Only the id of a one-to-one chat starts with D.
    return chat_type == "dm" and (platform != "slack" or str(chat_id).startswith("D"))


def _read_chat(session_id: str) -> tuple[str | None, str | None] | None:
    """Return the type and the id of a session's chat, or None if Hermes's database does not give them."""
    # The import is deferred because every other hook starts faster without it.
    import sqlite3

    folder = Path(os.environ.get(SETTINGS_FOLDER_VARIABLES["hermes"]) or Path.home() / ".hermes")
    address = f"{(folder.expanduser().absolute() / 'state.db').as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True, timeout=_DATABASE_WAIT_SECONDS)) as database:
            chat: tuple[str | None, str | None] | None = database.execute(_CHAT_QUERY, [session_id]).fetchone()
    except sqlite3.Error:
        return None
    return chat
