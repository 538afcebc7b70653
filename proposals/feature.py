"""What proposals offer to the service."""

from core.models import Holding
from policy.feature import Feature, operations_in
from proposals import landing, pushes
from proposals.models import Draft, Proposal
from proposals.operations import authoring, reading, review
from vaults.push_rules import Push
from vaults.vault import Landed

FEATURE = Feature(
    operations=operations_in(authoring, reading, review),
    holdings=[Holding(Draft, person="author_id"), Holding(Proposal, person="author_id", kept=True)],
    hooks={Push: pushes.check_push, Landed: landing.record},
)
