"""Stated figures allow for the same cases' having chosen the policy."""

import attrs
import numpy as np
import pytest

import costfa
from costfa._stats.metrics import stated_accuracy
from costfa._stats.optimism import Selection
from costfa.plugin import Outcomes, Proportion
from worlds import auto, world

WEAK = {f"weak{j}": 0.3 for j in range(12)}
NEW, TRUTH = world(8000, 99, WEAK)


def outcomes(truth, actions):
    ones = np.ones(len(truth))
    return Outcomes(
        rows=None,
        truth=truth,
        weights=ones,
        groups=None,
        proba=np.eye(2)[actions],
        actions=actions,
        price=ones,
        rounds=ones,
        bought=np.ones((len(truth), 1), bool),
    )


def best_of(n_options, accuracies, rng):
    """Return the outcomes of the best of some independent features, on 200 cases."""
    truth = rng.integers(2, size=200)
    right = rng.random((n_options, 200)) < np.reshape(accuracies, (-1, 1))
    return outcomes(truth, np.where(right[right.sum(axis=1).argmax()], truth, 1 - truth))


def covers(share, true):
    return share["low"] <= true <= share["high"]


def test_with_nothing_chosen_the_interval_is_wilsons():
    found = best_of(1, 0.7, np.random.default_rng(0))
    plain = Proportion.of(found.right).to_dict()
    assert stated_accuracy(found, Selection()).to_dict() == pytest.approx(plain)


def test_the_best_of_many_useless_features_is_stated_as_useless():
    rng = np.random.default_rng(0)
    picks = [best_of(50, 0.5, rng) for _ in range(200)]
    stated = [stated_accuracy(each, Selection(50, 1)).to_dict() for each in picks]
    assert np.mean([covers(Proportion.of(each.right).to_dict(), 0.5) for each in picks]) < 0.5
    assert np.mean([covers(each, 0.5) for each in stated]) >= 0.95
    assert np.mean([each["value"] for each in stated]) == pytest.approx(0.5, abs=0.02)


def test_one_strong_feature_among_many_is_hardly_marked_down():
    found = best_of(50, [0.9] + [0.5] * 49, np.random.default_rng(0))
    plain, stated = Proportion.of(found.right), stated_accuracy(found, Selection(50, 1))
    assert 0 < plain.value - stated.value < plain.standard_error
    assert stated.high - stated.low < 1.25 * (plain.high - plain.low)


def test_labels_that_never_vary_have_no_luck_to_take_off():
    found = best_of(1, 0.7, np.random.default_rng(0))
    constant = attrs.evolve(found, actions=np.zeros(200, int))
    assert stated_accuracy(constant, Selection(50, 3)).value == pytest.approx(constant.right.mean())


def test_the_default_is_not_optimistic_where_it_chooses_among_many_weak_features():
    plan_alone = {"name": "auto", "recover": False}
    covered, errors, extra_costs = [], [], []
    for seed in range(12):
        model = auto(None, method=plan_alone, error_cost=300).fit(*world(150, seed, WEAK))
        stated, decided = model.summary()["estimates"], model.decide(NEW)
        right = decided.label == TRUTH
        covered += [
            covers(stated["accuracy"], right.mean()),
            covers(stated["recall"]["sick"], right[TRUTH == "sick"].mean()),
            covers(stated["recall"]["well"], right[TRUTH == "well"].mean()),
        ]
        errors.append(stated["accuracy"]["value"] - right.mean())
        extra_costs.append(np.mean(decided.cost + 300 * ~right) / stated["total_cost"] - 1)
        assert stated["plan_on"] == stated["accuracy"]["low"]
    assert np.mean(covered) >= 0.9
    assert np.mean(errors) < 0.04
    assert np.mean(extra_costs) < 0.12


def test_the_selector_states_the_intervals_of_the_fixed_subset():
    X, y = world(150, 0, WEAK)
    parts = {"orderer": "cheapest-first", "learner": "naive-bayes"}
    selector = costfa.CostAwareSelector(**parts).fit(X, y)
    frontier = auto(None, method="fixed-subset", **parts).fit(X, y).summary()["frontier"]
    lows = [line["accuracy"]["low"] for line in frontier[1:]]
    assert selector.cv_accuracy_low_[np.argsort(selector.ranking_)] == pytest.approx(lows)
    assert lows[-1] < Proportion(selector.cv_accuracy_[-1], 150).low - 0.05
