"""Choosing one subset of features: the top of a ranking, cut where the goal says."""

import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

import attrs
import numpy as np

from costfa._buying.gate import Gate
from costfa._buying.tariff import Tariff
from costfa._cascade.cases import Reason
from costfa._cascade.choosing import (
    FeatureOrderer,
    ListedOrder,
    OrderContext,
    order_context,
    ordered,
)
from costfa._cascade.goals import Goal
from costfa._cascade.model import Model
from costfa._cascade.policy import Policy, TrainContext
from costfa._cascade.subset_policy import PrefixScores, SubsetPolicy, within_budget
from costfa._data.arrays import Indices
from costfa._data.blame import Blame
from costfa._data.messages import listing, money, warn
from costfa._data.state import Chosen, Saved

_log = logging.getLogger("costfa")

_EVERY_SIZE_UP_TO = 24
_GROWTH = 1.25
_MOST_SCORED_CASES = 10_000
_FEWEST_CASES = 10


@attrs.frozen(kw_only=True, eq=False)
class Survey:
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


@attrs.frozen(kw_only=True)
class SubsetMethod:
    """Buys the top of one ranking for every case.

    With a ``budget`` it keeps all that fits; with an ``error_cost``, the prefix of least price
    plus cross-validated error cost; with neither, the shortest prefix whose cross-validated
    error is within one standard error of the least. The class attributes ``learner`` and
    ``orderer`` are the parts used where the user names none.
    """

    honours: ClassVar[frozenset[str]] = frozenset(
        {"budget", "error_cost", "orderer", "learner", "calibrator"}
    )
    learner: ClassVar[object] = "xgboost"
    orderer: ClassVar[object] = "fcs-rf"

    def train(self, context: TrainContext, /) -> Policy:
        """Choose the subset, and fit it on as many cases as ``train_budget`` allows."""
        found, gate = survey(self, context), context.gate
        chosen = found.ranking[: found.size]
        gate.buy(gate.affordable(gate.rows, chosen, quiet=True), chosen)
        learner = context.parts.get("learner", self.learner)
        calibrator = context.parts.given("calibrator")
        models: list[Model] = []
        for size, held_out in zip(found.scores.sizes, found.scores.proba, strict=True):
            features = found.ranking[:size]
            rows = _paid_for(gate, features)
            model = context.fit(learner, rows, features)
            if calibrator is not None:
                if not np.array_equal(rows, found.rows):
                    held_out = context.out_of_fold(learner, rows, features)
                model = context.calibrated(model, calibrator, rows, held_out.astype(np.float64))
            models.append(model)
        return SubsetPolicy(
            models=tuple(models),
            scores=found.scores,
            chosen=found.scores.sizes.index(found.size),
            error_cost=context.goal.error_cost,
            ending=found.ending,
        )

    @staticmethod
    def restore(saved: Saved) -> Policy:
        """Rebuild the policy from a model file."""
        return SubsetPolicy.restore(saved)


def survey(method: SubsetMethod, context: TrainContext) -> Survey:
    """Rank the features, cross-validate the ranking's prefixes, and choose one."""
    gate, tariff = context.gate, context.gate.tariff
    learner = context.parts.get("learner", method.learner)
    order, importances = _rank(context.parts.get("orderer", method.orderer), order_context(context))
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
    scores = PrefixScores(tuple(sizes), proba, context.labels[scored])
    return Survey(
        ranking=ranking,
        importances=importances,
        ending=_ending(gate, ranking, longest),
        rows=scored,
        scores=scores,
        size=sizes[scores.choose(ranking, tariff, context.goal)],
    )


def all_that_fit(order: Iterable[int], tariff: Tariff, goal: Goal) -> list[int]:
    """Take features in turn, passing over any that would break the budget or a hard limit."""
    fitting: list[int] = []
    for feature in order:
        wider = [*fitting, feature]
        if tariff.allows([wider]) and within_budget(tariff, wider, goal):
            fitting = wider
    return fitting


def _rank(
    orderer: Chosen[FeatureOrderer], context: OrderContext
) -> tuple[list[int], Mapping[int, float]]:
    """Return free and paid features in one order. Free ones lead, unless importances say not."""
    if (measure := getattr(orderer.part, "importances", None)) is None:
        return [*context.free, *ordered(orderer, context)], {}
    with Blame(orderer):
        importances = {int(j): float(value) for j, value in measure(context).items()}
        listed = ListedOrder(tuple(context.gate.names[j] for j in importances))
    both = attrs.evolve(context, features=(*context.free, *context.features))
    return ordered(Chosen(orderer.kind, orderer.name, listed), both), importances


def _trainable(context: TrainContext, features: Sequence[int]) -> list[int]:
    """Drop the last paid features, until ``train_budget`` covers the rest for enough cases."""
    gate, kept = context.gate, list(features)
    dropped: list[int] = []
    while not _can_fit(context, gate.affordable(gate.rows, kept, quiet=True)):
        dropped.append(([j for j in kept if gate.tariff.list_prices[j]] or kept)[-1])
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
            # The subset is still to be chosen, and half the money will go further on it alone.
            unpaid = np.random.default_rng(context.seed).permutation(
                rows[gate.price(rows, features) > 0]
            )
            fewer = np.setdiff1d(rows, unpaid[: len(unpaid) // 2])
            rows = fewer if _can_fit(context, fewer) else rows
        warn(f"{short} The subset is chosen on a random {len(rows)} of them.")
    gate.buy(rows, features)
    return rows


def _ending(gate: Gate, ranking: Sequence[int], size: int) -> Reason:
    others = set(range(len(gate.names))).difference(ranking[:size])
    barred = {j for j in others if not gate.tariff.allows([[*ranking[:size], j]])}
    if not barred.issuperset(ranking[size:]):
        return "not_worth_more"
    return "cost_cap" if barred else "no_more_features"


def _can_fit(context: TrainContext, rows: Indices) -> bool:
    enough = len(rows) >= min(_FEWEST_CASES, len(context.labels))
    return enough and bool(np.ptp(context.labels[rows]))


def _paid_for(gate: Gate, features: Sequence[int]) -> Indices:
    """Return the cases that have every one of the features that can be had."""
    owes = gate.for_sale(gate.rows, features).any(axis=1)
    return gate.rows[~owes]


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
