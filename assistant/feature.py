"""What the assistant offers to the service."""

from assistant import generated, operations
from policy.feature import Feature, operations_in
from vaults.generated import Generating, ListingGenerated

FEATURE = Feature(
    operations=operations_in(operations),
    hooks={Generating: generated.render, ListingGenerated: generated.list_pages},
)
