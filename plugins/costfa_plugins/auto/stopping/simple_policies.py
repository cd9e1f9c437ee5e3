"""The policies that a plan must beat: every case goes to the same stage, and stops there.

The first stage is buying nothing, and any other is a fixed subset or everything.
"""

import attrs
import numpy as np

from costfa.plugin import Evidence, Floats
from costfa_plugins.auto.stopping.cutoffs import STOP, Cutoffs


class SimplePolicies:
    """The cheapest way to each stage.

    Attributes
    ----------
    prices : ndarray of shape (stages,)
        What that way costs, after the first stage.
    """

    def __init__(self, evidence: Evidence) -> None:
        self.prices = np.full(len(evidence.onward), np.inf)
        self.prices[0] = 0
        self._before = np.full(len(self.prices), STOP)
        for at, edges in enumerate(evidence.onward):
            for to, price in edges.items():
                # Of two ways at one price, the first has the fewer rounds.
                if self.prices[at] + price < self.prices[to] * (1 - 1e-9):
                    self.prices[to], self._before[to] = self.prices[at] + price, at

    def going_to(self, stage: int, cutoffs: Cutoffs) -> Cutoffs:
        """Return the cut-offs, changed on the way to a stage so that every case ends there."""
        limits, targets = cutoffs.limits.copy(), cutoffs.targets.copy()
        ceilings = None if cutoffs.ceilings is None else np.full(cutoffs.ceilings.shape, np.inf)
        limits[stage] = np.inf
        while (before := self._before[stage]) != STOP:
            limits[before], targets[before, :, :-1] = -np.inf, stage
            stage = before
        return attrs.evolve(cutoffs, limits=limits, targets=targets, ceilings=ceilings)


def is_clear(lead: Floats, weights: Floats, z: float) -> bool:
    """Say whether the cases' mean lead is at least z standard errors."""
    mean = lead @ weights
    return bool(mean >= z * np.linalg.norm((lead - mean) * weights))
