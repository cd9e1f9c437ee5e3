"""Checks that every kind of part must pass, inside a whole classifier."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from costfa._estimators.classifier import CostAwareClassifier
from costfa._runtime.decisions import Need
from costfa._settings.settings import GOALS
from costfa._storage.loading import load
from costfa._storage.saving import save
from costfa._testing.rig import Rig, make_cases, require, require_alike, same
from costfa.errors import SettingError

_UNUSUAL_GOALS: tuple[dict[str, object], ...] = (
    {"error_cost": {"low": 7, "mid": 900, "high": 40}},
    {"confidence": 0.67},
    {"budget": 2.5},
    {"error_cost": 300, "refer_cost": 12},
    {"objective": "probability", "budget": 2.5},
)
"""Goals that no default gives, so that a policy which forgets one decides otherwise."""

_MANY = 300
"""Enough new cases for some to lie between the cut-offs of two goals."""


def works_in_a_classifier(rig: Rig) -> None:
    proba = rig.fitted.predict_proba(rig.new)
    valid = (proba >= 0).all() and np.allclose(proba.sum(axis=1), 1)
    require(valid, "Each case's probabilities must be at least 0, and add up to 1.")


def depends_on_the_seed_alone(rig: Rig) -> None:
    """Rule 7."""
    first = rig.fitted
    fix = "Draw only from context.seed, and keep nothing between calls"
    second = rig.classifier(n_jobs=2).fit(*rig.training)
    alike = np.array_equal(first.training_bill_.bought, second.training_bill_.bought)
    require(alike, f"A second fit, with n_jobs=2, bought other values. {fix}.")
    require_alike(first.decide(rig.new), second.decide(rig.new), f"{fix}, since on a refit")


def steps_as_it_decides(rig: Rig) -> None:
    classifier, table = rig.fitted, rig.new
    batch = classifier.decide(table)
    for row in range(len(table)):
        bought: dict[str, Any] = {}
        while isinstance(answer := classifier.step(bought), Need):
            bought |= {name: table[name][row] for name in answer.features}
        alike = (
            set(bought) == set(classifier.feature_names_in_[batch.bought[row]])
            and (answer.label, answer.reason) == (batch.label[row], batch.reason[row])
            and same(answer.proba, batch.proba[row])
            and same(answer.cost, batch.cost[row])
        )
        require(
            alike,
            f"Case {row} ends one way in step and another in decide. Its purchases and label may "
            "depend only on its own values, not on other cases or on chance.",
        )


def survives_the_model_file(rig: Rig) -> None:
    new = make_cases(_MANY, seed=1)[0]
    for fitted in (rig.fitted, *_under_other_goals(rig)):
        with tempfile.TemporaryDirectory() as folder:
            save(fitted, path := Path(folder, "model.costfa"))
            save(load(path), path)
            loaded = load(path)
        fault = "restore must rebuild all that was fitted, the goal included, but after loading"
        require_alike(fitted.decide(new), loaded.decide(new), fault)
        require(
            loaded.describe() == fitted.describe(), "Its description changes once it is loaded."
        )


def _under_other_goals(rig: Rig) -> Iterator[CostAwareClassifier]:
    """Fit a method or a stop rule for each kind of goal that it takes."""
    if rig.chosen.kind in ("method", "stop_rule"):
        for goal in _UNUSUAL_GOALS:
            classifier = rig.classifier(**dict.fromkeys(GOALS) | goal)
            try:
                classifier.fit(*rig.training)
            except SettingError:
                continue
            yield classifier
