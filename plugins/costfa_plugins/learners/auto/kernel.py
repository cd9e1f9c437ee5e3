"""The blend's kernel ridge regression, on nearness to a few hundred centres."""

import attrs
import numpy as np

from costfa.plugin import Floats, Saved, State
from costfa_plugins._checks import MODERATE, finite
from costfa_plugins._numerics import product
from costfa_plugins.learners.auto.task import Task

LEAST_IN_A_CENTRE = 3
"""Centres are saved with the model, so none may be a single training case."""

_GAMMA = 1.0
"""Over the total variance of the table."""
_RIDGES = (1.0, 0.2, 0.04, 0.008, 0.0016)
_SOFTNESS = 0.05
_AT_ONCE = 20_000
"""The most cases whose nearness to every centre is held in memory, in a final fit."""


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
        nearness = _nearness(table, self.centres, self.gamma, product(table, self.centres.T))
        return self.share * _log_odds(product(nearness, self.weights), self.prior)

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        return attrs.asdict(self, recurse=False)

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


class Kernel:
    """Fits the regression to a task's table."""

    def __init__(self, task: Task, table: Floats) -> None:
        spread = float(table.var(axis=0).sum())
        self._gamma = _GAMMA / spread if spread else 1.0
        self._centres = centres = _centres(task, table)
        self._root = np.sqrt(task.weights)[:, None]
        self._table = table
        self._penalty = _nearness(centres, centres, self._gamma, centres @ centres.T)
        self._penalty += 1e-5 * np.eye(len(centres))
        targets = np.eye(task.context.n_classes)[task.context.labels]
        self._prior = targets.mean(axis=0)
        self._aims = (targets - self._prior) * self._root

    def _inputs(self, cases: slice) -> Floats:
        table = self._table[cases]
        inputs = _nearness(table, self._centres, self._gamma, table @ self._centres.T)
        inputs *= self._root[cases]
        return inputs

    def cross_fit(self) -> tuple[float, Floats]:
        """Return the ridge that does best on cases left out one at a time, and their scores."""
        from scipy.linalg import eigh

        inputs = self._inputs(slice(None))
        sizes, directions = eigh(inputs.T @ inputs, self._penalty, check_finite=False)
        told = sizes > _RIDGES[-1] / 20  # the ridge leaves nothing of the others
        turned = inputs @ directions[:, told]
        pull, kept = turned.T @ self._aims, 1 / np.add.outer(_RIDGES, sizes[told])
        fits = np.hsplit(turned @ np.hstack([pull * each[:, None] for each in kept]), len(kept))
        leverages = (np.square(turned, out=turned) @ kept.T).T[:, :, None]
        misses = [(self._aims - fit) / (1 - own) for fit, own in zip(fits, leverages, strict=True)]
        best = int(np.argmin([np.vdot(miss, miss) for miss in misses]))
        return _RIDGES[best], _log_odds((self._aims - misses[best]) / self._root, self._prior)

    def fit(self, ridge: float, share: float) -> KernelPredictor:
        """Fit on every case."""
        gram, pull = ridge * self._penalty, np.zeros((len(self._centres), len(self._prior)))
        for start in range(0, len(self._table), _AT_ONCE):
            inputs = self._inputs(cases := slice(start, start + _AT_ONCE))
            gram += inputs.T @ inputs
            pull += inputs.T @ self._aims[cases]
        weights = np.asarray(np.linalg.solve(gram, pull), np.float64)
        return KernelPredictor(self._centres, self._gamma, weights, self._prior, share)


def _centres(task: Task, table: Floats) -> Floats:
    """Return the means of the cases nearest to each of a random few."""
    context, (n, width) = task.context, table.shape
    outnumbered = n - int(np.bincount(context.labels).max())
    size = max(2, min(max(400, 30 * context.n_classes), 60 * width, n // 6, outnumbered // 2, 1000))
    turn = np.random.default_rng(context.seed).permutation(n)
    seeds, table = table[turn[:size]], table[np.sort(turn[:_AT_ONCE])]
    distances = table @ (-2 * seeds.T)
    distances += (seeds**2).sum(axis=1)
    nearest = distances.argmin(axis=1)
    counts = np.bincount(nearest, minlength=size)
    sums = np.column_stack([np.bincount(nearest, column, size) for column in table.T])
    centres = sums / np.maximum(counts, 1)[:, None]
    (lonely,) = ((counts > 0) & (counts < LEAST_IN_A_CENTRE)).nonzero()
    around = distances[:, lonely].T + (table**2).sum(axis=1)
    neighbours = around.argpartition(LEAST_IN_A_CENTRE - 1, axis=1)[:, :LEAST_IN_A_CENTRE]
    centres[lonely] = table[neighbours].mean(axis=1)
    return np.asarray(centres[counts > 0])


def _log_odds(lift: Floats, prior: Floats) -> Floats:
    """Turn probabilities less the prior, which may stray below 0, into log-odds over it."""

    def positive(proba: Floats) -> Floats:
        proba = proba.clip(-1, 2)
        return np.asarray(proba + np.sqrt(proba * proba + 4 * _SOFTNESS**2))

    return np.asarray(np.log(positive(lift + prior) / positive(prior)))


def _nearness(table: Floats, centres: Floats, gamma: float, inner: Floats) -> Floats:
    exponent = np.multiply(inner, 2, out=inner)
    exponent -= (centres**2).sum(axis=1)
    exponent -= np.square(table, order="C").sum(axis=1)[:, None]
    exponent *= gamma
    return np.asarray(np.exp(np.clip(exponent, -50, 0, out=exponent), out=exponent))
