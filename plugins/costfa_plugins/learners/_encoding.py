"""Scaling, imputing and one-hot coding, for the learners that need a table of plain numbers."""

import attrs
import numpy as np

from costfa.plugin import Floats, Indices, LearnContext, Saved, State, commonest
from costfa_plugins._checks import finite, require_width
from costfa_plugins._numerics import case_weights
from costfa_plugins.learners._gaps import GapMap

MOST_CATEGORIES = 256
"""Only a feature's commonest categories get a column, so that an id cannot fill the memory."""

_FARTHEST = 1e6  # standard deviations; new values are clipped to it, so that sums stay finite


@attrs.frozen(eq=False)
class Encoding:
    """Turns features into standardised numbers, then category flags, then flags for gaps.

    A missing value takes the mean of each column that its feature fills. What did not vary in
    training fills no column.
    """

    n_features: int
    numeric: Indices
    unit: Floats
    mean: Floats
    deviation: Floats
    categorical: Indices
    """For each category flag, its feature; ``codes`` has its category and ``shares`` its mean."""
    codes: Indices
    shares: Floats
    gaps: Indices
    maps: dict[int, GapMap]
    """For the numbers that have wide gaps between their values. They are mapped before scaling."""

    @classmethod
    def fit(cls, context: LearnContext) -> "Encoding":
        """Learn the encoding from training cases."""
        is_numeric = np.array([column.categories is None for column in context.columns])
        found = {int(at): GapMap.fit(context.values[:, at]) for at in np.flatnonzero(is_numeric)}
        maps = {at: gap_map for at, gap_map in found.items() if gap_map}
        values = _mapped(context.values, maps)
        weights, known = case_weights(context), ~np.isnan(values)
        present = weights @ known
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        numeric = np.flatnonzero((low < high) & is_numeric)
        # Dividing by a power of two keeps the squares finite, and rounds nothing.
        unit = np.ldexp(1.0, np.frexp(np.maximum(-low, high)[numeric])[1] - 1)
        scaled = values[:, numeric] / unit
        mean = weights @ np.nan_to_num(scaled) / present[numeric]
        deviation = np.sqrt(weights @ np.nan_to_num(scaled - mean) ** 2 / present[numeric])

        categorical: list[int] = []
        codes: list[int] = []
        shares: list[float] = []
        for feature in np.flatnonzero((low < high) & ~is_numeric):
            rows = known[:, feature]
            given = values[rows, feature]
            kept = np.sort(commonest(given, MOST_CATEGORIES, weights[rows])).astype(np.intp)
            counts = np.bincount(given.astype(np.intp), weights[rows])
            categorical += [int(feature)] * len(kept)
            codes += kept.tolist()
            shares += (counts[kept] / present[feature]).tolist()
        return cls(
            n_features=values.shape[1],
            numeric=numeric,
            unit=unit,
            mean=mean,
            deviation=deviation,
            categorical=np.array(categorical, np.intp),
            codes=np.array(codes, np.intp),
            shares=np.array(shares),
            gaps=np.flatnonzero(known.any(axis=0) & ~known.all(axis=0)),
            maps=maps,
        )

    @property
    def width(self) -> int:
        """The number of columns that :meth:`apply` returns."""
        return len(self.numeric) + len(self.categorical) + len(self.gaps)

    def apply(self, values: Floats) -> Floats:
        """Return finite numbers, one row a case."""
        require_width(values, self.n_features)
        values = _mapped(values, self.maps)
        with np.errstate(over="ignore"):
            numbers = (values[:, self.numeric] / self.unit - self.mean) / self.deviation
        numbers.clip(-_FARTHEST, _FARTHEST, out=numbers)
        numbers[np.isnan(numbers)] = 0
        if self.width == len(self.numeric):
            return numbers
        categories = values[:, self.categorical]
        flags = np.where(np.isnan(categories), self.shares, categories == self.codes)
        return np.concatenate([numbers, flags, np.isnan(values[:, self.gaps])], axis=1)

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        maps = [{"feature": at, **attrs.asdict(gap_map)} for at, gap_map in self.maps.items()]
        return attrs.asdict(self, recurse=False) | {"maps": maps}

    @classmethod
    def restore(cls, saved: Saved) -> "Encoding":
        """Rebuild an encoding from a model file."""
        n_features = saved.get("n_features", int)
        numeric = saved.indices("numeric", [None], n_features)
        categorical = saved.indices("categorical", [None], n_features)
        maps = saved.each("maps")
        return cls(
            n_features=n_features,
            numeric=numeric,
            unit=finite(saved, "unit", numeric.shape, positive=True),
            mean=finite(saved, "mean", numeric.shape),
            deviation=finite(saved, "deviation", numeric.shape, positive=True),
            categorical=categorical,
            codes=saved.indices("codes", categorical.shape, np.iinfo(np.intp).max),
            shares=finite(saved, "shares", categorical.shape, most=1),
            gaps=saved.indices("gaps", [None], n_features),
            maps={int(m.indices("feature", [], n_features)): GapMap.restore(m) for m in maps},
        )


def _mapped(values: Floats, maps: dict[int, GapMap]) -> Floats:
    mapped = values.copy() if maps else values
    for at, gap_map in maps.items():
        mapped[:, at] = gap_map.apply(values[:, at])
    return mapped
