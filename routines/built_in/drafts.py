"""The routine that drafts updates to the team pages that the day's decisions made stale. It sees nothing private."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from core.errors import Conflict, Invalid, NotFound, Screened, TooLarge, Unavailable
from core.text import excerpt
from llm import grounding
from llm.prompts import load_prompt
from memory.operations.decisions import DecisionEntry, get_decision
from proposals import routine_drafts
from proposals.operations.authoring import ProposalStatus
from proposals.operations.reading import ProposalEntry, list_proposals
from recall.citations import CitedText, Source
from recall.search import Hit
from recall.terms import content_terms
from routines.built_in import items
from routines.built_in.guidance import Guidance, extract_added_text
from routines.context import RoutineContext
from routines.draft_decisions import get_quote
from routines.operations.drafting import create_draft, list_decisions_to_draft
from routines.sections import Section, build_section, cite_proposal, merge_lines
from vaults.operations.pages import get_page

MAX_DRAFTS = 5
MAX_PAGE_HITS = 10
# A page whose whole title the decision does not name must be among this many best hits.
MAX_UNNAMED_PAGE_RANK = 3
MIN_SHARED_TERMS = 3
# A page that lacks no more than this fraction of a decision's terms already states the decision, in other words.
MAX_REWORDED_TERMS_RATIO = 0.1
MAX_SUMMARY_CHARS = 100
MAX_PASSAGE_CHARS = 1500

# Terms that many decisions have, and that say nothing of a decision's subject.
_GENERIC_TERMS = set(
    content_terms("decided decision chose agreed going go use now new because all not instead so let ll")
)


class _Update(NamedTuple):
    """The text to add to a page, and the ids of the learned guidance that a model was given to word it."""

    text: str
    guidance_ids: list[str]


@dataclass(frozen=True)
class _PageMatch:
    """A team page that a search for a decision found.

    Attributes:
        passage: The part of the page that matched.
        title_terms: The subject terms of the page's title and of its file name.
    """

    team: str
    path: str
    passage: str
    title_terms: set[str]

    @classmethod
    def from_hit(cls, hit: Hit) -> "_PageMatch":
        """Build the match for a search hit in a page."""
        assert hit.path, "a hit in a page has a path"
        file_stem = hit.path.rpartition("/")[2][: -len(".md")]
        title_terms = _extract_subject_terms(f"{hit.title} {file_stem}")
        return cls(team=hit.vault, path=hit.path, passage=hit.text, title_terms=title_terms)

    @property
    def location(self) -> str:
        """The team and the path, as guidance and briefs name a page."""
        return f"{self.team}/{self.path}"


def draft_proposals(context: RoutineContext) -> Iterator[Section]:
    """Draft an update for up to five of the last day's decisions, and yield what was and was not drafted.

    A model words the updates if the run has one. If the model is unavailable, the remaining drafts quote their
    decisions, and the run fails only after it has yielded its sections.
    """
    teams = [team.team for team in context.contributing_teams]
    decisions = context.call(list_decisions_to_draft).items if teams else []
    if not decisions:
        return
    guidance = Guidance.load(context)
    model_context = context.model_context
    model_failure = None
    drafted = []
    not_drafted = []

    for decision in decisions:
        if not _is_unchanged(context, decision):
            continue
        page = _choose_page(context, teams, decision, guidance)
        if page is None or _is_already_proposed(context, page, decision):
            continue
        try:
            update = _word_update(model_context, decision, page)
        except Unavailable as problem:
            update = _Update(decision.text, [])
            model_context = None
            model_failure = problem
        try:
            draft = _create_draft(context, decision, page, update, guidance)
        except (Screened, TooLarge, Conflict, Invalid, NotFound) as problem:
            not_drafted.append(_cite_decision(f"{page.location}: {problem.detail}", decision))
            continue
        if not draft.repeats:
            drafted.append(cite_proposal(f"{page.location}: {decision.text}", draft.id, [_to_source(decision)]))
        if len(drafted) == MAX_DRAFTS:
            break

    yield from build_section("Drafted, and private until you submit them", drafted)
    yield from build_section("Not drafted", not_drafted)
    if model_failure:
        raise model_failure


def _is_unchanged(context: RoutineContext, decision: DecisionEntry) -> bool:
    """Return whether a decision is as it was listed, so that no search or model gets what was forgotten since."""
    try:
        return context.call(get_decision, id=decision.id).revision == decision.revision
    except NotFound:
        return False


def _choose_page(
    context: RoutineContext, teams: list[str], decision: DecisionEntry, guidance: Guidance
) -> _PageMatch | None:
    """Return the best page that a decision makes stale and that the guidance allows drafts for.

    There is no such page if a better match already states the decision.
    """
    terms = _extract_subject_terms(decision.text)
    for page in _search_pages(context, teams, decision):
        if not _is_about_same_subject(page, terms):
            continue
        if _page_states_decision(context, page, terms):
            return None
        if not guidance.forbids_drafts_for(page.location):
            return page
    return None


def _search_pages(context: RoutineContext, teams: list[str], decision: DecisionEntry) -> list[_PageMatch]:
    """Return the pages whose whole title a decision names, and then the other pages among the best three hits.

    A page with a `source` is left out, because it belongs to a connector and cannot be changed.
    """
    terms = _extract_subject_terms(decision.text)
    hits = context.search(decision.text, scope=teams, origin="page", limit=MAX_PAGE_HITS)
    pages = [_PageMatch.from_hit(hit) for hit in hits if not hit.source]
    named_pages = []
    other_pages = []
    for rank, page in enumerate(pages, start=1):
        if page.title_terms and page.title_terms <= terms:
            named_pages.append(page)
        elif rank <= MAX_UNNAMED_PAGE_RANK:
            other_pages.append(page)
    return named_pages + other_pages


def _is_about_same_subject(page: _PageMatch, decision_terms: set[str]) -> bool:
    """Return whether a decision names at least half of a page's title, or shares several terms with its passage."""
    if page.title_terms and _has_half_of(page.title_terms, decision_terms):
        return True
    return len(decision_terms.intersection(content_terms(page.passage))) >= MIN_SHARED_TERMS


