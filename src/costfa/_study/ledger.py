"""The ledger's file: an append-only event log in SQLite, protected by a SHA-256 hash chain.

``events`` has a ``number`` from 1, a ``time`` in UTC, an ``action``, its ``detail`` as JSON, and a
``seal``. ``lines`` has each event's changes: ``value`` is text, ``price`` is the value's price from
then on as an exact decimal, and ``item`` is the panel or feature that was ordered. ``head`` has the
last seal. A rolling study adds ``cases`` and ``summary``, whose rows each have a seal of their own.

======== ================================================ ==========================================
action   detail                                           its lines' changes
======== ================================================ ==========================================
init     files (their SHA-256), budget, schema, warnings
order    warnings                                         ordered
ingest   file                                             received; repriced, after a late result
cancel   file, reason                                     cancelled, repriced
correct  file, reason                                     corrected
declare  schema, whole
budget   budget
finish   result (its SHA-256), name, goal_met, warnings
add                                                       added, with what is on file as JSON
decide   warnings                                         decided, with the decision's row as JSON
======== ================================================ ==========================================

A seal is the SHA-256 of ``json.dumps([previous_seal, number, time, action, detail, lines])``, where
a line is ``[change, id, feature, value, price, item]`` and the first previous seal is ``""``. Every
command checks them all; in a rolling study it checks the rows that it reads, and ``export`` all.

This is format 2, which ``PRAGMA user_version`` gives. ``PRAGMA application_id`` is ``0x63736661``.
A ledger restored from a text dump has lost both, and is recognised by its tables. Format 1 has no
``item``: the first command that may change the study adds it, and seals the events again.
``ANALYZE``, ``VACUUM`` and a user's own indexes and views are harmless. A new table or trigger
counts as damage.
"""

import datetime
import hashlib
import itertools
import json
import logging
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import attrs

from costfa._study.migrations import LEDGER_VERSION, migrate_ledger
from costfa._study.seals import sealed
from costfa.errors import CostfaError, DataError, SettingError

LEDGER = "ledger.sqlite"
APPLICATION_ID = int.from_bytes(b"csfa")

_EVENTS = (
    "CREATE TABLE events (number INTEGER PRIMARY KEY, time TEXT NOT NULL, action TEXT NOT NULL, "
    "detail TEXT NOT NULL, seal TEXT NOT NULL)"
)
_LINES = (
    "CREATE TABLE lines (number INTEGER PRIMARY KEY, event INTEGER NOT NULL, "
    "change TEXT NOT NULL, id TEXT NOT NULL, feature TEXT NOT NULL, value TEXT, price TEXT{})"
)
_HEAD = "CREATE TABLE head (seal TEXT NOT NULL)"
_TABLES = {
    1: (_EVENTS, _LINES.format(""), _HEAD),
    2: (_EVENTS, _LINES.format(", item TEXT"), _HEAD),
}
_ROLLING_TABLES = (
    "CREATE TABLE cases (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, place INTEGER, "
    "record TEXT NOT NULL, seal TEXT NOT NULL)",
    "CREATE TABLE summary (record TEXT NOT NULL, seal TEXT NOT NULL)",
)
_ENVIRONMENT_ERRORS = (
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_NOLFS,
)
_WRITER = "is changing it, such as another costfa command, or an SQLite client with unsaved changes"
_READER = "is reading it, such as an SQLite client with an open query or transaction"

Action: TypeAlias = Literal[
    "init", "order", "ingest", "cancel", "correct", "budget", "declare", "finish", "add", "decide"
]
Change: TypeAlias = Literal[
    "ordered", "received", "cancelled", "repriced", "corrected", "added", "decided"
]


class Line(NamedTuple):
    """What an event did to one value or case. Money is the text of an exact decimal."""

    change: Change
    id: str
    feature: str
    value: str | None = None
    price: str | None = None
    item: str | None = None


@attrs.frozen
class Event:
    """One thing that was done to a study."""

    number: int
    time: str
    action: Action
    detail: Mapping[str, Any]
    lines: Sequence[Line]


