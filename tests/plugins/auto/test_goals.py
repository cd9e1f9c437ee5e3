"""``error_cost``, ``budget``, ``confidence``, no goal, and moving between them."""

from unittest import mock

import numpy as np
import pytest
from scipy.stats import norm

from clinic import assert_same_decisions
from costfa.errors import CostfaWarning
from costfa_plugins.learners.auto.stacking import AutoLearner, TunedStack
from worlds import GAPS, auto, recall, shares_bought, world

NEW, TRUTH = world(6000, seed=1)


@pytest.fixture(scope="module")
def model():
    return auto().fit(*world(1400))


def least_error(*names):
    return norm.cdf(-np.linalg.norm([GAPS[name] for name in names]) / 2)


@pytest.mark.parametrize("error_cost", [2, 30, 100, 500])
def test_an_error_cost_does_as_well_as_the_best_fixed_features_could(model, error_cost):
    moved = model.with_goal(error_cost=error_cost)
    decisions = moved.decide(NEW)
    fixed = {("age",): 0, ("age", "blood"): 1, ("age", "blood", "scan"): 11}
    best = min(price + error_cost * least_error(*names) for names, price in fixed.items())
    assert decisions.cost.mean() + error_cost * (decisions.label != TRUTH).mean() < 1.08 * best
    assert moved.goal_met_


def test_a_dear_miss_moves_both_the_label_and_who_is_tested_further(model):
    even = model.with_goal(error_cost=30).decide(NEW)
    wary = model.with_goal(error_cost={"sick": 300, "well": 30}).decide(NEW)
    np.testing.assert_array_equal(wary.label == "sick", wary.proba[:, 0] > 1 / 11)
    np.testing.assert_array_equal(
        wary.confidence, np.where(wary.label == "sick", *wary.proba.T), "of the label returned"
    )
    assert recall(wary.label, TRUTH) > 0.97 > recall(even.label, TRUTH)
    seems_well = even.proba[:, 0] < 0.3
    assert wary.cost[seems_well].mean() > even.cost[seems_well].mean() + 1


def test_a_matrix_buys_only_to_part_the_classes_whose_confusion_is_dear():
    X, y = world(900, gaps={"blood": 5, "scan": 0})
    kind = np.random.default_rng(7).random(len(y)) < 0.5
    X["scan"] += 5 * kind
    y = np.where(y == "well", "well", np.where(kind, "viral", "bacterial"))
    model = auto({"blood": 1, "scan": 10}).fit(X[:600], y[:600])
    for mix_up, scanned in [(2, 0), (200, 1)]:
        costs = {
            "bacterial": {"viral": mix_up, "well": 200},
            "viral": {"bacterial": mix_up / 2, "well": 200},
            "well": {"bacterial": 100, "viral": 100},
        }
        decisions = model.with_goal(error_cost=costs).decide(X[600:])
        matrix = np.array([[0, mix_up, 200], [mix_up / 2, 0, 200], [100, 100, 0]])
        cheapest = model.classes_[(decisions.proba @ matrix).argmin(axis=1)]
        np.testing.assert_array_equal(decisions.label, cheapest)
        assert decisions.bought[y[600:] != "well", 1].mean() == pytest.approx(scanned, abs=0.05)
        assert decisions.bought[y[600:] == "well", 1].mean() < 0.1


@pytest.mark.parametrize("budget", [0, 0.4, 2, 4])
def test_a_budget_is_kept_on_new_cases_and_is_put_to_use(model, budget):
    moved = model.with_goal(budget=budget)
    assert 0.8 * budget <= moved.decide(NEW).cost.mean() <= 1.1 * budget
    assert moved.goal_met_


@pytest.mark.parametrize("seed", range(3))
def test_a_budget_is_kept_where_crowds_of_cases_have_the_same_values(seed):
    X, y = world(6800, seed)
    X = (np.array(list(GAPS.values())) / 2 < X).astype(int)
    model = auto().fit(X[:800], y[:800])
    prices = {b: model.with_goal(budget=b).decide(X[800:]).cost.mean() for b in (0.7, 2, 4, 7, 12)}
    assert all(price <= 1.1 * budget for budget, price in prices.items()), prices
    assert prices[12] > 1


@pytest.mark.parametrize("confidence", [0.8, 0.95])
def test_confidence_is_reached_by_those_that_stop_and_is_true(model, confidence):
    decisions = model.with_goal(confidence=confidence).decide(NEW)
    stopped, right = decisions.reason == "confident", decisions.label == TRUTH
    np.testing.assert_array_equal(stopped, decisions.confidence >= confidence)
    assert set(decisions.reason[~stopped]) == {"no_more_features"}
    assert right[stopped].mean() >= confidence
    assert decisions.confidence.mean() == pytest.approx(right.mean(), abs=0.015)
    assert decisions.cost.min() < 11


def test_a_confidence_out_of_reach_is_a_goal_not_met():
    X, y = world(300, gaps={"age": 0.5, "blood": 0.5, "scan": 0.5})
    with pytest.warns(CostfaWarning, match=r"not met.*never reach a confidence of 0\.99"):
        model = auto(confidence=0.99).fit(X, y)
    assert not model.goal_met_
    assert "The goal is not met" in model.describe()
    assert model.with_goal(error_cost=10).goal_met_


def test_no_goal_is_as_accurate_as_every_feature_for_less(model):
    decisions = model.decide(NEW)
    assert (decisions.label != TRUTH).mean() < least_error(*GAPS) + 0.02
    assert decisions.cost.mean() < 11
    assert model.goal_met_


def test_no_goal_spares_a_dear_feature_where_a_cheap_one_leaves_no_doubt():
    gaps = {"blood": 4, "scan": 4}
    new, truth = world(4000, 1, gaps)
    decisions = auto({"blood": 1, "scan": 10}).fit(*world(1000, gaps=gaps)).decide(new)
    assert (decisions.label == truth).mean() > 0.99  # either alone gives 0.977
    assert decisions.cost.mean() < 4


def test_errors_that_cost_nothing_are_worth_no_purchase(model):
    shares = shares_bought(model.with_goal(error_cost=0), NEW)
    assert shares["blood"] == shares["scan"] == 0


@pytest.mark.parametrize(
    "goal", [{"error_cost": {"sick": 90, "well": 20}}, {"budget": 3}, {"confidence": 0.9}, {}]
)
def test_with_goal_equals_a_fresh_fit_and_fits_no_learner(goal):
    X, y = world(250)
    model = auto(error_cost=5).fit(X, y)
    before = model.decide(NEW[:500])
    with (
        mock.patch.object(TunedStack, "fit", side_effect=AssertionError),
        mock.patch.object(AutoLearner, "cross_fit", side_effect=AssertionError),
    ):
        moved = model.with_goal(**goal)
    fresh = auto(**goal).fit(X, y)
    assert_same_decisions(moved.decide(NEW[:500]), fresh.decide(NEW[:500]))
    assert moved.describe() == fresh.describe()
    assert_same_decisions(model.decide(NEW[:500]), before)
