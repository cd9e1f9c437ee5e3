"""A rolling study's state: a snapshot of each case, and running totals.

Both follow from the events, and are written in the same transaction. They let a command read only
the cases that it works on. Each row has its own checksum, which is checked when it is read.
"""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, Self

import attrs

from costfa._study.ledger import Ledger, damaged
from costfa._study.seals import sealed
from costfa._study.study_state import OrderedValue


@attrs.define
class Case:
    """One case as it stands.

    Attributes
    ----------
    whole_id : bool
        Whether its id was given as a whole number.
    on_file : dict of str to str or None
        What it was added with. None is a blank.
    values : dict of str to OrderedValue
        By feature, in the order of ordering.
    counts : dict of str to int
        How many of those are pending, delivered, empty and cancelled.
    decision : dict of str to str or None
        Its row of ``decisions.csv``, once it is finished.
    number : int
        Counted from 1, in the order of adding.
    place : int or None
        A finished case's rank in the order of finishing.
    """

    id: str
    whole_id: bool
    on_file: dict[str, str | None] = attrs.Factory(dict)
    values: dict[str, OrderedValue] = attrs.Factory(dict)
    counts: dict[str, int] = attrs.Factory(dict)
    decision: dict[str, str] | None = None
    number: int = 0
    place: int | None = None

    @property
    def state(self) -> str:
        """``waiting`` for results, ``ready`` to move on, or ``finished``."""
        if any(value.state == "pending" for value in self.values.values()):
            return "waiting"
        return "ready" if self.decision is None else "finished"


def _counter(counts: Mapping[str, int]) -> Counter[str]:
    return Counter(counts)


@attrs.define(kw_only=True)
class Summary:
    """The whole study in a record of fixed size.

    Attributes
    ----------
    cases, values : Counter
        How many are in each state.
    pending : Counter
        The pending values, by feature.
    columns : list of str
        The header of ``decisions.csv``.
    last_place : int
        The highest place that a case has been given.
    written : int or None
        The last place in ``decisions.csv``. None if the file must be written anew.
    stamp : list of int or None
        That file's size and time of change, when the study last wrote it.
    """

    schema: dict[str, Any]
    warnings: list[str]
    orders: int = 0
    spent: Decimal = attrs.field(default=Decimal(0), converter=Decimal)
    committed: Decimal = attrs.field(default=Decimal(0), converter=Decimal)
    cases: Counter[str] = attrs.field(factory=Counter, converter=_counter)
    values: Counter[str] = attrs.field(factory=Counter, converter=_counter)
    pending: Counter[str] = attrs.field(factory=Counter, converter=_counter)
    columns: list[str] = attrs.Factory(
        ["id", "label", "confidence", "cost", "bought", "reason"].copy
    )
    last_place: int = 0
    written: int | None = None
    stamp: list[int] | None = None

    def count(self, case: Case, sign: int) -> None:
        """Add a case to the totals, or with -1 take it out."""
        self.cases[case.state] += sign
        self.values.update({state: sign * count for state, count in case.counts.items()})
        for feature, value in case.values.items():
            if value.state == "pending":
                self.pending[feature] += sign
                self.committed += sign * value.price
            elif value.state == "received":
                self.spent += sign * value.price


class CaseStore:
    """Reads and writes the snapshots, and keeps :attr:`summary` equal to their sum."""

    def __init__(self, ledger: Ledger, summary: Summary) -> None:
        self._ledger, self._query, self.summary = ledger, ledger.connection.execute, summary
        self._saved: tuple[str, str] | None = None

    @classmethod
    def create(cls, ledger: Ledger, summary: Summary) -> Self:
        """Start on a new ledger."""
        ledger.make_rolling()
        return cls(ledger, summary)

    @classmethod
    def open(cls, ledger: Ledger) -> Self:
        """Read the summary, which must be that of the last event."""
        if not ledger.rolling:
            raise damaged(ledger.path, "its tables were altered")
        rows = ledger.connection.execute("SELECT * FROM summary").fetchall()
        if len(rows) != 1 or rows[0][1] != sealed(ledger.seal, rows[0][0]):
            raise damaged(ledger.path, "its summary was altered")
        store = cls(ledger, Summary(**json.loads(rows[0][0])))
        store._saved = rows[0]
        return store

    def named(self, ids: Iterable[str]) -> list[Case]:
        """Return those of some cases that exist."""
        return [case for each in ids for case in self._select("WHERE id = ?", each)]

    def unfinished(self) -> list[Case]:
        """Return the cases that are ready or waiting."""
        cases = self._select("WHERE place IS NULL ORDER BY number")
        self._check_count(len(cases), self.summary.cases["ready"] + self.summary.cases["waiting"])
        return cases

    def finished(self, after: int = 0) -> list[Case]:
        """Return the finished cases beyond some place, in the order of finishing."""
        cases = self._select("WHERE place > ? ORDER BY place", after)
        if not after:
            self._check_count(len(cases), self.summary.cases["finished"])
        return cases

    def check_none_lost(self) -> None:
        """Refuse a ledger that has lost a case, which could then be added and billed again."""
        (found,) = self._query("SELECT count(*) FROM cases").fetchone()
        self._check_count(found, self.summary.cases.total())

    def save(self, cases: Iterable[Case]) -> None:
        """Write some cases, new or changed, and the summary."""
        rows = []
        for case in cases:
            for before in self.named([case.id]):
                self.summary.count(before, -1)
            self.summary.count(case, 1)
            values = {name: attrs.asdict(v, recurse=False) for name, v in case.values.items()}
            record = attrs.asdict(case, recurse=False) | {"values": values}
            row = [record.pop(column) for column in ("number", "id", "place")]
            row.append(json.dumps(record, default=str))
            rows.append((*row, sealed(*row)))
        if rows:
            self._ledger.connection.executemany("REPLACE INTO cases VALUES (?, ?, ?, ?, ?)", rows)
        text = json.dumps(attrs.asdict(self.summary, recurse=False), default=str)
        if (summary := (text, sealed(self._ledger.seal, text))) != self._saved:
            self._query("REPLACE INTO summary (rowid, record, seal) VALUES (1, ?, ?)", summary)
            self._saved = summary

    def _select(self, clause: str, *arguments: object) -> list[Case]:
        cases = []
        for *row, seal in self._query(f"SELECT * FROM cases {clause}", arguments).fetchall():
            if seal != sealed(*row):
                raise damaged(self._ledger.path, "the record of a case was altered")
            number, case, place, text = row
            record = json.loads(text)
            record["values"] = {
                name: OrderedValue(
                    **value | {"price": Decimal(value["price"]), "replaced": (*value["replaced"],)}
                )
                for name, value in record["values"].items()
            }
            cases.append(Case(case, number=number, place=place, **record))
        return cases

    def _check_count(self, found: int, expected: int) -> None:
        if found != expected:
            raise damaged(self._ledger.path, "the record of a case was altered or removed")
