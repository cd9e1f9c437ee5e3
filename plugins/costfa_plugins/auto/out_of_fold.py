"""The out-of-fold answers that a model keeps, to describe itself and to take new goals."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import attrs
import numpy as np
from numpy.typing import NDArray

from costfa.plugin import (
    Evidence,
    Floats,
    Indices,
    Mask,
    Model,
    Saved,
    Shuffle,
    State,
    Tariff,
    brier,
)
from costfa_plugins._checks import MODERATE, finite, renumbered, rows_and_groups
from costfa_plugins.auto import tuning
from costfa_plugins.auto.graph.fork import MOST_SIDES, Fork
from costfa_plugins.auto.graph.stages import Graph
from costfa_plugins.auto.spare_cases import with_spare_cases
from costfa_plugins.subsets.subset_cv import (
    Features,
    Sample,
    SubsetCV,
    subsample,
    with_final_blocks,
)


@attrs.frozen(eq=False, slots=False)
class OutOfFold:
    """Each model's probabilities for the same cases. Half precision keeps the file small."""

    proba: Mapping[Features, NDArray[np.float16]]
    sides: Mapping[Features, Indices]
    labels: Indices
    weights: Floats
    in_sample: "OutOfFold | None" = None
    rows: Indices | None = None
    groups: Indices | None = None
    optimism: Mapping[Features, float] = attrs.Factory(dict)
    share: float = 1.0
    """Of all the cases' weight, if these are only some."""

    @classmethod
    def of(cls, cv: SubsetCV, graph: Graph, models: Mapping[Features, Model]) -> "OutOfFold":
        """Take the out-of-fold answers, and the final models' own for some of its cases."""
        training = cv.training
        if cv.with_spares is not None:
            return cls._with_spares(cv, cv.with_spares, graph, models)
        everyone = Sample(frozenset(), cv.rows, cv.weights)
        some = subsample(everyone, training.labels, tuning.MOST_IN_SAMPLE, training.seed)
        own, held_out = {}, {}
        for features, model in models.items():
            values = training.gate.values(some.rows, model.features)
            own[features] = model.predict_proba(values).astype(np.float16)
            values = training.gate.values(cv.rows, model.features)
            proba = with_final_blocks(cv.proba(features), values, model)
            held_out[features] = proba.astype(np.float16)
        weights, gate = some.weights / some.weights.sum(), training.gate
        in_sample = cls(own, graph.sides(gate, some.rows), training.labels[some.rows], weights)
        sides, groups = graph.sides(gate, cv.rows), renumbered(cv.groups)
        return cls(held_out, sides, cv.labels, cv.weights, in_sample, cv.rows, groups)

    @classmethod
    def _with_spares(
        cls, cv: SubsetCV, whole: Sample, graph: Graph, models: Mapping[Features, Model]
    ) -> "OutOfFold":
        """Most of these answers are the final models' own, so none are needed to check them."""
        training, (kept, answers) = cv.training, with_spare_cases(cv, whole, models)
        return cls(
            proba={features: each.astype(np.float16) for features, each in answers.items()},
            sides=graph.sides(training.gate, kept.rows),
            labels=training.labels[kept.rows],
            weights=kept.weights,
            rows=kept.rows,
            groups=renumbered(training.groups_of(kept.rows)),
        )

    @cached_property
    def prior(self) -> Floats:
        """Each class's share of the cases."""
        k = next(iter(self.proba.values())).shape[1]
        return np.maximum(np.bincount(self.labels, self.weights, k), 1e-18)

    @cached_property
    def scores(self) -> dict[Features, float]:
        """Each set's Brier score, with its optimism. It is rounded, since sums depend on order."""
        found = {}
        for features, proba in self.proba.items():
            score = float(brier(proba.astype(np.float64), self.labels) @ self.weights)
            found[features] = round(score * self.optimism.get(features, 1), 8)
        return found

    def evidence(self, graph: Graph, tariff: Tariff | None) -> Evidence:
        """Return what a stop rule is fitted on."""
        proba = {}
        for features in dict.fromkeys(graph.stages):
            full = self.proba[features].astype(np.float64)
            proba[features] = full / (full @ np.ones(full.shape[1]))[:, None]
        evidence = graph.evidence(
            proba, self.optimism, self.sides, self.labels, self.weights, tariff
        )
        in_sample = None if self.in_sample is None else self.in_sample.evidence(graph, tariff)
        return attrs.evolve(evidence, in_sample=in_sample, groups=self.groups)

    def among(self, cases: Mask | None) -> "OutOfFold":
        """Return the answers of the marked training cases, unless none of them is here."""
        kept = None if cases is None or self.rows is None else cases[self.rows]
        if kept is None or self.rows is None or not kept.any():
            return self
        share = float(self.weights[kept].sum())
        return OutOfFold(
            proba={features: each[kept] for features, each in self.proba.items()},
            sides={features: each[kept] for features, each in self.sides.items()},
            labels=self.labels[kept],
            weights=self.weights[kept] / share,
            rows=self.rows[kept],
            groups=None if self.groups is None else self.groups[kept],
            optimism=self.optimism,
            share=self.share * share,
        )

    def shuffled(self, shuffle: Shuffle) -> "OutOfFold":
        """Return the same answers in the order that a model keeps."""
        order = shuffle.order(len(self.labels), self.rows)
        return OutOfFold(
            proba={features: each[order] for features, each in self.proba.items()},
            sides={features: each[order] for features, each in self.sides.items()},
            labels=self.labels[order],
            weights=self.weights[order],
            in_sample=self.in_sample and self.in_sample.shuffled(shuffle),
            rows=shuffle.rows(self.rows),
            groups=shuffle.groups(self.groups, order),
            optimism=self.optimism,
        )

    def export(self, sets: Sequence[Features], forking: Sequence[Features]) -> State:
        """Return the state that :meth:`restore` reads."""
        proba = np.stack([self.proba[features] for features in sets])
        in_sample = self.in_sample and self.in_sample.export(sets, forking)
        sides = np.array([self.sides[features] for features in forking], np.int8)
        return attrs.asdict(self, recurse=False, filter=attrs.filters.exclude("share")) | {
            "proba": proba,
            "sides": sides.reshape(-1, len(self.labels)),
            "in_sample": in_sample,
            "optimism": np.array([self.optimism.get(features, 1.0) for features in sets]),
        }

    @classmethod
    def restore(
        cls, saved: Saved, sets: Sequence[Features], forks: Mapping[Features, Fork]
    ) -> "OutOfFold":
        """Rebuild the answers from a model file."""
        labels = saved.indices("labels", [None], saved.n_classes)
        weights = finite(saved, "weights", labels.shape, most=1, positive=True)
        proba = saved.floats("proba", [len(sets), len(labels), saved.n_classes])
        sound = len(labels) and 0 <= proba.min() <= proba.max() <= 1 and proba.max(axis=2).min() > 0
        saved.require(bool(sound), "'proba' is out of range")
        in_sample = None
        if saved.has("in_sample"):
            in_sample = cls.restore(saved.nested("in_sample"), sets, forks)
        by_set = dict(zip(sets, proba.astype(np.float16), strict=True))
        sides = saved.indices("sides", [len(forks), len(labels)], MOST_SIDES)
        sound = all(sides.max(axis=1) < [fork.n_sides for fork in forks.values()])
        saved.require(sound, "a case is on a side that its fork lacks")
        by_fork, places = dict(zip(forks, sides, strict=True)), rows_and_groups(saved, len(labels))
        factors = finite(saved, "optimism", [len(sets)], most=MODERATE, positive=True)
        optimism = dict(zip(sets, factors.tolist(), strict=True))
        return cls(by_set, by_fork, labels, weights, in_sample, *places, optimism)
