"""A database returns rows in an order of its own, so they cannot be taken in the order asked.

A cursor shows where it came from. Its fetched rows, or a frame made of them, look like any other
answer, so for those the evidence is in the source's own code.
"""

import functools
import re
from types import CodeType
from typing import Any

from costfa._data.names import match_names

_BULK_READ = re.compile(r"fetch(all|many|df|_df)|read_(sql|database|gbq)\w*")
_SET_QUERY = re.compile(r"\b(WHERE|AND)\s+\S+\s+(IN\b|=\s*ANY\b)", re.IGNORECASE)


class CursorRows(list[Any]):
    """The rows of a cursor, which must carry ids."""

    @classmethod
    def fetch(cls, cursor: Any, features: list[str]) -> "CursorRows":
        """Take all the rows, as records if the cursor's columns name the features."""
        described = getattr(cursor, "description", None) or ()
        names = [str(column[0]) for column in described]
        rows = cursor.fetchall()
        if not set(features) <= set(match_names(names, features)):
            return cls(rows)
        return cls(
            row if hasattr(row, "keys") else dict(zip(names, row, strict=True)) for row in rows
        )


def queries_database(function: Any) -> bool:
    """Say whether a function's own code fetches many rows of a query."""
    if isinstance(function, functools.partial):
        return queries_database(function.func)
    code = getattr(function, "__code__", None) or getattr(function.__call__, "__code__", None)
    return code is not None and _queries(code)


def _queries(code: CodeType) -> bool:
    texts = (each for each in code.co_consts if isinstance(each, str))
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return (
        any(map(_BULK_READ.fullmatch, code.co_names))
        or any(map(_SET_QUERY.search, texts))
        or any(map(_queries, inner))
    )
