"""Matching a table's columns to the price list, and later to a trained model."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from costfa._base.messages import listing, near_miss, warn
from costfa._base.state import Chosen
from costfa._buying.tariff import CostModel
from costfa._buying.terms import columns_on_file
from costfa._data.schema import Schema
from costfa._data.suspects import check_features
from costfa._data.table import Table, as_table, column_name
from costfa._goals.amounts import check_free
from costfa._io import frame_prices, read_prices_of
from costfa._io.long import warn_of_left_out
from costfa._prices.price_list import PriceList
from costfa._records.sampling import ignoring
from costfa.errors import DataError, SettingError


def price_list(given: Any, columns: Sequence[str]) -> PriceList:
    """Read the ``prices`` parameter."""
    if isinstance(given, PriceList):
        return given
    if given is None:
        return PriceList(dict.fromkeys(columns, 1))
    if isinstance(given, str | os.PathLike):
        return read_prices_of(columns, given)
    if isinstance(given, Mapping):
        return PriceList(given)
    if isinstance(given, list | tuple) and given and all(map(_names_a_feature, given)):
        return frame_prices(columns, _records(given))
    if isinstance(given, list | tuple) and len(given) == len(columns):
        return PriceList(dict(zip(columns, given, strict=True)))
    if np.ndim(given) == 2 and (table := as_table(given)).named:
        return frame_prices(columns, table)
    if np.ndim(given) == 1 and hasattr(given, "to_dict"):
        lines = [{"feature": name, "cost": cost} for name, cost in given.items()]
        return frame_prices(columns, _records(lines))
    if np.ndim(given) == 1 and len(given) == len(columns):
        return PriceList(dict(zip(columns, given, strict=True)))
    raise SettingError(
        "prices must be a file's path, a dict such as {'age': 0, 'tsh': 22.78}, or one number "
        f"for each of X's {len(columns)} columns."
    )


def _names_a_feature(line: object) -> bool:
    return isinstance(line, Mapping) and "feature" in line


def _records(lines: Sequence[Mapping[str, Any]]) -> Table:
    headers = dict.fromkeys(header for line in lines for header in line)
    columns = {h: np.fromiter((line.get(h) for line in lines), object) for h in headers}
    return Table(columns, len(lines))


def _named_by(prices: PriceList, table: Table) -> Table:
    """Name an array's columns by a dict's keys. The order of a file's lines means nothing."""
    if len(prices) != len(table.names):
        raise DataError(
            f"X has {len(table.names)} unnamed columns, but there are {len(prices)} prices. "
            f"Pass a frame, give one price a column, or name the prices {column_name(0)!r}..."
        )
    if len(prices) > 1 and any(line._where for line in prices.values()):
        raise DataError(
            "X's columns have no names, and the order of a price list's lines does not say which "
            "is which. Name them, as in pandas.DataFrame(X, columns=[...]), with the names "
            f"{listing(prices)} in X's order. In a pipeline, use set_output(transform='pandas'). "
            "Or give the prices as a list or a dict, in the order of the columns."
        )
    return table.renamed(list(prices))


def priced_features(
    table: Table,
    prices: Any,
    schema: Schema,
    cost_model: Chosen[CostModel],
    *,
    live: bool,
    free: Sequence[str] = (),
) -> tuple[Table, PriceList]:
    """Return the table with its final names, and the prices of the features in their order.

    The columns that ``error_cost`` names are ``free``, and need no line in the price list.
    One that a rule or a price is taken from is a feature only if it has a line.
    """
    given, prices = prices, price_list(prices, table.names)
    if given is None:
        prices = prices._only(name for name in prices if name not in free)
    priced = () if given is None else prices
    if not table.named and table.names and not set(table.names) & {*prices, *free}:
        table = _named_by(prices, table)
    others = [name for name in columns_on_file(prices, cost_model) if name not in (*prices, *free)]
    table = table.spelt_as([*prices, *free, *schema.names(), *others])
    if others:
        schema = ignoring(schema, *(name for name in others if name in table.columns))
    check_free(free, prices)
    prices = prices._and_free(name for name in free if name in table.columns)
    schema.check_names([*table.names, *table.unread, *prices, *(schema.ignore if live else ())])
    names = [name for name in table.names if name not in schema.ignore]
    left_out = [name for name in names if name in (table.not_ordered or ()) and name not in prices]
    if left_out:
        warn_of_left_out(table.origin, left_out)
        table, names = table.drop(*left_out), [name for name in names if name not in left_out]
    for name in sorted(table.faults.keys() & names):
        raise DataError(table.faults[name])
    absent = [name for name in prices if name not in table.columns and name not in schema.ignore]
    if unpriced := [name for name in names if name not in prices]:
        for name in (name for name in others if name not in table.columns):
            raise DataError(
                f"A rule or a price is taken from the column {name!r}, which {table.origin or 'X'} "
                f"lacks. {near_miss(name, unpriced)}Name one column that every case has on file. "
                "For a condition such as an age limit, add a true/false column."
            )
        more = f" The same goes for {listing(unpriced[1:])}." if unpriced[1:] else ""
        raise DataError(
            f"The column {listing(unpriced[:1])} has no price. "
            f"{near_miss(unpriced[0], absent)}Give it a price (0 is free), or leave it "
            f"out with schema={{'ignore': [{unpriced[0]!r}]}} (--ignore {unpriced[0]!r}).{more}"
        )
    if live:
        names += absent
    elif absent and names:
        warn(
            f"The price list has {listing(absent)}, which the table lacks. The model is fitted "
            "on the other features."
        )
    if not names:
        raise DataError(
            f"X has 0 feature(s) (shape={(len(table), 0)}) while a minimum of 1 is required. "
            "Pass columns, or prices and a source."
        )
    if not table.checked:
        table = check_features(table, schema, priced)
    return table, prices._only(names)


def named(table: Table, names: Sequence[str], given: Sequence[str]) -> Table:
    """Give a table's columns a model's names, or those that its training table had."""
    if not table.named and table.names:
        width = len(table.names)
        if width not in (len(names), len(given)):
            raise DataError(
                f"X has {width} features, but CostAwareClassifier is expecting {len(names)} "
                f"features as input: {listing(names)}. Pass those, or a frame."
            )
        table = attrs.evolve(table.renamed(names if width == len(names) else given), named=True)
    return table.spelt_as([*names, *(name for name in given if name in table.columns)])


def matched(
    table: Table,
    names: Sequence[str],
    given: Sequence[str],
    needed: Sequence[str],
    *,
    live: bool,
    optional: Sequence[str] = (),
) -> Table:
    """Return the columns that a model needs, and those of the ``optional`` ones that are there.

    ``given`` are the columns that its training table had.
    """
    table = named(table, names, given)
    if not live and (absent := [name for name in needed if name not in table.columns]):
        others = [name for name in (*table.names, *table.unread) if name not in names]
        raise DataError(
            f"{table.origin or 'X'} lacks the column {listing(absent)}, which the model may need. "
            f"{near_miss(absent[0], others)}Add it, or buy it from a source or in a study."
        )
    # What is on file is free, so a policy may use any of it.
    usable = names if live else [*needed, *optional]
    return attrs.evolve(table, columns={n: table[n] for n in usable if n in table.columns})
