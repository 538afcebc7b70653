"""The differential privacy mechanism and its thresholds."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

SIGNALS_EACH = 3
SIGMA = 2.0
SHOWN_FROM = 8
MARGIN = 4
SMALLEST_DEPARTMENT = 20
CAMPUS_DEPARTMENTS = 3
DELTA = 1e-5

_LOWEST_CAMPUS_THRESHOLD = 5
_FALSE_CAMPUS_PATTERNS = 0.05


@dataclass(frozen=True)
class Noise:
    add: Callable[[list[int]], list[int]]
    rho: float


def gaussian_noise() -> Noise:
    """Discrete Gaussian noise for a vector in which one person changes at most `SIGNALS_EACH` counts, each by one."""
    measurement = _gaussian()
    return Noise(measurement, measurement.map(math.sqrt(SIGNALS_EACH)))


@cache
def epsilon(rho: float) -> float:
    """What a zCDP budget amounts to at `DELTA`. Every mechanism that spends `rho` has the same answer."""
    from opendp.combinators import make_zCDP_to_approxDP

    distance = SIGMA * math.sqrt(2 * rho)
    profile = make_zCDP_to_approxDP(_gaussian()).map(distance)  # type: ignore[no-untyped-call]
    return round(float(profile.epsilon(DELTA)), 1)


def _gaussian() -> Any:
    # OpenDP takes a second to import, and most commands never need it.
    from opendp import domains, measurements, metrics, mod

    mod.enable_features("contrib")
    counts = domains.vector_domain(domains.atom_domain(T=int))
    return measurements.make_gaussian(counts, metrics.l2_distance(T=float), scale=SIGMA)


def campus_threshold(departments: int, topics: int) -> int:
    """The lowest count at which noise alone is expected to make under 0.05 campus patterns in a release."""
    weights = {value: math.exp(-(value**2) / (2 * SIGMA**2)) for value in range(-40, 41)}
    threshold = _LOWEST_CAMPUS_THRESHOLD
    while True:
        reaches = sum(weight for value, weight in weights.items() if value >= threshold) / sum(weights.values())
        in_too_few = sum(
            math.comb(departments, few) * reaches**few * (1 - reaches) ** (departments - few)
            for few in range(CAMPUS_DEPARTMENTS)
        )
        if (1 - in_too_few) * topics < _FALSE_CAMPUS_PATTERNS:
            return threshold
        threshold += 1
