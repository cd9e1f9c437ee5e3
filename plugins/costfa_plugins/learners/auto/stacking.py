"""Stacking (Wolpert, 1992), with non-negative shares (Breiman, 1996).

The probabilities are ``softmax(log_prior + sum(share[m] * margins[m]))`` over the members m. The
shares minimise the out-of-fold log-loss, which also calibrates the result.
"""

from typing import Any, ClassVar

import attrs
import numpy as np

from costfa.plugin import Floats, Indices, LearnContext, Saved, State
from costfa_plugins import migrations
from costfa_plugins._checks import COUNT, MODERATE, finite, require_width
from costfa_plugins._numerics import cross_entropy, in_blocks, inner_folds, minimise, softmax
from costfa_plugins._threads import in_threads
from costfa_plugins.learners.auto import tuning
from costfa_plugins.learners.auto.boosting import Boosting, best_depth
from costfa_plugins.learners.auto.regressions import Regressions, RegressionsPredictor
from costfa_plugins.learners.auto.task import Task
from costfa_plugins.learners.auto.votes import VotesPredictor, Voting, suffice
from costfa_plugins.learners.boosted import XGBoost, XGBoostPredictor

_VOTES, _TREES, _LINEAR, _KERNEL = range(4)


@attrs.frozen(eq=False)
class StackPredictor:
    """The sum of the members' log-odds. All shares but the trees' are in the coefficients."""

    n_features: int
    start: Floats
    tree_share: float
    trees: XGBoostPredictor | None
    smooth: RegressionsPredictor | None
    votes: VotesPredictor | None

    def predict_proba(self, values: Floats, /) -> Floats:
        require_width(values, self.n_features)
        return in_blocks(self._predict, values, 64)

    def _predict(self, values: Floats) -> Floats:
        scores = np.tile(self.start, (len(values), 1))
        if self.trees is not None and len(values):
            scores += self.tree_share * self.trees.margins(values)
        if self.smooth is not None:
            scores += self.smooth.margins(values)
        if self.votes is not None:
            scores += self.votes.margins(values)
        return softmax(scores.T)

    def export(self) -> State:
        members = {"trees": self.trees, "smooth": self.smooth, "votes": self.votes}
        exported = {key: member.export() for key, member in members.items() if member is not None}
        return attrs.asdict(self, recurse=False) | exported


@attrs.frozen
class TunedStack:
    """A learner whose members' settings and shares are fixed."""

    uses_weights: ClassVar[bool] = True

    rounds: int = 0
    trees: float = 0
    linear: float = 0
    kernel: float = 0
    ridge: float = tuning.RIDGES[0]
    depth: int = tuning.SHALLOW
    votes: float = 0

    def fit(self, context: LearnContext, /) -> StackPredictor:
        task, regress = Task(context), self.linear or self.kernel
        # A booster's margins already include the prior.
        start = (1 - self.trees) * task.log_prior + task.prior_correction
        trees = Boosting(task, self.depth).fit(self.rounds) if self.trees else None
        regressions = (
            Regressions(task).fit(self.linear, self.kernel, self.ridge) if regress else None
        )
        votes = Voting(task).fit(self.votes) if self.votes else None
        return StackPredictor(len(context.columns), start, self.trees, trees, regressions, votes)


