"""Finding the line that names the columns, and fitting the other lines to it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import attrs

from costfa._base import limits
from costfa._base.messages import warn
from costfa._data.cells import BLANK_WORDS, fold
from costfa._data.censored import parse_result
from costfa._data.names import match_names, name_key
from costfa._data.number_formats import parse_number
from costfa._data.schema import EVERY_COLUMN
from costfa._data.table import column_name
from costfa._io.layout import option
from costfa._io.request import Request, count_known
from costfa._io.sheet import Row
from costfa.errors import DataError

SAMPLE_ROWS = 60
"""How many of a file's first rows are searched for the header."""

_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__")
_RULE = re.compile(r"[-=_`\s]*")


@attrs.frozen
class Header:
    """A file's columns.

    Attributes
    ----------
    origin : str
    line : int
        The header's line; cases start after it.
    cells : list of str
        The header as written.
    positions : dict of str to int
        Each named column's place in a row.
    """

    origin: str
    line: int
    cells: list[str]
    positions: dict[str, int]

    @property
    def unnamed(self) -> list[int]:
        """The places that must stay empty. Those before the first name hold an index."""
        first = min(self.positions.values())
        return [at for at, cell in enumerate(self.cells) if at > first and not cell.strip()]

    def fitted(self, rows: Iterable[Row], request: Request) -> Iterator[Row]:
        """Yield the rows that are cases, each as long as the header."""
        width, unnamed, short_rows = len(self.cells), self.unnamed, request.short_rows
        needed = max(at for at, cell in enumerate(self.cells, 1) if cell.strip())
        blank_lines, warned = list[int](), False
        for line, cells in rows:
            if line <= self.line:
                continue
            if not self.is_case(cells):
                if request.blank_rows and max(len(cells), 1) >= needed and not _filled(cells):
                    blank_lines.append(line)
                continue
            if blank_lines:
                if not warned:
                    warn(
                        f"{self.origin}, line {blank_lines[0]}: an empty row is taken as a case "
                        "with no values, so that later cases keep their positions. If it is no "
                        "case, delete it, or name a column of ids with --id."
                    )
                yield from ((blank, [""] * width) for blank in blank_lines)
                blank_lines, warned = [], True
            if len(cells) != width:
                if "".join(cells[width:]).strip() or (len(cells) < needed and not short_rows):
                    raise self._misfit(line, cells, needed)
                cells = (cells + [""] * width)[:width]
            for at in unnamed:
                if cells[at].strip():
                    raise DataError(
                        f"{self.origin}, line {line}: column {at + 1} holds {cells[at]!r}, but "
                        f"has no name in the header (line {self.line}). Name it or delete it."
                    )
            yield line, cells
        if blank_lines:
            warn(
                f"{self.origin}, line {blank_lines[0]}: the empty rows from here to the end are "
                "ignored. If they are cases, add a column of ids and name it with --id."
            )

    def is_case(self, cells: list[str]) -> bool:
        """Tell a case from an empty line, a ruled line, a comment and the header over again."""
        if cells and cells[0][-1:].isalnum() and cells[0][0] != "#" and cells != self.cells:
            return True  # the usual case, which is worth telling quickly
        if all(map(_RULE.fullmatch, cells)) and all(len(c.strip()) not in (1, 2) for c in cells):
            return False
        if len(self.positions) == 1:
            return True
        return not _is_comment(cells) and (cells != self.cells or _is_numeric(cells))

    def _misfit(self, line: int, cells: list[str], needed: int) -> DataError:
        fix = (
            "The line is cut off, or is a note. Complete it or delete it."
            if len(cells) < needed
            else "Put quotes around a value that holds the delimiter, or name the delimiter, "
            f"as in {option('delimiter', ';')}."
        )
        return DataError(
            f"{self.origin}, line {line}: the header (line {self.line}) has {needed} cells, but "
            f"this line has {len(cells)}. {fix}"
        )


def find_header(origin: str, sample: Sequence[Row], request: Request) -> Header:
    """Pick the header among a file's first rows, skipping titles and notes."""
    rows = [row for row in sample if _filled(row[1])]
    if not rows:
        raise DataError(f"{origin} is empty. It needs a header, then a line for each case.")
    stated = request.layout.header_line
    if stated == 0:
        line, cells = 0, [column_name(at) for at in range(len(rows[0][1]))]
    elif stated is None:
        line, cells = _likeliest(origin, rows[:SAMPLE_ROWS], request)
    else:
        line, cells = next((row for row in rows if row[0] == stated), (stated, []))
    if _has_row_numbers(cells, [row[1] for row in rows if row[0] > line]):
        cells = ["", *cells]
    return Header(origin, line, cells, name_columns(f"{origin}, line {line}", cells, request))


def name_columns(place: str, cells: Sequence[str], request: Request) -> dict[str, int]:
    """Return each named column's position, under the spelling that the caller expects."""
    written = {at: name for at, cell in enumerate(cells) if (name := _tidy(cell))}
    if not written:
        raise DataError(f"{place}: no column has a name. Give the file a header that names them.")
    if len(written) > limits.MAX_COLUMNS:
        raise too_wide(place, len(written))
    positions: dict[str, int] = {}
    for at, name in zip(written, match_names(written.values(), request.known), strict=True):
        if name not in positions:
            positions[name] = at
        elif not request.ignores(name):
            raise DataError(
                f"{place}: the header repeats {name!r}, in columns {positions[name] + 1} and "
                f"{at + 1}. Rename or delete one."
            )
    return positions


