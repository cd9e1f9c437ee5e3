"""The one reader of a cell, which decides whether it is a blank, a number or a category.

Files, frames, arrays, a source's answers, ``step`` and a study's results all come through it.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np

from costfa._base import limits
from costfa._base.arrays import Cells, Floats, Indices, Mask
from costfa._base.messages import warn
from costfa._data.categories import (
    Spellings,
    category_text,
    commonest_first,
    is_reformatted_code,
    matching_key,
    merge_warning,
    without_float32_error,
)
from costfa._data.cells import BLANK_CATEGORIES, Tally, as_number, as_text, fold, is_blank
from costfa._data.censored import are_bands, declared_limit, just_beyond, parse_result
from costfa._data.number_formats import NumberFormat, Spelling
from costfa._data.raw_column import RawColumn, distinct
from costfa._data.refusals import UnreadableError
from costfa._data.schema import Schema
from costfa._data.table import Table
from costfa._data.text_patterns import (
    FORMULA_ERROR,
    are_error_codes,
    date_among,
    measurement_among,
)
from costfa.errors import DataError

Place: TypeAlias = Callable[[int], str]
"""Says where a row is, for a message."""

UNSEEN = -1.0
"""The code of an unseen category in a model saved by 0.1: a known value that is no evidence."""

_UNREADABLE = math.inf
_LONGEST_SHOWN = 60  # characters of a cell in a message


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


class DeclaredColumn(Column):
    """Categories that were declared and given as text, so that another spelling is another one."""


class Coder:
    """Reads one feature. Until it is closed, it learns categories from the values it is shown.

    Attributes
    ----------
    categorical : bool or None
        None until a value shows the type.
    declared : bool
        Whether the schema, a dtype or a file's format calls the values categories.
    format : NumberFormat
        The decimal mark and the currency of numbers that are written as text.
    spellings : Spellings
        The categories that further spellings join, unless the feature is declared.
    unseen : set of str
        The categories that it met after it was closed, and read as blanks.
    """

    def __init__(self, name: str, schema: Schema, categorical: bool | None = None) -> None:
        self.name = name
        self.categorical = categorical
        self.declared = False
        self.closed = False
        self.format = NumberFormat()
        self.spellings = Spellings()
        self.unseen: set[str] = set()
        self._codes: dict[str, int] = {}
        self._loose_codes: dict[str, int | None] = {}
        self._rewrites = schema.rewrites(name)
        self._numeric_rewrites = schema.numeric_rewrites(name)
        self._all_text = True
        self._unseen_code = math.nan
        # A source's answers so far, for as long as they are the only evidence of the type.
        self._evidence: list[Cells] = []

    @classmethod
    def closed_on(cls, column: Column, schema: Schema, unseen_code: float) -> "Coder":
        """Return the coder of a trained model."""
        coder = cls(column.name, schema, column.categories is not None)
        coder._learn(column.categories or ())
        coder.declared, coder.closed = isinstance(column, DeclaredColumn), True
        coder._unseen_code = unseen_code
        return coder

    def fresh(self) -> "Coder":
        """Return a closed coder's copy for one call, so that concurrent calls share no state."""
        coder = object.__new__(type(self))  # copy.copy would be a tenth of a step's time
        vars(coder).update(vars(self))
        coder.unseen, coder.format = set(), NumberFormat()
        return coder

    @property
    def column(self) -> Column:
        """What has been learnt so far."""
        kind = DeclaredColumn if self.declared and self._all_text else Column
        return kind(self.name, tuple(self._codes) if self.categorical else None)

    def encode(self, cells: Cells, place: Place) -> Floats:
        """Return numbers or category codes, with NaN for blanks and unseen categories."""
        if self.categorical is None:
            self.categorical = self._type_with(cells)
            self._evidence = [cells] if self.categorical else []
        elif self._evidence:
            self._evidence.append(cells)
        return self._category_codes(cells) if self.categorical else self.read_numbers(cells, place)

    def encode_one(self, cell: object) -> float:
        """Do as :meth:`encode` for one value of a trained model, without the cost of arrays."""
        if self.categorical:
            return self._code(cell)
        spelling = parse_result(cell) if isinstance(cell, str) else None
        if spelling:
            self.format.settle([spelling])
        number = self.number(cell, spelling)
        if math.isinf(number):
            raise UnreadableError(f"this case: {self.refusal(cell)}", {self.name: [_shown(cell)]})
        return number

    def check(self, cells: Cells, place: Place) -> None:
        """Raise what :meth:`encode` would, but learn no category."""
        if self._type_with(cells):
            return
        for earlier in self._evidence:
            self.read_numbers(earlier, lambda _: "An earlier answer of the source")
        self.read_numbers(cells, place)
        if self.categorical:
            raise DataError(
                f"{self.name!r} was taken for categories, since its first values were all limits "
                "such as '<1' and '>5', but now it has numbers. Say which it holds, with "
                f"schema={{'numeric': [{self.name!r}]}} or 'categorical'."
            )

    def unreadable(self, cells: Cells) -> Mask:
        """Mark the values that :meth:`encode` would refuse, or would take for false categories."""
        if self._type_with(cells):
            return np.zeros(len(cells), bool)
        return np.isinf(self.numbers(cells))

    # Blanks

    def is_blank(self, cell: object) -> bool:
        """Say whether a value is blank, or declared to stand for no value."""
        return is_blank(self._rewritten(cell))

    def blanks(self, cells: Cells) -> Mask:
        """Mark the cells that are blank in that sense. Among numbers, so is a word such as NA."""
        if cells.dtype != object or self.categorical is False:
            return np.isnan(self.numbers(cells))
        values, codes = distinct(cells, self.name)
        return np.array([self.is_blank(cell) for cell in values], bool)[codes]

    def has_rule(self, cell: object) -> bool:
        """Say whether the schema says what a cell stands for."""
        return self._rewritten(cell) is not cell

    def _rewritten(self, cell: object) -> object:
        """Return what the schema says that a cell stands for, or else the cell itself."""
        if not self._rewrites:
            return cell
        text = fold(as_text(cell))
        if text in self._rewrites:
            return self._rewrites[text]
        number = as_number(cell)
        if number is not None:
            return self._numeric_rewrites.get(number, cell)
        code = declared_limit(text, self._rewrites)
        return cell if code is None else self._rewrites[code]

    # Numbers or categories

    def declare_categorical(self) -> None:
        """Make the feature categorical, as a dtype or a format declares, if its type is open."""
        if self.categorical is None:
            self.categorical = self.declared = True

    def guess_type(self, cells: Cells | RawColumn) -> bool | None:
        """Say whether a whole column holds categories; None if it is all blank."""
        return self._tally(RawColumn.of(cells, self.name)).categorical

    def _type_with(self, cells: Cells) -> bool | None:
        """Return the type, counting a further batch if only a source's batches have shown it."""
        if self.categorical is not None and not self._evidence:
            return self.categorical
        tally = self._tally(RawColumn.of(np.concatenate([*self._evidence, cells]), self.name))
        words = tally.words
        failed = are_error_codes(words, among_numbers=tally.has_numbers)
        return tally.categorical and not (failed or measurement_among(words) or date_among(words))

    def _tally(self, raw: RawColumn) -> Tally:
        tally = Tally(raw.plain)
        counts = np.bincount(raw.codes, minlength=len(raw.cells)).tolist()
        censored = []
        for (given, spelling), count in zip(raw.parsed(), counts, strict=True):
            cell = self._rewritten(given)
            if spelling is None or cell is not given:
                tally.add(cell, as_number(cell), count)
            elif spelling.bound:
                censored.append((cell, spelling, count))
            else:
                tally.add(cell, float(spelling.plain(None)), count)
        signs = [spelling.bound for _, spelling, _ in censored]
        bands = are_bands(signs, tally.words, among_numbers=tally.has_numbers)
        for cell, spelling, count in censored:
            tally.add(cell, None if bands else float(spelling.plain(None)), count)
        return tally

    # Numbers

    def settle_format(self, cells: Cells | RawColumn) -> None:
        """Take the decimal mark and the currency from values that are written as text."""
        if not self.categorical:
            parsed = RawColumn.of(cells, self.name).parsed()
            self.format.settle(
                spelling for cell, spelling in parsed if spelling and not self.has_rule(cell)
            )

    def read_numbers(self, cells: Cells | RawColumn, place: Place) -> Floats:
        """Read values as numbers, with NaN for blanks, and refuse any other."""
        raw = RawColumn.of(cells, self.name)
        numbers = self.numbers(raw)
        bad = np.isinf(numbers)
        if not bad.any():
            return numbers
        row = int(bad.argmax())
        first = raw.cell(row)
        texts = {_shown(raw.cells[code]) for code in np.unique(raw.codes[bad[raw.rows]])}
        others = sorted(texts - {_shown(first)})
        raise UnreadableError(
            f"{place(row)}: {self.refusal(first)}", {self.name: [_shown(first), *others]}
        )

    def numbers(self, cells: Cells | RawColumn) -> Floats:
        """Read values as numbers: NaN for a blank, and infinity for what is no number."""
        raw = RawColumn.of(cells, self.name)
        numbers = raw.plain.astype(np.float64, copy=bool(raw.cells))
        for code, reading in self._numeric_rewrites.items():
            # Compared in the column's own type, since -999.9 is another number in float32.
            numbers = np.where(raw.plain == code, reading, numbers)
        if raw.cells:
            self.settle_format(raw)
            read = np.array([self.number(cell, spelling) for cell, spelling in raw.parsed()])
            numbers[raw.rows] = read[raw.codes]
        return numbers

    def number(self, cell: object, spelling: Spelling | None = None) -> float:
        """Do as :meth:`numbers` for one value. Without its spelling, text must be plain."""
        rewritten = self._rewritten(cell)
        if spelling is None or rewritten is not cell:
            number = as_number(rewritten)
            return _plain_limit(cell) if number is None else number
        if self.format.fault(spelling):
            return _UNREADABLE
        number = float(self.format.plain(spelling))
        if spelling.bound:
            return just_beyond(spelling.bound, number)
        return self._numeric_rewrites.get(number, number)

    def refusal(self, cell: object) -> str:
        """Say why a value is not read as a number, and what to do about it."""
        name, text = self.name, _shown(cell)
        spelling = parse_result(text)
        if spelling and (fault := self.format.fault(spelling)):
            return f"{name!r} is {text!r}, {fault}"
        return (
            f"{name!r} holds numbers, but this value is {text!r}. Correct it, or say how to read "
            f"it: as a blank with schema={{'missing': [{text!r}]}} (--missing {text!r}), as a "
            f"number with schema={{'read_as': {{{text!r}: NUMBER}}}} (--read-as "
            f"{text + '=NUMBER'!r}), or as a category with schema={{'categorical': [{name!r}]}} "
            f"(--categorical {name!r})."
        )

    # Categories

    def merged(self, cells: list[Any], codes: Indices, origin: str) -> Cells:
        """Give each category one spelling, which for a new one is its commonest, and warn.

        ``codes`` has each row's position in ``cells``. One value a row is returned.
        """
        counts = Counter[str]()
        for cell, count in zip(cells, np.bincount(codes).tolist(), strict=True):
            if isinstance(cell, str) and not self.is_blank(cell):
                counts[cell] += count
        if merges := self.spellings.learn(commonest_first(counts)):
            warn(f"{origin}: {merge_warning(self.name, merges)}")
        read = (self.spellings.category(cell) if cell in counts else cell for cell in cells)
        return np.fromiter(read, object, len(cells))[codes]

    def refuse_formula_errors(self, cells: list[Any], codes: Indices, place: Place) -> None:
        """Refuse text such as #DIV/0! among some distinct cells, unless the schema names it."""
        for at, cell in enumerate(cells):
            is_error = isinstance(cell, str) and FORMULA_ERROR.fullmatch(cell)
            if is_error and not self.has_rule(cell):
                raise DataError(
                    f"{place(int(np.argmax(codes == at)))}: {self.name!r} is {cell!r}, which is a "
                    "formula's error and no value. Correct it, or declare it a blank with "
                    f"schema={{'missing': [{cell!r}]}} (--missing {cell!r})."
                )

    def _category_codes(self, cells: Cells) -> Floats:
        values, codes = distinct(cells, self.name)
        if not self.closed:
            texts = {cell.strip() for cell in values if isinstance(cell, str)}
            if not (self.declared or texts <= self.spellings.given):
                merged = self.merged(values, codes, "The source's answer")
                values, codes = distinct(merged, self.name)
            given = [cell for cell in values if not self.is_blank(cell)]
            self._all_text &= all(isinstance(cell, str) for cell in given)
            # Sorted, so that the codes do not depend on the order of the cases.
            self._learn(sorted(map(category_text, given)))
            check_category_count(self.name, len(self._codes))
        return np.array([self._code(cell) for cell in values], np.float64)[codes]

    def _learn(self, texts: Sequence[str]) -> None:
        for text in texts:
            if text not in self._codes:
                code = self._codes[text] = len(self._codes)
                key = matching_key(text)  # if two categories share it, it stands for neither
                self._loose_codes[key] = None if key in self._loose_codes else code

    def _code(self, cell: object) -> float:
        if self.is_blank(cell):
            return math.nan
        text = as_text(cell)
        if text not in self._codes:
            text = without_float32_error(text)
        code = self._codes.get(text)
        as_written = self.declared and isinstance(cell, str)
        if code is None and (not as_written or is_reformatted_code(text, self._codes)):
            code = self._loose_codes.get(matching_key(text))
        if code is None and text.lower() not in BLANK_CATEGORIES:
            self.unseen.add(text)
        return self._unseen_code if code is None else float(code)


