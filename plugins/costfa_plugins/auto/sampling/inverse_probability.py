"""Drawing cases with known chances, and weighting each by 1 over its chance.

These inverse probability weights (Horvitz and Thompson 1952) make a sample stand for all the cases.
They are scaled to each class's known size (post-stratification).
"""

from collections.abc import Sequence

import numpy as np

from costfa.plugin import Floats, Indices, TrainContext
from costfa_plugins.subsets.subset_cv import Features, Sample, ranks_in_class


class Sampler:
    """Each case has one random number, and has a set of features if that is under its chance.

    Chances may follow the label and what is already known, since the weights undo that.
    With more money the same numbers draw the same cases and some more.

    Attributes
    ----------
    rows : ndarray
        The cases that may be drawn. Chances and scores have a value for each.
    """

    def __init__(self, context: TrainContext, rows: Indices) -> None:
        self._context, self.rows = context, rows
        self._labels = context.labels[rows]
        counts = np.bincount(self._labels)
        # For a recall only its class is held out, and the rest must stand for those cases too.
        # An accuracy is tested on the held-out labels themselves, so they may not be counted.
        by_class = context.goal.guarantees.keys() <= {"min_recall"}
        counted = context.gate.rows if by_class else rows
        self._class_sizes = np.bincount(context.labels[counted], context.weights_of(counted))
        keys = np.random.default_rng([context.seed, 3]).random(len(context.labels))[rows]
        # Evenly spaced within each class (stratified), so that no class is missed by chance.
        self._numbers = (ranks_in_class(self._labels, keys) + 0.5) / counts[self._labels]
        self._on_file = context.gate.known(rows, range(len(context.gate.names)))

    def favouring_rare(self) -> Floats:
        """Return scores that draw each class in proportion to the square root of its size."""
        return np.asarray(np.bincount(self._labels)[self._labels] ** -0.5, np.float64)

    def on_file_for_all(self) -> Features:
        """Return the features that no case has to buy."""
        return frozenset(np.flatnonzero(self._on_file.all(axis=0)).tolist())

    def buy(
        self,
        features: Features,
        new: Features,
        scores: Floats,
        bounds: tuple[Floats, Floats],
        money: float,
        also: Indices | None = None,
    ) -> Floats:
        """Spend some money on features, in one round, and return each case's chance of them.

        Chances keep within ``bounds``, follow ``scores``, and favour cases that have some of the
        ``new`` features on file. The cases in ``also`` are bought for in the same round.
        """
        gate, columns = self._context.gate, sorted(features)
        least, most = bounds
        lacking = ~self._on_file[:, sorted(new)] @ gate.tariff.list_prices[sorted(new)]
        scores = np.divide(
            scores, np.sqrt(lacking), np.full(len(scores), np.inf), where=lacking > 0
        )
        open_cases = np.flatnonzero((self._numbers >= least) & (self._numbers < most))
        priority = self._numbers[open_cases] / scores[open_cases]
        order = np.argsort(priority, kind="stable")
        spent = np.cumsum(gate.price(self.rows[open_cases[order]], columns))
        count = int(np.searchsorted(spent, max(money, 0) * (1 - 1e-9), side="right"))
        level = priority[order[count]] * (1 - 1e-12) if count < len(order) else np.inf
        chances = np.clip(level * scores, least, most)
        drawn = self.rows[self._numbers < chances]
        wanted = drawn if also is None else np.union1d(drawn, also)
        gate.buy(allowed := gate.affordable(wanted, columns, quiet=True), columns)
        return np.where(np.isin(self.rows, np.setdiff1d(wanted, allowed)), 0, chances)

    def sample(self, features: Features, chances: Floats) -> Sample:
        """Return the drawn cases, weighted so that each class stands for all of its cases."""
        drawn = self._numbers < chances
        labels, weights = self._labels[drawn], 1 / chances[drawn]
        weights *= self._context.weights_of(self.rows[drawn])
        weights *= self._class_sizes[labels] / np.bincount(labels, weights)[labels]
        return Sample(features, self.rows[drawn], weights)

    def samples(self, phases: Sequence[tuple[Features, Floats]]) -> list[Sample]:
        """Return a sample for each set of features, each within the one before."""
        chances = np.minimum.accumulate([each for _, each in phases])
        return [self.sample(phase[0], each) for phase, each in zip(phases, chances, strict=True)]
