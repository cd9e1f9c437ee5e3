"""Cross-validation of the learner on sets of features, each once and on the same folds.

Sets are compared by the Brier score (Brier 1950), with the standard error of paired differences.
"""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np

from costfa.plugin import (
    Chosen,
    Floats,
    Indices,
    Mask,
    Model,
    Training,
    brier,
    group_totals,
    rare_classes,
    stratified_folds,
)
from costfa.protocols import HasQuickerVariant, Tunable
from costfa_plugins._threads import in_threads
from costfa_plugins.learners.auto import AutoLearner
from costfa_plugins.learners.auto.tuning import FEW_CASES, TWO_FOLDS_FROM
from costfa_plugins.subsets import tuning

Features: TypeAlias = frozenset[int]

_log = logging.getLogger("costfa")


@attrs.frozen(eq=False)
class Sample:
    """Randomly drawn cases that have some features, with inverse probability weights."""

    features: Features
    rows: Indices
    weights: Floats


def ranks_in_class(labels: Indices, keys: Floats) -> Indices:
    """Return each case's rank among those of its class, by rising key."""
    order, counts, ranks = np.lexsort((keys, labels)), np.bincount(labels), np.empty_like(labels)
    ranks[order] = np.arange(len(labels)) - (np.cumsum(counts) - counts)[labels[order]]
    return ranks


def kept_whole(labels: Indices, size: int) -> Mask:
    """Mark the cases of the rare classes, if they would fill at most half of ``size``."""
    is_rare = np.isin(labels, rare_classes(np.bincount(labels)))
    return is_rare if is_rare.sum() <= size / 2 else np.zeros(len(labels), bool)


def subsample(
    sample: Sample, labels: Indices, size: int, seed: int, groups: Indices | None = None
) -> Sample:
    """Draw at most ``size`` cases, from each class in proportion to the square root of its size.

    Rare classes are kept whole if they fit. With ``groups``, a group's cases are drawn together.
    """
    if len(sample.rows) <= size:
        return sample
    labels = labels[sample.rows]
    counts = np.bincount(labels)
    keys = np.random.default_rng([seed, 1]).random(len(labels))
    if groups is not None:
        keys = keys[np.unique(groups[sample.rows], return_inverse=True)[1]]
    turns = ranks_in_class(labels, keys) / np.sqrt(counts[labels])
    turns[kept_whole(labels, size)] = 0
    kept = np.sort(np.argsort(turns, kind="stable")[:size])
    chances = (np.bincount(labels[kept], minlength=len(counts)) / counts.clip(1))[labels[kept]]
    return Sample(sample.features, sample.rows[kept], sample.weights[kept] / chances)


