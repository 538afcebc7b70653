"""The revocations of trends: a period whose budget is spent, and a struck topic."""

from typing import ClassVar

from aggregation.models import Consent
from policy.call import Call
from policy.revocations import Revocation, StoreRevocation


class PeriodClosed(Revocation, frozen=True):
    """A period that was closed, and the privacy budget that it spent."""

    kind: ClassVar[str] = "period closed"

    period: str
    rho: float


class TopicStruck(StoreRevocation, frozen=True):
    """A person has struck a topic. The topic is private, so the log does not have it."""

    kind: ClassVar[str] = "topic struck"


def replay_strike(call: Call, strike: TopicStruck) -> None:
    """End the person's consent, which is the only way to keep an unknown topic from being counted."""
    consent = call.transaction().get(Consent, strike.store_id)
    if consent:
        consent.signals = False
