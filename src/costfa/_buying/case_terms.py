"""Reading cases' rules and prices from a table, and sorting the cases into kinds."""

from collections.abc import Mapping

import attrs
import numpy as np

from costfa._base.arrays import Cells, Floats, Mask
from costfa._base.messages import nearest
from costfa._buying.exact_tariff import ExactTariff
from costfa._buying.terms import CaseTerms, equal_rows
from costfa._data.cells import as_text, fold
from costfa._data.codebook import Coder
from costfa._data.schema import Schema
from costfa._data.table import Table
from costfa._prices.terms import YES_NO
from costfa.errors import DataError

_MOST_LEVELS = 8
"""A column with so few prices has a kind for each. More fit each case closer, and take longer."""
_STEPS_A_DOUBLING, _MOST_PRICE_KINDS = (2.0, 1.0, 1 / 2, 1 / 3), 24
"""Other prices take the finest steps that give so many kinds. The same trade-off holds."""


@attrs.frozen(eq=False)
class PriceGrid:
    """How cases' prices are rounded to those of their kinds.

    Attributes
    ----------
    levels : mapping of str to ndarray
        For each column that held only a few prices in training, those. They are not rounded.
    steps : float
        To a doubling, on a geometric grid through the usual price.
    """

    levels: Mapping[str, Floats] = attrs.Factory(dict)
    steps: float = _STEPS_A_DOUBLING[0]

    @classmethod
    def of(cls, exact: Floats, tariff: ExactTariff) -> "PriceGrid":
        """Return the grid that suits some cases."""
        distinct = {name: np.unique(each) for name, each in tariff.terms.prices_of(exact).items()}
        levels = {name: each for name, each in distinct.items() if len(each) <= _MOST_LEVELS}
        for steps in _STEPS_A_DOUBLING:
            prices = cls(levels, steps)._rounded(exact, tariff, np.rint)[
                :, len(tariff.terms.flags) :
            ]
            if len(levels) == len(distinct) or len(equal_rows(prices)) <= _MOST_PRICE_KINDS:
                break
        # Rounding up overstates every price, so it is not done coarsely.
        return cls(levels, steps if tariff.max_cost is None else 2 * max(steps, 1))

    def kinds(self, exact: Floats, tariff: ExactTariff) -> CaseTerms:
        """Round some cases' prices: up under ``max_cost``, so that what a kind orders fits."""
        rounding = np.rint if tariff.max_cost is None else np.ceil
        return CaseTerms(exact, self._rounded(exact, tariff, rounding))

    def _rounded(self, exact: Floats, tariff: ExactTariff, rounding: np.ufunc) -> Floats:
        terms, rounded = tariff.terms, exact.copy()
        for at, (name, usual) in enumerate(terms.usual.items(), start=len(terms.flags)):
            own, slight = exact[:, at], terms.slight[name]
            steps = rounding(np.log2((own + slight) / (usual + slight)) * self.steps)
            point = np.maximum(usual + (usual + slight) * (np.exp2(steps / self.steps) - 1), 0)
            rounded[:, at] = np.where(np.isin(own, self.levels.get(name, ())), own, point)
        return rounded


def read_case_terms(
    table: Table, tariff: ExactTariff, schema: Schema, grid: PriceGrid | None = None
) -> CaseTerms:
    """Read the columns that the terms name. Without a ``grid``, these cases set it."""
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
    return (grid or PriceGrid.of(exact, tariff)).kinds(exact, tariff)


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
