"""The operations, tables, event handlers and background jobs that extraction adds to the service."""

from core.models import TableDataPolicy
from extraction import first_reading, storing
from extraction.models import ExtractionSettings, ModelJob
from extraction.operations import background, model_jobs, moves, progress
from memory.provenance import SourcesLost, SourcesMadePrivate, SourcesShared
from memory.unread import EventsRecorded
from policy.changes import ChangeInterrupted
from policy.feature import Feature, collect_operations


def _finish_change(event: ChangeInterrupted) -> None:
    """Finish an interrupted reading or rerun."""
    storing.finish_reading(event)
    progress.finish_rerun(event)


FEATURE = Feature(
    operations=collect_operations(progress, model_jobs, moves, background),
    data_policies=[
        TableDataPolicy(ExtractionSettings, person_column="store_id"),
        TableDataPolicy(ModelJob, person_column="store_id"),
    ],
    event_handlers={
        ChangeInterrupted: _finish_change,
        EventsRecorded: first_reading.read_small_write,
        SourcesLost: background.end_outdated_jobs,
        SourcesMadePrivate: background.end_outdated_jobs,
        SourcesShared: background.end_outdated_jobs,
    },
    daily=[background.tidy_extraction],
    jobs={
        background.start_built_in: background.list_built_in_jobs,
        background.start_model: background.list_model_jobs,
    },
    job_concurrency={background.start_model: background.count_model_workers},
)
