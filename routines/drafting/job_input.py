"""Builds the input of a `revise` job: a decision or a fact, the pages that it may make wrong, and the guidance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from core.errors import Forbidden, NotFound, TooLarge
from extraction.job_input import to_json
from llm.jobs import Assignment, Material
from recall.citations import Source
from recall.terms import content_terms
from routines.built_in.guidance import Guidance, ModelRules
from routines.context import RoutineContext
from routines.drafting import records
from routines.drafting.candidates import Candidate, find_candidates
from routines.drafting.edits import Span, choose_excerpts
from routines.drafting.records import RecordFormat
from routines.drafting.sources import DraftSource
from routines.operations.drafting import get_draft_source

# The best pages are shown at length, and of the others only what matches.
LEADING_PAGES = 3
MAX_LEADING_PAGE_CHARS = 5000
MAX_OTHER_PAGE_CHARS = 1500
MAX_RECORD_TEAMS = 3

# The shares of those lengths that are tried in turn, until the input fits its reader.
_SCALES = (1, 0.5, 0.25, 0.1)


@dataclass(frozen=True)
class ShownPage:
    """A page, and the parts of it that a job shows."""

    page: Candidate
    excerpts: list[Span]

    @property
    def texts(self) -> list[str]:
        """The text of each part."""
        return [self.page.content[start:end] for start, end in self.excerpts]


@dataclass(frozen=True)
class RevisionMaterial(Material):
    """A job's input, with what its check needs. `teams` are those that the job's reader may draft for."""

    source: DraftSource
    teams: list[str]
    pages: list[ShownPage]
    formats: list[RecordFormat]
    rules: ModelRules


def prepare_job(assignment: Assignment) -> RevisionMaterial | None:
    """Return the input for a source, or None if the source is gone or its owner has dealt with its draft."""
    call = assignment.call
    context = RoutineContext(call, assignment.reader)
    try:
        source = context.call(get_draft_source, id=assignment.subject)
    except NotFound:
        return None
    teams = [team.team for team in context.contributing_teams]
    if not teams:
        raise Forbidden("This reader may draft for no team.")

    binding = Guidance.load(context)
    is_local_model = call.caller.is_delegate and call.caller.zone == call.runtime.settings.zone
    guidance = binding if is_local_model else Guidance.load(context, for_showing=True)
    found = find_candidates(context, teams, source)
    pages = [page for page in found if not binding.forbids_drafts_for(page.location)]
    # A decision whose best page is closed to drafts has a page, and so needs no record.
    may_record = source.kind == "decision" and pages[:1] == found[:1]
    formats = _load_formats(context, teams, pages, binding) if may_record else []
    if not pages and not formats:
        return None

    rules = guidance.format_for_model(context, teams)
    day = str(context.to_local_date(source.at))
    for scale in _SCALES:
        shown = _show_pages(source, pages, scale)
        content = _build_content(source, day, shown, formats, rules)
        if len(to_json(content)) <= assignment.max_chars:
            return RevisionMaterial(
                content, _list_sources(source, pages, formats), source, teams, shown, formats, rules
            )
    raise TooLarge("The job does not fit this reader.")


def _load_formats(
    context: RoutineContext, teams: Sequence[str], pages: Sequence[Candidate], guidance: Guidance
) -> list[RecordFormat]:
    """Return how the teams write records, beginning with those that have matching pages."""
    likeliest = list(dict.fromkeys([*(page.team for page in pages), *teams]))[:MAX_RECORD_TEAMS]
    formats = [records.load_format(context, team) for team in likeliest]
    return [each for each in formats if not guidance.forbids_drafts_for(f"{each.team}/{each.folder}")]


def _show_pages(source: DraftSource, pages: Sequence[Candidate], scale: float) -> list[ShownPage]:
    """Choose the parts to show of each page."""
    terms = set(content_terms(source.text))
    shown = []
    for rank, page in enumerate(pages):
        max_chars = MAX_LEADING_PAGE_CHARS if rank < LEADING_PAGES else MAX_OTHER_PAGE_CHARS
        shown.append(ShownPage(page, choose_excerpts(page.content, terms, int(max_chars * scale))))
    return shown


def _build_content(
    source: DraftSource, day: str, pages: Sequence[ShownPage], formats: Sequence[RecordFormat], rules: ModelRules
) -> dict[str, Any]:
    """Return the input as a model gets it."""
    return {
        source.kind: {"text": source.text, "reason": source.reason, "date": day, "quotes": source.quotes},
        "guidance": rules.text,
        "pages": [{"page": each.page.location, "title": each.page.title, "excerpts": each.texts} for each in pages],
        "record_formats": [{"team": each.team, "template": each.template, "example": each.example} for each in formats],
    }


def _list_sources(source: DraftSource, pages: Sequence[Candidate], formats: Sequence[RecordFormat]) -> list[Source]:
    """Return the decision or the fact, and every page that the input shows."""
    sources = [Source(origin=source.kind, id=source.id)]
    sources += [Source(origin="page", vault=page.team, path=page.path) for page in pages]
    for record_format in formats:
        sources += [Source(origin="page", vault=record_format.team, path=path) for path in record_format.read_paths]
    return sources