def too_wide(place: str, width: int) -> DataError:
    """Return the error for a file with more columns than the limit."""
    return DataError(
        f"{place}: there are {width:,} columns, and the limit is {limits.MAX_COLUMNS:,}. "
        "Keep fewer, with one line for each case."
    )


def _tidy(cell: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(cell.replace("\ufeff", "").split()))
    return "" if _UNNAMED.fullmatch(name) else name


def _likeliest(origin: str, rows: Sequence[Row], request: Request) -> Row:
    keys = request.keys
    usual = Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0][0]
    width = max(_filled(cells) for _, cells in rows if len(cells) <= usual)
    wide = [row for row in rows if not _is_title(row[1], width)] or rows
    matches = [count_known(cells, keys) for _, cells in rows]
    named = rows[matches.index(max(matches))]
    # One known name may be a title's word or a case's category, so it needs a header's looks.
    early = [row for row in wide if row is named or not _is_comment(row[1])][:3]
    if max(matches) > 1 or (max(matches) and named in early and not _is_numeric(named[1])):
        return named
    if width == 1:
        _refuse_unclear_title(origin, rows, request)
    line, cells = wide[0]
    if _is_numeric(cells) and (above := rows[: rows.index(wide[0])]) and _is_names(above[-1][1]):
        return above[-1]  # it is narrower than the cases, and the first of them will say how
    if not cells[0].strip() and len(wide) > 2 and _is_header_under_note(origin, rows, wide):
        return wide[1]
    counted = [cell for cell in cells if cell.strip()]
    by_position = counted[:-1] == [str(at) for at in range(len(counted) - 1)] and len(counted) > 2
    if _is_numeric(cells) and not by_position and keys.isdisjoint(map(name_key, cells)):
        raise DataError(
            f"{origin}, line {line}: this line holds numbers where the columns' names should be. "
            f"Add a header. If this is the header, pass {option('header_line', line)}; if there "
            f"is none, {option('header_line', 0)} names the columns x0, x1 and so on."
        )
    return line, cells


def _is_header_under_note(origin: str, rows: Sequence[Row], wide: Sequence[Row]) -> bool:
    """Tell a note that starts in a later column from a header whose index has no name."""
    (line, cells), (next_line, names), *cases = wide
    words = [c for c in names if parse_number(c) is None and fold(c) not in BLANK_WORDS]
    if len(words) <= _filled(cells):
        return False
    columns = zip(*(case for _, case in cases), strict=False)
    numeric = [at for at, column in enumerate(columns) if _filled(column) and _is_numeric(column)]
    has_title = wide[0] is not rows[0]
    if 0 in numeric or (numeric and has_title):
        return True
    if numeric or has_title:
        raise DataError(
            f"{origin}, line {line}: this may be a note, or a header whose first column has no "
            f"name. If it is a note, pass {option('header_line', next_line)}. If it is the "
            f"header, pass {option('header_line', line)}."
        )
    return False


def _refuse_unclear_title(origin: str, rows: Sequence[Row], request: Request) -> None:
    """In a lone column, a title above a name looks just like a name above a word."""
    (first_line, first), *below = [(line, "".join(cells).strip()) for line, cells in rows]
    values = {*BLANK_WORDS, *request.schema.rewrites(EVERY_COLUMN)}
    below = [(line, text) for line, text in below if fold(text) not in values]
    words = [(line, text) for line, text in below if parse_result(text) is None]
    if words and words == below[: len(words)] and len(below) > 2 * len(words):
        line, text = words[-1]
        raise DataError(
            f"{origin}, line {line}: {text!r} stands between {first!r} and a column of numbers. "
            f"If it is the column's name, pass {option('header_line', line)}. If it is a value, "
            f"pass {option('header_line', first_line)}."
        )


def _filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _is_comment(cells: Sequence[str]) -> bool:
    return cells[0].startswith("# ") and _filled(cells) == 1


def _is_title(cells: Sequence[str], width: int) -> bool:
    filled = _filled(cells)
    if cells[0].startswith("# ") and filled < width:
        return True
    lacks_one_name = filled == width - 1 and _filled(cells[:filled]) < filled
    return filled < width and filled <= max(2, width / 2) and not lacks_one_name


def _is_names(cells: Sequence[str]) -> bool:
    return _filled(cells) > 1 and not _is_numeric(cells)


def _is_numeric(cells: Sequence[str]) -> bool:
    return 2 * sum(parse_number(cell) is not None for cell in cells) >= _filled(cells)


def _has_row_numbers(header: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """R's ``write.table`` gives its first column no cell in the header."""
    return (
        len(rows) > 1
        and all(len(cells) == len(header) + 1 for cells in rows)
        and all(cells[0] == str(at) for at, cells in enumerate(rows, 1))
        and any(cells[-1].strip() for cells in rows)
        and name_key(header[0] if header else "") != "id"
    )
