"""A stated share has an interval that allows for the number of cases."""

import numpy as np
import pytest
from scipy.stats import binomtest

from costfa.plugin import Proportion


@pytest.mark.parametrize(("right", "cases"), [(25, 25), (0, 7), (23, 25), (810, 1000)])
def test_the_interval_is_wilsons(right, cases):
    found = Proportion.of(np.arange(cases) < right)
    expected = binomtest(right, cases).proportion_ci(method="wilson")
    assert (found.value, found.low, found.high) == pytest.approx(
        (right / cases, expected.low, expected.high), abs=1e-6
    )


def test_uneven_weights_count_as_fewer_cases():
    found = Proportion.of(np.array([True, True, False, False]), np.array([3.0, 3, 1, 1]))
    assert (found.value, found.n_cases) == pytest.approx((0.75, 64 / 20))


def test_no_cases_say_nothing():
    found = Proportion.of(np.zeros(0, bool))
    assert (found.low, found.high) == (0, 1)
