"""What language models offer to the service."""

from core.models import TableDataPolicy
from llm import operations
from llm.gateway import Gateway
from llm.models import ModelCall, RequestedJob
from policy.feature import Feature, collect_operations

FEATURE = Feature(
    operations=collect_operations(operations),
    data_policies=[
        TableDataPolicy(ModelCall, person_column="person_id"),
        TableDataPolicy(RequestedJob, person_column="store_id", skip_export=True),
    ],
    components=[Gateway],
)
