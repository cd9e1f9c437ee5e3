"""``costfa.read_log``: from the lines of some logs to one row for each case."""

import glob
import json
import os
import re
import sys
from array import array
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import MAX_EXACT_INTEGER, Cells, Indices
from costfa._base.messages import first_few, warn
from costfa._data.cells import is_blank, text_or_none
from costfa._data.names import match_names
from costfa._data.table import Table, as_table
from costfa._io import read_table
from costfa._io.opening import FilePath, opened, path_name
from costfa._records import log as states
from costfa._records.log import FORMAT, ID, Log, Rounds
from costfa.errors import DataError

_START = re.compile(rb'\{"time": ?"[^"]*", ?"model":')
_FAULTS = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_MOST_NAMED = 5
_COLUMNS: dict[str, type] = {
    "model": object,
    "label": object,
    "confidence": float,
    "cost": float,
    "wait": float,
    "reason": object,
    "orders": object,
    "audit_chance": float,
    "audited": bool,
    "audit_cost": float,
    "policy_label": object,
    "policy_reason": object,
}
"""Of ``Log.decisions``, after the id and the time."""
_DETAILS: dict[str, type] = {
    "last_time": object,
    "is_row_number": bool,
    "off_policy": bool,
    "unavailable": object,
    "rounds": object,
    "policy_rounds": object,
    "policy_proba": object,
}
"""Of ``Log.details``."""


def read_log(path: FilePath | Iterable[FilePath], *, outcomes: Any = None) -> Log:
    """Read what ``costfa serve --log`` or ``decide(log=...)`` wrote.

    The last line of an id is its case, and each line without an id is a case of its own. A damaged
    line is named in a warning, and spoils no other.

    Parameters
    ----------
    path : path, pattern or list of them
        One log, or several: rotated ones, gzipped ones, or those of several copies of the service.
    outcomes : path or frame, optional
        A table with the column ``id``. Its other columns are added, blank where a case has no row.

    Returns
    -------
    table
        As from :func:`read_table`, with ``id`` and a column for each feature. ``fit`` and
        ``evaluate`` take it. ``never_ordered(name)`` marks the blanks that are no results, and
        ``decisions`` is a table of what was answered.

    Notes
    -----
    A line of JSON has the ``time``, the ``model``'s fingerprint, the request with its ``id``, the
    billed ``orders`` and their ``rounds``, the ``audit`` and the ``decision``. Batches without
    ``ids`` go by row number, which an unnamed index of whole numbers is taken to be. One that was
    decided twice counts once. ``outcomes`` are never joined to row numbers.

    ``decisions`` has each case's ``id``, ``time``, ``model``, ``label``, ``confidence``, ``cost``,
    ``wait``, ``reason``, ``orders``, ``audit_chance``, ``audited`` and ``audit_cost``, and the
    ``policy_label`` and ``policy_reason`` from before any audit.
    """
    files, lines = _files(path), _Lines()
    used = [file for file in files if lines.read(file)] or files
    log = lines.log(used[0] if len(used) == 1 else f"{used[0]} (one of {len(used)} logs)")
    if outcomes is None:
        return log
    if isinstance(outcomes, str | os.PathLike):
        outcomes = read_table(outcomes, text=[ID])
    return log.with_outcomes(as_table(outcomes))


def is_log(path: Path) -> bool:
    """Say whether a file is a log. A pipe is not looked into, since it can be read only once."""
    if not path.is_file():
        return False
    with opened(path, limited=False) as content:
        start = content.start(1 << 16).lstrip()
    return start.startswith(b"{") and _START.search(start) is not None


def is_empty(path: Path) -> bool:
    """Say whether a file has no content, as a log has none just after rotation."""
    if not path.is_file():
        return False
    with opened(path, limited=False) as content:
        return not content.start(1)


def _files(given: FilePath | Iterable[FilePath]) -> list[str]:
    """Expand patterns, and take each file once."""
    files: dict[Path, str] = {}
    paths: Any = given if isinstance(given, list | tuple | Iterator) else [given]
    for name in map(path_name, paths):
        full = Path(name).expanduser()
        matches = [] if full.exists() else sorted(glob.glob(str(full)))  # noqa: PTH207
        for each in matches or [name]:
            files.setdefault(Path(each).expanduser().resolve(), each)
    if not files:
        raise DataError("No log was given. Give the path of at least one.")
    return list(files.values())


