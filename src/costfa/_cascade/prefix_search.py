"""Feature selection by ranking: cross-validating the ranking's nested subsets to choose one."""

import logging
import math
from collections.abc import Iterable, Mapping, Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from costfa._base.arrays import Floats, Indices
from costfa._base.blame import Blame
from costfa._base.messages import listing, money, warn
from costfa._base.state import Chosen
from costfa._buying.gate import Gate
from costfa._buying.tariff import Tariff
from costfa._contracts.cases import Reason
from costfa._contracts.learning import BaseLearner
from costfa._contracts.ordering import (
    FeatureOrderer,
    HasImportances,
    ListedOrder,
    OrderContext,
    order_context,
    ordered,
)
from costfa._contracts.policy import TrainContext
from costfa._goals.bayes_decision import bayes_decision
from costfa._goals.goals import Goal
from costfa._stats.estimates import Proportion
from costfa._stats.outcomes import Outcomes
from costfa._stats.rare_classes import balancing_costs

_log = logging.getLogger("costfa")

_EVERY_SIZE_UP_TO, _GROWTH = 24, 1.25
"""Longer prefixes grow by this factor. Finer steps give a closer cut, and take more fits."""
_MOST_SCORED_CASES = 10_000
"""More cases make the scores more precise, and enlarge the model file."""
_FEWEST_CASES = 10
"""Features are dropped until ``train_budget`` covers this many cases."""


@attrs.frozen(eq=False)
class PrefixScores:
    """Out-of-fold probabilities, by prefix, case and class. The first prefix is the empty one."""

    sizes: tuple[int, ...]
    proba: NDArray[np.float32]
    labels: Indices
    weights: Floats | None = None
    groups: Indices | None = None

    def label_costs(self, goal: Goal) -> Floats | None:
        """Return the error costs that give the labels: the goal's, or those for a rare class."""
        if not goal.weighs_rare_classes:
            return goal.error_cost
        weights = np.ones(len(self.labels)) if self.weights is None else self.weights
        fullest = self.proba[-1].astype(np.float64)
        return balancing_costs(
            self.labels, weights, fullest.shape[1], lambda costs: bayes_decision(fullest, costs)[0]
        )

    def outcomes(self, at: int, features: Sequence[int], goal: Goal, tariff: Tariff) -> Outcomes:
        """Return what the prefix at a position in ``sizes`` does. ``goal`` gives the labels."""
        n = len(self.labels)
        return Outcomes(
            rows=None,
            truth=self.labels,
            weights=np.ones(n) if self.weights is None else self.weights,
            groups=self.groups,
            proba=self.proba[at].astype(np.float64),
            actions=goal.label(self.proba[at]),
            price=np.full(n, tariff.price(features)),
            rounds=np.full(n, tariff.round_trips(features)),
            bought=np.tile(np.isin(range(len(tariff.list_prices)), features), (n, 1)),
        )

    def choose(self, ranking: Sequence[int], tariff: Tariff, goal: Goal) -> int:
        """Return the position in ``sizes`` of the prefix that serves a goal best.

        With no goal it is the shortest whose error is at most ``e + sqrt(e * (1 - e) / n)``, where
        e is the least: the one-standard-error rule (Breiman et al. 1984). The errors are weighted
        by any :meth:`label_costs`.
        """
        prefixes = [ranking[:size] for size in self.sizes]
        fit = [
            at
            for at, each in enumerate(prefixes)
            if tariff.allows([each]) and _within_budget(tariff, each, goal)
        ]
        costs = goal.error_cost
        if costs is not None:
            losses = [
                np.average(costs[self.labels, goal.label(each)], weights=self.weights)
                for each in self.proba
            ]
            return min(fit, key=lambda at: tariff.price(prefixes[at]) + losses[at])
        if goal.budget is not None or len(fit) == 1:
            return fit[-1]
        costs = self.label_costs(goal)
        weights = np.ones(len(self.labels)) if self.weights is None else self.weights
        if costs is not None:
            weights = weights * costs.max(axis=1)[self.labels]
        wrong = [Goal(error_cost=costs).label(each) != self.labels for each in self.proba]
        errors = [Proportion.of(each, weights, self.groups) for each in wrong]
        least = min(errors[at].value for at in fit[1:])
        good_enough = least + math.sqrt(least * (1 - least) / errors[-1].n_cases)
        return next(at for at in fit[1:] if errors[at].value <= good_enough)


@attrs.frozen(kw_only=True, eq=False)
class PrefixSearch:
    """A ranking, and how well its prefixes predict.

    Attributes
    ----------
    ranking : list of int
        Best first, except that features that do not fit the limits follow those that do.
    importances : dict of int to float
        Empty if the orderer gives none.
    ending : str
        Why a case that has the longest of the scored prefixes buys no more.
    rows : ndarray
        The cases that were cross-validated.
    size : int
        The length of the chosen prefix.
    """

    ranking: list[int]
    importances: Mapping[int, float]
    ending: Reason
    rows: Indices
    scores: PrefixScores
    size: int


