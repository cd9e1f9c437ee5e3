"""The orderer ``value-for-money``."""

import numpy as np
import pandas as pd

import costfa
from worlds import world


def ranked(prices, X, y):
    selector = costfa.CostAwareSelector(prices, orderer="value-for-money", learner="naive-bayes")
    selector.fit(X, y)
    return X.columns[np.argsort(selector.ranking_)].tolist(), selector.training_bill_


def test_features_come_by_what_they_tell_for_their_price_and_are_billed():
    X, y = world(600, gaps={"noise": 0, "dear": 2, "cheap": 1.5})
    order, bill = ranked({"noise": 0.1, "dear": 20, "cheap": 1}, X, y)
    assert order == ["cheap", "dear", "noise"]
    assert bill.bought.all()
    assert ranked({"noise": 0.1, "dear": 1, "cheap": 1}, X, y)[0] == ["dear", "cheap", "noise"]


def test_a_copy_of_a_feature_comes_after_one_that_tells_something_new():
    X, y = world(600, gaps={"first": 2, "second": 1.2})
    order, _ = ranked({"first": 1, "copy": 1.5, "second": 3}, X.assign(copy=X["first"]), y)
    assert order == ["first", "second", "copy"]


def test_a_pair_that_tells_only_together_comes_first():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 6)), columns=list("abcdef"))
    assert set(ranked(None, X, (X["c"] > 0) ^ (X["f"] > 0))[0][:2]) == {"c", "f"}
