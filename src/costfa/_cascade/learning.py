"""What learners and calibrators are given, and what they return."""

from typing import Protocol, runtime_checkable

import attrs

from costfa._data.arrays import Floats, Indices
from costfa._data.codebook import Column


@attrs.frozen(kw_only=True, eq=False)
class LearnContext:
    """The cases that a learner fits.

    Attributes
    ----------
    values : ndarray of shape (cases, features)
        Numbers, or category codes from 0. NaN is a missing value. There is at least one
        feature; any may be constant or wholly missing. Do not change the array.
    labels : ndarray of shape (cases,)
        Positions in ``classes``. Each class has at least one case.
    columns : tuple of Column
        Each feature's name and categories. A category may have no case here.
    classes : tuple of str
        The names of the classes among these cases: at least two.
    seed : int
        The only source of randomness allowed.
    n_jobs : int
        Threads that may be used. The result must not depend on it.
    """

    values: Floats
    labels: Indices
    columns: tuple[Column, ...]
    classes: tuple[str, ...]
    seed: int = 0
    n_jobs: int = 1

    @property
    def n_classes(self) -> int:
        """The number of classes among these cases."""
        return len(self.classes)


@attrs.frozen(kw_only=True, eq=False)
class CalibrationContext:
    """Out-of-fold scores to calibrate.

    Attributes
    ----------
    scores : ndarray of shape (cases, classes)
        The learner's probabilities, each from a model that did not see the case.
    labels : ndarray of shape (cases,)
        Each case's column in ``scores``. Each of at least two classes has a case, maybe only one.
    seed : int
    """

    scores: Floats
    labels: Indices
    seed: int = 0


class Predictor(Protocol):
    """What a learner or a calibrator fits. To be saved, it also has ``export() -> State``."""

    def predict_proba(self, values: Floats, /) -> Floats:
        """Return each case's class probabilities.

        ``values`` is laid out as it was in fitting. It may hold NaN anywhere, even where the
        training cases had none; an unknown category arrives as NaN.
        """
        ...


@runtime_checkable
class BaseLearner(Protocol):
    """Fits a predictor of class probabilities."""

    def fit(self, context: LearnContext, /) -> Predictor:
        """Return a new predictor, leaving the learner as it was."""
        ...


@runtime_checkable
class Calibrator(Protocol):
    """Maps a learner's scores to probabilities. The core does the cross-fitting."""

    def fit(self, context: CalibrationContext, /) -> Predictor:
        """Return a predictor whose input is the learner's probabilities."""
        ...
