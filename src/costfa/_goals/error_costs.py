"""The setting ``error_cost``: what each mistake costs, as a number or as a column's value."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._base.messages import listing, nearest
from costfa._base.validation import amount
from costfa._data.cells import as_number, as_text
from costfa._data.names import find_class
from costfa.errors import SettingError


@attrs.frozen(eq=False)
class ErrorCosts:
    """The cost of giving a case of the row's class the column's label.

    ``amounts`` below holds the cases' values of ``columns``, as cases by columns.

    Attributes
    ----------
    fixed : ndarray of shape (classes, classes)
        0 where a column gives the cost.
    columns : mapping of str to ndarray of shape (classes, classes)
        The mistakes that each column prices.
    """

    fixed: Floats
    columns: Mapping[str, Mask] = attrs.Factory(dict)

    @classmethod
    def parse(cls, given: Any, classes: Sequence[str]) -> "ErrorCosts":
        """Read a cost, ``{true: cost}``, ``{true: {predicted: cost}}`` or rows."""
        k = len(classes)
        if isinstance(given, list | tuple | np.ndarray):
            if np.shape(np.asarray(given, dtype=object)) != (k, k):
                raise SettingError(
                    "error_cost as an array needs a row and a column for each of "
                    f"{listing(classes)}."
                )
            rows = (dict(zip(classes, row, strict=True)) for row in given)
            given = dict(zip(classes, rows, strict=True))
        fixed, columns = np.where(np.eye(k, dtype=bool), 0.0, np.nan), dict[str, Mask]()

        def put(where: Any, cost: object, name: str) -> None:
            fixed[where] = 0 if _is_column(cost) else amount(cost, name, finite=True)
            if _is_column(cost):
                columns.setdefault(str(cost), np.zeros((k, k), bool))[where] = True

        if not isinstance(given, Mapping):
            put(~np.eye(k, dtype=bool), given, "error_cost")
            return cls(fixed, columns)
        for true, costs in given.items():
            row, name = class_position(true, classes, "error_cost"), f"error_cost for {true!r}"
            if not isinstance(costs, Mapping):
                put((row, np.arange(k) != row), costs, name)
                continue
            for predicted, cost in costs.items():
                put((row, class_position(predicted, classes, "error_cost")), cost, name)
        for row, column in np.argwhere(np.isnan(fixed)):
            raise SettingError(
                f"error_cost does not say what it costs to call a case of {classes[row]!r} "
                f"{classes[column]!r}. Price every mistake, even if at 0."
            )
        return cls(fixed, dict(sorted(columns.items())))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, ErrorCosts)
            and list(self.columns) == list(other.columns)
            and np.array_equal(self.fixed, other.fixed)
            and all(np.array_equal(own, other.columns[name]) for name, own in self.columns.items())
        )

    @property
    def is_unequal(self) -> bool:
        """Whether mistakes differ in cost, from one label or one case to another."""
        even = self.fixed.max() * (1 - np.eye(len(self.fixed)))
        return bool(self.columns) or not np.array_equal(self.fixed, even)

    def matrix(self, amounts: Sequence[float] | Floats) -> Floats:
        """Return one case's matrix."""
        pairs = zip(amounts, self.columns.values(), strict=True)
        return np.asarray(self.fixed + sum(each * where for each, where in pairs))

    def paid(
        self,
        truth: Indices,
        labels: Indices,
        referred: Mask,
        amounts: Floats,
        refer_cost: float | None,
    ) -> Floats:
        """Return what each case's label costs; or its referral, which gets the right label."""
        labels = np.where(referred, truth, labels)
        pairs = zip(amounts.T, self.columns.values(), strict=True)
        own = (each * where[truth, labels] for each, where in pairs)
        return np.asarray(sum(own, self.fixed[truth, labels]) + referred * (refer_cost or 0))

    def decide(
        self, proba: Floats, amounts: Floats, refer_cost: float | None
    ) -> tuple[Indices, Mask]:
        """Return each case's Bayes label under its own costs, and mark those best referred."""

        def mean(costs: Floats | Mask) -> Floats:  # each case alone, as in bayes_decision
            return np.asarray((np.ascontiguousarray(proba)[:, None, :] @ (costs * 1.0))[:, 0])

        expected = mean(self.fixed)
        if_right = proba * self.fixed.diagonal()
        for each, where in zip(amounts.T, self.columns.values(), strict=True):
            expected += each[:, None] * mean(where)
            if_right += each[:, None] * proba * where.diagonal()
        # Where no label costs anything, the likeliest is given.
        tied = expected == (least := expected.min(axis=1))[:, None]
        regret = least - if_right.cumsum(axis=1)[:, -1]
        limit = np.inf if refer_cost is None else refer_cost
        return np.where(tied, proba, -1).argmax(axis=1), regret > limit


def cost_columns(given: Any) -> list[str]:
    """Return the columns that an ``error_cost`` names, in the order of ``ErrorCosts.columns``."""
    if isinstance(given, Mapping | list | tuple):
        inner = given.values() if isinstance(given, Mapping) else given
        return sorted({name for each in inner for name in cost_columns(each)})
    return [given] if _is_column(given) else []


def class_position(label: object, classes: Sequence[str], setting: str) -> int:
    """Find a class by its label, which a config file or a flag can give only as text."""
    if (at := find_class(label, classes)) is not None:
        return at
    advice = nearest(as_text(label), classes)
    raise SettingError(f"{setting} names {label!r}, which is not a class. {advice}")


def _is_column(cost: object) -> bool:
    return isinstance(cost, str) and as_number(cost) is None