@attrs.frozen
class AutoLearner:
    """Boosted trees, a logistic regression and a kernel regression, stacked, with any votes.

    Parameters
    ----------
    trees : bool
        Whether to try boosted trees, which take most of the time.
    depth : int, optional
        Of the trees. The default is chosen by cross-validation.
    kernel : bool
        Whether to try the kernel regression.
    """

    state_version: ClassVar[int] = 3
    state_migrations: ClassVar = migrations.STACK
    uses_weights: ClassVar[bool] = True

    trees: bool = True
    depth: int | None = attrs.field(default=None, validator=attrs.validators.optional(COUNT))
    kernel: bool = True

    def fit(self, context: LearnContext, /) -> StackPredictor:
        return self.cross_fit(context)[0].fit(context)

    def tuned(self, context: LearnContext, /) -> "AutoLearner":
        """Choose the depth, and whether the kernel helps, for every subset of these features."""
        if self.depth or not self._boosts(context):
            return self
        task = Task(context)
        margins, stack = self._members(task, context)
        losses = [_stacked(task, some)[1] for some in (margins, margins[:_KERNEL])]
        helps = losses[0] < (1 - tuning.SLIGHT_GAIN) * losses[1]
        return attrs.evolve(self, depth=stack.depth, kernel=self.kernel and helps)

    def quicker(self, context: LearnContext, /) -> "AutoLearner | None":
        """Leave out the trees, except for many cases of two classes, where they are fast."""
        few = len(context.labels) < tuning.FEW_CASES
        slow = few or context.n_classes > 2
        if not self._boosts(context) or not slow:
            return None
        return AutoLearner(trees=False, kernel=self.kernel or not few)

    def cross_fit(self, context: LearnContext, /) -> tuple[TunedStack, Floats]:
        """Return the stack that suits these cases, and its out-of-fold probabilities."""
        task = Task(context)
        margins, stack = self._members(task, context)
        shares = _stacked(task, margins)[0]
        if margins[_VOTES].any() and suffice(
            task, margins[_VOTES], np.tensordot(shares, margins, 1)
        ):
            shares = np.eye(len(shares))[_VOTES]
        start = task.log_prior + task.prior_correction
        proba = softmax(np.tensordot(shares, margins, 1) + start[:, None])
        votes, trees, linear, kernel = shares.tolist()
        return attrs.evolve(stack, trees=trees, linear=linear, kernel=kernel, votes=votes), proba

    def _members(self, task: Task, context: LearnContext) -> tuple[Floats, TunedStack]:
        """Return each member's out-of-fold margins, 0 if it is not tried, and their settings."""
        folds, margins = _folds(context), np.zeros((4, *task.targets.shape))
        voting = Voting(task)
        if voting.votes:
            margins[_VOTES] = voting.cross_fit(folds)
        members = self._cross_fit_trees, self._cross_fit_regressions
        found = in_threads(lambda member: member(task, folds, margins), members, context.n_jobs)
        return margins, TunedStack(**found[0], **found[1])

    def _cross_fit_trees(self, task: Task, folds: Indices, margins: Floats) -> dict[str, Any]:
        if not self._boosts(task.context):
            return {}
        if self.depth:
            rounds, margins[_TREES] = Boosting(task, self.depth).cross_fit(folds)
            return {"rounds": rounds, "depth": self.depth}
        depth, rounds, margins[_TREES] = best_depth(task, folds)
        return {"rounds": rounds, "depth": depth}

    def _cross_fit_regressions(self, task: Task, folds: Indices, margins: Floats) -> dict[str, Any]:
        regressions, context = Regressions(task), task.context
        n, two = len(context.labels), context.n_classes == 2
        many, wide = n >= tuning.MANY_CASES, len(context.columns) > tuning.FEW_COLUMNS
        if n < tuning.FEW_CASES or (two and (wide or not many)):
            margins[_LINEAR] = regressions.cross_fit_linear(folds)
        is_slow = many and two and self.trees and regressions.width > tuning.FEW_COLUMNS
        if is_slow or not self.kernel:
            return {}
        ridge, margins[_KERNEL] = regressions.cross_fit_kernel(folds)
        return {"ridge": ridge}

    def _boosts(self, context: LearnContext) -> bool:
        k, n = context.n_classes, len(context.labels)
        return self.trees and (k <= tuning.MANY_CLASSES or n >= tuning.CASES_A_CLASS * k)

    @staticmethod
    def restore(saved: Saved) -> StackPredictor:
        start = finite(saved, "start", [None], most=MODERATE)
        n_features, trees, regressions, votes = saved.get("n_features", int), None, None, None
        if saved.has("trees"):
            trees = XGBoost.restore(saved.nested("trees"))
        if saved.has("smooth"):
            regressions = RegressionsPredictor.restore(saved.nested("smooth"), len(start))
        if saved.has("votes"):
            votes = VotesPredictor.restore(saved.nested("votes"), n_features, len(start))
        share = float(finite(saved, "tree_share", [], most=MODERATE))
        return StackPredictor(n_features, start, share, trees, regressions, votes)


def _folds(context: LearnContext) -> Indices:
    n_folds = 3 if len(context.labels) < tuning.TWO_FOLDS_FROM else 2
    return inner_folds(context.folds, context.labels, n_folds, context.seed)


def _stacked(task: Task, margins: Floats) -> tuple[Floats, float]:
    """Return the members' shares, with none for a slight one, and the stack's log-loss."""
    shares, kept = np.zeros(len(margins)), margins.any(axis=(1, 2))
    while kept.any():
        shares[kept] = _shares(task, margins[kept])
        slight = kept & (shares < tuning.SLIGHT_SHARE * shares.max())
        if not slight.any():
            break
        shares[slight], kept = 0, kept & ~slight
    scores = np.tensordot(shares, margins, 1) + task.log_prior[:, None]
    return shares, cross_entropy(scores, task.targets, task.weights)[0]


def _shares(task: Task, margins: Floats) -> Floats:
    """Return the shares, given out-of-fold margins as members by classes by cases."""
    n, equal = len(task.weights), np.full(len(margins), 1 / len(margins))

    def loss(shares: Floats) -> tuple[float, Floats]:
        scores = np.tensordot(shares, margins, 1) + task.log_prior[:, None]
        total, errors = cross_entropy(scores, task.targets, task.weights)
        shrink = tuning.SHARE_PENALTY * (shares - equal)
        total += float(shrink @ (shares - equal)) / 2
        return total / n, (np.tensordot(margins, errors) + shrink) / n

    return minimise(loss, equal, tuning.GRADIENT_TOLERANCE / n, [0.0] * len(equal))
