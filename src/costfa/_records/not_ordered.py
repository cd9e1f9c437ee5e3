"""Training on old records, in which a blank may be a test that nobody ordered."""

from collections.abc import Sequence

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._base.messages import listing, warn
from costfa._buying.gatekeeper import Gatekeeper
from costfa._buying.tariff import Tariff
from costfa._contracts.fitting import stratified_folds
from costfa._contracts.policy import TrainContext
from costfa._contracts.recorded import Recorded
from costfa._data.codebook import Coder, open_coders
from costfa._data.schema import Schema
from costfa._data.table import Table
from costfa._records.imputation import donors
from costfa._stats.outcomes import Outcomes
from costfa.errors import DataError

ASSUMPTION = (
    "Tests that were not ordered were imputed from cases of the same class, so the estimates are "
    "for the day when this model does the ordering. They assume that ordering depended only on "
    "the class and on what is recorded, and not on signs of the result that the records lack."
)
_N_FOLDS = 3
"""That are imputed apart. More leave each gap fewer donors."""
_LEVEL, _LEAST_ASSOCIATION = 0.001, 0.1
"""The chance of a false warning about blanks, and the Cramér's V below which they hardly matter."""


def declared(schema: Schema, tariff: Tariff) -> list[int]:
    """Return the features whose blanks were not ordered. "all" is those that have a price."""
    if schema.not_ordered == "all":
        return np.flatnonzero(tariff.list_prices > 0).tolist()
    return [j for j, name in enumerate(tariff.prices) if name in (schema.not_ordered or ())]


def filled_table(
    table: Table,
    schema: Schema,
    tariff: Tariff,
    labels: Indices,
    groups: Indices | None,
    classes: Sequence[str],
    seed: int,
) -> tuple[Table, Recorded | None]:
    """Return the table with those gaps imputed."""
    if not (features := declared(schema, tariff)):
        return table, None
    coders = open_coders(names := list(tariff.prices), table, schema)
    values = np.column_stack([c.encode(table[c.name], table.place) for c in coders])
    gaps = np.isnan(values) & np.isin(np.arange(len(names)), features)
    if never := [names[j] for j in np.flatnonzero(gaps.all(axis=0))]:
        raise DataError(
            f"{listing(never)} was ordered for no case, so nothing can be learnt of it. Buy it "
            f"from a source, or leave it out with schema={{'ignore': [{never[0]!r}]}}."
        )
    if not gaps.any():
        return table, None
    categorical = np.array([bool(coder.categorical) for coder in coders])
    recorded, taken = _imputed(values, gaps, labels, groups, categorical, names, classes, seed)
    filled = {names[j]: table[names[j]][taken[:, j]] for j in features}
    return attrs.evolve(table, columns={**table.columns, **filled}), recorded


def filled_gate(context: TrainContext, gate: Gatekeeper, schema: Schema) -> TrainContext:
    """With a source, buy those gaps for as many random cases as can be afforded; impute the rest.

    If ``train_budget`` covers every value, the buying is left to the method.
    """
    rows, every = gate.rows, range(len(gate.names))
    features = [j for j in declared(schema, gate.tariff) if gate.known(rows, [j]).any()]
    if not gate.live or not features or (whole := gate.price(rows, every).sum()) <= gate.remaining:
        return context
    turns = np.random.default_rng([context.seed, 12]).permutation(rows)
    spent = np.cumsum(gate.price(turns, features))
    chosen = np.sort(turns[spent <= gate.remaining * spent[-1] / whole * (1 - 1e-9)])
    gate.buy(gate.affordable(chosen, features, quiet=True), features)
    gaps = ~gate.known(rows, every) & np.isin(every, features)
    if not gaps.any():
        return context
    values, labels = gate.values(rows, every), context.labels
    categorical = np.array([column.categories is not None for column in gate.columns(every)])
    recorded, taken = _imputed(
        values, gaps, labels, context.groups, categorical, gate.names, context.classes, context.seed
    )
    for j in features:
        gate.impute(j, values[taken[:, j], j])
    return attrs.evolve(context, recorded=recorded, folds=recorded.folds)


def _imputed(
    values: Floats,
    gaps: Mask,
    labels: Indices,
    groups: Indices | None,
    categorical: Mask,
    names: Sequence[str],
    classes: Sequence[str],
    seed: int,
) -> tuple[Recorded, Indices]:
    recorded = Recorded(~gaps, labels, folds := stratified_folds(labels, _N_FOLDS, seed, groups))
    if (scarce := recorded.scarce()).any():
        (sizes, counts), (label, j) = recorded.counts(), np.argwhere(scarce)[0]
        warn(
            f"The records cannot show what {listing(np.array(names)[scarce.any(axis=0)])} says of "
            f"every class: only {counts[label, j]:,} of the {sizes[label]:,} cases of "
            f"{classes[label]!r} had {names[j]!r}. A policy that buys it gets no estimate and no "
            "certificate. Order it for a random sample of cases, or leave it out."
        )
    return recorded, donors(values, gaps, labels, folds, categorical, scarce, seed)


def restated(outcomes: Outcomes, recorded: Recorded) -> Outcomes | None:
    """Count only as many cases as were recorded; or return None, where too few were."""
    if (outcomes.bought.any(axis=0) & recorded.scarce().any(axis=0)).any():
        return None
    sizes, counts = recorded.counts()
    inflation = sizes / sizes.sum() @ (sizes[:, None] / np.maximum(counts, 1)) - 1
    shares = outcomes.weights @ outcomes.bought / outcomes.weights.sum()
    return attrs.evolve(outcomes, information=1 / (1 + float((shares * inflation).max())))


def warn_of_telling_blanks(
    table: Table, coders: Sequence[Coder], tariff: Tariff, labels: Indices, n_independent: int
) -> None:
    """Warn where a chi-square test shows that a priced column's blanks foretell the label."""
    from scipy.special import chdtrc

    sizes, found = np.bincount(labels), {}
    for coder, price in zip(coders, tariff.list_prices, strict=True):
        if price and 0 < (share := (blank := coder.blanks(table[coder.name])).mean()) < 1:
            shares = np.bincount(labels, blank) / sizes
            squared_v = sizes @ (shares - share) ** 2 / len(labels) / (share * (1 - share))
            # The test is unsound where the classes expect hardly a blank, or hardly a value.
            if min(share, 1 - share) * len(labels) >= 5 * len(sizes):
                found[coder.name] = squared_v, chdtrc(len(sizes) - 1, squared_v * n_independent)
    if names := [
        name
        for name, (squared_v, p_value) in found.items()
        if p_value * len(found) < _LEVEL and squared_v >= _LEAST_ASSOCIATION**2
    ]:
        warn(
            f"Whether {listing(names)} is blank foretells the label. If a blank is a test that "
            "nobody ordered, the model will learn who was tested, and fail when it does the "
            "ordering: declare such columns with schema={'not_ordered': [...]} or 'all' "
            "(--not-ordered). If every blank is a real result, say so with "
            "schema={'not_ordered': []} (--not-ordered '')."
        )
