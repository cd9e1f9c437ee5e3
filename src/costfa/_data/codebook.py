"""Turning values into the numbers that learners see."""

import datetime
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from costfa._data import limits
from costfa._data.arrays import Cells, Floats, Mask
from costfa._data.cells import as_number, as_text, fold, holds_categories, is_blank
from costfa._data.messages import ways_to_read
from costfa._data.schema import Schema, rewritten
from costfa._data.table import Table
from costfa.errors import DataError

UNSEEN = -1.0
"""The code of a category that training never met."""

_UNREADABLE = math.inf
_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]+")


@attrs.frozen
class Column:
    """What is known of one feature's values.

    Attributes
    ----------
    name : str
    categories : tuple of str or None
        None for a numeric feature. Otherwise value ``i`` stands for ``categories[i]``.
    """

    name: str
    categories: tuple[str, ...] | None = None


class NotAValueError(DataError, TypeError):
    """A cell holds a container or some other object."""


class Coder:
    """Reads one feature. Until it is closed, it learns categories from the values it is shown."""

    def __init__(self, name: str, schema: Schema, categorical: bool | None = None) -> None:
        self.name = name
        self.categorical = categorical
        self.closed = False
        self._codes: dict[str, int] = {}
        self._loose_codes: dict[str, float] = {}
        self._rewrites = schema.rewrites(name)
        self._numeric_rewrites = schema.numeric_rewrites(name)

    @classmethod
    def closed_on(cls, column: Column, schema: Schema) -> "Coder":
        """Return the coder of a trained model."""
        coder = cls(column.name, schema, column.categories is not None)
        coder._learn(column.categories or ())
        coder.closed = True
        return coder

    @property
    def column(self) -> Column:
        """What has been learnt so far."""
        return Column(self.name, tuple(self._codes) if self.categorical else None)

    def guess_type(self, cells: Cells) -> bool | None:
        """Say whether values are categories; None if they are all blank."""
        if cells.dtype != object:
            return None if np.isnan(cells).all() else False
        self._check_hashable(cells)
        return holds_categories(map(self._rewritten, cells) if self._rewrites else cells)

    def unreadable(self, cells: Cells) -> Mask:
        """Mark the values that :meth:`encode` would refuse."""
        categorical = self.guess_type(cells) if self.categorical is None else self.categorical
        return np.zeros(len(cells), bool) if categorical else np.isinf(self.numbers(cells))

    def check(self, cells: Cells, place: Callable[[int], str]) -> None:
        """Raise what :meth:`encode` would, but learn nothing."""
        if (bad := self.unreadable(cells)).any():
            at = int(bad.argmax())
            raise self._refusal(cells[at], place(at))

    def encode(self, cells: Cells, place: Callable[[int], str]) -> Floats:
        """Return numbers or category codes, with NaN for blanks."""
        if self.categorical is None:
            self.categorical = self.guess_type(cells)
        if self.categorical:
            return self._categories(cells)
        values = self.numbers(cells)
        if (bad := np.isinf(values)).any():
            at = int(bad.argmax())
            raise self._refusal(cells[at], place(at))
        return values

    def encode_one(self, cell: object) -> float:
        """Do as :meth:`encode` for one value, without the cost of arrays."""
        value = self._code(cell) if self.categorical else self.number(cell)
        if math.isinf(value):
            raise self._refusal(cell, "this case")
        return value

    def numbers(self, cells: Cells) -> Floats:
        """Read values as numbers: NaN for a blank, and infinity for what is no number."""
        if cells.dtype == object:
            return self._each(cells, self.number)
        return rewritten(cells.astype(np.float64, copy=False), self._numeric_rewrites)

    def number(self, cell: object) -> float:
        """Do as :meth:`numbers` for one value."""
        number = as_number(self._rewritten(cell))
        return _UNREADABLE if number is None else number

    def _categories(self, cells: Cells) -> Floats:
        if cells.dtype != object:
            distinct, inverse = np.unique(cells, return_inverse=True)
            return self._categories(distinct.astype(object))[inverse]
        if not self.closed:
            self._check_hashable(cells)
            # Sorted, so that the codes do not depend on the order of the cases.
            self._learn(sorted({as_text(c) for c in set(cells) if not self.is_blank(c)}))
            if len(self._codes) > limits.MAX_CATEGORIES:
                raise too_many_categories(self.name, len(self._codes))
        return self._each(cells, self._code)

    def _learn(self, texts: Sequence[str]) -> None:
        for text in texts:
            if text not in self._codes:
                code = self._codes[text] = len(self._codes)
                key = _loosely(text)  # if two categories share it, it stands for neither
                self._loose_codes[key] = UNSEEN if key in self._loose_codes else float(code)

    def _code(self, cell: object) -> float:
        if self.is_blank(cell):
            return math.nan
        text = as_text(cell)
        if text in self._codes:
            return float(self._codes[text])
        return self._loose_codes.get(_loosely(text), UNSEEN)

    def is_blank(self, cell: object) -> bool:
        """Say whether a value is blank, or declared to stand for no value."""
        return is_blank(self._rewritten(cell))

    def _rewritten(self, cell: object) -> object:
        if not self._rewrites:
            return cell
        if (key := fold(as_text(cell))) in self._rewrites:
            return self._rewrites[key]
        number = as_number(cell)
        return cell if number is None else self._numeric_rewrites.get(number, cell)

    def _each(self, cells: Cells, read: Callable[[object], float]) -> Floats:
        self._check_hashable(cells)
        items = cells.tolist()
        known = {cell: read(cell) for cell in set(items)}
        return np.fromiter(map(known.__getitem__, items), np.float64, len(items))

    def _check_hashable(self, cells: Cells) -> None:
        for kind in set(map(type, cells)):
            if kind.__hash__ is None:
                raise NotAValueError(
                    f"{self.name!r} holds a {kind.__name__}, but each argument must be a string "
                    "or a number. Spread it over columns of its own."
                )

    def _refusal(self, cell: Any, place: str) -> DataError:
        text = as_text(cell)
        if as_number(cell) is not None:
            return DataError(
                f"{place}: {self.name!r} is {text}, which is not finite. Correct it, or declare "
                f"it a blank with schema={{'missing': [{text!r}]}} (--missing {text!r})."
            )
        return DataError(
            f"{place}: {self.name!r} holds numbers, but this value is {text!r}. "
            + ways_to_read(text, self.name)
        )


