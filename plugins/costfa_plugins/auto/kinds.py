"""Stages for the kinds of case whose rules or prices are not the usual ones."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from costfa.plugin import Tariff
from costfa_plugins.auto import tuning
from costfa_plugins.auto.graph.stages import Graph
from costfa_plugins.subsets.forward_selection import ChainSearch
from costfa_plugins.subsets.subset_cv import Features, SubsetCV

Chain: TypeAlias = Sequence[Features]

_MOST_SEARCHED, _MOST_CHAINS = 3, 8
"""Chains with a search for substitutes, and in all. A further kind follows another's chain."""
_LEAST_SHARE = 0.05
"""Of the cases, for a kind to get a chain for its prices. Less serves rarer kinds, more slowly."""
_MOST_FIRST_ORDERS = 5
"""From one chain or graph. More find a better one, and each is solved. Stored models use it."""
_FAR = 4
"""A price within this factor of the usual one keeps its place. Less makes more chains."""


class _Needs(NamedTuple):
    """How a kind's chain differs from the usual one: what comes first, last, or not at all."""

    start: Features
    cheap: Features
    expensive: Features
    barred: Features


def kind_chains(cv: SubsetCV, search: ChainSearch | None, usual: Chain) -> tuple[Chain, ...]:
    """Return a chain for each of the commonest ways in which a kind differs from the usual."""
    gate, found = cv.training.gate, dict[_Needs, int]()
    for tariff, rows in gate.kinds:
        needs = _needs(cv, tariff, usual)
        found[needs] = found.get(needs, 0) + len(rows)
    found.pop(_Needs(usual[0], Features(), Features(), Features()), None)
    chains = []
    for at, needs in enumerate(sorted(found, key=found.__getitem__, reverse=True)):
        is_common = found[needs] >= _LEAST_SHARE * len(gate.rows)
        if at < _MOST_SEARCHED and (is_common or needs.barred):
            chains.append(_chain(cv, search, usual, needs))
        elif len(chains) < _MOST_CHAINS and (needs.start != usual[0] or needs.barred):
            plain = needs._replace(cheap=Features(), expensive=Features())
            chains.append(_chain(cv, None, usual, plain))
    if search is not None and (chain := _unbarred_chain(cv, search, usual)):
        chains.append(chain)
    return tuple(chains)


def _unbarred_chain(cv: SubsetCV, search: ChainSearch, usual: Chain) -> Chain:
    """Search among the cases that no rule bars, since all the cases underrate a barred feature."""
    gate, chain = cv.training.gate, [usual[0]]
    unbarred = np.ones(len(gate.rows), bool)
    for tariff, rows in gate.kinds:
        unbarred[rows] = not tariff.barred
    among = unbarred[cv.rows]
    if among.all() or among.mean() < _LEAST_SHARE:
        return ()
    for _ in range(tuning.SUBSTITUTES):
        chain.append(search.step(chain[-1], among) or chain[-1])
    return list(dict.fromkeys(chain))


def _needs(cv: SubsetCV, tariff: Tariff, usual: Chain) -> _Needs:
    start = cv.delivered(usual[0], tariff.forced) - tariff.barred
    offered = cv.delivered(start, range(len(tariff.prices))) - start - tariff.barred
    usual_prices = {
        (item.name, item.features): item.price for item in cv.training.gate.tariff.items
    }
    cheap, expensive = set[int](), set[int]()
    for item in tariff.items:
        usual_price = usual_prices[item.name, item.features]
        if item.price * _FAR < usual_price:
            cheap |= offered.intersection(item.features)
        elif item.price > usual_price * _FAR:
            expensive |= offered.intersection(item.features, usual[-1])
    out_of_reach = {j for j in offered & usual[-1] if not tariff.allows([[j]])}
    barred = (tariff.barred | out_of_reach) & usual[-1]
    return _Needs(start, Features(cheap), Features(expensive), barred)


