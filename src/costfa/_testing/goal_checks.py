"""Checks that a method which claims a goal supports it."""

from typing import Any

import attrs
import numpy as np

from costfa._data.table import Table
from costfa._estimators.classifier import CostAwareClassifier
from costfa._settings.settings import GOALS
from costfa._testing.rig import PRICES, Rig, make_cases, require

_CASES = 300


def _fitted(rig: Rig, table: Table | None = None, **goal: Any) -> CostAwareClassifier:
    cases, labels = make_cases(_CASES, seed=0)
    classifier = rig.classifier(**dict.fromkeys(GOALS) | goal)
    return classifier.fit(cases if table is None else table, labels)


def refers_in_place_of_buying(rig: Rig) -> None:
    """A referral that is cheaper than any test must be made before buying."""
    decided = _fitted(rig, error_cost=1000, refer_cost=0.01).decide(rig.new)
    require(
        decided.referred.any() and not decided.cost.any(),
        "With a referral cheaper than any feature, it still bought some, or referred no case.",
    )


def buys_by_the_amount_at_stake(rig: Rig) -> None:
    """A case with nothing at stake buys nothing, and one with much buys something."""

    def with_amounts(table: Table) -> Table:
        amounts = np.where(np.arange(len(table)) % 2, 500.0, 0)
        return attrs.evolve(table, columns={**table.columns, "amount": amounts})

    training = with_amounts(make_cases(_CASES, seed=0)[0])
    paid = _fitted(rig, training, error_cost="amount").decide(with_amounts(rig.new)).cost
    require(
        paid[1::2].any() and not paid[::2].any(),
        "Its purchases do not depend on the amount at stake.",
    )


def buys_for_the_brier_score(rig: Rig) -> None:
    """With money for every feature, its risks must beat the classes' shares by far."""
    budget = sum(line["cost"] for line in PRICES.values())
    new, truth = make_cases(_CASES, seed=2)
    classifier = _fitted(rig, objective="probability", budget=budget)
    misses = classifier.predict_proba(new) - (truth[:, None] == classifier.classes_)
    require((misses**2).sum(axis=1).mean() < 1 / 3, "Its probabilities have a poor Brier score.")


def certifies_a_precision_or_says_not(rig: Rig) -> None:
    """A goal that is said to be met must have a certificate, and hold on new cases."""
    new, truth = make_cases(2 * _CASES, seed=2)
    classifier = _fitted(rig, min_precision={"high": 0.7})
    if classifier.goal_met_:
        require(classifier.summary()["certificate"], "It meets the goal with no certificate.")
        given = classifier.predict(new) == "high"
        require(given.any() and np.mean(truth[given] == "high") >= 0.7, "The precision is too low.")
