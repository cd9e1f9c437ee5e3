"""Telling a target of classes from one of measurements or amounts."""

import numpy as np

from costfa._base.arrays import Floats, Indices
from costfa._data.id_columns import are_whole
from costfa.errors import DataError

_MOST_GRADES = 10  # with fractions, such as 0, 0.5 and 1
_MOST_CODES = 20  # whole numbers that are classes whatever their counts
_MOST_UNEVEN = 50  # whole numbers that are classes if hardly any is rare
_RARE, _RARE_SHARE = 3, 0.1  # an amount has at least that share of its values in under 3 cases
_STEEP, _SMOOTH = 8, 0.7  # a score's counts: the most over the least, and neighbours' correlation


def is_a_quantity(values: Floats) -> bool:
    """Say whether some labels, all of them numbers, measure something and are no classes."""
    distinct, counts = np.unique(values, return_counts=True)
    if not are_whole(distinct):
        return len(distinct) > _MOST_GRADES
    if len(distinct) <= _MOST_CODES:
        return False
    are_numbered = distinct[0] in (0, 1) and (np.diff(distinct) == 1).all()
    if are_numbered:
        return bool(np.median(counts) <= 1) or _rise_and_fall(counts)
    if np.mean(counts < _RARE) >= _RARE_SHARE:
        return True
    return bool(len(distinct) > _MOST_UNEVEN and np.ptp(counts) > 1)


def _rise_and_fall(counts: Indices) -> bool:
    """Say whether the counts of 0, 1, 2... follow a curve, as those of a score or a stay do."""
    if counts.max() < _STEEP * counts.min():
        return False
    roots = np.sqrt(counts) - np.sqrt(counts).mean()
    return bool(roots[1:] @ roots[:-1] >= _SMOOTH * (roots @ roots))


def quantity_error(subject: str, name: str, values: Floats, way_to_declare: str) -> DataError:
    """Return the refusal of a target that is a number."""
    return DataError(
        f"{subject} is a number, with {len(np.unique(values)):,} different values from "
        f"{values.min():g} to {values.max():g}, but costfa predicts classes. Make classes of it "
        f"by a threshold, such as {name} > {np.median(values):g}, or by ranges. If each value is a "
        f"class, {way_to_declare}."
    )
