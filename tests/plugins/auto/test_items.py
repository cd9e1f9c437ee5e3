"""Planners choose among items, and use all that an item delivers."""

import numpy as np
import pytest

import costfa
from clinic import Lab
from worlds import auto, world


def panel(name, cost, **more):
    return {"cost": cost, "group": name, "discounted_cost": 0, **more}


def two_small_or_one_large(large):
    return {
        "a": [panel("A", 10), panel("AB", large)],
        "b": [panel("B", 10), panel("AB", large)],
    }


@pytest.mark.parametrize("orderer", [None, ["a", "b"]])
def test_the_large_panel_is_ordered_only_where_most_cases_would_need_both_small_ones(orderer):
    cases = world(1500, gaps={"a": 2.0, "b": 1.5})
    near = auto(two_small_or_one_large(12), error_cost=1000, orderer=orderer).fit(*cases)
    assert (near.step().items, near.step().price) == (["AB"], 12)
    far = auto(two_small_or_one_large(19), error_cost=200, orderer=orderer).fit(*cases)
    assert (far.step().items, far.step().price) == (["A"], 10)


def test_a_cheap_test_behind_a_dear_prerequisite_is_not_taken_for_cheap():
    gaps = {"gate": 0, "behind": 2, "open": 2}
    prices = {"gate": 20, "behind": {"cost": 1, "requires": "gate"}, "open": 5}
    assert auto(prices, error_cost=60).fit(*world(600, gaps=gaps)).step().items == ["open"]


def test_a_useless_prerequisite_is_bought_first_and_the_estimates_count_it():
    gaps = {"gate": 0, "behind": 3, "beside": 3}
    prices = {"gate": 2} | {name: {"cost": 1, "requires": "gate"} for name in ("behind", "beside")}
    model = auto(prices, error_cost=500).fit(*world(1000, gaps=gaps))
    new = world(2000, 1, gaps)[0]
    decided, stated = model.decide(new[[]], source=Lab(new)), model.summary()["estimates"]
    assert model.step().items == ["gate"]
    assert stated["mean_price"] == pytest.approx(decided.cost.mean(), rel=0.03)
    assert stated["mean_rounds"] == pytest.approx(decided.rounds.mean(), rel=0.03)
    down = model.step(unavailable=["gate"])
    assert (down.reason, down.cost) == ("unavailable", 0)


def test_independent_items_share_a_round():
    prices = {"a": 1, "b": panel("P", 1), "c": {"cost": 1, "requires": "a"}, "d": panel("P", 1)}
    X, y = world(50, gaps=dict.fromkeys("abcd", 1))
    model = costfa.CostAwareClassifier(prices, method="single-all").fit(X, y)
    assert (model.step().items, model.step().features) == (["a", "P"], ["a", "b", "d"])
    assert model.decide(X).rounds.tolist() == [2] * 50


@pytest.mark.parametrize(
    "settings",
    [
        {"error_cost": 100},
        {"error_cost": 100, "orderer": ["w0"]},
        {"method": "frugal", "error_cost": 100, "train_budget": 2500},
        {"method": "cfa", "confidence": 0.9},
        {"method": "fixed-subset", "error_cost": 100, "orderer": ["w0"], "learner": "logistic"},
    ],
    ids=str,
)
def test_every_value_of_a_panel_is_used(settings):
    gaps = {f"w{j}": 0.9 for j in range(8)}
    model = auto(dict.fromkeys(gaps, panel("P", 5)), **settings).fit(*world(800, gaps=gaps))
    new, truth = world(2000, 1, gaps)
    decided = model.decide(new[[]], source=(lab := Lab(new)))
    assert (lab.calls, set(decided.cost)) == (1, {5})
    assert np.mean(decided.label == truth) > 0.87  # all eight give 0.90, and five give 0.84


def test_of_a_value_that_two_panels_deliver_the_first_is_kept():
    prices = {"a": panel("A", 1), "shared": [panel("A", 1), panel("B", 5)], "b": panel("B", 5)}
    X, y = world(200, gaps={"a": 0.5, "shared": 0.5, "b": 2})
    model = costfa.CostAwareClassifier(prices, method="cascade-all", confidence=0.8).fit(X, y)
    asked = []

    def source(cases, features):
        asked.append(sorted(features))
        return X.loc[cases, features].assign(**{"shared": 99} if "b" in features else {})

    np.testing.assert_array_equal(model.decide(X[[]], source=source).proba, model.predict_proba(X))
    assert asked == [["a", "shared"], ["b", "shared"]]
