"""What ``auto`` buys for new cases, within hard limits, and from awkward training cases."""

import numpy as np
import pandas as pd
import pytest

from clinic import Lab
from costfa.errors import CostfaWarning
from repeats import usually
from worlds import PRICES, auto, frugal, heard, shares_bought, world


def test_a_feature_over_max_cost_is_passed_over_for_one_that_fits():
    gaps, prices = {"scan": 4, "blood": 1.5, "urine": 1.5}, {"scan": 6, "blood": 3, "urine": 2}
    model = auto(prices, error_cost=1000, max_cost=5).fit(*world(500, gaps=gaps))
    new, truth = world(2000, 1, gaps)
    decisions = model.decide(new)
    assert decisions.cost.max() == 5
    assert not decisions.bought[:, 0].any()
    assert (decisions.label == truth).mean() > 0.83  # one feature alone gives 0.77
    assert "cost_cap" in decisions.reason


@pytest.mark.parametrize("max_rounds", [0, 1, 2, None])
def test_no_case_waits_more_often_than_max_rounds(max_rounds):
    gaps = dict.fromkeys("abcd", 1.5)
    prices = {name: {"cost": 1, "delayed": True} for name in gaps}
    model = auto(prices, error_cost=200, max_rounds=max_rounds).fit(*world(500, gaps=gaps))
    new, truth = world(1000, 1, gaps)
    lab = Lab(new)
    decisions = model.decide(new[[]], source=lab)
    waits = np.bincount([case for cases, _ in lab.filled for case in cases], minlength=1).max()
    assert waits > 2 if max_rounds is None else waits == max_rounds
    if max_rounds != 0:  # several features must share a wait: two alone give 0.86
        assert (decisions.label == truth).mean() > 0.88


def test_a_feature_whose_fee_is_paid_is_preferred_to_its_twin_with_a_lower_list_price():
    def table(n, seed):
        X, y = world(n, seed, {"first": 2.2, "same_draw": 1.5})
        return X.assign(elsewhere=X["same_draw"]), y

    in_draw = {"cost": 10, "group": "draw", "discounted_cost": 1}
    prices = {"first": in_draw, "same_draw": in_draw, "elsewhere": 8}
    decisions = auto(prices, error_cost=300).fit(*table(800, 0)).decide(table(1000, 1)[0])
    first, same_draw, elsewhere = decisions.bought.T
    assert not elsewhere.any()
    assert (first & same_draw).mean() > 0.3
    np.testing.assert_array_equal(decisions.cost, 9 * (first | same_draw) + first + same_draw)


def test_useless_features_are_not_bought_even_when_nearly_free():
    gaps = {"blood": 1.5, "scan": 2} | {f"noise{j}": 0 for j in range(5)}
    cases, new = world(800, gaps=gaps), world(1000, 1, gaps)[0]
    prices = dict.fromkeys(gaps, 5) | {"scan": 10}
    shares = shares_bought(auto(prices, error_cost=2000).fit(*cases), new)
    assert {name for name, share in shares.items() if share} == {"blood", "scan"}
    prices = dict.fromkeys(gaps, 0.1) | {"blood": 5, "scan": 10}
    shares = shares_bought(auto(prices, error_cost=2000).fit(*cases), new)
    assert sum(share for name, share in shares.items() if "noise" in name) == 0


@pytest.mark.parametrize("seed", range(usually(1, sweep=3)))
def test_features_too_weak_to_show_alone_are_bought_where_errors_are_dear(seed):
    gaps = {"blood": 1} | {f"weak{j}": 0.25 for j in range(30)}
    model = auto(dict.fromkeys(gaps, 1), error_cost=10_000).fit(*world(600, seed, gaps))
    new, truth = world(5000, 9, gaps)
    # All of them, rightly weighed, give 0.80; blood with ten others gives 0.74.
    assert (model.predict(new) == truth).mean() > 0.76


