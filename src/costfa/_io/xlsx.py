"""The cells of an xlsx file, as text.

The XML is read here, with openpyxl's public helpers for text, dates and formats. No library's own
reader will do. openpyxl's ``load_workbook`` refuses Strict Open XML and any style or page setting
that it does not know, and hides merged ranges when it streams. python-calamine turns an error such
as #DIV/0! into a blank.
"""

import functools
import re
import zipfile
import zlib
from collections.abc import Container, Iterator
from contextlib import contextmanager
from typing import NamedTuple
from xml.etree.ElementTree import Element, iterparse

from openpyxl.cell.text import Text
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils import column_index_from_string, range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel
from openpyxl.xml.constants import SHEET_MAIN_NS

from costfa._base import limits
from costfa._io.opening import Content, damaged_on
from costfa._io.sheet import Row
from costfa.errors import DataError

# openpyxl has no error of its own: a damaged part fails wherever it is first used.
_FAULTS = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, SyntaxError, RuntimeError),
    *(LookupError, ValueError, TypeError, AttributeError, ArithmeticError),
)
_STRICT_NS = "http://purl.oclc.org/ooxml/spreadsheetml/main"
_FORMULA, _VALUE, _INLINE_TEXT = (f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("f", "v", "is"))
_LAST_ROW = 2**20
_PADDED = re.compile(r"00+")
_ESCAPE = re.compile(r"_x(00[0-9A-Fa-f]{2})_")
_TRUE = ("1", "true")
_is_date_format = functools.lru_cache(is_date_format)  # it is asked of every number


class StoredNumber(str):
    """The text of a cell that holds a number."""

    __slots__ = ()

    @property
    def number(self) -> int | float:
        """Its value. A whole number stays exact, since it may be a long id."""
        return int(self) if self.lstrip("-").isdigit() else float(self)


class Uncalculated(str):
    """Stands in for a formula that has no result."""

    __slots__ = ()


class Range(NamedTuple):
    """Merged cells. Rows count from 1 and columns from 0, and the ends are included."""

    top: int
    bottom: int
    left: int
    right: int


class Workbook:
    """An open xlsx file.

    Attributes
    ----------
    titles, visible : list of str
        The names of all worksheets, and of those that are not hidden.
    """

    def __init__(self, origin: str, archive: zipfile.ZipFile, main: str) -> None:
        self._origin, self._archive = origin, archive
        links = list(get_dependents(archive, get_rels_path(main)))
        worksheets = {link.Id: link.target for link in links if link.Type.endswith("/worksheet")}
        (book,) = self._elements(main, "workbook")
        self._parts: dict[str, str] = {}
        self.visible: list[str] = []
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
            if link in worksheets:
                self._parts[title := _unescaped(sheet.attrib["name"])] = worksheets[link]
                self.visible += [title] if sheet.get("state", "visible") == "visible" else []
        self.titles = list(self._parts)
        settings = {key: value for child in book for key, value in child.items()}
        self._asks_to_calculate = settings.get("fullCalcOnLoad") in _TRUE
        self._epoch = MAC_EPOCH if settings.get("date1904") in _TRUE else WINDOWS_EPOCH
        self._strings: list[str] = []
        self._formats: dict[int, str] = {}
        for part in archive.namelist():
            kind = next((link.Type for link in links if link.target == part), part)
            if kind.endswith(("/sharedStrings", "xl/sharedStrings.xml")):
                self._strings = [Text.from_tree(s).content for s in self._elements(part, "si")]
            elif kind.endswith(("/styles", "xl/styles.xml")):
                self._formats = _number_formats(*self._elements(part, "styleSheet"))

    def scan(self, title: str) -> tuple[list[Range], set[int]]:
        """Return a sheet's merged ranges, and the columns whose formulas hold a placeholder.

        A program that cannot calculate stores 0 for every formula, and asks for a calculation
        when the file is opened.
        """
        merged: list[Range] = []
        has_result: dict[int, bool] = {}
        with damaged_on(_FAULTS, self._origin, "workbook"):
            for element in self._elements(self._parts[title], "row", "mergeCell"):
                if "ref" in element.attrib:
                    left, top, right, bottom = range_boundaries(element.attrib["ref"])
                    merged.append(Range(top or 1, bottom or _LAST_ROW, left - 1, right - 1))
                elif self._asks_to_calculate and element.find(f"*/{_FORMULA}") is not None:
                    for at, cell in _placed(element):
                        if cell.find(_FORMULA) is not None:
                            stored = cell.findtext(_VALUE) not in (None, "", "0", "0.0")
                            has_result[at] = has_result.get(at, False) or stored
        return merged, {at for at, stored in has_result.items() if not stored}

    def rows(self, title: str, uncalculated: Container[int] = ()) -> Iterator[Row]:
        """Yield the rows that are not empty. ``uncalculated`` are columns, from :meth:`scan`."""
        line = 0
        with damaged_on(_FAULTS, self._origin, "workbook"):
            for row in self._elements(self._parts[title], "row"):
                line = int(float(row.get("r", line + 1)))
                texts = {}
                for at, cell in _placed(row):
                    text = self._text(cell)
                    is_formula = cell.find(_FORMULA) is not None and not _is_empty_text(cell)
                    if is_formula and (at in uncalculated or not text):
                        text = Uncalculated("0")
                    if text.strip():
                        texts[at] = text
                if texts and line <= _LAST_ROW:
                    yield line, [texts.get(at, "") for at in range(max(texts) + 1)]

    def _text(self, cell: Element) -> str:
        kind, value = cell.get("t", "n"), cell.findtext(_VALUE) or ""
        if kind == "inlineStr":
            inline = cell.find(_INLINE_TEXT)
            value = "" if inline is None else Text.from_tree(inline).content
        elif not value:
            return ""
        elif kind == "n":
            return self._number(value, self._formats.get(int(cell.get("s") or 0), ""))
        elif kind == "b":
            return "TRUE" if value in _TRUE else "FALSE"
        elif kind == "s":
            value = self._strings[int(value)]
        return _unescaped(value).replace("\r\n", "\n")

    def _number(self, value: str, number_format: str) -> str:
        """Write a number as its format shows it, if that makes it a date or a padded id."""
        number = StoredNumber(value).number
        if _PADDED.fullmatch(number_format) and value.isdigit():
            return value.zfill(len(number_format))
        if not _is_date_format(number_format):
            return StoredNumber(repr(number).removesuffix(".0"))
        try:
            moment = from_excel(number, self._epoch, is_timedelta_format(number_format))
        except (OverflowError, ValueError):
            return "#VALUE!"
        return str(moment).removesuffix(" 00:00:00")

    def _elements(self, part: str, *names: str) -> Iterator[Element]:
        """Stream some of a part's elements, in the namespace that openpyxl expects."""
        wanted = {f"{{{SHEET_MAIN_NS}}}{name}" for name in names}
        with self._archive.open(part) as stream:
            for _, element in iterparse(stream):
                element.tag = element.tag.replace(_STRICT_NS, SHEET_MAIN_NS)
                if element.tag in wanted:
                    yield element
                    if element.tag.endswith(("}row", "}si")):
                        element.clear()
                elif element.tag.endswith("}rPr"):  # the font of some letters of a text
                    element.clear()


