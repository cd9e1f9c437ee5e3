"""The metrics, from outcomes that are written out by hand."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import recall_score, roc_auc_score

from costfa._stats.metrics import RATES, measure, roc_area
from costfa._stats.tallies import Tally, calibration
from handwritten import outcomes_of


def test_balanced_accuracy_skips_a_class_without_a_case():
    truth, given = [0] * 8 + [2] * 2, [0] * 6 + [1, 2, 2, 0]
    outcomes = outcomes_of(truth, given, n_classes=3)
    a, b, c = (RATES["recall"].estimate(outcomes, label) for label in range(3))
    accuracy, balanced = (measure(outcomes)[name] for name in ("accuracy", "balanced_accuracy"))
    recalls = recall_score(truth, given, labels=[0, 2], average=None)
    assert [a.value, c.value] == pytest.approx(recalls)
    assert balanced.value == pytest.approx(recalls.mean())
    assert np.isnan(b.value)
    assert accuracy.value == 0.7
    sizes = [each.n_cases for each in (accuracy, balanced, a, b, c)]
    assert sizes == [10, 4 / (1 / 8 + 1 / 2), 8, 0, 2]


def test_the_standard_error_of_the_auroc_is_the_bootstraps():
    rng = np.random.default_rng(0)
    truth = rng.random(300) < 0.3
    risk = stats.norm.cdf(rng.normal(truth)).round(1)
    draws = [roc_auc_score(truth[r], risk[r]) for r in rng.integers(300, size=(300, 300))]
    _, influence = roc_area(risk, truth, np.ones(300))
    assert np.linalg.norm(influence) == pytest.approx(np.std(draws), rel=0.15)


def test_tallies_of_two_halves_add_up_to_that_of_the_whole():
    outcomes = outcomes_of([0, 0, 1, 1, 1, 0], [0, 1, 1, 1, 0, 0], weights=[3, 1, 1, 2, 1, 1])
    halves = (outcomes.take(rows) for rows in (np.arange(3), np.arange(3, 6)))
    surest = Tally.pooled(calibration(half)[-1] for half in halves)
    assert (surest.weight, surest.mean_amount) == (9, 1)
    assert surest.share.value == pytest.approx(7 / 9)
