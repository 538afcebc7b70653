"""What recall offers to the service."""

from core.models import Holding
from policy.feature import Feature, operations_in
from recall import operations
from recall.models import Passage, Posting

FEATURE = Feature(
    operations=operations_in(operations),
    # Postings go when their passage does, by the foreign key.
    holdings=[Holding(Passage, person="store_id", derived=True), Holding(Posting)],
)
