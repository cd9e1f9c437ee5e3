"""What ``frugal`` buys for training, and what it may then claim."""

import math
import warnings

import numpy as np
import pytest

import costfa
from clinic import Lab
from costfa.errors import CostfaWarning
from studying import answers, quietly, serve
from worlds import PRICES, estimates, frugal, heard, recall, world

X, Y = world(3000, sick=0.15)
NEW, TRUTH = world(8000, seed=1, sick=0.15)


@pytest.mark.parametrize(
    "goal",
    [{}, {"budget": 2}, {"confidence": 0.95}, {"min_accuracy": 0.9}, {"min_recall": {"sick": 0.7}}],
    ids=str,
)
def test_each_goal_is_met_within_the_budget_and_honestly_estimated(goal):
    lab = Lab(X)
    model = frugal(train_budget=8000, **goal).fit(X[[]], Y, source=lab)
    assert 1 < np.bincount([case for cases, _ in lab.filled for case in cases]).max() <= 5
    assert 0.9 * 8000 < sum(PRICES[name] for _, name in lab.sold) <= 8000
    assert model.goal_met_
    decisions = model.decide(NEW)
    right = decisions.label == TRUTH
    assert right.mean() > goal.get("min_accuracy", 0.88)
    assert recall(decisions.label, TRUTH) >= goal.get("min_recall", {"sick": 0.5})["sick"]
    assert decisions.cost.mean() <= 1.15 * goal.get("budget", 8)
    price, accuracy, error = estimates(model)
    assert accuracy == pytest.approx(right.mean(), abs=3 * error + 0.003)
    assert price == pytest.approx(decisions.cost.mean(), rel=0.25)
    sick_share = decisions.proba[:, 0].mean()
    assert sick_share == pytest.approx(0.15, abs=0.02), "though the sick were drawn more"
    scanned = model.training_bill_.bought[:, list(model.feature_names_in_).index("scan")]
    assert (Y[scanned] == "sick").mean() > 0.22


def test_values_on_file_are_free_and_are_learnt_from():
    lab, on_file = Lab(X), X.assign(scan=X["scan"].where(X.index < 600))
    model = frugal(error_cost=500, train_budget=300).fit(on_file, Y, source=lab)
    assert all(name == "scan" and case >= 600 for case, name in lab.sold)
    assert model.training_bill_.total == 10 * len(lab.sold) <= 300
    assert (model.predict(NEW) == TRUTH).mean() > 0.96  # without the scan, 0.89 at best


def test_a_table_wholly_on_file_needs_no_budget():
    lab = Lab(X)
    model = frugal(error_cost=500, train_budget=0).fit(X[:500], Y[:500], source=lab)
    assert lab.calls == 0
    assert (model.predict(NEW) == TRUTH).mean() > 0.96


def test_few_future_cases_stop_training_early():
    bills = [
        frugal(future_cases=future, error_cost=100, train_budget=math.inf)
        .fit(X[:1200], Y[:1200])
        .training_bill_.total
        for future in (100, 5000, None)
    ]
    assert bills[0] < bills[1] / 3
    assert bills[1] < bills[2] == 1200 * 11


@pytest.mark.parametrize(
    ("train_budget", "message", "bought"),
    [(10, "too small to learn anything", {"age"}), (150, "left out: scan", {"age", "blood"})],
)
def test_what_the_budget_cannot_do_is_said_before_the_first_purchase(train_budget, message, bought):
    lab, model = Lab(X), frugal(train_budget=train_budget)
    with warnings.catch_warnings(action="error"), pytest.raises(CostfaWarning, match=message):
        model.fit(X[[]], Y, source=lab)
    assert lab.calls == 0
    heard(model.fit, X[[]][:500], Y[:500], source=lab)
    assert {name for _, name in lab.sold} == bought
    assert model.decide(NEW).cost.max() <= sum(PRICES[name] for name in bought)


def test_an_accuracy_out_of_reach_is_not_certified_by_the_easy_cases_on_file():
    cases, y = world(2000, gaps={"blood": 0.8})
    easy = (cases["blood"] > 0.4) == (y == "sick")
    model = frugal({"blood": 1}, min_accuracy=0.75, train_budget=300)
    heard(model.fit, cases.where(easy & (cases.index < 800), axis=0), y, source=Lab(cases))
    assert not model.goal_met_, "no policy is more than 0.66 accurate"


def test_a_study_needs_five_orders_at_most(tmp_path):
    gaps = {"age": 0.3, "urine": 1.6, "blood": 1.6, "x-ray": 1.5, "scan": 2}
    prices = {"age": 0, "urine": 1, "blood": 3, "x-ray": 9, "scan": 30}
    cases, y = world(700, gaps=gaps)
    settings = {"prices": prices, "method": "frugal", "train_budget": 9000, "min_accuracy": 0.8}
    orders = serve(costfa.Study.create(tmp_path, cases[[]], y, **settings), cases)
    assert 3 <= len(orders) <= 5


def test_cancelled_values_cost_nothing_and_are_not_ordered_again(tmp_path):
    settings = {"prices": PRICES, "method": "frugal", "train_budget": 2000, "error_cost": 200}
    with quietly():
        study = costfa.Study.create(tmp_path, X[["age"]][:600], Y[:600], **settings)
        ordered, delivered = [], []
        while order := study.ask():
            lost = [line for line in order if line.id % 7 == 0]
            ordered += [(line.id, line.feature) for line in order]
            delivered += (kept := [line for line in order if line.id % 7])
            if kept:
                study.tell(answers(X, kept))
            if lost:
                study.cancel(lost)
    assert len(set(ordered)) == len(ordered) > len(delivered)
    assert study.status().spent == sum(PRICES[line.feature] for line in delivered) <= 2000
    assert (costfa.load(study.status().result).predict(NEW) == TRUTH).mean() > 0.94


def test_a_raised_budget_buys_nearly_all_that_the_smaller_one_did():
    small, large = (
        frugal(error_cost=200, train_budget=budget).fit(X[:1400], Y[:1400]).training_bill_
        for budget in (2000, 4000)
    )
    assert ((small.bought & ~large.bought) @ list(PRICES.values())).sum() < 0.1 * small.total


def test_a_feature_that_matters_for_few_cases_is_found():
    def cases(n, seed):
        chances = np.repeat([0.5, 0.03, 0.3], [3, 2, 7])
        flags = np.random.default_rng(seed).random((n, 12)) < chances
        return flags.astype(float), (flags[:, :3].sum(axis=1) >= 2) ^ flags[:, 3:5].any(axis=1)

    prices = [1, 1, 1, 5, 5] + [20] * 7
    model = frugal(prices, error_cost=1000, train_budget=150 * sum(prices)).fit(*cases(1500, 0))
    new, truth = cases(3000, 1)
    useful = model.training_bill_.bought[:, :5].all(axis=1)
    assert useful.sum() > 3 * 150, "the money goes to the features that matter"
    assert np.mean(model.predict(new) == truth) > 0.975  # without one of the two, at most 0.97