@attrs.define
class _Column:
    """One column's entries: each with its line's number among all the lines, state and cell."""

    lines: "array[int]" = attrs.Factory(lambda: array("q"))
    states: "array[int]" = attrs.Factory(lambda: array("b"))
    cells: list[object] = attrs.Factory(list)


@attrs.define
class _Case:
    """When a case was first decided, and which line is its last."""

    id: str | None
    first_time: str
    time: str
    file: str
    line: int


class _Lines:
    """Gathers lines by column, so that memory follows the number of values."""

    def __init__(self) -> None:
        self._cases: dict[object, _Case] = {}
        self._answers: list[tuple[Any, ...]] = []
        self._columns: dict[str, _Column] = {}
        self._features: dict[str, None] = {}

    def read(self, file: str) -> int:
        """Take in a file, and warn of its damaged lines. Return the number of the others."""
        damaged, n_before = [], len(self._answers)
        with opened(file, limited=False) as content:
            for number, line in enumerate(content.rewound(), 1):
                if line.strip() and not self._has_taken(line, file):
                    damaged.append(number)
                    # A torn line has no end, so the next line may be joined to it.
                    starts = [0, *(found.start() for found in _START.finditer(line, 1)), len(line)]
                    for start, end in pairwise(starts):
                        self._has_taken(line[start:end], file)
        if damaged and len(self._answers) == n_before and not is_log(Path(file)):
            raise DataError(
                f"{file} is not a log: no line of it is a decision. Give a file that costfa serve "
                "--log or decide(log=...) wrote."
            )
        if damaged:
            numbers = first_few(map(str, damaged), _MOST_NAMED)
            warn(
                f"{file} is damaged at line {numbers}, as a full disk leaves it. Only the damaged "
                "parts are left out."
            )
        return len(self._answers) - n_before

    def _has_taken(self, text: bytes, file: str) -> bool:
        """Take in a line, unless it is damaged."""
        try:
            line = json.loads(text)
            is_newer = line.get("format", 1) > FORMAT
        except _FAULTS:
            return False
        if is_newer:
            raise DataError(f"{file} was written by a later costfa. Upgrade costfa.")
        try:
            time, answer, values = line["time"], _answer(line) + _details(line), _values(line)
            case = text_or_none(line.get(ID))
            key = (line["batch"], case) if "batch" in line else case
            features = dict.fromkeys(line.get("features", ()))
            if not isinstance(time, str):
                return False
        except _FAULTS:
            return False
        number = len(self._answers)
        self._answers.append(answer)
        self._features |= features
        for name, (state, cell) in values.items():
            if name not in self._columns:
                self._columns[name] = _Column()
            column = self._columns[name]
            column.lines.append(number)
            column.states.append(state)
            column.cells.append(cell)
        own = _Case(case, time, time, file, number)
        known = self._cases.setdefault(number if case is None else key, own)
        known.first_time = min(known.first_time, time)
        # Within a file the order is certain. Between files, only the clocks can tell.
        if known.file == file or known.time <= time:
            known.time, known.file, known.line = time, file, number
        return True

    def log(self, origin: str) -> Log:
        """Return the cases, in the order in which they were first decided."""
        cases = sorted(self._cases.values(), key=lambda case: case.first_time)
        row_of_line = np.full(len(self._answers), -1)
        row_of_line[[case.line for case in cases]] = np.arange(len(cases))
        ids = np.array([case.id for case in cases], object)
        decisions = {ID: ids, "time": np.array([case.first_time for case in cases], object)}
        for at, (name, kind) in enumerate((_COLUMNS | _DETAILS).items()):
            answers = (self._answers[case.line][at] for case in cases)
            decisions[name] = np.fromiter(answers, kind, len(cases))
        details = {name: decisions.pop(name) for name in _DETAILS}
        columns, marks = {}, {}
        for name, parts in self._by_name().items():
            cells, own = _spread(parts, row_of_line, len(cases))
            has_values = not np.isin(own, [states.NOT_ORDERED, states.UNAVAILABLE]).all()
            if name != ID and (has_values or name in self._features):  # It may be a panel's name.
                columns[name], marks[name] = cells, own
        return Log(
            {ID: ids, **columns},
            len(cases),
            origin=origin,
            not_ordered=frozenset(marks),
            coded={n: np.isin(own, [states.BOUGHT, states.BY_AUDIT]) for n, own in marks.items()},
            decisions=Table(decisions, len(cases)),
            details=Table(details, len(cases)),
            states=marks,
        )

    def _by_name(self) -> dict[str, list[_Column]]:
        """Join the spellings of a name, as the service did."""
        found: dict[str, list[_Column]] = {name: [] for name in self._features}
        for written, column in self._columns.items():
            (name,) = match_names([written], found)
            found.setdefault(name, []).append(column)
        return found


