"""Training on old records, in which a blank may be a test that nobody ordered."""

from collections.abc import Sequence

import attrs
import numpy as np

from costfa._base.arrays import Mask
from costfa._base.messages import listing, warn
from costfa._buying.exact_tariff import ExactTariff
from costfa._buying.gatekeeper import Gatekeeper, barred_cells
from costfa._contracts.fitting import stratified_folds
from costfa._contracts.policy import TrainContext
from costfa._contracts.recorded import Recorded
from costfa._data.cells import are_codes
from costfa._data.codebook import Coder
from costfa._data.schema import Schema
from costfa._data.table import Table
from costfa._records.imputation import donors
from costfa._records.selective_blanks import finding
from costfa._stats.outcomes import Outcomes

ASSUMPTION = (
    "Tests that were not ordered were imputed from cases of the same class, so the estimates are "
    "for the day when this model does the ordering. They assume that ordering depended only on "
    "the class and on what is recorded, and not on signs of the result that the records lack; and "
    "that a test says the same of the kinds of case that never had it."
)
N_FOLDS = 3
"""That are imputed apart. More leave each gap fewer donors."""


def priced(tariff: ExactTariff) -> list[int]:
    """Return the features with a price, but for those with a ``cost_if_empty``."""
    real = {j for item in tariff.if_empty for j in item.features}
    return [j for j in np.flatnonzero(tariff.list_prices > 0).tolist() if j not in real]


def declared(schema: Schema, tariff: ExactTariff) -> list[int]:
    """Return the features whose blanks were not ordered. "all" is those that are :func:`priced`."""
    if schema.not_ordered == "all":
        return priced(tariff)
    return [j for j, name in enumerate(tariff.prices) if name in (schema.not_ordered or ())]


def unordered_in(table: Table, schema: Schema, tariff: ExactTariff) -> list[int]:
    """Return the features whose blanks were not ordered, by the schema or by the table's form."""
    features = set(declared(schema, tariff))
    if table.not_ordered is not None:
        for j, name in enumerate(tariff.prices):
            is_test = name in table.not_ordered or name not in table.columns
            if is_test and tariff.list_prices[j] > 0:
                features.add(j)
    return sorted(features)


def with_unordered(schema: Schema, table: Table, tariff: ExactTariff) -> Schema:
    """Return a schema that declares the tests which the table itself shows were not ordered."""
    names, features = list(tariff.prices), set(declared(schema, tariff))
    shown = {
        j
        for j in set(unordered_in(table, schema, tariff)) - features
        if names[j] in table.columns and never_ordered(table, Coder(names[j], schema), schema).any()
    }
    if not shown:
        return schema
    if schema.not_ordered is None:  # The model must still not learn from the other blanks.
        features = set(priced(tariff))
        if shown <= features:
            return attrs.evolve(schema, not_ordered="all")
    return attrs.evolve(schema, not_ordered=tuple(names[j] for j in sorted(features | shown)))


def never_ordered(table: Table, coder: Coder, schema: Schema) -> Mask:
    """Mark a declared column's blanks. A code for no value, such as "haemolysed", is a result."""
    cells = table[coder.name]
    blank = coder.blanks(cells)
    if coder.name in table.coded:
        blank &= ~table.coded[coder.name]
    if schema.rewrites(coder.name):
        blank[blank] = ~are_codes(cells[blank].tolist())
    return blank


