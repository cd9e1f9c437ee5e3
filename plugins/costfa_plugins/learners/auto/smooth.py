"""The blend's smooth members: a logistic regression and a kernel regression."""

import attrs
import numpy as np

from costfa.plugin import Floats, Indices, Mask, Saved, State
from costfa_plugins._checks import MODERATE, finite
from costfa_plugins._numerics import product
from costfa_plugins.learners._encoding import Encoding
from costfa_plugins.learners.auto.task import Task

_MOST_WEIGHTS = 400
"""Past this many weights, Newton's method takes longer than the trees."""
_MOST_CENTRES = 400
_GAMMA = 1.5
"""Over the total variance of the encoded features."""
_RIDGE = 0.1


@attrs.frozen(eq=False)
class SmoothPredictor:
    """Log-odds that are linear in the encoded features, and in its nearness to some centres."""

    design: Encoding
    linear: Floats
    centres: Floats
    gamma: float
    kernel: Floats

    def margins(self, values: Floats) -> Floats:
        """Return log-odds, cases by classes."""
        table = self.design.apply(values)
        margins = product(table, self.linear[:-1]) + self.linear[-1]
        if len(self.centres):
            nearness = _nearness(table, self.centres, self.gamma, product(table, self.centres.T))
            margins += product(nearness, self.kernel)
        return np.asarray(margins)

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        return attrs.asdict(self, recurse=False) | {"design": self.design.export()}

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
        self._table = self._design.apply(task.context.values)
        self._targets = np.eye(task.context.n_classes)[task.context.labels]
        spread = float(self._table.var(axis=0).sum())
        self._gamma = _GAMMA / spread if spread else 1.0

    def cross_fit_linear(self, folds: Indices) -> Floats | None:
        """Return the logistic regression's out-of-fold scores, unless it would be too large."""
        width = self._table.shape[1]
        if not 0 < width * (self._targets.shape[1] - 1) <= _MOST_WEIGHTS:
            return None
        table = np.column_stack([self._table, np.ones(len(folds))])
        scores = np.empty_like(self._targets)
        weights = None
        for held in (folds == fold for fold in np.unique(folds)):
            weights = self._logistic(table[~held], ~held, weights)
            scores[held] = table[held] @ weights
        return scores

    def cross_fit_kernel(self, folds: Indices) -> Floats | None:
        """Return the kernel regression's out-of-fold scores."""
        if not self._table.shape[1]:
            return None
        nearness, gram, pull = self._kernel_system(self._centres())
        scores = np.empty_like(self._targets)
        for held in (folds == fold for fold in np.unique(folds)):
            own_gram, own_pull = self._moments(nearness[held], held)
            scores[held] = nearness[held] @ np.linalg.solve(gram - own_gram, pull - own_pull)
        return scores

    def fit(self, linear_share: float, kernel_share: float) -> SmoothPredictor:
        """Fit both members on every case, scaled by their shares of the blend."""
        (n, width), k = self._table.shape, self._targets.shape[1]
        linear, centres, kernel = np.zeros((width + 1, k)), np.zeros((0, width)), np.zeros((0, k))
        if linear_share:
            table = np.column_stack([self._table, np.ones(n)])
            linear = linear_share * self._logistic(table, np.ones(n, bool), None)
        if kernel_share:
            centres = self._centres()
            kernel = kernel_share * np.linalg.solve(*self._kernel_system(centres)[1:])
        return SmoothPredictor(self._design, linear, centres, self._gamma, kernel)

    def _logistic(self, table: Floats, cases: Mask, weights: Floats | None) -> Floats:
        """Minimise the ridge-penalised log-loss by Newton's method, with a row for each class."""
        task = self._task
        targets, case_weights = self._targets[cases], task.weights[cases]
        width, k = table.shape[1], targets.shape[1]
        # Log-odds are fixed only up to a constant, so k - 1 contrasts carry them.
        contrasts = np.linalg.svd(np.eye(k) - 1 / k)[0][:, : k - 1]
        penalty = np.repeat([[2.0 if k == 2 else 1.0] * (width - 1) + [0.1]], k - 1, 0).T

        def judge(guess: Floats) -> tuple[float, Floats]:
            scores = (table @ guess @ contrasts.T + task.start).T.copy()
            scores -= scores.max(axis=0)
            odds = np.exp(scores)
            total = odds.sum(axis=0)
            loss = case_weights @ (np.log(total) - (scores * targets.T).sum(axis=0))
            return float(loss + (penalty * guess**2).sum() / 2), (odds / total).T

        guess = np.zeros((width, k - 1)) if weights is None else weights @ contrasts
        loss, proba = judge(guess)
        for _ in range(25):
            slope = table.T @ ((proba - targets) @ contrasts * case_weights[:, None])
            slope += penalty * guess
            step = np.linalg.solve(
                _curvature(table, proba, case_weights, contrasts) + np.diag(penalty.ravel()),
                slope.ravel(),
            ).reshape(guess.shape)
            for _ in range(20):
                if (trial := judge(guess - step))[0] <= loss:
                    break
                step /= 2
            gain = loss - trial[0]
            guess, (loss, proba) = guess - step, trial
            if gain < 0.5:
                break
        return np.asarray(guess @ contrasts.T)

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
        nearness = _nearness(self._table, centres, self._gamma, self._table @ centres.T)
        gram, pull = self._moments(nearness, np.ones(len(nearness), bool))
        ridge = _nearness(centres, centres, self._gamma, centres @ centres.T)
        return nearness, gram + _RIDGE * (ridge + 1e-6 * np.eye(len(centres))), pull

    def _moments(self, nearness: Floats, cases: Mask) -> tuple[Floats, Floats]:
        shares = self._targets.mean(axis=0)
        root = np.sqrt(self._task.weights[cases])[:, None]
        weighted = nearness * root
        # Scaled so that a small change in a probability is about its change in log-odds.
        aims = (self._targets[cases] - shares) * root / (shares * (1 - shares)).max()
        return weighted.T @ weighted, weighted.T @ aims / (2 if len(shares) == 2 else 1)


def _curvature(table: Floats, proba: Floats, weights: Floats, contrasts: Floats) -> Floats:
    """Return the log-loss's second derivatives in the weights, flattened row by row."""
    n, width = table.shape
    mean = proba @ contrasts
    size = contrasts.shape[1]
    outer = (contrasts[:, :, None] * contrasts[:, None, :]).reshape(len(contrasts), -1)
    spread = proba @ outer - (mean[:, :, None] * mean[:, None, :]).reshape(n, -1)
    spread *= weights[:, None]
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
