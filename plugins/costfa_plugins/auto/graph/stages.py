"""The stages, and the edges between them that the hard limits allow."""

import operator
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import attrs
import numpy as np

from costfa.plugin import Evidence, Floats, Gate, Indices, Tariff
from costfa_plugins.auto import tuning
from costfa_plugins.auto.graph.fork import Fork
from costfa_plugins.subsets.subset_cv import Features

_MOST_STATES = 4
"""Of one set under ``max_wait``. More use the time better, and are slower. Stored models use it."""


class _State(NamedTuple):
    """A stage's features, with the rounds, the time and the money used where those are limited."""

    features: Features
    rounds: int
    time: float
    spent: float


@attrs.frozen(eq=False)
class Graph:
    """A directed acyclic graph: each stage's features, and the price of each of its edges.

    A stage's first edge is its usual one. Under hard limits, several stages may have the same
    features, reached with more or less to spare. The sets in ``forks`` part their cases into sides.
    ``most_edges`` is the limit on one stage's edges, which new prices keep to.
    """

    stages: tuple[Features, ...]
    onward: tuple[Mapping[int, float], ...]
    forks: Mapping[Features, Fork] = attrs.Factory(dict)
    most_edges: int = tuning.MOST_EDGES

    @classmethod
    def of(
        cls,
        chains: Sequence[Sequence[Features]],
        tariff: Tariff,
        most_edges: int = tuning.MOST_EDGES,
    ) -> "Graph":
        """Join chains that share a start, the most trusted first, wherever one leads to another."""
        successors, start = _successors(chains, most_edges, skip=tariff.is_timed), chains[0][0]
        most = most_edges * (2 if tariff.is_limited else 1)
        states = [_after(_State(frozenset(), 0, 0.0, 0.0), start, tariff)._replace(spent=0.0)]
        paths, edges = {states[0]: [sorted(start)]}, dict[_State, dict[_State, float]]()
        alike = defaultdict[Features, list[_State]](list)
        for state in states:  # breadth first: the list grows
            edges[state] = {}
            for later in successors[state.features]:
                path = [*paths[state], adds := sorted(later - state.features)]
                if len(edges[state]) < most and tariff.allows(path):
                    target = _after(state, later, tariff)
                    if tariff.max_wait is not None:
                        target = _shared(target, alike[later])
                    if paths.setdefault(target, path) is path:
                        states.append(target)
                        alike[later].append(target)
                    edges[state][target] = tariff.price(adds, after=state.features)
        states.sort(key=lambda state: len(state.features))
        number = {state: at for at, state in enumerate(states)}
        onward = [{number[to]: price for to, price in edges[state].items()} for state in states]
        return cls(tuple(state.features for state in states), tuple(onward), most_edges=most_edges)

    def usual_path(self) -> list[int]:
        """Return the stages of a case that never stops and never branches off."""
        path = [0]
        while onward := self.onward[path[-1]]:
            path.append(next(iter(onward)))
        return path

    def usual_chain(self) -> list[Features]:
        """Return the usual path's sets, and the larger ones that only a hard limit cuts off."""
        chain = [self.stages[at] for at in self.usual_path()]
        for stage in self.stages:
            if chain[-1] < stage:
                chain.append(stage)
        return chain

    def only(self, kept: Iterable[int]) -> "Graph":
        """Return the subgraph of some stages."""
        number = {old: new for new, old in enumerate(sorted(kept))}
        onward = [
            {number[to]: price for to, price in self.onward[old].items() if to in number}
            for old in number
        ]
        stages = tuple(self.stages[old] for old in number)
        going_on = {stage for stage, edges in zip(stages, onward, strict=True) if edges}
        forks = {stage: fork for stage, fork in self.forks.items() if stage in going_on}
        return Graph(stages, tuple(onward), forks, self.most_edges)

    def chains(self) -> list[list[Features]]:
        """Return the usual path, and then every edge, as :meth:`of` takes them."""
        stages = self.stages
        edges = [[stages[at], stages[to]] for at, own in enumerate(self.onward) for to in own]
        return [[stages[at] for at in self.usual_path()], *edges]

    def rejoined(self, tariff: Tariff, others: Sequence["Graph"] = ()) -> "Graph":
        """Join the same sets of features again, and those of some others, under other prices."""
        chains = [chain for graph in (self, *others) for chain in graph.chains()]
        return Graph.of(chains, tariff, self.most_edges).with_forks(self.forks)

    def with_forks(self, forks: Mapping[Features, Fork]) -> "Graph":
        """Return the graph with those of some forks that are at its stages."""
        return attrs.evolve(self, forks=forks).only(range(len(self.stages)))

    def with_shortcut(self, tariff: Tariff) -> "Graph":
        """Add an edge from the first stage to the last, if some path costs more than that."""
        first, last = self.stages[0], self.stages[-1]
        most = np.zeros(len(self.stages))
        for at, edges in enumerate(self.onward):
            for to, price in edges.items():
                most[to] = max(most[to], most[at] + price)
        adds = sorted(last - first)
        at_once = tariff.price(adds, after=first)
        is_cheaper = most[-1] * (1 - 1e-9) > at_once or most.max() * (1 - 1e-9) > tariff.full_price
        if not is_cheaper or not tariff.allows([sorted(first), adds]):
            return self
        edges = {**self.onward[0], len(self.stages) - 1: at_once}
        return attrs.evolve(self, onward=(edges, *self.onward[1:]))

    def repriced(self, tariff: Tariff) -> "Graph":
        """Return the same stages and edges, under other prices."""
        onward = tuple(
            {to: tariff.price(sorted(self.stages[to] - had), after=had) for to in edges}
            for had, edges in zip(self.stages, self.onward, strict=True)
        )
        return attrs.evolve(self, onward=onward)

    def sides(self, gate: Gate, rows: Indices) -> dict[Features, Indices]:
        """Return some training cases' sides at each fork."""
        return {
            features: fork.side(gate.values(rows, [fork.feature])[:, 0])
            for features, fork in self.forks.items()
        }

    def evidence(
        self,
        proba: Mapping[Features, Floats],
        optimism: Mapping[Features, float],
        sides: Mapping[Features, Indices],
        labels: Indices,
        weights: Floats,
        tariff: Tariff | None,
    ) -> Evidence:
        """Return what a stop rule is fitted on. Without a tariff, only the edges have prices."""
        return Evidence(
            proba=tuple(proba[features] for features in self.stages),
            onward=self.onward,
            sides={at: sides[each] for at, each in enumerate(self.stages) if each in self.forks},
            optimism={at: optimism[s] for at, s in enumerate(self.stages) if s in optimism},
            outside_last=tuple(at for at, s in enumerate(self.stages) if s - self.stages[-1]),
            labels=labels,
            weights=weights,
            entry_price=tariff.price(sorted(self.stages[0])) if tariff else 0.0,
            full_price=tariff.full_price if tariff else 0.0,
        )

    def passed_over(self, tariff: Tariff) -> tuple[float, ...]:
        """Return, for each last stage, the least price of a feature that breaks a hard limit."""
        paths, prices = {0: [sorted(self.stages[0])]}, []
        for at, (had, onward) in enumerate(zip(self.stages, self.onward, strict=True)):
            for later in onward:
                paths.setdefault(later, [*paths[at], sorted(self.stages[later] - had)])
            others = () if onward else set(range(len(tariff.prices))) - had - tariff.barred
            beyond = [j for j in others if not tariff.allows([*paths[at], [j]])]
            prices.append(min((tariff.price([j], after=had) for j in beyond), default=np.inf))
        return tuple(prices)

    def is_memoryless(self, tariff: Tariff) -> bool:
        """Say whether the features that a case has on its way through the stages name its stage."""
        if len(set(self.stages)) < len(self.stages):
            return False
        for had, onward in zip(self.stages, self.onward, strict=True):
            for later in (self.stages[to] for to in onward):
                if tariff.delivered(sorted(later - had), after=had) != later:
                    return False
        return True

    def is_path_independent(self, tariff: Tariff) -> bool:
        """Say whether the features that a case has bought tell its stage and its bill."""
        totals = [tariff.price(sorted(features)) for features in self.stages]
        return not tariff.is_timed and all(
            abs(totals[at] + price - totals[later]) <= 1e-14 * totals[later]
            for at, onward in enumerate(self.onward)
            for later, price in onward.items()
        )


