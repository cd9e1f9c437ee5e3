"""Growing the graph at the stages that cases reach, and pruning those that no goal would use."""

from collections.abc import Iterable
from typing import TypeAlias

import attrs
import numpy as np

from costfa.plugin import Evidence, Floats, Loss, relative_costs
from costfa_plugins.auto import tuning
from costfa_plugins.auto.graph.bundling import with_bundles
from costfa_plugins.auto.graph.fork_search import Alternatives, alternatives
from costfa_plugins.auto.graph.stages import Graph
from costfa_plugins.auto.stopping.family import CutoffFamily
from costfa_plugins.subsets.forward_selection import ChainSearch
from costfa_plugins.subsets.subset_cv import Features, SubsetCV

Offers: TypeAlias = dict[tuple[Features, ...], float]
"""Short chains whose second set is new, and how promising each is."""


def evidence_of(graph: Graph, cv: SubsetCV) -> Evidence:
    """Return the out-of-fold evidence for a graph's stages."""
    proba = {features: cv.proba(features) for features in graph.stages}
    gate = cv.training.gate
    sides = graph.sides(gate, cv.rows)
    return graph.evidence(proba, sides, cv.labels, cv.weights, gate.tariff)


def with_branches(search: ChainSearch) -> Graph:
    """Add reorderings and alternative features near the start, where most of the money is spent."""
    cv, chains = search.cv, with_bundles(search.chains(), search.cv)
    found: dict[Features, Alternatives] = {}

    def joined() -> Graph:
        forks = {stage: others.fork for stage, others in found.items() if others.fork}
        return attrs.evolve(Graph.of(chains, cv.training.gate.tariff), forks=forks)

    def screen(graph: Graph, numbers: Iterable[int]) -> None:
        for number in numbers:
            stage, onward = graph.stages[number], list(graph.onward[number])
            if onward and stage not in found:
                found[stage] = alternatives(search, stage, graph.stages[onward[0]] - stage)

    for done in range(tuning.GROWTH_ROUNDS):
        graph = joined()
        depth = np.array([len(search.items(stage)) for stage in graph.stages])
        # A feature that only tells what to buy next draws no case until its fork is found.
        screen(graph, np.flatnonzero(depth <= tuning.ALWAYS_SCREENED))
        if done and len(cv.rows) < tuning.CASES_TO_GROW and not any(w.fork for w in found.values()):
            break
        reach = _reach(evidence_of(graph, cv), None, tuning.GROWTH_POINTS).mean(axis=0)
        reach *= (depth <= tuning.DEEPEST) & (reach >= tuning.LEAST_REACH)
        screen(graph, np.flatnonzero(reach))
        offers: Offers = {}
        for number, stage in enumerate(graph.stages):
            others = found.get(stage, Alternatives())
            if share := max(
                reach[number], tuning.FORK_REACH / max(depth[number], 1) * bool(others.fork)
            ):
                own = _reorderings(graph, number, search) | _alternatives(
                    graph, stage, others, search
                )
                offers |= {chain: worth * share for chain, worth in own.items()}
        taken: dict[Features, list[Features]] = {}
        for chain in sorted(offers, key=lambda chain: -offers[chain]):
            if chain[1] not in graph.stages and len(taken) < tuning.STAGES_A_ROUND:
                taken.setdefault(chain[1], list(chain))
        if not taken:
            break
        chains += taken.values()
    return joined()


def _reorderings(graph: Graph, number: int, search: ChainSearch) -> Offers:
    """Offer a stage's items in another order: some cases may stop before the one put off."""
    stage, tariff = graph.stages[number], search.cv.training.gate.tariff
    items, offers = search.items(stage), Offers()
    for item in items:
        others = (j for other in items if other is not item for j in other.features if j in stage)
        if (less := search.cv.delivered(search.free, others)) < stage and less not in graph.stages:
            below = max((each for each in graph.stages if each < less), key=len)
            saved = tariff.price(sorted(stage), after=less) / (tariff.price(sorted(stage)) or 1)
            offers[below, less, stage] = (
                saved / max(len(items) - 1 - len(search.items(below)), 1) ** 2
            )
    return offers


def _alternatives(
    graph: Graph, stage: Features, others: Alternatives, search: ChainSearch
) -> Offers:
    """Offer a stage with each feature that suits some cases, and an edge back from it."""
    offers: Offers = {}
    for feature, advantage in others.advantages.items():
        side = search.cv.delivered(stage, [feature])
        back = sorted((each for each in graph.stages if side < each), key=len)[:1]
        offers[stage, side, *back] = tuning.ALTERNATIVE_WORTH * advantage / len(search.items(side))
    return offers


def pruned(graph: Graph, cv: SubsetCV) -> Graph:
    """Keep the usual path, and the stages that some error cost would send cases to."""
    evidence = evidence_of(graph, cv)
    shares = np.bincount(cv.labels, cv.weights, evidence.proba[0].shape[1])
    reach = _reach(evidence, None, tuning.PRUNING_POINTS).max(axis=0)
    if (
        shares.max() > tuning.IMBALANCE * shares[shares > 0].min()
    ):  # a goal may well favour the rare classes
        rarity = (1 - np.eye(len(shares))) / np.maximum(shares, shares[shares > 0].min())[:, None]
        reach = np.maximum(reach, _reach(evidence, rarity, tuning.PRUNING_POINTS // 2).max(axis=0))
    return graph.only({*np.flatnonzero(reach).tolist(), *graph.usual_path()})


def _reach(evidence: Evidence, error_cost: Floats | None, count: int) -> Floats:
    family = CutoffFamily(evidence)
    return family.reach(Loss(relative_costs(error_cost, family.n_classes)[0]), count)
