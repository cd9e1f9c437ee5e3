"""Operating points: what policies cost, and which labels they give, on the same cases."""

from collections.abc import Sequence
from typing import Generic, TypeVar

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices

P = TypeVar("P")


@attrs.frozen(eq=False)
class OperatingPoint(Generic[P]):
    """One policy of a :class:`PolicyFamily`, and what it does to the family's cases.

    Attributes
    ----------
    policy : object
        Whatever the method needs in order to run it.
    price : float
        The mean price.
    labels : ndarray of shape (cases,)
        The labels that it gives, or ``REFERRED``.
    loss : float
        An estimate of its mean loss.
    losses : ndarray of shape (cases,)
        Each case's loss, as :meth:`Loss.observed` gives it.
    """

    policy: P
    price: float
    labels: Indices
    loss: float
    losses: Floats


def one_standard_error_rule(
    points: Sequence[OperatingPoint[P]], weights: Floats
) -> OperatingPoint[P]:
    """Return the cheapest point whose errors are within one standard error of the best one's.

    The rule is that of Breiman et al. (1984), with the standard error of the paired differences.
    """
    best = min(points, key=lambda point: (point.loss, point.price))

    def is_as_good(point: OperatingPoint[P]) -> bool:
        extra = point.losses - best.losses
        mean = extra @ weights
        return bool(mean <= np.linalg.norm((extra - mean) * weights) + 1e-12)

    return min(filter(is_as_good, points), key=lambda point: (point.price, point.loss))
