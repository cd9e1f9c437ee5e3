"""Which sides of a stage a case can be on, given the forks that led it there."""

from collections.abc import Callable

import numpy as np

from costfa.plugin import Floats, Mask
from costfa_plugins.auto.graph.stages import Graph


def reachable_sides(graph: Graph, leads: Callable[[int, int], set[int]]) -> dict[int, list[int]]:
    """Return the stages that a case with nothing on file can reach, each with its sides.

    ``leads`` gives the stages that a stage and a side can lead to.
    """
    probes = _probes(graph)
    possible: dict[int, dict[int, Mask]] = {
        0: {feature: np.ones(len(values), bool) for feature, values in probes.items()}
    }
    found = {}
    for stage, features in enumerate(graph.stages):
        if (here := possible.get(stage)) is None:
            continue
        by_side = {0: here}
        if fork := graph.forks.get(features):
            sides, left = fork.side(probes[fork.feature]), here[fork.feature]
            by_side = {
                side: here | {fork.feature: left & (sides == side)}
                for side in np.unique(sides[left]).tolist()
            }
        found[stage] = list(by_side)
        for side, going in by_side.items():
            for later in leads(stage, side):
                there = possible.get(later, going)
                possible[later] = {feature: there[feature] | going[feature] for feature in going}
    return found


def _probes(graph: Graph) -> dict[int, Floats]:
    """Return values of each forking feature that fall in every bin of every fork on it."""
    probes: dict[int, Floats] = {}
    for fork in graph.forks.values():
        own = np.arange(len(fork.categories)) if fork.categories else fork.cuts
        probes[fork.feature] = np.append(probes.get(fork.feature, [np.inf, np.nan]), own)
    return probes
