"""What the task queue offers to the service."""

from core.models import TableDataPolicy
from memory.items.store import CommitmentRecorded
from memory.provenance import SourcesLost, SourcesMadePrivate, SourcesShared, SourceWithdrawn
from policy.feature import Feature, collect_operations
from tasks import commitments, entries, operations, sources
from tasks.models import Task
from tenancy.events import RowsExported

FEATURE = Feature(
    operations=collect_operations(operations),
    data_policies=[TableDataPolicy(Task, person_column="person_id", secret_columns=("lease",))],
    event_handlers={
        SourcesLost: sources.follow_lost_sources,
        SourcesMadePrivate: sources.hide_tasks,
        SourcesShared: sources.share_tasks,
        SourceWithdrawn: sources.follow_withdrawn_commitment,
        CommitmentRecorded: commitments.tie_earlier_tasks,
        RowsExported: entries.update_exported_rows,
    },
)
