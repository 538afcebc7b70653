"""A folder's notes become pages of `me`, at the same paths, with the pictures and documents that they may embed."""

import base64
import codecs
from collections.abc import Iterator
from pathlib import Path

from quadrangle.events import digest, storable
from quadrangle.importers.records import Item, Job, Record, modified

EMBEDDED = (".avif", ".bmp", ".gif", ".jpeg", ".jpg", ".pdf", ".png", ".svg", ".webp")
_MOST_BYTES = 5 * 2**20


def read(path: Path, job: Job) -> Iterator[Record]:
    if path.stat().st_size > _MOST_BYTES:
        raise ValueError("It is larger than 5 MiB. `quadrangle vault import` takes attachments up to 25.")
    content = path.read_bytes()
    if path.suffix.lower() not in EMBEDDED:
        text = job.text_of(path)
        content = content if codecs.lookup(job.encoding).name.startswith("utf-8") else text.encode()
    name = path.relative_to(job.root).as_posix() if job.root.is_dir() else path.name
    if job.root.is_file() and not name.lower().endswith((".md", *EMBEDDED)):
        raise ValueError("A page's name must end in .md.")
    if name != storable(name):
        raise ValueError("Its name is not UTF-8. Rename it.")
    fields = {
        "path": f"{job.into.strip('/')}/{name}" if job.into else name,
        "content": base64.b64encode(content).decode(),
        "origin": digest(job.root.resolve() if job.root.is_dir() else job.root.resolve().parent),
        "modified_at": modified(path).isoformat(),
    }
    yield Item(str(path), "files", fields)