def _page_states_decision(context: RoutineContext, page: _PageMatch, decision_terms: set[str]) -> bool:
    """Return whether a page has nearly all of a decision's terms, and all of its numbers."""
    content = context.call(get_page, vault=page.team, path=page.path).content
    missing_terms = decision_terms.difference(content_terms(content))
    return len(missing_terms) <= MAX_REWORDED_TERMS_RATIO * len(decision_terms) and _are_all_words(missing_terms)


def _is_already_proposed(context: RoutineContext, page: _PageMatch, decision: DecisionEntry) -> bool:
    """Return whether a recent proposal or draft for the page covers the decision.

    A model words an update differently each time, so this routine's proposals are recognized by their summary, which is
    the decision. Any other undecided proposal is recognized by the text that it adds.
    """
    for proposal in context.call(list_proposals, team=page.team, newest_first=True).items:
        if proposal.path != page.path:
            continue
        if proposal.summary == excerpt(decision.text, MAX_SUMMARY_CHARS):
            return True
        is_undecided = proposal.state in ("draft", "open")
        if (
            is_undecided
            and proposal.agent != routine_drafts.ROUTINE_NAME
            and _proposal_states_decision(proposal, decision)
        ):
            return True
    return False


def _proposal_states_decision(proposal: ProposalEntry, decision: DecisionEntry) -> bool:
    """Return whether a proposal's summary and added text have half of a decision's terms, and all of its numbers."""
    decision_terms = _extract_subject_terms(decision.text)
    proposal_terms = _extract_subject_terms(f"{proposal.summary} {extract_added_text(proposal.diff)}")
    return _has_half_of(decision_terms, proposal_terms) and _are_all_words(decision_terms - proposal_terms)


def _word_update(model_context: RoutineContext | None, decision: DecisionEntry, page: _PageMatch) -> _Update:
    """Return the text to add to a page: the model's wording, or else the decision itself.

    The model is asked only if the team's content may go to the model's zone.
    """
    if model_context is None or model_context.model is None:
        return _Update(decision.text, [])
    teams_in_model_zone = [team.team for team in model_context.teams]
    if page.team not in teams_in_model_zone:
        return _Update(decision.text, [])
    rules = Guidance.load(model_context).format_for_model(model_context, page.team)
    sources = [_cite_decision(decision.text, decision), CitedText(text=excerpt(page.passage, MAX_PASSAGE_CHARS))]
    statements = grounding.write_grounded_statements(
        model_context.model, "draft-proposals", load_prompt("draft-proposals"), sources, request=rules.text
    )
    if not statements or any(rules.is_revealed_by(statement.text, sources) for statement in statements):
        return _Update(decision.text, [])
    return _Update(" ".join(statement.text for statement in statements), rules.learned_ids)


def _create_draft(
    context: RoutineContext, decision: DecisionEntry, page: _PageMatch, update: _Update, guidance: Guidance
) -> ProposalStatus:
    """Create a draft that appends a dated update to the page, and that quotes the decision as its reason."""
    day = context.to_local_date(decision.at)
    quote = get_quote(decision)
    return context.call(
        create_draft,
        team=page.team,
        path=page.path,
        section=guidance.find_heading(page.location),
        append=f"**Update, {day}:** {update.text}",
        summary=excerpt(decision.text, MAX_SUMMARY_CHARS),
        why=f"Decided on {day}: “{quote}”",
        decision=decision.id,
        decision_revision=decision.revision,
        quote=quote,
        guidance=update.guidance_ids,
    )


def _to_source(decision: DecisionEntry) -> Source:
    """Return a decision as a source of a line."""
    return Source(origin="decision", id=decision.id)


def _cite_decision(text: str, decision: DecisionEntry) -> CitedText:
    """Return a line that cites a decision's events."""
    decision_line = items.cite_decision(decision)
    return merge_lines(text, [decision_line], decision_line.sources)


def _extract_subject_terms(text: str) -> set[str]:
    """Return a text's content terms, without those that any decision might have."""
    return set(content_terms(text)) - _GENERIC_TERMS


def _has_half_of(wanted_terms: set[str], available_terms: set[str]) -> bool:
    """Return whether at least half of `wanted_terms` are among `available_terms`."""
    return 2 * len(wanted_terms & available_terms) >= len(wanted_terms)


def _are_all_words(terms: set[str]) -> bool:
    """Return whether all the terms consist of letters, so that none is a number or an identifier."""
    return all(term.isalpha() for term in terms)
