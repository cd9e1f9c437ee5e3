"""Finding a price list's cells that an unquoted comma has split, as in ``mri,1,200``."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence

from costfa._data.cells import as_number
from costfa._data.names import name_key
from costfa._data.number_formats import parse_number
from costfa._io.turney import Entry
from costfa._prices.headers import AMOUNTS, standard_name
from costfa.errors import DataError

_SPLIT = re.compile(r"[0-9]+,[0-9]{1,2}|[1-9][0-9]{0,2},[0-9]{3}(\.[0-9]+)?")
_NOTES = re.compile("note|comment|remark|descr", re.IGNORECASE)
_NUMBERED = re.compile(r"code|cpt|(\b|_)id\b|day|hour|minute|time", re.IGNORECASE)
_FAR = 20  # times the largest small number in a column: lower refuses more real waits
_CODE_LENGTH = 5  # numbers that all have one length, of at least this, are codes


def refuse_split_cells(headers: Sequence[str], entries: Sequence[Entry]) -> None:
    """Refuse a line on which an amount or a list of prerequisites may run into the next cell."""
    for header, following in itertools.pairwise(headers):
        if following == "feature" or standard_name(following) in (*AMOUNTS, "delayed"):
            continue
        if standard_name(header) in AMOUNTS:
            _refuse_split_amount(header, following, entries)
        elif standard_name(header) == "requires":
            _refuse_split_requires(header, following, entries)


def _refuse_split_amount(header: str, following: str, entries: Sequence[Entry]) -> None:
    cells = Counter(line[following] for _, _, line in entries if line[following])
    split = [e for e in entries if _SPLIT.fullmatch(f"{e[2][header]},{e[2][following]}")]
    for place, feature, line in split:
        whole, rest = line[header], line[following] or ""
        if standard_name(following) == "group":  # A real group has a discount.
            has_discount = any(line[h] for h in line if standard_name(h) == "discounted_cost")
            belongs = has_discount and (cells[rest] > 1 or len(rest) == 1)
        elif standard_name(following) == "panel":
            belongs = _are_numbers(cells) and max(cells.values()) > 1 and _fits(rest, cells)
        elif standard_name(following) == "requires":
            belongs = True  # If it names nothing, it is refused for that.
        else:
            is_full = cells.total() == len(entries)
            has_others = cells.total() > len(split) or bool(_NUMBERED.search(following))
            is_numeric = _are_numbers(cells) and not _NOTES.search(following)
            belongs = is_numeric and _fits(rest, cells)
            belongs = belongs and not (len(whole or "") == 1 and _stands_out(rest, cells))
            belongs = belongs and (is_full or (has_others and cells.total() > 1))
        if not belongs:
            raise DataError(
                f"{place}: {feature!r} has {header} {whole} and {following} {rest!r}. If "
                f"{whole},{rest} is one amount, put it in quotes or write it with no comma. If "
                f"the amount is {whole}, write {whole}.00."
            )


def _are_numbers(cells: Counter[str | None]) -> bool:
    return all(parse_number(cell or "") for cell in cells)


def _fits(cell: str, cells: Counter[str | None]) -> bool:
    """Say whether a number is like the others in its column, which 200 is not among 84443."""
    if cell.startswith("00"):  # the end of 1,000
        return all((other or "").startswith("0") for other in cells) and len(cells) > 1
    lengths = {len(other or "") for other in cells if len(other or "") > len("999")}
    are_codes = all((other or "").isdigit() for other in cells) and len(lengths) == 1
    return not (are_codes and min(lengths) >= _CODE_LENGTH)


def _stands_out(cell: str, cells: Counter[str | None]) -> bool:
    """Say whether three digits are far above the rest of their column, as 200 is among days."""
    others = [as_number(other) or 0 for other in cells if len(other or "") < len("100")]
    return bool(others) and len(cell) >= len("100") and float(cell) > _FAR * max(*others, 1)


def _refuse_split_requires(header: str, following: str, entries: Sequence[Entry]) -> None:
    names = {name_key(feature) for _, feature, _ in entries}
    grouping = [h for h in entries[0][2] if standard_name(h) in ("panel", "group")]
    for column in set(grouping) - {following}:
        names.update(name_key(line[column] or "") for _, _, line in entries)
    for place, feature, line in entries:
        rest = line[following]
        if line[header] and rest and name_key(rest) in names - {name_key(feature)}:
            is_own_panel = any(line[h] == rest for h in grouping if h != following)
            is_shared = following in grouping and sum(e[2][following] == rest for e in entries) > 1
            if not is_own_panel and not is_shared:
                raise DataError(
                    f"{place}: {feature!r} requires {line[header]!r} and has {following} "
                    f"{rest!r}. If it requires both, join them with '+'. If not, reword {rest!r}."
                )
