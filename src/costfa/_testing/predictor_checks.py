"""The checks of learners and calibrators."""

from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices
from costfa._base.blame import Blame
from costfa._contracts.learning import CalibrationContext, LearnContext
from costfa._data.codebook import Column
from costfa._testing.rig import Rig, require, same


def gives_probabilities(rig: Rig) -> None:
    for k in (2, 4):
        _require_probabilities(rig, _context(rig, np.arange(40) % k), f"{k} classes")


def takes_tiny_stages(rig: Rig) -> None:
    for labels in ([0, 1], [0, 1, 2], [0] * 10 + [1] * 10 + [2]):
        sizes = np.bincount(labels).tolist()
        _require_probabilities(rig, _context(rig, np.array(labels)), f"class sizes {sizes}")


def takes_missing_and_constant_values(rig: Rig) -> None:
    context = _context(rig, np.arange(40) % 2)
    gaps = np.where(np.random.default_rng(0).random((40, 3)) < 0.3, np.nan, context.values)
    _require_probabilities(rig, context, "blanks that training did not have", gaps)
    tables = {"blanks": gaps, "no value": np.full((40, 3), np.nan), "constants": np.ones((40, 3))}
    for what, values in tables.items():
        odd = attrs.evolve(context, values=values)
        _require_probabilities(rig, odd, what, np.vstack([values, context.values]))


def takes_scores_of_0_and_1(rig: Rig) -> None:
    labels = np.arange(40) % 2
    tables = {"scores of 0 and 1": np.eye(2)[labels], "equal scores": np.full((40, 2), 0.5)}
    for what, scores in tables.items():
        context = CalibrationContext(scores=scores, labels=labels)
        _require_probabilities(rig, context, what, np.vstack(list(tables.values())))


def learns_a_plain_signal(rig: Rig) -> None:
    labels = np.arange(120) % 3
    predictor = _fit(rig, _context(rig, labels))
    proba = _predict(rig, predictor, _inputs(_context(rig, labels, seed=1)))
    right = np.mean(proba.argmax(axis=1) == labels)
    require(right > 0.7, f"It got {right:.0%} of easy cases right. Is column i class i?")


def leaves_its_input_alone(rig: Rig) -> None:
    context, pristine = (_context(rig, np.arange(40) % 2) for _ in range(2))
    _predict(rig, _fit(rig, context), _inputs(context))
    intact = same(_inputs(context), _inputs(pristine)) and same(context.labels, pristine.labels)
    require(intact, "It changed an array that it was given. Work on a copy.")


def fits_a_new_predictor_each_time(rig: Rig) -> None:
    labels = np.arange(40) % 2
    first = _fit(rig, context := _context(rig, labels))
    before = _predict(rig, first, _inputs(context).copy())
    _fit(rig, attrs.evolve(_context(rig, labels), labels=1 - labels))
    after = _predict(rig, first, _inputs(context).copy())
    require(same(before, after), "A second fit changed the first predictor. Return a new object.")


def _context(rig: Rig, labels: Indices, seed: int = 0) -> Any:
    """Return easy cases of the given classes, as the part takes them."""
    rng, k = np.random.default_rng(seed), int(labels.max()) + 1
    if rig.chosen.kind == "calibrator":
        scores = np.exp(3 * np.eye(k)[labels] + rng.normal(size=(len(labels), k)))
        return CalibrationContext(scores=scores / scores.sum(axis=1, keepdims=True), labels=labels)
    values = rng.normal(size=(len(labels), 3))
    values[:, 0] += 5 * labels
    values[:, 2] = labels
    categories = tuple("abcdef")  # Some have no case.
    return LearnContext(
        values=values,
        labels=labels,
        columns=(Column("signal"), Column("noise"), Column("kind", categories)),
        classes=tuple(map(str, range(k))),
    )


def _inputs(context: LearnContext | CalibrationContext) -> Floats:
    return context.values if isinstance(context, LearnContext) else context.scores


def _fit(rig: Rig, context: object) -> Any:
    with Blame(rig.chosen):
        return rig.chosen.part.fit(context)


def _predict(rig: Rig, predictor: Any, inputs: Floats) -> Floats:
    with Blame(rig.chosen):
        return np.array(predictor.predict_proba(inputs), np.float64)


def _require_probabilities(rig: Rig, context: Any, what: str, inputs: Floats | None = None) -> None:
    inputs = _inputs(context).copy() if inputs is None else inputs
    proba = _predict(rig, _fit(rig, context), inputs)
    shape = len(inputs), int(context.labels.max()) + 1
    require(proba.shape == shape, f"With {what} it returned the shape {proba.shape}, not {shape}.")
    sound = (proba >= 0).all() and np.allclose(proba.sum(axis=1), 1)
    require(sound, f"With {what} it returned rows that are not probabilities adding up to 1.")