@pytest.mark.parametrize("blur", [0, 0.5])
@pytest.mark.parametrize("seed", range(usually(1, sweep=4)))
def test_a_dear_copy_is_not_bought_even_for_cases_that_stay_unsure(seed, blur):
    X, y = world(2000, seed, {"age": 1.2, "blood": 0.8, "urine": 0.4, "noise": 0})
    X["copy"] = X["age"] + blur * np.random.default_rng(9).normal(size=len(X))
    with pytest.warns(CostfaWarning, match="never reach"):
        model = auto([1, 2, 3, 3, 50], confidence=0.9).fit(X[:1000], y[:1000])
    shares = shares_bought(model, X[1000:])
    assert shares["blood"] > 0.5
    assert shares["copy"] == 0


def test_features_that_tell_only_together_are_found():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(1600, 8)), columns=list("abcdefgh"))
    y = (X["c"] > 0) ^ (X["f"] > 0)
    decisions = auto(None, error_cost=50).fit(X[:600], y[:600]).decide(X[600:])
    assert (decisions.label == y[600:]).mean() > 0.95
    assert decisions.cost.mean() < 2.3


def test_a_dear_decisive_feature_is_not_put_behind_many_cheap_weak_ones():
    gaps = {f"weak{j}": 0.2 for j in range(12)} | {"scan": 6}
    prices = dict.fromkeys(gaps, 2) | {"scan": 30}
    new, truth = world(1000, 1, gaps)
    decisions = auto(prices, error_cost=1000).fit(*world(600, gaps=gaps)).decide(new)
    assert (decisions.label == truth).mean() > 0.99
    assert decisions.cost.mean() < 32


def test_values_on_file_are_used_for_cases_that_would_have_stopped_without_them():
    model = auto(error_cost=40).fit(*world(600))
    new, truth = world(1000, 1)
    lab = Lab(new)
    decisions = model.decide(new, source=lab)
    assert (lab.calls, decisions.cost.max()) == (0, 0)
    assert (decisions.label == truth).mean() > 0.94 > 0.92 > (model.predict(new) == truth).mean()


def test_a_value_on_file_is_used_though_the_goal_would_never_buy_it():
    model = auto(error_cost=10).fit(*world(600))
    new, truth = world(1000, 1)
    assert not shares_bought(model, new)["scan"]
    decisions = model.decide(new, source=Lab(new))
    assert (decisions.label == truth).mean() > 0.94
    assert model.step(on_file=new.iloc[0].to_dict()).confidence == decisions.confidence[0]


@pytest.mark.parametrize("seed", range(5))
def test_a_feature_that_picks_out_a_handful_of_rare_cases_is_not_taken_for_noise(seed):
    y = np.arange(100) % 20 == 0
    X = np.random.default_rng(seed).normal(0, 0.05, (100, 2)) + np.outer(y, [0, 1])
    assert (auto([0, 1], error_cost=500).fit(X, y).predict(X) == y).all()


AWKWARD = {
    "two cases": (world(2)[0], ["a", "b"]),
    "five cases": (world(5)[0], list("ababa")),
    "a class each": (world(4)[0], list("abcd")),
    "one rare case": (world(60)[0], ["a"] * 59 + ["b"]),
    "a rare third class": (world(61)[0], [*world(60)[1], "b"]),
    "constant": (world(30)[0] * 0, list("ab") * 15),
    "blank": (world(30)[0].assign(age=np.nan, scan=np.nan), list("ab") * 15),
}


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("method", [auto, frugal])
@pytest.mark.filterwarnings("ignore:Some values are far")
def test_awkward_cases_give_a_model_that_decides_and_certifies_nothing(method, name):
    X, y = AWKWARD[name]
    limit = {"train_budget": 300} if method is frugal else {}
    model, said = heard(method(min_recall={"b": 0.9}, **limit).fit, X, y)
    assert not model.goal_met_
    assert "More cases are needed" in said
    for goal in ({}, {"budget": 2}, {"confidence": 0.9}):
        moved = heard(model.with_goal, **goal)[0]
        decisions = moved.decide(world(20, 1)[0])
        np.testing.assert_allclose(decisions.proba.sum(axis=1), 1)
        assert set(decisions.label) <= set(y)
        assert "nan" not in moved.describe()


def test_a_train_budget_too_small_for_two_classes_buys_nothing():
    with pytest.warns(CostfaWarning) as said:
        model = auto(PRICES, train_budget=12).fit(*world(100))
    assert "nothing is bought" in str(said[-1].message)
    assert model.training_bill_.total == 0
