"""Getting a reference's answers for the training cases, which stand in for labels."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Cells, Indices, Mask
from costfa._base.messages import money, warn
from costfa._buying.case_terms import read_case_terms
from costfa._buying.exact_tariff import ExactTariff
from costfa._buying.gatekeeper import Gatekeeper
from costfa._buying.records import Purchases
from costfa._buying.sources import Source
from costfa._compose.parts import resolve_cost_model
from costfa._data.categories import merge_labels
from costfa._data.cells import are_blank
from costfa._data.codebook import Coder, Place, open_coders
from costfa._data.labels import case_ids, encode_labels
from costfa._data.schema import Schema
from costfa._data.table import Table, as_table
from costfa._goals.error_costs import cost_columns
from costfa._prices.price_list import PriceList
from costfa._records.log_training import AuditedCases
from costfa._records.not_ordered import with_unordered
from costfa._records.selective_blanks import finding
from costfa._runtime.features import price_list, priced_features
from costfa._runtime.reference import Reference, answers_column, with_reference_line
from costfa._runtime.reference_frame import FrameForm
from costfa.errors import BudgetError, DataError, SettingError


@attrs.frozen(eq=False)
class Answers:
    """The training cases and their prices, with the reference as the last feature.

    Attributes
    ----------
    table : Table
        It has a column of the answers, unless a source supplies them.
    cells : ndarray
        Each case's answer.
    answered : ndarray or None
        Marks the cases that ``train_budget`` covered. The others take no part.
    purchases : Purchases or None
        What a source was paid on the way.
    """

    reference: Reference
    table: Table
    prices: PriceList
    cells: Cells
    answered: Mask | None = None
    purchases: Purchases | None = None

    def labels(self) -> tuple[Cells, Indices]:
        """Return the classes, and each answer's position among them."""
        if any(isinstance(answer, float) and answer % 1 > 0 for answer in self.cells.tolist()):
            raise DataError(
                "The reference gives scores, and not labels. Apply your own threshold, as in "
                "reference=lambda X: model.predict(X) > 0.5."
            )
        try:
            return encode_labels(self.cells, self.table)
        except DataError as error:
            raise DataError(f"The reference's answers are the labels, y. {error}") from error


def training_answers(
    settings: Mapping[str, Any],
    X: Any,
    schema: Schema,
    tariff_of: Callable[[PriceList], ExactTariff],
    *,
    source: Source | None,
    ids: object,
    resume: object,
    seed: int,
) -> Answers:
    """Take the answers from their column, from the object, or else from the source."""
    given, live = settings["reference"], source is not None
    is_object = not isinstance(given, str)
    name = answers_column(given)
    whole = as_table(X, ids).spelt_as([name])
    _check(name, whole, schema, is_object=is_object)
    has_column = name in whole.columns or not (is_object or live)
    column = {name: whole[name]} if has_column else {}
    others = whole.drop(*column)
    table, prices = _priced(others, settings, schema, name, live=live)
    features, tariff = list(prices)[:-1], tariff_of(prices)
    if tariff.terms.rules["never"] or tariff.terms.need_kinds:
        raise SettingError(
            "A reference does not support the price list's 'never', 'always' or 'cost_from'. Leave "
            "out those columns, or fit a model for each kind of case."
        )
    if with_unordered(schema, table, tariff).not_ordered and not live:
        raise DataError(
            f"{table.origin} has cases for which a priced test was not ordered. A reference does "
            "not support that, since its answer is then unknown. Fit on cases that have every test."
        )
    terms = read_case_terms(table, tariff, schema)
    reference = Reference(name, len(features), FrameForm.of(X, others, table.names, features))
    if is_object:
        reference = reference.calling(given, tariff)
    # The object gets each category as it was spelt, since costfa may have merged some.
    as_given = others.renamed(table.names)
    coders = [*open_coders(features, table, schema), _NeverBlank(name, Schema(), True)]
    budget = settings["train_budget"]
    if not (has_column or live):
        rehearsal = Gatekeeper(table, coders, tariff, terms)
        _check_budget(rehearsal.price(rehearsal.rows, [reference.feature]).sum(), budget)
        cells_of = as_given.columns.get
        column[name] = reference.answers(cells_of, coders, tariff, len(table), table.index)
    is_declared = name in (*schema.categorical, *whole.declared)
    # A file's reader has merged its column's spellings, unless they were declared to differ.
    is_settled = is_declared or (has_column and whole.checked)
    is_complete = not live or (bool(column) and not are_blank(column[name]).any())
    if is_complete and not is_settled:
        column[name] = _merged(column[name], name)
    table = attrs.evolve(table, columns={**table.columns, **column})
    if is_complete:
        return Answers(reference, table, prices, column[name])
    gate = Gatekeeper(
        table,
        coders,
        tariff,
        terms,
        source=source,
        ids=ids,
        resume=resume,
        budget=budget,
        seed=seed,
    )
    reference.answer_for(gate, as_given, coders, case_ids(ids, table))
    with gate.keeping_purchases():
        cells, answered = _bought(gate, table, seed)
    cells = cells if is_declared else _merged(cells, name)
    return Answers(reference, table, prices, cells, answered, gate.bill().purchases)