class Ledger:
    """The events, read and checked within one transaction.

    A rolling study's ledger grows without end, so it is read whole only if :attr:`events` is used.

    Attributes
    ----------
    seal : str
        That of the last event.
    files : mapping of str to str
        The digests of the study's copies, from the first event.
    rolling : bool
        Whether it has the tables in which a rolling study keeps each case's state.
    """

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.connection, self.path = connection, path
        self.seal, self.rolling = "", False
        self.files: Mapping[str, str] = {}
        self._count = 0

    def add(self, action: Action, detail: Mapping[str, Any], lines: Sequence[Line] = ()) -> Event:
        """Append an event. It counts once the transaction ends well."""
        self._count = number = self._count + 1
        time = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        row = (number, time, action, json.dumps(detail))
        self.seal = sealed(self.seal, *row, lines)
        self.connection.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?)", (*row, self.seal))
        self.connection.executemany(
            "INSERT INTO lines VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", ((number, *x) for x in lines)
        )
        self.connection.execute("UPDATE head SET seal = ?", (self.seal,))
        return Event(number, time, action, detail, lines)

    def make_rolling(self) -> None:
        """Add a rolling study's tables to a new ledger."""
        for table in _ROLLING_TABLES:
            self.connection.execute(table)
        self.connection.execute("CREATE INDEX cases_by_place ON cases (place)")
        self.rolling = True

    @cached_property
    def events(self) -> list[Event]:
        """Every event, as they stood when this was first used."""
        query, events, before = self.connection.execute, list[Event](), ""
        if query("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise damaged(self.path, "its pages do not fit together")
        lines: defaultdict[int, list[Any]] = defaultdict(list)
        for row in query("SELECT * FROM lines ORDER BY number"):
            lines[row[1]].append(row[2:])
        for *row, seal in query("SELECT * FROM events ORDER BY number").fetchall():
            number, time, action, detail = row
            own = lines.pop(number, [])
            if seal != (before := sealed(before, *row, own)):
                raise damaged(self.path, f"event {len(events) + 1} was altered or removed")
            events.append(Event(number, time, action, json.loads(detail), [Line(*x) for x in own]))
        if lines or not events or query("SELECT * FROM head").fetchall() != [(before,)]:
            raise damaged(self.path, "its last events were altered or removed")
        return events

    def _create_tables(self) -> None:
        if self.connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            raise SettingError(
                f"{self.path.parent} already holds a study. Carry on with it "
                "(`costfa study status`), or choose another folder."
            )
        for table in _TABLES[LEDGER_VERSION]:
            self.connection.execute(table)
        self.connection.execute("INSERT INTO head VALUES ('')")
        self._mark_format()

    def _mark_format(self) -> None:
        marks = {"application_id": APPLICATION_ID, "user_version": LEDGER_VERSION}
        for pragma, mark in marks.items():
            if self.connection.execute(f"PRAGMA {pragma}").fetchone()[0] != mark:
                self.connection.execute(f"PRAGMA {pragma} = {mark}")

    def _open(self, *, to_write: bool) -> None:
        version = self._check_format()
        detail = self._first_detail() if self.rolling else self.events[0].detail
        if to_write:  # A reader may not be allowed to write.
            migrate_ledger(self.connection, version)
            self._mark_format()
        query = self.connection.execute
        last = query("SELECT number, seal FROM events ORDER BY number DESC LIMIT 1").fetchone()
        self.files, (self._count, self.seal) = detail["files"], last
        if query("SELECT * FROM head").fetchall() != [(self.seal,)]:
            raise damaged(self.path, "its last events were altered or removed")

    def _first_detail(self) -> Any:
        first = self.connection.execute("SELECT * FROM events WHERE number = 1").fetchone()
        if first is None or first[-1] != sealed("", *first[:-1], []):
            raise damaged(self.path, "event 1 was altered or removed")
        return json.loads(first[3])

    def _check_format(self) -> int:
        """Refuse a file that is not a ledger of a known version, and return the version."""
        query, path = self.connection.execute, self.path
        # Statistics from ANALYZE, indexes and views change nothing that is read or written.
        kept = "type IN ('table', 'trigger') AND name NOT GLOB 'sqlite_*'"
        tables = {row[0] for row in query(f"SELECT sql FROM sqlite_master WHERE {kept}")}
        if not tables:
            raise DataError(
                f"{path} is empty. If `costfa study init` was interrupted, run it again. If "
                "anything had been ordered, restore the study's folder from a backup."
            )
        # A text dump keeps neither pragma, so a restored ledger is known by its tables.
        if query("PRAGMA application_id").fetchone()[0] not in (0, APPLICATION_ID):
            raise damaged(path, "it is some other database")
        version: int = query("PRAGMA user_version").fetchone()[0]
        if version > LEDGER_VERSION:
            raise DataError(
                f"{path} has format version {version}, newer than the {LEDGER_VERSION} that this "
                "costfa reads. Upgrade: install the newest costfa."
            )
        self.rolling = tables.issuperset(_ROLLING_TABLES)
        for known, own in _TABLES.items():
            expected = {*own, *_ROLLING_TABLES} if self.rolling else set(own)
            if version in (0, known) and tables == expected:
                return known
        is_ledger = version > 0 or _EVENTS in tables
        raise damaged(path, "its tables were altered" if is_ledger else "it is some other database")


@contextmanager
def transaction(folder: Path, mode: Literal["read", "write", "create"]) -> Iterator[Ledger]:
    """Open the ledger. What the block adds is kept whole, or not at all.

    Writers take turns, and a killed process leaves no lock. Readers wait only for a commit.
    """
    path = folder / LEDGER
    if mode != "create" and not path.is_file():
        raise DataError(
            f"{folder} is not a study, since it has no {LEDGER}. Check the path, or start one "
            "with `costfa study init`."
        )
    try:
        # Not a URI, in which SQLite refuses a server's name. Closing rolls back any changes.
        connection = sqlite3.connect(path.absolute(), timeout=0.5, isolation_level=None)
        with closing(connection):
            ledger = Ledger(connection, path)
            try:
                for statement in (
                    "PRAGMA synchronous = EXTRA",
                    # Otherwise a large change waits for a reader at every page, and says nothing.
                    "PRAGMA cache_spill = OFF",
                    "BEGIN" if mode == "read" else "BEGIN IMMEDIATE",
                    "SELECT count(*) FROM sqlite_master",
                ):
                    _execute_when_unlocked(ledger, statement, _WRITER)
                if mode == "create":
                    ledger._create_tables()
                else:
                    ledger._open(to_write=mode == "write")
            except UnicodeDecodeError as error:
                raise damaged(path, "it holds garbled text") from error
            if mode == "read" and not ledger.rolling:
                connection.close()
            yield ledger
            if mode != "read":
                _execute_when_unlocked(ledger, "COMMIT", _READER)
    except sqlite3.DatabaseError as error:
        if _code(error) not in _ENVIRONMENT_ERRORS:
            raise damaged(path, str(error)) from error
        raise CostfaError(
            f"Cannot use {path}: {error}. Nothing was changed. See that the disk has room and "
            "the folder can be written, and then do this again."
        ) from error


def damaged(path: Path, how: str) -> DataError:
    """Return the error for a study's file that cannot be trusted."""
    return DataError(f"{path} is damaged: {how}. Restore the study's folder from a backup.")


def digest(path: Path) -> str | None:
    """Return a file's SHA-256, or None if it is not there."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return None


def _execute_when_unlocked(ledger: Ledger, statement: str, holder: str) -> None:
    # Short waits in a loop, since Ctrl-C cannot end SQLite's own.
    for attempt in itertools.count():
        try:
            ledger.connection.execute(statement).fetchall()
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY:
                raise
            if attempt == 0:
                logging.getLogger("costfa").warning(
                    "Waiting for %s: another program %s. Let it finish or close it, or press "
                    "Ctrl-C to stop.",
                    ledger.path,
                    holder,
                )
        else:
            return


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
