"""What a model stated when it was fitted, with the error of each figure."""

import math
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Floats
from costfa._stats.estimates import Z_95, Estimate
from costfa._stats.outcomes import Outcomes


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
        """Return a rate, of all the cases or for one class."""
        found = self._estimates.get(rate)
        if found and class_name is not None:
            found = found.get(class_name)
        return Estimate(found["value"], found["low"], found["high"]) if found else None

    def amount(self, metric: str) -> float | None:
        """Return a mean amount of money."""
        return self._estimates.get(metric)

    def margin(self, outcomes: Outcomes, amounts: Floats) -> float:
        """Return the 95% margin of a mean over the training cases, if they vary as these do."""
        mean = np.average(amounts, weights=outcomes.weights)
        variance = np.average((amounts - mean) ** 2, weights=outcomes.weights)
        return Z_95 * math.sqrt(variance / self.n_cases)
