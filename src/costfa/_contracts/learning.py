"""What learners and calibrators are given, and what they return."""

from typing import Protocol, runtime_checkable

import attrs

from costfa._base.arrays import Floats, Indices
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
    weights : ndarray of shape (cases,) or None
        Positive case weights, on any scale. Only a :class:`WeightAware` learner is given them.
    folds : ndarray of shape (cases,) or None
        Each case's fold. A learner that cross-validates must use these, if they are given.
    groups : ndarray of shape (cases,) or None
        Cases of one group, such as a patient's visits, must be held out together. The folds do
        that. Without groups, a learner may also leave out one case at a time.
    all_features, all_classes : tuple of str
        The names of the whole table's features and classes, for options that refer to them.
    """

    values: Floats
    labels: Indices
    columns: tuple[Column, ...]
    classes: tuple[str, ...]
    seed: int = 0
    n_jobs: int = 1
    weights: Floats | None = None
    folds: Indices | None = None
    groups: Indices | None = None
    all_features: tuple[str, ...] = attrs.Factory(
        lambda self: tuple(column.name for column in self.columns), takes_self=True
    )
    all_classes: tuple[str, ...] = attrs.Factory(lambda self: self.classes, takes_self=True)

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
    weights : ndarray of shape (cases,) or None
        Positive case weights, on any scale. Only a :class:`WeightAware` part is given them.
    """

    scores: Floats
    labels: Indices
    seed: int = 0
    weights: Floats | None = None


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


@runtime_checkable
class WeightAware(Protocol):
    """A learner or a calibrator that reads ``context.weights``.

    Any other is given each case a number of times in proportion to its weight.
    """

    @property
    def uses_weights(self) -> bool:
        """True. A class attribute will do."""
        ...


@runtime_checkable
class CrossFitting(Protocol):
    """A learner that tunes and calibrates itself by cross-validation.

    ``auto`` and ``frugal`` then need neither refit it for each fold nor calibrate it.
    """

    def cross_fit(self, context: LearnContext, /) -> tuple[BaseLearner, Floats]:
        """Return the learner with its tuning fixed, and calibrated out-of-fold probabilities.

        ``context.folds`` is given. What the returned learner fits, this one's class restores.
        """
        ...


@runtime_checkable
class Tunable(Protocol):
    """A learner with settings that are slow to choose, and that suit a whole table."""

    def tuned(self, context: LearnContext, /) -> BaseLearner:
        """Return the learner with those fixed, for the search to fit on many sets of features.

        What it fits, this learner's class restores.
        """
        ...


@runtime_checkable
class HasQuickerVariant(Protocol):
    """A learner with a simpler form, which the search for feature sets uses where it suffices."""

    def quicker(self, context: LearnContext, /) -> BaseLearner | None:
        """Return that form, or None if it would save no time on cases like these.

        What it fits, this learner's class restores.
        """
        ...
