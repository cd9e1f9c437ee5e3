"""Price lists: what features cost, and how they are sold."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs

from costfa._base.messages import listing
from costfa._data.cells import is_blank
from costfa._data.table import column_name
from costfa._prices import panels
from costfa._prices.grouping import with_panels_as_groups
from costfa._prices.headers import with_standard_headers
from costfa._prices.items import Item
from costfa._prices.price import Price, Row, read_amount
from costfa._prices.requires import as_requires, with_exact_requires
from costfa._prices.terms import YES_NO, check_rules_kept, read_terms, with_whole_panels
from costfa.errors import DataError

_TERMS = "_terms"
"""Where a stored line keeps its terms. In an older one, a column such as 'never' has no effect."""


class PriceList(Mapping[str, Price]):
    """Each feature's :class:`Price`, by name.

    Parameters
    ----------
    prices : mapping
        For each feature a number, or a dict with ``cost`` and optionally ``panel``, ``group``,
        ``discounted_cost``, ``delayed``, ``requires``, ``cost_from``, ``cost_if_empty``,
        ``wait``, ``always``, ``never`` and further columns. A feature that is sold in several ways
        has a list of those; looking it up gives the first.

    Examples
    --------
    >>> cmp = {"cost": 15, "panel": "CMP"}
    >>> scan = {"cost": 90, "requires": "CMP"}
    >>> prices = PriceList({"sodium": cmp, "alt": [cmp, {"cost": 4}], "scan": scan})
    """

    _lines: dict[str, tuple[Price, ...]]
    _by_item: bool
    _unread: dict[str, str]  # the refusal of each column that only a cost model could use

    def __init__(
        self, prices: Mapping[Any, Any], _places: Mapping[str, Sequence[str]] | None = None
    ) -> None:
        given = list(_rows(prices._lines if isinstance(prices, PriceList) else prices, _places))
        written, self._unread = with_standard_headers([r for _, r in given if isinstance(r, Row)])
        if isinstance(prices, PriceList):
            self._unread = prices._unread
        read = (
            _with_terms(_price(row), row, frozenset(before.cells))
            for before, row in zip(written, with_panels_as_groups(written), strict=True)
        )
        lines = _by_feature((name, next(read) if isinstance(r, Row) else r) for name, r in given)
        lines = with_whole_panels(lines)
        self._lines = with_exact_requires(lines, dict.fromkeys(row.name for row in written))
        self._by_item = True
        panels.check_groups(self._lines)
        panels.check_no_cycle(self._lines)

    @classmethod
    def _restore(cls, saved: Mapping[str, Any], *, by_item: bool = True) -> "PriceList":
        """Read what :meth:`_export` gave. A column that had no effect then still has none.

        Without ``by_item``, as in files of format 1, a panel is only a discount, and ``requires``
        has no effect.
        """
        rows = _rows(saved, None)
        lines = _by_feature((name, _price(r) if isinstance(r, Row) else r) for name, r in rows)
        panels.check_groups(lines)
        return cls({})._replaced(lines, by_item=by_item)

    def __getitem__(self, name: str) -> Price:
        return self._lines[name][0]

    def __iter__(self) -> Iterator[str]:
        return iter(self._lines)

    def __len__(self) -> int:
        return len(self._lines)

    def __eq__(self, other: object) -> bool:
        return (
            self._lines == other._lines if isinstance(other, PriceList) else super().__eq__(other)
        )

    def __repr__(self) -> str:
        return f"PriceList({self._export()})"

    def _items(self) -> dict[Item, list[Price]]:
        """Return what can be ordered, with the line of each of its features."""
        if self._by_item:
            return panels.items_of(self._lines)
        return {Item(name, (at,)): [line] for at, (name, line) in enumerate(self.items())}

    def _with(self, lines: Mapping[str, Price]) -> "PriceList":
        """Return the list as a cost model sees it when it prices an item with these lines."""
        if all(self[name] is line for name, line in lines.items()):
            return self
        view = copy.copy(self)
        view._lines = self._lines | {name: (line,) for name, line in lines.items()}
        return view

    def _replaced(self, lines: Mapping[str, tuple[Price, ...]], *, by_item: bool) -> "PriceList":
        """Return a list with other lines, unchecked."""
        other = copy.copy(self)
        other._lines, other._by_item = dict(lines), by_item
        return other

    def _and_free(self, names: Iterable[str]) -> "PriceList":
        """Return the list with a price of 0 for those of some features that it lacks."""
        free = {name: (_price(Row(name, "", {"cost": 0})),) for name in names if name not in self}
        return self._replaced(self._lines | free, by_item=self._by_item)

    def _only(self, names: Iterable[str]) -> "PriceList":
        """Return the lines of some features, in that order."""
        kept = copy.copy(self)
        kept._lines = {name: self._lines[name] for name in names}
        check_rules_kept(self._lines, kept._lines)
        if self._by_item:
            panels.check_kept(self._lines, kept._lines)
            panels.check_no_cycle(kept._lines)  # A list from a file of format 1 was never checked.
        return kept

    def _export(self) -> dict[str, Any]:
        """Return plain text that the constructor reads back exactly."""
        written = {name: list(map(_written, own)) for name, own in self._lines.items()}
        return {name: own if len(own) > 1 else own[0] for name, own in written.items()}


def _rows(
    prices: Mapping[Any, Any], places: Mapping[str, Sequence[str]] | None
) -> Iterator[tuple[str, Row | Price]]:
    """Yield each line with its feature. A line that has been read already stays as it is."""
    for key, given in prices.items():
        name = column_name(key)
        for at, line in enumerate(given if isinstance(given, list | tuple) and given else [given]):
            if isinstance(line, Price):
                yield name, line
                continue
            cells = line if isinstance(line, Mapping) else {"cost": line}
            where = f"{places[name][at]}: " if places else ""
            yield name, Row(name, where, {str(column): cell for column, cell in cells.items()})


def _by_feature(lines: Iterable[tuple[str, Price]]) -> dict[str, tuple[Price, ...]]:
    """Gather each feature's lines, without exact repeats."""
    gathered: dict[str, tuple[Price, ...]] = {}
    for name, line in lines:
        if line not in gathered.setdefault(name, ()):
            gathered[name] += (line,)
    return gathered


