"""Backup plans: the search again, without one of the items on which most is spent."""

from collections import Counter
from itertools import pairwise

from costfa.plugin import Floats
from costfa_plugins.auto import tuning
from costfa_plugins.auto.graph.stages import Graph
from costfa_plugins.auto.off_plan.fallback import Backup
from costfa_plugins.subsets.forward_selection import ChainSearch
from costfa_plugins.subsets.subset_cv import Features


def backups(search: ChainSearch, graph: Graph, shares: Floats) -> tuple[Backup, ...]:
    """Return the backups, main item first. ``shares`` of the cases come to the graph's stages."""
    found = []
    for without in _main_items(search, graph, shares):
        chain = _chain_without(search, graph.usual_chain(), without)
        chains = [chain, *search.crowded_out(chain, without)]
        chains += [edge for edge in graph.chains()[1:] if without.isdisjoint(edge[-1])]
        tariff = search.cv.training.gate.tariff
        found.append(Backup(without, Graph.of(chains, tariff).with_forks(graph.forks)))
    return tuple(found)


def _chain_without(search: ChainSearch, usual: list[Features], without: Features) -> list[Features]:
    """Search for substitutes, and then follow the usual path in steps that grow."""
    chain = [stage for stage in usual if without.isdisjoint(stage)]
    for _ in range(tuning.SUBSTITUTES):
        more = search.step(chain[-1], barred=without)
        if more is None:
            break
        chain.append(more)
    for stage in usual:
        more = search.added(chain[-1], sorted(stage), without)
        sizes = [len(search.items(each)) for each in (chain[-1], more)]
        is_due = stage == usual[-1] or sizes[1] >= tuning.BACKUP_GROWTH * sizes[0]
        if is_due and more != chain[-1]:
            chain.append(more)
    return chain


def _main_items(search: ChainSearch, graph: Graph, shares: Floats) -> list[Features]:
    """Return the features of the item on which most is spent, and of the one that gains most."""
    spent, gained = Counter[Features](), Counter[Features]()
    edges = list(pairwise(graph.usual_path()))
    if search.cv.training.gate.tariff.is_limited:  # The usual path may end before the main item.
        edges = [(at, to) for at, onward in enumerate(graph.onward) for to in onward]
    counted = set[tuple[Features, Features]]()
    for at, to in edges:
        had, stage = graph.stages[at], graph.stages[to]
        items = [stage.intersection(item.features) - had for item in search.items(stage)]
        items = [each for each in items if each]
        for each in (each for each in items if (each, stage) not in counted):
            counted.add((each, stage))
            spent[each] += shares[to] * search.price(each, had)
            gained[each] += shares[to] * search.cv.gain(had, stage)[0] / len(items)
    ranked = zip(spent.most_common(2), gained.most_common(2), strict=True)
    found = dict.fromkeys(each for pair in ranked for each, amount in pair if amount > 0)
    return list(found)[: tuning.BACKUPS]
