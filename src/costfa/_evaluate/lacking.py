"""Finding the cases whose records lack a value that the policy would have bought."""

import attrs
import numpy as np

from costfa._base.arrays import Mask
from costfa._data.table import Table
from costfa._records.not_ordered import declared, never_ordered
from costfa._runtime.batch import decide
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.input_warnings import InputWarnings


def with_blank_columns(trained: FittedModel, table: Table) -> tuple[Table, list[str]]:
    """Return the table with a blank column for each feature that it lacks, and their names."""
    absent = [n for n in trained.names if n not in (*table.columns, *trained.cost_columns)]
    more = {name: np.full(len(table), np.nan) for name in absent}
    return attrs.evolve(table, columns={**table.columns, **more}), absent


def lacking(trained: FittedModel, table: Table, absent: list[str]) -> dict[str, Mask]:
    """Mark, by feature, the cases whose purchases reached a gap in the data.

    A gap is an absent column, a test that was not ordered, or a blank that training never saw. The
    cases are decided with any value in each gap, which cannot matter until the first is bought.
    """
    unordered, filled, gaps = declared(trained.schema, trained.tariff), {}, {}
    for j, (name, column) in enumerate(zip(trained.names, trained.columns, strict=True)):
        if name in absent or j in unordered or not trained.may_be_empty[j]:
            coder = trained.coders[j].fresh()
            blank = coder.blanks(table[name])
            if name not in absent and trained.may_be_empty[j]:
                blank = never_ordered(table, coder, trained.schema)
            if blank.any():
                stand_in = next(iter(column.categories), None) if column.categories else 1 / 3
                gaps[j], filled[name] = blank, table[name].astype(object)
                filled[name][blank] = stand_in
    if not gaps:
        return {}
    whole = attrs.evolve(table, columns={**table.columns, **filled})
    bought = decide(trained, whole, gaps=InputWarnings(trained)).bought
    found = {trained.names[j]: blank & bought[:, j] for j, blank in gaps.items()}
    return {name: cases for name, cases in found.items() if cases.any()}
