"""A database returns rows in an order of its own, so they cannot be taken in the order asked.

A cursor shows where it came from. Its fetched rows, or a frame made of them, look like any other
answer, so for those the evidence is in the source's code.
"""

import contextlib
import functools
import inspect
import re
from types import CodeType
from typing import Any

from costfa._data.names import match_names

_DEPTH = 2  # of calls to follow: more find deeper queries, and take longer
_BULK_READ = re.compile(r"fetch(all|many|df|_df)|read_(sql|database|gbq)\w*")
_SET_QUERY = re.compile(r"\b(WHERE|AND)\s+\S+\s+(IN\s*([(?%:{$@]|$)|=\s*ANY\b)", re.IGNORECASE)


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


def queries_database(function: Any, depth: int = _DEPTH) -> bool:
    """Say whether a function, or one that it names, fetches many rows of a query."""
    if isinstance(function, functools.partial):
        return queries_database(function.func, depth)
    if not hasattr(function, "__code__"):
        function = function.__call__
    code = getattr(function, "__code__", None)
    if code is None:
        return False
    if _queries(code):
        return True
    return depth > 0 and any(queries_database(each, depth - 1) for each in _helpers(function))


def _helpers(function: Any) -> list[Any]:
    """Return the functions and methods that a function names, less those of libraries."""
    names = _names(function.__code__)
    named = [function.__globals__.get(name) for name in names]
    named.append(getattr(function, "__self__", None))
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # The variable has no value yet.
            named.append(cell.cell_contents)
    # Looked up statically, so that no property runs.
    members = [inspect.getattr_static(each, name, None) for each in named for name in names]
    functions = filter(inspect.isfunction, (*named, *members))
    return [each for each in functions if "site-packages" not in each.__code__.co_filename]


def _names(code: CodeType) -> set[str]:
    inner = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _queries(code: CodeType) -> bool:
    texts = (each for each in code.co_consts if isinstance(each, str))
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return (
        any(map(_BULK_READ.fullmatch, code.co_names))
        or any(map(_SET_QUERY.search, texts))
        or any(map(_queries, inner))
    )
