"""Where a case joins the plan, given the values that it has in hand."""

from collections.abc import Sequence

import numpy as np

from costfa.plugin import Indices, Mask
from costfa_plugins.subsets.subset_cv import Features

NOWHERE = -1


class Entries:
    """The stages at which a case may join the plan.

    Attributes
    ----------
    stages : sequence of frozenset
    features : list of int
        Those of the stages, and any others given. A mask of values in hand has a column for each.
    needs : ndarray of shape (stages + 1, features)
        Each stage's features. The last row is empty, and stands for ``NOWHERE``.
    """

    def __init__(
        self,
        stages: Sequence[Features],
        largest_first: Sequence[int],
        others: Features = frozenset(),
    ) -> None:
        self.features = sorted(others.union(*stages))
        self.needs = np.zeros((len(stages) + 1, len(self.features)), bool)
        for at, stage in enumerate(stages):
            self.needs[at] = np.isin(self.features, sorted(stage))
        self.stages = stages
        self._order = np.array(largest_first, np.intp)
        self._by_features = {self.needs[at].tobytes(): at for at in largest_first}
        self._columns = self.needs[:-1].T.astype(np.float32)

    def complete(self, in_hand: Mask) -> Mask:
        """Mark, for each case, the stages whose features it has."""
        return np.asarray((~in_hand).astype(np.float32) @ self._columns == 0)

    def exactly(self, in_hand: Mask) -> int:
        """Return the stage that has just one case's features, or ``NOWHERE``."""
        return self._by_features.get(in_hand.tobytes(), NOWHERE)

    def largest(self, in_hand: Mask, beyond: int | None = None) -> Indices:
        """Return the largest stage that each case's values complete, or ``NOWHERE``.

        With ``beyond``, only the stages that add to that one count.
        """
        complete = self.complete(in_hand)[:, self._order]
        if beyond is not None:
            complete &= [self.stages[beyond] < self.stages[at] for at in self._order]
        return np.where(complete.any(axis=1), self._order[complete.argmax(axis=1)], NOWHERE)


def by_stage(stages: Indices) -> list[tuple[int, Indices]]:
    """Return each stage that occurs, which may be -1, with the positions that have it."""
    if len(stages) == 1:
        return [(int(stages[0]), np.zeros(1, np.intp))]
    found = np.flatnonzero(np.bincount(stages + 1)) - 1
    return [(stage, np.flatnonzero(stages == stage)) for stage in found.tolist()]