def _answer(line: Mapping[str, Any]) -> tuple[Any, ...]:
    """Return a line's entries of ``_COLUMNS``."""
    decision, audit = line["decision"], line.get("audit", {})
    policy = audit.get("policy", decision)
    cost = float(decision["cost"])
    return (
        _shared(line["model"]),
        _shared(decision["label"]),
        float(decision["confidence"]),
        cost,
        float(decision.get("wait", np.nan)),
        sys.intern(decision["reason"]),
        sys.intern(";".join(line["orders"])) if "orders" in line else None,
        float(audit.get("chance", 0)),
        bool(audit.get("drawn")),
        max(cost - float(policy["cost"]), 0.0),
        _shared(policy["label"]),
        sys.intern(policy["reason"]),
    )


def _details(line: Mapping[str, Any]) -> tuple[Any, ...]:
    """Return a line's entries of ``_DETAILS``."""
    policy = line.get("audit", {}).get("policy")
    proba = (policy or line["decision"]).get("proba")
    return (
        line["time"],
        "batch" in line,
        bool(line.get("off_policy")),
        _names(tuple(line.get("unavailable") or ())),
        _rounds(line),
        _rounds(policy or line),
        None if proba is None else array("d", proba),
    )


def _rounds(part: Mapping[str, Any]) -> Rounds | None:
    if "rounds" not in part:
        return None
    return tuple(_names(tuple(items)) for items in part["rounds"])


@lru_cache(maxsize=4096)
def _names(names: tuple[str, ...]) -> tuple[str, ...]:
    """Return one copy of a tuple that many lines repeat."""
    return tuple(map(sys.intern, names))


def _shared(value: object) -> object:
    return sys.intern(value) if isinstance(value, str) else value


def _values(line: Mapping[str, Any]) -> dict[str, tuple[int, object]]:
    """Return the state and the cell of each value that a line mentions."""
    values: dict[str, tuple[int, object]] = {}
    for name, cell in (line.get("on_file") or {}).items():
        values[name] = (states.BLANK_ON_FILE, None) if is_blank(cell) else (states.ON_FILE, cell)
    for name in (*(line.get("unavailable") or ()), *line.get("down", ())):
        if values.get(name, (None, None))[1] is None:
            values[sys.intern(name)] = states.UNAVAILABLE, None
    by_audit = set(line.get("audit", {}).get("bought", ()))
    for name, cell in (line.get("bought") or {}).items():
        values[name] = states.BY_AUDIT if name in by_audit else states.BOUGHT, cell
    return values


def _spread(parts: list[_Column], row_of_line: Indices, n_cases: int) -> tuple[Cells, Cells]:
    """Return a column's cells and states, from the cases' last lines."""
    is_numeric = all(_is_number(cell) for part in parts for cell in part.cells)
    cells = np.full(n_cases, np.nan if is_numeric else None)
    marks = np.full(n_cases, states.NOT_ORDERED, np.int8)
    for part in parts:
        rows = row_of_line[np.asarray(part.lines)]
        own = np.array(part.cells, float) if is_numeric else np.fromiter(part.cells, object)
        own_marks = np.asarray(part.states)
        # A value under one spelling stands, whatever a line says under another.
        kept = (rows >= 0) & ~np.isin(marks[rows], [states.BOUGHT, states.BY_AUDIT])
        kept &= (own_marks != states.UNAVAILABLE) | (marks[rows] != states.ON_FILE)
        cells[rows[kept]], marks[rows[kept]] = own[kept], own_marks[kept]
    return cells, marks


def _is_number(cell: object) -> bool:
    if type(cell) is int:
        return abs(cell) < MAX_EXACT_INTEGER
    return cell is None or type(cell) is float
