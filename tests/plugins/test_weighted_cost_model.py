import math

import numpy as np
import pandas as pd
import pytest

import costfa
from costfa.errors import DataError, SettingError

PRICES = """\
feature,cost,group,discounted_cost,days,side_effects
alt,8.9,blood,6.9,0.1,1
ast,8.9,blood,6.9,0.2,1
biopsy,150,,,5,3.5
age,0,,,0,0
"""
X = pd.DataFrame(
    np.random.default_rng(0).normal(size=(20, 4)), columns=["alt", "ast", "biopsy", "age"]
)
y = np.arange(20) % 2


def weighted(tmp_path, weights, text=PRICES, **settings):
    (tmp_path / "prices.csv").write_text(text)
    model = {"name": "weighted", "weights": weights}
    settings = {"method": "single-all", "confidence": 0.5, **settings}
    return costfa.CostAwareClassifier(tmp_path / "prices.csv", cost_model=model, **settings)


@pytest.mark.parametrize(
    ("weights", "each"),
    [
        ({}, [8.9, 6.9, 150, 0]),
        ({"days": 10, "side_effects": 2}, [11.9, 10.9, 207, 0]),
        ({"cost": 0.5, "days": 10}, [5.45, 5.45, 125, 0]),
        ({"cost": 0, "days": 3}, [0.3, 0.6, 15, 0]),
    ],
)
def test_the_price_is_the_weighted_sum_with_the_fee_paid_once(weights, each, tmp_path):
    classifier = weighted(tmp_path, weights).fit(X, y)
    costfa.save(classifier, tmp_path / "m.costfa")
    for model in (classifier, costfa.load(tmp_path / "m.costfa")):
        assert list(model.decide(X[:1]).bill.by_feature.values()) == each


def test_the_fee_may_be_paid_each_round(tmp_path):
    classifier = weighted(tmp_path, {}, method="cfa", orderer=["alt", "ast"], confidence=1)
    classifier.set_params(cost_model={"name": "weighted", "weights": {"days": 10}, "fee": "round"})
    with pytest.warns(costfa.errors.CostfaWarning, match="goal is not met"):
        assert classifier.fit(X, y).decide(X[:1]).cost[0] == 20.8


def test_a_decimal_comma_is_read_in_every_column(tmp_path):
    text = PRICES.replace(",", ";").replace(".", ",")
    assert weighted(tmp_path, {"days": 10}, text).fit(X, y).decide(X[:1]).cost[0] == 218.8


@pytest.mark.parametrize(
    ("weights", "cell", "error", "words"),
    [
        ({"day": 1}, "5", SettingError, "'day'.*Did you mean 'days'"),
        ({"money": 1}, "5", SettingError, "'money'.*choose from 'cost', 'days'"),
        ({"days": -1}, "5", SettingError, "weight of 'days' is -1"),
        ({"days": math.nan}, "5", SettingError, "weight of 'days' is nan"),
        ({"days": True}, "5", SettingError, "weight of 'days' is True"),
        ([1, 2], "5", SettingError, "'weights'.*Give a dict"),
        ({"days": 1}, "", DataError, "'days' of 'biopsy' is blank"),
        ({"days": 1}, "3-7", DataError, "'days' of 'biopsy' is '3-7'"),
        ({"days": 1}, "-2", DataError, "'days' of 'biopsy' is '-2'"),
    ],
)
def test_a_bad_weight_or_column_is_named_before_any_purchase(weights, cell, error, words, tmp_path):
    calls = []
    text = PRICES.replace(",,,5,", f",,,{cell},")
    classifier = weighted(tmp_path, weights, text, train_budget=math.inf)
    with pytest.raises(error, match=words):
        classifier.fit(X[[]], y, source=lambda *asked: calls.append(asked))
    assert not calls
