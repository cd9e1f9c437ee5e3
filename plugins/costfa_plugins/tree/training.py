"""Choosing a tree's size by cross-validation, and placing its thresholds on the raw values."""

import logging
import math
from collections.abc import Iterable

import attrs
import numpy as np

from costfa.plugin import Floats, Indices, Outcomes, Tariff, stratified_folds
from costfa_plugins.tree import tuning
from costfa_plugins.tree.nodes import Node
from costfa_plugins.tree.search import Problem, Search

_log = logging.getLogger("costfa")


def fit_tree(
    problem: Problem, folds: Indices | None, groups: Indices | None, max_leaves: int, seed: int
) -> tuple[Node, Outcomes]:
    """Return the tree, and what trees of its size did to the cases that they were not grown on."""
    if folds is None:
        folds = stratified_folds(problem.labels, tuning.N_FOLDS, seed, groups)
    everyone = np.arange(len(folds))
    by_size: list[list[Outcomes]] = [[] for _ in range(max_leaves)]
    for fold in np.unique(folds):
        _log.info("Growing the trees of fold %d", fold + 1)
        train, test = everyone[folds != fold], everyone[folds == fold]
        own = _normalised(problem.take(train if len(train) else test))
        trees = _search(own, max_leaves, seed)
        found = {tree: _outcomes(_placed(tree, own), problem, test, groups) for tree in set(trees)}
        for parts, tree in zip(by_size, trees, strict=True):
            parts.append(found[tree])
    held_out = list(map(Outcomes.joined, by_size))
    totals = np.array([_total(each, problem) for each in held_out])
    # A fold has fewer cases than the final tree, and so supports fewer leaves.
    size = int(np.flatnonzero(totals <= totals.min() * (1 + tuning.SIZE_TOLERANCE))[-1])
    return _placed(_search(problem, max_leaves, seed)[size], problem), held_out[size]


def bill_of(path: Iterable[int], tariff: Tariff) -> tuple[float, int, frozenset[int]]:
    """Return the price and the rounds of reading some features in turn, and all that they bring."""
    price, rounds, had = 0.0, 0, frozenset[int]()
    for j in path:
        price, rounds = price + tariff.price([j], had), rounds + tariff.round_trips([j], had)
        had = tariff.delivered([j], had)
    return float(f"{price:.13g}"), rounds, had


def _normalised(problem: Problem) -> Problem:
    return attrs.evolve(problem, weights=problem.weights / problem.weights.mean())


def _search(problem: Problem, max_leaves: int, seed: int) -> list[Node]:
    rows = np.random.default_rng(seed).permutation(len(problem.labels))[: tuning.MOST_SEARCHED]
    return Search(_normalised(problem.take(rows)), max_leaves).trees()


def _total(outcomes: Outcomes, problem: Problem) -> float:
    errors = problem.error_cost * problem.loss.of_actions(outcomes.actions, outcomes.truth)
    return float(outcomes.weights @ (outcomes.price + errors))


def _outcomes(tree: Node, problem: Problem, rows: Indices, groups: Indices | None) -> Outcomes:
    values, n = problem.values[rows], len(rows)
    proba, (price, rounds) = np.empty((n, len(tree.proba))), np.empty((2, n))
    bought = np.zeros(values.shape, bool)
    for leaf, own, path in tree.leaves(values, np.arange(n)):
        price[own], rounds[own], had = bill_of(path, problem.tariff)
        proba[own], bought[np.ix_(own, np.array(sorted(had), np.intp))] = leaf.proba, True
    return Outcomes(
        rows=rows,
        truth=problem.labels[rows],
        weights=problem.weights[rows],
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

    def costs(node: Node, rows: Indices, path: tuple[int, ...]) -> Floats:
        found = np.empty(len(problem.labels))
        for leaf, own, whole in node.leaves(problem.values, rows, path):
            action = problem.loss.act(leaf.proba[None])[0].repeat(len(own))
            errors = problem.error_cost * problem.loss.of_actions(action, problem.labels[own])
            found[own] = bill_of(whole, problem.tariff)[0] + errors
        return np.asarray(found[rows] * problem.weights[rows])

    def placed(node: Node, rows: Indices, parent: Floats | None, path: tuple[int, ...]) -> Node:
        leaf, split = problem.node(rows, parent)[0], node.split
        if split is None:
            return leaf
        values, path = problem.values[rows, split.feature], (*path, split.feature)
        if split.categories is None and np.isfinite(split.cut):
            left, right = (costs(child, rows, path) for child in node.children)
            node = attrs.evolve(
                node, split=attrs.evolve(split, cut=_cut(values, left - right, split.cut))
            )
        children = tuple(placed(*side, leaf.proba, path) for side in node.sides(values, rows))
        if not all(child.share for child in children):
            return max(children, key=lambda child: child.share)
        return attrs.evolve(leaf, split=node.split, children=children)

    return placed(tree, np.arange(len(problem.labels)), None, ())


def _cut(values: Floats, extra_if_left: Floats, cut: float) -> float:
    """Return the best threshold near a given one, as a short number between two of the values."""
    known = ~np.isnan(values)
    distinct, places = np.unique(values[known], return_inverse=True)
    if not 0 <= (now := int(np.searchsorted(distinct, cut, "right")) - 1) < len(distinct) - 1:
        return cut
    shares = np.bincount(places).cumsum()[:-1] / known.sum()
    totals = np.bincount(places, extra_if_left[known]).cumsum()[:-1]
    totals[np.abs(shares - shares[now]) > 1 / tuning.QUANTILES] = np.inf
    best = np.flatnonzero(totals <= totals.min() + 1e-9 * np.abs(extra_if_left).max())
    at = best[np.abs(best - now).argmin()]
    low, high = distinct[at : at + 2].tolist()
    middle = low / 2 + high / 2
    first = -math.floor(math.log10(max(abs(low), abs(high)))) - 1
    short = (round(middle, places) for places in range(first, first + 18))
    return float(next((each for each in short if low <= each < high), low))
