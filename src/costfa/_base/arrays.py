"""The kinds of array that the core passes around, and what many parts work out from them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Cells: TypeAlias = NDArray[Any]
"""Values as they were given: numbers, or objects that may be numbers, text or blanks."""

MAX_EXACT_INTEGER = 2**53
"""From here on, a float cannot tell neighbouring whole numbers apart."""


def commonest(values: Floats, most: int | None = None, weights: Floats | None = None) -> Floats:
    """Return the distinct values, commonest first. Of two that tie, the lower comes first.

    Parameters
    ----------
    values : ndarray
        Such as one feature's category codes.
    most : int, optional
        How many to keep.
    weights : ndarray, optional
        What each case counts for. A value with no weight at all is left out.
    """
    distinct, positions = np.unique(values, return_inverse=True)
    counts = np.bincount(positions, weights)
    order = np.argsort(-counts, kind="stable")[:most]
    return distinct[order[counts[order] > 0]]


def mid_ranks(values: Floats, blank: float) -> Floats:
    """Return ranks from 0 to 1, in which equal values share their mean rank.

    Parameters
    ----------
    values : ndarray
        One feature's values.
    blank : float
        What a NaN gets in place of a rank.
    """
    known = np.sort(values[~np.isnan(values)])
    middle = np.searchsorted(known, values) + np.searchsorted(known, values, "right")
    return np.where(np.isnan(values), blank, middle / max(2 * len(known), 1))
