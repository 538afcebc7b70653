"""What memory offers to the service."""

from core.models import Holding
from memory import operations
from memory.models import Event, EventKey
from policy.feature import Feature, operations_in

FEATURE = Feature(
    operations=operations_in(operations),
    holdings=[Holding(Event, person="store_id"), Holding(EventKey, person="store_id")],
)
