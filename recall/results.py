"""The results of a search that someone asked for: what is current first, and what was replaced marked."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from pydantic import Field

from policy.call import Call
from recall import recency
from recall.lineage import HitEvidence, Lineage, Replacement, follow_lineages
from recall.models import Passage
from recall.read_scope import ReadScope
from recall.search import Hit, search


class SearchHit(Hit):
    superseded: bool = Field(description="What it states has been replaced.")
    replacement: Replacement | None = Field(description="What holds in its place now.")
    evidence: list[HitEvidence] = Field(description="The events that a fact, a decision or a commitment rests on.")
    similarity: float | None = Field(description="From 0 to 1, if it was found by meaning: how close that is.")


@dataclass(frozen=True)
class Results:
    """A search's passages, best first, and the lineages of their items by id."""

    passages: list[Passage]
    lineages: dict[str, Lineage]
    semantic: bool
    similarities: Mapping[int, float]

    def build_hit(self, passage: Passage, read_scope: ReadScope) -> SearchHit:
        """Build the search result for one of the passages."""
        lineage = self.lineages.get(passage.source, Lineage())
        return SearchHit(
            **vars(Hit.from_passage(passage, read_scope)),
            superseded=lineage.replaced_text is not None,
            replacement=lineage.replacement,
            evidence=list(lineage.evidence),
            similarity=round(self.similarities[passage.id], 2) if passage.id in self.similarities else None,
        )


def find_results(call: Call, read_scope: ReadScope, query: str, limit: int) -> Results:
    """Return the `limit` best results for a query, among them the replacements and the evidence of what matched."""
    read_scope = replace(read_scope, includes_ended=True)
    matches = search(call, read_scope, query, max(limit, recency.REORDERED_RESULTS))
    passages = recency.order_by_time(matches.query, matches.passages, matches.scores, call.now)
    with call.read() as db:
        passages, lineages = follow_lineages(call, db, read_scope, matches.query, passages)
    return Results(passages[:limit], lineages, matches.semantic, matches.similarities)
