"""The search for the tree with the least price plus error cost.

Each node tries a few splits, grows both sides of each in the same way, and shares the leaves
out by dynamic programming. So a split is judged by its whole subtree, as in Kohler et al. (2025),
"Breiman meets Bellman". Near the root, a split that tells only with a second one is proposed too.
"""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property

import attrs
import numpy as np

from costfa.plugin import Column, Floats, Indices, Loss, Mask, Tariff
from costfa_plugins.tree import tuning
from costfa_plugins.tree.examples import Examples
from costfa_plugins.tree.nodes import BARRED, Node
from costfa_plugins.tree.splits import Binned, Scores

Path = tuple[int, ...]
Best = list[tuple[float, Node]]
"""For each number of leaves from 1, the least total cost with at most so many, and its tree."""


@attrs.frozen(eq=False, slots=False)
class Problem:
    """Some examples, and what is to be least."""

    examples: Examples
    columns: Sequence[Column]
    loss: Loss
    error_cost: float
    tariff: Tariff

    @cached_property
    def costs(self) -> Floats:
        """What each label costs for each example, and last what a referral does."""
        labelled = self.examples.proba @ self.loss.costs
        costs = np.column_stack([labelled, np.full(len(labelled), min(self.loss.referral, 1))])
        return np.asarray(costs * self.error_cost * self.examples.weights[:, None])

    @cached_property
    def _amounts(self) -> Floats:
        own = self.examples
        real = own.weights * own.is_real
        return np.column_stack([own.proba * own.weights[:, None], real / real.sum(), own.is_real])

    def leaf(self, rows: Indices, parent: Floats | None) -> Node:
        """Return the leaf of some examples. Its share and its count are of the real ones."""
        sums = np.ones(len(rows)) @ self._amounts[rows]
        counts, (share, cases) = sums[:-2], sums[-2:].tolist()
        k = len(counts)
        prior = tuning.PRIOR_CASES * (np.full(k, 1 / k) if parent is None else parent)
        proba = np.maximum((counts + prior) / (counts.sum() + prior.sum()), 1e-12)
        return Node(proba, share, round(cases))

    def stopping(self, node: Node, rows: Indices) -> Floats:
        """Return what the errors or the referrals of some examples cost, if they stop at a node."""
        return np.asarray(self.costs[rows, self.loss.act(node.proba[None])[0][0]])


