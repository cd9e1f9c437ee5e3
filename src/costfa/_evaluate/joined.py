"""A table whose outcomes came from another file, and so may be there only for some cases."""

from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Cells
from costfa._data.table import Table
from costfa._evaluate.trial import Trial
from costfa._records.log_outcomes import SAMPLE_THE_OTHERS, Labelled, at_rows, without_blanks
from costfa._runtime.features import named
from costfa._runtime.fitted_model import FittedModel


@attrs.frozen(eq=False)
class JoinedLabels:
    """A ``y`` for ``evaluate`` that is None for each case without an outcome."""

    labels: Cells


@attrs.frozen(eq=False)
class TableSample:
    """The arguments of ``evaluate`` for the cases that can be used, and what to say of them."""

    table: Table
    y: Cells | None
    groups: Any
    weights: Any
    practice: Any
    notes: list[str]


def fair_sample(
    trained: FittedModel, table: Table, y: Cells, groups: Any, weights: Any, practice: Any
) -> TableSample:
    """Keep the cases with an outcome. If those follow the model's decisions, use no outcome."""
    table = named(table, trained.names, trained.given_columns)
    own_weights = trained.sampling.weights_column(table) if weights is None else weights
    decided = Trial.unlabelled(trained, table).decide()
    fields = "label", "reason", "confidence", "cost", "audited", "audit_cost"
    decisions = Table({name: getattr(decided, name) for name in fields}, len(table))
    found = Labelled.given(decisions, table, y, own_weights)
    if found.selection:
        # The outcomes' file may have given these columns, which are then blank for the rest.
        unusable = [
            name
            for name in trained.sampling.columns
            if name in table.columns
            and name not in trained.names
            and without_blanks(name, table, name) is None
        ]
        return TableSample(
            table.drop(*unusable),
            None,
            without_blanks(groups, table, "groups"),
            None if own_weights is None else np.ones(len(table)),
            None,
            [f"{found.selection} So no outcome is used. {SAMPLE_THE_OTHERS}"],
        )
    rows = found.rows
    return TableSample(
        table.take(rows),
        y[rows],
        at_rows(groups, table, rows, "groups"),
        at_rows(weights, table, rows, "sample_weight"),
        at_rows(practice, table, rows, "practice"),
        found.notes,
    )
