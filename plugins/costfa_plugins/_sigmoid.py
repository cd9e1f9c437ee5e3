"""Platt's fit of a sigmoid to scores, for any number of classes."""

import numpy as np

from costfa.plugin import Floats, Indices
from costfa_plugins._numerics import cross_entropy

_LEAST_SLOPE = 1e-3
_PULL_TO_ONE = 1e-4
_SOLVER = {"gtol": 1e-8, "ftol": 1e-14, "maxiter": 500}


def fit_sigmoid(scores: Floats, labels: Indices) -> tuple[float, Floats]:
    """Fit ``softmax(slope * scores + intercepts)`` to scores that are classes by cases.

    The targets are Platt's: a class of m cases is given (m + 1) / (m + 2), not 1. The slope stays
    positive, since a few out-of-fold scores often run against their labels by chance. Where the
    scores do not vary, and so leave the slope open, a faint pull keeps it at 1.
    """
    from scipy.optimize import minimize

    k, n = scores.shape
    doubt = 1 / (np.bincount(labels)[labels] + 2)
    targets = np.where(labels == np.arange(k)[:, None], 1 - doubt, doubt / (k - 1))
    mean = scores.mean(axis=1)
    centred = scores - mean[:, None]

    def loss(guess: Floats) -> tuple[float, Floats]:
        slope = guess[0]
        total, errors = cross_entropy(slope * centred + guess[1:, None], targets)
        steepen = (errors * centred).sum() + _PULL_TO_ONE * (slope - 1)
        total += _PULL_TO_ONE * (slope - 1) ** 2 / 2
        return total / n, np.append(steepen, errors.sum(axis=1)) / n

    start = np.append(1, np.log(targets.mean(axis=1)))
    bounds = [(_LEAST_SLOPE, None)] + [(None, None)] * k
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=_SOLVER).x
    return float(best[0]), best[1:] - best[0] * mean
