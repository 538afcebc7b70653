"""The framing of git's push protocol, as gitprotocol-pack(5) gives it."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from core.errors import Invalid

FLUSH = b"0000"
_LONGEST_HEADER = 64 * 1024
_LONGEST_BAND = 65_000
_UPDATE = re.compile(r"([0-9a-f]{40}) ([0-9a-f]{40}) (\S+)")
_MALFORMED = "This is not a git push, or it names too many branches."


@dataclass(frozen=True)
class PushRequest:
    updates: list[dict[str, str]]
    capabilities: list[str]
    pack: Iterator[bytes]


def line(data: bytes) -> bytes:
    return b"%04x%s" % (len(data) + 4, data)


def read_push(body: Iterator[bytes]) -> PushRequest:
    """Read the ref updates, and leave the pack unread."""
    buffer = b""
    while len(buffer) < _LONGEST_HEADER and (chunk := next(body, None)) is not None:
        buffer += chunk
    header, updates, capabilities = io.BytesIO(buffer), [], []
    while (length := header.read(4)) != FLUSH:
        if not re.fullmatch(rb"[0-9a-f]{4}", length) or int(length, 16) < 4:
            raise Invalid(_MALFORMED)
        command, _, offered = header.read(int(length, 16) - 4).decode(errors="replace").rstrip("\n").partition("\0")
        capabilities += offered.split()
        if update := _UPDATE.fullmatch(command):
            updates.append(dict(zip(("old", "new", "ref"), update.groups(), strict=True)))
        elif not command.startswith("shallow "):
            raise Invalid(_MALFORMED)
    return PushRequest(updates, capabilities, chain([header.read()], body))


def report(push: PushRequest, messages: Sequence[str], refusal: str | None) -> bytes:
    """The status of each ref, and messages that git prints after `remote:`."""
    verdict = f"ng {{}} {refusal}\n" if refusal else "ok {}\n"
    statuses = (line(verdict.replace("{}", update["ref"], 1).encode()) for update in push.updates)
    status = b"".join([line(b"unpack ok\n"), *statuses, FLUSH])
    if "side-band-64k" not in push.capabilities:
        return status
    return _band(2, "".join(f"{message}\n" for message in messages).encode()) + _band(1, status) + FLUSH


def _band(number: int, data: bytes) -> bytes:
    pieces = (data[at : at + _LONGEST_BAND] for at in range(0, len(data), _LONGEST_BAND))
    return b"".join(line(bytes([number]) + piece) for piece in pieces)
