"""The blend's smooth members: a logistic regression and a kernel regression."""

from functools import cache

import attrs
import numpy as np

from costfa.plugin import Floats, Saved, State
from costfa_plugins._checks import MODERATE, finite
from costfa_plugins._numerics import product
from costfa_plugins.learners._encoding import Encoding
from costfa_plugins.learners.auto.task import Task
from costfa_plugins.learners.auto.warp import Warp

_MOST_WEIGHTS = 400
"""Past this many weights, Newton's method takes longer than the trees."""
_MOST_CENTRES = 400
_GAMMA = 1.0
"""Over the total variance of the encoded features."""
_RIDGE = 0.1


@attrs.frozen(eq=False)
class SmoothPredictor:
    """Log-odds that are linear in the encoded features, and in its nearness to some centres."""

    design: Encoding
    warp: Warp
    linear: Floats
    centres: Floats
    gamma: float
    kernel: Floats

    def margins(self, values: Floats) -> Floats:
        """Return log-odds, cases by classes."""
        table = self.warp.apply(self.design.apply(values))
        margins = product(table, self.linear[:-1]) + self.linear[-1]
        if len(self.centres):
            nearness = _nearness(table, self.centres, self.gamma, product(table, self.centres.T))
            margins += product(nearness, self.kernel)
        return np.asarray(margins)

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        parts = {"design": self.design.export(), "warp": self.warp.export()}
        return attrs.asdict(self, recurse=False) | parts

    @classmethod
    def restore(cls, saved: Saved, n_classes: int) -> "SmoothPredictor":
        """Rebuild a predictor from a model file."""
        design = Encoding.restore(saved.nested("design"))
        width = design.width
        centres = finite(saved, "centres", [None, width], most=MODERATE)
        gamma = saved.get("gamma", float)
        saved.require(0 < gamma < MODERATE, "'gamma' is out of range")
        return cls(
            design,
            Warp.restore(saved.nested("warp"), width),
            finite(saved, "linear", [width + 1, n_classes], most=MODERATE),
            centres,
            gamma,
            finite(saved, "kernel", [len(centres), n_classes], most=MODERATE),
        )