def _after(state: _State, later: Features, tariff: Tariff) -> _State:
    """Return a case's state once it has gone on to a larger set."""
    had, rounds, time, spent = state
    adds = sorted(later - had)
    if tariff.max_rounds is not None:
        rounds += sum(any(item.delayed for item in items) for items in tariff.rounds(adds, had))
    if tariff.max_wait is not None:
        time = float(f"{time + tariff.wait(adds, had):.12g}")
    if tariff.max_cost is not None:
        spent = float(f"{spent + tariff.highest_price(adds, had):.12g}")
    return _State(later, rounds, time, spent)


def _shared(state: _State, alike: Sequence[_State]) -> _State:
    """Once a set has many states, let a new one join the nearest that has used no less."""
    if len(alike) < _MOST_STATES:
        return state
    slower = [each for each in alike if all(map(operator.ge, each[1:], state[1:]))]
    return min(slower, key=lambda each: each[1:], default=state)


def _successors(
    chains: Sequence[Sequence[Features]], most_edges: int, skip: bool
) -> dict[Features, list[Features]]:
    """Return where each set can lead: along its chains, then to its nearest supersets.

    With ``skip``, farther ones follow, so that several delayed features can share one wait.
    """
    found: dict[Features, list[Features]] = {each: [] for chain in chains for each in chain}
    for before, after in dict.fromkeys(pair for chain in chains for pair in pairwise(chain)):
        found[before].append(after)
    by_size = sorted(found, key=len)
    for features, listed in found.items():
        above = [other for other in by_size if features < other]
        nearest = [other for other in above if not any(each < other for each in above)]
        listed += [other for other in nearest if other not in listed]
        if skip and any(other not in listed for other in above):
            del listed[most_edges // 2 :]
            farther = [other for other in above if other not in listed]
            spread = np.geomspace(1, len(farther), most_edges * 3 // 2)
            listed += [farther[int(at) - 1] for at in np.unique(np.rint(spread))]
    return found
