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
    features : list of int
        Those of all the stages. A mask of values in hand has a column for each.
    needs : ndarray of shape (stages + 1, features)
        Each stage's features. The last row is empty, and stands for ``NOWHERE``.
    """

    def __init__(self, stages: Sequence[Features], largest_first: Sequence[int]) -> None:
        self.features = sorted(frozenset().union(*stages))
        self.needs = np.zeros((len(stages) + 1, len(self.features)), bool)
        for at, stage in enumerate(stages):
            self.needs[at] = np.isin(self.features, sorted(stage))
        self._stages = stages
        self._order = np.array(largest_first, np.intp)
        self._columns = self.needs[self._order].T.astype(np.float32)

    def largest(self, in_hand: Mask, beyond: int | None = None) -> Indices:
        """Return the largest stage that each case's values complete, or ``NOWHERE``.

        With ``beyond``, only the stages that add to that one count.
        """
        complete = (~in_hand).astype(np.float32) @ self._columns == 0
        if beyond is not None:
            complete &= [self._stages[beyond] < self._stages[at] for at in self._order]
        return np.where(complete.any(axis=1), self._order[complete.argmax(axis=1)], NOWHERE)