@contextmanager
def open_workbook(content: Content) -> Iterator[Workbook]:
    """Open a zip archive as a workbook."""
    origin = content.origin
    with damaged_on(_FAULTS, origin, "workbook"):
        archive = zipfile.ZipFile(content.rewound())
    with archive:
        main = [name for name in archive.namelist() if re.fullmatch(r"xl/workbook\d*\.xml", name)]
        if not main:
            raise DataError(
                f"{origin} is a zip archive, but not an xlsx workbook. Unpack it, or save the "
                "table as xlsx or CSV."
            )
        if (size := sum(each.file_size for each in archive.infolist())) > limits.MAX_WORKBOOK_BYTES:
            raise DataError(
                f"{origin} unpacks to {size / 1e9:.1f} GB, and the limit for a workbook is "
                f"{limits.MAX_WORKBOOK_BYTES / 1e9:g} GB. Save the sheet as CSV."
            )
        with damaged_on(_FAULTS, origin, "workbook"):
            book = Workbook(origin, archive, main[0])
        yield book


def _number_formats(styles: Element) -> dict[int, str]:
    """Return each cell style's number format, which is all of a style that changes a value."""
    codes = {str(number): code for number, code in BUILTIN_FORMATS.items()}
    for custom in styles.iterfind("{*}numFmts/{*}numFmt"):
        codes[custom.get("numFmtId", "")] = custom.get("formatCode", "")
    used = (style.get("numFmtId", "0") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {at: codes.get(number, "") for at, number in enumerate(used)}


def _placed(row: Element) -> Iterator[tuple[int, Element]]:
    """Yield each cell with its column, from 0. A cell with no address follows the last one."""
    at = -1
    for cell in row.iterfind("{*}c"):
        letters = cell.get("r", "").rstrip("0123456789")
        at = column_index_from_string(letters) - 1 if letters else at + 1
        yield at, cell


def _is_empty_text(cell: Element) -> bool:
    return cell.get("t") == "str" and cell.findtext(_VALUE) == ""


def _unescaped(text: str) -> str:
    """Decode the escapes, such as _x000D_, that stand for characters which XML cannot hold."""
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
