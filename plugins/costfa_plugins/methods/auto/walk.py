"""Running a policy on cases whose values or answers are already at hand."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import attrs
import numpy as np

from costfa.plugin import Evidence, Floats, Indices
from costfa_plugins._bench import Features

if TYPE_CHECKING:
    from costfa_plugins.methods.auto.policy import Branching


@attrs.frozen(eq=False)
class Walk:
    """Where each case ended, and the cases that came to each stage."""

    labels: Indices
    confidence: Floats
    price: Floats
    stage: Indices
    visitors: dict[int, Indices]


def walk(
    policy: "Branching",
    n_cases: int,
    proba_at: Callable[[int, Indices], Floats],
    sides: Mapping[Features, Indices],
) -> Walk:
    """Take cases through the stages. Prices leave out that of the first stage."""
    at, labels = np.zeros((2, n_cases), np.intp)
    confidence, price = np.zeros((2, n_cases))
    visitors = {}
    for stage, ways in enumerate(policy.graph.onward):
        if len(rows := np.flatnonzero(at == stage)):
            visitors[stage] = rows
            proba = proba_at(stage, rows)
            labels[rows] = policy.label(proba)
            confidence[rows] = proba[np.arange(len(rows)), labels[rows]]
            side = sides.get(policy.graph.stages[stage])
            targets = policy.onward(stage, proba, None if side is None else side[rows])
            for later, step in ways.items():
                at[rows[targets == later]] = later
                price[rows[targets == later]] += step
    return Walk(labels, confidence, price, at, visitors)


def walk_evidence(policy: "Branching", evidence: Evidence) -> Walk:
    """Take the evidence's cases through the stages."""
    sides = {policy.graph.stages[stage]: side for stage, side in evidence.sides.items()}
    return walk(policy, len(evidence.labels), lambda at, rows: evidence.proba[at][rows], sides)
