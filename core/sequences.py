"""Compares sequences of lines or words with difflib, in no more than linear work."""

from collections import Counter
from collections.abc import Sequence
from difflib import Match, SequenceMatcher
from itertools import accumulate

_FREE_STEPS = 2_000_000
_STEPS_PER_TOKEN = 100


class StepBudget:
    """The work that all the comparisons for one text may take. Each token that is compared adds to it."""

    def __init__(self) -> None:
        self.steps = _FREE_STEPS


class BoundedMatcher(SequenceMatcher[str]):
    """A matcher that stops searching when its budget is spent, since difflib takes cubic time on repetitive text.

    From then on it matches only the equal tokens at the start or the end of each range that remains.
    """

    def __init__(self, old: Sequence[str], new: Sequence[str], budget: StepBudget, *, autojunk: bool = True) -> None:
        super().__init__(None, old, new, autojunk=autojunk)
        self._old = old
        self._new = new
        self._budget = budget
        budget.steps += _STEPS_PER_TOKEN * len(old)
        # A search visits each place in `new` of each old token in its range, except the tokens that difflib ignores.
        counts = Counter(token for token in new if token not in self.bpopular)  # type: ignore[attr-defined]
        self._steps_before = list(accumulate((1 + counts[token] for token in old), initial=0))

    def find_longest_match(self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None) -> Match:
        """Return the longest run that two ranges share or, if that search is too costly, the run at one end."""
        ahi = len(self._old) if ahi is None else ahi
        bhi = len(self._new) if bhi is None else bhi
        steps = self._steps_before[ahi] - self._steps_before[alo]
        if steps <= self._budget.steps:
            self._budget.steps -= steps
            return super().find_longest_match(alo, ahi, blo, bhi)
        size = self._count_equal(range(alo, ahi), range(blo, bhi))
        if size:
            return Match(alo, blo, size)
        size = self._count_equal(range(alo, ahi)[::-1], range(blo, bhi)[::-1])
        return Match(ahi - size, bhi - size, size)

    def _count_equal(self, old_indexes: range, new_indexes: range) -> int:
        """Return how many pairs of tokens at these indexes are equal before the first pair that differs."""
        count = 0
        for old_index, new_index in zip(old_indexes, new_indexes, strict=False):
            if self._old[old_index] != self._new[new_index]:
                break
            count += 1
        return count
