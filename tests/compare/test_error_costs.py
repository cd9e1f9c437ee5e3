"""Every contender labels by the error costs that it is scored by."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import costfa
from costfa import CostAwareClassifier
from costfa.plugin import Policy, stratified_folds
from repeats import some

PRICES = {"scan": 400, "blood": 300}
COSTS = {"died": 5000, "alive": 800}
MATRIX = np.array([[0, 800], [5000, 0]])
QUICK = {"folds": 3, "yardstick_learner": "naive-bayes"}
Y = np.where(np.arange(120) % 4, "alive", "died")
X = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 2)), columns=list(PRICES))
X["scan"] += 0.5 * (Y == "died")


class Guess(Policy):
    features = ()

    def decide(self, cases):
        cases.answer(cases.rows, np.tile([0.7, 0.3], (len(cases.rows), 1)))
        cases.close(cases.rows, "no_more_features")


class Guessing:
    def train(self, context):
        return Guess()


def row(comparison, method):
    return comparison.summary().set_index("method").loc[method]


@pytest.mark.parametrize(
    "options",
    some(
        [
            {"error_cost": COSTS},
            {"error_cost": [COSTS]},
            {"error_cost": {"died": {"alive": 5000}, "alive": {"died": 800}}},
            {"error_cost": MATRIX},
            {"error_cost": MATRIX.tolist()},
            {"error_cost": COSTS, "confidence": 0.9},
            {"methods": [CostAwareClassifier(method="csnb", error_cost=COSTS), Guessing()]},
        ],
        2,
    ),
)
def test_calling_every_case_the_dear_class_is_what_buying_nothing_does(options):
    options = {"methods": ["csnb", Guessing()]} | options
    found = costfa.compare(X, Y, PRICES, **QUICK | options)
    for method in ("buy nothing", "Guessing"):
        assert row(found, method)["recall_died"] == 1
        assert row(found, method)["cost_with_errors"] == pytest.approx(0.75 * 800)
    assert found.finding.startswith("A yardstick wins")
    assert "apply your costs to its probabilities" in found.finding


@pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")
def test_a_method_that_takes_no_error_cost_is_scored_on_its_bayes_decisions():
    own = {
        "cfa": CostAwareClassifier(method="cfa", confidence=0.9, learner=LogisticRegression()),
        "afa": CostAwareClassifier(method="afa", confidence=0.9),
    }
    found = costfa.compare(X, Y, PRICES, methods=own, error_cost=COSTS, **QUICK).results()
    own["buy everything"] = CostAwareClassifier(method="single-all", learner="naive-bayes")
    own["best fixed subset"] = CostAwareClassifier(
        method="fixed-subset", learner="naive-bayes", orderer=["scan"], budget=660
    )
    test = stratified_folds((Y == "died").astype(int), 3, 0) == 0
    for name, model in own.items():
        decisions = model.set_params(prices=PRICES).fit(X[~test], Y[~test]).decide(X[test])
        died = decisions.proba[:, 1] > 800 / 5800
        errors = MATRIX[(Y[test] == "died").astype(int), died.astype(int)].mean()
        last = found[(found["method"] == name) & (found["fold"] == 1)].iloc[-1]
        assert last["error_cost_per_case"] == pytest.approx(errors), name
        assert last["cost_with_errors"] == pytest.approx(errors + decisions.cost.mean())


def test_costs_follow_their_classes_where_a_fold_trains_without_one():
    y = np.where(Y == "died", 10, 2)
    y[1] = 1
    costs = {1: 1, 2: 800, 10: 5000}
    with pytest.warns(costfa.errors.CostfaWarning):
        found = costfa.compare(X, y, PRICES, methods="afa", error_cost=costs, **QUICK)
    assert not found.failures
    assert row(found, "buy nothing")["recall_10"] == 1


def test_several_error_costs_are_judged_by_accuracy_and_the_finding_says_so():
    costs = [COSTS, {"died": 900, "alive": 800}]
    found = costfa.compare(X, Y, PRICES, methods="csnb", error_cost=costs, **QUICK)
    assert row(found, "buy nothing")["accuracy"] == 0.75
    assert "cost_with_errors" not in found.results()
    assert "compare under one error_cost" in found.finding


def test_the_command_prints_and_writes_the_costs(command):
    X.assign(outcome=Y).to_csv("data.csv", index=False)
    pd.Series(PRICES, name="cost").rename_axis("feature").to_csv("prices.csv")
    line = (
        "compare data.csv --target outcome --prices prices.csv --methods csnb --folds 3 "
        "--error-cost died=5000,alive=800 --yardstick-learner naive-bayes --out out"
    )
    ran = command(*line.split())
    assert "with errors" in ran.out
    written = pd.read_csv("out/results.csv").query("method == 'buy nothing'")
    assert written["error_cost_per_case"].tolist() == [600] * 3
