"""The stop rule ``learned``, on evidence small enough to search in full."""

from itertools import product

import numpy as np
import pytest
from scipy.special import expit, logit

from clinic import cfa, patients
from costfa._certify.candidates import Candidates
from costfa.errors import SettingError
from costfa.plugin import Evidence, Goal, Loss, StageContext, StopContext, relative_costs
from costfa_plugins.auto.stopping.family import CutoffFamily
from costfa_plugins.auto.stopping.rule import Learned
from costfa_plugins.auto.tuning import StoppingTuning

PLAIN = 1 - np.eye(2)


def evidence_of(chances, labels, onward, weights=None):
    """Wrap each stage's chances of class 1."""
    weights = np.ones(len(labels)) if weights is None else weights
    return Evidence(
        proba=tuple(np.column_stack([1 - np.array(each), each]) for each in chances),
        onward=onward,
        labels=np.array(labels),
        weights=weights / weights.sum(),
        entry_price=0.0,
        full_price=4.0,
    )


def fitted(evidence, **goal):
    return Learned().fit(StopContext(goal=Goal(**goal), classes=("a", "b"), evidence=evidence))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("costs", [PLAIN, np.array([[0, 0.3], [1, 0]])], ids=["plain", "uneven"])
def test_the_cut_offs_are_the_best_of_all(seed, costs):
    rng = np.random.default_rng(seed)
    labels = rng.integers(2, size=12)
    chances = [1 / (1 + np.exp(rng.normal(gap * (0.5 - labels), 1))) for gap in (1, 5)]
    evidence = evidence_of(chances, labels, ({1: 2.0}, {}), rng.uniform(1, 3, 12))
    given = [(proba @ costs).argmin(axis=1) for proba in evidence.proba]
    expected = [(proba @ costs).min(axis=1) for proba in evidence.proba]
    loss = [0.25 * costs[labels, g] + 0.75 * d for g, d in zip(given, expected, strict=True)]
    cuts = [-1, *expected[0]]
    pairs = [(cut, cut) for cut in cuts] if costs is PLAIN else list(product(cuts, cuts))
    ways = np.array([expected[0] > np.array(pair)[given[0]] for pair in pairs])
    family = CutoffFamily(evidence, StoppingTuning(has_floors=False))
    for outcome in family.solve(Loss(costs), np.array([1, 10, 20, 60, 1000])):
        scale, rules = outcome.policy.error_cost, outcome.policy
        totals = np.where(ways, 2 + scale * loss[1], scale * loss[0]) @ evidence.weights
        assert outcome.price + scale * outcome.loss == pytest.approx(totals.min(), rel=1e-5)
        going = ~rules.stops(StageContext(stage=0, proba=evidence.proba[0]))
        assert outcome.price == pytest.approx(2 * going @ evidence.weights)


@pytest.mark.parametrize(("copies", "price"), [(1, 0), (50, 1)])
def test_a_plan_is_chosen_over_a_simple_policy_only_where_it_clearly_beats_it(copies, price):
    """The scan settles the two unsure cases of four. It was worth its price for only one."""
    labels, first, second = [0, 1, 0, 0], [0.45, 0.45, 0, 0], [0, 1, 0, 0]
    evidence = evidence_of([first * copies, second * copies], labels * copies, ({1: 2.0}, {}))
    (outcome,) = CutoffFamily(evidence).solve(Loss(PLAIN), np.array([4.8]))
    assert outcome.price == pytest.approx(price)


@pytest.mark.parametrize(("error_cost", "price"), [(7, 0), (9, 4)])
def test_a_useless_stage_is_bought_if_the_one_behind_it_pays_for_both(error_cost, price):
    labels = np.arange(40) % 2
    even = np.full(40, 0.5)
    evidence = evidence_of([even, even, labels], labels, ({1: 1.0}, {2: 3.0}, {}))
    assert CutoffFamily(evidence).meet(Goal(error_cost=error_cost * PLAIN)).price == pytest.approx(
        price
    )


def test_each_label_takes_the_branch_that_settles_it():
    first, labels = np.repeat([0.3, 0.7], 300), np.repeat([0, 1, 1, 0], [210, 90, 210, 90])
    settles = [np.where(first == each, labels, first) for each in (0.3, 0.7)]
    evidence = evidence_of([first, *settles], labels, ({1: 1.0, 2: 1.0}, {}, {}))
    onward = fitted(evidence, error_cost=50 * PLAIN).onward(
        StageContext(stage=0, proba=evidence.proba[0])
    )
    np.testing.assert_array_equal(onward, np.repeat([1, 2], 300))


def test_a_budget_goes_to_the_most_doubtful_and_never_parts_a_tie():
    first, labels = np.repeat([0.45, 0.3, 0.1], 20), (np.arange(60) % 20 < 6).astype(int)
    evidence = evidence_of([first, labels], labels, ({1: 3.0}, {}))
    for budget, count in [(0.9, 0), (1.5, 20), (2.01, 40), (3.01, 60)]:
        stops = fitted(evidence, budget=budget).stops(
            StageContext(stage=0, proba=evidence.proba[0])
        )
        np.testing.assert_array_equal(stops, np.arange(60) >= count)


def test_what_a_case_costs_whatever_its_label_changes_no_choice():
    costs, dearest = relative_costs(np.array([[5.0, 15], [47, 7]]), 2)
    np.testing.assert_array_equal(costs, [[0, 0.25], [1, 0]])
    assert dearest == 40


def test_a_recall_is_first_tested_with_a_margin_though_the_evidence_shows_no_miss():
    chances = np.concatenate([np.full(100, 0.99), np.full(10, 0.1), np.full(890, 1e-5)])
    evidence = evidence_of([np.full(1000, 0.1), chances], (chances > 0.5) * 1, ({1: 1.0}, {}))
    points = Candidates(CutoffFamily(evidence), Goal(min_recall={1: 0.9})).in_order([50])
    assert [point.labels.sum() for point in points] == [110, 100]


def test_a_method_without_evidence_is_told_which_to_use():
    with pytest.raises(SettingError, match="'auto' or 'frugal'"):
        cfa(stop_rule="learned").fit(*patients())


def test_of_the_cases_that_are_flagged_at_a_low_risk_only_the_doubtful_ones_go_on():
    # Their expected losses differ by under a tenth, though their risks differ threefold.
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.021, 0.08, 20_000)
    labels = (rng.random(len(risk)) < risk).astype(int)
    later = expit(logit(risk) + rng.normal(labels - 0.5))
    evidence = Evidence(
        proba=tuple(np.column_stack([1 - each, each]) for each in (risk, later)),
        onward=({1: 1.0}, {}),
        labels=labels,
        weights=np.full(len(risk), 1 / len(risk)),
        entry_price=0.0,
        full_price=1.0,
    )
    loss = Loss(np.array([[0, 0.02], [0.98, 0]]))
    (point,) = CutoffFamily(evidence).solve(loss, np.array([300.0]))
    assert 0.1 < point.price < 0.9
