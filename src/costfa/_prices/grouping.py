"""Reading the columns ``panel`` and ``group``. A panel becomes a group with no further cost."""

import re
from collections.abc import Sequence

import attrs

from costfa._base.messages import listing
from costfa._data.cells import BLANK_WORDS, as_text, fold, is_blank
from costfa._prices.price import Row, at, read_amount
from costfa.errors import DataError

NOTHING = BLANK_WORDS | {"none", "no", "nil", "false", "-", "--", "\u2013", "\u2014"}
"""What people write for no panel, no group or no prerequisite, in lower case."""

_ALONE = NOTHING | {"single", "individual", "standalone", "alone", "no panel"}


def with_panels_as_groups(rows: Sequence[Row]) -> list[Row]:
    """Return the rows without ``panel``, and with a cost on each line of a panel."""
    spellings: dict[str, str] = {}
    rows = [_tidied(row, spellings) for row in rows]
    _check_panel_names(rows)
    _check_panels_beside_groups(rows)
    groups: dict[str, list[Row]] = {}
    for row in rows:
        if name := row.cells["group"] or row.cells["panel"]:
            groups.setdefault(name, []).append(row)
    costs = {}
    for name, members in groups.items():
        if any(row.cells["panel"] for row in members) or all(map(_has_no_further_cost, members)):
            costs[name] = _panel_cost(name, members)
        else:
            _check_discounts(name, members)
    read = []
    for row in rows:
        cells = dict(row.cells)
        panel = cells.pop("panel")
        if (name := cells["group"] or panel) in costs:
            cells |= {"group": name, "discounted_cost": 0}
            if _is_unpriced(row):
                cells["cost"] = costs[name]
        read.append(attrs.evolve(row, cells=cells))
    return read


def _tidied(row: Row, spellings: dict[str, str]) -> Row:
    """Give a row both columns, each with None or the first spelling of its name."""
    cells = dict(row.cells)
    for column in ("panel", "group"):
        given = cells.get(column)
        if isinstance(given, list | tuple | set):
            if len(given) > 1:
                raise _several_panels(row, list(given))
            given = next(iter(given), None)
        name = "" if is_blank(given) else as_text(given)
        cells[column] = None if fold(name) in _ALONE else spellings.setdefault(fold(name), name)
    return attrs.evolve(row, cells=cells)


def _several_panels(row: Row, names: Sequence[object]) -> DataError:
    return DataError(
        f"{row.where}{row.name!r} seems to be in several panels on one line: {listing(names)}. "
        "Give it a line for each, with that panel's price. If that is one panel, rename it."
    )


def _check_panel_names(rows: Sequence[Row]) -> None:
    in_panels = [row for row in rows if row.cells["panel"]]
    names = {fold(row.cells["panel"]) for row in in_panels}
    for row in in_panels:
        name = row.cells["panel"]
        if fold(name) in ("yes", "true", "y"):
            raise DataError(
                f"{row.where}The panel of {row.name!r} is {name!r}, which does not say which one. "
                "Write the panel's name, or leave it blank if the feature is sold alone."
            )
        # "CBC + diff" beside "CBC" is one panel, so such a mark counts only between known names.
        for marks, enough in (("[;,|]", any), ("[+/&]", all)):
            parts = [part.strip() for part in re.split(marks, name)]
            if len(parts) > 1 and enough(fold(part) in names for part in parts):
                raise _several_panels(row, parts)


def _check_panels_beside_groups(rows: Sequence[Row]) -> None:
    """Allow both on a line only where they are two names for one panel."""
    groups: dict[str, str | None] = {}
    panels: dict[str | None, str] = {}
    for row in rows:
        panel, group = row.cells["panel"], row.cells["group"]
        if panel is None:
            continue
        if group not in (None, panel) and not _has_no_further_cost(row):
            raise DataError(
                f"{row.where}{row.name!r} is in the panel {panel!r} and in the group {group!r}, "
                "but a panel cannot share a fee. Leave the group blank and put the whole price "
                "under cost, or leave the panel blank and give a discounted_cost."
            )
        name = group or panel
        if groups.setdefault(panel, name) != name or panels.setdefault(name, panel) != panel:
            raise DataError(
                f"{row.where}The panel {panel!r} and the group {name!r} hold different features. "
                "Keep one of the columns 'panel' and 'group' for these lines."
            )


def _has_no_further_cost(row: Row) -> bool:
    given = row.cells.get("discounted_cost")
    if is_blank(given):
        return False
    return read_amount(given, f"{row.where}discounted_cost of {row.name!r}") == 0


def _is_unpriced(row: Row) -> bool:
    given = row.cells.get("cost")
    return is_blank(given) or read_amount(given, f"{row.where}The cost of {row.name!r}") == 0


def _panel_cost(panel: str, members: Sequence[Row]) -> object:
    """Return a panel's price, which is on each line, or on one with blanks or 0 on the rest."""
    stated = []
    for row in members:
        if not is_blank(row.cells.get("discounted_cost")) and not _has_no_further_cost(row):
            raise DataError(
                f"{row.where}{row.name!r} is in the panel {panel!r}, which has one price, but has "
                "a discounted_cost. Leave that blank. If the features only share a fee, name them "
                "under 'group' and leave 'panel' blank."
            )
        if not is_blank(cost := row.cells.get("cost")):
            stated.append((row, read_amount(cost, f"{row.where}The cost of {row.name!r}")))
    if not stated:
        raise DataError(f"{members[0].where}The panel {panel!r} has no cost. Give a number.")
    paid = [(row, cost) for row, cost in stated if cost]
    if len(paid) == 1:
        return paid[0][1]
    first, price = stated[0]
    for row, cost in stated:
        if cost != price and (row.name != first.name or not (cost and price)):
            raise DataError(
                f"{row.where}The price of the panel {panel!r} is {price} for {first.name!r}"
                f"{at(first.where)} but {cost} for {row.name!r}. If one order buys them all, put "
                "the whole panel's price on each line. If each is sold alone, name no panel."
            )
    return price


def _check_discounts(group: str, members: Sequence[Row]) -> None:
    """Refuse a group that may be a panel, may share a fee, or may be only a heading."""
    if any(not is_blank(row.cells.get("discounted_cost")) for row in members):
        return
    names = dict.fromkeys(row.name for row in members)
    if len(names) > 1 and not all(map(_is_unpriced, members)):
        raise DataError(
            f"{members[1].where}{listing(names)} are in the group {group!r}, with no "
            "discounted_cost. If one price buys them all, name it under 'panel' and not 'group'. "
            "If each is billed, add discounted_cost: its price once another of the group is "
            "bought, which is its cost if they share no fee."
        )