def too_many_categories(name: str, count: int, place: str = "") -> DataError:
    """Return the error for a feature with more categories than the limit."""
    return DataError(
        f"{place}{name!r} has {count:,} categories, and the limit is {limits.MAX_CATEGORIES:,}. "
        f"Merge the rare ones, or leave it out with schema={{'ignore': [{name!r}]}} "
        f"(--ignore {name!r})."
    )


def _loosely(text: str) -> str:
    """Return the form in which case, spaces and the zeros that end 1.020 make no difference."""
    return text.rstrip("0").rstrip(".") if _DECIMAL.fullmatch(text) else fold(text)


def open_coders(names: Sequence[str], table: Table, schema: Schema) -> list[Coder]:
    """Return coders for training. Only each column's type is read from the table."""
    coders = []
    for name in names:
        coder = Coder(name, schema, schema.is_categorical(name))
        if coder.categorical is None and name in table.columns:
            _refuse_dates(name, table.columns)
            coder.categorical = name in table.categorical or coder.guess_type(table[name])
        coders.append(coder)
    return coders


def _refuse_dates(name: str, columns: Mapping[str, Cells]) -> None:
    kinds = set(map(type, columns[name])) if columns[name].dtype == object else set()
    if any(issubclass(kind, datetime.date | datetime.time | datetime.timedelta) for kind in kinds):
        raise DataError(
            f"{name!r} holds dates or times, which no learner can use as they are. Turn them into "
            f"a number, such as an age in days, or pass schema={{'ignore': [{name!r}]}} "
            f"(--ignore {name!r})."
        )
