"""Running a policy on cases whose probabilities at every stage are already at hand."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import attrs
import numpy as np

from costfa.plugin import Evidence, Floats, Indices
from costfa_plugins.subsets.subset_cv import Features

if TYPE_CHECKING:
    from costfa_plugins.auto.policy import StagedPolicy


@attrs.frozen(eq=False)
class Simulation:
    """Where each case ended, and the cases that came to each stage and took each edge.

    A referred case has the label ``REFERRED``.
    """

    labels: Indices
    proba: Floats
    price: Floats
    stage: Indices
    visitors: dict[int, Indices]
    moves: dict[tuple[int, int], Indices]


def simulate(
    policy: "StagedPolicy",
    n_cases: int,
    proba_at: Callable[[int], Floats],
    sides: Mapping[Features, Indices],
    entry_price: float = 0,
) -> Simulation:
    """Take cases through the stages."""
    at, labels = np.zeros((2, n_cases), np.intp)
    last = np.zeros((n_cases, len(policy.out_of_fold.prior)))
    price, visitors, moves = np.full(n_cases, float(entry_price)), {}, {}
    for stage, edges in enumerate(policy.graph.onward):
        if len(rows := np.flatnonzero(at == stage)):
            visitors[stage], proba = rows, proba_at(stage)[rows]
            labels[rows], last[rows] = policy.action(proba), proba
            side = sides.get(policy.graph.stages[stage])
            targets = policy.onward(stage, proba, None if side is None else side[rows])
            for later, step in edges.items():
                moved = moves[stage, later] = rows[targets == later]
                at[moved] = later
                price[moved] += step
    return Simulation(labels, last, price, at, visitors, moves)


def simulate_evidence(policy: "StagedPolicy", evidence: Evidence) -> Simulation:
    """Take the out-of-fold cases through the stages."""
    sides, proba_at = policy.out_of_fold.sides, evidence.proba.__getitem__
    return simulate(policy, len(evidence.labels), proba_at, sides, evidence.entry_price)
