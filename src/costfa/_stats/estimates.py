"""Stated accuracies, each with an interval that allows for the number of cases."""

import math
from collections.abc import Mapping

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices, Mask

_Z_95 = 1.959964
_Z_ONE_SIDED_90 = 1.281552
_SELECTION_SHARE = 0.35
"""The share of the bias for independent candidates that is allowed for. Candidates share most of
their features, so the real bias is smaller. More makes the bound safer and further from the truth.
"""


def group_totals(values: Floats, groups: Indices | None) -> Floats:
    """Add up each group's values, for a standard error that allows for groups."""
    return values if groups is None else np.asarray(np.bincount(groups, values), np.float64)


@attrs.frozen
class Proportion:
    """A share of cases, such as an accuracy or a recall, with Wilson's 95% score interval.

    The ends are the shares p at which ``|value - p| = z * sqrt(p * (1 - p) / n_cases)`` (Wilson
    1927), so the interval has a width even when every case is right.

    Attributes
    ----------
    value : float
    n_cases : float
        For weighted cases, Kish's effective number: ``sum(w) ** 2 / sum(w ** 2)``.
    """

    value: float
    n_cases: float

    @classmethod
    def of(
        cls, right: Mask, weights: Floats | None = None, groups: Indices | None = None
    ) -> "Proportion":
        """Return the share of marked cases. Without any case it is NaN, between 0 and 1.

        A group counts as one case of its total weight. Where the heavy cases vary the most, the
        number is lowered to that which gives the share's linearised variance.
        """
        weights = np.ones(len(right)) if weights is None else weights
        if not (total := float(weights.sum())):
            return cls(math.nan, 0.0)
        value = min(float(weights @ right) / total, 1.0)
        sizes, residuals = (group_totals(weights * each, groups) for each in (1, right - value))
        n_cases, variance = total**2 / float(sizes @ sizes), float(residuals @ residuals) / total**2
        if variance * n_cases > value * (1 - value) * (1 + 1e-9) > 1e-12:
            n_cases = value * (1 - value) / variance
        return cls(value, n_cases)

    @property
    def low(self) -> float:
        """The lower end of the interval."""
        return self._bound(-_Z_95)

    @property
    def high(self) -> float:
        """The upper end of the interval."""
        return self._bound(_Z_95)

    def lower_bound(self, n_features: int, n_chosen: int) -> float:
        """Return a share that new cases reach about nine times in ten, allowing for selection.

        The best of m independent estimates is too high by about ``sqrt(2 * ln(m))`` standard
        errors (the winner's curse). Here m is the number of ordered choices of ``n_chosen`` among
        ``n_features``, made on the same cases as the estimate.
        """
        log_choices = math.lgamma(n_features + 1) - math.lgamma(n_features - n_chosen + 1)
        return self._bound(-_Z_ONE_SIDED_90 - _SELECTION_SHARE * math.sqrt(2 * log_choices))

    def to_dict(self) -> dict[str, float]:
        """Return the share, its interval and the number of cases, as a summary holds them."""
        return {"value": self.value, "low": self.low, "high": self.high, "cases": self.n_cases}

    @classmethod
    def from_dict(cls, data: Mapping[str, float]) -> "Proportion":
        """Read what :meth:`to_dict` returns."""
        return cls(data["value"], data["cases"])

    def __str__(self) -> str:
        return f"{self.value:.3f} (95% interval {self.low:.3f} to {self.high:.3f})"

    def _bound(self, z: float) -> float:
        if not self.n_cases:
            return float(z > 0)
        p, n = self.value, self.n_cases
        margin = z * math.sqrt(p * (1 - p) / n + (z / n) ** 2 / 4)
        return min(max((p + z**2 / (2 * n) + margin) / (1 + z**2 / n), 0.0), 1.0)
