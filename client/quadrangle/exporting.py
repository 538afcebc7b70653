"""Writes a person's pages, journals, decisions, facts and attachments to a folder that Obsidian opens."""

import base64
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from quadrangle.client import Client
from quadrangle.errors import QuadrangleError


def write_folder(client: Client, folder: Path) -> int:
    if folder.exists() and any(folder.iterdir()):
        raise QuadrangleError("invalid", f"{folder} is not empty. Name a new folder.")
    written = 0
    for path, content in _files(client):
        file = folder / path
        if not file.resolve().is_relative_to(folder.resolve()):
            raise QuadrangleError("invalid", "The server named a file outside the folder.")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        written += 1
    return written


def _files(client: Client) -> Iterator[tuple[str, bytes]]:
    listed = (client.items("pages.list", vault="me", folder=folder, limit=1000) for folder in (None, "generated"))
    embedded = set()
    for path in dict.fromkeys(page["path"] for pages in listed for page in pages):
        page = _patiently(client, "pages.get", vault="me", path=path)
        embedded.update(page["attachments"])
        yield path, page["content"].encode()
    for path in sorted(embedded):
        yield path, base64.b64decode(_patiently(client, "files.get", vault="me", path=path)["content"])
    for event in list(client.items("memory.list", type="attachment", limit=1000)):
        if event["attachment"]:
            file = _patiently(client, "attachments.get", id=event["id"])
            name = re.sub(r"[^\w. -]", "_", file["name"])[-60:]
            yield f"generated/attachments/{file['hash'][:8]} {name}", base64.b64decode(file["content"])


def _patiently(client: Client, operation: str, /, **fields: Any) -> dict[str, Any]:
    """Years of journals are more calls than the rate limit allows at once."""
    while True:
        try:
            return client.call(operation, **fields)
        except QuadrangleError as error:
            if error.code != "rate_limited":
                raise
            time.sleep(error.problem["retry_after"])
