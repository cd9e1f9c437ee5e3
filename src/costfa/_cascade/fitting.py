"""Fitting models on bought values, with cross-fitting where it is asked for."""

from collections.abc import Sequence

import attrs
import numpy as np

from costfa._buying.gate import Gate
from costfa._cascade.learning import BaseLearner, CalibrationContext, Calibrator, LearnContext
from costfa._cascade.model import Model
from costfa._data.arrays import Floats, Indices
from costfa._data.blame import Blame
from costfa._data.state import Chosen


def stratified_folds(labels: Indices, n_folds: int, seed: int) -> Indices:
    """Deal cases into folds, class by class.

    Parameters
    ----------
    labels : ndarray of shape (cases,)
    n_folds, seed : int

    Returns
    -------
    ndarray of shape (cases,)
        Each case's fold, from 0.
    """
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
    """

    gate: Gate
    labels: Indices
    classes: tuple[str, ...]
    seed: int = 0
    n_jobs: int = 1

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
        counts = np.bincount(self.labels[rows], minlength=len(self.classes))
        model = Model(
            features=tuple(map(int, features)),
            prior=counts / len(rows),
            category_counts=tuple(
                -1 if column.categories is None else len(column.categories)
                for column in self.gate.columns(features)
            ),
        )
        if not len(features) or np.count_nonzero(counts) < 2:
            return model
        context = self.learn_context(rows, features, values)
        with Blame(learner):
            return attrs.evolve(model, predictor=learner.made(learner.part.fit(context)))

    def learn_context(
        self, rows: Indices, features: Sequence[int], values: Floats | None = None
    ) -> LearnContext:
        """Return what :meth:`fit` gives a learner. Classes with no case here are left out."""
        present = np.bincount(self.labels[rows], minlength=len(self.classes)) > 0
        return LearnContext(
            values=self.gate.values(rows, features) if values is None else values,
            labels=(np.cumsum(present) - 1)[self.labels[rows]],
            columns=self.gate.columns(features),
            classes=tuple(name for name, here in zip(self.classes, present, strict=True) if here),
            seed=self.seed,
            n_jobs=self.n_jobs,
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

        Returns
        -------
        ndarray of shape (rows, classes)
        """
        folds = stratified_folds(self.labels[rows], n_folds, self.seed)
        proba = np.empty((len(rows), len(self.classes)))
        for fold in range(min(n_folds, len(rows))):
            model = self.fit(learner, rows[folds != fold], features)
            held_out = rows[folds == fold]
            proba[folds == fold] = model.predict_proba(self.gate.values(held_out, features))
        return proba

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
        context = CalibrationContext(
            scores=scores[:, present], labels=(np.cumsum(present) - 1)[labels], seed=self.seed
        )
        with Blame(calibrator):
            return attrs.evolve(model, calibration=calibrator.made(calibrator.part.fit(context)))
