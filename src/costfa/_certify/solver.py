"""The part of a family of policies that a method supplies: a policy for any error cost."""

from abc import ABC, abstractmethod
from typing import Generic

import numpy as np

from costfa._base.arrays import Floats, Indices
from costfa._goals.loss import Loss
from costfa._stats.frontier import OperatingPoint, P


class PolicySolver(ABC, Generic[P]):
    """What the searches for a goal need of a ``PolicyFamily``, which documents the attributes."""

    truth: Indices
    weights: Floats
    n_classes: int
    n_points: int = 32

    @abstractmethod
    def error_costs(self, count: int) -> Floats:
        """Return rising error costs, from where nothing is worth buying to where nearly all is."""

    @abstractmethod
    def solve(self, loss: Loss, error_costs: Floats) -> list[OperatingPoint[P]]:
        """Return the best policy for the price plus ``loss`` times each of ``error_costs``."""

    def asking_reference(self) -> OperatingPoint[P] | None:
        """Return the policy that sends every case straight to a reference, if there is one."""
        return None

    def in_sample(self, policy: P) -> tuple[Indices, Indices, Floats] | None:
        """Return some training cases' classes, their labels by the final models, and their weights.

        It is None if the final models are those that judge the family's cases.
        """
        return None

    def relabelled(self, point: OperatingPoint[P], loss: Loss) -> OperatingPoint[P]:
        """Return a policy that labels by a similar loss, and buys as nearly as it can as before.

        A family that cannot make one returns the point as it is.
        """
        return point

    def sweep(
        self, loss: Loss, error_costs: Floats, refer_cost: float | None
    ) -> list[OperatingPoint[P]]:
        """Do as :meth:`solve`, with a referral at one price whatever the error cost."""
        if refer_cost is None:
            return self.solve(loss, error_costs)
        return [
            self.solve(loss.referring(refer_cost, cost), np.array([cost]))[0]
            for cost in error_costs.tolist()
        ]
