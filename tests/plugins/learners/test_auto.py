"""The learner ``auto``."""

import numpy as np
import pytest
from scipy.special import expit

from costfa.plugin import Saved
from costfa_plugins.learners.auto import AutoLearner
from plugins.learners.cases import assert_probabilities, context_of, mixed
from plugins.learners.test_every_learner import AWKWARD

SHAPES = {
    "a slope": lambda x: 2 * x[:, 0] - x[:, 1],
    "a chessboard": lambda x: 3 * np.sign(x[:, 0] * x[:, 1]),
    "a ring": lambda x: 2 * (x[:, 0] ** 2 + x[:, 1] ** 2 - 1.4),
    "noise": lambda x: 0 * x[:, 0] - 1,
}


def drawn(shape, n):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(n, 3))
    chance = expit(SHAPES[shape](values))
    return values, (rng.random(n) < chance).astype(int), chance


@pytest.mark.parametrize("shape", SHAPES)
def test_its_probabilities_are_near_the_true_ones(shape):
    values, labels, chance = drawn(shape, 2000)
    proba = AutoLearner().fit(context_of(values[:1000], labels[:1000])).predict_proba(values[1000:])
    assert np.abs(proba[:, 1] - chance[1000:]).mean() < (0.03 if shape == "noise" else 0.08)


def test_weights_undo_a_draw_that_favoured_a_class():
    values, labels, chance = drawn("a slope", 3000)
    kept = (labels == 1) | (np.arange(3000) % 5 == 0)
    context, weights = context_of(values[kept], labels[kept]), np.where(labels[kept], 1.0, 5.0)
    proba = AutoLearner().cross_fit(context, np.arange(kept.sum()) % 3, weights)[1]
    assert np.abs(proba[:, 1] - chance[kept]).mean() < 0.05


@pytest.mark.parametrize("k", [2, 5])
def test_a_case_gets_the_same_bits_alone_restored_or_on_more_threads(k):
    predictor, new = AutoLearner().fit(mixed(200, k, missing=0.1)), mixed(70, k, seed=1).values
    proba = predictor.predict_proba(new)
    assert (proba.argmax(axis=1) == np.arange(70) % k).mean() > 0.6
    np.testing.assert_array_equal(predictor.predict_proba(new[5:6]), proba[5:6])
    restored = AutoLearner.restore(Saved(predictor.export()))
    for other in (restored, AutoLearner().fit(mixed(200, k, missing=0.1, n_jobs=2))):
        np.testing.assert_array_equal(other.predict_proba(new), proba)


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_cases_give_probabilities(name):
    values, labels, categories = AWKWARD[name]
    context = context_of(list(values), list(labels), categories)
    proba = AutoLearner().fit(context).predict_proba(context.values)
    assert_probabilities(proba, len(context.labels), context.n_classes)
