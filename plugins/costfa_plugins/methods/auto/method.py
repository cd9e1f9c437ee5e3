"""Training values are at hand; what new cases cost is to be least."""

from typing import ClassVar

import attrs
import numpy as np

from costfa.plugin import Indices, Policy, Saved, TrainContext, order_context, warn
from costfa_plugins._bench import Sample, thinned
from costfa_plugins.methods.auto.assembly import HONOURS, Assembly
from costfa_plugins.methods.auto.certificate import hold_out
from costfa_plugins.methods.auto.policy import Branching


@attrs.frozen(kw_only=True)
class Auto:
    """Buys every value of the training cases, and finds the cheapest policy for the goal.

    Parameters
    ----------
    max_cases : int
        Of more cases than this, only a random part is bought and fitted, sparing rare classes.
    """

    honours: ClassVar[frozenset[str]] = HONOURS
    trains_for_every_goal: ClassVar[bool] = True

    max_cases: int = attrs.field(default=100_000, validator=attrs.validators.ge(100))

    def train(self, context: TrainContext, /) -> Policy:
        gate = context.gate
        assembly = Assembly(context, order_context(context))
        paid, features = assembly.paid, sorted({*assembly.free, *assembly.paid})
        rows = gate.affordable(gate.rows, features)
        if len(np.unique(context.labels[rows])) < 2:
            warn("train_budget covers no two cases of different classes, so nothing is bought.")
            paid, features, rows = [], sorted(assembly.free), gate.rows
        sample, held_out = _split(context, rows, features)
        sample = thinned(sample, context.labels, self.max_cases, context.seed)
        gate.buy(np.append(sample.rows, held_out), features)
        return assembly.policy(assembly.bench([sample]), paid, held_out)

    @staticmethod
    def restore(saved: Saved) -> Policy:
        return Branching.restore(saved)


def _split(context: TrainContext, rows: Indices, features: list[int]) -> tuple[Sample, Indices]:
    """Part the cases that the budget covers into those to fit and those to hold out.

    A short budget covers a random part of the cases that must pay, and every case that is wholly
    on file. Those may well differ from the rest, so they count for no more than their share.
    """
    gate = context.gate
    on_file = rows[gate.price(rows, features) == 0] if len(rows) < len(gate.rows) else rows[:0]
    paying = np.setdiff1d(rows, on_file, assume_unique=True)
    chance = len(paying) / (len(gate.rows) - len(on_file))
    fair = np.union1d(paying, shuffled(on_file, context.seed + 1)[: round(chance * len(on_file))])
    held_out = hold_out(context, fair, shuffled(fair, context.seed))
    rows = np.setdiff1d(rows, held_out, assume_unique=True)
    weights, is_free = np.ones(len(rows)), np.isin(rows, on_file)
    if is_free.any() and not is_free.all():
        odds = len(on_file) / (len(gate.rows) - len(on_file))
        weights[is_free] = odds * (~is_free).sum() / is_free.sum()
    return Sample(frozenset(features), rows, weights), held_out


def shuffled(rows: Indices, seed: int) -> Indices:
    """Return cases in a seeded random order."""
    return np.random.default_rng([seed, 2]).permutation(rows)
