"""Checks that every kind of part must pass, inside a whole classifier."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from costfa._model.decisions import Need
from costfa._model.model_file import load, save
from costfa._testing.trial import Trial, require, require_alike, same


def works_in_a_classifier(trial: Trial) -> None:
    proba = trial.fitted.predict_proba(trial.new)
    sound = (proba >= 0).all() and np.allclose(proba.sum(axis=1), 1)
    require(sound, "Each case's probabilities must be at least 0, and add up to 1.")


def depends_on_the_seed_alone(trial: Trial) -> None:
    """Rule 7."""
    first, mend = trial.fitted, "Draw only from context.seed, and keep nothing between calls"
    second = trial.classifier(n_jobs=2).fit(*trial.training)
    alike = np.array_equal(first.training_bill_.bought, second.training_bill_.bought)
    require(alike, f"A second fit, with n_jobs=2, bought other values. {mend}.")
    require_alike(first.decide(trial.new), second.decide(trial.new), f"{mend}, since on a refit")


def steps_as_it_decides(trial: Trial) -> None:
    classifier, table = trial.fitted, trial.new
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
            f"Case {row} ends one way in step and another in decide. A case's course may depend "
            "only on its own values: not on the other cases, nor on chance.",
        )


def survives_the_model_file(trial: Trial) -> None:
    with tempfile.TemporaryDirectory() as folder:
        save(trial.fitted, path := Path(folder, "model.costfa"))
        save(load(path), path)
        loaded = load(path)
    before, after = trial.fitted.decide(trial.new), loaded.decide(trial.new)
    require_alike(before, after, "restore must rebuild all that was fitted, but after loading")
    require(
        loaded.describe() == trial.fitted.describe(), "It describes itself otherwise once loaded."
    )
