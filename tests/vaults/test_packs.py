import io
import zlib

import pytest

from core.errors import Invalid, TooLarge
from vaults.packs import spool

BLOB, REF_DELTA = 3, 7


def number(value):
    digits = [value >> shift & 127 for shift in range(0, max(1, value.bit_length()), 7)]
    return bytes([*(digit | 128 for digit in digits[:-1]), digits[-1]])


def entry(kind, data, claimed=None):
    size = len(data) if claimed is None else claimed
    base = bytes(20) if kind == REF_DELTA else b""
    return bytes([128 | kind << 4 | size & 15]) + number(size >> 4) + base + zlib.compress(data)


def measure(*entries, count=None):
    spool([b"PACK\0\0\0\2", (count or len(entries)).to_bytes(4), *entries], io.BytesIO())


def test_a_delta_counts_at_the_size_that_it_would_produce():
    delta = entry(REF_DELTA, number(10) + number(24 * 2**20))
    measure(*[delta] * 10)
    with pytest.raises(TooLarge, match="once inflated"):
        measure(*[delta] * 11)
    with pytest.raises(TooLarge, match="25 MiB"):
        measure(entry(REF_DELTA, number(10) + number(2**40)))


def test_too_many_objects_are_refused_from_the_header_alone():
    with pytest.raises(TooLarge, match="200,000 objects"):
        measure(count=200_001)


def test_a_pack_that_understates_a_size_or_is_cut_anywhere_is_damaged():
    whole = entry(BLOB, bytes(100_000))
    measure(whole)
    for damaged in (entry(BLOB, bytes(100_000), claimed=10), *(whole[:length] for length in range(len(whole)))):
        with pytest.raises(Invalid):
            measure(damaged)
