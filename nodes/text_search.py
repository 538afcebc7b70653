"""Finds any number of strings in one text, in work that does not grow with that number times the text's length."""

from bisect import bisect_left
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

# Building a suffix array costs about as much as this many scans of the text.
_MAX_SCANS = 2000


class TextSearch:
    """A text that is scanned for the first strings, and searched through a suffix array for all later ones."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._scan_count = 0

    def find(self, sought: str) -> int:
        """Return an offset at which a string occurs in the text, or -1."""
        if self._scan_count < _MAX_SCANS:
            self._scan_count += 1
            return self._text.find(sought)
        suffixes = self._suffixes
        place = bisect_left(suffixes, sought, key=lambda start: self._text[start : start + len(sought)])
        if place < len(suffixes) and self._text.startswith(sought, suffixes[place]):
            return int(suffixes[place])
        return -1

    @cached_property
    def _suffixes(self) -> NDArray[np.intp]:
        """The offsets of the text's suffixes in sorted order. Each round ranks prefixes that are twice as long."""
        ranks = np.fromiter(map(ord, self._text), np.int64)
        width = 1
        while True:
            next_ranks = np.zeros_like(ranks)
            next_ranks[:-width] = ranks[width:] + 1
            distinct, ranks = np.unique(ranks * (next_ranks.max(initial=0) + 1) + next_ranks, return_inverse=True)
            if len(distinct) == len(ranks):
                return ranks.argsort()
            width *= 2
