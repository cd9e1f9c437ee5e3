"""Replaying a log under the outages of panels that its cases met."""

from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Indices
from costfa._data.names import match_names
from costfa._records.log import Log
from costfa._runtime.decisions import Decisions
from costfa._runtime.fitted_model import FittedModel


def panels_down(trained: FittedModel, log: Log) -> dict[tuple[str, ...], Indices]:
    """Return each set of a model's panels that was down, with its cases.

    The log marks a value that could not be had at all. This is for those that another item sold.
    """
    tariff = trained.tariff
    panels = {item.name for item in tariff.items if tariff.cover.overlaps(item)}
    panels.difference_update(trained.names)
    unavailable, known = log.details["unavailable"].tolist(), [*trained.names, *sorted(panels)]
    down = {
        own: tuple(sorted(panels.intersection(match_names(own, known)))) for own in set(unavailable)
    }
    cases: dict[tuple[str, ...], list[int]] = {}
    for row, own in enumerate(unavailable):
        if down[own]:
            cases.setdefault(down[own], []).append(row)
    return {names: np.array(rows, np.intp) for names, rows in cases.items()}


def with_rows(whole: Decisions, rows: Indices, part: Decisions) -> Decisions:
    """Return some decisions with others in some rows. The bill keeps its amounts."""
    changed: dict[str, Any] = {}
    for field in attrs.fields(Decisions):
        cells = getattr(whole, field.name)
        if isinstance(cells, np.ndarray) and field.name != "ids":
            changed[field.name.lstrip("_")] = cells.copy()
            changed[field.name.lstrip("_")][rows] = getattr(part, field.name)
    bought, orders = whole.bought.copy(), {}
    bought[rows] = part.bought
    for item in {**whole._orders, **part._orders}:
        cases = whole._orders.get(item, np.zeros(len(whole), bool)).copy()
        cases[rows] = part._orders.get(item, False)
        if cases.any():
            orders[item] = cases
    bill = attrs.evolve(whole.bill, bought=bought)
    return attrs.evolve(whole, bill=bill, orders=orders, **changed)