class Search:
    """One search."""

    def __init__(self, problem: Problem, max_leaves: int) -> None:
        self._problem, self._max_leaves, loss = problem, max_leaves, problem.loss
        stakes = np.maximum(loss.costs.max(axis=1), 1e-3)
        self._binned = Binned(problem.examples, stakes, problem.columns)
        self._least_costs = problem.costs.min(axis=1)
        tariff, every = problem.tariff, frozenset(range(len(problem.columns)))
        # The features whose price another purchase can change.
        self._linked = frozenset(
            j
            for j in every
            for own in [tariff.delivered([j])]
            if len(own) > 1 or tariff.price([j], every - {j}) < tariff.list_prices[j]
        )
        self._linked = self._linked.union(*(tariff.delivered([j]) for j in self._linked))
        self._linked_prices = cache(self._prices_after)
        self._allows = cache(lambda path: tariff.allows([[j] for j in path]))
        self._least_price = 1e-3 * (tariff.list_prices.mean() or 1)
        self._penalty = tuning.LEAF_PENALTY * problem.error_cost * min(stakes.min(), loss.referral)
        self._least_stake = 0.0

    def tree(self) -> Node:
        """Return the best tree with at most ``max_leaves``."""
        rows = np.arange(len(self._problem.examples))
        first = self._problem.stopping(self._problem.leaf(rows, None), rows).sum()
        self._least_stake = max(tuning.LEAST_STAKE * first, self._penalty)
        return self._best(rows, None, ())[-1][1]

    def _best(self, rows: Indices, parent: Floats | None, path: Path) -> Best:
        examples, leaf = self._problem.examples, self._problem.leaf(rows, parent)
        errors, room = self._problem.stopping(leaf, rows), self._max_leaves - len(path)
        best = [(errors.sum() + self._penalty, leaf)]
        # No subtree saves more than giving each example its own best answer would.
        stake = errors.sum() - self._least_costs[rows].sum()
        if room < 2 or len(path) >= tuning.MOST_DEPTH or stake <= self._least_stake:
            return best
        if examples.is_real[rows].sum() < 2 * tuning.LEAST_LEAF:
            return best
        prices, weights = self._prices(path), examples.weights[rows]
        for j, left in self._proposals(rows, path, prices * weights.sum() < stake - self._penalty):
            is_barred = examples.values[rows, j] == BARRED
            bill = np.where(is_barred, errors, prices[j] * weights).sum()
            split, sides = self._binned.split(j, left), self._binned.sides(rows, j, left)
            one, other = (self._best(side, leaf.proba, (*path, j)) for side in sides)
            best += best[-1:] * (min(len(one) + len(other), room) - len(best))
            for a, (cost, node) in enumerate(one):
                for size, (more, sibling) in enumerate(other[: room - a - 1], start=a + 1):
                    total = bill + cost + more
                    if total < best[size][0]:
                        best[size] = (
                            total,
                            attrs.evolve(leaf, split=split, children=(node, sibling)),
                        )
        for size in range(1, len(best)):
            best[size] = min(best[size - 1 : size + 1], key=lambda each: each[0])
        while len(best) > 1 and best[-1] is best[-2]:
            best.pop()
        return best

    def _proposals(self, rows: Indices, path: Path, allowed: Mask) -> Iterator[tuple[int, Mask]]:
        """Yield the splits to try: the best for the money, by several measures of that."""
        if not allowed.any():
            return
        scores, prices = self._binned.scores(rows), self._prices(path)
        gains = np.where(allowed, scores.gains, 0)
        width = tuning.WIDTHS[len(path)] if len(path) < len(tuning.WIDTHS) else 1
        # A value that is had is taken to cost what an error's worth of gain would justify.
        gain = gains.max() / self._problem.examples.weights[rows].sum()
        floor = max(self._least_price, self._problem.error_cost * gain / 4)
        rankings = [np.argsort(-gains / (prices + floor) ** e) for e in tuning.PRICE_EXPONENTS]
        found: list[int] = []
        for j in dict.fromkeys(np.transpose(rankings)[: 4 * width].ravel().tolist()):
            if len(found) < width and gains[j] > 1e-9 and self._allows(_bought((*path, j))):
                found.append(j)
                yield j, scores.left[j]
        if len(path) < tuning.PAIR_DEPTHS:
            yield from self._paired(rows, path, scores, allowed, found)

    def _paired(
        self, rows: Indices, path: Path, scores: Scores, allowed: Mask, found: list[int]
    ) -> Iterator[tuple[int, Mask]]:
        """Yield the even split that gains most for the money once both sides are split again."""
        prices, pairs = self._prices(path) + self._least_price, []
        for j in [j for j in np.argsort(prices, kind="stable") if allowed[j]][: tuning.MOST_PAIRED]:
            left = self._binned.halves(rows, j)
            sides = self._binned.sides(rows, j, left)
            smaller = min(self._problem.examples.recorded[side, j].sum() for side in sides)
            if smaller >= 2 * tuning.LEAST_LEAF:
                both = sum(self._binned.scores(side).gains for side in sides)
                synergy = np.where(allowed, both - 2 * scores.gains, 0)
                pairs.append(((synergy / np.sqrt(prices[j] + prices)).max(), int(j), left))
        if pairs:
            worth, j, left = max(pairs, key=lambda each: each[0])
            is_new = j not in found or (left != scores.left[j]).any()
            if worth > 0 and is_new and self._allows(_bought((*path, j))):
                yield j, left

    def _prices(self, path: Path) -> Floats:
        prices = self._linked_prices(self._linked.intersection(path)).copy()
        prices[list(path)] = 0
        return prices

    def _prices_after(self, had: frozenset[int]) -> Floats:
        tariff = self._problem.tariff
        prices = tariff.list_prices.astype(np.float64)
        for j in self._linked if had else ():
            prices[j] = tariff.price([j], had)
        return prices


def _bought(path: Path) -> Path:
    return tuple(dict.fromkeys(path))
