"""One fitting problem, as the blend's members see it."""

import attrs
import numpy as np

from costfa.plugin import Floats, LearnContext

FEW_CASES = 1500


@attrs.frozen(eq=False)
class Task:
    """Weighted cases. Members give log-odds to add to ``start``.

    Weights are split in two. Their part within a class weighs the fit. Their part between classes
    only shifts the answer, so that a class that was sampled more keeps all that its cases tell.
    """

    context: LearnContext
    weights: Floats
    start: Floats
    shift: Floats

    @classmethod
    def of(cls, context: LearnContext, weights: Floats | None) -> "Task":
        """Return the task of fitting a context's cases."""
        labels = context.labels
        weights = np.ones(len(labels)) if weights is None else weights
        counts = np.bincount(labels)
        typical = np.bincount(labels, weights) / counts
        return cls(context, weights / typical[labels], np.log(counts), np.log(typical))

    def loss(self, scores: Floats) -> float:
        """Return the total log-loss of log-odds, cases by classes."""
        scores = (scores + self.start).T.copy()
        scores -= scores.max(axis=0)
        own = scores[self.context.labels, np.arange(scores.shape[1])]
        return float(self.weights @ (np.log(np.exp(scores).sum(axis=0)) - own))
