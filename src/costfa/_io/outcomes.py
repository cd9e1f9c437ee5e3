"""Outcomes that are kept in a file of their own, and joined to the cases by id."""

from typing import TypeVar

import attrs
import numpy as np

from costfa._base.arrays import Cells, Indices, Mask
from costfa._base.messages import listing, warn
from costfa._data.cells import text_or_none
from costfa._data.table import Table
from costfa.errors import DataError

T = TypeVar("T", bound=Table)


def outcome_rows(ids: Cells, outcomes: Table, id_column: str) -> Indices:
    """Return each case's row of the outcomes, or -1. Ids are text, and None matches nothing.

    An id may repeat there, if its rows agree. An id of no case gets a warning.
    """
    rows: dict[str, int] = {}
    for row, own in enumerate(outcomes[id_column].tolist()):
        if own is None:
            raise DataError(
                f"{outcomes.place(row)}: this outcome has no id in {id_column!r}. Give it one, or "
                "delete the line."
            )
        first = rows.setdefault(own, row)
        if first != row:
            _check_agree(outcomes, first, row, own)
    found = np.array([rows.get(own, -1) for own in ids.tolist()], np.intp)
    unknown = np.setdiff1d(np.fromiter(rows.values(), np.intp), found)
    origin = outcomes.origin or "the outcomes"
    if len(unknown) == len(rows):
        raise DataError(
            f"No id in {origin} ({listing(rows, 3) or 'it has none'}) is that of a case "
            f"({listing(filter(None, ids[:3])) or 'they have none'}). Write the ids alike in both."
        )
    if len(unknown):
        warn(
            f"No case has {len(unknown):,} of the ids in {origin}, so their outcomes are ignored: "
            f"{listing(outcomes[id_column][unknown], 5)}."
        )
    return found


def cells_at(cells: Cells, rows: Indices) -> Cells:
    """Return a column of the outcomes by case. The row -1 gives a blank."""
    blank = np.array([np.nan if cells.dtype.kind == "f" else None])
    return np.append(cells, blank)[rows]


def _check_agree(outcomes: Table, first: int, row: int, own: str) -> None:
    for name, cells in outcomes.columns.items():
        if repr(cells[first]) != repr(cells[row]):
            raise DataError(
                f"{outcomes.place(row)}: the id {own!r} has another {name!r} than at "
                f"{outcomes.place(first)}. Keep the right one."
            )


def with_outcomes(cases: T, outcomes: Table, id_column: str, is_row_number: Mask) -> T:
    """Add the other columns of some outcomes to the cases. A case without a row gets blanks.

    So does one whose id ``is_row_number``. An outcome that would fall on such a case is refused.
    """
    outcomes = outcomes.spelt_as([id_column])
    ids = [text_or_none(cell) for cell in outcomes[id_column].tolist()]
    columns = {**outcomes.columns, id_column: np.array(ids, object)}
    outcomes = attrs.evolve(outcomes, columns=columns)
    own_ids = cases[id_column].copy()
    own_ids[is_row_number] = None
    row_numbers = set(cases[id_column][is_row_number]).difference(own_ids)
    if is_row_number.all() or not row_numbers.isdisjoint(ids):
        raise DataError(
            f"{is_row_number.sum():,} cases of {cases.origin} were logged without ids, under their "
            "row numbers, so outcomes cannot be joined to them. Log the cases with their own ids: "
            "costfa predict --id COL, or decide(ids=...)."
        )
    rows, added = outcome_rows(own_ids, outcomes, id_column), {}
    for name in outcomes.drop(id_column):
        if name in cases.columns:
            raise DataError(
                f"Both {cases.origin} and {outcomes.origin or 'the outcomes'} have the column "
                f"{name!r}. Rename or delete it in the outcomes."
            )
        added[name] = cells_at(outcomes[name], rows)
    return attrs.evolve(cases, columns={**cases.columns, **added})
