"""Price lists: what features cost, and how they are sold."""

import copy
import difflib
import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

from costfa._base.messages import listing, warn
from costfa._data.cells import is_blank
from costfa._data.table import column_name
from costfa._prices import panels
from costfa._prices.items import Item
from costfa._prices.price import Price
from costfa.errors import DataError

_YES_NO = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_OPTIONAL_KEYS = ("group", "discounted_cost", "delayed", "requires")
_PANEL_KEYS = frozenset({"panel", "bundle", "package"})
_HIGHEST_PRICE = Decimal("1e15")


class PriceList(Mapping[str, Price]):
    """Each feature's :class:`Price`, by name.

    Parameters
    ----------
    prices : mapping
        For each feature a number, or a dict with ``cost`` and optionally ``group``,
        ``discounted_cost``, ``delayed``, ``requires`` and further columns. A feature that is sold
        in several ways has a list of those; looking it up gives the first.
    """

    def __init__(
        self, prices: Mapping[Any, Any], _places: Mapping[str, Sequence[str]] | None = None
    ) -> None:
        self._read(prices._lines if isinstance(prices, PriceList) else prices, _places)
        misspelt: dict[str, str] = {}
        for (name, lines), given in zip(self._lines.items(), prices.values(), strict=False):
            for line in _as_lines(given):
                for key, meant in _misspelt_keys(line) if isinstance(line, Mapping) else ():
                    misspelt.setdefault(
                        key,
                        f"{lines[0]._where}The price of {name!r} has {key!r}, which only a cost "
                        f"model would read. Did you mean {meant!r}? Rename it.",
                    )
        for message in misspelt.values() or _undeclared_panel(prices):
            warn(message)
        panels.check_prerequisites(self._lines)

    def _read(
        self, prices: Mapping[Any, Any], places: Mapping[str, Sequence[str]] | None = None
    ) -> None:
        self._lines: dict[str, tuple[Price, ...]] = {}
        self._by_item = True
        for key, given in prices.items():
            name, read = column_name(key), list[Price]()
            for at, line in enumerate(_as_lines(given)):
                price = _price(line, f"{places[name][at]}: " if places else "", name)
                read += [] if price in read else [price]
            self._lines[name] = tuple(read)
        panels.check_groups(self._lines)

    @classmethod
    def _restore(cls, saved: Mapping[str, Any], *, by_item: bool = True) -> "PriceList":
        """Read what :meth:`_export` gave, without warning again.

        Without ``by_item``, as in files of format 1, a panel is only a discount, and ``requires``
        has no effect.
        """
        prices = cls.__new__(cls)
        prices._read(saved)
        prices._by_item = by_item
        return prices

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

    def _and_free(self, names: Iterable[str]) -> "PriceList":
        """Return the list with a price of 0 for those of some features that it lacks."""
        more = copy.copy(self)
        free = {name: (_price(0, "", name),) for name in names if name not in self}
        more._lines = self._lines | free
        return more

    def _only(self, names: Iterable[str]) -> "PriceList":
        """Return the lines of some features, in that order."""
        kept = copy.copy(self)
        kept._lines = {name: self._lines[name] for name in names}
        if self._by_item:
            panels.check_kept(self._lines, kept._lines)
            panels.check_no_cycle(kept._lines)  # A list from a file of format 1 was never checked.
        return kept

    def _export(self) -> dict[str, Any]:
        """Return plain text that the constructor reads back exactly."""
        written = {name: list(map(_written, own)) for name, own in self._lines.items()}
        return {name: own if len(own) > 1 else own[0] for name, own in written.items()}


def _as_lines(given: Any) -> Sequence[Any]:
    return given if isinstance(given, list | tuple) and given else [given]


def _written(price: Price) -> dict[str, str]:
    line = {"cost": str(price.cost), **price.extra}
    if price.group is not None:
        line |= {"group": price.group, "discounted_cost": str(price.discounted_cost)}
    if price.delayed is not None:
        line["delayed"] = str(price.delayed).lower()
    return line


def _price(given: Any, where: str, name: str) -> Price:
    if isinstance(given, Price):
        return given
    if not isinstance(given, Mapping):
        given = {"cost": given}
    line = {str(key): value for key, value in given.items() if not is_blank(value)}
    if isinstance(requires := line.get("requires"), list | tuple):
        line["requires"] = "+".join(map(str, requires))
    if "cost" not in given:
        raise DataError(
            f"{where}The price of {name!r} has no 'cost', only {listing(given)}. Add it."
        )
    cost = _amount(line.pop("cost", given["cost"]), f"{where}The cost of {name!r}")
    group = str(line.pop("group")).strip() if "group" in line else None
    discounted = _amount(line.pop("discounted_cost", cost), f"{where}discounted_cost of {name!r}")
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
        if (delayed := _YES_NO.get(str(said).strip().lower())) is None:
            raise DataError(f"{where}delayed of {name!r} is {said!r}. Write true or false.")
    return Price(cost, group, discounted, delayed, {key: str(line[key]) for key in line}, where)


def _misspelt_keys(line: Mapping[Any, Any]) -> Iterator[tuple[str, str]]:
    """Yield each key that resembles a standard one which the line lacks, and that one."""
    absent = [key for key in _OPTIONAL_KEYS if key not in line]
    for key, value in line.items():
        if key in ("cost", *_OPTIONAL_KEYS) or is_blank(value):
            continue
        text = str(key).strip().lower().replace("price", "cost")
        close = difflib.get_close_matches(text, absent, n=1, cutoff=0.68)
        # A number under "delay" is a waiting time, for a cost model.
        if close and (close != ["delayed"] or str(value).lower() in ("true", "false", "yes", "no")):
            yield str(key), close[0]


def _undeclared_panel(prices: Mapping[Any, Any]) -> Iterator[str]:
    """Yield a warning if features are named as one panel or group, yet priced one by one."""
    firsts: dict[tuple[str, str], Any] = {}
    for name, given in prices.items():
        for line in _as_lines(given):
            filled = line.items() if isinstance(line, Mapping) else ()
            cells = {str(key).strip().lower(): str(v) for key, v in filled if not is_blank(v)}
            if "discounted_cost" in cells:
                continue
            for key in sorted(cells.keys() & {"group", *_PANEL_KEYS}):
                if (first := firsts.setdefault((key, cells[key]), name)) != name:
                    yield (
                        f"{listing([first, name])} are in the {key} {cells[key]!r}, but each is "
                        "billed on its own. If one price buys them all, name the panel under "
                        "'group', with that price as each line's cost and a discounted_cost of 0. "
                        "If not, give each a discounted_cost equal to its cost."
                    )
                    return


def _amount(given: object, what: str) -> Decimal:
    amount = Decimal("NaN")
    if isinstance(given, str | Decimal | numbers.Real) and not isinstance(given, bool):
        with suppress(InvalidOperation):
            amount = Decimal(str(given).strip())
    if not amount.is_finite() or not 0 <= amount <= _HIGHEST_PRICE:
        raise DataError(
            f"{what} is {given!r}. Give a number from 0 to {_HIGHEST_PRICE:.0e}; 0 is free."
        )
    return abs(amount)
