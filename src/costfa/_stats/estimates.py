"""A figure with its 95% interval, which allows for the number of cases, weights and groups."""

import math
from collections.abc import Mapping

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices, Mask

LEVEL = 0.95
Z_95 = 1.959964


@attrs.frozen
class Estimate:
    """A figure and its 95% interval. What is not known is NaN.

    Attributes
    ----------
    mean, low, high : float
    p_value : float
        Of the two-sided test that the figure is 0.
    n_cases : float
        The effective number of independent cases behind the figure.
    """

    mean: float
    low: float = math.nan
    high: float = math.nan
    p_value: float = attrs.field(default=math.nan, eq=False)
    n_cases: float = attrs.field(default=math.nan, eq=False)

    @property
    def is_defined(self) -> bool:
        """Whether there was any case to count."""
        return not math.isnan(self.mean)

    def data(self) -> dict[str, float | None]:
        """Return the figure and its ends for JSON, with None for what is not known."""
        ends = {"value": self.mean, "low": self.low, "high": self.high}
        return {key: None if math.isnan(value) else value for key, value in ends.items()}

    def within(self, least: float, most: float) -> "Estimate":
        """Cut the interval to what is possible."""
        low, high = np.clip([self.low, self.high], least, most).tolist()
        return Estimate(self.mean, low, high, self.p_value, self.n_cases)

    def covering(self, other: "Estimate") -> "Estimate":
        """Widen the interval to hold another. Keep the larger p-value, and the fewer cases."""
        low = float(np.fmin(self.low, other.low))
        high = float(np.fmax(self.high, other.high))
        n_cases = float(np.fmin(self.n_cases, other.n_cases))
        return Estimate(self.mean, low, high, max(self.p_value, other.p_value), n_cases)


class Proportion(Estimate):
    """The estimate of a share of cases, such as a recall, with Wilson's (1927) score interval.

    The ends are the shares p at which ``|value - p| = z * sqrt(p * (1 - p) / n_cases)``, so the
    interval has a width even when every case is right.

    Parameters
    ----------
    value : float
    n_cases : float
        For weighted cases, Kish's effective number: ``sum(w) ** 2 / sum(w ** 2)``.
    interval : tuple of two floats, optional
        In place of Wilson's.
    """

    __slots__ = ()

    def __init__(
        self, value: float, n_cases: float, interval: tuple[float, float] | None = None
    ) -> None:
        low, high = interval or (_wilson(value, n_cases, -Z_95), _wilson(value, n_cases, Z_95))
        super().__init__(value, low, high, n_cases=n_cases)

    @classmethod
    def of(
        cls, right: Mask, weights: Floats | None = None, groups: Indices | None = None
    ) -> "Proportion":
        """Return the share of marked cases. Without any case it is NaN, between 0 and 1.

        A group counts as one case of its total weight. Where the heavy cases vary the most, the
        number is lowered to that which gives the share's linearised variance.
        """
        weights = np.ones(len(right)) if weights is None else weights
        total = float(weights.sum())
        if not total:
            return cls(math.nan, 0.0)
        value = min(float(weights @ right) / total, 1.0)
        n_cases = effective_cases(weights, groups)
        residuals = group_totals(weights * (right - value), groups)
        variance = float(residuals @ residuals) / total**2
        if variance * n_cases > value * (1 - value) * (1 + 1e-9) > 1e-12:
            n_cases = value * (1 - value) / variance
        return cls(value, n_cases)

    @property
    def value(self) -> float:
        """The share."""
        return self.mean

    @property
    def standard_error(self) -> float:
        """The binomial standard error, which is 0 without any case."""
        return math.sqrt(self.value * (1 - self.value) / self.n_cases) if self.n_cases else 0.0

    def p_value_over(self, least: float) -> float:
        """Return ``P(Binomial(n_cases, least) >= successes)``: the one-sided binomial test."""
        from scipy.special import betainc

        successes = self.value * self.n_cases
        if not successes > 0:
            return 1.0
        return float(betainc(successes, self.n_cases - successes + 1, least))

    def to_dict(self) -> dict[str, float]:
        """Return the share, its interval and the number of cases, as a summary holds them."""
        return {"value": self.value, "low": self.low, "high": self.high, "cases": self.n_cases}

    @classmethod
    def from_dict(cls, data: Mapping[str, float]) -> "Proportion":
        """Read what :meth:`to_dict` returns."""
        return cls(data["value"], data["cases"], (data["low"], data["high"]))

    def __str__(self) -> str:
        return f"{self.value:.3f} (95% interval {self.low:.3f} to {self.high:.3f})"


def group_totals(values: Floats, groups: Indices | None) -> Floats:
    """Add up each group's values, for a standard error that allows for groups."""
    return values if groups is None else np.asarray(np.bincount(groups, values), np.float64)


def effective_cases(weights: Floats, groups: Indices | None) -> float:
    """Return Kish's effective number of cases. A group counts as one, of its total weight."""
    sizes = group_totals(weights, groups)
    return float(weights.sum()) ** 2 / float(sizes @ sizes) if sizes.any() else 0.0


def _wilson(p: float, n: float, z: float) -> float:
    if not n:
        return 1.0 if z > 0 else 0.0
    margin = z * math.sqrt(p * (1 - p) / n + (z / n) ** 2 / 4)
    return min(max((p + z**2 / (2 * n) + margin) / (1 + z**2 / n), 0.0), 1.0)
