"""Copies among a source's values cannot be seen before buying, so the model keeps word of them."""

import math

import numpy as np
import pytest

import costfa
from clinic import PRICES, Lab, cfa, patients
from costfa.errors import CostfaWarning


def test_the_goal_counts_as_met_only_once_the_copies_are_grouped(tmp_path):
    X, y = patients(100)
    original = np.repeat(np.arange(100), 4)
    X, y = X.iloc[original].reset_index(drop=True), y[original]
    model = cfa(method="single-all", confidence=0.6, train_budget=math.inf)
    with pytest.warns(CostfaWarning, match="copies"):
        model.fit(X[[]], y, source=Lab(X))
    costfa.save(model, tmp_path / "m")
    assert not costfa.load(tmp_path / "m").goal_met_
    assert model.fit(X[[]], y, source=Lab(X), groups=original).goal_met_


def test_no_accuracy_is_stated_even_for_a_new_goal():
    X, y = patients(100)
    original = np.repeat(np.arange(100), 4)
    X, y = X.iloc[original].reset_index(drop=True), y[original]
    given = {"learner": "logistic", "orderer": "cheapest-first", "train_budget": math.inf}
    model = costfa.CostAwareClassifier(PRICES, method="fixed-subset", **given)
    with pytest.warns(CostfaWarning, match="copies"):
        model.fit(X[[]], y, source=Lab(X))
    with pytest.warns(CostfaWarning, match="copies"):
        assert model.with_goal(error_cost=500).summary()["estimates"] is None
    with pytest.warns(CostfaWarning, match="copies"):
        selector = costfa.CostAwareSelector(PRICES, **given).fit(X[[]], y, source=Lab(X))
    assert np.isnan(selector.cv_accuracy_).all()
