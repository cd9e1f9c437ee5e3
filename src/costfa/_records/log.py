"""A log of decisions, as a table that knows how each value came to be in it."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from costfa._base.arrays import Indices, Mask
from costfa._buying.tariff import Tariff
from costfa._data.table import Table
from costfa._io.outcomes import with_outcomes
from costfa._stats.audits import AuditDraw
from costfa.errors import DataError

FORMAT = 2
"""Of a line. Lines of format 1 do not state it, and have no orders and no audit."""
ID = "id"
Rounds: TypeAlias = tuple[tuple[str, ...], ...]
"""The names of a case's items, by round."""
NOT_ORDERED, ON_FILE, BLANK_ON_FILE, BOUGHT, BY_AUDIT, UNAVAILABLE = range(6)


@attrs.frozen(kw_only=True, eq=False, repr=False)
class Log(Table):
    """A row for each case, with its ``id``, its values and any outcomes.

    Attributes
    ----------
    decisions : Table
        What was answered for each case.
    details : Table
        What else the lines say: the ``last_time``; whether the id ``is_row_number``; whether the
        caller's orders were ``off_policy``; the names that were ``unavailable``; the ``rounds``;
        and from before any audit the ``policy_rounds`` and ``policy_proba``. The last three are
        None where a line does not state them.
    states : mapping of str to ndarray
        For each column of values, how each case got its value or why it has none.
    """

    decisions: Table
    details: Table
    states: Mapping[str, NDArray[Any]]

    @property
    def draw(self) -> AuditDraw:
        """Each case's chance of an audit, and whether it had one."""
        return AuditDraw(self.decisions["audit_chance"], self.decisions["audited"])

    def never_ordered(self, name: str) -> Mask:
        """Mark the cases that have no result for a feature. An empty result is a result."""
        self._require(name)
        return ~self.marked([name], ON_FILE, BOUGHT, BY_AUDIT)[:, 0]

    def marked(self, names: Sequence[str], *states: int) -> Mask:
        """Mark the values that are in some states, as cases by features."""
        marks = np.empty((len(self), len(names)), bool)
        for j, name in enumerate(names):
            marks[:, j] = np.isin(self.states.get(name, NOT_ORDERED), states)
        return marks

    def unseen(self, tariff: Tariff) -> Mask:
        """Mark the values that nobody asked for. A free value that was given as blank is seen."""
        names = list(tariff.prices)
        is_priced = tariff.list_prices > 0
        return self.marked(names, NOT_ORDERED) | self.marked(names, BLANK_ON_FILE) & is_priced

    def with_unordered(self, names: Sequence[str]) -> "Log":
        """Return the log with further features, which no case ordered."""
        blanks = {name: np.full(len(self), np.nan) for name in names}
        tests = frozenset(names).union(self.not_ordered or ())
        return attrs.evolve(self, columns={**self.columns, **blanks}, not_ordered=tests)

    def with_outcomes(self, outcomes: Table) -> "Log":
        """Return the log with the other columns of a table that has the column ``id``."""
        refuse_empty(self)
        return with_outcomes(self, outcomes, ID, self.details["is_row_number"])

    def take(self, rows: Indices) -> "Log":
        """Return the cases at some positions."""
        taken = super().take(rows)
        assert isinstance(taken, Log)
        states = {name: own[rows] for name, own in self.states.items()}
        decisions, details = self.decisions.take(rows), self.details.take(rows)
        return attrs.evolve(taken, decisions=decisions, details=details, states=states)

    def renamed(self, names: Sequence[str]) -> "Log":
        """Return the log with new names for its columns, in order."""
        renamed, new = super().renamed(names), dict(zip(self.names, names, strict=True))
        assert isinstance(renamed, Log)
        states = {new[name]: own for name, own in self.states.items() if name in new}
        return attrs.evolve(renamed, states=states)

    def place(self, row: int) -> str:
        """Say where a case is, for a message."""
        case, time = self.decisions[ID][row], self.decisions["time"][row]
        return f"{self.origin}, the case {'of ' + time if case is None else repr(case)}"


def refuse_empty(log: Log) -> None:
    """Refuse a log without a case, where cases are needed."""
    if not len(log):
        raise DataError(
            f"{log.origin} is empty: it holds no case. If it is a log that was just rotated, give "
            "the older logs too."
        )


def refuse_log(table: object, user: str) -> None:
    """Refuse a log where its gaps would be taken for chance."""
    if isinstance(table, Log):
        raise DataError(
            f"{user} does not take a log, since that holds only what one policy chose to buy. Use "
            "fit and evaluate, which allow for that."
        )
