"""Feature-cost-sensitive random forest (Zhou, Zhou and Li, 2016)."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Literal

import attrs
import joblib
import numpy as np

from costfa.plugin import Floats, Indices, LearnContext, OrderContext, money, warn
from costfa_plugins._checks import COUNT, NOT_NEGATIVE, POSITIVE
from costfa_plugins.orderers._forest import grow
from costfa_plugins.orderers._importance import by_impurity, by_permutation

_TREES_A_BATCH = 25  # that share bins and a thread; more are quicker, but share their bin edges
_USUAL_SHARE, _USUAL_FEWEST = 0.25, 100  # the default pilot; larger ranks better, and costs more
_FEWEST_OF_USE = 10  # a smaller pilot ranks by noise, so it is not bought


def draw_weights(prices: Floats, strength: float) -> Floats:
    """Return ``1 / price ** strength``, with a free feature at half the lowest price."""
    if not prices.any():
        return np.ones(len(prices))
    prices = np.where(prices > 0, prices, prices[prices > 0].min() / 2)
    with np.errstate(under="ignore"):
        return np.asarray((prices.min() / prices) ** strength)


@attrs.frozen
class FCSRF:
    """By importance in a random forest that tries cheap features more often than costly ones.

    The forest needs values, so a random pilot of cases is bought in full, in one round. Cases
    that are already complete are used as well.

    If the budget covers fewer than 10 cases, it warns and orders the cheapest first.

    The paper gives the draw by inverse price and the ranking by importance. The rest is our choice:
    the options, the pilot, and drawing without replacement. List prices are used, and a free
    feature counts as half the lowest. A tie between splits goes to the cheaper feature. The error
    is half the Brier score. XGBoost grows the trees, unpruned, on bootstrap samples and binned
    numbers.

    Parameters
    ----------
    strength : float, default 1
        Each node draws its candidates in proportion to ``1 / price ** strength``. 0 is an
        ordinary forest.
    n_trees : int, default 200
    max_features : int, optional
        Candidates at each node: by default the square root of the number of features, and
        always fewer than all.
    importance : {"permutation", "impurity"}
        The rise in out-of-bag error when a feature is shuffled, or its fall in Gini impurity.
    pilot : int or float, optional
        A number of cases, or a share of them such as 0.5 or 1.0. By default a quarter, but at
        least 100; and every case when a fixed subset is being chosen.
    budget_share : float, default 0.5
        The most that the pilot may take of what is left of ``train_budget``, unless it is of
        every case and that is covered.
    """

    strength: float = attrs.field(default=1.0, validator=NOT_NEGATIVE)
    n_trees: int = attrs.field(default=200, validator=COUNT)
    max_features: int | None = attrs.field(default=None, validator=attrs.validators.optional(COUNT))
    importance: Literal["permutation", "impurity"] = attrs.field(
        default="permutation", validator=attrs.validators.in_(["permutation", "impurity"])
    )
    pilot: float | None = attrs.field(default=None, validator=attrs.validators.optional(POSITIVE))
    budget_share: float = attrs.field(default=0.5, validator=[POSITIVE, attrs.validators.le(1)])

    def __attrs_post_init__(self) -> None:
        if self.pilot is not None and (
            self.pilot < 2 if isinstance(self.pilot, Integral) else self.pilot > 1
        ):
            raise ValueError(
                f"'pilot' must be a whole number of cases, at least 2, or a share up to 1.0: "
                f"{self.pilot!r}"
            )

    def order(self, context: OrderContext, /) -> list[int]:
        if len(context.features) < 2:
            return list(context.features)
        usual = max(_USUAL_FEWEST, math.ceil(_USUAL_SHARE * len(context.rows)))
        return [j for j in self._ranked(context, usual) if j in context.features]

    def importances(self, context: OrderContext, /) -> dict[int, float]:
        """Return the importance of each feature, free ones included, best first."""
        return self._ranked(context, len(context.rows))

    def _ranked(self, context: OrderContext, usual_pilot: int) -> dict[int, float]:
        gate = context.gate
        features = sorted({*context.free, *context.features})
        if not features:
            return {}
        prices = gate.tariff.list_prices[features]
        rows = self._buy_pilot(context, features, usual_pilot)
        classes, labels = np.unique(context.labels[rows], return_inverse=True)
        if len(classes) < 2:
            return {features[at]: math.nan for at in np.argsort(prices, kind="stable")}
        cases = LearnContext(
            values=gate.values(rows, features),
            labels=labels,
            columns=gate.columns(features),
            classes=tuple(context.classes[c] for c in classes),
            seed=context.seed,
            n_jobs=context.n_jobs,
        )
        found = self._measure(cases, draw_weights(prices, self.strength))
        return {features[at]: float(found[at]) for at in np.lexsort((prices, -found))}

    def _measure(self, cases: LearnContext, weights: Floats) -> Floats:
        def total(first: int) -> Floats:
            rng = np.random.default_rng([cases.seed, first])
            batch = attrs.evolve(cases, seed=int(rng.integers(2**31)))
            n_trees = min(_TREES_A_BATCH, self.n_trees - first)
            found = np.zeros(len(weights))
            for tree in grow(batch, weights, n_trees, self.max_features):
                if self.importance == "impurity":
                    found += by_impurity(tree, cases.labels)
                else:
                    found += by_permutation(tree, cases.labels, rng)
            return found

        batches = map(joblib.delayed(total), range(0, self.n_trees, _TREES_A_BATCH))
        totals = joblib.Parallel(cases.n_jobs, backend="threading")(batches)
        return np.asarray(np.sum(totals, axis=0) / self.n_trees)

    def _buy_pilot(self, context: OrderContext, features: Sequence[int], usual: int) -> Indices:
        gate = context.gate
        if self.pilot is None:
            size = usual
        elif isinstance(self.pilot, Integral):
            size = int(self.pilot)
        else:
            size = max(2, math.ceil(self.pilot * len(context.rows)))
        turn = _stratified_shuffle(context)
        prices = gate.price(turn, features)
        wanted = (np.arange(len(turn)) < size) | (prices == 0)
        allowance = self.budget_share * gate.remaining
        if wanted.sum() == len(gate.affordable(turn, features, quiet=True)) == len(gate.rows):
            allowance = math.inf  # Nothing will be left to buy.
        fits = (np.cumsum(prices * wanted) <= allowance) | (prices == 0)
        rows = gate.affordable(np.sort(turn[wanted & fits]), features, quiet=True)
        if len(rows) < wanted.sum():
            short = (
                f"train_budget runs short: the pilot of 'fcs-rf' would cost "
                f"{money(prices[wanted].sum())} for {wanted.sum()} cases, and may take "
                f"{money(allowance)} (budget_share)."
            )
            if len(rows) < _FEWEST_OF_USE or not np.ptp(context.labels[rows]):
                warn(f"{short} That covers too few to rank on, so the order is cheapest first.")
                return rows[:0]
            warn(f"{short} That covers a random {len(rows)} of them.")
        gate.buy(rows, features)
        return rows


def _stratified_shuffle(context: OrderContext) -> Indices:
    """Shuffle the cases so that any first few hold the classes in proportion, none left out."""
    turn = np.random.default_rng([context.seed, 2016]).permutation(context.rows)
    labels = context.labels[turn]
    sizes = np.bincount(labels)
    place = np.empty(len(turn))
    place[np.argsort(labels, kind="stable")] = np.arange(len(turn))
    within_class = (place - (np.cumsum(sizes) - sizes)[labels]) / sizes[labels]
    return np.asarray(turn[np.argsort(within_class, kind="stable")])
