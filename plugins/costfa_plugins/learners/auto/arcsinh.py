"""The inverse hyperbolic sine transform (Burbidge, Magee and Robb, 1988), for long tails."""

import attrs
import numpy as np

from costfa.plugin import Floats, Indices, Saved
from costfa_plugins._checks import finite
from costfa_plugins.learners.auto import tuning

_NARROWEST = 1e-9
_BELOW = 4  # cases under a one-sided origin, so that a model file shows no least value


@attrs.frozen(eq=False)
class ArcsinhTransform:
    """Takes ``arcsinh((x - origin) / unit)`` of some standardised columns, and standardises again.

    It is linear near ``origin``, and logarithmic many ``unit`` away.
    """

    columns: Indices
    origin: Floats
    unit: Floats
    mean: Floats
    deviation: Floats

    @classmethod
    def fit(cls, numbers: Floats) -> "ArcsinhTransform":
        """Choose among two symmetric and two one-sided transforms, by normal likelihood."""
        step = -(-len(numbers) // tuning.QUANTILES)
        values = np.sort(numbers, axis=0)[step // 2 :: step]
        middle, least = values[len(values) // 2], values[min(_BELOW // step, len(values) // 10)]
        around, above = _median_nonzero(np.abs(values - middle)), _median_nonzero(values - least)
        origin = np.stack([middle, middle, least, least])
        unit = np.maximum(np.stack([4 * around, 1.5 * around, above, 0.3 * above]), _NARROWEST)
        scaled = (values[:, None] - origin) / unit
        warped = np.arcsinh(scaled)
        mean, deviation = warped.mean(axis=0), warped.std(axis=0)
        many_valued = (np.diff(values, axis=0) > _NARROWEST).sum(axis=0) > 2
        with np.errstate(divide="ignore", invalid="ignore"):
            gain = np.log(scaled.std(axis=0) / deviation) - np.log1p(scaled**2).mean(axis=0) / 2
        columns = np.flatnonzero(many_valued & (gain.max(axis=0) > tuning.MIN_LIKELIHOOD_GAIN))
        best = gain.argmax(axis=0)[columns], columns
        return cls(columns, origin[best], unit[best], mean[best], deviation[best])

    def apply(self, table: Floats) -> Floats:
        """Transform a table's columns in place, and return it."""
        if len(self.columns):
            warped = np.arcsinh((table[:, self.columns] - self.origin) / self.unit)
            table[:, self.columns] = (warped - self.mean) / self.deviation
        return table

    @classmethod
    def restore(cls, saved: Saved, width: int) -> "ArcsinhTransform":
        """Rebuild a transform from a model file."""
        columns = saved.indices("columns", [None], width)
        return cls(
            columns,
            finite(saved, "origin", columns.shape),
            finite(saved, "unit", columns.shape, positive=True),
            finite(saved, "mean", columns.shape),
            finite(saved, "deviation", columns.shape, positive=True),
        )


def _median_nonzero(distances: Floats) -> Floats:
    """Return the median of each column's distances that are not 0."""
    zeros = (distances <= 0).sum(axis=0)
    middle = np.minimum((zeros + len(distances)) // 2, len(distances) - 1)
    return np.asarray(np.sort(distances, axis=0)[middle, np.arange(distances.shape[1])])
