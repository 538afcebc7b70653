"""Chooses, without a model, the change that an explicit decision plainly asks of a team page."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from extraction.matching import subject_terms
from memory.log import SENTENCE_END
from recall.terms import content_terms
from routines.drafting import mending, records
from routines.drafting.candidates import Candidate
from routines.drafting.edits import apply_edits
from vaults import paths

# A page that the decision does not name must be among this many best hits.
MAX_UNNAMED_PAGE_RANK = 3
# A page that lacks no more than this fraction of a decision's terms already states the decision, in other words.
MAX_REWORDED_TERMS_RATIO = 0.1

_NAME_IN_SENTENCE = re.compile(r"(?<=[\w,] )[A-Z]\w*+|\b[A-Z]{2}\w*+")
_NO_CHANGE = re.compile(r"\b(?:still|(?:stick|stay)\w* with|keep \w+ing|continue)\b", re.IGNORECASE)


class PlainChange(NamedTuple):
    """A page, with its mended text. Without that text, the decision is to be added to the page.

    Attributes:
        summary: The first mended sentence, or the decision that is added. The team reads it, so it has only words
            that the change has too.
    """

    page: Candidate
    content: str | None
    summary: str


def choose_change(decision: str, candidates: Sequence[Candidate]) -> PlainChange | None:
    """Return the mending of a sentence that a decision makes wrong, or else an addition to a page that it names.

    Decision records tell what was decided at the time, so they are left alone.
    """
    if mending.is_one_off(decision):
        return None
    pages = [page for page in candidates if not records.is_record(page.path)]
    named_pages = [page for page in pages if _names_page(decision, page)]
    other_pages = [page for page in pages[:MAX_UNNAMED_PAGE_RANK] if page not in named_pages]
    change = mending.read_change(decision)
    for page in named_pages + other_pages:
        mend = mending.mend_page(page.content, page.title, change) if change else None
        if mend and mend.edits:
            content = apply_edits(page.content, mend.edits)
            return PlainChange(page, content, _find_sentence(content, min(mend.edits).start) or page.title)
        if mend and page in named_pages:
            return None
    if not named_pages or _NO_CHANGE.search(decision) or _states_decision(named_pages[0], decision):
        return None
    return PlainChange(named_pages[0], None, decision)


def _find_sentence(content: str, offset: int) -> str:
    """Return the sentence of a page that has an offset, without the marks of a list item, a quote or a table."""
    start = SENTENCE_END.split(content[:offset])[-1]
    end = SENTENCE_END.split(content[offset:], maxsplit=1)[0]
    return f"{start}{end}".strip(" \t\r|").removeprefix("- ").removeprefix("* ").removeprefix("> ")


def _names_page(decision: str, page: Candidate) -> bool:
    """Return whether a decision has a page's whole title or file name. A single word must be written as a name."""
    name_terms = content_terms(" ".join(_NAME_IN_SENTENCE.findall(decision)))
    for name in (page.title, paths.stem(page.path)):
        terms = subject_terms(name)
        if terms and terms.issubset(subject_terms(decision) if len(terms) > 1 else name_terms):
            return True
    return False


def _states_decision(page: Candidate, decision: str) -> bool:
    """Return whether one line of a page, with the title, has nearly all of a decision's terms and all its numbers."""
    terms = subject_terms(decision)
    for line in page.content.splitlines():
        missing = terms.difference(content_terms(f"{page.title} {line}"))
        if len(missing) <= MAX_REWORDED_TERMS_RATIO * len(terms) and all(term.isalpha() for term in missing):
            return True
    return False
