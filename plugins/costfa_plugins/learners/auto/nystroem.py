"""Kernel ridge regression of the class indicators, by the Nyström approximation.

With ``K`` the RBF kernel between cases and centres, ``C`` that among the centres and ``W`` the case
weights, the coefficients solve ``(K'WK + ridge * C) a = K'W(y - prior)`` (Williams and Seeger,
2001). The centres come from one step of k-means (Zhang, Tsang and Kwok, 2008).
"""

from functools import cached_property

import attrs
import numpy as np
from scipy.linalg import eigh

from costfa.plugin import Floats, Indices, Saved
from costfa_plugins._checks import MODERATE, finite
from costfa_plugins._numerics import product, rbf_gamma, rbf_kernel
from costfa_plugins.learners.auto import tuning
from costfa_plugins.learners.auto.task import Task

_JITTER = 1e-5  # keeps the system regular when centres coincide
_SOFTNESS = 0.05  # of the floor under a probability. Saved models rely on it: never retune it


@attrs.frozen(eq=False)
class KernelPredictor:
    """Estimates each class's probability, and gives a share of its logarithm."""

    centres: Floats
    gamma: float
    weights: Floats
    prior: Floats
    share: float

    def margins(self, table: Floats) -> Floats:
        """Return log-odds, cases by classes."""
        fitted = product(rbf_kernel(table, self.centres, self.gamma), self.weights)
        return self.share * _log_ratio(fitted, self.prior)

    @classmethod
    def restore(cls, saved: Saved, width: int, n_classes: int) -> "KernelPredictor":
        """Rebuild a predictor from a model file."""
        centres = finite(saved, "centres", [None, width], most=MODERATE)
        return cls(
            centres,
            float(finite(saved, "gamma", [], most=MODERATE, positive=True)),
            finite(saved, "weights", [len(centres), n_classes], most=MODERATE),
            finite(saved, "prior", [n_classes], most=1, positive=True),
            float(finite(saved, "share", [], most=MODERATE)),
        )


