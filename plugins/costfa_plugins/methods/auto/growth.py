"""Growing the graph where cases flow, and cutting it back to what some goal would use."""

from typing import TypeAlias

import numpy as np

from costfa.plugin import Evidence, Floats
from costfa_plugins._bench import Bench, Features
from costfa_plugins.learned.solver import Solver, relative, sweep
from costfa_plugins.methods.auto.graph import Graph
from costfa_plugins.orderers.value_for_money.search import Search

_DEEPEST = 8
_LEAST_REACH = 0.02
_SIDE_WORTH = 10

Offers: TypeAlias = dict[tuple[Features, ...], float]
"""Short chains whose second set is new, and how promising each is."""


def evidence_of(graph: Graph, bench: Bench) -> Evidence:
    """Return the bench's judgement of a graph's stages."""
    proba = {features: bench.proba(features) for features in graph.stages}
    return graph.evidence(proba, bench.labels, bench.weights, bench.training.gate.tariff)


def with_branches(chains: list[list[Features]], search: Search) -> list[list[Features]]:
    """Add short cuts and side ways near the start, where most of the money is spent."""
    bench, chains = search.bench, list(chains)
    rounds, size = (6, 10) if bench.treeless > 3 else (5, 7)  # sets without trees are quick to try
    for _ in range(1 if len(bench.rows) < 1000 else rounds):
        graph = Graph.of(chains, bench.training.gate.tariff)
        reach = _reach(evidence_of(graph, bench), None, 10).mean(axis=0)
        offers: Offers = {}
        for number, stage in enumerate(graph.stages):
            if len(stage - search.free) <= _DEEPEST and reach[number] >= _LEAST_REACH:
                found = _short_cuts(graph, number, search) | _side_ways(graph, number, search)
                offers |= {chain: worth * reach[number] for chain, worth in found.items()}
        taken: dict[Features, list[Features]] = {}
        for chain in sorted(offers, key=lambda chain: -offers[chain]):
            if chain[1] not in graph.stages and len(taken) < size:
                taken.setdefault(chain[1], list(chain))
        if not taken:
            break
        chains += taken.values()
    return chains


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


def _side_ways(graph: Graph, number: int, search: Search) -> Offers:
    """Offer features that suit the cases of some label better than the usual next one."""
    stage, offers = graph.stages[number], Offers()
    for usual in list(graph.onward[number])[:1]:
        for feature, lead in search.side_ways(stage, graph.stages[usual] - stage).items():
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
    kept = set(np.flatnonzero(reach).tolist())
    stage = 0
    while graph.onward[stage]:
        kept.add(stage := next(iter(graph.onward[stage])))
    return graph.only(kept)


def _reach(evidence: Evidence, error_cost: Floats | None, count: int) -> Floats:
    solver = Solver(evidence, relative(error_cost, evidence.proba[0].shape[1])[0])
    return np.array([solver.outcome(each).reach for each in solver.solve(sweep(evidence, count))])
