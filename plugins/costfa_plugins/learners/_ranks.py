"""Preparing values for XGBoost, whose 32-bit floats cannot tell 1,700,000,001 from 1,700,000,002.

Trees need only the order of a column's values, so XGBoost is given their ranks.
"""

import json
from typing import TYPE_CHECKING

import attrs
import numpy as np
from numpy.typing import NDArray

from costfa.plugin import Floats, LearnContext, Saved, State
from costfa_plugins._checks import finite
from costfa_plugins._numerics import case_weights

if TYPE_CHECKING:
    from xgboost import Booster

_LARGEST = 1e37
"""Within the range of a 32-bit float."""


@attrs.frozen(eq=False)
class RankTransform:
    """Replaces each number by the training rank of the highest cut point that it reaches.

    Attributes
    ----------
    cuts : tuple of ndarray or None
        Each column's cut points, ascending. None for categories, which keep their codes.
    ranks : tuple of ndarray or None
        0, for a value below every cut point, and then the rank of each.
    fill : ndarray of shape (columns,)
        What stands for a missing value: NaN if training had some, else the median or the mode.
        Trees that never met a missing value would send it the same arbitrary way at every node.
    """

    cuts: tuple[Floats | None, ...]
    ranks: tuple[Floats | None, ...]
    fill: Floats

    @classmethod
    def fit(cls, context: LearnContext) -> "RankTransform":
        """Make a cut point of every distinct training value."""
        cuts, fill = [], np.full(len(context.columns), np.nan)
        weights = case_weights(context)
        for at, (values, column) in enumerate(zip(context.values.T, context.columns, strict=True)):
            known, numeric = ~np.isnan(values), column.categories is None
            distinct, levels = np.unique(values[known], return_inverse=True)
            cuts.append(distinct if numeric else None)
            if known.all():
                counts = np.bincount(levels, weights)
                median = counts.cumsum().searchsorted(counts.sum() / 2, "right")
                fill[at] = distinct[median if numeric else counts.argmax()]
        ranks = (None if each is None else np.arange(len(each) + 1.0) for each in cuts)
        return cls(tuple(cuts), tuple(ranks), fill)

    def used_by(self, booster: "Booster") -> "RankTransform":
        """Keep only the cut points that a booster splits at, so that no column is stored whole."""
        trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"][
            "trees"
        ]
        left, features, thresholds = (
            np.array([each for tree in trees for each in tree[key]], np.float64)
            for key in ("left_children", "split_indices", "split_conditions")
        )
        cuts, ranks = list(self.cuts), list(self.ranks)
        for at, levels in enumerate(self.cuts):
            if levels is not None:
                used = np.unique(np.ceil(thresholds[(left >= 0) & (features == at)]))
                used = used[(used >= 1) & (used <= len(levels))]
                cuts[at], ranks[at] = levels[used.astype(np.intp) - 1], np.append(0, used)
        return RankTransform(tuple(cuts), tuple(ranks), self.fill)

    def apply(self, values: Floats) -> NDArray[np.float32]:
        """Return ranks and category codes, with NaN for a missing value."""
        filled = np.where(np.isnan(values), self.fill, values)
        columns = np.array(filled.T, order="C")
        for column, cuts, ranks in zip(columns, self.cuts, self.ranks, strict=True):
            if cuts is not None and ranks is not None:
                column[:] = ranks[cuts.searchsorted(column, "right")]
        return np.ascontiguousarray(np.where(np.isnan(filled), np.nan, columns.T), np.float32)

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        # One array for all columns, since each array is a member of the model file.
        return {
            "fill": self.fill,
            "sizes": np.array([-1 if cuts is None else len(cuts) for cuts in self.cuts]),
            "cuts": np.concatenate([[], *(cuts for cuts in self.cuts if cuts is not None)]),
            "ranks": np.concatenate([[], *(each[1:] for each in self.ranks if each is not None)]),
        }

    @classmethod
    def restore(cls, saved: Saved) -> "RankTransform":
        """Rebuild the transform from a model file."""
        fill = saved.floats("fill", [None])
        all_cuts = finite(saved, "cuts", [None])
        all_ranks = finite(saved, "ranks", all_cuts.shape, most=_LARGEST)
        sizes = saved.indices("sizes", fill.shape, len(all_cuts) + 1, -1)
        saved.require(sizes.clip(0).sum() == len(all_cuts), "'sizes' does not add up")
        saved.require(not (np.abs(fill[sizes < 0]) > _LARGEST).any(), "'fill' is out of range")
        ends = sizes.clip(0).cumsum()
        spans = [None if n < 0 else slice(end - n, end) for n, end in zip(sizes, ends, strict=True)]
        cuts = tuple(None if span is None else all_cuts[span] for span in spans)
        rising = all(each is None or (each[:-1] < each[1:]).all() for each in cuts)
        saved.require(rising, "'cuts' is out of order")
        ranks = tuple(None if span is None else np.append(0, all_ranks[span]) for span in spans)
        return cls(cuts, ranks, fill)
