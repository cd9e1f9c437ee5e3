"""Growing the graph where cases flow, and cutting it back to what some goal would use."""

from collections.abc import Iterable
from typing import TypeAlias

import attrs
import numpy as np

from costfa.plugin import Evidence, Floats
from costfa_plugins._bench import Bench, Features
from costfa_plugins.learned.solver import Solver, relative, sweep
from costfa_plugins.methods.auto.graph import Graph
from costfa_plugins.methods.auto.side_ways import SideWays, side_ways
from costfa_plugins.orderers.value_for_money.search import Search

_DEEPEST = 8
_LEAST_REACH = 0.02
_SIDE_WORTH = 10
_FEW_TO_BRANCH = 1000
_ALWAYS_SCOUTED = 2
_FORK_REACH = 0.5

Offers: TypeAlias = dict[tuple[Features, ...], float]
"""Short chains whose second set is new, and how promising each is."""


def evidence_of(graph: Graph, bench: Bench) -> Evidence:
    """Return the bench's judgement of a graph's stages."""
    proba = {features: bench.proba(features) for features in graph.stages}
    gate = bench.training.gate
    sides = graph.sides(gate, bench.rows)
    return graph.evidence(proba, sides, bench.labels, bench.weights, gate.tariff)


def with_branches(chains: list[list[Features]], search: Search) -> Graph:
    """Add short cuts and side ways near the start, where most of the money is spent."""
    bench, chains = search.bench, list(chains)
    found: dict[Features, SideWays] = {}

    def joined() -> Graph:
        forks = {stage: ways.fork for stage, ways in found.items() if ways.fork}
        return attrs.evolve(Graph.of(chains, bench.training.gate.tariff), forks=forks)

    def scout(graph: Graph, numbers: Iterable[int]) -> None:
        for number in numbers:
            stage, onward = graph.stages[number], list(graph.onward[number])
            if onward and stage not in found:
                found[stage] = side_ways(search, stage, graph.stages[onward[0]] - stage)

    rounds, size = (6, 10) if bench.treeless > 3 else (5, 7)  # sets without trees are quick to try
    for done in range(rounds):
        graph = joined()
        depth = np.array([len(stage - search.free) for stage in graph.stages])
        # A feature that only tells what to buy next draws no case until its fork is found.
        scout(graph, np.flatnonzero(depth <= _ALWAYS_SCOUTED))
        if done and len(bench.rows) < _FEW_TO_BRANCH and not any(w.fork for w in found.values()):
            break
        reach = _reach(evidence_of(graph, bench), None, 10).mean(axis=0)
        reach *= (depth <= _DEEPEST) & (reach >= _LEAST_REACH)
        scout(graph, np.flatnonzero(reach))
        offers: Offers = {}
        for number, stage in enumerate(graph.stages):
            ways = found.get(stage, SideWays())
            if share := max(reach[number], _FORK_REACH / max(depth[number], 1) * bool(ways.fork)):
                own = _short_cuts(graph, number, search) | _side_ways(graph, stage, ways, search)
                offers |= {chain: worth * share for chain, worth in own.items()}
        taken: dict[Features, list[Features]] = {}
        for chain in sorted(offers, key=lambda chain: -offers[chain]):
            if chain[1] not in graph.stages and len(taken) < size:
                taken.setdefault(chain[1], list(chain))
        if not taken:
            break
        chains += taken.values()
    return joined()


def _short_cuts(graph: Graph, number: int, search: Search) -> Offers:
    """Offer a stage's features in another order: some cases may stop before the one put off."""
    stage, tariff = graph.stages[number], search.bench.training.gate.tariff
    offers: Offers = {}
    for feature in sorted(stage - search.free):
        if (less := stage - {feature}) not in graph.stages:
            below = max((each for each in graph.stages if each < less), key=len)
            saved = tariff.price([feature], after=less) / (tariff.price(sorted(stage)) or 1)
            offers[below, less, stage] = saved / len(less - below) ** 2
    return offers


def _side_ways(graph: Graph, stage: Features, ways: SideWays, search: Search) -> Offers:
    """Offer a stage with each feature that suits some cases, and a way back from it."""
    offers: Offers = {}
    for feature, lead in ways.leads.items():
        side = stage | {feature}
        back = sorted((each for each in graph.stages if side < each), key=len)[:1]
        offers[stage, side, *back] = _SIDE_WORTH * lead / len(side - search.free)
    return offers


def pruned(graph: Graph, bench: Bench) -> Graph:
    """Keep the usual way, and the stages that some error cost would send cases to."""
    evidence = evidence_of(graph, bench)
    shares = np.bincount(bench.labels, bench.weights, evidence.proba[0].shape[1])
    reach = _reach(evidence, None, 16).max(axis=0)
    if shares.max() > 2 * shares[shares > 0].min():  # a goal may well favour the rare classes
        rarity = (1 - np.eye(len(shares))) / np.maximum(shares, shares[shares > 0].min())[:, None]
        reach = np.maximum(reach, _reach(evidence, rarity, 8).max(axis=0))
    return graph.only({*np.flatnonzero(reach).tolist(), *graph.usual_way()})


def _reach(evidence: Evidence, error_cost: Floats | None, count: int) -> Floats:
    solver = Solver(evidence, relative(error_cost, evidence.proba[0].shape[1])[0])
    return np.array([solver.outcome(each).reach for each in solver.solve(sweep(evidence, count))])
