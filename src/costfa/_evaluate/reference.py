"""Reviewing a model that keeps a reference's answers. Those answers stand in for the labels."""

from collections.abc import Mapping
from typing import Any, TypeVar

import attrs
import numpy as np

from costfa._base.arrays import Indices
from costfa._data.table import Table
from costfa._runtime.fitted_model import FittedModel
from costfa._stats.differences import mean_change
from costfa._stats.estimates import Estimate
from costfa._stats.metrics import METRICS, RATES
from costfa._stats.outcomes import Outcomes

T = TypeVar("T")

AGREEMENT = "Agreement with the reference"
_OF_TRUE_LABELS = {name for name, metric in METRICS.items() if metric.needs == "labels"} | {
    *("sensitivity", "specificity", "ppv", "npv", "missed", "false_alarms")
}


def as_agreement(figures: Mapping[str, T]) -> dict[str, T]:
    """Rename an accuracy against the reference, and drop what only true labels give a meaning."""
    renamed = {"agreement" if key == "accuracy" else key: each for key, each in figures.items()}
    return {key: each for key, each in renamed.items() if key not in _OF_TRUE_LABELS}


def with_answers(trained: FittedModel, table: Table) -> Table:
    """Ask the object for the answers that a table lacks."""
    reference = trained.reference
    assert reference is not None
    if reference.model is not None and set(trained.names) <= {*table.columns, reference.name}:
        cells = table.columns.get(reference.name, np.full(len(table), None)).astype(object)
        rows = np.flatnonzero(trained.coders[reference.feature].blanks(cells))
        if len(rows):
            asked = table.take(rows)
            inputs = trained.coders, trained.tariff, len(rows), asked.index
            cells[rows] = reference.answers(asked.columns.get, *inputs)
        table = attrs.evolve(table, columns={**table.columns, reference.name: cells})
    return table


@attrs.frozen(eq=False)
class SideBySide:
    """One rate by the true labels: this model's, the reference's, and the first less the second."""

    model: Estimate
    reference: Estimate | None
    difference: Estimate | None

    def data(self) -> dict[str, Any]:
        """Return each as ``value``, ``low`` and ``high``, or as None if it is not known."""
        found = {}
        for key, each in attrs.asdict(self, recurse=False).items():
            is_known = each is not None and each.is_defined and not np.isnan(each.low)
            found[key] = (
                {"value": each.mean, "low": each.low, "high": each.high} if is_known else None
            )
        return found


def side_by_side(outcomes: Outcomes, labels: Indices, label: int | None = None) -> SideBySide:
    """Score both on the true labels: the accuracy, or one class's recall."""
    rate = RATES["accuracy" if label is None else "recall"]
    own = attrs.evolve(outcomes, truth=labels)
    if not outcomes.is_labelled:
        return SideBySide(rate.estimate(own, label), None, None)
    other, difference = attrs.evolve(own, actions=outcomes.truth), None
    counted = rate.among(labels, labels, label)
    if counted.any():
        gains = own.right.astype(float) - other.right
        difference = mean_change(own.take(counted), gains[counted])
        if not gains[counted].any():  # New cases may still differ, as often as these allow.
            most = own.share(gains != 0, counted).high
            difference = Estimate(0.0, -most, most)
    return SideBySide(rate.estimate(own, label), rate.estimate(other, label), difference)
