"""Measures a pack before git unpacks it. Git does not limit inflated size, and a small pack can hold gigabytes."""

import zlib
from collections.abc import Iterable
from typing import IO

from core import limits
from core.errors import Invalid

_OFFSET_DELTA, _REF_DELTA = 6, 7
_CHUNK = 4096
_DAMAGED = "The pushed pack is damaged or cut short. Push again."


def spool(chunks: Iterable[bytes], pack: IO[bytes]) -> None:
    """Write the pack to a file, and refuse it at the first thing that is past a limit."""
    pack.writelines(chunks)
    pack.seek(0)
    header = pack.read(12)
    if not header.startswith(b"PACK"):
        raise Invalid(_DAMAGED)
    count, inflated = int.from_bytes(header[8:]), 0
    limits.PUSH_OBJECTS.check(count)
    try:
        for _ in range(count):
            inflated += _next_size(pack)
            limits.PUSH_INFLATED.check(inflated)
    except (IndexError, zlib.error):
        raise Invalid(_DAMAGED) from None


def _next_size(pack: IO[bytes]) -> int:
    """Pass over one object, and return its size once inflated and, if it is a delta, applied."""
    start = pack.tell()
    header = pack.read(40)
    kind, size, at = header[0] >> 4 & 7, header[0] & 15, 1
    if header[0] & 128:
        high, at = _number(header, at)
        size |= high << 4
    limits.FILE.check(size)
    if kind == _OFFSET_DELTA:
        _, at = _number(header, at)
    pack.seek(start + at + (20 if kind == _REF_DELTA else 0))
    opening = _inflate(pack, size)
    if kind in (_OFFSET_DELTA, _REF_DELTA):
        size = max(size, _number(opening, _number(opening, 0)[1])[0])
        limits.FILE.check(size)
    return size


def _inflate(pack: IO[bytes], size: int) -> bytes:
    """Read one zlib stream that claims to hold `size` bytes, and return its first few."""
    inflater, opening = zlib.decompressobj(), b""
    while not inflater.eof:
        chunk = pack.read(_CHUNK)
        data = inflater.decompress(chunk)
        size -= len(data)
        if not chunk or size < 0:
            raise Invalid(_DAMAGED)
        opening = (opening + data[:20])[:20]
    pack.seek(-len(inflater.unused_data), 1)
    return opening


def _number(data: bytes, at: int) -> tuple[int, int]:
    """A little-endian base-128 number, and the offset after it."""
    value = shift = 0
    while True:
        byte = data[at]
        value, shift, at = value | (byte & 127) << shift, shift + 7, at + 1
        if not byte & 128:
            return value, at
