"""From chains to a graph: adding branches, and pruning the stages that no goal would use."""

from collections import Counter
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from costfa.plugin import Evidence, Floats, Loss, Tariff, relative_costs
from costfa_plugins.auto import tuning
from costfa_plugins.auto.graph.bundling import with_bundles
from costfa_plugins.auto.graph.fork import Fork
from costfa_plugins.auto.graph.fork_search import NextFeatures
from costfa_plugins.auto.graph.stages import Graph
from costfa_plugins.auto.stopping.family import CutoffFamily
from costfa_plugins.subsets.forward_selection import ChainSearch
from costfa_plugins.subsets.subset_cv import Features, SubsetCV

Optimism = Callable[[Features], float]


def with_branches(search: ChainSearch) -> Graph:
    """Add other ways near the start of the main chain, where most of the money is spent."""
    cv, (main, *others) = search.cv, search.chains()
    forks: dict[Features, Fork] = {}
    offers: dict[tuple[Features, Features], float] = {}
    for depth, (had, usual) in enumerate(pairwise(main[: tuning.DEEPEST + 1])):
        next_features = NextFeatures(search, had, usual - had)
        seeks_fork = not forks and depth <= tuning.DEEPEST_FORK
        fork = next_features.fork(may_buy=not depth) if seeks_fork else None
        if fork is not None:
            own = _side_chains(search, main[: depth + 1], fork)
            # Every later stage keeps the sides apart, so that its own cases set its cut-off.
            forks = {each: fork for chain in own for each in chain[depth:] if fork.feature in each}
            others = own + others
        for feature, advantage in next_features.by_label().items():
            offers[had, cv.delivered(had, [feature])] = advantage / (depth + 1)
    best = sorted(offers, key=offers.__getitem__, reverse=True)[: tuning.MOST_BRANCHES]
    for had, more in best:  # Each rejoins the main chain's order, a step later.
        usual = main[main.index(had) + 1]
        others.append(list(dict.fromkeys([had, more, cv.delivered(usual, more)])))
    chains = [*with_bundles(main, cv), *others, *search.crowded_out(main)]
    return Graph.of(chains, cv.training.gate.tariff).with_forks(forks)


def _side_chains(search: ChainSearch, start: list[Features], fork: Fork) -> list[list[Features]]:
    """Lengthen a chain for each side's cases, for as long as the sides want different features."""
    cv = search.cv
    start = list(dict.fromkeys([*start, cv.delivered(start[-1], [fork.feature])]))
    sides = fork.side(cv.training.gate.values(cv.rows, [fork.feature])[:, 0])
    chains = {side: list(start) for side in np.unique(sides).tolist()}
    growing, taken = list(chains), start[-1]
    while len(growing) > 1:
        for side in list(growing):
            more = search.step(chains[side][-1], sides == side)
            if more is None or more - chains[side][-1] <= taken:
                growing.remove(side)
            if more is not None:
                chains[side].append(more)
                taken |= more
    return list(chains.values())


def reach(graph: Graph, cv: SubsetCV, optimism: Optimism) -> Floats:
    """Return the share of cases that come to each stage, under each of a range of error costs."""
    gate, sets = cv.training.gate, list(dict.fromkeys(graph.stages))
    cv.prepare(sets)
    evidence = graph.evidence(
        {features: cv.proba(features) for features in sets},
        {features: optimism(features) for features in sets},
        graph.sides(gate, cv.rows),
        cv.labels,
        cv.weights,
        gate.tariff,
    )
    shares = np.bincount(cv.labels, cv.weights, len(cv.training.classes))
    rarest = shares[shares > 0].min()
    found = [_reach(evidence, None)]
    if shares.max() > tuning.IMBALANCE * rarest:  # A goal may well favour the rare classes.
        found.append(_reach(evidence, (1 - np.eye(len(shares))) / shares.clip(rarest)[:, None]))
    return np.vstack(found)


def pruned(graph: Graph, shares: Floats, tariff: Tariff) -> tuple[Graph, Floats]:
    """Keep the usual path, and the stages that cases reach. Also return those stages' shares."""
    kept = graph.only({*np.flatnonzero(shares).tolist(), *graph.usual_path()})
    by_set = Counter[Features]()
    for stage, share in zip(graph.stages, shares, strict=True):
        by_set[stage] += share
    # Joining them again gives a way on to each stage whose successors have gone.
    graph = kept.rejoined(tariff).with_shortcut(tariff)
    return graph, np.array([by_set[stage] for stage in graph.stages])


def _reach(evidence: Evidence, error_cost: Floats | None) -> Floats:
    family = CutoffFamily(evidence)
    loss = Loss(relative_costs(error_cost, family.n_classes)[0])
    return family.reach(loss, tuning.PRUNING_POINTS)