def _with_terms(price: Price, row: Row, columns: frozenset[str]) -> Price:
    terms = {**price.terms, **read_terms(row)}  # An exported line has some already.
    return attrs.evolve(price, terms=terms, columns=columns.union(terms))


def _written(price: Price) -> dict[str, Any]:
    line: dict[str, Any] = {"cost": str(price.cost), **price.extra}
    if price.group is not None:
        line |= {"group": price.group, "discounted_cost": str(price.discounted_cost)}
    if price.delayed is not None:
        line["delayed"] = str(price.delayed).lower()
    if price.terms:
        line[_TERMS] = dict(price.terms)
    return line


def _price(row: Row) -> Price:
    name, where = row.name, row.where
    line = {column: cell for column, cell in row.cells.items() if not is_blank(cell)}
    if "requires" in line:
        line["requires"] = as_requires(line["requires"])
    if "cost" not in row.cells:
        raise DataError(
            f"{where}The price of {name!r} has no 'cost', only {listing(line)}. Add it."
        )
    if "cost" not in line and where:
        raise DataError(f"{where}{name!r} has no cost. Give a number; 0 is free.")
    cost = read_amount(line.pop("cost", row.cells["cost"]), f"{where}The cost of {name!r}")
    group = str(line.pop("group")).strip() if "group" in line else None
    given = line.pop("discounted_cost", cost)
    discounted = read_amount(given, f"{where}discounted_cost of {name!r}")
    if discounted > cost:
        raise DataError(
            f"{where}discounted_cost of {name!r} is {discounted}, above its cost of {cost}. "
            "It is the price once the group's fee is paid, so lower it."
        )
    if group is None and discounted != cost:
        raise DataError(f"{where}{name!r} has a discounted_cost but no group. Name its group.")
    delayed = None
    if "delayed" in line:
        said = line.pop("delayed")
        if (delayed := YES_NO.get(str(said).strip().lower())) is None:
            raise DataError(f"{where}delayed of {name!r} is {said!r}. Write true or false.")
    terms = {str(key): str(text) for key, text in line.pop(_TERMS, {}).items()}
    extra = {key: str(cell) for key, cell in line.items()}
    return Price(cost, group, discounted, delayed, extra, where, terms=terms)