def partly_on_file(context: TrainContext, gate: Gatekeeper, schema: Schema) -> list[int]:
    """With a source, return the features to impute where ``train_budget`` cannot buy their gaps.

    A blank on file has not been ordered yet. Unless the schema says otherwise, such blanks are
    imputed if they are not at random, since the cases on file then cannot stand for the rest.
    """
    if not gate.live:
        return []
    rows, every = gate.rows, range(len(gate.names))
    known = gate.known(rows, every)
    if schema.not_ordered is not None:
        return [j for j in declared(schema, gate.exact) if known[:, j].any()]
    for_sale = gate.for_sale(rows, every) if gate.exact.terms.has_rules else ~known
    is_partial = known.any(axis=0) & for_sale.any(axis=0) & (gate.tariff.list_prices > 0)
    if not is_partial.any():
        return []
    whole = gate.values(rows, np.flatnonzero(known.all(axis=0)).tolist())
    cases = context.labels, context.groups, context.seed
    if finding(gate.names, for_sale & is_partial, whole, *cases) is None:
        return []
    return np.flatnonzero(is_partial).tolist()


def filled_gate(context: TrainContext, gate: Gatekeeper, schema: Schema) -> TrainContext:
    """With a source, buy those gaps for as many random cases as can be afforded; impute the rest.

    If ``train_budget`` covers every value, the buying is left to the method.
    """
    rows, every = gate.rows, range(len(gate.names))
    if not gate.live or (whole := gate.price(rows, every).sum()) <= gate.remaining:
        return context
    features = partly_on_file(context, gate, schema)
    if not features:
        return context
    turns = np.random.default_rng([context.seed, 12]).permutation(rows)
    spent = np.cumsum(gate.price(turns, features))
    chosen = np.sort(turns[spent <= gate.remaining * spent[-1] / whole * (1 - 1e-9)])
    gate.buy(gate.affordable(chosen, features, quiet=True), features)
    gaps = ~gate.known(rows, every) & np.isin(every, features)
    barred = barred_cells(gate.exact, gate.terms) & ~gate.known(rows, every)
    if not (gaps & ~barred).any():
        return context
    values, labels, seed = gate.values(rows, every), context.labels, context.seed
    categorical = np.array([column.categories is not None for column in gate.columns(every)])
    recorded = Recorded(
        ~gaps | barred, labels, stratified_folds(labels, N_FOLDS, seed, context.groups)
    )
    assert recorded.folds is not None
    warn_of_scarcity(recorded, features, gate.names, context.classes)
    taken = donors(values, gaps, labels, recorded.folds, categorical, recorded.scarce(), seed)
    for j in features:
        gate.impute(j, values[taken[:, j], j])
    return attrs.evolve(context, recorded=recorded, folds=recorded.folds)


def warn_of_scarcity(
    recorded: Recorded, features: Sequence[int], names: Sequence[str], classes: Sequence[str]
) -> None:
    """Warn of the declared tests that some class had too seldom."""
    scarce = recorded.scarce() & np.isin(range(len(names)), features)
    if scarce.any():
        (sizes, counts), (label, j) = recorded.counts(), np.argwhere(scarce)[0]
        warn(
            f"The records cannot show what {listing(np.array(names)[scarce.any(axis=0)])} says of "
            f"every class: only {counts[label, j]:,} of the {sizes[label]:,} cases of "
            f"{classes[label]!r} had a value of {names[j]!r}. A policy that buys it gets no "
            "estimate and no certificate. Order it for a random sample of cases, or leave it out."
        )


def restated(outcomes: Outcomes, recorded: Recorded, undeclared: Sequence[int]) -> Outcomes | None:
    """Count only as many cases as were recorded; or return None, where too few were.

    Where an ``undeclared`` column is scarce, donors came from every class, and added no signal.
    """
    scarce = recorded.scarce()
    if np.delete(outcomes.bought.any(axis=0) & scarce.any(axis=0), list(undeclared)).any():
        return None
    sizes, counts = recorded.counts()
    each_stands_for = np.where(scarce, 1, sizes[:, None] / np.maximum(counts, 1))
    inflation = sizes / sizes.sum() @ each_stands_for - 1
    shares = outcomes.weights @ outcomes.bought / outcomes.weights.sum()
    information = outcomes.information / (1 + float((shares * inflation).max()))
    return attrs.evolve(outcomes, information=information)
