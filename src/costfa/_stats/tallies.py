"""Sums over a part of the cases, such as a bin of confidence. They can be added up over folds."""

import math
from collections.abc import Iterable

import attrs
import numpy as np

from costfa._base.arrays import Floats, Mask
from costfa._stats.estimates import Proportion
from costfa._stats.outcomes import Outcomes

_BINS = 10
"""More bins give a finer calibration plot, with noisier points."""


@attrs.frozen
class Tally:
    """Some cases' weight and the weighted sum of an amount, with the sums behind one share."""

    weight: float = 0
    amount: float = 0
    counted: float = 0
    marked: float = 0
    n_cases: float = 0

    @classmethod
    def of(
        cls, outcomes: Outcomes, part: Mask, amount: Floats, marked: Mask, among: Mask | bool = True
    ) -> "Tally":
        """Sum up a part of the cases. Its share is that of those ``among`` which are marked."""
        weights = outcomes.weights * part
        counted = weights * among
        n_cases = outcomes.share(marked, part & among).n_cases
        sums = weights.sum(), weights @ amount, counted.sum(), counted @ marked
        return cls(*map(float, (*sums, n_cases)))

    @classmethod
    def pooled(cls, tallies: Iterable["Tally"], distinct: float = 1) -> "Tally":
        """Add some up. ``distinct`` is the share of their cases that are not repeats."""
        total = cls(*np.sum([attrs.astuple(each) for each in tallies], axis=0))
        return attrs.evolve(total, n_cases=total.n_cases * distinct)

    @property
    def mean_amount(self) -> float:
        return self.amount / self.weight

    @property
    def share(self) -> Proportion:
        value = min(self.marked / self.counted, 1) if self.counted else math.nan
        return Proportion(value, self.n_cases)


def calibration(outcomes: Outcomes, label: int | None = None) -> list[Tally]:
    """Tally stated probabilities and how often they came true, in equal bins.

    They are those of one class, or else of each case's label: the likeliest, if it was referred.
    """
    if label is None:
        labels = np.where(outcomes.referred, outcomes.proba.argmax(axis=1), outcomes.actions)
    else:
        labels = np.full(len(outcomes), label)
    stated = outcomes.proba[np.arange(len(outcomes)), labels]
    bins = np.minimum(stated * _BINS, _BINS - 1).astype(np.intp)
    return [Tally.of(outcomes, bins == at, stated, outcomes.truth == labels) for at in range(_BINS)]
