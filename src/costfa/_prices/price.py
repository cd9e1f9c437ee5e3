"""One line of a price list."""

from collections.abc import Mapping
from decimal import Decimal

import attrs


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
    """

    cost: Decimal
    group: str | None
    discounted_cost: Decimal
    delayed: bool | None = None
    extra: Mapping[str, str] = attrs.field(factory=dict)
    _where: str = attrs.field(default="", eq=False, repr=False)  # its file and line, for messages
