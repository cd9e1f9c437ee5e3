"""Excel workbooks: choosing the sheet, and writing its cells as text."""

import datetime
import itertools
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL

from costfa._data import limits
from costfa._data.cells import fold
from costfa._data.files.header import SAMPLE_ROWS, find_header
from costfa._data.files.layout import option
from costfa._data.files.opening import Content, damaged
from costfa._data.files.request import Request, count_known
from costfa._data.files.sheet import Exact, Row, Sheet, row_blocks
from costfa._data.messages import listing, nearest
from costfa.errors import DataError

# openpyxl has no error of its own: a damaged part fails wherever it is first used.
_FAULTS = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, SyntaxError, RuntimeError),
    *(LookupError, ValueError, TypeError, AttributeError, ArithmeticError),
)
_LAST_ROW = 2**20
_PADDED = re.compile(r"00+")


@contextmanager
def workbook_sheet(content: Content, request: Request) -> Iterator[Sheet]:
    """Open the sheet that was named, or else the only one that fits."""
    origin = content.origin
    with ExitStack() as stack:
        book = _Workbook(content, stack)
        rows = book.rows(_chosen(origin, book, request))
        first = list(itertools.islice(rows, SAMPLE_ROWS + (request.layout.header_line or 0)))
        width = max((len(cells) for _, cells in first), default=0)
        first = [(line, cells + [""] * (width - len(cells))) for line, cells in first]
        header = find_header(origin, first, request)
        cases = header.fitted(itertools.chain(first, rows), short_rows=True)
        yield Sheet(origin, header.positions, row_blocks(cases))


class _Workbook:
    def __init__(self, content: Content, stack: ExitStack) -> None:
        self._content, self._stack = content, stack
        with self._guarded():
            self._check_archive()
            self._values = self._load(formulas=False)
            sheets = self._values.worksheets
            self.titles: list[str] = [sheet.title for sheet in sheets]
            self.visible = [sheet.title for sheet in sheets if sheet.sheet_state == "visible"]

    def rows(self, title: str) -> Iterator[Row]:
        """Yield the rows that are not empty."""
        rows, formulas = self._raw_rows(self._values, title), None
        for line, cells in rows:
            # A formula that was never worked out has no value, just like a formatted blank.
            if blanks := [at for at, cell in enumerate(cells) if _may_be_formula(cell)]:
                if formulas is None:
                    with self._guarded():
                        formulas = self._raw_rows(self._load(formulas=True), title)
                written = next(row for at, row in formulas if at == line)
                if unsolved := [written[at] for at in blanks if written[at].data_type == "f"]:
                    raise DataError(
                        f"{self._content.origin}, line {line}: the formula in cell "
                        f"{unsolved[0].coordinate} has no saved result. Open the workbook in a "
                        "spreadsheet program and save it."
                    )
            with self._guarded(quiet=False):
                texts = list(map(_text, cells))
            while texts and not texts[-1].strip():
                texts.pop()
            if texts:
                yield line, texts

    def _raw_rows(self, book: Any, title: str) -> Iterator[tuple[int, Any]]:
        sheet = book[title]
        sheet.reset_dimensions()  # some programs state a wrong size, which would cut the table
        source = sheet.iter_rows()
        self._stack.callback(getattr(source, "close", tuple))
        rows = enumerate(itertools.islice(source, _LAST_ROW), 1)
        while True:
            with self._guarded():
                batch = list(itertools.islice(rows, SAMPLE_ROWS))
            if not batch:
                return
            yield from batch

    def _load(self, *, formulas: bool) -> Any:
        stream = self._content.rewound()
        book = openpyxl.load_workbook(
            stream, read_only=True, data_only=not formulas, keep_links=False
        )
        self._stack.callback(book.close)
        return book

    def _check_archive(self) -> None:
        origin = self._content.origin
        with zipfile.ZipFile(self._content.rewound()) as archive:
            members = archive.infolist()
        if not any(re.fullmatch(r"xl/workbook\d*\.xml", each.filename) for each in members):
            raise DataError(
                f"{origin} is a zip archive, but not an xlsx workbook. Unpack it, or save the "
                "table as xlsx or CSV."
            )
        if (size := sum(each.file_size for each in members)) > limits.MAX_WORKBOOK_BYTES:
            raise DataError(
                f"{origin} unpacks to {size / 1e9:.1f} GB, and the limit for a workbook is "
                f"{limits.MAX_WORKBOOK_BYTES / 1e9:g} GB. Save the sheet as CSV."
            )

    @contextmanager
    def _guarded(self, *, quiet: bool = True) -> Iterator[None]:
        with ExitStack() as stack:
            if quiet:  # openpyxl warns of styles and extensions, which are no concern of a table
                stack.enter_context(warnings.catch_warnings(action="ignore", category=UserWarning))
            try:
                yield
            except DataError:
                raise
            except _FAULTS as error:
                raise damaged(self._content.origin, "workbook") from error


def _chosen(origin: str, book: _Workbook, request: Request) -> str:
    titles, wanted = book.titles, request.layout.sheet
    if not titles:
        raise damaged(origin, "workbook")
    if wanted is not None:
        names = {str(at): title for at, title in enumerate(titles, 1)}
        if isinstance(wanted, str):
            names |= {fold(title): title for title in titles}
        if fold(str(wanted)) not in names:
            raise DataError(f"{origin} has no sheet {wanted!r}. {nearest(wanted, titles)}")
        return names[fold(str(wanted))]
    if len(candidates := book.visible or titles) == 1:
        return candidates[0]
    scores = {title: _score(book.rows(title), request.keys) for title in candidates}
    best = [title for title, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and any(scores[best[0]]):
        unmet = request.known and not scores[best[0]][0]
        raise DataError(
            f"{origin} has tables on the sheets {listing(best)}"
            + (f", and none has any of the columns {listing(request.known)}" if unmet else "")
            + ". Name the sheet to read, as in "
            f"{option('sheet', best[0])}."
        )
    return best[0]


def _score(rows: Iterator[Row], keys: frozenset[str]) -> tuple[int, bool, bool]:
    """Rank a sheet by the known names in one row, then by being a table, then by holding text."""
    sample = [cells for _, cells in itertools.islice(rows, SAMPLE_ROWS)]
    known = max((count_known(cells, keys) for cells in sample), default=0)
    return known, sum(sum(map(bool, cells)) > 1 for cells in sample) > 1, bool(sample)


def _may_be_formula(cell: Any) -> bool:
    return cell is not EMPTY_CELL and cell.value is None and cell.data_type == "n"


def _text(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int) and value >= 0 and _PADDED.fullmatch(cell.number_format):
        return str(value).zfill(len(cell.number_format))  # an id that is shown as 007
    if isinstance(value, int | float):
        return Exact.of(value)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(value)
