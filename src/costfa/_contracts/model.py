"""A fitted learner on some features, made safe for any cases and classes."""

from typing import Any

import attrs
import numpy as np

from costfa._base.abilities import Describable
from costfa._base.arrays import Floats, Indices
from costfa._base.blame import Blame
from costfa._base.state import Fitted, Saved, State
from costfa._contracts.learning import Predictor

FLOOR = 1e-18
"""The least probability of a class: positive, so that its log is finite, and below rounding."""


def _as_positions(features: Any) -> tuple[int, ...]:
    return tuple(map(int, features))


def _as_floats(shares: Any) -> Floats:
    return np.asarray(shares, np.float64)


@attrs.frozen(kw_only=True, eq=False)
class Model:
    """Gives a probability for every class, whichever classes its own cases held.

    :meth:`Training.fit` makes it. ``Model(features=(), prior=shares)`` answers with those shares.

    Attributes
    ----------
    features : tuple of int
        The features that it reads, in order.
    prior : ndarray of shape (classes,)
        Each class's share of its training cases. That is its answer if it has no predictor,
        and for a case whose probabilities are not numbers.
    predictor, calibration : Fitted or None
        What the learner and the calibrator fitted.
    """

    features: tuple[int, ...] = attrs.field(converter=_as_positions)
    prior: Floats = attrs.field(converter=_as_floats)
    _category_counts: tuple[int, ...] = ()
    predictor: Fitted[Predictor] | None = None
    calibration: Fitted[Predictor] | None = None

    def predict_proba(self, values: Floats) -> Floats:
        """Return probabilities, given the values of ``features``."""
        if self.predictor is None:
            return np.tile(np.maximum(self.prior, FLOOR), (len(values), 1))
        (present,) = self.prior.nonzero()
        scores = self._run(self.predictor, self._known_categories(values), present)
        return self.calibrate(self._spread(scores, present))

    def calibrate(self, proba: Floats) -> Floats:
        """Put the learner's probabilities through the calibration, if there is one."""
        if self.calibration is None:
            return proba
        present = np.flatnonzero(self.prior)
        return self._spread(self._run(self.calibration, proba[:, present], present), present)

    def describe(self) -> str:
        """Return the predictor's own account of itself, if it has one."""
        result = self.predictor and self.predictor.result
        return str(result.describe()) if isinstance(result, Describable) else ""

    def export(self) -> State:
        """Return the state that :meth:`restore` takes."""
        return {
            "features": self.features,
            "prior": self.prior,
            "category_counts": self._category_counts or (-1,) * len(self.features),
            "predictor": self.predictor,
            "calibration": self.calibration,
        }

    @classmethod
    def restore(cls, saved: Saved) -> "Model":
        """Rebuild a model, and check that it answers."""
        features = saved.indices("features", [None], below=saved.n_features)
        counts = saved.indices("category_counts", [len(features)], below=2**31, least=-1)
        model = cls(
            features=tuple(features.tolist()),
            prior=saved_prior(saved),
            category_counts=tuple(counts.tolist()),
            predictor=saved.optional("predictor", Fitted),
            calibration=saved.optional("calibration", Fitted),
        )
        model.predict_proba(np.array([np.zeros(len(counts)), np.maximum(counts - 1.0, 0)]))
        return model

    def _known_categories(self, values: Floats) -> Floats:
        if max(self._category_counts, default=-1) < 0:
            return values
        counts = np.array(self._category_counts)
        unknown = (counts >= 0) & ((values < 0) | (values >= counts))
        return np.where(unknown, np.nan, values) if unknown.any() else values

    def _run(self, fitted: Fitted[Predictor], values: Floats, present: Indices) -> Floats:
        if not len(values):
            return np.empty((0, len(present)))
        with Blame(fitted) as blame:
            proba = np.asarray(fitted.result.predict_proba(values), np.float64)
        if proba.shape != (len(values), len(present)):
            raise blame.error(
                f"returned probabilities of shape {proba.shape} for {len(values)} cases of "
                f"{len(present)} classes. Return a row for each case and a column for each class."
            )
        proba = np.maximum(proba, 0)
        total = proba.cumsum(axis=1)[:, -1]  # unlike sum, it rounds one case as it does many
        if not (total.min() > 0 and total.max() < np.inf):
            unsound = ~((total > 0) & (total < np.inf))
            proba[unsound], total[unsound] = self.prior[present], 1
        proba /= total[:, None]
        return np.maximum(proba, FLOOR, out=proba)

    def _spread(self, proba: Floats, present: Indices) -> Floats:
        if len(present) == len(self.prior):
            return proba
        spread = np.full((len(proba), len(self.prior)), FLOOR)
        spread[:, present] = proba
        return spread


def saved_prior(saved: Saved) -> Floats:
    """Return the classes' shares from a saved state."""
    prior = saved.floats("prior", [saved.n_classes])
    saved.require(bool(prior.min() >= 0 and np.isclose(prior.sum(), 1)), "a prior is invalid")
    return prior
