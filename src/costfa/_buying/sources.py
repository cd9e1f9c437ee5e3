"""Where values come from when they are really bought."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from costfa._data.arrays import Cells, Floats, Indices
from costfa._data.messages import listing
from costfa._data.table import as_table
from costfa.errors import DataError, SettingError, SourceError

_KEPT = "Earlier purchases are kept: pass this error's purchases as resume."


@attrs.frozen(eq=False)
class Order:
    """Every one of some features for every one of some cases, with each value's price."""

    ids: Cells
    features: tuple[str, ...]
    prices: Floats


class Source(ABC):
    """Fills a round's orders."""

    @abstractmethod
    def fetch(self, orders: Sequence[Order]) -> Iterator[list[Cells]]:
        """Yield each order's values, one array a feature. What is yielded is paid for."""


def as_source(given: object) -> Source | None:
    """Check the ``source`` argument."""
    if given is None or isinstance(given, Source):
        return given
    if not callable(given):
        raise SettingError(
            f"source must be a function of (cases, features), not a {type(given).__name__}. "
            "To rehearse on a complete table, pass it as X and leave source out."
        )
    return FunctionSource(given)


@attrs.frozen
class FunctionSource(Source):
    """The user's ``source(cases, features)``, called once an order."""

    function: Callable[[Cells, list[str]], Any]

    def fetch(self, orders: Sequence[Order]) -> Iterator[list[Cells]]:
        for order in orders:
            # Whole-number ids go out sorted, so that an answer indexed 0, 1, 2... means the same
            # whether that index holds ids or mere positions.
            whole = order.ids.dtype.kind in "iu"
            sent = np.argsort(order.ids, kind="stable") if whole else np.arange(len(order.ids))
            try:
                answer = self.function(order.ids[sent], list(order.features))
            except Exception as error:
                raise SourceError(
                    f"The source failed with {type(error).__name__}: {error}. It was asked for "
                    f"{_asked(order, sent)}. {_KEPT}"
                ) from error
            try:
                columns = _columns(answer, order.ids[sent], order.features)
            except DataError as error:
                raise SourceError(
                    f"The source was asked for {_asked(order, sent)}, and must return a frame or "
                    f"a 2-D array of shape {(len(sent), len(order.features))}. {error} {_KEPT}"
                ) from error
            back = np.empty_like(sent)
            back[sent] = np.arange(len(sent))
            yield [cells[back] for cells in columns]


def _asked(order: Order, sent: Indices) -> str:
    return f"{listing(order.features)} for the cases {listing(order.ids[sent])}"


def _columns(answer: Any, ids: Cells, features: Sequence[str]) -> list[Cells]:
    try:
        table = as_table(answer)
    except DataError as error:
        shape = getattr(answer, "shape", None)
        found = type(answer).__name__ + ("" if shape is None else f" of shape {shape}")
        raise DataError(f"It returned a {found}.") from error
    if len(table) != len(ids) or (not table.named and len(table.names) != len(features)):
        raise DataError(f"It returned the shape {table.shape}.")
    if table.index is not None and not np.array_equal(table.index, ids):
        rows = {case: row for row, case in enumerate(table.index.tolist())}
        if rows.keys() == set(ids.tolist()):
            table = table.take(np.array([rows[case] for case in ids.tolist()]))
        elif all(isinstance(case, str) for case in (*rows, *ids)):  # so they are not positions
            raise DataError(
                f"Its index lacks {listing(case for case in ids if case not in rows)}. Return "
                "those cases' rows, or an array if the index does not hold the ids."
            )
    if not table.named:
        return list(table.columns.values())
    if absent := [name for name in features if name not in table.columns]:
        raise DataError(f"It returned no column {listing(absent)}, only {listing(table.names)}.")
    return [table[name] for name in features]
