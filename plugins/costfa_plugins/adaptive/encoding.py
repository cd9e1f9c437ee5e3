"""The network's input: a piecewise-linear code of each number, and a flag for each category.

The code is that of Gorishniy, Rubachev and Babenko (2022), over quantile bins and the splits of one
decision tree. Every column of a value that is not known is 0.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from costfa.plugin import Column, Floats, Indices, Mask, Saved, State, commonest
from costfa_plugins._checks import finite
from costfa_plugins._numerics import distinct_values, ranks
from costfa_plugins.adaptive import tuning

Codes: TypeAlias = NDArray[np.int8]
"""Cases by columns, from -``UNIT`` to ``UNIT``."""

UNIT = 127
RAMP, CATEGORY, PRESENT, BLANK = range(4)
_BLOCK = 2048
_FEWEST_AT_AN_END = 5  # cases with an extreme value, for a model file to hold it exactly


@attrs.frozen(eq=False, slots=False)
class Encoder:
    """For each column: its feature, its kind, and the ends of its ramp or its category.

    A blank has a column only if training saw one. Otherwise it is read as a value not known.
    """

    owners: Indices
    kinds: Indices
    low: Floats
    high: Floats

    @classmethod
    def of(cls, values: Floats, labels: Indices, columns: Sequence[Column], seed: int) -> "Encoder":
        """Choose the columns for some cases."""
        bins = int(np.clip(round(len(values) ** (1 / 3) / 2), 2, tuning.MOST_BINS))
        numeric = [j for j, column in enumerate(columns) if column.categories is None]
        splits, found = _splits(values, labels, numeric, seed), list[tuple[float, ...]]()
        for j, column in enumerate(values.T):
            present = column[~np.isnan(column)]
            found += [(j, PRESENT, 0, 0)] + [(j, BLANK, 0, 0)] * (len(present) < len(column))
            if columns[j].categories is not None:
                common = commonest(present, tuning.MOST_CATEGORIES)
                found += [(j, CATEGORY, code, code) for code in common]
            elif len(present):
                shares = np.linspace(0, 1, bins + 1)
                edges = distinct_values(np.quantile(present, shares, method="nearest"))
                if len(edges) <= bins // 2 + 1:  # Most values are tied, so the rest get bins too.
                    rest = np.quantile(np.unique(present), shares[::2], method="nearest")
                    edges = distinct_values(np.append(edges, rest))
                ramps = {*pairwise(edges), *splits.get(j, ())}
                found += [(j, RAMP, *ends) for ends in _with_round_extremes(sorted(ramps), present)]
        owners, kinds, low, high = np.array(found, np.float64).reshape(-1, 4).T
        return cls(owners.astype(np.intp), kinds.astype(np.intp), low.copy(), high.copy())

    @cached_property
    def widths(self) -> Indices:
        """Each feature's number of columns."""
        return np.bincount(self.owners)

    @cached_property
    def never_blank(self) -> Mask:
        """Mark the features that training never saw blank."""
        return np.asarray(np.bincount(self.owners, self.kinds == BLANK) == 0)

    def encode(self, values: Floats) -> Codes:
        """Return the codes of values, with NaN read as a blank."""
        codes, kinds = np.empty((len(values), len(self.owners)), np.int8), self.kinds
        half_width = np.maximum(self.high / 2 - self.low / 2, np.finfo(np.float64).tiny)
        for start in range(0, len(values), _BLOCK):
            own = values[start : start + _BLOCK].take(self.owners, axis=1)
            with np.errstate(over="ignore"):
                block = ((own / 2 - self.low / 2) / half_width).clip(0, 1) * 2 - 1
            block[:, kinds == PRESENT] = 1
            block[:, kinds == CATEGORY] = own[:, kinds == CATEGORY] == self.low[kinds == CATEGORY]
            block = np.where(np.isnan(own), kinds == BLANK, block * (kinds != BLANK))
            codes[start : start + _BLOCK] = np.rint(block * UNIT)
        return codes

    def inputs(self, codes: Codes, known: Mask) -> NDArray[np.float32]:
        """Return the network's input, for cases that know only some of their values."""
        inputs = (codes * known.repeat(self.widths, axis=1)).astype(np.float32)
        inputs *= np.float32(1 / UNIT)
        return inputs

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        return attrs.asdict(self, recurse=False)

    @classmethod
    def restore(cls, saved: Saved, n_features: int) -> "Encoder":
        """Rebuild the encoder from a model file."""
        owners = saved.indices("owners", [None], n_features)
        sound = (np.diff(owners) >= 0).all() and len(np.unique(owners)) == n_features
        saved.require(bool(sound), "the columns do not match the features")
        kinds = saved.indices("kinds", owners.shape, BLANK + 1)
        return cls(owners, kinds, *(finite(saved, key, owners.shape) for key in ("low", "high")))


def _with_round_extremes(
    ramps: list[tuple[float, float]], values: Floats
) -> list[tuple[float, float]]:
    """Move out the ends that are at a least or greatest value which few cases have."""
    least, most = (
        end if np.count_nonzero(values == end) < _FEWEST_AT_AN_END else None
        for end in (values.min(), values.max())
    )
    return [
        (
            _round_below(low, high) if low == least else low,
            -_round_below(-high, -low) if high == most else high,
        )
        for low, high in ramps
    ]


def _round_below(low: float, high: float) -> float:
    """Return a round number that is below a ramp by at most a quarter of its width."""
    step = 10.0 ** math.floor(math.log10(max(high / 4 - low / 4, 1e-300)))
    below = (math.ceil(float(low) / step) - 1) * step
    return below if math.isfinite(below) else low


def _splits(
    values: Floats, labels: Indices, numeric: list[int], seed: int
) -> dict[int, list[tuple[float, float]]]:
    """Return, by feature, the neighbouring values between which a decision tree cuts."""
    from sklearn.tree import DecisionTreeRegressor

    count = min(len(values) // tuning.CASES_A_SPLIT, tuning.MOST_SPLITS)
    found: dict[int, list[tuple[float, float]]] = {}
    if numeric and count > 1:
        # The squared error of the commonest classes' flags is the Gini impurity.
        flags = labels[:, None] == np.argsort(-np.bincount(labels), kind="stable")[:count]
        tree = DecisionTreeRegressor(max_leaf_nodes=count, min_samples_leaf=5, random_state=seed)
        nodes = tree.fit(ranks(values[:, numeric]), flags).tree_
        for at, cut in zip(nodes.feature.tolist(), nodes.threshold.tolist(), strict=True):
            if at >= 0:
                ends = np.unique(values[:, numeric[at]])[int(cut) : int(cut) + 2]
                if np.isfinite(ends).all():
                    found.setdefault(numeric[at], []).append((ends[0], ends[1]))
    return found
