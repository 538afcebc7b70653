"""The code that each routine of `routines.definitions` runs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from recall.citations import CitedText
from routines.built_in import (
    debrief,
    drafts,
    evening,
    feed_digest,
    maintenance,
    meeting_prep,
    morning,
    retrospective,
    reviews,
    signals,
    weekly,
)
from routines.context import RoutineContext
from routines.models import Routine
from routines.sections import Section, build_section

MAX_CUSTOM_ROUTINE_HITS = 15


@dataclass(frozen=True)
class RoutineImplementation:
    """The functions that run a routine.

    Attributes:
        run: Does the routine's work, and gives the sections of its brief.
        gather_material: Gives the lines that a model summarizes. The default is the brief's lines that cite a source.
    """

    run: Callable[[RoutineContext], Iterable[Section]]
    gather_material: Callable[[RoutineContext], list[CitedText]] | None = None


_PERSONAL_IMPLEMENTATIONS = {
    "morning-brief": RoutineImplementation(morning.write_morning_brief),
    "meeting-prep": RoutineImplementation(meeting_prep.prepare_meetings),
    "meeting-debrief": RoutineImplementation(debrief.debrief_meetings),
    "evening-wrap": RoutineImplementation(evening.write_evening_wrap),
    "draft-proposals": RoutineImplementation(drafts.draft_proposals),
    "consolidate": RoutineImplementation(maintenance.run_consolidation),
    "trend-signals": RoutineImplementation(signals.match_signals),
    "weekly-synthesis": RoutineImplementation(weekly.write_weekly_synthesis),
    "retrospective": RoutineImplementation(retrospective.run_retrospective),
    "vault-health": RoutineImplementation(maintenance.report_vault_health),
    "review-reminder": RoutineImplementation(reviews.write_review_reminder),
    "feed-digest": RoutineImplementation(feed_digest.write_feed_digest),
    "self-check": RoutineImplementation(maintenance.run_self_check),
}

_TEAM_IMPLEMENTATIONS = {
    "vault-health": RoutineImplementation(maintenance.report_team_vault_health),
    "review-reminder": RoutineImplementation(reviews.write_team_review_reminder),
}


def get_implementation(routine: Routine) -> RoutineImplementation:
    """Return the functions that run a routine."""
    if routine.prompt is not None:
        return _build_custom_implementation(routine.prompt)
    if routine.team_id:
        return _TEAM_IMPLEMENTATIONS[routine.name]
    return _PERSONAL_IMPLEMENTATIONS[routine.name]


def _build_custom_implementation(prompt: str) -> RoutineImplementation:
    """Build a custom routine, which lists the search hits for its prompt and gives a model the same material."""

    def quote_hits(context: RoutineContext) -> list[CitedText]:
        """Search for the prompt, and quote each hit."""
        return [context.quote_hit(hit) for hit in context.search(prompt, limit=MAX_CUSTOM_ROUTINE_HITS)]

    def list_hits(context: RoutineContext) -> list[Section]:
        """Return the quoted hits as the brief's one section."""
        return build_section("Found", quote_hits(context))

    return RoutineImplementation(list_hits, gather_material=quote_hits)
