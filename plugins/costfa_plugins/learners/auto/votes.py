"""Features that name a class, such as a paid model's answer, as votes in a conditional logit.

A vote adds ``weight + slope * rank of its confidence`` to the log-odds of the class that it names
(McFadden, 1974). All classes share those two numbers, so a few hundred cases are enough.
"""

import attrs
import numpy as np
from scipy.special import log_softmax

from costfa.plugin import Floats, Indices, LearnContext, Mask, Saved, State
from costfa_plugins._checks import MODERATE, finite
from costfa_plugins._numerics import cross_entropy, minimise
from costfa_plugins.learners.auto.task import Task

_LEVELS = np.linspace(0.025, 0.975, 20)
"""The quantiles between which a confidence's rank is interpolated."""
_PENALTY = 0.3
"""The L2 penalty on total log-loss. More is steadier on few cases, and less confident."""
_Z = 2.0
"""The evidence that a column is a vote's confidence, or that other models help. Less is noisier."""


@attrs.frozen(eq=False)
class Vote:
    """One column's votes.

    Attributes
    ----------
    codes : ndarray of shape (classes,)
        The value that names each class, or NaN.
    confidence : int or None
        The numeric column that best says when it is right.
    knots : ndarray
        That column's values at ``_LEVELS``.
    """

    column: int
    codes: Floats
    confidence: int | None = None
    knots: Floats = _LEVELS

    def terms(self, values: Floats) -> Floats:
        """Return what its weight and its slope multiply, each as classes by cases."""
        names = np.asarray(values[:, self.column] == self.codes[:, None], np.float64)
        if self.confidence is None:
            return np.array([names, np.zeros_like(names)])
        return np.array([names, names * _ranks(values[:, self.confidence], self.knots)])


def _ranks(values: Floats, knots: Floats) -> Floats:
    """Return ranks from -1 to 1. A blank has the middle one."""
    distinct, place = np.unique(knots, return_inverse=True)
    ranks = np.bincount(place, np.linspace(-1, 1, len(knots))) / np.bincount(place)
    return np.nan_to_num(np.interp(values, distinct, ranks))


@attrs.frozen(eq=False)
class VotesPredictor:
    """Log-odds from some votes, given a weight and a slope for each."""

    votes: tuple[Vote, ...]
    weights: Floats

    def margins(self, values: Floats) -> Floats:
        """Return log-odds, cases by classes."""
        margins = np.zeros((len(self.votes[0].codes), len(values)))
        for vote, (weight, slope) in zip(self.votes, self.weights, strict=True):
            names, ranked = vote.terms(values)
            margins += weight * names + slope * ranked
        return margins.T

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        return {"votes": [attrs.asdict(vote) for vote in self.votes], "weights": self.weights}

    @classmethod
    def restore(cls, saved: Saved, n_features: int, n_classes: int) -> "VotesPredictor":
        """Rebuild a predictor from a model file."""
        votes = []
        for each in saved.each("votes"):
            confidence = None
            if each.has("confidence"):
                confidence = int(each.indices("confidence", [], n_features))
            column = int(each.indices("column", [], n_features))
            codes, knots = each.floats("codes", [n_classes]), finite(each, "knots", [None])
            votes.append(Vote(column, codes, confidence, knots))
        return cls(tuple(votes), finite(saved, "weights", [len(votes), 2], most=MODERATE))


def votes_among(context: LearnContext) -> list[Vote]:
    """Return the columns whose values mostly name classes, and more than one."""
    votes = []
    for at, column in enumerate(context.columns):
        if column.categories is None:
            continue
        named = {name: code for code, name in enumerate(column.categories)}
        codes = np.array([named.get(name, np.nan) for name in context.classes], np.float64)
        counts = (context.values[:, at] == codes[:, None]).sum(axis=1)
        if np.count_nonzero(counts) > 1 and 2 * counts.sum() > len(context.labels):
            votes.append(Vote(at, codes))
    return votes


def suffice(task: Task, own: Floats, stacked: Floats) -> bool:
    """Say whether to use the votes alone, given their out-of-fold margins and the whole stack's.

    The other members learn each pair of answer and class apart, which from few cases adds noise.
    With two classes they do not, so the stack is kept.
    """
    if task.context.n_classes == 2:
        return False
    own_loss, stacked_loss = (
        -(task.targets * log_softmax(margins + task.log_prior[:, None], axis=0)).sum(axis=0)
        for margins in (own, stacked)
    )
    gains = (own_loss - stacked_loss) * task.weights
    return bool(gains.sum() < _Z * gains.std() * np.sqrt(len(gains)))


class Voting:
    """Fits the conditional logit to a task. Out-of-fold margins are classes by cases."""

    def __init__(self, task: Task) -> None:
        self._task, self._values = task, task.context.values
        self.votes = votes_among(task.context)

    def cross_fit(self, folds: Indices) -> Floats:
        """Return the out-of-fold margins."""
        margins = np.zeros_like(self._task.targets)
        for fold in np.unique(folds):
            held = folds == fold
            margins[:, held] = self._fit(~held).margins(self._values[held]).T
        return margins

    def fit(self, share: float) -> VotesPredictor | None:
        """Fit on every case, scaled by the votes' share of the stack."""
        if not self.votes:
            return None
        fitted = self._fit(np.ones(len(self._values), bool))
        return attrs.evolve(fitted, weights=share * fitted.weights)

    def _fit(self, cases: Mask) -> VotesPredictor:
        task, values = self._task, self._values[cases]
        votes = self._with_confidences(cases)
        terms = np.concatenate([vote.terms(values) for vote in votes])
        targets, weights, n = task.targets[:, cases], task.weights[cases], len(values)

        def loss(slopes: Floats) -> tuple[float, Floats]:
            scores = np.tensordot(slopes, terms, 1) + task.log_prior[:, None]
            total, errors = cross_entropy(scores, targets, weights)
            total += _PENALTY * float(slopes @ slopes) / 2
            return total / n, (np.tensordot(terms, errors) + _PENALTY * slopes) / n

        return VotesPredictor(votes, minimise(loss, np.zeros(len(terms)), 0.1 / n).reshape(-1, 2))

    def _with_confidences(self, cases: Mask) -> tuple[Vote, ...]:
        """Give each vote the numeric column whose rank goes most with its being right."""
        context, values = self._task.context, self._values[cases]
        knots = {
            at: np.nanquantile(values[:, at], _LEVELS)
            for at, column in enumerate(context.columns)
            if column.categories is None and not np.isnan(values[:, at]).all()
        }
        ranks = {at: _ranks(values[:, at], own) for at, own in knots.items()}
        votes = []
        for vote in self.votes:
            is_right = values[:, vote.column] == vote.codes[context.labels[cases]]
            z = {at: _z_score(own, is_right) for at, own in ranks.items()}
            best = max(z, key=z.__getitem__, default=None)
            if best is not None and z[best] > _Z:
                votes.append(attrs.evolve(vote, confidence=best, knots=knots[best]))
            else:
                votes.append(vote)
        return tuple(votes)


def _z_score(ranks: Floats, is_right: Mask) -> float:
    """Return the size of their correlation, in standard errors."""
    spread = ranks.std() * is_right.std() * np.sqrt(len(ranks))
    return float(abs(ranks @ (is_right - is_right.mean())) / spread) if spread else 0.0
