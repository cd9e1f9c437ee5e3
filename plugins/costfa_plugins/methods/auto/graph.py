"""The stages, and the ways between them that the hard limits allow."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import attrs
import numpy as np

from costfa.plugin import Evidence, Floats, Gate, Indices, Tariff
from costfa_plugins._bench import Features
from costfa_plugins.methods.auto.fork import Fork

_MOST_WAYS = 6


@attrs.frozen(eq=False)
class Graph:
    """Each stage's features, and the later stages that it can lead to, the usual one first.

    Under hard limits, several stages may have the same features, reached with more or less room
    to spare. The stages of the sets in ``forks`` part their cases into sides.
    """

    stages: tuple[Features, ...]
    onward: tuple[Mapping[int, float], ...]
    forks: Mapping[Features, Fork] = attrs.Factory(dict)

    @classmethod
    def of(cls, chains: Sequence[Sequence[Features]], tariff: Tariff) -> "Graph":
        """Join chains that share a start, the most trusted first, wherever one leads to another."""
        ways = _ways(chains, skip=tariff.max_rounds is not None)
        limited = tariff.max_cost is not None or tariff.max_rounds is not None
        start = chains[0][0]
        # A stage is its features, with the waits and the money used where those are limited.
        first = (start, int(tariff.delayed[list(start)].any()) * limited, 0.0)
        paths = {first: [sorted(start)]}
        steps: dict[tuple[Features, int, float], dict[tuple[Features, int, float], float]] = {}
        while open_keys := [key for key in paths if key not in steps]:
            for key in open_keys:
                had, waits, spent = key
                steps[key] = {}
                for later in ways[had]:
                    adds = sorted(later - had)
                    if len(steps[key]) < _MOST_WAYS * (1 + limited) and tariff.allows(
                        path := [*paths[key], adds]
                    ):
                        price = tariff.price(adds, after=had)
                        target = (
                            later,
                            waits
                            + int(tariff.max_rounds is not None and tariff.delayed[adds].any()),
                            float(f"{spent + price:.12g}") if tariff.max_cost is not None else 0.0,
                        )
                        paths.setdefault(target, path)
                        steps[key][target] = price
        keys = sorted(paths, key=lambda key: len(key[0]))
        number = {key: at for at, key in enumerate(keys)}
        onward = [{number[to]: price for to, price in steps[key].items()} for key in keys]
        return cls(tuple(key[0] for key in keys), tuple(onward))

    def usual_way(self) -> list[int]:
        """Return the stages of a case that never stops and never branches off."""
        way = [0]
        while onward := self.onward[way[-1]]:
            way.append(next(iter(onward)))
        return way

    def only(self, kept: Iterable[int]) -> "Graph":
        """Return the graph of some stages."""
        number = {old: new for new, old in enumerate(sorted(kept))}
        onward = [
            {number[to]: price for to, price in self.onward[old].items() if to in number}
            for old in number
        ]
        stages = tuple(self.stages[old] for old in number)
        branching = {stage for stage, ways in zip(stages, onward, strict=True) if len(ways) > 1}
        forks = {stage: fork for stage, fork in self.forks.items() if stage in branching}
        return Graph(stages, tuple(onward), forks)

    def sides(self, gate: Gate, rows: Indices) -> dict[Features, Indices]:
        """Return some training cases' sides at each fork."""
        return {
            features: fork.side(gate.values(rows, [fork.feature])[:, 0])
            for features, fork in self.forks.items()
        }

    def evidence(
        self,
        proba: Mapping[Features, Floats],
        sides: Mapping[Features, Indices],
        labels: Indices,
        weights: Floats,
        tariff: Tariff,
    ) -> Evidence:
        """Return what a stop rule is fitted on."""
        return Evidence(
            proba=tuple(proba[features] for features in self.stages),
            onward=self.onward,
            sides={at: sides[each] for at, each in enumerate(self.stages) if each in self.forks},
            labels=labels,
            weights=weights,
            entry_price=tariff.price(sorted(self.stages[0])),
            full_price=tariff.full_price,
        )


def _ways(chains: Sequence[Sequence[Features]], skip: bool) -> dict[Features, list[Features]]:
    """Return where each set can lead: along its chains, then to its nearest supersets.

    With ``skip``, farther ones follow, so that several delayed features can share one wait.
    """
    ways: dict[Features, list[Features]] = {each: [] for chain in chains for each in chain}
    for chain in chains:
        for before, after in pairwise(chain):
            if after not in ways[before]:
                ways[before].append(after)
    by_size = sorted(ways, key=len)
    for features, listed in ways.items():
        above = [other for other in by_size if features < other]
        nearest = [other for other in above if not any(each < other for each in above)]
        listed += [other for other in nearest if other not in listed]
        if skip and (farther := [other for other in above if other not in listed]):
            del listed[_MOST_WAYS // 2 :]
            spread = np.unique(np.rint(np.geomspace(1, len(farther), _MOST_WAYS + 3))) - 1
            listed += [farther[int(at)] for at in spread]
    return ways
