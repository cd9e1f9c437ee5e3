"""Reading a price list from a file."""

import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from costfa._base.messages import listing
from costfa._data.cells import BLANK_WORDS, as_text, fold, is_blank
from costfa._data.names import match_names
from costfa._data.table import Table, column_name
from costfa._data.text_patterns import is_total
from costfa._io.columns import SheetReader
from costfa._io.formats import open_sheet
from costfa._io.layout import Layout
from costfa._io.opening import FilePath, opened, path_name
from costfa._io.request import Request
from costfa._io.sheet import Block
from costfa._io.split_cells import refuse_split_cells
from costfa._io.turney import Entry, is_turney, turney_entries
from costfa._prices.headers import AMOUNTS, ORDERING, standard_name
from costfa._prices.price_list import PriceList
from costfa.errors import DataError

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

    The file has the columns ``feature`` and ``cost``, and optionally ``panel``, ``group``,
    ``discounted_cost``, ``delayed``, ``requires``, ``cost_from``, ``cost_if_empty``, ``wait``,
    ``always`` and ``never``. Further columns are kept for cost models. A price may carry a
    currency sign, or be ``free``.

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

    Notes
    -----
    In a UCI folder, prices come from ``NAME.expense``, or else ``NAME.cost``. Groups come from
    ``NAME.group``, and delays from ``NAME.delay``.

    A line may omit its last cells, and a last line ``Total`` is skipped. A panel's ``cost`` may be
    on one line, with a blank or 0 on the others. A group whose ``discounted_cost`` is always 0 is a
    panel. Names under ``requires`` are joined by ``+``, ``;``, ``&``, ``and`` or a quoted comma,
    and all are needed. A rule's column holds true or false, yes or no, or 1 or 0, and is a feature
    only if it has its own line.

    A header that seems to affect orders is either read or refused:

    - ``Price`` and ``Cost (EUR)`` are read as ``cost``.
    - ``panel_name``, ``profile``, ``bundle``, ``package`` and ``order_set`` are read as ``panel``.
    - ``test_group`` and ``fee_group`` are read as ``group``.
    - ``prerequisites`` and ``depends_on`` are read as ``requires``.
    - Other headers that resemble a standard one, such as ``mandatory`` or ``wait_minutes``, are
      errors, unless the column is empty or the cost model uses it.
    - Descriptions and codes, such as ``vendor``, ``cpt`` or any header with the word ``note``, are
      kept as text.

    These are errors, because the bill would be ambiguous or a rule could not be enforced:

    - A panel with different costs on its lines, or two panels in one cell.
    - A feature that is sold alone twice, or that is in both a panel and a group with a shared fee.
    - A ``group`` of several features without ``discounted_cost``, or with ``cost_if_empty``.
    - An entry of ``requires`` that names nothing, offers a choice (``tsh or t3``), or forms a
      cycle.
    - At ``fit``: a prerequisite or an ``always`` feature that is ignored, or is not in the table.
    - ``mri,1,200``, where the 200 could belong to the next column. If that column has a number on
      every line, the cost is read as 1, unless the 200 is over 20 times its small numbers.
    """
    return read_prices_of((), path, Layout(delimiter, decimal, encoding, sheet, header_line))


def read_prices_of(
    features: Iterable[str], path: FilePath, layout: Layout | None = None
) -> PriceList:
    """Read a price list, whose names take the letter case and spaces of those in ``features``."""
    text = ("feature", *ORDERING)
    request = Request(
        layout=layout or Layout(), text=text, expected=AMOUNTS, mixed=True, short_rows=True
    )
    if is_turney(location := Path(path_name(path)).expanduser()):
        return _price_list(turney_entries(location, request), features)
    with opened(path) as content, open_sheet(content, request) as sheet:
        table = SheetReader(sheet, request).read(Block.joined(sheet.blocks))
    entries = _entries(table)
    if sheet.delimiter == ",":
        refuse_split_cells(table.names, entries)
    return _price_list(entries, features)


def frame_prices(features: Iterable[str], table: Table) -> PriceList:
    """Read a frame as if it were a price file."""
    return _price_list(_entries(table.spelt_as(["feature"])), features)


def _price_list(entries: Sequence[Entry], features: Iterable[str]) -> PriceList:
    known = dict.fromkeys(features)
    unknown = [written for _, written, _ in entries if written not in known]
    spellings = dict(zip(unknown, match_names(unknown, known), strict=True))
    prices: dict[str, list[Mapping[str, Any]]] = {}
    places: dict[str, list[str]] = {}
    for place, written, line in entries:
        name = spellings.get(written, written)
        prices.setdefault(name, []).append(line)
        places.setdefault(name, []).append(place)
    return PriceList(prices, places)


def _entries(table: Table) -> list[Entry]:
    origin = table.origin or "The price list"
    standard = {header: standard_name(header) for header in table.names if header != "feature"}
    costs = [header for header, name in standard.items() if name == "cost"]
    if "feature" not in table.columns or not costs:
        raise DataError(
            f"{origin} has no column {'cost' if 'feature' in table.columns else 'feature'!r}; it "
            f"has {listing(table.names)}. A price list needs a header with 'feature' and 'cost', "
            "so rename or add one."
        )
    entries = []
    for row, feature in enumerate(table["feature"]):
        line = {header: _cell(name, table[header][row]) for header, name in standard.items()}
        place = table.place(row)
        if is_blank(feature):
            raise DataError(f"{place}: this price names no feature. Name it, or delete the line.")
        entries.append((place, " ".join(column_name(feature).split()), line))
    if not entries:
        raise DataError(f"{origin} has a header but no prices. Add a line for each feature.")
    *others, (_, last, line) = entries
    cost = "cost" if "cost" in costs else costs[0]
    is_sum = is_total(last) and _adds_up([each[cost] for _, _, each in others], line[cost])
    return others if is_sum else entries


def _cell(column: str | None, cell: Any) -> Any:
    if is_blank(cell):
        return None
    if not np.isscalar(cell) and not isinstance(cell, Decimal):  # a frame's list of names
        return cell
    text = as_text(cell)
    if column != "requires" and (fold(text) in BLANK_WORDS or text == "-"):  # Na may be sodium.
        return None
    return "0" if column in AMOUNTS and fold(text) == "free" else text


def _adds_up(costs: list[str | None], total: str | None) -> bool:
    written = [cost for cost in costs if cost is not None]  # A panel's price may be on one line.
    amounts = [Decimal(cost) for cost in (*written, total) if cost and _PLAIN.fullmatch(cost)]
    return len(amounts) == len(written) + 1 > 2 and sum(amounts[:-1]) == amounts[-1]
