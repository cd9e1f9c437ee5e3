"""Handing a file's columns to their coders, with what only a file knows of how it is written."""

import re
import unicodedata
from collections.abc import Collection
from typing import Any

import attrs
import narwhals as nw
import numpy as np
import pyarrow as pa

from costfa._base.arrays import Cells, Indices, Mask
from costfa._base.messages import listing, warn
from costfa._data.cells import (
    BLANK_CATEGORIES,
    are_codes,
    as_number,
    fold,
    text_or_none,
)
from costfa._data.codebook import Coder, Place
from costfa._data.number_formats import NumberFormat
from costfa._data.raw_column import RawColumn, distinct
from costfa._data.refusals import Refusals
from costfa._data.table import Table, series_cells
from costfa._io.plain_numbers import distinct_text, likelier_mark, split_text
from costfa._io.request import Request
from costfa._io.sheet import Block, Sheet
from costfa.errors import DataError

_DECIMAL_COMMA = re.compile(r"-?[0-9]+,[0-9]+")
_WHOLE_WITH_COMMA = re.compile(r"-?(?:0|[1-9][0-9]*),00?")
_ZERO_FRACTION = re.compile(r"(-?(?:0|[1-9][0-9]*))(?:\.0+)?")


class SheetReader:
    """Turns a sheet's blocks into tables. Types and decimal marks carry over to the next block."""

    def __init__(self, sheet: Sheet, request: Request) -> None:
        self._sheet, self._request = sheet, request
        self._text = {*request.text, *filter(request.ignores, sheet.positions)}
        self._coders: dict[str, Coder] = {}
        for name in filter(request.reads, sheet.positions):
            categorical = request.schema.is_categorical(name)
            if categorical is None:
                categorical = sheet.categorical.get(name)
            coder = Coder(name, request.schema, None if request.mixed else categorical)
            coder.format = NumberFormat(request.layout.decimal)
            self._coders[name] = coder

    def read(self, block: Block) -> Table:
        """Return a block's cases."""
        sheet, request = self._sheet, self._request
        unread = tuple(name for name in sheet.positions if name not in self._coders)
        table = Table({}, len(block), origin=sheet.origin, lines=block.lines, unread=unread)
        cells = {name: as_cells(block.column(sheet.positions[name])) for name in self._coders}
        # Every column is looked at first, since one's numbers may settle another's decimal mark.
        numeric = {}
        for name, coder in self._coders.items():
            if name not in self._text and not coder.categorical:
                numeric[name] = self._look(coder, cells[name])
        self._suggest_marks()
        columns, refusals = {}, Refusals()
        for name, coder in self._coders.items():
            lines = block.cell_lines.get(sheet.positions[name], block.lines)
            place = attrs.evolve(table, lines=lines).place
            if name in self._text:
                columns[name] = self._as_written(coder, cells[name], place)
            elif request.mixed:
                columns[name] = self._with_plain_numbers(coder, numeric[name], place)
            elif coder.categorical:
                columns[name] = self._categories(coder, cells[name], place)
            else:
                with refusals.gathering():
                    columns[name] = _numbers(coder, cells[name], numeric.pop(name), place)
        refusals.raise_if_any()
        worded = frozenset(name for name, each in columns.items() if each.dtype == object)
        declared = {name for name, categorical in sheet.categorical.items() if categorical}
        declared.update(request.text if sheet.verbatim else ())
        coded = {
            name: _coded(coder, cells[name], columns[name])
            for name, coder in self._coders.items()
            if name not in self._text and request.schema.rewrites(name)
        }
        return attrs.evolve(
            table, columns=columns, categorical=worded, declared=worded & declared, coded=coded
        )

    def _look(self, coder: Coder, cells: Any) -> RawColumn:
        """Show a coder its column, so that it has the evidence of its type and its mark."""
        if self._request.mixed:
            values, codes = _distinct(cells, coder.name)
            raw = RawColumn(np.full(len(codes), np.nan), np.arange(len(codes)), values, codes)
        elif isinstance(cells, np.ndarray):
            raw = RawColumn.of(cells, coder.name)
        else:
            raw = split_text(cells, likelier_mark(cells))
        if coder.categorical is None and not self._request.mixed:
            coder.categorical = coder.guess_type(raw)
        coder.settle_format(raw)
        return raw

    def _proved_marks(self) -> set[str]:
        return {mark for coder in self._coders.values() for mark in coder.format.proved}

    def _suggest_marks(self) -> None:
        """Tell each column the marks of the others, or else the custom of the delimiter."""
        proved, delimiter = self._proved_marks(), self._sheet.delimiter
        for coder in self._coders.values():
            suggested = set(proved)
            if delimiter == "," and (not proved or coder.format.has_ambiguous_point):
                suggested.add(".")
            elif delimiter == ";" and not proved:
                suggested = {".", ","}
            coder.format.suggested = suggested

    def _as_written(self, coder: Coder, cells: Any, place: Place) -> Cells:
        texts, codes = distinct_texts(cells, coder.name)
        if not self._request.ignores(coder.name):
            coder.refuse_formula_errors(texts, codes, place)
        return np.array(texts, object)[codes]

    def _with_plain_numbers(self, coder: Coder, raw: RawColumn, place: Place) -> Cells:
        """Return text in which 1.234,5 has become 1234.5, and <0,01 has become <0.01."""
        known = self._request.categories.get(coder.name) or ()
        texts = []
        for at, (cell, spelling) in enumerate(raw.parsed()):
            text = text_or_none(cell)
            if spelling and text not in known:
                if fault := coder.format.fault(spelling):
                    row = int(np.argmax(raw.codes == at))
                    raise DataError(f"{place(row)}: {coder.name!r} is {text!r}, {fault}")
                text = spelling.bound + coder.format.plain(spelling)
            texts.append(text)
        return np.array(texts, object)[raw.codes]

    def _categories(self, coder: Coder, cells: Any, place: Place) -> Cells:
        name, sheet = coder.name, self._sheet
        known = self._request.categories.get(name)
        declared = name in self._request.schema.categorical
        values, codes = _distinct(cells, name)
        texts = [None if coder.is_blank(cell) else text_or_none(cell) for cell in values]
        if not sheet.verbatim:
            # NA is also a name, so a declared column keeps it unless its other values are numbers.
            texts = self._tidied(texts, known or (["NA"] if declared else []))
            texts = [None if coder.is_blank(text) else text for text in texts]
            if declared and known is None:
                texts = _declared_categories(texts, name, sheet.origin)
        new = [None if text in (known or ()) else text for text in texts]
        coder.refuse_formula_errors(new, codes, place)
        if declared or known is not None or sheet.categorical.get(name):
            return np.array(texts, object)[codes]
        return coder.merged(texts, codes, sheet.origin)

    def _tidied(self, texts: list[str | None], known: Collection[str]) -> list[str | None]:
        """Undo how a text file writes blanks, spaces and decimal commas, but keep ``known``."""
        known = set(known)
        blanks = BLANK_CATEGORIES - set(map(fold, known))
        decimal = self._request.layout.decimal
        has_decimal_commas = decimal == "," if decimal else self._proved_marks() == {","}
        comma_number = _DECIMAL_COMMA if has_decimal_commas else _WHOLE_WITH_COMMA

        def tidy(text: str | None) -> str | None:
            if text is None or text in known:
                return text
            text = unicodedata.normalize("NFC", " ".join(text.split()))
            if text.lower() in blanks:
                return None
            return text.replace(",", ".") if comma_number.fullmatch(text) else text

        return [tidy(text) for text in texts]


