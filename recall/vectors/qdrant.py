"""What both kinds of Qdrant do. A point is a passage's number, its shelf and its vector, and never any text."""

import struct
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple, Protocol


class Point(NamedTuple):
    number: int
    shelf: str
    vector: bytes


Fetch = Callable[[Collection[int]], Iterable[Sequence[Point]]]


def floats(vector: bytes) -> list[float]:
    return list(struct.unpack(f"<{len(vector) // 2}e", vector))


class Qdrant(Protocol):
    def put(self, points: Sequence[Point]) -> None: ...

    def delete(self, numbers: Sequence[int]) -> None: ...

    def nearest(
        self, vector: bytes, shelves: Sequence[str], among: Sequence[int] | None, limit: int, floor: float
    ) -> dict[int, float]:
        """Cosines by passage number, for points on these shelves and, if it is given, in `among`."""

    def restore(self, numbers: Collection[int], fetch: Fetch) -> None:
        """Hold exactly these passages, while searches go on. `fetch` reads points from SQL in batches."""

    def close(self, *, discard: bool = False) -> None: ...
