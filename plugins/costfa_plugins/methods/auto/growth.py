"""Growing the graph where cases flow, and cutting it back to what some goal would use."""

import numpy as np

from costfa.plugin import Evidence, Floats
from costfa_plugins._bench import Bench, Features
from costfa_plugins.learned.solver import Solver, relative, sweep
from costfa_plugins.methods.auto.graph import Graph
from costfa_plugins.orderers.value_for_money.orderer import Search

G = dict(rounds=3, each=5, least=1000, deep=8, side=0)


def evidence_of(graph: Graph, bench: Bench) -> Evidence:
    """Return the bench's judgement of a graph's stages."""
    proba = {features: bench.proba(features) for features in graph.stages}
    return graph.evidence(proba, bench.labels, bench.weights, bench.training.gate.tariff)


def with_branches(chains: list[list[Features]], search: Search) -> list[list[Features]]:
    """Add short cuts and side ways near the start, where most of the money is spent."""
    bench = search.bench
    tariff = bench.training.gate.tariff
    chains = list(chains)
    for _ in range(G["rounds"] if len(bench.rows) >= G["least"] else 0):
        graph = Graph.of(chains, tariff)
        evidence = evidence_of(graph, bench)
        reach = _reach(evidence, None, 10).mean(axis=0)
        present = set(graph.stages)
        offers: dict[tuple[Features, ...], float] = {}
        for number, stage in enumerate(graph.stages):
            paid = stage - search.free
            if len(paid) > G["deep"] or reach[number] < 0.02:
                continue
            price = tariff.price(sorted(stage)) or 1.0
            # The same features in another order: some cases may stop before the one put off.
            for feature in paid:
                if (less := stage - {feature}) not in present:
                    below = max((s for s in graph.stages if s < less), key=len)
                    saved = tariff.price([feature], after=less) / price
                    worth = reach[number] * saved / len(less - below) ** 2
                    offers[below, less, stage] = worth
            if G["side"] and graph.onward[number]:
                usual = graph.stages[next(iter(graph.onward[number]))]
                for feature, lead in search.side_ways(stage, usual - stage).items():
                    side = stage | {feature}
                    above = [s for s in graph.stages if side < s]
                    chain = (stage, side, min(above, key=len)) if above else (stage, side)
                    offers[chain] = G["side"] * reach[number] * lead / (len(paid) + 1)
        taken = 0
        for chain in sorted(offers, key=lambda chain: -offers[chain]):
            if chain[1] not in present and taken < G["each"]:
                present.add(chain[1])
                chains.append(list(chain))
                taken += 1
        if not taken:
            break
    return chains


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
