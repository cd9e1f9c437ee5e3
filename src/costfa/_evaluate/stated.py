"""What a model stated when it was fitted, with the error of each figure."""

import math
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Floats
from costfa._stats.estimates import Z_95, Estimate
from costfa._stats.outcomes import Outcomes

_CUTOFF_EFFECT = 2
"""The change in a rate's log odds for a unit of the cut-off's. Lower fails more sound models."""


@attrs.frozen
class Stated:
    """A model's summary, read as estimates. A figure that it does not state is None."""

    summary: Mapping[str, Any]

    @property
    def _estimates(self) -> Mapping[str, Any]:
        return self.summary["estimates"] or {}

    @property
    def n_cases(self) -> float:
        """The effective number of training cases."""
        accuracy = self._estimates.get("accuracy") or {}
        return float(accuracy.get("cases") or self.summary["training"]["cases"])

    def share(self, rate: str, class_name: str | None = None) -> Estimate | None:
        """Return a rate, of all the cases or for one class.

        Its interval is that of the cross-validated models. The final model's cut-off differs from
        theirs by an error that the rarest class sets. That moves a common class's rate far more
        than its own many cases suggest, so it is joined to the interval.
        """
        found = self._estimates.get(rate)
        if found and class_name is not None:
            found = found.get(class_name)
        if not found:
            return None
        value, recalls = found["value"], self._estimates.get("recall") or {}
        sizes = [max(each["cases"], 1) for each in (found, *recalls.values())]
        log_odds_error = _CUTOFF_EFFECT * math.sqrt(1 / min(sizes) - 1 / sizes[0])
        margin = Z_95 * value * (1 - value) * log_odds_error
        low = value - math.hypot(value - found["low"], margin)
        high = value + math.hypot(found["high"] - value, margin)
        return Estimate(value, low, high).within(0, 1)

    def amount(self, metric: str) -> float | None:
        """Return a mean amount of money."""
        return self._estimates.get(metric)

    def margin(self, outcomes: Outcomes, amounts: Floats) -> float:
        """Return the 95% margin of a mean over the training cases, if they vary as these do."""
        mean = np.average(amounts, weights=outcomes.weights)
        variance = np.average((amounts - mean) ** 2, weights=outcomes.weights)
        return Z_95 * math.sqrt(variance / self.n_cases)
