"""Models of sets of features, each cross-fitted once on the same folds."""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np

from costfa.plugin import Chosen, Floats, Indices, Model, Training, stratified_folds
from costfa_plugins.learners.auto.blend import AutoLearner, fold_count
from costfa_plugins.learners.auto.task import FEW_CASES

Features: TypeAlias = frozenset[int]

_MOST_SEARCHED = 20_000
_MANY_TWINS = 20
_SLIGHT = 0.04
_log = logging.getLogger("costfa")


@attrs.frozen(eq=False)
class Sample:
    """Randomly drawn cases that have some features. A weight is 1 over the chance of the draw."""

    features: Features
    rows: Indices
    weights: Floats


def class_quotas(counts: Indices, size: int, evenness: float = 1.0) -> Indices:
    """Share out cases among classes: in proportion at evenness 0, and alike at 1."""
    if size >= counts.sum():
        return counts
    want = np.where(counts > 0, counts ** (1.0 - evenness), 0)
    low, high = 0.0, float(counts.sum())
    for _ in range(50):
        middle = (low + high) / 2
        fits = np.minimum(counts, np.ceil(middle * want)).sum() <= size
        low, high = (middle, high) if fits else (low, middle)
    return np.asarray(np.minimum(counts, np.ceil(low * want)), np.intp)


def thinned(sample: Sample, labels: Indices, size: int, seed: int) -> Sample:
    """Return at most ``size`` of a sample's cases, drawn at random and sparing rare classes."""
    if len(sample.rows) <= size:
        return sample
    labels = labels[sample.rows]
    counts = np.bincount(labels)
    quotas = class_quotas(counts, size, 0.5)
    turn = np.lexsort((np.random.default_rng([seed, 1]).random(len(labels)), labels))
    rank = np.arange(len(labels)) - (np.cumsum(counts) - counts)[labels[turn]]
    kept = np.sort(turn[rank < quotas[labels[turn]]])
    weights = sample.weights[kept] * counts[labels[kept]] / quotas[labels[kept]]
    return Sample(sample.features, sample.rows[kept], weights)