def _chain(cv: SubsetCV, search: ChainSearch | None, usual: Chain, needs: _Needs) -> Chain:
    """Follow the usual chain in steps that grow, with substitutes for what is left out."""
    without = needs.barred | needs.expensive
    chain = [needs.start, cv.delivered(needs.start, needs.cheap)]

    def joined(stage: Features) -> Features:
        had = chain[-1]
        for feature in sorted(stage - had):
            more = cv.delivered(had, [feature])
            had = more if without.isdisjoint(more) else had
        return had

    has_substitutes = search is None
    for stage in usual:
        if search is not None and not (has_substitutes or without.isdisjoint(stage)):
            has_substitutes = True
            for _ in range(tuning.SUBSTITUTES):
                chain.append(search.step(chain[-1], barred=without) or chain[-1])
        more = joined(stage)
        sizes = [len(each - needs.start) for each in (chain[-1], more)]
        if more in usual or stage == usual[-1] or sizes[1] >= tuning.BACKUP_GROWTH * sizes[0]:
            chain.append(more)
    last = cv.delivered(chain[-1], needs.expensive)
    if needs.barred.isdisjoint(last):
        chain.append(last)
    return list(dict.fromkeys(chain))


def graph_for(
    tariff: Tariff,
    graphs: Sequence[Graph],
    others: Sequence[Chain],
    scores: Mapping[Features, float],
) -> Graph | None:
    """Join the stages that a kind may have. There is none if every start has a barred feature.

    ``graphs`` has the main graph first, and ``scores`` each set's Brier score.
    """
    paths, edges = [], []
    for usual, *own in (graph.chains() for graph in graphs):
        paths.append(usual)
        edges += own
    paths += map(list, others)
    in_hand = (graphs[0].stages[0] | tariff.forced) - tariff.barred
    start = max((each for each in scores if each <= in_hand), key=len, default=None)
    if start is None:
        return None

    def is_open(stage: Features) -> bool:
        return start <= stage and tariff.barred.isdisjoint(stage)

    paths = [list(dict.fromkeys([start, *filter(is_open, path)])) for path in paths]
    edges = [edge for edge in edges if all(map(is_open, edge))]
    paths.sort(key=lambda path: _area(path, tariff, scores))
    graph = Graph.of([*paths, *edges], tariff, graphs[0].most_edges)
    return graph.with_shortcut(tariff)


def first_orders(
    tariff: Tariff, graphs: Sequence[Graph], others: Sequence[Chain]
) -> list[Features]:
    """Return the sets that are worth trying in one round with the forced features.

    There are none if the time suffices to take every step of the usual path after those.
    """
    usual = graphs[0].usual_chain()
    in_hand = (usual[0] | tariff.forced) - tariff.barred
    if tariff.allows([sorted(later - had - tariff.barred) for had, later in pairwise(usual)]):
        return []
    own = [stage for chain in others if chain[0] == in_hand for stage in chain]
    found = []
    for stages in own, *(graph.stages for graph in graphs):
        adds = [stage - in_hand for stage in stages if tariff.barred.isdisjoint(stage)]
        found += _spread(sorted(filter(None, dict.fromkeys(adds)), key=len))
    return list(dict.fromkeys(found))


def _spread(found: list[Features]) -> list[Features]:
    if len(found) <= _MOST_FIRST_ORDERS:
        return found
    spread = np.unique(np.rint(np.geomspace(1, len(found), _MOST_FIRST_ORDERS)))
    return [found[int(at) - 1] for at in spread]


def _area(path: Chain, tariff: Tariff, scores: Mapping[Features, float]) -> float:
    """Return the area under a path's loss against the log of its price. The best path leads."""
    steps = [tariff.price(sorted(stage), after=had) for had, stage in pairwise(path)]
    full = tariff.full_price or 1.0
    least = min((item.price for item in tariff.items if item.price), default=full)
    edges = np.log(least + np.minimum([0, *np.cumsum(steps), full], full))
    return float(np.diff(edges) @ [scores[stage] for stage in path])