class KernelRidge:
    """Fits the regression to a task's encoded table."""

    def __init__(self, task: Task, table: Floats) -> None:
        self._task, self._table, self._prior = task, table, task.targets.mean(axis=1)
        self._gamma, self._centres = rbf_gamma(table, task.weights), _centres(task, table)
        self._residuals = task.targets.T - self._prior
        self._penalty = self._kernel(self._centres) + _JITTER * np.eye(len(self._centres))

    def cross_fit(self, folds: Indices) -> tuple[float, Floats]:
        """Return the ridge of least held-out squared error, and its margins by class."""
        independent = self._task.context.groups is None
        fitted = self._leave_one_out() if independent else self._out_of_fold(folds)
        best = (((fitted - self._residuals) ** 2).sum(axis=2) @ self._task.weights).argmin()
        return tuning.RIDGES[best], _log_ratio(fitted[best], self._prior).T

    def fit(self, ridge: float, share: float) -> KernelPredictor:
        """Fit on every case."""
        gram, moments = self._normal_equations(np.arange(len(self._table)))
        weights = np.asarray(np.linalg.solve(gram + ridge * self._penalty, moments), np.float64)
        return KernelPredictor(self._centres, self._gamma, weights, self._prior, share)

    def _kernel(self, table: Floats) -> Floats:
        return rbf_kernel(table, self._centres, self._gamma, np.matmul)

    def _rows(self, block: Indices) -> Floats:
        """Return some cases' kernel features. Those of a table of one block are kept."""
        if len(self._table) > tuning.BLOCK_CASES:
            return self._kernel(self._table[block])
        return self._whole if len(block) == len(self._table) else self._whole[block]

    @cached_property
    def _whole(self) -> Floats:
        return self._kernel(self._table)

    def _leave_one_out(self) -> Floats:
        """A case's residual when left out is its fitted one over ``1 - leverage`` (Allen 1974).

        That is closer to what the final model does than folds of two thirds of the cases are.
        """
        rows = np.arange(len(self._table))
        directions, shrinks, coefficients = self._solutions(rows)
        misses = np.empty((len(shrinks), *self._residuals.shape))
        for block in _blocks(rows):
            rotated = self._rows(block) @ directions
            leverages = self._task.weights[block] * (shrinks @ np.square(rotated).T)
            unexplained = self._residuals[block] - rotated @ coefficients
            misses[:, block] = unexplained / np.maximum(1 - leverages, 1e-9)[:, :, None]
        return np.asarray(self._residuals - misses)

    def _out_of_fold(self, folds: Indices) -> Floats:
        fitted = np.empty((len(tuning.RIDGES), *self._residuals.shape))
        for fold in np.unique(folds):
            directions, _, coefficients = self._solutions(np.flatnonzero(folds != fold))
            for block in _blocks(np.flatnonzero(folds == fold)):
                fitted[:, block] = self._rows(block) @ (directions @ coefficients)
        return fitted

    def _solutions(self, rows: Indices) -> tuple[Floats, Floats, Floats]:
        """Return the eigenvectors and, for each ridge, their shrinkage and their coefficients."""
        gram, moments = self._normal_equations(rows)
        sizes, directions = eigh(gram, self._penalty, check_finite=False)
        kept = sizes > tuning.LEAST_EIGENVALUE
        directions, shrinks = directions[:, kept], 1 / np.add.outer(tuning.RIDGES, sizes[kept])
        return directions, shrinks, shrinks[:, :, None] * (directions.T @ moments)

    def _normal_equations(self, rows: Indices) -> tuple[Floats, Floats]:
        """Return ``K'WK`` and ``K'W(y - prior)`` of some cases."""
        gram = np.zeros_like(self._penalty)
        moments = np.zeros((len(gram), len(self._prior)))
        for block in _blocks(rows):
            root = np.sqrt(self._task.weights[block, None])
            kernel = root * self._rows(block)
            gram += kernel.T @ kernel
            moments += kernel.T @ (root * self._residuals[block])
        return gram, moments


def _blocks(rows: Indices) -> list[Indices]:
    return np.array_split(rows, len(rows) // tuning.BLOCK_CASES + 1)


def _centres(task: Task, table: Floats) -> Floats:
    """Assign cases to the nearest of some random ones, and return the clusters' means."""
    context, (n, width) = task.context, table.shape
    size = min(
        max(tuning.CENTRES, tuning.CENTRES_PER_CLASS * context.n_classes),
        tuning.MAX_CENTRES,
        tuning.CENTRES_PER_COLUMN * width,
        n // tuning.CASES_PER_CENTRE,
        int(n - np.bincount(context.labels).max()) // tuning.MINORITY_CASES_PER_CENTRE,
    )
    table = table[np.random.default_rng(context.seed).permutation(n)[: tuning.BLOCK_CASES]]
    seeds = table[: max(size, 1)]
    distances = (seeds**2).sum(axis=1) - table @ (2 * seeds.T)
    used, nearest, counts = np.unique(distances.argmin(1), return_inverse=True, return_counts=True)
    centres = np.column_stack([np.bincount(nearest, column) / counts for column in table.T])
    # No centre may be a training case, so a small cluster takes its seed's nearest neighbours.
    small, least = counts < tuning.MIN_CLUSTER, tuning.MIN_CLUSTER
    around = distances[:, used[small]].T + (table**2).sum(axis=1)
    centres[small] = table[around.argpartition(least - 1)[:, :least]].mean(axis=1)
    return centres


def _log_ratio(fitted: Floats, prior: Floats) -> Floats:
    """Return ``log((prior + fitted) / prior)``, with a soft floor under each probability."""

    def floored(proba: Floats) -> Floats:
        proba = proba.clip(-1, 2)
        return np.asarray(proba + np.sqrt(proba * proba + 4 * _SOFTNESS**2))

    return np.asarray(np.log(floored(fitted + prior) / floored(prior)))
