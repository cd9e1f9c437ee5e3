"""Labels as class positions, and case ids."""

import warnings
from collections import Counter
from decimal import Decimal
from typing import Any

import narwhals as nw
import numpy as np

from costfa._base.arrays import Cells, Indices
from costfa._base.limits import MAX_CLASSES
from costfa._base.messages import listing
from costfa._data.cells import is_blank
from costfa._data.table import Table
from costfa._data.targets import is_a_quantity, quantity_error
from costfa.errors import DataError

LABEL_KINDS = "biufUO"
"""The kinds of NumPy type whose labels a file can hold."""


def given_labels(y: Any, table: Table) -> Cells:
    """Return y as an array with a label for each case."""
    labels = _flat(y, "y", table)
    if (blank := _blanks(labels)).size:
        raise DataError(
            f"{table.place(blank[0])} has no label (y is NaN or blank for {len(blank)} in all). "
            "Label those cases or leave them out."
        )
    return labels


def encode_labels(y: Any, table: Table, *, are_classes: bool = False) -> tuple[Cells, Indices]:
    """Return the sorted classes, as they were given, and each case's position among them.

    Numbers that seem to measure something are refused, unless they are known to be classes.
    """
    if y is None:
        raise DataError("Training requires y to be passed, but the target y is None.")
    labels = given_labels(y, table)
    if labels.dtype == object:
        kinds = {isinstance(label, str) for label in set(labels)}
        if len(kinds) > 1:
            raise DataError("Unknown label type: y mixes text and numbers. Make them all one kind.")
        if kinds == {False}:
            labels = np.array(labels.tolist())
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise DataError("Unknown label type: y holds an infinite value. Give each case a class.")
    if labels.dtype.kind in "iuf" and not (are_classes or is_categorical(y)):
        values = labels.astype(np.float64)
        if (values != values.round()).any() or is_a_quantity(values):
            way = "pass y as text or with a categorical dtype, as with y.astype(str)"
            raise quantity_error("Unknown label type: y is continuous. It", "y", values, way)
    try:
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError as error:
        raise DataError(
            f"Unknown label type: y holds {type(labels[0]).__name__} objects, which cannot be "
            "sorted. Pass the labels as text or numbers."
        ) from error
    if len(classes) < 2:
        raise DataError(
            f"y holds only one class, {listing(classes)}. Training needs cases of at least two."
        )
    if len(classes) > MAX_CLASSES:
        raise DataError(
            f"y holds {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. "
            "Check that it is the label column, or merge rare classes."
        )
    return classes, codes.astype(np.intp)


def is_categorical(y: Any) -> bool:
    """Say whether pandas, polars or Arrow calls some labels categories."""
    kind = getattr(y, "dtype", getattr(y, "type", None))
    return str(kind).lower().startswith(("categor", "enum", "dictionary"))


def case_ids(ids: Any, table: Table) -> Cells:
    """Return the ids by which a source knows the cases: ``ids``, the index, or positions."""
    if ids is None and table.index is None:
        return np.arange(len(table))
    found = table.index if ids is None else _flat(ids, "ids", table)
    assert found is not None
    if (blank := _blanks(found)).size:
        raise DataError(f"The case at row {blank[0]} has no id. Give every case one in ids.")
    if len(set(found.tolist())) < len(found):
        repeated = [case for case, count in Counter(found.tolist()).items() if count > 1]
        raise DataError(
            f"Case ids must be unique, so that no case is given another's values, but "
            f"{listing(repeated)} repeats. Pass unique ids, or reset the index."
        )
    return found


def as_array(given: Any) -> Cells:
    """Do as ``np.asarray``, also for polars' 128-bit integers, which NumPy lacks."""
    if nw.dependencies.is_polars_dataframe(given) and given.width == 1:
        return as_array(given.to_series())[:, None]
    if nw.dependencies.is_polars_series(given) and str(given.dtype).endswith("Int128"):
        given = given.to_list()
    return np.asarray(given)


def _flat(given: Any, what: str, table: Table) -> Cells:
    array = as_array(given)
    if array.dtype.kind == "T" or (array.dtype.kind == "U" and not isinstance(given, np.ndarray)):
        array = np.asarray(given, dtype=object)  # NumPy would turn a NaN among text into "nan"
    if array.ndim == 2 and array.shape[1] == 1:
        from sklearn.exceptions import DataConversionWarning

        warnings.warn(
            f"A column-vector {what} was passed when a 1d array was expected.",
            DataConversionWarning,
            stacklevel=4,
        )
        array = array.ravel()
    array = table.without_total(array)
    if array.shape != (len(table),):
        raise DataError(
            f"{what} should be a 1d array with one value for each of X's {len(table)} cases, "
            f"but its shape is {array.shape}."
        )
    return array


def _blanks(array: Cells) -> Indices:
    if array.dtype.kind == "f":
        return np.flatnonzero(np.isnan(array))
    if array.dtype == object and any(map(is_blank, set(array))):
        return np.flatnonzero([is_blank(each) for each in array])
    return np.empty(0, np.intp)


def label_fault(classes: Cells) -> str | None:
    """Say why a file cannot hold some labels, if it cannot."""
    plain = str | int | float | Decimal | np.integer | np.floating | np.bool_
    odd = [label for label in classes if not isinstance(label, plain)]
    if not odd and classes.dtype.kind in LABEL_KINDS:
        return None
    return (
        f"A file cannot hold labels of type {type([*odd, *classes][0]).__name__}. "
        "Give them as numbers or text, as with y.astype(str)."
    )
