"""Preparing a table with blanks, so that no model learns from where they are.

A priced blank has two readings. It is a test that nobody ordered, and new cases will have the
value; or it is a result that came back empty, and new cases will be as blank. Unless the schema
says which, the blank is *unclear*. Every gap is imputed, and unclear blanks are then put back on
random cases, so that a model learns how to go on without a value, and that a blank says nothing.
"""

from collections.abc import Sequence

import attrs
import numpy as np

from costfa._base.arrays import Cells, Floats, Indices, Mask
from costfa._base.messages import listing, warn
from costfa._buying.exact_tariff import ExactTariff
from costfa._contracts.fitting import stratified_folds
from costfa._contracts.recorded import Readings, Recorded
from costfa._data.codebook import Coder, open_coders
from costfa._data.schema import Schema
from costfa._data.table import Table
from costfa._records import not_ordered
from costfa._records.blank_words import counted_words
from costfa._records.imputation import donors
from costfa._records.log import BY_AUDIT, UNAVAILABLE, Log
from costfa._records.selective_blanks import finding
from costfa.errors import DataError

_MOST_PUT_BACK = 0.1
"""Of a column's values. More teach a model more of blanks, and make a test seem worth less."""
_STRAY = 0.03
"""Blanks in up to this share of each class's cases cannot move an estimate by more."""

BOTH_READINGS = (
    "A blank in {} may be a test that nobody ordered, or a result that came back empty. So the "
    "model has not learnt from whether a value is blank, the estimates are the worse of the two "
    "readings, and any certificate holds under both. The first assumes that ordering depended only "
    "on the class and on what is recorded, and that a test says the same of cases that never "
    "had it."
)
_ADVICE = (
    "A blank may be a test that nobody ordered, or a result that came back empty. To be safe under "
    "both readings, the model does not learn from blanks, and states the worse of the two. If "
    "nobody ordered those tests, pass schema={'not_ordered': 'all'} (--not-ordered all), or name "
    "the columns. If every blank is a real result, pass schema={'not_ordered': []} "
    "(--not-ordered none): the model then learns from blanks, and may be much more accurate."
)


def may_be_unordered(schema: Schema, tariff: ExactTariff) -> list[int]:
    """Return the features whose blanks are not known to be real results."""
    if schema.not_ordered is None:
        return not_ordered.priced(tariff)
    return not_ordered.declared(schema, tariff)


@attrs.frozen(eq=False)
class Gaps:
    """A table's encoded values, and the blanks among them that a model must not learn from.

    Attributes
    ----------
    coders : list of Coder
        They have met every category in the table.
    values, unordered, unclear : ndarray of shape (cases, features)
    barred : ndarray of shape (cases, features)
        The blanks that ``never`` explains. They are no gaps, since no case will buy them.
    """

    table: Table
    coders: list[Coder]
    values: Floats
    unordered: Mask
    unclear: Mask
    barred: Mask

    @classmethod
    def find(cls, table: Table, schema: Schema, tariff: ExactTariff, barred: Mask) -> "Gaps | None":
        """Return the gaps, or None if every blank is a real result."""
        if isinstance(table, Log):
            return cls._of_log(table, schema, tariff, barred)
        features = may_be_unordered(schema, tariff)
        if not features:
            return None
        coders = open_coders(list(tariff.prices), table, schema)
        if all(barred[coders[j].blanks(table[coders[j].name]), j].all() for j in features):
            return None
        values = np.column_stack([each.encode(table[each.name], table.place) for each in coders])
        blank = np.isnan(values) & np.isin(np.arange(len(coders)), features)
        unordered = np.zeros_like(blank)
        for j in not_ordered.declared(schema, tariff):
            unordered[:, j] = not_ordered.never_ordered(table, coders[j], schema)
        unclear = blank & ~unordered & ~barred
        return cls(table, coders, values, unordered & ~barred, unclear, blank & barred)

    @classmethod
    def _of_log(cls, log: Log, schema: Schema, tariff: ExactTariff, barred: Mask) -> "Gaps":
        """A log says what was ordered, so every other blank is a real result."""
        coders = open_coders(list(tariff.prices), log, schema)
        values = np.column_stack([each.encode(log[each.name], log.place) for each in coders])
        lacking = log.unseen(tariff) | log.marked(list(tariff.prices), UNAVAILABLE)
        return cls(log, coders, values, lacking & ~barred, np.zeros_like(lacking), lacking & barred)

    @property
    def mask(self) -> Mask:
        """Marks the gaps of both kinds."""
        return self.unordered | self.unclear

    def donors(self, labels: Indices, folds: Indices, seed: int) -> Indices:
        """Return, for each cell, the case of its own fold whose value it takes."""
        categorical = np.array([bool(coder.categorical) for coder in self.coders])
        lacking = self.mask | self.barred & self.mask.any(axis=0)  # Those have nothing to lend.
        recorded = Recorded(~self.mask, labels)
        scarce = recorded.scarce()
        if isinstance(self.table, Log):  # Audits are a fair sample, however small their share.
            scarce = recorded.counts()[1] < not_ordered.N_FOLDS
        return donors(self.values, lacking, labels, folds, categorical, scarce, seed, quick=True)

    def imputed(self, taken: Indices) -> Table:
        """Return the table with each gap filled by its donor."""
        columns = dict(self.table.columns)
        for j in np.flatnonzero(self.mask.any(axis=0)):
            name = self.coders[j].name
            columns[name] = columns[name][taken[:, j]]
        return attrs.evolve(self.table, columns=columns, coded={})


