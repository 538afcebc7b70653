"""Finds the team pages that a decision or a fact may make wrong."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from core.errors import NotFound
from memory.operations.facts import list_facts
from recall.terms import content_terms
from routines.context import RoutineContext
from routines.drafting import records
from routines.drafting.sources import DraftSource
from vaults.operations.pages import get_page

MAX_PAGES = 8


@dataclass(frozen=True)
class Candidate:
    """A team page, as it stood at `commit`."""

    team: str
    path: str
    title: str
    content: str
    commit: str | None

    @property
    def location(self) -> str:
        """The team and the path, as guidance and briefs name a page."""
        return f"{self.team}/{self.path}"


def find_candidates(context: RoutineContext, teams: Sequence[str], source: DraftSource) -> list[Candidate]:
    """Return the pages that match a source best, the best first. A connector's pages cannot be changed."""
    pages = []
    for hit in context.search(source.text, scope=list(teams), origin="page", limit=MAX_PAGES):
        if hit.path and not hit.source and not records.is_template(hit.path):
            with suppress(NotFound):
                page = context.call(get_page, vault=hit.vault, path=hit.path)
                pages.append(Candidate(hit.vault, hit.path, page.title, page.content, page.commit))
    if source.kind == "fact" and pages:
        return _keep_pages_on_fact(context, source, pages)
    return pages


def _keep_pages_on_fact(context: RoutineContext, fact: DraftSource, pages: list[Candidate]) -> list[Candidate]:
    """Return the pages that name a fact's subject, and either its predicate or one of its earlier values."""
    history = context.call(list_facts, subject=fact.subject, predicate=fact.predicate, history=True).items
    clues = [fact.predicate or "", *(entry.value for entry in history if entry.id != fact.id)]
    clue_terms = [set(content_terms(clue)) for clue in clues]
    subject_terms = content_terms(fact.subject or "")
    kept = []
    for page in pages:
        page_terms = set(content_terms(f"{page.title} {page.content}"))
        if not page_terms.isdisjoint(subject_terms) and any(terms and terms <= page_terms for terms in clue_terms):
            kept.append(page)
    return kept
