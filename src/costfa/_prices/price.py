"""One line of a price list."""

import numbers
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

import attrs

from costfa.errors import DataError

_HIGHEST_PRICE = Decimal("1e15")


@attrs.frozen
class Price:
    """One line of a price list.

    Attributes
    ----------
    cost : Decimal
        The list price.
    group : str or None
        Features of one group share a fee. If they cost nothing more, the group is a panel.
    discounted_cost : Decimal
        The price once the group's fee is paid.
    delayed : bool or None
        Whether the value takes a wait; None if the list does not say.
    extra : mapping of str to str
        The line's other columns, for cost models to read.
    terms : mapping of str to str
        What it says under ``cost_from``, ``cost_if_empty``, ``wait``, ``always`` and ``never``.
    """

    cost: Decimal
    group: str | None
    discounted_cost: Decimal
    delayed: bool | None = None
    extra: Mapping[str, str] = attrs.field(factory=dict)
    _where: str = attrs.field(default="", eq=False, repr=False)  # its file and line, for messages
    # The columns that it was given with, blank or not. None if it says all there is to say.
    _columns: frozenset[str] | None = attrs.field(default=None, eq=False, repr=False)
    terms: Mapping[str, str] = attrs.field(factory=dict, kw_only=True)


@attrs.frozen
class Row:
    """A line as it was written. ``where`` starts a message, and is empty for a dict's line."""

    name: str
    where: str
    cells: Mapping[str, Any]


def at(where: str) -> str:
    """Point to another line, within a sentence."""
    return f", at {where[:-2]}" if where else ""


def read_amount(given: object, what: str, zero: str = "free") -> Decimal:
    """Return an amount of money or time, exactly."""
    amount = Decimal("NaN")
    if isinstance(given, str | Decimal | numbers.Real) and not isinstance(given, bool):
        with suppress(InvalidOperation):
            amount = Decimal(str(given).strip())
    if not amount.is_finite() or not 0 <= amount <= _HIGHEST_PRICE:
        raise DataError(
            f"{what} is {given!r}. Give a number from 0 to {_HIGHEST_PRICE:.0e}; 0 is {zero}."
        )
    return abs(amount)