@attrs.frozen(eq=False)
class Filled:
    """A table's gaps, the table with them imputed, and that which a model is trained on."""

    gaps: Gaps
    complete: Table
    training: Table
    recorded: Recorded


def filled(gaps: Gaps, labels: Indices, groups: Indices | None, seed: int) -> Filled:
    """Impute the gaps, and put the unclear blanks back at random."""
    folds = stratified_folds(labels, not_ordered.N_FOLDS, seed, groups)
    taken = gaps.donors(labels, folds, seed)
    complete, mask = gaps.imputed(taken), ~gaps.mask
    if isinstance(gaps.table, Log):
        by_audit = gaps.table.marked([coder.name for coder in gaps.coders], BY_AUDIT)
        recorded = Recorded(mask, labels, folds, draw=gaps.table.draw, by_audit=by_audit)
        return Filled(gaps, complete, complete, recorded)
    if not gaps.unclear.any():
        return Filled(gaps, complete, complete, Recorded(mask, labels, folds))
    blank = _at_random(gaps.unclear, labels * not_ordered.N_FOLDS + folds, seed)
    # Of a column that is nearly all blank, the model sees nothing, and so needs nothing.
    scarce = Recorded(mask, labels).scarce()
    unseen = scarce.all(axis=0) & ~gaps.unordered.any(axis=0)
    blank[:, unseen] = True
    mask[:, unseen] = True
    names = [coder.name for coder in gaps.coders]
    values = np.take_along_axis(gaps.values, taken, axis=0)
    # The imputed values of a scarce column repeat, which would show where its blanks are.
    hidden = np.where(scarce.any(axis=0), 0, values)
    found = finding(names, gaps.unclear, hidden, labels, groups, seed)
    readings = Readings(values, gaps.unclear, found)
    shares = np.bincount(labels, ~mask.all(axis=1)) / np.bincount(labels)
    recorded = Recorded(mask, labels, folds if shares.max() > _STRAY else None, readings)
    return Filled(gaps, complete, blanked(complete, names, blank), recorded)


def check_blanks(found: Filled, schema: Schema, classes: Sequence[str]) -> None:
    """Refuse a declared test that no case had, and warn of blanks that limit the model."""
    gaps = found.gaps
    names = [coder.name for coder in gaps.coders]
    declared = np.flatnonzero(gaps.unordered.any(axis=0)).tolist()
    if never := [names[j] for j in declared if (gaps.mask | gaps.barred)[:, j].all()]:
        raise DataError(
            f"{listing(never)} was ordered for no case, so nothing can be learnt of it. Buy it "
            f"from a source, or leave it out with schema={{'ignore': [{never[0]!r}]}}."
        )
    if isinstance(gaps.table, Log):
        return
    not_ordered.warn_of_scarcity(found.recorded, declared, names, classes)
    readings = found.recorded.readings
    if readings is not None and readings.finding and schema.not_ordered is None:
        warn(f"{readings.finding}{counted_words(schema, names)} {_ADVICE}")


def blanked(table: Table, names: Sequence[str], blank: Mask) -> Table:
    """Return the table with the marked cells blank, as results that came back empty."""
    coded = {name: own for name, own in zip(names, blank.T, strict=True) if own.any()}
    columns = {**table.columns, **{n: _with_blanks(table[n], own) for n, own in coded.items()}}
    return attrs.evolve(table, columns=columns, coded=coded)


def _with_blanks(cells: Cells, blank: Mask) -> Cells:
    is_float = cells.dtype.kind == "f"
    cells = cells.copy() if is_float else cells.astype(object)
    cells[blank] = np.nan if is_float else None
    return cells


def _at_random(blank: Mask, strata: Indices, seed: int) -> Mask:
    """Deal whole rows of blanks out evenly among the strata, so that a panel's stay together."""
    rng, n = np.random.default_rng([seed, 13]), len(blank)
    thinned = blank & (rng.random((n, 1)) * blank.mean(axis=0) < _MOST_PUT_BACK)
    alike_together = np.lexsort(np.packbits(thinned, axis=1).T)
    shuffled = rng.permutation(n)
    by_stratum = shuffled[np.argsort(strata[shuffled], kind="stable")]
    own, sizes = strata[by_stratum], np.bincount(strata)
    turns = np.arange(n) - np.searchsorted(own, own)
    places = (turns + rng.random(len(sizes))[own]) / sizes[own]
    dealt = np.empty_like(blank)
    dealt[by_stratum[np.argsort(places, kind="stable")]] = thinned[alike_together]
    return dealt
