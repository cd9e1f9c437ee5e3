"""Retraining from a log."""

import numpy as np
import pytest

import costfa
from costfa.errors import CostfaWarning, DataError
from logs import AFTER, BEFORE, logged, total_cost, vendors
from repeats import usually
from worlds import heard, world

X, Y = world(4000, 1, AFTER)
NEW = world(10_000, 2, AFTER)


@pytest.fixture(scope="module")
def old():
    return vendors().fit(*world(1000, 0, BEFORE))


@pytest.fixture(scope="module")
def log(old, tmp_path_factory):
    return logged(old, X, tmp_path_factory.mktemp("log") / "log", 0.05)


@pytest.fixture(scope="module")
def retrained(log):
    return vendors().fit(log, Y)


def test_a_vendor_that_only_audits_bought_is_taken_up(log, retrained):
    assert total_cost(retrained, *NEW) < 1.05 * total_cost(vendors().fit(X, Y), *NEW)
    stated = retrained.summary()["estimates"]["accuracy"]
    assert stated["low"] < retrained.score(*NEW) < stated["high"]
    assert stated["cases"] < 1.5 * log.decisions["audited"].sum()
    assert retrained.training_bill_.total == log.decisions["cost"].sum()


def test_a_saved_model_keeps_its_estimates_and_gets_no_verdict_on_its_own_log(
    old, log, retrained, tmp_path
):
    costfa.save(retrained, tmp_path / "model")
    model = costfa.load(tmp_path / "model")
    assert model.summary() == retrained.summary()
    found = costfa.evaluate(model, log, Y).metrics
    assert (found["passed"], found["challenge"], found["is_training_table"]) == (None, None, True)


@pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")
def test_the_cases_that_it_was_fitted_on_are_left_out_of_its_review(old, tmp_path):
    both = logged(old, X[:1300], tmp_path / "log", 1)
    model = vendors().fit(both[:1000], Y[:1000])
    assert costfa.evaluate(model, both, Y[:1300]).metrics["cases"] == 300


def test_a_copy_of_a_value_in_hand_does_not_seem_to_add_to_it(old, tmp_path):
    def cases(n, seed):
        values, y = world(n, seed, {"age": 0.5, "main": 1.5})
        return values.assign(newcomer=np.cos(3 * values["main"]) + values["main"]), y

    values, y = cases(4000, 1)
    model = vendors(error_cost=400).fit(logged(old, values, tmp_path / "log", 0.05), y)
    stated = model.summary()["estimates"]["accuracy"]
    assert stated["low"] < model.score(*cases(10_000, 2)) < stated["high"]


@pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")
def test_certificates_rest_on_real_values(old, tmp_path):
    log = logged(old, X, tmp_path / "log", 0.2)
    model = vendors(error_cost=None, min_accuracy=0.75).fit(log, Y)
    assert model.score(*NEW) > 0.75
    assert model.summary()["certificate"]["tests"][0]["cases"] < log.decisions["audited"].sum()
    for seed in range(usually(2, sweep=20)):  # The best policy is right on 89.9%.
        values, y = world(3000, 10 + seed, AFTER)
        own = logged(old, values, tmp_path / str(seed), 0.05, first_id=3000 * seed)
        assert not vendors(error_cost=None, min_accuracy=0.92).fit(own, y).goal_met_


def test_without_audits_it_fits_on_what_was_ordered_and_says_so(old, tmp_path):
    values, y = world(2000, 1, BEFORE)
    model, said = heard(vendors().fit, logged(old, values, tmp_path / "log", 0), y)
    assert "No case of the log has 'newcomer'" in said
    later = world(5000, 2, BEFORE)
    assert total_cost(model, *later) < 1.05 * total_cost(old, *later)


def test_a_value_that_no_audit_shows_for_many_cases_gives_no_estimate(old, tmp_path):
    values, y = world(2000, 1, BEFORE)
    log = logged(old.with_goal(error_cost=6), values, tmp_path / "log", 0)
    assert 0.2 < log.never_ordered("main").mean() < 0.8
    model, said = heard(vendors(error_cost=400).fit, log, y)
    assert model.summary()["estimates"] is None
    assert "no estimate" in said
    model, _ = heard(vendors(error_cost=None, min_accuracy=0.86).fit, log, y)  # It must buy more.
    assert not model.goal_met_


def test_a_tree_states_no_estimate_of_imputed_values(log):
    with pytest.warns(CostfaWarning, match="'tree' gives no estimates"):
        model = vendors(method="tree", learner=None).fit(log[:600], Y[:600])
    assert model.summary()["estimates"] is None


def test_an_empty_result_in_a_log_is_learnt_from(old, tmp_path):
    def cases(n, seed):
        values, y = world(n, seed, {"age": 0.5, "main": 0, "newcomer": 0})
        return values.assign(main=values["main"].where(y == "well")), y

    values, y = cases(600, 1)
    log, _ = heard(logged, old, values, tmp_path / "log", 0.2)
    assert vendors(learner=None).fit(log, y).score(*cases(500, 2)) > 0.95


def test_outcomes_must_be_a_fair_sample(log):
    with pytest.raises(DataError, match="no fair sample"):
        vendors().fit(log, np.where(log.decisions["label"] == "sick", Y, None))
    with pytest.raises(DataError, match="needs outcomes"):
        vendors().fit(log)
    y = np.where(np.arange(4000) % 4 == 0, np.nan, Y == "sick")
    with pytest.warns(CostfaWarning, match="1,000 of the 4,000 cases have no outcome"):
        model = vendors().fit(log, y)
    assert model.classes_.dtype.kind == "i"
    assert len(model.training_bill_.bought) == 3000
