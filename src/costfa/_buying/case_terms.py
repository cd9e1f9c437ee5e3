"""Reading cases' rules and prices from a table, and sorting the cases into kinds."""

from collections.abc import Mapping

import numpy as np

from costfa._base.arrays import Cells, Floats, Mask
from costfa._base.messages import nearest
from costfa._buying.exact_tariff import ExactTariff
from costfa._buying.terms import CaseTerms
from costfa._data.cells import as_text, fold
from costfa._data.codebook import Coder
from costfa._data.schema import Schema
from costfa._data.table import Table
from costfa._prices.terms import YES_NO
from costfa.errors import DataError

Levels = Mapping[str, Floats]
"""For each column that held only a few prices in training, those prices."""

_MOST_LEVELS = 8
"""A column with so few prices has a kind for each. More fit each case closer, and take longer."""
_STEPS_A_DOUBLING = 2, 1
"""Of other prices' kinds: with one column of them, and with more. The same trade-off holds."""


def read_case_terms(
    table: Table, tariff: ExactTariff, schema: Schema, levels: Levels | None = None
) -> CaseTerms:
    """Read the columns that the terms name. Without ``levels``, these cases set them."""
    terms = tariff.terms
    if not terms.columns:
        return CaseTerms.none(len(table))
    exact = np.empty((len(table), len(terms.columns)))
    for at, name in enumerate(terms.columns):
        subject = "A rule in the price list" if name in terms.flags else "A price"
        if name not in table.columns:
            raise DataError(
                f"{subject} is taken from the column {name!r}, which {table.origin or 'X'} lacks. "
                f"{nearest(name, (*table.names, *table.unread))} It must be on file."
            )
        if name in terms.flags:
            exact[:, at] = _flags(table, name, schema)
        else:
            exact[:, at] = _prices(table, name, schema, tariff.highest_own_price)
    return in_kinds(exact, tariff, levels_of(exact, tariff) if levels is None else levels)


def levels_of(exact: Floats, tariff: ExactTariff) -> Levels:
    """Return the prices of the columns that hold few."""
    distinct = {name: np.unique(each) for name, each in tariff.terms.prices_of(exact).items()}
    return {name: each for name, each in distinct.items() if len(each) <= _MOST_LEVELS}


def in_kinds(exact: Floats, tariff: ExactTariff, levels: Levels) -> CaseTerms:
    """Round each price that is no level, on a geometric grid through the usual price.

    Under ``max_cost`` it is rounded up, so that whatever a kind's policy orders fits.
    """
    terms, rounded = tariff.terms, exact.copy()
    steps = _STEPS_A_DOUBLING[0 if len(terms.usual) - len(levels) <= 1 else 1]
    for at, (name, usual) in enumerate(terms.usual.items(), start=len(terms.flags)):
        own, slight = exact[:, at], terms.slight[name]
        doublings = np.log2((own + slight) / (usual + slight))
        if tariff.max_cost is None:
            doublings = np.rint(doublings * steps) / steps
        else:
            doublings = np.ceil(doublings * 2 * steps) / (2 * steps)
        grid = np.maximum(usual + (usual + slight) * (np.exp2(doublings) - 1), 0)
        rounded[:, at] = np.where(np.isin(own, levels.get(name, ())), own, grid)
    return CaseTerms(exact, rounded)


def _flags(table: Table, name: str, schema: Schema) -> Floats:
    cells, subject = table[name], f"A rule in the price list is taken from {name!r}"
    fix = "Give each case true or false, yes or no, or 1 or 0."
    _refuse(table, Coder(name, schema).blanks(cells), f"{subject}, which is blank", fix)
    flags = cells.astype(np.float64) if cells.dtype.kind in "biuf" else _read_words(cells)
    unreadable = (flags != 0) & (flags != 1)
    if unreadable.any():
        example = as_text(cells[unreadable][0])
        _refuse(table, unreadable, f"{subject}, which has values such as {example!r}", fix)
    return flags


def _read_words(cells: Cells) -> Floats:
    listed = cells.tolist()
    read = {cell: YES_NO.get(fold(str(cell)).removesuffix(".0"), np.nan) for cell in set(listed)}
    return np.array(list(map(read.__getitem__, listed)), np.float64)


def _prices(table: Table, name: str, schema: Schema, highest: float) -> Floats:
    prices = Coder(name, schema, False).encode(table[name], table.place)
    subject, fix = f"A price is taken from {name!r}", f"Give each a number from 0 to {highest:.3g}."
    _refuse(table, np.isnan(prices), f"{subject}, which is blank", fix)
    _refuse(table, (prices < 0) | (prices > highest), f"{subject}, which is out of range", fix)
    return prices


def _refuse(table: Table, bad: Mask, fault: str, fix: str) -> None:
    if bad.any():
        places = "; ".join(map(table.place, np.flatnonzero(bad)[:5]))
        raise DataError(f"{fault} for {bad.sum():,} of the cases: {places}. {fix}")
