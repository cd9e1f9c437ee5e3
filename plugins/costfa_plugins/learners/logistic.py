"""Logistic regression with a ridge penalty, on standardised features."""

from typing import ClassVar

import attrs
import numpy as np

from costfa.plugin import Floats, LearnContext, Saved, State
from costfa_plugins import migrations
from costfa_plugins._checks import MODERATE, POSITIVE, finite
from costfa_plugins._numerics import (
    case_weights,
    cross_entropy,
    in_blocks,
    minimise,
    one_hot,
    product,
    softmax,
)
from costfa_plugins.learners._encoding import Encoding

_TOLERANCE = 1e-5  # on the mean loss's gradient; lower is more exact, and takes longer


@attrs.frozen(eq=False)
class LogisticPredictor:
    """A weight for each encoded column and class, and an intercept for each class."""

    encoding: Encoding
    weights: Floats
    intercepts: Floats

    def predict_proba(self, values: Floats, /) -> Floats:
        return in_blocks(self._predict, values, sum(self.weights.shape))

    def _predict(self, values: Floats) -> Floats:
        return softmax((product(self.encoding.apply(values), self.weights) + self.intercepts).T)

    def export(self) -> State:
        return {**self.encoding.export(), "weights": self.weights, "intercepts": self.intercepts}


@attrs.frozen
class Logistic:
    """Multinomial logistic regression.

    Numbers are standardised, and each feature's 256 most common categories are one-hot encoded. A
    missing value takes the mean, and sets a flag if training had any. Very wide gaps between a
    column's values, as from a code or an outlier, are narrowed first.

    Parameters
    ----------
    C : float, default 1
        The inverse of the penalty's strength. Intercepts are not penalised.
    """

    state_version: ClassVar[int] = 2
    state_migrations: ClassVar = migrations.ENCODED
    uses_weights: ClassVar[bool] = True

    C: float = attrs.field(default=1.0, validator=POSITIVE)

    def fit(self, context: LearnContext, /) -> LogisticPredictor:
        encoding = Encoding.fit(context)
        table, targets = encoding.apply(context.values), one_hot(context.labels, context.n_classes)
        solution = fit_logistic(table, targets, case_weights(context), self.C, _TOLERANCE)
        return LogisticPredictor(encoding, *solution)

    @staticmethod
    def restore(saved: Saved) -> LogisticPredictor:
        encoding = Encoding.restore(saved)
        intercepts = finite(saved, "intercepts", [None], most=MODERATE)
        saved.require(len(intercepts) >= 2, "there are fewer than two classes")
        weights = finite(saved, "weights", [encoding.width, len(intercepts)], most=MODERATE)
        return LogisticPredictor(encoding, weights, intercepts)


def fit_logistic(
    table: Floats, targets: Floats, weights: Floats, c: float, tolerance: float
) -> tuple[Floats, Floats]:
    """Return the coefficients b and intercepts that minimise ``log-loss + |b|^2 / (2 * c)``.

    This is scikit-learn's objective and solver, without input checks that outlast a small fit.
    """
    # Two classes share the one usual coefficient vector, half each, which halves its penalty.
    n, penalty = len(table), (2 if len(targets) == 2 else 1) / c
    # Columns that are centred, and scaled to a like curvature, take far fewer steps.
    mean = table.mean(axis=0)
    scale = np.sqrt(table.var(axis=0) + 10 * penalty / n)
    design = np.vstack([((table - mean) / scale).T, np.ones(n)])
    ridge = np.append(penalty / scale**2, 0)
    start = np.zeros((len(targets), len(design)))
    start[:, -1] = np.log(np.maximum(targets @ weights, 0.5) / n)  # a fold may lack a class

    def loss(flat: Floats) -> tuple[float, Floats]:
        beta = flat.reshape(start.shape)
        total, errors = cross_entropy(beta @ design, targets, weights)
        shrink = ridge * beta
        return (total + (shrink * beta).sum() / 2) / n, (errors @ design.T + shrink).ravel() / n

    solution = minimise(loss, start.ravel(), tolerance).reshape(start.shape)
    coefficients = np.ascontiguousarray((solution[:, :-1] / scale).T)
    return coefficients, solution[:, -1] - mean @ coefficients
