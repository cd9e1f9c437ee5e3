"""Fitting models on bought values, with cross-fitting where it is asked for."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from costfa._base.arrays import Floats, Indices
from costfa._base.blame import Blame
from costfa._base.state import Chosen
from costfa._buying.gate import Gate
from costfa._contracts.learning import (
    BaseLearner,
    CalibrationContext,
    Calibrator,
    CrossFitting,
    LearnContext,
    WeightAware,
)
from costfa._contracts.model import Model
from costfa._contracts.recorded import Recorded
from costfa._stats.copies import copies

_MOST_REPEATS = 12
"""Of a case of mean weight. More would follow uneven weights more closely, and take longer."""
_GROUPED_FOLDS = 3
"""Given to a learner so that it keeps groups together. More train on more, and take longer."""
_CASES_TO_SEARCH = 50_000
"""For copies among the bought cases. More would find sparser copying, and take longer."""


def stratified_folds(
    labels: Indices, n_folds: int, seed: int, groups: Indices | None = None
) -> Indices:
    """Deal cases into folds, class by class.

    Parameters
    ----------
    labels : ndarray of shape (cases,)
    n_folds, seed : int
    groups : ndarray of shape (cases,), optional
        A group is dealt whole, as one case of its rarest class.

    Returns
    -------
    ndarray of shape (cases,)
        Each case's fold, from 0.
    """
    if groups is not None:
        rarest_first = np.argsort(np.bincount(labels)[labels], kind="stable")
        names, first = np.unique(groups[rarest_first], return_index=True)
        folds = stratified_folds(labels[rarest_first[first]], n_folds, seed)
        return folds[np.searchsorted(names, groups)]
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    dealt = shuffled[np.argsort(labels[shuffled], kind="stable")]
    folds = np.empty(len(labels), np.intp)
    folds[dealt] = np.arange(len(labels)) % n_folds
    return folds


@attrs.frozen(kw_only=True, eq=False)
class Training:
    """The training cases: their labels, and the gate to their values.

    Attributes
    ----------
    gate : Gate
    labels : ndarray of shape (cases,)
        Positions in ``classes``.
    classes : tuple of str
    seed : int
        The only source of randomness allowed.
    n_jobs : int
        Threads that may be used. The result must not depend on it.
    weights : ndarray of shape (cases,) or None
        Case weights, on any scale. A part that is not :class:`WeightAware` is given each case a
        number of times in proportion.
    folds : ndarray of shape (cases,) or None
        Each case's fold, if the folds are fixed.
    groups : ndarray of shape (cases,) or None
        Each case's group, from 0. Every split must keep a group together.
    recorded : Recorded or None
        Which values are real, if the gate gives imputed ones in place of blanks.
    reference : int or None
        The feature that holds a reference's answer. The labels are then its answers, so no model
        may learn from it. A new case that orders it leaves the policy, and gets that answer.
    """

    gate: Gate
    labels: Indices
    classes: tuple[str, ...]
    seed: int = 0
    n_jobs: int = 1
    weights: Floats | None = None
    folds: Indices | None = None
    groups: Indices | None = None
    recorded: Recorded | None = None
    reference: int | None = None

    @property
    def prior(self) -> Floats:
        """Each class's share of the cases, by weight."""
        counts = np.bincount(self.labels, self.weights, len(self.classes))
        return np.asarray(counts / counts.sum())

    def weights_of(self, rows: Indices) -> Floats:
        """Return some cases' weights, which are 1 if none were given."""
        return np.ones(len(rows)) if self.weights is None else self.weights[rows]

    def groups_of(self, rows: Indices) -> Indices | None:
        """Return some cases' groups, if there are any."""
        return _at(self.groups, rows)

    def draw(self, rows: Indices, size: int, seed: Sequence[int]) -> Indices:
        """Return a random ``size`` of some cases, in order; or fewer, to keep groups whole.

        Of imputed records, they come from one fold.
        """
        rng = np.random.default_rng(seed)
        if self.recorded is not None and self.recorded.folds is not None and len(rows):
            folds = self.recorded.folds[rows]
            rows = np.compress(folds == folds.max(), rows)
            if len(rows) <= size + len(self.classes):
                return rows
        if self.groups is None:
            return np.sort(rng.permutation(rows)[:size])
        turns = rng.permutation(self.groups.max() + 1)[self.groups[rows]]
        return np.sort(rows[np.bincount(turns).cumsum()[turns] <= size])

    def has_hidden_copies(self) -> bool:
        """Say whether the fullest bought cases show copying that ``groups`` does not cover."""
        gate, every = self.gate, range(len(self.gate.names))
        if not gate.live:  # A table was searched before training.
            return False
        known = gate.known(gate.rows, every)
        if self.recorded is not None:  # An imputed value is a copy of its donor's.
            known = known & self.recorded.mask
        features = np.flatnonzero(known[known.sum(axis=1).argmax()]).tolist()
        rows = np.flatnonzero(known[:, features].all(axis=1))[:_CASES_TO_SEARCH]
        labels = np.unique(self.labels[rows], return_inverse=True)[1]
        found = copies(lambda: gate.values(rows, features).T, labels)
        if found is None or self.groups is None:
            return found is not None
        return bool(len(np.unique([found, self.groups[rows]], axis=1).T) > found.max() + 1)

    def fit(
        self,
        learner: Chosen[BaseLearner],
        rows: Indices,
        features: Sequence[int],
        values: Floats | None = None,
    ) -> Model:
        """Fit a learner on what is known of some cases. It buys nothing.

        With no feature or a single class, the model answers with the classes' shares.

        Parameters
        ----------
        learner : Chosen
        rows : ndarray
        features : sequence of int
        values : ndarray of shape (rows, features), optional
            To fit on in place of ``gate.values(rows, features)``.

        Returns
        -------
        Model
        """
        counts = np.bincount(self.labels[rows], _at(self.weights, rows), len(self.classes))
        model = Model(
            features=tuple(map(int, features)),
            prior=counts / counts.sum(),
            category_counts=tuple(
                -1 if column.categories is None else len(column.categories)
                for column in self.gate.columns(features)
            ),
        )
        if not len(features) or np.count_nonzero(counts) < 2:
            return model
        drawn, weights = _weighted(learner, len(rows), _at(self.weights, rows))
        context = self.learn_context(rows[drawn], features, _at(values, drawn))
        context = attrs.evolve(context, weights=weights)
        with Blame(learner):
            return attrs.evolve(model, predictor=learner.made(learner.part.fit(context)))

    def learn_context(
        self, rows: Indices, features: Sequence[int], values: Floats | None = None
    ) -> LearnContext:
        """Return what :meth:`fit` gives a learner. Classes with no case here are left out."""
        present = np.bincount(self.labels[rows], minlength=len(self.classes)) > 0
        folds, groups = _at(self.folds, rows), self.groups_of(rows)
        if self.recorded is not None and self.recorded.folds is not None:
            groups = self.recorded.folds[rows]  # The cases of a fold have lent each other values.
        if folds is None and groups is not None:
            folds = stratified_folds(self.labels[rows], _GROUPED_FOLDS, self.seed, groups)
        return LearnContext(
            values=self.gate.values(rows, features) if values is None else values,
            labels=(np.cumsum(present) - 1)[self.labels[rows]],
            columns=self.gate.columns(features),
            classes=tuple(name for name, here in zip(self.classes, present, strict=True) if here),
            seed=self.seed,
            n_jobs=self.n_jobs,
            weights=_at(self.weights, rows),
            folds=folds,
            groups=groups,
            all_features=self.gate.names,
            all_classes=self.classes,
        )

    def out_of_fold(
        self,
        learner: Chosen[BaseLearner],
        rows: Indices,
        features: Sequence[int],
        n_folds: int = 5,
    ) -> Floats:
        """Return each case's probabilities from a model that was fitted without it.

        Parameters
        ----------
        learner, rows, features
            As for :meth:`fit`.
        n_folds : int
            Unless the folds are fixed.

        Returns
        -------
        ndarray of shape (rows, classes)
        """
        if (folds := _at(self.folds, rows)) is None:
            folds = stratified_folds(self.labels[rows], n_folds, self.seed, self.groups_of(rows))
        proba = np.empty((len(rows), len(self.classes)))
        inner = attrs.evolve(self, folds=None)  # Those that are left may be a single fold.
        for fold in np.unique(folds):
            if (rest := rows[folds != fold]).size:
                model = inner.fit(learner, rest, features)
            else:
                model = Model(features=(), prior=self.prior)
            held_out = rows[folds == fold]
            proba[folds == fold] = model.predict_proba(self.gate.values(held_out, features))
        return proba

    def cross_fit(
        self, learner: Chosen[Any], rows: Indices, features: Sequence[int]
    ) -> tuple[Chosen[BaseLearner], Floats]:
        """Return the learner to fit, and :meth:`out_of_fold`'s probabilities.

        A :class:`CrossFitting` learner gives those itself, and comes back with its tuning fixed.
        """
        if not isinstance(learner.part, CrossFitting):
            return learner, self.out_of_fold(learner, rows, features)
        drawn, weights = _weighted(learner, len(rows), _at(self.weights, rows))
        context = attrs.evolve(self.learn_context(rows[drawn], features), weights=weights)
        proba = np.zeros((len(rows), len(self.classes)))
        with Blame(learner):
            tuned, proba[np.ix_(drawn, np.unique(self.labels[rows]))] = learner.part.cross_fit(
                context
            )
        return attrs.evolve(learner, part=tuned), proba

    def calibrated(
        self, model: Model, calibrator: Chosen[Calibrator], rows: Indices, out_of_fold: Floats
    ) -> Model:
        """Calibrate a model on the out-of-fold probabilities of the cases it was fitted on.

        A class's only case cannot be held out, so the model's own probabilities stand in for it.

        Parameters
        ----------
        model : Model
        calibrator : Chosen
        rows : ndarray
            The cases that the model was fitted on.
        out_of_fold : ndarray of shape (rows, classes)
            As :meth:`out_of_fold` gives them.

        Returns
        -------
        Model
            A copy, with the calibration.
        """
        if model.predictor is None:
            return model
        labels, present = self.labels[rows], model.prior > 0
        scores = out_of_fold.copy()
        if (alone := np.bincount(labels)[labels] == 1).any():
            scores[alone] = model.predict_proba(self.gate.values(rows[alone], model.features))
        drawn, weights = _weighted(calibrator, len(rows), _at(self.weights, rows))
        context = CalibrationContext(
            scores=scores[drawn][:, present],
            labels=(np.cumsum(present) - 1)[labels[drawn]],
            seed=self.seed,
            weights=weights,
        )
        with Blame(calibrator):
            return attrs.evolve(model, calibration=calibrator.made(calibrator.part.fit(context)))


def _at(array: NDArray[Any] | None, rows: Indices) -> NDArray[Any] | None:
    return None if array is None else array[rows]


def _weighted(
    part: Chosen[object], n_cases: int, weights: Floats | None
) -> tuple[Indices, Floats | None]:
    """Return the positions of the cases to give a part, and the weights to give with them."""
    if weights is None or (isinstance(part.part, WeightAware) and part.part.uses_weights):
        return np.arange(n_cases), weights
    unit = max(weights.min(), weights.mean() / _MOST_REPEATS)
    times = np.maximum(np.rint(weights / unit), 1).astype(np.intp)
    return np.repeat(np.arange(n_cases), times), None
