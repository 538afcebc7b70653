"""The routines that every person and every team has: their titles, default schedules and use of a model.

The code that each routine runs is listed apart, in `routines.implementations`. That lets `routines.list` read these
definitions while the self-check routine calls `routines.list`.
"""

from dataclasses import dataclass

from llm.prompts import load_prompt
from routines.models import Routine


@dataclass(frozen=True)
class RoutineDefinition:
    """The fixed properties of a routine.

    Attributes:
        schedule: The default schedule, as a cron line.
        summary_instruction: What a model is asked, if the routine's brief gets a summary.
        calls_model_itself: Whether the routine's own code uses the model.
        sees_private: Whether the routine may read private items.
    """

    title: str
    schedule: str
    summary_instruction: str | None = None
    calls_model_itself: bool = False
    sees_private: bool = True

    @property
    def uses_model(self) -> bool:
        """Whether the routine has any use for a model."""
        return bool(self.summary_instruction) or self.calls_model_itself


PERSONAL_ROUTINES = {
    "morning-brief": RoutineDefinition(
        title="Morning brief",
        schedule="0 7 * * 1-5",
        summary_instruction=load_prompt("morning-brief"),
    ),
    "meeting-prep": RoutineDefinition(
        title="Meeting prep",
        schedule="5 7 * * 1-5",
        summary_instruction=load_prompt("meeting-prep"),
    ),
    "meeting-debrief": RoutineDefinition(title="Meeting debrief", schedule="0 18 * * *"),
    "evening-wrap": RoutineDefinition(
        title="Evening wrap",
        schedule="0 22 * * *",
        summary_instruction=load_prompt("evening-wrap"),
    ),
    "draft-proposals": RoutineDefinition(
        title="Drafted proposals",
        schedule="0 1 * * *",
        calls_model_itself=True,
        sees_private=False,
    ),
    "consolidate": RoutineDefinition(title="Consolidation", schedule="0 3 * * *"),
    "trend-signals": RoutineDefinition(title="Topics for trends", schedule="30 3 * * *", sees_private=False),
    "weekly-synthesis": RoutineDefinition(
        title="Weekly synthesis",
        schedule="0 16 * * 5",
        summary_instruction=load_prompt("weekly-synthesis"),
    ),
    "retrospective": RoutineDefinition(title="Retrospective", schedule="30 0 * * *", sees_private=False),
    "vault-health": RoutineDefinition(title="Vault health", schedule="0 8 * * 1"),
    "review-reminder": RoutineDefinition(title="Review reminder", schedule="0 9 * * 1-5"),
    "feed-digest": RoutineDefinition(
        title="Feed digest",
        schedule="45 6 * * *",
        summary_instruction=load_prompt("feed-digest"),
    ),
    "self-check": RoutineDefinition(title="Self-check", schedule="30 6 * * *"),
}

TEAM_ROUTINES = {
    "vault-health": RoutineDefinition(title="Vault health", schedule="0 8 * * 1"),
    "review-reminder": RoutineDefinition(title="Review reminder", schedule="0 9 * * 1-5"),
}


def get_definition(routine: Routine) -> RoutineDefinition:
    """Return a routine's definition. A custom routine's prompt goes to the model as a request."""
    if routine.prompt is not None:
        instruction = load_prompt("own-routine")
        return RoutineDefinition(title=routine.name, schedule=routine.schedule, summary_instruction=instruction)
    if routine.team_id:
        return TEAM_ROUTINES[routine.name]
    return PERSONAL_ROUTINES[routine.name]