class Bench:
    """Judges sets of features out of fold, and fits their final models when asked.

    Each sample's cases are among those of the one before, and have more features. A set of
    features is fitted on the first sample that has it, and judged on the last.

    Attributes
    ----------
    rows, labels, weights : ndarray
        The cases that judge. The weights sum to 1.
    """

    def __init__(
        self,
        training: Training,
        samples: Sequence[Sample],
        learner: Chosen[Any],
        calibrator: Chosen[Any] | None = None,
    ) -> None:
        self.training, self._samples = training, samples
        self._learner, self._calibrator = learner, calibrator
        self._judging = thinned(samples[-1], training.labels, _MOST_SEARCHED, training.seed)
        self.rows, self.labels = self._judging.rows, training.labels[self._judging.rows]
        self.weights = self._judging.weights / self._judging.weights.sum()
        self._folds = np.zeros(len(training.labels), np.intp)
        for rows in (samples[0].rows, self.rows):
            folds = fold_count(len(self.rows))
            self._folds[rows] = stratified_folds(training.labels[rows], folds, training.seed)
        self.treeless: float = 0
        self._fitted: dict[Features, tuple[Floats, Callable[[], Model]]] = {}

    def __len__(self) -> int:
        return len(self._fitted)

    def __contains__(self, features: Features) -> bool:
        return features in self._fitted

    def proba(self, features: Iterable[int]) -> Floats:
        """Return the judging cases' out-of-fold probabilities, given some features."""
        if (features := frozenset(features)) not in self._fitted:
            _log.info("Judging model %d, of %d features", len(self) + 1, len(features))
            self._fitted[features] = self._cross_fit(features)
        return self._fitted[features][0]

    def model(self, features: Features) -> Model:
        """Fit the model of some features on every case that has them."""
        self.proba(features)
        return self._fitted[features][1]()

    def spare_trees(self, trials: Sequence[Features]) -> None:
        """Fit sets no larger than a trial without boosted trees, for as long as those add little.

        The trees take most of the time, and the time saved goes into trying more sets.
        """
        few = len(self._samples[0].rows) < FEW_CASES
        if not isinstance(self._learner.part, AutoLearner):
            return
        if not few and len(self.training.classes) == 2:
            return  # for many cases of two classes, the trees are the fast part
        plain = Bench(self.training, self._samples, self._learner, self._calibrator)
        plain.treeless = math.inf
        for features in dict.fromkeys(trials):
            gain, error = self._mean(plain._brier(features) - self._brier(features))
            if gain > max(error, _SLIGHT * plain.score(features)):
                break
            if (told := plain.gain((), features))[0] <= told[1]:
                continue  # features that tell nothing say nothing of what trees would add
            self.treeless = len(features) if features != trials[-1] or not few else math.inf
        self._fitted |= {s: fit for s, fit in plain._fitted.items() if len(s) <= self.treeless}

    def gain(self, before: Iterable[int], after: Iterable[int]) -> tuple[float, float]:
        """Return the drop in Brier score from one set of features to another, and its error."""
        return self._mean(self._brier(before) - self._brier(after))

    def score(self, features: Iterable[int]) -> float:
        """Return the Brier score of a set of features."""
        return 1 + float(self._brier(features) @ self.weights)

    def _mean(self, drop: Floats) -> tuple[float, float]:
        mean = float(drop @ self.weights)
        return mean, float(np.linalg.norm((drop - mean) * self.weights))

    def _brier(self, features: Iterable[int]) -> Floats:
        proba = self.proba(features)
        own = proba[np.arange(len(proba)), self.labels]
        return np.asarray(np.einsum("ij,ij->i", proba, proba) - 2 * own)

    def _cross_fit(self, features: Features) -> tuple[Floats, Callable[[], Model]]:
        training, columns = self.training, sorted(features)
        whole = next(sample for sample in self._samples if features <= sample.features)
        sample = whole if len(whole.rows) <= _MOST_SEARCHED else self._judging
        labels = training.labels[sample.rows]
        shares = np.bincount(labels, sample.weights, len(training.classes)) / sample.weights.sum()
        if not features or np.count_nonzero(shares) < 2:
            model = Model(features=(), prior=shares)
            return model.predict_proba(np.empty((len(self.rows), 0))), lambda: model
        if isinstance(self._learner.part, AutoLearner):
            context = training.learn_context(sample.rows, columns)
            folds = self._folds[sample.rows]
            blend = AutoLearner(self._learner.part.trees and len(features) > self.treeless)
            recipe, present = blend.cross_fit(context, folds, sample.weights)
            proba = np.zeros((len(sample.rows), len(shares)))
            proba[:, shares > 0] = present
            learner = attrs.evolve(self._learner, part=attrs.evolve(recipe, weights=whole.weights))
            fitted_on = whole.rows
        else:
            learner, fitted_on = self._learner, whole.rows[self._repeats(whole.weights)]
            proba = self._any_learner(sample, columns)
        _pool_twins(proba, training.gate.values(sample.rows, columns))
        judged = np.searchsorted(sample.rows, self.rows)
        if self._calibrator is None:
            return proba[judged], lambda: training.fit(learner, fitted_on, columns)
        drawn = self._repeats(sample.weights)
        model = training.fit(learner, fitted_on, columns)
        model = training.calibrated(model, self._calibrator, sample.rows[drawn], proba[drawn])
        return model.calibrate(proba[judged]), lambda: model

    def _any_learner(self, sample: Sample, columns: list[int]) -> Floats:
        training, folds = self.training, self._folds[sample.rows]
        drawn = self._repeats(sample.weights)
        proba = np.empty((len(sample.rows), len(training.classes)))
        for fold in np.unique(folds):
            model = training.fit(self._learner, sample.rows[drawn[folds[drawn] != fold]], columns)
            held = folds == fold
            proba[held] = model.predict_proba(training.gate.values(sample.rows[held], columns))
        return proba

    @staticmethod
    def _repeats(weights: Floats) -> Indices:
        """Repeat cases by weight, for parts that take no weights."""
        times = np.clip(np.rint(weights / weights.min()), 1, 50).astype(np.intp)
        return np.repeat(np.arange(len(weights)), times)


def _pool_twins(proba: Floats, values: Floats) -> None:
    """Give a crowd of cases with the same values the same answer, as the final model will.

    Their folds' models differ a little, and a cut-off between those would part no new cases.
    """
    group = np.zeros(len(values), np.intp)
    for column in values.T:
        distinct, codes = np.unique(column, return_inverse=True)
        _, group, sizes = np.unique(
            group * len(distinct) + codes, return_inverse=True, return_counts=True
        )
        if sizes.max() < _MANY_TWINS:
            return
    means = np.column_stack([np.bincount(group, each) / sizes for each in proba.T])
    crowded = sizes[group] >= _MANY_TWINS
    proba[crowded] = means[group[crowded]]
