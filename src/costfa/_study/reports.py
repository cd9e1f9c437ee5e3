"""What a study tells: its status, and its tables."""

from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Literal

import attrs

from costfa._study.case_store import CaseStore
from costfa._study.decisions_file import is_current
from costfa._study.inputs import Inputs
from costfa._study.ledger import Event, digest
from costfa._study.reading import Reading, cell_text
from costfa._study.study_state import StudyState, exact

Rows = Iterator[Sequence[object]]


@attrs.frozen(kw_only=True)
class Status:
    """Where a study stands. :meth:`Study.status` documents the fields."""

    state: Literal["ready", "waiting", "done"]
    spent: Decimal
    committed: Decimal
    remaining: Decimal | None
    budget: Decimal | None
    orders: int
    pending: int
    delivered: int
    empty: int
    cancelled: int
    pending_by_feature: dict[str, int]
    result: Path | None
    warnings: list[str]
    goal_met: bool | None = None


def _result_path(folder: Path, inputs: Inputs, book: StudyState) -> Path:
    return folder / (book.result_name or inputs.result)


def is_done(folder: Path, inputs: Inputs, book: StudyState) -> bool:
    """Say whether the result is there, and rests on all that the ledger holds."""
    return book.result is not None and digest(_result_path(folder, inputs, book)) == book.result


def status_of(folder: Path, inputs: Inputs, book: StudyState) -> Status:
    """Sum a study up."""
    reading = Reading(inputs, book.schema, book.items)
    counts = Counter(reading.state(name, item) for (_, name), item in book.items.items())
    done, limited = is_done(folder, inputs, book), book.budget.is_finite()
    return Status(
        state="waiting" if counts["pending"] else "done" if done else "ready",
        spent=book.spent,
        committed=book.committed,
        remaining=book.budget - book.owed if limited else None,
        budget=book.budget if limited else None,
        orders=book.orders,
        pending=counts["pending"],
        delivered=counts["delivered"],
        empty=counts["empty"],
        cancelled=counts["cancelled"],
        pending_by_feature=dict(Counter(name for _, name in book.having("pending"))),
        result=_result_path(folder, inputs, book) if done else None,
        goal_met=book.goal_met if done else None,
        warnings=book.warnings,
    )


def rolling_status(result: Path, store: CaseStore) -> Status:
    """Sum a rolling study up from its running totals. It is ready if any case can move on."""
    summary, values = store.summary, store.summary.values
    ready = summary.cases["ready"] or not is_current(result, store)
    return Status(
        state="ready" if ready else "waiting" if values["pending"] else "done",
        spent=Decimal(exact(summary.spent)),
        committed=Decimal(exact(summary.committed)),
        remaining=None,
        budget=None,
        orders=summary.orders,
        pending=values["pending"],
        delivered=values["delivered"],
        empty=values["empty"],
        cancelled=values["cancelled"],
        pending_by_feature=dict(+summary.pending),
        result=None if ready or values["pending"] else result,
        warnings=summary.warnings,
    )


def value_rows(inputs: Inputs, events: Sequence[Event]) -> Rows:
    """Yield a header, and each ordered value as it stands now."""
    book = StudyState(events)
    reading = Reading(inputs, book.schema, book.items)
    yield "id", "feature", "value", "as_written", "state", "price", "order", "item"
    for (case, name), item in book.items.items():
        value, state = cell_text(reading[name].read(item.value)), reading.state(name, item)
        yield case, name, value, item.value, state, exact(item.price), item.order, item.item


def ledger_rows(inputs: Inputs, events: Sequence[Event]) -> Rows:
    """Yield a header, and everything that happened. The amounts add up to what is owed."""
    yield "event", "time", "action", "change", "id", "feature", "value", "amount", "note"
    prices: dict[tuple[str, str], Decimal] = {}
    for event in events:
        start = event.number, event.time, event.action
        note = "; ".join(
            f"{key}: {event.detail[key]}"
            for key in ("budget", "schema", "file", "reason")
            if event.detail.get(key)
        )
        if not event.lines:
            yield *start, None, None, None, None, "0", note
        for line in event.lines:
            key = line.id, line.feature
            before = prices.get(key, Decimal(0))
            prices[key] = before if line.price is None else Decimal(line.price)
            yield *start, line.change, *key, line.value, exact(prices[key] - before), note


def case_rows(inputs: Inputs, events: Sequence[Event]) -> Rows:
    """Yield a header, and a row a case with all that is known of it, on file or bought."""
    book = StudyState(events)
    reading = Reading(inputs, book.schema, book.items)
    columns: list[list[str | None]] = []
    for name in inputs.prices:
        cells = inputs.table.columns.get(name)
        columns.append(list(map(cell_text, [None] * len(inputs.ids) if cells is None else cells)))
    by_name = dict(zip(inputs.prices, columns, strict=True))
    for (case, name), item in book.having("received").items():
        by_name[name][inputs.rows[case]] = item.value
    read = [[cell_text(reading[name].read(t)) for t in texts] for name, texts in by_name.items()]
    table: dict[str, Sequence[object]] = dict(zip(by_name, read, strict=True))
    for name, cells in inputs.table.columns.items():  # Those of the rules and of the prices.
        table.setdefault(name, list(map(cell_text, cells.tolist())))
    for name, texts in inputs.group_columns.items():
        if name != inputs.id_column:
            table.setdefault(name, texts)
    header, values = [inputs.id_column, *table], [inputs.ids, *table.values()]
    if inputs.labels is not None and inputs.settings.get("reference") is None:
        header.append(inputs.target)
        values.append(inputs.labels.tolist())
    yield header
    yield from zip(*values, strict=True)


TABLES = {"values": value_rows, "ledger": ledger_rows, "cases": case_rows}
