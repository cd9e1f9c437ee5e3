"""A study's current state, folded from the ledger's events (event sourcing)."""

import copy
from collections.abc import Collection, Iterable
from decimal import Decimal
from typing import Literal, TypeAlias

import attrs

from costfa._data.schema import Schema
from costfa._study.ledger import Event, Line

Key: TypeAlias = tuple[str, str]
"""A case's id and a feature's name."""


@attrs.define
class OrderedValue:
    """One value that was ordered.

    Attributes
    ----------
    order : int
        The order that asked for it, counted from 1.
    value : str or None
        The result as it was written. How to read it may be declared, and changed, later.
    replaced : tuple
        The results that corrections have replaced.
    item : str
        The panel that delivers it, or else the feature's own name.
    """

    order: int
    price: Decimal
    item: str
    state: Literal["pending", "received", "cancelled"] = "pending"
    value: str | None = None
    replaced: tuple[str | None, ...] = ()


class StudyState:
    """Every ordered value, in the order of ordering, and the settings that can change.

    Attributes
    ----------
    budget : Decimal
        Infinite if there is no limit.
    result : str or None
        The digest of the model or decisions, unless something has changed since they were made.
    result_name : str or None
        The name of that file, where the ledger states it.
    goal_met : bool or None
        Whether that model meets the goal that was given. None if there is no such model or goal.
    ever_met : bool
        Whether some result so far did not miss its goal.
    warnings : list of str
        What the method warned of when it last ran.
    shown : set of str
        Every warning so far.
    """

    def __init__(self, events: Iterable[Event]) -> None:
        self.items: dict[Key, OrderedValue] = {}
        self.orders = 0
        self.budget = Decimal("inf")
        self.schema = Schema()
        self.result: str | None = None
        self.result_name: str | None = None
        self.goal_met: bool | None = None
        self.ever_met = False
        self.warnings: list[str] = []
        self.shown: set[str] = set()
        for event in events:
            self.enter(event)

    def enter(self, event: Event) -> None:
        """Take one more event into account."""
        detail = event.detail
        if event.action == "order":
            self.orders += 1
        self.result = detail.get("result")
        self.result_name = detail.get("name")
        self.goal_met = detail.get("goal_met")
        if self.result is not None and self.goal_met is not False:
            self.ever_met = True
        if "budget" in detail:
            self.budget = Decimal(detail["budget"])
        if "schema" in detail:
            self.schema = Schema.parse(detail["schema"])
        if "warnings" in detail:
            self.warnings = detail["warnings"]
            self.shown.update(self.warnings)
        for line in event.lines:
            self.apply(line)

    def apply(self, line: Line) -> None:
        """Take one line into account."""
        if line.change in ("added", "decided"):  # these are about a case, not a value
            return
        key = line.id, line.feature
        if line.change == "ordered":
            self.items[key] = OrderedValue(self.orders, Decimal(0), line.feature)
        item = self.items[key]
        item.item = line.item or item.item
        if line.price is not None:
            item.price = Decimal(line.price)
        if line.change == "cancelled":
            item.state = "cancelled"
        elif line.change == "received":
            item.state, item.value = "received", line.value
        elif line.change == "corrected":
            item.replaced, item.value = (*item.replaced, item.value), line.value

    def copy(self, cases: Collection[str] | None = None) -> "StudyState":
        """Return a copy whose values can be changed, with all the cases or with some."""
        twin = copy.copy(self)
        twin.items = {
            key: copy.copy(item)
            for key, item in self.items.items()
            if cases is None or key[0] in cases
        }
        return twin

    def having(self, state: str) -> dict[Key, OrderedValue]:
        """Return the values that are in one state."""
        return {key: item for key, item in self.items.items() if item.state == state}

    @property
    def spent(self) -> Decimal:
        return total(self.having("received").values())

    @property
    def committed(self) -> Decimal:
        return total(self.having("pending").values())

    @property
    def owed(self) -> Decimal:
        """The money that is spent or committed."""
        return self.spent + self.committed


def total(items: Iterable[OrderedValue]) -> Decimal:
    """Add up some values' prices."""
    return sum((item.price for item in items), Decimal(0))


def exact(amount: Decimal) -> str:
    """Write an amount in full, with no exponent and no trailing zeros."""
    return f"{amount.normalize():f}"