def _plain_limit(cell: object) -> float:
    """Read text such as <0.01, whose limit has a decimal point if it has any mark."""
    spelling = parse_result(cell) if isinstance(cell, str) else None
    if spelling is None or not spelling.bound or spelling.point is None:
        return _UNREADABLE
    return just_beyond(spelling.bound, float(spelling.point))


def _shown(cell: Any) -> str:
    text = as_text(cell)
    return text if len(text) <= _LONGEST_SHOWN else text[: _LONGEST_SHOWN - 3] + "..."


def check_category_count(name: str, count: int, place: str = "") -> None:
    """Refuse a feature with more categories than the limit."""
    if count > limits.MAX_CATEGORIES:
        raise DataError(
            f"{place}{name!r} has {count:,} categories, and the limit is "
            f"{limits.MAX_CATEGORIES:,}. Merge the rare ones, or leave it out with "
            f"schema={{'ignore': [{name!r}]}} (--ignore {name!r})."
        )


def open_coders(names: Sequence[str], table: Table, schema: Schema) -> list[Coder]:
    """Return coders for training. Only each column's type and spellings are read from the table."""
    coders = []
    for name in names:
        coder = Coder(name, schema, False if name in schema.numeric else None)
        if name in schema.categorical or name in table.declared:
            coder.declare_categorical()
        if coder.categorical is None and name in table.columns:
            coder.categorical = name in table.categorical or coder.guess_type(table[name])
        if coder.categorical and name in table.columns:
            cells = distinct(table[name], name)[0]
            coder.spellings = Spellings(category_text(c) for c in cells if not coder.is_blank(c))
        coders.append(coder)
    return coders
