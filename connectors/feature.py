"""What connectors offer to the service."""

from connectors import documents, scheduler
from connectors.models import Connector, Credential, Document
from connectors.operations import feed_items, jobs, management
from core.models import TableDataPolicy
from policy.changes import ChangeInterrupted
from policy.feature import Feature, collect_operations
from recall.index import IndexRebuild, NamesRebuild
from vaults.generated import GeneratedPageListing, GeneratedPageRequest

FEATURE = Feature(
    operations=collect_operations(management, jobs, feed_items),
    data_policies=[
        TableDataPolicy(Connector, person_column="store_id"),
        TableDataPolicy(Credential, person_column="person_id", secret_columns=("sealed",), part_of_account=True),
        TableDataPolicy(Document, person_column="store_id"),
    ],
    event_handlers={
        ChangeInterrupted: documents.finish_indexing,
        GeneratedPageRequest: documents.render_page,
        GeneratedPageListing: documents.list_pages,
        IndexRebuild: documents.rebuild_passages,
        NamesRebuild: documents.rebuild_names,
    },
    replays={management.ConnectorDeletion: management.replay_deletion},
    jobs={jobs.start_connector_sync: scheduler.list_due_jobs},
)