class Smooth:
    """Fits the smooth members to a task."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._design = Encoding.fit(task.context)
        table = self._design.apply(task.context.values)
        self._warp = Warp.fit(table[:, : len(self._design.numeric)])
        self._table = self._warp.apply(table)
        self._targets = np.eye(task.context.n_classes)[task.context.labels]
        spread = float(self._table.var(axis=0).sum())
        self._gamma = _GAMMA / spread if spread else 1.0

    def cross_fit_linear(self) -> Floats | None:
        """Return the logistic regression's score for each case left out, unless it is too large.

        One Newton step back from the fit on all cases stands for the fit without one.
        """
        (n, width), k = self._table.shape, self._targets.shape[1]
        if not 0 < width * (k - 1) <= _MOST_WEIGHTS:
            return None
        table, contrasts = np.column_stack([self._table, np.ones(n)]), _contrasts(k)
        weights, proba, curvature = self._logistic(table)
        inverse = np.linalg.inv(curvature).reshape(width + 1, -1)
        leverage = np.einsum("nawb,nw->nab", (table @ inverse).reshape(n, k - 1, -1, k - 1), table)
        leverage *= self._task.weights[:, None, None]
        kept = np.eye(k - 1) - leverage @ _spread(proba, contrasts).reshape(leverage.shape)
        pull = leverage @ ((proba - self._targets) @ contrasts)[:, :, None]
        shift = pull / kept if k == 2 else np.linalg.solve(kept, pull)
        return np.asarray(table @ weights + shift[:, :, 0] @ contrasts.T)

    def cross_fit_kernel(self) -> Floats | None:
        """Return the kernel regression's score for each case left out."""
        from scipy.linalg.blas import dtrmm
        from scipy.linalg.lapack import dtrtri

        if not self._table.shape[1]:
            return None
        weighted, gram, aims = self._kernel_system(self._centres())
        whitened = dtrmm(1, dtrtri(np.linalg.cholesky(gram), lower=1)[0], weighted.T, lower=1)
        leverage = np.einsum("ij,ij->j", whitened, whitened)[:, None]
        scores = (whitened.T @ (whitened @ aims) - leverage * aims) / (1 - leverage)
        return np.asarray(scores / np.sqrt(self._task.weights)[:, None])

    def fit(self, linear_share: float, kernel_share: float) -> SmoothPredictor:
        """Fit both members on every case, scaled by their shares of the blend."""
        (n, width), k = self._table.shape, self._targets.shape[1]
        linear, centres, kernel = np.zeros((width + 1, k)), np.zeros((0, width)), np.zeros((0, k))
        if linear_share:
            table = np.column_stack([self._table, np.ones(n)])
            linear = linear_share * self._logistic(table)[0]
        if kernel_share:
            centres = self._centres()
            weighted, gram, aims = self._kernel_system(centres)
            kernel = kernel_share * np.linalg.solve(gram, weighted.T @ aims)
        return SmoothPredictor(self._design, self._warp, linear, centres, self._gamma, kernel)

    def _logistic(self, table: Floats) -> tuple[Floats, Floats, Floats]:
        """Minimise the ridge-penalised log-loss by Newton's method.

        Return the weights, with a column for each class, the probabilities and the curvature.
        """
        task = self._task
        targets, case_weights = self._targets, task.weights
        width, k = table.shape[1], targets.shape[1]
        contrasts = _contrasts(k)
        penalty = np.repeat([[2.0 if k == 2 else 1.0] * (width - 1) + [0.1]], k - 1, 0).T

        def judge(guess: Floats) -> tuple[float, Floats]:
            scores = (table @ guess @ contrasts.T + task.start).T.copy()
            scores -= scores.max(axis=0)
            odds = np.exp(scores)
            total = odds.sum(axis=0)
            loss = case_weights @ (np.log(total) - (scores * targets.T).sum(axis=0))
            return float(loss + (penalty * guess**2).sum() / 2), (odds / total).T

        guess = np.zeros((width, k - 1))
        loss, proba = judge(guess)
        ridge = np.diag(penalty.ravel())
        curvature = _curvature(table, proba, case_weights, contrasts) + ridge
        for _ in range(25):
            slope = table.T @ ((proba - targets) @ contrasts * case_weights[:, None])
            slope += penalty * guess
            step = np.linalg.solve(curvature, slope.ravel()).reshape(guess.shape)
            for _ in range(20):
                if (trial := judge(guess - step))[0] <= loss:
                    break
                step /= 2
            gain = loss - trial[0]
            guess, (loss, proba) = guess - step, trial
            curvature = _curvature(table, proba, case_weights, contrasts) + ridge
            if gain < 0.5:
                break
        return guess @ contrasts.T, proba, curvature

    def _centres(self) -> Floats:
        """Return the means of the cases nearest to each of a random few."""
        table = self._table
        outnumbered = len(table) - int(self._targets.sum(axis=0).max())
        size = max(2, min(_MOST_CENTRES, 60 * table.shape[1], len(table) // 6, outnumbered // 2))
        seeds = table[np.random.default_rng(self._task.context.seed).permutation(len(table))[:size]]
        nearest = ((seeds**2).sum(axis=1) - 2 * table @ seeds.T).argmin(axis=1)
        counts = np.bincount(nearest, minlength=size)
        sums = np.column_stack([np.bincount(nearest, column, size) for column in table.T])
        return np.asarray(sums[counts > 0] / counts[counts > 0, None])

    def _kernel_system(self, centres: Floats) -> tuple[Floats, Floats, Floats]:
        """Return a ridge regression's weighted inputs, their penalised products, and its aims."""
        root = np.sqrt(self._task.weights)[:, None]
        weighted = _nearness(self._table, centres, self._gamma, self._table @ centres.T)
        weighted *= root
        ridge = _nearness(centres, centres, self._gamma, centres @ centres.T)
        gram = weighted.T @ weighted + _RIDGE * (ridge + 1e-5 * np.eye(len(centres)))
        shares = self._targets.mean(axis=0)
        # Scaled so that a small change in a probability is about its change in log-odds.
        scale = (shares * (1 - shares)).max() * (2 if len(shares) == 2 else 1)
        return weighted, gram, (self._targets - shares) * root / scale


@cache
def _contrasts(n_classes: int) -> Floats:
    """Return the directions that carry log-odds, which are fixed only up to a constant."""
    return np.asarray(np.linalg.svd(np.eye(n_classes) - 1 / n_classes)[0][:, : n_classes - 1])


def _spread(proba: Floats, contrasts: Floats) -> Floats:
    """Return each case's covariance of the contrasts, flattened."""
    mean = proba @ contrasts
    outer = (contrasts[:, :, None] * contrasts[:, None, :]).reshape(len(contrasts), -1)
    return np.asarray(proba @ outer - (mean[:, :, None] * mean[:, None, :]).reshape(len(mean), -1))


def _curvature(table: Floats, proba: Floats, weights: Floats, contrasts: Floats) -> Floats:
    """Return the log-loss's second derivatives in the weights, flattened row by row."""
    width, size = table.shape[1], contrasts.shape[1]
    spread = _spread(proba, contrasts) * weights[:, None]
    if size == 1:
        return np.asarray(table.T @ (table * spread))
    blocks = np.stack([(table * column[:, None]).T @ spread for column in table.T])
    blocks = blocks.reshape(width, width, size, size).transpose(0, 2, 1, 3)
    return blocks.reshape(width * size, width * size)


def _nearness(table: Floats, centres: Floats, gamma: float, inner: Floats) -> Floats:
    exponent = 2 * inner
    exponent -= (centres**2).sum(axis=1)
    exponent -= np.square(table, order="C").sum(axis=1)[:, None]
    exponent *= gamma
    return np.asarray(np.exp(np.clip(exponent, -50, 0, out=exponent), out=exponent))
