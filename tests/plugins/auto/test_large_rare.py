"""A table with a rare class, and more cases than the search scores."""

import numpy as np
import pytest

import costfa
from clinic import assert_same_decisions
from costfa_plugins.subsets import tuning
from costfa_plugins.subsets.subset_cv import Sample, subsample
from worlds import auto, recall, world

GAPS, PRICES, LIMIT = {"age": 1.2, "scan": 2.0}, {"age": 0, "scan": 1}, 0.02
NEW, TRUTH = world(200_000, seed=1, gaps=GAPS, sick=0.01)


def fitted(X, y, most_scored, **goal):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tuning, "MOST_SCORED", most_scored)
        return auto(PRICES, method={"name": "auto", "recover": False}, **goal).fit(X, y)


@pytest.fixture(scope="module")
def table():
    return world(50_000, gaps=GAPS, sick=0.01)


@pytest.fixture(scope="module")
def model(table):
    return fitted(*table, 3000, max_alert_rate={"sick": LIMIT}, budget=0.2)


def test_a_subsample_keeps_every_rare_case_and_each_class_its_weight():
    labels = (np.arange(100_000) % 200 == 0).astype(int)
    everyone = Sample(frozenset(), np.arange(len(labels)), np.ones(len(labels)))
    drawn = subsample(everyone, labels, 2000, seed=0)
    assert np.bincount(labels[drawn.rows]).tolist() == [1500, 500]
    assert np.bincount(labels[drawn.rows], drawn.weights) == pytest.approx(np.bincount(labels))


def test_every_rare_case_scores_the_policy(model, table):
    stated = model.summary()["estimates"]["recall"]["sick"]
    assert stated["cases"] == pytest.approx(np.sum(table[1] == "sick"))
    assert stated["low"] < recall(model.predict(NEW), TRUTH) < stated["high"]


@pytest.mark.parametrize("budget", [0, 0.2])
def test_new_cases_keep_to_the_alert_limit_and_the_budget(model, budget):
    decided = model.with_goal(max_alert_rate={"sick": LIMIT}, budget=budget).decide(NEW)
    assert np.mean(decided.label == "sick") == pytest.approx(LIMIT, rel=0.1)
    assert decided.cost.mean() <= 1.1 * budget


@pytest.mark.parametrize("most_scored", [3000, 900], ids=["rare cases kept", "too many to keep"])
def test_the_risks_of_the_riskiest_cases_are_calibrated(table, most_scored):
    risks = fitted(*table, most_scored, budget=0).predict_proba(NEW)[:, 0]
    top = risks > np.quantile(risks, 0.97)
    assert risks[top].mean() == pytest.approx(np.mean(TRUTH[top] == "sick"), rel=0.25)


def test_a_saved_model_takes_a_new_goal_as_the_fitted_one_does(model, tmp_path):
    costfa.save(model, tmp_path / "model.costfa")
    goal, new = {"max_alert_rate": {"sick": 0.05}, "error_cost": 900}, NEW[:5000]
    loaded = costfa.load(tmp_path / "model.costfa")
    assert_same_decisions(loaded.with_goal(**goal).decide(new), model.with_goal(**goal).decide(new))
