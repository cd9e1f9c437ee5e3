"""``goda``, ``avid`` and ``afa-utility`` buy selectively to train, and everything to predict."""

import numpy as np
import pytest

from clinic import Lab
from worlds import auto, heard, world

GAPS, PRICES = {"age": 1.5, "lab": 2.0, "noise": 0}, {"age": 0, "lab": 5, "noise": 5}
X, Y = world(600, gaps=GAPS)
NEW, TRUTH = world(1000, seed=1, gaps=GAPS)


def fitted(method, on_file=X[["age"]], budget=1500):
    lab = Lab(X)
    return auto(PRICES, method=method, train_budget=budget).fit(on_file, Y, source=lab), lab


@pytest.mark.parametrize("method", ["goda", "avid", "afa-utility"])
def test_it_learns_from_a_source_within_the_budget(method):
    model, lab = fitted(method)
    assert model.training_bill_.total == 5 * len(lab.sold) <= 1500
    decided = model.decide(NEW)
    assert decided.bought.all()
    if method != "goda":  # Its complete cases are mostly those that age misleads on.
        assert np.mean(decided.label == TRUTH) > 0.8


@pytest.mark.parametrize("method", ["goda", "avid"])
def test_the_model_is_that_of_the_complete_cases(method):
    model, lab = fitted(method)
    rows = sorted({case for case, _ in lab.sold})
    peer = auto(PRICES, method="single-all").fit(X.iloc[rows], Y[rows])
    expected, _ = heard(peer.predict_proba, NEW)  # It saw selected cases only, and may see drift.
    np.testing.assert_allclose(model.predict_proba(NEW), expected)


def test_goda_completes_cases_that_the_values_on_file_get_wrong():
    _, lab = fitted("goda")
    wrong = (X["age"] > 0.75) != (Y == "sick")
    assert wrong[lab.filled[-1][0]].mean() > 2 * wrong.mean()


def test_avid_completes_the_cases_that_lack_the_most():
    on_file = X.assign(lab=np.nan, noise=X["noise"][:300])
    _, lab = fitted("avid", on_file)
    assert np.mean([case >= 300 for cases, _ in lab.filled[2:] for case in cases]) > 0.7


def test_afa_utility_buys_more_of_the_feature_that_tells():
    model, _ = fitted("afa-utility")
    _, telling, noise = model.training_bill_.bought.sum(axis=0)
    assert telling > 2 * noise
