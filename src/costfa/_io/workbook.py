"""Excel workbooks: choosing the sheet, and finding its cases."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import attrs
import numpy as np
from openpyxl.utils import get_column_letter

from costfa._base.arrays import Cells
from costfa._base.messages import listing, nearest
from costfa._data.cells import fold
from costfa._io.header import SAMPLE_ROWS, Header, find_header
from costfa._io.layout import option
from costfa._io.opening import Content, damaged
from costfa._io.request import Request, count_known
from costfa._io.sheet import Row, Sheet, row_blocks
from costfa._io.xlsx import Range, StoredNumber, Uncalculated, Workbook, open_workbook
from costfa.errors import DataError


@contextmanager
def workbook_sheet(content: Content, request: Request) -> Iterator[Sheet]:
    """Open the sheet that was named, or else the only one that fits."""
    origin = content.origin
    with open_workbook(content) as book:
        title = _chosen(origin, book, request)
        merged, uncalculated = book.scan(title)
        rows = _merged_down(book.rows(title, uncalculated), merged)
        first = list(itertools.islice(rows, SAMPLE_ROWS + (request.layout.header_line or 0)))
        width = max((len(cells) for _, cells in first), default=0)
        first = [(line, cells + [""] * (width - len(cells))) for line, cells in first]
        header = find_header(origin, first, request)
        _refuse_uncalculated(origin, (header.line, header.cells), header.positions.values())
        cases = _cases(header, itertools.chain(first, rows), merged, request)
        blocks = row_blocks(cases, request.wanted(header.positions), _with_numbers)
        yield Sheet(origin, header.positions, blocks)


def _with_numbers(cells: Sequence[str]) -> Cells:
    """Turn stored numbers back into numbers, so that their decimal mark is never in doubt."""
    values = [cell.number if isinstance(cell, StoredNumber) else cell for cell in cells]
    return np.array(values, object)


def _cases(
    header: Header, rows: Iterable[Row], merged: list[Range], request: Request
) -> Iterator[Row]:
    used = {at for name, at in header.positions.items() if not request.ignores(name)}
    if request.blank_rows:
        rows = _with_empty_rows(rows, len(header.cells), merged)
    cases = header.fitted(rows, attrs.evolve(request, short_rows=True))
    # Only cases are filled across: a merged title would then look like a header.
    for (line, cells), ranges in _with_ranges(cases, merged):
        for each in ranges:
            for at in used.intersection(range(each.left, min(each.right + 1, len(cells)))):
                cells[at] = cells[each.left]
        _refuse_uncalculated(header.origin, (line, cells), used)
        yield line, cells


def _with_ranges(rows: Iterable[Row], merged: list[Range]) -> Iterator[tuple[Row, list[Range]]]:
    """Pair each row with the merged ranges that cross it."""
    waiting, crossing = sorted(merged, reverse=True), list[Range]()
    for line, cells in rows:
        while waiting and waiting[-1].top <= line:
            crossing.append(waiting.pop())
        crossing = [each for each in crossing if each.bottom >= line]
        yield (line, cells), crossing


def _merged_down(rows: Iterable[Row], merged: list[Range]) -> Iterator[Row]:
    """Repeat each merged cell's value in the later rows that it spans."""
    shown: dict[Range, str] = {}
    for (line, cells), ranges in _with_ranges(rows, merged):
        for each in ranges:
            cells += [""] * (each.left + 1 - len(cells))
            if line == each.top:
                shown[each] = cells[each.left]
            cells[each.left] = shown.get(each, "")
        yield line, cells


def _with_empty_rows(rows: Iterable[Row], width: int, merged: list[Range]) -> Iterator[Row]:
    """Put back the empty rows between others, except those that a merged cell spans."""
    bottoms = {each.top: each.bottom for each in sorted(merged, key=lambda each: each.bottom)}
    done = 0
    for line, cells in rows:
        yield from ((empty, [""] * width) for empty in range(done + 1, line))
        yield line, cells
        done = bottoms.get(line, line)


def _refuse_uncalculated(origin: str, row: Row, columns: Iterable[int]) -> None:
    line, cells = row
    if found := [at for at in columns if isinstance(cells[at], Uncalculated)]:
        raise DataError(
            f"{origin}, line {line}: the formula in cell {get_column_letter(min(found) + 1)}{line} "
            "has no saved result, since it was never calculated. Open the workbook in a "
            "spreadsheet program, recalculate it and save it."
        )


def _chosen(origin: str, book: Workbook, request: Request) -> str:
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
