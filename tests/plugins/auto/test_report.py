"""``describe`` is true to what ``decide`` does."""

import json

import numpy as np
import pytest

from worlds import auto, estimates, world

NEW, TRUTH = world(4000, seed=1)


@pytest.fixture(scope="module")
def model():
    return auto().fit(*world(1400))


def test_the_estimates_and_shares_hold_for_new_cases(model):
    price, accuracy, error = estimates(model)
    decisions = model.decide(NEW)
    assert price == pytest.approx(decisions.cost.mean(), rel=0.1)
    assert accuracy == pytest.approx((decisions.label == TRUTH).mean(), abs=3 * error)
    assert 1 < error / np.sqrt(accuracy * (1 - accuracy) / 1400) < 1.5, "it allows for selection"
    for stage in model.summary()["stages"]:
        stopped = (decisions.bought == NEW.columns.isin(stage["knowing"])).all(axis=1)
        assert stage["stop"] == pytest.approx(stopped.mean(), abs=0.04)


def test_each_line_of_the_frontier_is_what_with_goal_gives(model):
    lines = json.loads(json.dumps(model.summary(), allow_nan=False))["frontier"]
    assert len(lines) > 4
    for line in lines[::2]:
        stated = model.with_goal(error_cost=line["error_cost"]).summary()["estimates"]
        assert stated["mean_price"] == pytest.approx(line["mean_price"])
        assert stated["accuracy"] == line["accuracy"]


def test_an_answer_that_is_not_the_likeliest_label_is_explained(model):
    words = model.with_goal(error_cost={"sick": 90, "well": 10}).describe()
    assert "The answer is sick if its probability is at least 0.1, and otherwise well." in words
    assert "The answer is" not in model.describe()


def test_a_few_cases_without_an_error_are_not_stated_as_certainty():
    X, y = world(25, gaps={"blood": 30})
    _, accuracy, error = estimates(auto(None).fit(X, y))
    assert accuracy == 1
    assert 2 * 1.96 * error == pytest.approx(1 - 25 / (25 + 1.96**2), abs=0.001)
