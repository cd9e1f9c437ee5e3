"""Checks on the options and the saved state of learners and calibrators."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import attrs
import numpy as np

from costfa.errors import ModelFileError
from costfa.plugin import Floats, Indices, Saved

MODERATE = 1e100
"""A bound on saved weights, under which their sums and products stay finite."""


def _of_kind(kind: type, words: str) -> Any:
    def check(_: object, field: "attrs.Attribute[Any]", value: object) -> None:
        if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
            raise TypeError(f"{field.name!r} must be {words}: {value!r}")

    return check


FLAG = _of_kind(bool, "true or false")
NUMBER: Any = attrs.validators.and_(_of_kind(Real, "a number"), attrs.validators.lt(math.inf))
POSITIVE: Any = attrs.validators.and_(NUMBER, attrs.validators.gt(0))
NOT_NEGATIVE: Any = attrs.validators.and_(NUMBER, attrs.validators.ge(0))
COUNT: Any = attrs.validators.and_(_of_kind(Integral, "a whole number"), attrs.validators.ge(1))


def finite(
    saved: Saved,
    key: str,
    shape: Sequence[int | None],
    *,
    most: float = math.inf,
    positive: bool = False,
) -> Floats:
    """Return a saved array of finite floats, none of them larger in size than ``most``."""
    array = saved.floats(key, shape).astype(np.float64)
    sound = np.isfinite(array) & (np.abs(array) <= most) & (array > 0 if positive else True)
    saved.require(bool(sound.all()), f"{key!r} is out of range")
    return array


def require_width(values: Floats, width: int) -> None:
    """Refuse to predict from a state that was fitted on another number of columns."""
    if values.shape[1] != width:
        raise ModelFileError(
            f"A part of this model was fitted on {width} columns, but is given {values.shape[1]}. "
            "If it came from a file, the file is damaged: save the model again."
        )


def renumbered(groups: Indices | None) -> Indices | None:
    """Number some cases' groups from 0, as :func:`rows_and_groups` expects."""
    return None if groups is None else np.unique(groups, return_inverse=True)[1]


def rows_and_groups(saved: Saved, n_cases: int) -> tuple[Indices | None, Indices | None]:
    """Return held-out cases' positions in training and their groups, where those were saved."""
    rows, groups = (
        saved.indices(key, [n_cases], below) if saved.has(key) else None
        for key, below in (("rows", 2**40), ("groups", n_cases))
    )
    return rows, groups
