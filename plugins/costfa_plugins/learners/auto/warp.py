"""Drawing in the long tails of numbers, which would otherwise sway the smooth members."""

import attrs
import numpy as np

from costfa.plugin import Floats, Indices, Saved, State
from costfa_plugins._checks import finite

_LOOKED_AT = 200
_CLEAR = 0.02
"""How much likelier a value must be made, in nats, for its column to be warped."""
_NARROWEST = 1e-9


@attrs.frozen(eq=False)
class Warp:
    """Takes the inverse hyperbolic sine of some standardised columns, and standardises again.

    That leaves values near ``origin`` as they are, and is a logarithm many ``unit`` away.
    """

    columns: Indices
    origin: Floats
    unit: Floats
    mean: Floats
    deviation: Floats

    @classmethod
    def fit(cls, numbers: Floats) -> "Warp":
        """Choose, for each column, the warp that makes it most like a normal one, if any does."""
        step = -(-len(numbers) // _LOOKED_AT)
        values = np.sort(numbers, axis=0)[step // 2 :: step]
        middle, least = values[len(values) // 2], values[0]
        around, above = _typical(np.abs(values - middle)), _typical(values - least)
        origin = np.stack([middle, middle, least, least])
        unit = np.maximum(np.stack([4 * around, 1.5 * around, above, 0.3 * above]), _NARROWEST)
        scaled = (values[:, None] - origin) / unit
        warped = np.arcsinh(scaled)
        mean, deviation = warped.mean(axis=0), warped.std(axis=0)
        has_shades = (np.diff(values, axis=0) > _NARROWEST).sum(axis=0) > 2
        with np.errstate(divide="ignore", invalid="ignore"):
            gain = np.log(scaled.std(axis=0) / deviation) - np.log1p(scaled**2).mean(axis=0) / 2
        columns = np.flatnonzero(has_shades & (gain.max(axis=0) > _CLEAR))
        best = gain.argmax(axis=0)[columns], columns
        return cls(columns, origin[best], unit[best], mean[best], deviation[best])

    def apply(self, table: Floats) -> Floats:
        """Warp a table's columns in place, and return it."""
        if len(self.columns):
            warped = np.arcsinh((table[:, self.columns] - self.origin) / self.unit)
            table[:, self.columns] = (warped - self.mean) / self.deviation
        return table

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        return attrs.asdict(self, recurse=False)

    @classmethod
    def restore(cls, saved: Saved, width: int) -> "Warp":
        """Rebuild a warp from a model file."""
        columns = saved.indices("columns", [None], width)
        return cls(
            columns,
            finite(saved, "origin", columns.shape),
            finite(saved, "unit", columns.shape, positive=True),
            finite(saved, "mean", columns.shape),
            finite(saved, "deviation", columns.shape, positive=True),
        )


def _typical(distances: Floats) -> Floats:
    """Return the median of each column's distances that are not 0."""
    zeros = (distances <= 0).sum(axis=0)
    middle = np.minimum((zeros + len(distances)) // 2, len(distances) - 1)
    return np.asarray(np.sort(distances, axis=0)[middle, np.arange(distances.shape[1])])
