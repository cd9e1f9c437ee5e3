"""The blend's logistic regression."""

from functools import cache

import numpy as np

from costfa.plugin import Floats
from costfa_plugins.learners.auto.task import Task

MOST_WEIGHTS = 400
"""Past this many weights, Newton's method takes longer than the trees."""


class Linear:
    """Minimises the ridge-penalised log-loss on a task's table, by Newton's method.

    Attributes
    ----------
    weights : ndarray of shape (columns + 1, classes)
        The last row is the intercept.
    """

    def __init__(self, task: Task, table: Floats) -> None:
        self._task, k = task, task.context.n_classes
        self._table = table = np.column_stack([table, np.ones(len(table))])
        self._targets, self._contrasts = np.eye(k)[task.context.labels], _contrasts(k)
        self._penalty = np.full((table.shape[1], k - 1), 2.0 if k == 2 else 1.0)
        self._penalty[-1] = 0.1
        guess = np.zeros_like(self._penalty)
        loss, self._proba = self._judge(guess)
        for _ in range(25):
            slope = table.T @ (self._errors() * task.weights[:, None]) + self._penalty * guess
            step = np.linalg.solve(self._curvature(), slope.ravel()).reshape(guess.shape)
            for _ in range(20):
                if (trial := self._judge(guess - step))[0] <= loss:
                    break
                step /= 2
            gain = loss - trial[0]
            guess, (loss, self._proba) = guess - step, trial
            if gain < 0.5:
                break
        self.weights: Floats = guess @ self._contrasts.T

    def cross_fit(self) -> Floats:
        """Return each case's score when left out: one Newton step back from the fit on all."""
        table, size = self._table, self._contrasts.shape[1]
        n, width = table.shape
        spread = (table @ np.linalg.inv(self._curvature()).reshape(width, -1)).reshape(n, size, -1)
        leverage = np.einsum("nawb,nw->nab", spread.reshape(n, size, width, size), table)
        leverage *= self._task.weights[:, None, None]
        kept = np.eye(size) - leverage @ self._covariance().reshape(leverage.shape)
        pull = leverage @ self._errors()[:, :, None]
        shift = pull / kept if size == 1 else np.linalg.solve(kept, pull)
        return np.asarray(table @ self.weights + shift[:, :, 0] @ self._contrasts.T)

    def _judge(self, guess: Floats) -> tuple[float, Floats]:
        scores = (self._table @ guess @ self._contrasts.T + self._task.start).T.copy()
        scores -= scores.max(axis=0)
        odds = np.exp(scores)
        total = odds.sum(axis=0)
        loss = self._task.weights @ (np.log(total) - (scores * self._targets.T).sum(axis=0))
        return float(loss + (self._penalty * guess**2).sum() / 2), (odds / total).T

    def _errors(self) -> Floats:
        return np.asarray((self._proba - self._targets) @ self._contrasts)

    def _covariance(self) -> Floats:
        """Return each case's covariance of the contrasts, flattened."""
        contrasts, mean = self._contrasts, self._proba @ self._contrasts
        outer = (contrasts[:, :, None] * contrasts[:, None, :]).reshape(len(contrasts), -1)
        of_means = (mean[:, :, None] * mean[:, None, :]).reshape(len(mean), -1)
        return np.asarray(self._proba @ outer - of_means)

    def _curvature(self) -> Floats:
        """Return the loss's second derivatives in the weights, flattened row by row."""
        table, (width, size) = self._table, self._penalty.shape
        spread = self._covariance() * self._task.weights[:, None]
        if size == 1:
            curvature = table.T @ (table * spread)
        else:
            blocks = np.stack([(table * column[:, None]).T @ spread for column in table.T])
            curvature = blocks.reshape(width, width, size, size).transpose(0, 2, 1, 3)
        return np.asarray(curvature.reshape(width * size, -1) + np.diag(self._penalty.ravel()))


@cache
def _contrasts(n_classes: int) -> Floats:
    """Return the directions that carry log-odds, which are fixed only up to a constant."""
    return np.asarray(np.linalg.svd(np.eye(n_classes) - 1 / n_classes)[0][:, : n_classes - 1])
