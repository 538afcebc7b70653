import statistics

import pytest

from aggregation import mechanism


def test_the_noise_has_the_spread_and_the_cost_that_the_docs_state():
    noise = mechanism.gaussian_noise()
    # OpenDP cannot be seeded. Each bound is more than six standard errors wide.
    draws = noise.add([0] * 4000)
    assert statistics.mean(draws) == pytest.approx(0, abs=0.2)
    assert statistics.stdev(draws) == pytest.approx(2, abs=0.15)
    assert noise.rho == pytest.approx(0.375)
    assert [mechanism.epsilon(0.375 * months) for months in (1, 12)] == [4.0, 17.8]


def test_the_campus_threshold_rises_with_the_number_of_departments():
    assert [mechanism.campus_threshold(departments, 200) for departments in (3, 10, 50, 100)] == [5, 5, 7, 7]
