"""Giving a reference its values in the form of the training table, wherever they came from."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import narwhals as nw
import numpy as np

from costfa._base.arrays import Cells
from costfa._base.state import Saved, State
from costfa._data.cells import as_number, as_text, is_blank
from costfa._data.codebook import Coder
from costfa._data.table import Table, make_frame

_LIBRARIES = (None, "pandas", "polars", "pyarrow")


@attrs.frozen
class ColumnForm:
    """How the training table held one column.

    Attributes
    ----------
    written : str
        Its name there, which may be spelt otherwise in the price list.
    numbers : str or None
        Its NumPy type, if it held numbers.
    categories : list or None
        Those of a pandas category type, in order, since a library may go by their codes.
    is_text : bool
        Whether it held text or other objects. A column that only a source had holds neither.
    blank_is_none : bool
        Whether a blank among its objects was None, which an encoder tells from NaN.
    """

    written: str
    numbers: str | None = None
    categories: list[Any] | None = None
    is_text: bool = False
    blank_is_none: bool = False

    def restored(self, cells: Cells, coder: Coder | None) -> Cells:
        """Return values from a source, a request or a file as the training table held them."""
        is_numeric = coder is not None and (self.numbers is not None or coder.categorical is False)
        if coder is not None and is_numeric and not self.is_text and cells.dtype == object:
            numbers = np.array([_number(cell, coder) for cell in cells])
            cells = cells if np.isinf(numbers).any() else numbers  # A new category may be a word.
        if self.numbers is not None and cells.dtype != object:
            kind = np.dtype(self.numbers)
            with np.errstate(invalid="ignore"):
                typed = cells.astype(kind)
            return typed if kind.kind == "f" or (typed == cells).all() else cells
        if cells.dtype != object and self.categories is None:
            return cells
        by_text = {as_text(category): category for category in self.categories or ()}
        blank = None if self.blank_is_none else np.nan
        read = (blank if is_blank(cell) else by_text.get(as_text(cell), cell) for cell in cells)
        return np.fromiter(read, object, len(cells))


def _number(cell: object, coder: Coder) -> float:
    """Read a number as it was written. A code such as -999 is the reference's to interpret."""
    number = as_number(cell)
    return float(coder.fresh().numbers(np.array([cell], object))[0]) if number is None else number


@attrs.frozen(eq=False)
class FrameForm:
    """The training table's columns, by the model's names and in order, and its library."""

    columns: Mapping[str, ColumnForm]
    library: str | None
    is_array: bool

    @classmethod
    def of(cls, X: Any, given: Table, names: Sequence[str], features: Sequence[str]) -> "FrameForm":
        """Note the form of X, whose columns ``given`` holds and the model calls ``names``."""
        columns = {}
        for name, (written, cells) in zip(names, given.columns.items(), strict=True):
            if cells.dtype != object:
                columns[name] = ColumnForm(written, numbers=cells.dtype.str)
                continue
            # An ignored column's categories may be people's names, so they are not kept.
            is_declared = written in given.declared and name in features
            categories = _categories(X, written) if is_declared else None
            is_none = given.library not in (None, "pandas") or any(cell is None for cell in cells)
            columns[name] = ColumnForm(
                written, None, categories, True, is_none and not given.origin
            )
        for name in features:  # Those that only a source has.
            columns.setdefault(name, ColumnForm(name))
        library = given.library if given.library in _LIBRARIES else None
        return cls(columns, library, is_array=bool(given.names) and not given.named)

    def frame(
        self, cells: Mapping[str, Cells], coders: Mapping[str, Coder], index: Cells | None
    ) -> Any:
        """Return a frame or an array of some columns, in the order of ``cells``."""
        forms = {name: self.columns[name] for name in cells}
        columns = {
            form.written: form.restored(cells[name], coders.get(name))
            for name, form in forms.items()
        }
        if self.is_array:
            return np.column_stack(list(columns.values()))
        lists = {name: c.tolist() if c.dtype == object else c for name, c in columns.items()}
        frame = make_frame(lists, self.library)
        if not nw.dependencies.is_pandas_dataframe(frame):
            return frame
        pandas = nw.dependencies.get_pandas()
        for form in forms.values():
            own = columns[form.written]
            if form.categories is not None:
                categories = dict.fromkeys([*form.categories, *own[~pandas.isna(own)]])
                frame[form.written] = pandas.Categorical(own, list(categories))
            elif own.dtype == object and pandas.isna(own).any():
                frame[form.written] = pandas.Series(own, dtype=object)
        return frame if index is None else frame.set_axis(pandas.Index(index))

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        columns = [{"name": name, **attrs.asdict(form)} for name, form in self.columns.items()]
        return {"columns": columns, "library": self.library, "is_array": self.is_array}

    @classmethod
    def restore(cls, saved: Saved) -> "FrameForm":
        """Rebuild the form from a model file."""
        columns = {}
        for each in saved.each("columns"):
            numbers = each.optional("numbers", str)
            each.require(numbers is None or np.dtype(numbers).kind in "biuf", "a type is unknown")
            columns[each.get("name", str)] = ColumnForm(
                each.get("written", str),
                numbers,
                each.optional("categories", list),
                each.get("is_text", bool),
                each.get("blank_is_none", bool),
            )
        library = saved.optional("library", str)
        saved.require(library in _LIBRARIES, "a dataframe library is unknown")
        return cls(columns, library, saved.get("is_array", bool))


def _categories(X: Any, column: str) -> list[Any] | None:
    """Return the categories of a pandas column, if a model file can hold them."""
    if not nw.dependencies.is_pandas_dataframe(X) or column not in X.columns:
        return None
    categories: list[Any] = X[column].cat.categories.tolist()
    return categories if all(isinstance(c, str | int | float) for c in categories) else None
