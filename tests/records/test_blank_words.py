"""A word such as "not done" among a test's results is a blank, and shows nobody's label."""

import math

import numpy as np
import pandas as pd
import pytest

import costfa
from costfa.errors import CostfaWarning, DataError
from worlds import auto, heard

N = 600
_RNG = np.random.default_rng(3)
Y = _RNG.random(N) < 0.4
RESULTS = np.where(_RNG.random(N) < np.where(Y, 0.65, 0.35), "pos", "neg")
TESTED = _RNG.random(N) < np.where(Y, 0.95, 0.15)
AGE = _RNG.normal(size=N)
PRICES = {"age": 0, "culture": 2}
QUICK = {"method": "single-all", "learner": "naive-bayes", "confidence": 0.5, "random_state": 0}


def records(word, dtype=object):
    culture = pd.Series(RESULTS, dtype=object).where(TESTED, word).astype(dtype)
    return pd.DataFrame({"age": AGE, "culture": culture})


@pytest.mark.parametrize(
    ("word", "dtype"),
    [("NA", object), ("n/a", "str"), ("Unknown", object), ("Not done", "category")],
)
def test_the_model_is_that_of_real_blanks(word, dtype, tmp_path):
    with pytest.warns(CostfaWarning, match=f"predicts the label.*{word}.*not_ordered"):
        model = auto(PRICES, **QUICK).fit(records(word, dtype), Y)
    expected = heard(auto(PRICES, **QUICK).fit, records(None), Y)[0].predict_proba(records(None))
    costfa.save(model, tmp_path / "model")
    for each in (model, costfa.load(tmp_path / "model")):
        assert (each.predict_proba(records(word, dtype)) == expected).all()


def test_it_earns_no_certificate_until_it_is_declared_a_result():
    goal = {"learner": "logistic", "min_accuracy": 0.78, "random_state": 0}
    assert not heard(auto(PRICES, **goal).fit, records("not done"), Y)[0].goal_met_
    assert auto(PRICES, schema={"not_ordered": []}, **goal).fit(records("not done"), Y).goal_met_


def test_a_declared_category_and_a_free_column_keep_their_words():
    for prices, schema in [(PRICES, {"categorical": "culture"}), ({"age": 1, "culture": 0}, None)]:
        model = auto(prices, schema=schema, **QUICK).fit(records("NA"), Y)
        assert "NA" in model._fitted().columns[1].categories


def test_a_test_that_was_not_done_is_not_billed(command):
    records("not done").assign(y=Y).to_csv("data.csv", index=False)
    pd.Series(PRICES, name="cost").rename_axis("feature").to_csv("costs.csv")
    fit = "fit", "data.csv", "--target", "y", "--prices", "costs.csv", "--method", "single-all"
    ran = command(*fit, "--learner", "naive-bayes", "--not-ordered", "all", "--out", "model")
    assert ran.code == 0, ran.err
    assert costfa.load("model").training_bill_.total == 2 * TESTED.sum()


@pytest.mark.parametrize("word", ["not done", "unknown"])
def test_with_a_source_the_user_says_whether_to_buy_it(word):
    def lab(cases, features):
        return pd.DataFrame({"culture": RESULTS[cases]}, index=cases)

    def fit(**schema):
        model = auto(PRICES, schema=schema, train_budget=math.inf, **QUICK)
        return model.fit(records(word), Y, source=lab)

    with pytest.raises(DataError, match="nobody ordered"):
        fit()
    assert fit(missing={"culture": [word]}).training_bill_.total == 2 * (~TESTED).sum()
    assert fit(not_ordered=[]).training_bill_.total == 0
