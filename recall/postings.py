"""Writes and deletes many postings in the order of their table.

Terms are hashed, so one passage's postings lie all over the table. In any other order, every step of a long change
would write most of the table's pages again.
"""

import mmap
import struct
from array import array
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from sqlmodel import bindparam, col, select

from core.database import ROWS_PER_STATEMENT, TenantSession, in_batches
from recall.models import Posting

_COLUMNS = ("term", "passage_id", "count", "length")
_POSTING = struct.Struct("4q")
# These bound the memory that sorting takes, to about 20 MB.
_MAX_POSTINGS_PER_SORT = 500_000
_MAX_PASSAGES_PER_SORT = 8000
_MIN_PASSAGES_WORTH_SORTING = 150
_SELECT_KEYS = select(Posting.term, Posting.passage_id).where(
    col(Posting.passage_id).in_(bindparam("ids", expanding=True))
)
_DELETE_ON_SQLITE = "DELETE FROM postings WHERE term = ? AND passage_id = ?"


class PostingWriter:
    """Collects the postings of stored passages. They are all written once `flush` has been called."""

    def __init__(self, db: TenantSession) -> None:
        self._db = db
        # The allocator would keep this much memory for every thread that has ever used it. A mapping is given back.
        self._buffer = mmap.mmap(-1, _MAX_POSTINGS_PER_SORT * _POSTING.size, flags=mmap.MAP_PRIVATE)

    def add(self, passage_id: int, term_counts: Mapping[int, int], length: int) -> None:
        """Collect one passage's postings, and write what has been collected if that is much."""
        for key, count in term_counts.items():
            if self._buffer.tell() == len(self._buffer):
                self.flush()
            self._buffer.write(_POSTING.pack(key, passage_id, count, length))

    def flush(self) -> None:
        """Write the collected postings."""
        values = memoryview(self._buffer)[: self._buffer.tell()]
        for rows in _sort_by_term(self._db, values, width=len(_COLUMNS)):
            self._db.insert_tuples(Posting, _COLUMNS, rows)
        self._buffer.seek(0)


def delete_ahead(db: TenantSession, passage_ids: Sequence[int]) -> None:
    """Delete the postings of many passages that are about to be deleted in steps. A foreign key deletes any others."""
    if db.steps is None or len(passage_ids) < _MIN_PASSAGES_WORTH_SORTING:
        return
    for some_ids in in_batches(passage_ids, _MAX_PASSAGES_PER_SORT):
        keys = array("q")
        with db.unlocked():
            for batch in in_batches(some_ids, size=100):
                for key in db.run_without_orm(_SELECT_KEYS, ids=batch):
                    keys.extend(key)
        for rows in _sort_by_term(db, memoryview(keys), width=2):
            db.connection().exec_driver_sql(_DELETE_ON_SQLITE, rows)


def _sort_by_term(db: TenantSession, values: memoryview, width: int) -> Iterator[list[tuple[int, ...]]]:
    """Yield rows of `width` values in the order of their first, in lists between which a step may end."""
    rows = np.frombuffer(values, np.int64).reshape(-1, width)
    order = rows[:, 0].argsort(kind="stable")
    for [start] in db.in_steps(range(0, len(order), ROWS_PER_STATEMENT), size=1):
        yield list(map(tuple, rows[order[start : start + ROWS_PER_STATEMENT]].tolist()))
