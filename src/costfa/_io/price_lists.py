"""Reading a price list from a file."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path

from costfa._base.messages import listing, warn
from costfa._data.cells import BLANK_WORDS, fold
from costfa._data.names import match_names, name_key
from costfa._data.number_formats import parse_number
from costfa._data.table import Table
from costfa._data.text_patterns import is_total
from costfa._io.layout import Layout
from costfa._io.opening import FilePath, path_name
from costfa._io.request import Request
from costfa._io.tables import read_whole
from costfa._io.turney import Entry, is_turney, turney_entries
from costfa._prices.price_list import PriceList
from costfa.errors import DataError

_AMOUNTS = ("cost", "discounted_cost")
_WORDS = ("feature", "group", "delayed", "requires")
_UNIT = re.compile(r"[ _]*[(\[].*[)\]]$")
_NOTES = re.compile("note|comment|remark|descr", re.IGNORECASE)
_PLAIN = re.compile(r"[0-9]+(\.[0-9]+)?")


def read_prices(
    path: FilePath,
    *,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    header_line: int | None = None,
) -> PriceList:
    """Read a price list from a file, or from one of Turney's UCI cost folders.

    The file has the columns ``feature`` and ``cost``, and optionally ``group``,
    ``discounted_cost``, ``delayed`` and ``requires``. Further columns are kept for cost models. A
    price may carry a currency sign, or be ``free``.

    Parameters
    ----------
    path : str or path
        A file in any format that :func:`read_table` reads, or a folder with a ``.cost`` or
        ``.expense`` file.
    delimiter, decimal, encoding, sheet, header_line : optional
        As for :func:`read_table`.

    Returns
    -------
    PriceList
        A mapping from each feature to its price, with amounts as exact decimals.

    Raises
    ------
    costfa.errors.DataError
        If the file cannot be read. The message names the line, the cause and the fix.
    """
    return read_prices_of((), path, Layout(delimiter, decimal, encoding, sheet, header_line))


def read_prices_of(
    features: Iterable[str], path: FilePath, layout: Layout | None = None
) -> PriceList:
    """Read a price list, whose names take the letter case and spaces of those in ``features``."""
    request = Request(
        layout=layout or Layout(), text=_WORDS, expected=_AMOUNTS, mixed=True, short_rows=True
    )
    if is_turney(location := Path(path_name(path)).expanduser()):
        entries = turney_entries(location, request)
    else:
        entries = _entries(_with_standard_names(read_whole(path, request)))
    known = dict.fromkeys(features)
    unknown = [written for _, written, _ in entries if written not in known]
    spellings = dict(zip(unknown, match_names(unknown, known), strict=True))
    prices: dict[str, list[Mapping[str, str | None]]] = {}
    places: dict[str, list[str]] = {}
    for place, written, line in entries:
        name = spellings.get(written, written)
        prices.setdefault(name, []).append(line)
        places.setdefault(name, []).append(place)
    return PriceList(prices, places)


def _with_standard_names(table: Table) -> Table:
    """Take "Cost (EUR)" and "Price" for "cost", and refuse a misspelt column."""
    names = list(table.names)
    for at, name in enumerate(table.names):
        standard = name_key(_UNIT.sub("", name)).replace("price", "cost")
        if standard in _AMOUNTS and standard not in names:
            names[at] = standard
    for needed in ("feature", "cost"):
        if needed not in names:
            raise DataError(
                f"{table.origin} has no column {needed!r}; it has {listing(table.names)}. "
                "A price list needs a header with 'feature' and 'cost', so rename or add one."
            )
    if "group" in names and "discounted_cost" not in names:
        for name in names:
            if name.lower().startswith("disc"):
                raise DataError(
                    f"{table.origin} has groups and a column {name!r}, which would be "
                    "ignored. Did you mean 'discounted_cost'? Rename it."
                )
    return table.renamed(names)


def _entries(table: Table) -> list[Entry]:
    columns = {name: cells.tolist() for name, cells in table.columns.items()}
    if "group" in columns:
        first: dict[str, str] = {}
        columns["group"] = [g and first.setdefault(fold(g), g) for g in columns["group"]]
    features = columns.pop("feature")
    entries = []
    for row, feature in enumerate(features):
        line = {name: _cell(name, cells[row]) for name, cells in columns.items()}
        place = table.place(row)
        if feature is None:
            raise DataError(f"{place}: this price names no feature. Name it, or delete the line.")
        if line["cost"] is None:
            raise DataError(f"{place}: {feature!r} has no cost. Give a number; 0 is free.")
        entries.append((place, " ".join(feature.split()), line))
    if not entries:
        raise DataError(f"{table.origin} has a header but no prices. Add a line for each feature.")
    _warn_of_split_amounts(table.names, entries)
    *others, (_, last, line) = entries
    is_sum = is_total(last) and _adds_up([each["cost"] for _, _, each in others], line["cost"])
    return others if is_sum else entries


def _warn_of_split_amounts(names: Sequence[str], entries: Sequence[Entry]) -> None:
    """Warn where an unquoted 7,27 may have been read as a price of 7 and a next cell of 27."""
    for amount, following in itertools.pairwise(names):
        if amount not in _AMOUNTS or following in (*_AMOUNTS, "feature", "delayed"):
            continue
        cells = Counter(line[following] for _, _, line in entries if line[following])
        holds_words = _NOTES.match(following) or not all(parse_number(cell or "") for cell in cells)
        for place, feature, line in entries:
            whole, rest = line[amount] or "", line[following] or ""
            if following == "group":  # a real group has a discount, and mostly several members
                unlikely = not line.get("discounted_cost") or (cells[rest] == 1 and len(rest) > 1)
            else:
                unlikely = bool(holds_words)
            if unlikely and whole.isdigit() and rest[:1].isdigit() and parse_number(rest):
                warn(
                    f"{place}: {feature!r} is read with {amount} {whole} and {following} {rest!r}. "
                    f"If {whole},{rest} is one amount, put it in quotes or write it with no comma."
                )
                break


def _cell(column: str, text: str | None) -> str | None:
    if text is None or fold(text) in BLANK_WORDS or text == "-":
        return None
    return "0" if column in _AMOUNTS and fold(text) == "free" else text


def _adds_up(costs: list[str | None], total: str | None) -> bool:
    amounts = [Decimal(cost) for cost in (*costs, total) if cost and _PLAIN.fullmatch(cost)]
    return len(amounts) == len(costs) + 1 > 2 and sum(amounts[:-1]) == amounts[-1]
