"""Intervals and tests."""

import numpy as np
import pytest
from scipy import stats

from costfa._stats.intervals import corrected_t_test, estimate_share
from costfa.plugin import Proportion


def test_the_correction_widens_students_interval_by_the_overlap_of_training_sets():
    values = np.random.default_rng(0).normal(0.02, 0.03, 20)
    plain, widening = stats.ttest_1samp(values, 0), np.sqrt(1 + 20 / 9)
    found = corrected_t_test(np.append(values, np.nan), n_folds=10)
    assert found.high - found.low == pytest.approx(np.ptp(plain.confidence_interval()) * widening)
    assert found.p_value == pytest.approx(2 * stats.t.sf(plain.statistic / widening, 19))


def test_folds_that_agree_exactly_need_no_division():
    assert corrected_t_test(np.zeros(5), 5).p_value == 1
    assert corrected_t_test(np.ones(5), 5).p_value == 0
    assert np.isnan(corrected_t_test(np.array([1.0, np.nan]), 2).low)


@pytest.mark.parametrize("right", [0, 7, 12])
def test_wilsons_interval_is_scipys(right):
    expected = stats.binomtest(right, 12).proportion_ci(method="wilson")
    found = Proportion(right / 12, 12)
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=1e-7)


def test_finding_a_rare_class_in_every_fold_does_not_prove_a_recall_of_one():
    found = estimate_share(np.ones(5), n_folds=5, n_cases=5)
    assert found.low == pytest.approx(stats.binomtest(5, 5).proportion_ci(method="wilson").low)
    assert found.high == 1