class SubsetCV:
    """Scores sets of features out of fold, and fits their final models when asked.

    Each sample's cases are among those of the one before, and have more features. A set of
    features is fitted on the first sample that has it, and scored on the last.

    Attributes
    ----------
    rows, labels, weights, groups : ndarray
        The cases that are scored. The weights sum to 1.
    with_spares : Sample or None
        A large sample with a rare class. The scored cases hold all of that class, and the final
        models are fitted on those alone, so that the other cases can test them.
    learner : Chosen
    quick_up_to : float
        Sets of up to this many features are fitted by the learner's quicker variant.
    """

    def __init__(
        self,
        training: Training,
        samples: Sequence[Sample],
        learner: Chosen[Any],
        calibrator: Chosen[Any] | None = None,
    ) -> None:
        self.training, self._samples = training, samples
        self.learner = self._quicker = learner
        self._calibrator = calibrator
        last, size = samples[-1], tuning.MOST_SCORED
        n_rare = int(kept_whole(training.labels[last.rows], size).sum())
        self.with_spares, groups = None, None
        if n_rare and len(last.rows) >= size + n_rare + tuning.FEWEST_SPARE:
            self.with_spares, size, groups = last, size + n_rare, training.groups
        self._scored = subsample(last, training.labels, size, training.seed, groups)
        self.rows, self.labels = self._scored.rows, training.labels[self._scored.rows]
        self.weights = self._scored.weights / self._scored.weights.sum()
        n_folds = min(len(self.rows), 3 if len(self.rows) < TWO_FOLDS_FROM else 2)
        self._folds = np.zeros(len(training.labels), np.intp)
        self.groups = training.groups_of(self.rows)
        is_fixed = training.folds is not None and np.ptp(training.folds[self.rows]) > 0
        self._folds += training.folds if training.folds is not None and is_fixed else 0
        for rows in () if is_fixed else (samples[0].rows, self.rows):
            labels, groups = training.labels[rows], training.groups_of(rows)
            folds = stratified_folds(labels, n_folds, training.seed, groups)
            if training.groups is None:
                self._folds[rows] = folds
            else:
                by_group = np.zeros(training.groups.max() + 1, np.intp)
                by_group[training.groups] = self._folds
                by_group[training.groups[rows]] = folds
                self._folds = by_group[training.groups]
        self.quick_up_to: float = 0
        self._interacting = Features()
        self._fitted: dict[Features, tuple[Floats, Callable[[], Model]]] = {}

    def proba(self, features: Iterable[int]) -> Floats:
        """Return the scored cases' out-of-fold probabilities, given some features."""
        if (features := frozenset(features)) not in self._fitted:
            _log.info("Judging model %d, of %d features", len(self._fitted) + 1, len(features))
            self._fitted[features] = self._cross_fit(features)
        return self._fitted[features][0]

    def model(self, features: Features) -> Model:
        """Fit the model of some features on every case that has them."""
        self.proba(features)
        return self._fitted[features][1]()

    def delivered(self, had: Features, more: Iterable[int]) -> Features:
        """Return what a case knows once it buys more: also the rest of those items."""
        return self.training.gate.tariff.delivered(sorted(more), had) & self._samples[-1].features

    def prepare(self, sets: Iterable[Features]) -> None:
        """Cross-validate several sets side by side."""
        new = [each for each in dict.fromkeys(sets) if each not in self._fitted]
        in_threads(self.proba, new, self._n_threads)

    def models(self, sets: Sequence[Features]) -> dict[Features, Model]:
        """Fit several sets' models side by side."""
        self.prepare(sets)
        return dict(zip(sets, in_threads(self.model, sets, self._n_threads), strict=True))

    @property
    def _n_threads(self) -> int:
        """Any other learner may not be safe in threads, and is handed ``n_jobs`` itself."""
        is_safe = type(self.learner.part) is AutoLearner and self._calibrator is None
        return self.training.n_jobs if is_safe else 1

    def tune_learner(self, trial: Features) -> None:
        """Let the learner fix its slow settings on some informative features.

        If its quicker variant does as well on them, that one fits the sets up to their size, or
        all of them if the cases are few.
        """
        if not trial or not np.ptp(self.labels):
            return
        part = self.learner.part
        context = self._weighted(self._scored).learn_context(self.rows, sorted(trial))
        if isinstance(part, Tunable):
            part = part.tuned(context)
            self.learner = attrs.evolve(self.learner, part=part)
        if not isinstance(part, HasQuickerVariant) or (variant := part.quicker(context)) is None:
            return
        self._quicker = attrs.evolve(self.learner, part=variant)
        quick = SubsetCV(self.training, self._samples, self._quicker, self._calibrator)
        loss, error = self._mean(quick._brier(trial) - self._brier(trial))
        gain, gain_error = quick.gain((), trial)
        # Noise says nothing of a learner.
        if gain > gain_error and loss <= max(error, tuning.SLIGHT_GAIN * quick.score(trial)):
            self.quick_up_to = math.inf if len(self.rows) < FEW_CASES else len(trial)
            self._fitted |= quick._fitted

    def use_whole_learner(self, features: Iterable[int]) -> None:
        """Keep the quicker learner from the sets with some features, which it could not use."""
        new = frozenset(features) - self._interacting
        self._interacting |= new
        self._fitted = {
            each: fit
            for each, fit in self._fitted.items()
            if len(each) > self.quick_up_to or not each & new
        }

    def gain(
        self, before: Iterable[int], after: Iterable[int], among: Mask | None = None
    ) -> tuple[float, float]:
        """Return the drop in Brier score from one set of features to another, and its error.

        With ``among``, only those cases' part of it counts.
        """
        drop = self._brier(before) - self._brier(after)
        return self._mean(drop if among is None else drop * among)

    def score(self, features: Iterable[int]) -> float:
        """Return the Brier score of a set of features."""
        return float(self._brier(features) @ self.weights)

    def _mean(self, drop: Floats) -> tuple[float, float]:
        mean = float(drop @ self.weights)
        return mean, float(np.linalg.norm(group_totals((drop - mean) * self.weights, self.groups)))

    def _brier(self, features: Iterable[int]) -> Floats:
        return brier(self.proba(features), self.labels)

    def _cross_fit(self, features: Features) -> tuple[Floats, Callable[[], Model]]:
        columns = sorted(features)
        whole = next(sample for sample in self._samples if features <= sample.features)
        sample = whole if len(whole.rows) <= tuning.MOST_SCORED else self._scored
        if self.with_spares is not None:
            whole = sample
        training, rows = self._weighted(sample), sample.rows
        shares = np.bincount(training.labels[rows], sample.weights, len(training.classes))
        if not features or np.count_nonzero(shares) < 2:
            model = Model(features=(), prior=shares / shares.sum())
            return model.predict_proba(np.empty((len(self.rows), 0))), lambda: model
        is_quick = len(features) <= self.quick_up_to and not features & self._interacting
        learner = self._quicker if is_quick else self.learner
        tuned, proba = training.cross_fit(learner, rows, columns)
        _pool_duplicates(proba, training.gate.values(rows, columns))
        scored = proba[np.searchsorted(rows, self.rows)]
        if self._calibrator is None and sample is not whole and rare_classes(shares):
            # The scored cases have more of a rare class, and a tuning holds for only one mix.
            return scored, lambda: self._tuned_again(learner, whole, columns)
        if self._calibrator is None:
            return scored, lambda: self._weighted(whole).fit(tuned, whole.rows, columns)
        model = self._weighted(whole).fit(tuned, whole.rows, columns)
        model = training.calibrated(model, self._calibrator, rows, proba)
        return model.calibrate(scored), lambda: model

    def _tuned_again(self, learner: Chosen[Any], sample: Sample, columns: list[int]) -> Model:
        training = self._weighted(sample)
        tuned, _ = training.cross_fit(learner, sample.rows, columns)
        return training.fit(tuned, sample.rows, columns)

    def _weighted(self, sample: Sample) -> Training:
        weights = np.zeros(len(self._folds))
        weights[sample.rows] = sample.weights
        return attrs.evolve(self.training, weights=weights, folds=self._folds)