def _merged(cells: Cells, name: str) -> Cells:
    """Give the spellings of each answer one form, if the answers are all text."""
    if are_blank(cells).any() or not all(isinstance(cell, str) for cell in cells.tolist()):
        return cells
    return merge_labels(cells, name, "The reference's answers")


def _priced(
    table: Table, settings: Mapping[str, Any], schema: Schema, name: str, *, live: bool
) -> tuple[Table, PriceList]:
    """Do as ``priced_features`` for a table without the answers, and add the reference's line."""
    listed = price_list(settings["prices"], table.names)
    others = listed._only(each for each in listed if each != name)
    categorical = tuple(each for each in schema.categorical if each != name)
    table, prices = priced_features(
        table,
        None if settings["prices"] is None else others,
        attrs.evolve(schema, categorical=categorical),
        resolve_cost_model(settings),
        live=live,
        free=cost_columns(settings["error_cost"]),
    )
    lines = listed._replaced(listed._lines | prices._lines, by_item=True)
    is_object = not isinstance(settings["reference"], str)
    return table, with_reference_line(lines, list(prices), name, is_object=is_object)


def _check_budget(price: float, budget: float | None) -> None:
    if budget is not None and price > budget:
        raise BudgetError(
            f"The reference's answers for these cases cost {money(price)}, which is over "
            "train_budget. Raise it, or fit on fewer cases."
        )


def _bought(gate: Gatekeeper, table: Table, seed: int) -> tuple[Cells, Mask]:
    """Buy every value and the answer, for as many random cases as the budget covers."""
    every, name = range(len(gate.names)), gate.names[-1]
    turns = np.random.default_rng([seed, 16]).permutation(gate.rows)
    is_covered = np.cumsum(gate.price(turns, every)) <= gate.remaining * (1 + 1e-9)
    rows = gate.affordable(np.sort(turns[is_covered]), every, quiet=True)
    if len(rows) < 2:
        raise BudgetError("train_budget covers no two cases with all their values. Raise it.")
    if len(rows) < len(table):
        warn(
            f"train_budget runs short: it covers the reference's answers for a random "
            f"{len(rows):,} of the {len(table):,} cases. The others take no part."
        )
    gate.buy(rows, every)
    cells = np.full(len(table), None)
    if name in table.columns:
        cells[rows] = table[name][rows]
    bought = np.flatnonzero(gate.held()[:, -1])
    if len(bought):
        cells[bought] = gate.cells(bought, every[-1])
    answered = np.isin(gate.rows, rows)
    cells[~answered] = cells[rows[0]]  # Any label will do for a case that takes no part.
    return cells, answered


class _NeverBlank(Coder):
    """Refuses a blank answer from a source, so that a resumed run asks for it again."""

    def unreadable(self, cells: Cells) -> Mask:
        return are_blank(cells)

    def check(self, cells: Cells, place: Place) -> None:
        blank = are_blank(cells)
        if blank.any():
            raise DataError(f"{place(int(blank.argmax()))} is blank. Training needs every answer.")


def _check(name: str, table: Table, schema: Schema, *, is_object: bool) -> None:
    if schema.not_ordered:
        raise SettingError(
            "A reference does not support not_ordered, since its answer is unknown where a value "
            "was never ordered. Fit on cases that have all their values."
        )
    if name in schema.ignore:
        raise SettingError(f"The schema ignores {name!r}, which is the reference. Do not list it.")
    if not is_object and table.names and not table.named:
        raise SettingError("reference names a column, but X's columns have no names. Pass a frame.")
    if is_object and name in table.columns and not isinstance(table, AuditedCases):
        raise SettingError(
            f"X has a column {name!r}, which is the name of an object's answers. If it holds them, "
            f"pass reference={name!r}. Otherwise rename it."
        )


def warn_of_selective_blanks(
    table: Table, coders: Sequence[Coder], labels: Indices, groups: Indices | None, seed: int
) -> None:
    """Warn if some features' blanks may be tests that somebody chose to skip."""
    blank = np.array([coder.blanks(table[coder.name]) for coder in coders], bool).T
    if not blank.any():
        return
    names, no_values = [coder.name for coder in coders], np.zeros((len(table), 1))
    if finding(names, blank, no_values, labels, groups, seed):
        warn(
            "The reference's answers depend on which values are blank. Each blank is taken as a "
            "result that came back empty, so the estimates and any certificate hold only if new "
            "cases are as blank. If they are, pass schema={'not_ordered': []} (--not-ordered "
            "none). If nobody ordered those tests, fit on cases that have them."
        )