def search_prefixes(
    context: TrainContext, learner: Chosen[BaseLearner], orderer: Chosen[FeatureOrderer]
) -> PrefixSearch:
    """Rank the features, cross-validate the ranking's prefixes, and choose one."""
    gate, tariff = context.gate, context.gate.tariff
    order, importances = rank_features(orderer, order_context(context))
    fitting = _trainable(context, all_that_fit(order, tariff, context.goal))
    ranking = [*fitting, *(j for j in order if j not in fitting)]
    rows = _buy_cases(context, fitting)
    # Prefixes beyond the budget are scored too, if their values happen to be paid for.
    longest = len(fitting)
    while longest < len(ranking) and tariff.allows([ranking[: longest + 1]]):
        if not gate.known(rows, [ranking[longest]]).all():
            break
        longest += 1
    sizes = sorted({*_sizes(longest), len(fitting)})
    scored = _sample(context, rows)
    proba = np.empty((len(sizes), len(scored), len(context.classes)), np.float32)
    for at, size in enumerate(sizes):
        _log.info("Cross-validating the best %d of %d features", size, longest)
        proba[at] = context.out_of_fold(learner, scored, ranking[:size])
    weights = None if context.weights is None else context.weights[scored]
    scores = PrefixScores(
        tuple(sizes), proba, context.labels[scored], weights, context.groups_of(scored)
    )
    return PrefixSearch(
        ranking=ranking,
        importances=importances,
        ending=_stop_reason(gate, ranking, longest),
        rows=scored,
        scores=scores,
        size=sizes[scores.choose(ranking, tariff, context.goal)],
    )


def all_that_fit(order: Iterable[int], tariff: Tariff, goal: Goal) -> list[int]:
    """Take features in turn, skipping any that would break the budget or a hard limit."""
    fitting: list[int] = []
    for feature in order:
        wider = [*fitting, feature]
        if tariff.allows([wider]) and _within_budget(tariff, wider, goal):
            fitting = wider
    return fitting


def _within_budget(tariff: Tariff, features: Sequence[int], goal: Goal) -> bool:
    return goal.budget is None or tariff.price(features) <= goal.budget


def rank_features(
    orderer: Chosen[FeatureOrderer], context: OrderContext
) -> tuple[list[int], Mapping[int, float]]:
    """Return free and paid features in one order. Without importances, the free ones are first.

    Each is followed by the other features that come with it, such as the rest of its panel.
    """
    order, importances = _ranking(orderer, context)
    return [j for step in context.gate.tariff.steps(order) for j in step], importances


def _ranking(
    orderer: Chosen[FeatureOrderer], context: OrderContext
) -> tuple[list[int], Mapping[int, float]]:
    if not isinstance(orderer.part, HasImportances):
        return [*context.free, *ordered(orderer, context)], {}
    with Blame(orderer):
        importances = {
            int(j): float(value) for j, value in orderer.part.importances(context).items()
        }
        listed = ListedOrder(tuple(context.gate.names[j] for j in importances))
    both = attrs.evolve(context, features=(*context.free, *context.features))
    return ordered(Chosen(orderer.kind, orderer.name, listed), both), importances


def _trainable(context: TrainContext, features: Sequence[int]) -> list[int]:
    """Drop the last paid features, until ``train_budget`` covers the rest for enough cases."""
    gate, kept = context.gate, list(features)
    dropped: list[int] = []
    while not _can_fit(context, gate.affordable(gate.rows, kept, quiet=True)):
        paid = [j for j in kept if gate.tariff.list_prices[j]]
        dropped.append(paid[-1] if paid else kept[-1])
        kept.remove(dropped[-1])
    if dropped:
        warn(
            f"train_budget runs short: the {money(gate.remaining)} that is left would cover too "
            f"few cases to fit, so {listing(gate.names[j] for j in dropped)} cannot be chosen."
        )
    return kept


def _buy_cases(context: TrainContext, features: Sequence[int]) -> Indices:
    """Buy the features for the cases to cross-validate on, and return those."""
    gate = context.gate
    rows = gate.affordable(gate.rows, features, quiet=True)
    if len(rows) < len(gate.rows):
        wanted = gate.price(gate.rows, features).sum()
        short = (
            f"train_budget runs short: {len(features)} features for {len(gate.rows)} cases would "
            f"cost {money(wanted)}, and {money(gate.remaining)} is left."
        )
        if context.goal.budget is None or context.goal.error_cost is not None:
            # The subset is still to be chosen, so keep half the money to buy it for more cases.
            unpaid = np.random.default_rng(context.seed).permutation(
                rows[gate.price(rows, features) > 0]
            )
            fewer = np.setdiff1d(rows, unpaid[: len(unpaid) // 2])
            rows = fewer if _can_fit(context, fewer) else rows
        warn(f"{short} The subset is chosen on a random {len(rows)} of them.")
    gate.buy(rows, features)
    return rows


def _stop_reason(gate: Gate, ranking: Sequence[int], size: int) -> Reason:
    others = set(range(len(gate.names))).difference(ranking[:size])
    barred = {j for j in others if not gate.tariff.allows([[*ranking[:size], j]])}
    if not barred.issuperset(ranking[size:]):
        return "not_worth_more"
    return "cost_cap" if barred else "no_more_features"


def _can_fit(context: TrainContext, rows: Indices) -> bool:
    enough = len(rows) >= min(_FEWEST_CASES, len(context.labels))
    return enough and bool(np.ptp(context.labels[rows]))


def _sample(context: TrainContext, rows: Indices) -> Indices:
    if len(rows) <= _MOST_SCORED_CASES:
        return rows
    drawn = np.random.default_rng(context.seed).permutation(rows)
    _, first_of_class = np.unique(context.labels[drawn], return_index=True)
    return np.union1d(drawn[:_MOST_SCORED_CASES], drawn[first_of_class])


def _sizes(longest: int) -> list[int]:
    sizes = list(range(min(longest, _EVERY_SIZE_UP_TO) + 1))
    while sizes[-1] < longest:
        sizes.append(min(longest, math.ceil(sizes[-1] * _GROWTH)))
    return sizes