def duplicates(values: Floats) -> tuple[Indices, Indices]:
    """Return the cases whose values many others share, and the number of each one's block."""
    block = np.zeros(len(values), np.intp)
    sizes = np.array([len(values)])
    for column in values.T:
        distinct, codes = np.unique(column, return_inverse=True)
        keys = block * len(distinct) + codes
        _, block, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        if sizes.max() < tuning.MANY_DUPLICATES:
            break
    rows = np.flatnonzero(sizes[block] >= tuning.MANY_DUPLICATES)
    return rows, np.unique(block[rows], return_inverse=True)[1]


def _pool_duplicates(proba: Floats, values: Floats) -> None:
    """Give many cases with the same values the same probabilities, as the final model will.

    Their folds' models differ a little, and a cut-off between those would part no new cases.
    """
    rows, blocks = duplicates(values)
    if len(rows):
        totals = np.column_stack([np.bincount(blocks, each) for each in proba[rows].T])
        proba[rows] = (totals / np.bincount(blocks)[:, None])[blocks]


def with_final_blocks(proba: Floats, values: Floats, model: Model) -> Floats:
    """Return held-out answers, with the final model's for each block of equal cases.

    A block lies wholly on one side of a cut-off, and must do so for new cases too.
    """
    proba = proba.copy()
    rows, blocks = duplicates(values)
    if len(rows):
        firsts = rows[np.unique(blocks, return_index=True)[1]]
        proba[rows] = model.predict_proba(values[firsts])[blocks]
    return proba
