"""Every accuracy that a comparison states has an interval that allows for the number of cases."""

import numpy as np
import pytest
from scipy import stats

import costfa
from comparing import QUICK
from costfa._stats.intervals import bonett_price, corrected_t_test, estimate_share
from costfa.plugin import Proportion

Y = np.arange(24) % 2
X = 10 * Y[:, None] + np.random.default_rng(0).normal(size=(24, 2))


def wilson_low(n_cases):
    return stats.binomtest(n_cases, n_cases).proportion_ci(method="wilson").low


@pytest.fixture(scope="module")
def faultless():
    return costfa.compare(X, Y, methods="cfa", confidence=0.9, repeats=2, **QUICK)


def test_no_error_in_24_cases_is_not_stated_as_certain(faultless):
    assert faultless.summary()["low_accuracy"][0] == pytest.approx(wilson_low(24))
    fold = faultless.results().iloc[0]
    assert fold["accuracy"] == fold["high_accuracy"] == 1
    assert fold["low_accuracy"] == fold["low_balanced_accuracy"] == pytest.approx(wilson_low(8))
    assert fold["low_recall_1"] == pytest.approx(wilson_low(4))
    text = " ".join(str(faultless).split())
    assert text.count("100.0%") == text.count("100.0% (86.2 to 100.0)") > 0


def test_settings_that_agree_on_24_cases_may_still_differ(faultless):
    change = faultless.paired("cfa", "buy everything")
    assert (change.mean, change.p_value) == (0, 1)
    assert -change.low == change.high == pytest.approx(1.96 * np.sqrt(2) / 26, rel=1e-4)


def test_folds_that_agree_get_bonett_and_prices_interval():
    found = bonett_price(corrected_t_test(np.full(3, 1 / 8), 3), n_cases=24)
    p, q = 4 / 26, 1 / 26
    margin = stats.norm.ppf(0.975) * np.sqrt((p + q - (p - q) ** 2) / 26)
    assert (found.low, found.high) == pytest.approx((p - q - margin, p - q + margin))
    assert found.p_value > 0.05


def test_a_class_that_only_one_fold_holds_has_an_interval():
    found = estimate_share(np.array([np.nan, 1, np.nan]), n_folds=3, n_cases=1)
    assert (found.low, found.high) == pytest.approx((wilson_low(1), 1))


def test_a_fixed_subset_describes_its_accuracy_with_an_interval():
    model = costfa.CostAwareClassifier(
        method="fixed-subset", orderer="cheapest-first", learner="naive-bayes"
    )
    found = model.fit(X, Y).summary()
    accuracy, bound = found["estimates"]["accuracy"], found["estimates"]["plan_on"]
    expected = {"value": 1, "low": wilson_low(24), "high": 1, "cases": 24}
    assert accuracy == pytest.approx(expected)
    assert bound == accuracy["low"]
    assert [each["mean_price"] for each in found["frontier"]] == [0, 1, 2]
    assert str(Proportion(1, 24)) in model.describe()
    assert f"{bound:.3f}" in model.describe()
