"""What aggregation offers to the service."""

from aggregation.models import Consent, NoisyCount, Release, Signal, Topic
from aggregation.operations import catalogue, signals, trends
from core.models import Holding
from policy.feature import Feature, operations_in

FEATURE = Feature(
    operations=operations_in(catalogue, signals, trends),
    holdings=[
        Holding(Topic),
        Holding(Release),
        Holding(NoisyCount),
        Holding(Consent, person="person_id"),
        Holding(Signal, person="person_id"),
    ],
    daily=["trends.close"],
)
