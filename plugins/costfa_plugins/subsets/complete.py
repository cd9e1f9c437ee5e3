"""Buying every value of the training cases, as far as the budget goes."""

from collections.abc import Set

import numpy as np

from costfa.plugin import HoldOut, Indices, TrainContext, warn
from costfa_plugins.subsets.subset_cv import Sample, subsample


def buy_complete(
    context: TrainContext, free: Set[int], paid: list[int], max_cases: int
) -> tuple[Sample, list[int], HoldOut]:
    """Return the cases to fit, the paid features that they have, and the cases that certify."""
    gate, features = context.gate, sorted({*free, *paid})
    rows = gate.affordable(gate.rows, features)
    if len(np.unique(context.labels[rows])) < 2:
        warn("train_budget covers no two cases of different classes, so nothing is bought.")
        paid, features, rows = [], sorted(free), gate.rows
    sample, hold_out = _split(context, rows, features)
    sample = subsample(sample, context.labels, max_cases, context.seed)
    gate.buy(np.append(sample.rows, hold_out.rows), features)
    return sample, paid, hold_out


def _split(context: TrainContext, rows: Indices, features: list[int]) -> tuple[Sample, HoldOut]:
    """Part the cases that the budget covers into those to fit and those to hold out.

    A short budget covers a random part of the cases that must pay, and every case that is wholly
    on file. Those may well differ from the rest, so they count for no more than their share.
    """
    gate = context.gate
    on_file = rows[gate.price(rows, features) == 0] if len(rows) < len(gate.rows) else rows[:0]
    paying = np.setdiff1d(rows, on_file, assume_unique=True)
    chance = len(paying) / (len(gate.rows) - len(on_file))
    shuffled = np.random.default_rng([context.seed + 1, 2]).permutation(on_file)
    hold_out = HoldOut.draw(context, np.union1d(paying, shuffled[: round(chance * len(on_file))]))
    rows = np.setdiff1d(rows, hold_out.rows, assume_unique=True)
    weights, is_free = np.ones(len(rows)), np.isin(rows, on_file)
    if is_free.any() and not is_free.all():
        odds = len(on_file) / (len(gate.rows) - len(on_file))
        weights[is_free] = odds * (~is_free).sum() / is_free.sum()
    return Sample(frozenset(features), rows, weights * context.weights_of(rows)), hold_out
