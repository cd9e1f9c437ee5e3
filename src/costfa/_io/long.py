"""Spreading a long table's cells out as a wide one's, which are then read like any others."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import pyarrow as pa

from costfa._base import limits
from costfa._base.arrays import Indices
from costfa._base.messages import listing, nearest, warn
from costfa._data.cells import is_blank
from costfa._data.table import Table
from costfa._io.columns import SheetReader
from costfa._io.long_form import LongForm
from costfa._io.long_rows import BLANK, Keys, LongRows
from costfa._io.request import Request
from costfa._io.sheet import Block, Sheet
from costfa.errors import DataError

_NO_ROW = -1
_MOST_LISTED = 30  # tests in a warning: a laboratory has hundreds


def read_long(sheet: Sheet, block: Block, request: Request, form: LongForm) -> Table:
    """Return a row for each case, with the cases' own columns and a column for each test."""
    for name in form.columns:
        if name not in sheet.positions:
            hint = nearest(name, sheet.positions)
            raise DataError(f"{sheet.origin} has no column {name!r}. {hint}")
    if block.ends_in_total and is_blank(block.last_cell(sheet.positions[form.test])):
        block = block[:-1]
    rows = LongRows(sheet, block, form, request.known)
    tests = _test_rows(sheet, rows, request, form)
    own = _case_rows(sheet, rows, request, form)
    for name in own.keys() & tests.keys():
        raise DataError(f"{sheet.origin}: {name!r} is both a column and a test. Rename one.")
    sources = own | tests
    sought = [name for name in request.only or () if name not in request.text]
    if sought and rows.tests.texts and not sources.keys() & sought:
        raise DataError(
            f"{sheet.origin} has none of {listing(sought)}. Its tests, in {form.test!r}, are "
            f"{listing(rows.tests.texts)}. Name the column that holds those names or codes."
        )
    # In the caller's order, so that the order of the rows cannot change a model.
    names = [name for name in dict.fromkeys([*(request.only or ()), *sources]) if name in sources]
    columns, lines = {}, {}
    for at, name in enumerate(names):
        columns[at] = _taken(rows.values if name in tests else rows.cells(name), sources[name])
        lines[at] = block.lines[sources[name]]
    wide = attrs.evolve(
        sheet,
        positions={name: at for at, name in enumerate(names)},
        categorical={name: kind for name, kind in sheet.categorical.items() if name in own},
    )
    cases = Block(block.lines[own[form.id]], columns, cell_lines=lines)
    only = None if request.only is None else (*request.only, form.id)
    request = attrs.evolve(request, long=None, text=(*request.text, form.id), only=only)
    table = SheetReader(wide, request).read(cases)
    unread = [name for name in (*sheet.positions, *rows.tests.texts) if name not in sources]
    return attrs.evolve(
        table,
        unread=tuple(unread),
        not_ordered=frozenset(tests),
        coded={**table.coded, **{name: source != _NO_ROW for name, source in tests.items()}},
    )


def warn_of_left_out(origin: str | None, tests: Sequence[str]) -> None:
    """List the tests that have no price, or that a caller did not ask for."""
    if tests:
        warn(
            f"{origin}: these tests are not in the price list, or not asked for, and are left "
            f"out: {listing(tests, _MOST_LISTED)}."
        )


def _test_rows(
    sheet: Sheet, rows: LongRows, request: Request, form: LongForm
) -> dict[str, Indices]:
    """Return, for each test that is read, the row of each case's result."""
    names, known = rows.tests.texts, set(request.known)
    if request.only is None:
        read = [name for name in names if name in request.asked_for or not request.ignores(name)]
    else:
        read = [name for name in names if name in request.only]
        warn_of_left_out(sheet.origin, [name for name in names if name not in known])
    if len(read) > limits.MAX_COLUMNS:
        raise DataError(
            f"{sheet.origin}: {form.test!r} names {len(read):,} tests, and the limit is "
            f"{limits.MAX_COLUMNS:,}. Give the column of tests first, and then that of values."
        )
    columns = {name: at for at, name in enumerate(read)}
    column = np.array([*(columns.get(name, BLANK) for name in names), BLANK])[rows.tests.codes]
    used = np.flatnonzero(column != BLANK)
    for name in sheet.positions:
        if request.holds_units(name):
            rows.check_units(used, name)
    kept = rows.one_of_each(used)
    _warn_of_empty(rows, np.sort(kept[~rows.has_value[kept]]))
    sources = np.full((len(read), len(rows.cases.texts)), _NO_ROW)
    sources[column[kept], rows.cases.codes[kept]] = kept
    return dict(zip(read, sources, strict=True))


def _warn_of_empty(rows: LongRows, empty: Indices) -> None:
    if len(empty):
        codes, counts = np.unique(rows.tests.codes[empty], return_counts=True)
        tests = [rows.tests.texts[code] for code in codes[np.argsort(-counts, kind="stable")]]
        warn(
            f"{rows.place(empty[0])}: {len(empty):,} results of {listing(tests)}, from this line "
            "on, have no value. They count as ordered and empty. If another column holds them, "
            "name it too (--long TEST,VALUE,OTHER). If they were cancelled, delete their rows."
        )


def _case_rows(
    sheet: Sheet, rows: LongRows, request: Request, form: LongForm
) -> dict[str, Indices]:
    """Return, for each column that describes whole cases, the row of each case's value."""
    cases = rows.cases
    in_a_case = np.flatnonzero(cases.given)
    firsts = in_a_case[np.unique(cases.codes[in_a_case], return_index=True)[1]]
    found, varying = {form.id: firsts}, []
    for name in filter(request.reads, sheet.positions):
        is_asked_for = name in request.asked_for
        is_time = name in form.times and not is_asked_for
        if is_time or request.holds_units(name) or name in (form.id, form.test, *form.values):
            continue
        keys = rows.keys(name).spelt_as()
        if is_asked_for:
            found[name] = _filled_rows(rows, keys, name)
        elif (keys.codes[in_a_case] == keys.codes[firsts][cases.codes[in_a_case]]).all():
            found[name] = firsts
        elif not request.ignores(name):
            varying.append(name)
    if varying:
        warn(
            f"{sheet.origin}: these columns differ among the rows of one case, and are left out: "
            f"{listing(varying)}."
        )
    return found


def _filled_rows(rows: LongRows, keys: Keys, name: str) -> Indices:
    """Return each case's first row that has a value in a column. Its others must agree."""
    cases = rows.cases
    filled = np.flatnonzero(cases.given & keys.given)
    having, firsts = np.unique(cases.codes[filled], return_index=True)
    source = np.full(len(cases.texts), _NO_ROW)
    source[having] = filled[firsts]
    differing = filled[keys.codes[filled] != keys.codes[source[cases.codes[filled]]]]
    if len(differing):
        row = differing[0]
        first = source[cases.codes[row]]
        raise DataError(
            f"{rows.place(row)}: the case {cases.text(row)!r} has {name!r} {keys.text(row)!r}, but "
            f"{keys.text(first)!r} at {rows.place(first)}. A case has one value of it. Correct "
            "one, or take for the id a column that tells those rows apart."
        )
    return source


def _taken(cells: Any, rows: Indices) -> Any:
    """Return the cells of some rows, and a blank where there is none."""
    if isinstance(cells, np.ndarray):
        taken = cells[rows]
        taken[rows == _NO_ROW] = None
        return taken
    return cells.take(pa.array(rows, mask=rows == _NO_ROW))
