"""Error costs that differ by case: reading their columns, and sorting cases by them.

Cases whose amounts round to the same point of a geometric grid share a policy, which is the
model's own under that flat error cost. Labels and referrals follow each case's exact amounts.
"""

from collections.abc import Sequence

import numpy as np

from costfa._base.arrays import Floats, Indices
from costfa._base.messages import listing, nearest
from costfa._buying.terms import equal_rows
from costfa._data.codebook import Coder
from costfa._data.schema import Schema
from costfa._data.table import Table
from costfa._prices.price_list import PriceList
from costfa.errors import DataError, SettingError

_STEPS_A_DOUBLING = 2, 1
"""For one column, and for more. Finer steps fit each case closer, and take more policies."""
_RANGE = 2.0**-20, 2.0**50
"""Amounts beyond it share its ends, so that the policies are bounded in number."""


def check_free(columns: Sequence[str], prices: PriceList) -> None:
    """Refuse a column that would have to be bought."""
    if priced := [name for name in columns if name in prices and prices[name].cost]:
        raise SettingError(
            f"error_cost is taken from {listing(priced)}, which has a price. It must be on file "
            "for every case before anything is bought, so price it at 0."
        )


def read_amounts(table: Table, columns: Sequence[str], schema: Schema) -> Floats:
    """Return the columns' values, as cases by columns."""
    amounts = np.empty((len(table), len(columns)))
    for at, name in enumerate(columns):
        if name not in table.columns:
            raise DataError(
                f"error_cost names the column {name!r}, which {table.origin or 'X'} lacks. "
                f"{nearest(name, (*table.names, *table.unread))} It must be on file."
            )
        amounts[:, at] = values = Coder(name, schema, False).encode(table[name], table.place)
        for fault, bad in (("blank", np.isnan(values)), ("negative", values < 0)):
            if bad.any():
                raise DataError(
                    f"error_cost is taken from {name!r}, which is {fault} for {bad.sum():,} of the "
                    f"cases: {'; '.join(map(table.place, np.flatnonzero(bad)[:5]))}. Give each an "
                    "amount of at least 0."
                )
    return amounts


def rounded(amounts: Floats) -> Floats:
    """Return the nearest points of the grid. 0 stays 0."""
    steps = _STEPS_A_DOUBLING[amounts.shape[1] > 1]
    grid = np.exp2(np.rint(np.log2(amounts.clip(*_RANGE)) * steps) / steps)
    return np.where(amounts > 0, grid, 0)


def typical(amounts: Floats) -> tuple[float, ...]:
    """Return the point of the grid that stands for all the cases: that nearest to their mean."""
    return tuple(rounded(amounts.mean(axis=0, keepdims=True))[0].tolist())


def alike(amounts: Floats) -> dict[tuple[float, ...], Indices]:
    """Return the cases at each point of the grid."""
    return equal_rows(rounded(amounts))