def _numbers(coder: Coder, cells: Any, raw: RawColumn, place: Place) -> Cells:
    if not isinstance(cells, np.ndarray):
        assumed = likelier_mark(cells)
        if coder.format.mark != assumed and any(assumed in cell for cell in raw.cells):
            raw = split_text(cells, None)  # what looked like a decimal mark may part thousands
    return coder.read_numbers(raw, place)


def _coded(coder: Coder, cells: Any, read: Cells) -> Mask:
    """Mark the cells that were read as blanks because they hold a code for no value."""
    coded = coder.blanks(read)
    if coded.any():
        values, codes = _distinct(cells.take(np.flatnonzero(coded)), coder.name)
        coded[coded] = are_codes(values)[codes]
    return coded


def _declared_categories(texts: list[str | None], name: str, origin: str) -> list[str | None]:
    """Among numeric codes, make NA a blank, and 2.0 into 2 if that merges nothing."""
    like_na = {text for text in texts if text and text.lower() == "na"}
    others = set(filter(None, texts)) - like_na
    if not others or any(as_number(text) is None for text in others):
        if like_na:
            warn(
                f"{origin}: {name!r} is declared categorical, so {listing(sorted(like_na))} is "
                "read as a category. If it stands for no value, pass "
                f"schema={{'missing': {{{name!r}: ['NA']}}}} (--missing {name + '=NA'!r})."
            )
        return texts
    changes: dict[str | None, str | None] = dict.fromkeys(like_na)
    wholes = {found[0]: found[1] for found in filter(None, map(_ZERO_FRACTION.fullmatch, others))}
    if len(set(wholes.values())) == len(others):
        changes.update(wholes.items())
    return [changes.get(text, text) for text in texts]


def as_cells(column: Any) -> Any:
    """Keep a column of text in Arrow, and take any other as a frame's column is taken."""
    if isinstance(column, np.ndarray):
        return column
    if pa.types.is_large_string(column.type):
        return column.fill_null("")
    return series_cells(nw.from_native(pa.chunked_array([column]), series_only=True))


def _distinct(cells: Any, name: str) -> tuple[list[Any], Indices]:
    return distinct(cells, name) if isinstance(cells, np.ndarray) else distinct_text(cells)


def distinct_texts(cells: Any, name: str) -> tuple[list[str | None], Indices]:
    """Return a column's distinct cells as they are written, and each row's position among them."""
    values, codes = _distinct(cells, name)
    return [text_or_none(cell) for cell in values], codes
