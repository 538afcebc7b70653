"""Every feature, lowest row first, and the one registry of operations that they add up to."""

from itertools import chain
from types import MappingProxyType

import aggregation.feature
import backups.feature
import connectors.feature
import context.feature
import extraction.feature
import llm.feature
import memory.feature
import nodes.feature
import proposals.feature
import recall.feature
import routines.feature
import tasks.feature
import tenancy.feature
import vaults.feature
from policy.feature import AnyOperation

FEATURES = (
    tenancy.feature.FEATURE,
    recall.feature.FEATURE,
    memory.feature.FEATURE,
    vaults.feature.FEATURE,
    llm.feature.FEATURE,
    proposals.feature.FEATURE,
    aggregation.feature.FEATURE,
    context.feature.FEATURE,
    extraction.feature.FEATURE,
    tasks.feature.FEATURE,
    connectors.feature.FEATURE,
    routines.feature.FEATURE,
    nodes.feature.FEATURE,
    backups.feature.FEATURE,
)


def _index_operations() -> dict[str, AnyOperation]:
    """Return every feature's operations by name."""
    operations = {}
    for feature in FEATURES:
        for operation in feature.operations:
            operations[operation.name] = operation
    return operations


OPERATIONS = MappingProxyType(_index_operations())
HTTP_OPERATIONS = MappingProxyType(
    {name: operation for name, operation in OPERATIONS.items() if "http" in operation.surfaces}
)
DATA_POLICIES = tuple(chain.from_iterable(feature.data_policies for feature in FEATURES))
REPLAYS = MappingProxyType(dict(chain.from_iterable(feature.replays.items() for feature in FEATURES)))


def publish(event: object) -> None:
    """Pass a domain event to each feature's handler for the event's type, lowest row first."""
    for feature in FEATURES:
        handle_event = feature.event_handlers.get(type(event))
        if handle_event:
            handle_event(event)
