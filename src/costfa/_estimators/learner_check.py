"""Checking a learner's options against the features and the classes, before anything is bought."""

import warnings
from typing import Any

from costfa._base.blame import Blame
from costfa._compose.abilities import ChecksOptions
from costfa._contracts.policy import TrainContext
from costfa._data.table import Table
from costfa._runtime.features import price_list


def check_learner(context: TrainContext, table: Table, prices: Any) -> None:
    """Let the user's learner refuse its options. ``prices`` is the setting as it was given."""
    learner, gate = context.parts.given("learner"), context.gate
    if learner is None or not isinstance(learner.part, ChecksOptions):
        return
    # Positions count the features. The user may have counted X's columns, ignored ones included,
    # or else the price list's lines if X lacks some features.
    other_order = list(table.names)
    if not set(gate.names) <= set(table.names):
        with warnings.catch_warnings(action="ignore"):  # They were given when it was first read.
            other_order = [name for name in price_list(prices, gate.names) if name in gate.names]
    columns = gate.columns(range(len(gate.names)))
    with Blame(learner):
        learner.part.check_options(columns, context.classes, other_order)
