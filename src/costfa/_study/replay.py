"""Running ``fit`` or ``decide`` from the start on what the ledger holds, until it needs more."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import partial
from pathlib import Path

import attrs
import numpy as np

from costfa._base.arrays import Cells
from costfa._base.atomic import replacing
from costfa._buying.records import Delivery, Purchases
from costfa._buying.sources import Order, RoundNeededError, Source
from costfa._data.cells import is_blank
from costfa._data.schema import Schema
from costfa._data.table import Table
from costfa._estimators.classifier import CostAwareClassifier
from costfa._estimators.settings import meets_given_goal
from costfa._io.csv_output import csv_bytes
from costfa._runtime.batch import decide
from costfa._runtime.decisions import Decisions
from costfa._storage.saving import save
from costfa._study.inputs import Inputs, set_aside
from costfa._study.ledger import digest
from costfa._study.reading import Reading
from costfa._study.study_state import OrderedValue, StudyState
from costfa.errors import BudgetError, CostfaWarning

_OUT_OF_MONEY = (
    "After the changes to this study, the method wants values that the budget no longer covers. "
    "The model is trained on what was bought, as if the rest were empty. Raise the budget to let "
    "it buy them."
)


class DeferredSource(Source):
    """A source that delivers nothing: it ends the run, and reports what was asked of it."""

    def fetch(self, orders: Sequence[Order]) -> Iterator[list[Cells]]:
        raise RoundNeededError(orders)


@attrs.frozen
class ReplayResult:
    """How a run ended: with a round to order, or else with a model or decisions."""

    orders: Sequence[Order]
    result: CostAwareClassifier | Decisions | None
    warnings: list[str]

    @property
    def decisions(self) -> Decisions | None:
        return self.result if isinstance(self.result, Decisions) else None

    @property
    def goal_met(self) -> bool | None:
        """Whether the result is a model that meets the goal it was given; None if it had none."""
        if not isinstance(self.result, CostAwareClassifier):
            return None
        return meets_given_goal(self.result)


def replay(model: CostAwareClassifier | None, inputs: Inputs, book: StudyState) -> ReplayResult:
    """Run on every value that has been received."""
    reading = Reading(inputs, book.schema, book.items)
    purchases = _purchases(book, reading)
    attempt = partial(run, inputs, model, reading.settled(), book.budget)
    try:
        return attempt(purchases)
    except BudgetError:
        if not len(purchases):
            raise
    lacking = {
        name: np.array([case for case in inputs.ids if _lacks(book, case, name)], object)
        for name in inputs.prices
    }
    outcome = attempt(attrs.evolve(purchases, unavailable=lacking))
    return attrs.evolve(outcome, warnings=[_OUT_OF_MONEY, *outcome.warnings])


def run(
    inputs: Inputs,
    model: CostAwareClassifier | None,
    schema: Schema,
    budget: Decimal,
    purchases: Purchases,
) -> ReplayResult:
    """Train, or decide with a model, holding back the warnings."""
    ids, source = np.array(inputs.ids, object), DeferredSource()
    orders: Sequence[Order] = ()
    result: CostAwareClassifier | Decisions | None = None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", CostfaWarning)
        try:
            if model is not None:
                trained = model._fitted().reading(schema)
                result = decide(trained, inputs.table, source, ids, purchases, interrupted=False)
            else:
                if schema.not_ordered is None and _has_partial_columns(inputs.table):
                    # What to impute was settled when the study was made, so its course is fixed.
                    schema = attrs.evolve(schema, not_ordered=())
                result = CostAwareClassifier(
                    inputs.prices,
                    schema=schema.export() or None,
                    train_budget=float(budget),
                    **inputs.settings,
                ).fit(
                    inputs.table,
                    inputs.labels if inputs.settings.get("reference") is None else None,
                    source=source,
                    ids=ids,
                    resume=purchases,
                    groups=inputs.groups,
                )
        except RoundNeededError as need:
            orders = need.orders
    return ReplayResult(orders, result, list(dict.fromkeys(str(each.message) for each in caught)))


def _has_partial_columns(table: Table) -> bool:
    return any(0 < sum(map(is_blank, cells)) < len(table) for cells in table.columns.values())


def write_result(result: CostAwareClassifier | Decisions, path: Path) -> str | None:
    """Write a study's result and return its digest. An earlier one is kept under a number."""
    fresh = path.with_name(f".{path.name}.new")
    for stale in path.parent.glob(f".{fresh.name}.*.part"):
        stale.unlink()
    if isinstance(result, Decisions):
        columns = {name: cells.tolist() for name, cells in result._columns().items()}
        with replacing(fresh) as file:
            file.write(csv_bytes([columns, *zip(*columns.values(), strict=True)]))
    else:
        save(result, fresh)
    if digest(path) not in (None, digest(fresh)):
        set_aside(path)
    fresh.replace(path)
    return digest(path)


def _lacks(book: StudyState, case: str, feature: str) -> bool:
    item = book.items.get((case, feature))
    return item is None or item.state != "received"


def _purchases(book: StudyState, reading: Reading) -> Purchases:
    received: defaultdict[str, dict[str, OrderedValue]] = defaultdict(dict)
    cancelled = defaultdict(list)
    for (case, feature), item in book.items.items():
        if item.state == "received":
            received[feature][case] = item
        else:
            cancelled[feature].append(case)
    deliveries = tuple(
        Delivery(
            feature,
            np.array(list(items), object),
            reading[feature].cells(item.value for item in items.values()),
            np.array([float(item.price) for item in items.values()]),
        )
        for feature, items in received.items()
    )
    return Purchases(deliveries, {name: np.array(ids, object) for name, ids in cancelled.items()})
