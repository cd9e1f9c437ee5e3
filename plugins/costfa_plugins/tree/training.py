"""Cross-validating a tree against buying nothing, and placing its thresholds on the raw values."""

import logging
import math
from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from costfa.plugin import Floats, Indices, Mask, Outcomes, Tariff
from costfa_plugins.tree import tuning
from costfa_plugins.tree.examples import Examples
from costfa_plugins.tree.nodes import Node, Split
from costfa_plugins.tree.search import Problem, Search

_log = logging.getLogger("costfa")


@attrs.frozen(eq=False)
class Fold:
    """The positions of some real cases, and examples that were made without them."""

    held_out: Indices
    examples: Examples


def fit_tree(
    problem: Problem,
    real: Examples,
    folds: Sequence[Fold],
    groups: Indices | None,
    max_leaves: int,
    seed: int,
) -> tuple[Node, Outcomes]:
    """Return the tree, and what trees like it did to the cases that they were not grown on."""
    by_fold = []
    for number, fold in enumerate(folds, start=1):
        _log.info("Growing the tree of fold %d", number)
        trees = _candidates(attrs.evolve(problem, examples=fold.examples), max_leaves, seed)
        by_fold.append([_outcomes(tree, problem, real, fold.held_out, groups) for tree in trees])
    held_out = [Outcomes.joined(parts) for parts in zip(*by_fold, strict=True)]
    best = int(np.argmin([_total(each, problem) for each in held_out]))
    return _candidates(problem, max_leaves, seed)[best], held_out[best]


def bill_of(path: Iterable[int], tariff: Tariff) -> tuple[float, int, frozenset[int]]:
    """Return the price and the rounds of reading some features in turn, and all that they bring."""
    price, rounds, had = 0.0, 0, frozenset[int]()
    for j in path:
        price, rounds = price + tariff.price([j], had), rounds + tariff.round_trips([j], had)
        had = tariff.delivered([j], had)
    return float(f"{price:.13g}"), rounds, had


def _candidates(problem: Problem, max_leaves: int, seed: int) -> list[Node]:
    """Return one answer for all, the part of the best tree that is free, and that tree."""
    rows = np.random.default_rng(seed).permutation(len(problem.examples))[: tuning.EXAMPLES]
    tree = Search(attrs.evolve(problem, examples=problem.examples.take(rows)), max_leaves).tree()
    trees = attrs.evolve(tree, split=None, children=()), _free_part(tree, problem.tariff), tree
    return [_placed(each, problem) for each in trees]


def _free_part(node: Node, tariff: Tariff) -> Node:
    if node.split is None or tariff.list_prices[node.split.feature]:
        return attrs.evolve(node, split=None, children=())
    return attrs.evolve(node, children=tuple(_free_part(each, tariff) for each in node.children))


def _total(outcomes: Outcomes, problem: Problem) -> float:
    errors = problem.error_cost * problem.loss.of_actions(outcomes.actions, outcomes.truth)
    return float(outcomes.weights @ (outcomes.price + errors))


def _outcomes(
    tree: Node, problem: Problem, real: Examples, rows: Indices, groups: Indices | None
) -> Outcomes:
    values, n = real.values[rows], len(rows)
    proba, (price, rounds) = np.empty((n, len(tree.proba))), np.empty((2, n))
    bought = np.zeros(values.shape, bool)
    for leaf, own, path in tree.ends(values, np.arange(n)):
        price[own], rounds[own], had = bill_of(path, problem.tariff)
        proba[own], bought[np.ix_(own, np.array(sorted(had), np.intp))] = leaf.proba, True
    return Outcomes(
        rows=rows,
        truth=real.proba[rows].argmax(axis=1),
        weights=real.weights[rows],
        groups=None if groups is None else groups[rows],
        proba=proba,
        actions=problem.loss.act(proba)[0],
        price=price,
        rounds=rounds,
        bought=bought,
    )


def _placed(tree: Node, problem: Problem) -> Node:
    """Move each threshold to its best place given the subtrees, from the root down.

    This is one sweep of tree alternating optimisation (Carreira-Perpiñán and Tavallali 2018).
    """

    examples = problem.examples

    def costs(node: Node, rows: Indices, path: tuple[int, ...]) -> Floats:
        found = np.empty(len(examples))
        for end, own, whole in node.ends(examples.values, rows, path):
            bill = bill_of(whole, problem.tariff)[0]
            found[own] = bill * examples.weights[own] + problem.stopping(end, own)
        return np.asarray(found[rows])

    def placed(node: Node, rows: Indices, parent: Floats | None, path: tuple[int, ...]) -> Node:
        leaf, split = problem.leaf(rows, parent), node.split
        if split is None:
            return leaf
        values, onward = examples.values[rows, split.feature], (*path, split.feature)
        if split.categories is None and np.isfinite(split.cut):
            left, right = (costs(child, rows, onward) for child in node.children)
            cut = _cut(values, left - right, examples.recorded[rows, split.feature], split)
            node = attrs.evolve(node, split=attrs.evolve(split, cut=cut))
        sides = node.sides(values, rows)
        counts = [examples.recorded[own, split.feature].sum() for _, own in sides]
        if min(counts) < tuning.LEAST_LEAF:  # A threshold above has moved.
            return placed(node.children[np.argmax(counts)], rows, parent, path)
        children = tuple(placed(*side, leaf.proba, onward) for side in sides)
        tree = attrs.evolve(leaf, split=node.split, children=children)
        actions = problem.loss.act(np.array([each.proba for each in tree.walk()]))[0]
        return tree if np.ptp(actions) else leaf

    return placed(tree, np.arange(len(examples)), None, ())


def _cut(values: Floats, extra_if_left: Floats, recorded: Mask, split: Split) -> float:
    """Return the best threshold near a split's, as a short number between two of the values."""
    known = np.isfinite(values)
    distinct, places = np.unique(values[known], return_inverse=True)
    now = int(np.searchsorted(distinct, split.cut, "right")) - 1
    if not 0 <= now < len(distinct) - 1:
        return split.cut
    shares = np.bincount(places).cumsum()[:-1] / known.sum()
    totals = np.bincount(places, extra_if_left[known]).cumsum()[:-1]
    left = np.bincount(places, recorded[known]).cumsum()[:-1]
    if split.blank_passes:
        left += recorded[np.isnan(values)].sum()
    right = recorded.sum() - left
    totals[np.minimum(left, right) < tuning.LEAST_LEAF] = np.inf
    totals[np.abs(shares - shares[now]) > 1 / tuning.QUANTILES] = np.inf
    best = np.flatnonzero(totals <= totals.min() + 1e-9 * np.abs(extra_if_left).max())
    at = best[np.abs(best - now).argmin()]
    low, high = distinct[at : at + 2].tolist()
    middle = low / 2 + high / 2
    first = -math.floor(math.log10(max(abs(low), abs(high)))) - 1
    short = (round(middle, places) for places in range(first, first + 18))
    return float(next((each for each in short if low <= each < high), low))
