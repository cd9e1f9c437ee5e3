"""Which sides of a stage a case can be on, given the forks that led it there."""

import numpy as np

from costfa.plugin import Floats, Mask
from costfa_plugins.learned.rules import Rules
from costfa_plugins.methods.auto.graph import Graph


def open_sides(graph: Graph, rules: Rules) -> dict[int, list[int]]:
    """Return the stages that a case with nothing on file can reach, each with its open sides."""
    trials = _trials(graph)
    possible: dict[int, dict[int, Mask]] = {
        0: {feature: np.ones(len(values), bool) for feature, values in trials.items()}
    }
    found = {}
    for stage, features in enumerate(graph.stages):
        if (here := possible.get(stage)) is None:
            continue
        by_side = {0: here}
        if fork := graph.forks.get(features):
            sides, left = fork.side(trials[fork.feature]), here[fork.feature]
            by_side = {
                side: here | {fork.feature: left & (sides == side)}
                for side in np.unique(sides[left]).tolist()
            }
        found[stage] = list(by_side)
        for side, going in by_side.items():
            for later in rules.leads(stage, side):
                there = possible.get(later, going)
                possible[later] = {feature: there[feature] | going[feature] for feature in going}
    return found


def _trials(graph: Graph) -> dict[int, Floats]:
    """Return values of each forking feature that fall in every bin of every fork on it."""
    trials: dict[int, Floats] = {}
    for fork in graph.forks.values():
        own = np.arange(len(fork.categories)) if fork.categories else fork.cuts
        trials[fork.feature] = np.append(trials.get(fork.feature, [np.inf, np.nan]), own)
    return trials
