"""Running a staged plan on cases whose probabilities at every stage are already at hand."""

from collections.abc import Callable, Iterator, Mapping

import attrs
import numpy as np

from costfa.plugin import Floats, Indices
from costfa_plugins.auto.graph.stages import Graph
from costfa_plugins.subsets.subset_cv import Features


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


def walk(
    n_cases: int, n_stages: int, route: Callable[[int, Indices], Indices]
) -> Iterator[tuple[int, Indices, Indices]]:
    """Yield each stage that some cases reach, those cases, and their next stages by ``route``."""
    at = np.zeros(n_cases, np.intp)
    for stage in range(n_stages):
        rows = np.flatnonzero(at == stage)
        if len(rows):
            at[rows] = targets = route(stage, rows)
            yield stage, rows, targets


def simulate(
    graph: Graph,
    onward: Callable[[int, Floats, Indices | None], Indices],
    action: Callable[[Floats], Indices],
    proba_at: Callable[[int], Floats],
    sides: Mapping[Features, Indices],
    entry_price: float = 0,
) -> Simulation:
    """Take cases through the stages. ``onward`` and ``action`` are the policy's."""

    def route(stage: int, rows: Indices) -> Indices:
        side = sides.get(graph.stages[stage])
        return onward(stage, proba_at(stage)[rows], None if side is None else side[rows])

    last = np.zeros(proba_at(0).shape)
    ends, price = np.zeros(len(last), np.intp), np.full(len(last), float(entry_price))
    visitors, moves = {}, {}
    for stage, rows, targets in walk(len(last), len(graph.stages), route):
        visitors[stage], ends[rows], last[rows] = rows, stage, proba_at(stage)[rows]
        for later, step in graph.onward[stage].items():
            moves[stage, later] = rows[targets == later]
            price[moves[stage, later]] += step
    return Simulation(action(last), last, price, ends, visitors, moves)
