"""How the ledger and the inputs of an older study are brought up to date.

The function under a version changes that version into the next one.
"""

import sqlite3
from collections import defaultdict
from typing import Any

from costfa._study.seals import sealed

LEDGER_VERSION = 2
INPUTS_VERSION = 2
"""Raise the ledger's version with it, since that is what an older costfa refuses a study by."""


def migrate_ledger(connection: sqlite3.Connection, version: int) -> None:
    """Change a ledger, whose seals have been checked, within the open transaction."""
    for older in range(version, LEDGER_VERSION):
        _LEDGER_MIGRATIONS[older](connection)
        connection.execute(f"PRAGMA user_version = {older + 1}")


def migrate_inputs(content: dict[str, Any], manifest: dict[str, Any]) -> None:
    """Change what was read from the inputs' file. The file itself never changes."""
    version = manifest.get("version", 1)  # The first version did not state its number.
    for older in range(version, INPUTS_VERSION):
        _INPUTS_MIGRATIONS[older](content)


def _add_items(connection: sqlite3.Connection) -> None:
    """Add the column ``item``, and seal the events again, since a seal covers every column."""
    query = connection.execute
    query("ALTER TABLE lines ADD COLUMN item TEXT")
    lines = defaultdict(list)
    for _, event, *line in query("SELECT * FROM lines ORDER BY number"):
        lines[event].append(line)
    seal = ""
    for *event, _ in query("SELECT * FROM events ORDER BY number").fetchall():
        seal = sealed(seal, *event, lines[event[0]])
        query("UPDATE events SET seal = ? WHERE number = ?", (seal, event[0]))
    query("UPDATE head SET seal = ?", (seal,))


def _add_later_keys(content: dict[str, Any]) -> None:
    # A study from before there were panels goes on reading a panel as a discount.
    content.setdefault("by_item", False)
    content.setdefault("rolling", False)
    content["groups"] = None
    content["sampling"] = None


_LEDGER_MIGRATIONS = {1: _add_items}
_INPUTS_MIGRATIONS = {1: _add_later_keys}
