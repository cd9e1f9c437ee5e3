"""``min_accuracy`` and ``min_recall``."""

import re
from unittest import mock

import numpy as np
import pytest
from scipy.stats import binomtest

from clinic import Lab, assert_same_decisions
from costfa._certify.constraints import Constraint
from costfa.errors import CostfaWarning
from costfa.plugin import HoldOut, Proportion
from repeats import some
from worlds import auto, frugal, heard, recall, world

NEW, TRUTH = world(6000, seed=1, sick=0.25)


def fitted_with_held_out(model, X, y, **options):
    with mock.patch.object(HoldOut, "test", autospec=True, side_effect=HoldOut.test) as spy:
        heard(model.fit, X, y, **options)
    return model, spy.call_args.args[0].rows


@pytest.mark.parametrize(("least", "risk"), [(0.5, 0.05), (0.9, 0.05), (0.8, 0.3), (0.97, 0.01)])
def test_passes_is_the_exact_one_sided_binomial_test(least, risk):
    for cases in (1, 28, 29, 200):
        for right in {0, *range(cases // 2, cases + 1)}:
            expected = binomtest(right, cases, least, "greater").pvalue <= risk
            assert Constraint(least).passes(Proportion(right / cases, cases), risk) == expected
    needed = Constraint(least).cases_needed(risk)
    assert least**needed <= risk < least ** (needed - 1)
    assert not Constraint(least).passes(Proportion(np.nan, 0), risk)


def test_min_accuracy_is_certified_with_its_counts_and_costs_less_than_the_best():
    model, held = fitted_with_held_out(auto(min_accuracy=0.86), *(cases := world(1200, sick=0.25)))
    assert model.goal_met_
    decisions = model.decide(NEW)
    assert (decisions.label == TRUTH).mean() >= 0.86
    assert decisions.cost.mean() < model.with_goal().decide(NEW).cost.mean()
    right = (model.predict(cases[0]) == cases[1])[held].sum()
    assert f"accuracy is at least 0.86 (held out: {right} of {len(held)} right)" in model.describe()
    assert "Certified" not in model.with_goal(error_cost=5).describe()


@pytest.mark.parametrize(
    "more", some([{}, {"error_cost": 100}, {"max_cost": 1}, {"min_accuracy": 0.85}], 2), ids=str
)
def test_min_recall_is_met_without_calling_everyone_sick(more):
    model = auto(min_recall={"sick": 0.85}, **more).fit(*world(1400, sick=0.25))
    decisions = model.decide(NEW)
    assert model.goal_met_
    assert recall(decisions.label, TRUTH) >= 0.85
    assert recall(decisions.label, TRUTH, "well") > (0.4 if "max_cost" in more else 0.8)
    assert (decisions.label == TRUTH).mean() >= more.get("min_accuracy", 0)
    assert decisions.cost.max() <= more.get("max_cost", 11)


@pytest.mark.parametrize(
    ("n", "gap", "settings", "missing"),
    [
        (600, 1, {"min_accuracy": 0.95}, r"accuracy 0\.\d+ \(asked: 0\.95\)\. Better features"),
        (600, 0, {"min_recall": {"sick": 0.9}}, "etter features are needed"),
        (60, 9, {"min_recall": {"sick": 0.9}}, "More cases are needed.* 29 held-out cases"),
        (60, 9, {"min_accuracy": 1}, "No number of cases"),
        (900, 9, {"method": "frugal", "train_budget": 50, "min_accuracy": 0.9}, "train_budget"),
    ],
)
def test_a_goal_that_is_not_certified_says_what_is_missing(n, gap, settings, missing):
    X, y = world(n, gaps={"blood": gap})
    with pytest.warns(CostfaWarning) as said:
        model = auto(None, **settings).fit(X, y)
    assert not model.goal_met_
    assert re.search(f"The goal is not met.*{missing}", str(said[-1].message))
    assert str(said[-1].message) in model.describe()
    assert "Certified" not in model.describe()
    if gap:
        assert (model.predict(X) == y).mean() > 0.65, "the best policy is kept"


def test_the_cases_that_are_said_to_be_needed_are_more_than_there_are():
    X, _ = world(96, gaps={"blood": 0})
    y = np.where(np.arange(96) < 29, "sick", "well")
    X["blood"] += 9 * (y == "sick")
    shortfalls = []
    for seed in range(6):
        model = auto(None, min_recall={"sick": 0.8}, random_state=seed)
        held = fitted_with_held_out(model, X, y)[1]
        shortfalls += [] if len(held) else [model.summary()["shortfall"]]
    assert shortfalls, "twice the 14 needed are there, but a random half may hold fewer"
    for shortfall in shortfalls:
        needed, wanted, there, held = map(int, re.findall(r"(?<= )\d+(?!\d|\.\d)", shortfall))
        assert held < needed == 14
        assert wanted > there == 29


@pytest.mark.parametrize("method", [auto(), frugal(train_budget=3500)], ids=["auto", "frugal"])
def test_held_out_values_take_no_part_in_ordering_or_fitting(method):
    X, y = world(600)
    model, held = fitted_with_held_out(method.set_params(min_accuracy=0.8), X, y)
    assert model.goal_met_
    before = model.with_goal(error_cost=100)
    X.iloc[held] = X.iloc[held].to_numpy()[::-1] * 3
    model, held_again = fitted_with_held_out(model, X, y)
    np.testing.assert_array_equal(held_again, held)
    assert not model.goal_met_
    assert_same_decisions(model.with_goal(error_cost=100).decide(NEW), before.decide(NEW))


def test_cases_on_file_are_held_out_no_more_often_than_those_that_the_budget_must_buy():
    X, y = world(2000, gaps={"blood": 1})
    easy = (X["blood"] > 0.5) == (y == "sick")
    on_file = easy & (X.index < 800)
    model = auto({"blood": 1}, min_accuracy=0.78, train_budget=350)
    model, held = fitted_with_held_out(model, X.where(on_file, axis=0), y, source=Lab(X))
    assert on_file[held].mean() == pytest.approx(on_file.mean(), abs=0.1)
    assert not model.goal_met_, "no policy is more than 0.69 accurate"
    stated = float(re.findall(r"an accuracy of (\S+)", model.describe())[0])
    assert stated == pytest.approx(easy.mean(), abs=0.06)


def test_certified_goals_are_broken_no_more_often_than_risk_allows():
    """The goal is just out of reach, so every certificate is a broken one."""
    settings = {"learner": "naive-bayes", "orderer": ["blood"], "min_accuracy": 0.695, "risk": 0.1}

    def certificates(runs):
        samples = (world(150, seed, {"blood": 1}) for seed in range(runs))  # at best 0.6915
        return sum(heard(auto(None, **settings).fit, *cases)[0].goal_met_ for cases in samples)

    assert certificates(60) <= 60 * 0.1
    with mock.patch.object(Constraint, "passes", lambda own, found, _: found.value >= own.least):
        assert certificates(30) > 60 * 0.1, "trusting the held-out share alone must fail"


def test_a_low_error_cost_does_not_make_calling_nearly_everyone_sick_the_answer():
    gaps = {"age": 0.25, "blood": 0, "scan": 4}
    model = auto(min_recall={"sick": 0.9}, error_cost=5).fit(*world(1400, gaps=gaps, sick=0.25))
    new, truth = world(4000, 1, gaps, sick=0.25)
    given = model.predict(new)
    assert model.goal_met_
    assert recall(given, truth) >= 0.9
    assert recall(given, truth, "well") > 0.1


def test_a_recall_beyond_the_features_keeps_the_policy_that_comes_nearest():
    X, y = world(900, gaps={"blood": 1})
    with pytest.warns(CostfaWarning, match="Better features are needed"):
        model = auto(None, min_recall={"sick": 0.9, "well": 0.9}).fit(X, y)
    assert min(recall(model.predict(X), y, label) for label in ("sick", "well")) > 0.6


def test_an_accuracy_that_cannot_be_certified_keeps_the_most_accurate_policy():
    model, said = heard(auto(min_accuracy=0.8, risk=1e-30).fit, *world(500, sick=0.25))
    assert "More cases are needed" in said
    assert (model.predict(NEW) == TRUTH).mean() > 0.92
