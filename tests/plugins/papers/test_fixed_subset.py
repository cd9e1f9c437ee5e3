import math

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import costfa
from costfa.errors import CostfaWarning, SettingError

PRICES = {"weak": 1, "strong": 20, "noise": 5, "free": 0}
ORDER = ["weak", "strong", "noise"]
FOREST = {"name": "fcs-rf", "n_trees": 25}


def cases(n=300, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    X = pd.DataFrame(rng.normal(size=(n, 4)), columns=list(PRICES))
    X["weak"] += 1.2 * y
    X["strong"] += 5 * y
    return X, np.array(["well", "sick"])[y]


def subset(**settings):
    settings = {"orderer": ORDER, "learner": "naive-bayes", **settings}
    return costfa.CostAwareClassifier(PRICES, method="fixed-subset", **settings)


def bought(classifier):
    mask = classifier.decide(cases(20, seed=1)[0]).bought
    assert (mask == mask[0]).all()
    return set(classifier.feature_names_in_[mask[0]])


@pytest.mark.parametrize(
    ("settings", "expected", "reason"),
    [
        ({}, {"free", "weak", "strong"}, "not_worth_more"),
        ({"budget": 21}, {"free", "weak", "strong"}, "not_worth_more"),
        ({"budget": 20.99}, {"free", "weak", "noise"}, "not_worth_more"),
        ({"budget": 26}, set(PRICES), "no_more_features"),
        ({"budget": 0}, {"free"}, "not_worth_more"),
        ({"error_cost": 0}, set(), "not_worth_more"),
        ({"error_cost": 20}, {"free", "weak"}, "not_worth_more"),
        ({"error_cost": 300}, {"free", "weak", "strong"}, "not_worth_more"),
        ({"error_cost": 20, "budget": 10}, {"free", "weak"}, "not_worth_more"),
        ({"budget": 26, "max_cost": 6}, {"free", "weak", "noise"}, "cost_cap"),
        ({"max_rounds": 0}, {"free"}, "cost_cap"),
    ],
)
def test_the_goal_and_the_limits_set_the_subset(settings, expected, reason):
    X, y = cases()
    classifier = subset(**settings).fit(X, y)
    assert bought(classifier) == expected
    assert set(classifier.decide(X).reason) == {reason}


def test_its_own_parts_find_the_telling_feature():
    classifier = costfa.CostAwareClassifier(PRICES, method="fixed-subset").fit(*cases())
    assert "strong" in bought(classifier)
    assert "noise" not in bought(classifier)
    assert classifier.score(*cases(seed=1)) > 0.95
    assert "strong" in classifier.describe()


def test_it_answers_as_the_learner_does_on_the_subset():
    X, y = cases()
    classifier = subset(budget=1, learner=LogisticRegression()).fit(X, y)
    peer = LogisticRegression().fit(X[["free", "weak"]], y)
    assert classifier.predict_proba(X) == pytest.approx(peer.predict_proba(X[["free", "weak"]]))


def test_training_buys_nothing_beyond_the_budget_but_the_pilot():
    X, y = cases()
    assert subset(budget=1).fit(X, y).training_bill_.total == 300
    piloted = subset(budget=1, orderer=FOREST | {"pilot": 40}).fit(X, y)
    assert piloted.training_bill_.total == 40 * 26 + 260 * 1


def test_a_cost_matrix_moves_the_labels():
    X, y = cases()
    classifier = subset(budget=1, error_cost={"sick": 400, "well": 100}).fit(X, y)
    decided = classifier.decide(X)
    assert ((decided.label == "sick") == (decided.proba[:, 0] > 0.2)).all()
    assert 0.5 < np.mean(decided.label == "sick") < 1


@pytest.mark.parametrize("goal", [{"error_cost": 20}, {"budget": 1}, {"error_cost": 0}])
def test_a_saved_model_takes_a_new_goal_as_a_new_fit_would(goal, tmp_path):
    X, y = cases()
    costfa.save(subset(calibrator="platt").fit(X, y), tmp_path / "m.costfa")
    moved = costfa.load(tmp_path / "m.costfa").with_goal(**goal)
    refitted = subset(calibrator="platt", **goal).fit(X, y)
    assert bought(moved) == bought(refitted)
    assert np.array_equal(moved.predict_proba(X), refitted.predict_proba(X))


def test_a_calibrator_tames_an_overconfident_learner():
    X, y = cases()
    tree = {"name": "xgboost", "max_depth": 8, "learning_rate": 1, "n_estimators": 20}
    new, truth = cases(2000, seed=1)

    def gap(**settings):
        decided = subset(budget=1, learner=tree, **settings).fit(X, y).decide(new)
        return abs(decided.confidence.mean() - np.mean(decided.label == truth))

    assert gap(calibrator="platt") < 0.06 < 0.15 < gap()


def test_a_shorter_prefix_answers_when_a_value_cannot_be_had():
    X, y = cases()
    classifier = subset(budget=21).fit(X, y)
    expected = subset(budget=1).fit(X, y).predict_proba(X[:1])[0]
    have = {"free": X["free"][0], "weak": X["weak"][0]}
    assert classifier.step({}, unavailable=["strong"]).features == ["free", "weak"]
    lacking = classifier.step(have, unavailable=["strong"])
    with pytest.warns(costfa.errors.CostfaWarning, match="1 case got the reason.*'strong'"):
        empty = classifier.decide(X[:1].assign(strong=np.nan))
    assert (lacking.reason, lacking.cost) == ("unavailable", 1)
    assert (empty.reason[0], empty.cost[0]) == ("unavailable", 21)
    assert lacking.proba == pytest.approx(expected)
    assert empty.proba[0] == pytest.approx(expected)


def test_a_short_train_budget_goes_further_on_the_chosen_subset():
    X, y = cases()
    with pytest.warns(CostfaWarning, match="train_budget runs short"):
        classifier = subset(train_budget=4000).fit(X, y)
    counts = dict(zip(PRICES, classifier.training_bill_.bought.sum(axis=0), strict=True))
    assert 4000 - 21 < classifier.training_bill_.total <= 4000
    assert counts["noise"] == 77  # half of the 153 complete cases that it would buy
    assert counts["strong"] == counts["weak"] == 77 + (4000 - 77 * 26) // 21


@pytest.mark.parametrize(("train_budget", "expected"), [(0, {"free"}), (50, {"free", "weak"})])
def test_a_tiny_train_budget_gives_up_paid_features(train_budget, expected):
    X, y = cases()
    with pytest.warns(CostfaWarning, match="train_budget runs short"):
        classifier = subset(budget=26, train_budget=train_budget).fit(X, y)
    assert bought(classifier) == expected


def test_a_live_source_gives_the_rehearsed_model():
    X, y = cases()
    settings = {"orderer": FOREST | {"pilot": 50}, "train_budget": math.inf}
    rehearsed = subset(**settings).fit(X, y)
    live = subset(**settings).fit(X[[]], y, source=lambda ids, names: X.loc[ids, names])
    assert live.training_bill_.total == rehearsed.training_bill_.total
    assert np.array_equal(live.predict_proba(X), rehearsed.predict_proba(X))


@pytest.mark.parametrize("settings", [{"confidence": 0.9}, {"selector": "all"}])
def test_it_refuses_what_it_cannot_honour(settings):
    with pytest.raises(SettingError, match="does not support"):
        subset(**settings).fit(*cases())
