"""Makes events that the server will take from text of any size and origin."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any

Event = dict[str, Any]

_PART_BYTES, _LABEL = 48_000, 400
_PRIVATE = re.compile(r"(?<![\w/&#\\])#(?:private|1on1)(?![\w-])", re.IGNORECASE)


def digest(*parts: object) -> str:
    """A short key. It ignores how text is spaced and wrapped."""
    text = "\0".join(" ".join(str(part).split()) for part in parts)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


def storable(text: str) -> str:
    """Without NUL, or the half of a character that a cut in JavaScript leaves."""
    return text.replace("\0", "").encode(errors="replace").decode()


def label(text: str) -> str:
    return " ".join(storable(text).split())[:_LABEL]


def is_marked_private(text: str) -> bool:
    return _PRIVATE.search(text) is not None


def events_of(text: str, keys: list[str], *, private: bool = False, **fields: object) -> list[Event]:
    """One event, several if the text is too long for one, or none if it is blank."""
    private, made = private or is_marked_private(text), []
    for number, part in enumerate(_parts(storable(text).replace("\r\n", "\n").strip())):
        key, *others = (f"{key}.{number}" if number else key for key in keys)
        made.append({**fields, "text": part, "key": key, "other_keys": others, "private": private})
    return made


def _parts(text: str) -> Iterator[str]:
    """Cut between paragraphs if possible, since the server could not redact the halves of a secret."""
    start = 0
    while start < len(text):
        part = text[start : start + _PART_BYTES].encode()[:_PART_BYTES].decode(errors="ignore")
        if start + len(part) < len(text):
            cuts = (part.rfind(gap, len(part) // 2) for gap in ("\n\n", "\n", " "))
            part = part[: next((cut for cut in cuts if cut > 0), len(part))]
        start += len(part)
        if part.strip():
            yield part.strip()
