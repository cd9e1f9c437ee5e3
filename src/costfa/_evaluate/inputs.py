"""From what ``evaluate`` is given to labelled cases, with their weights and groups."""

import math
import numbers
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Indices
from costfa._base.messages import listing, nearest
from costfa._data.cells import is_blank
from costfa._data.labels import given_labels
from costfa._data.names import find_class
from costfa._data.table import Table, as_table
from costfa._estimators.labelled import LabelledCases
from costfa._evaluate.reference import with_answers
from costfa._records.repeated_ids import joined_ids, repeated_ids
from costfa._records.sampling import by_case, case_weights, group_numbers
from costfa._runtime.features import named
from costfa._runtime.fitted_model import FittedModel
from costfa._stats.outcomes import UNKNOWN
from costfa.errors import DataError, SettingError


@attrs.frozen(eq=False)
class Inputs:
    """The cases to evaluate on, without those of weight 0.

    Attributes
    ----------
    cases : LabelledCases
    practice : ndarray or None
        The class that practice gave each case.
    notes : list of str
        What was assumed about weights and groups.
    labels : ndarray or None
        The true classes, if they were given for a model with a reference. In ``cases``, its answers
        are the classes, and a blank one is ``UNKNOWN``.
    """

    cases: LabelledCases
    practice: Indices | None
    notes: list[str]
    labels: Indices | None = None

    def unlabelled(self) -> "Inputs":
        """Return the same cases, with none of the reference's answers as their classes."""
        truth = np.full(len(self.cases.truth), UNKNOWN)
        return attrs.evolve(self, cases=attrs.evolve(self.cases, truth=truth))


def read_inputs(
    trained: FittedModel, X: Any, y: Any, *, groups: Any, sample_weight: Any, practice: Any
) -> Inputs:
    """Check the arguments of ``evaluate`` that describe the cases."""
    table, notes = named(as_table(X), trained.names, trained.given_columns), []
    if not len(table):
        raise DataError("X has 0 cases, so there is nothing to evaluate. Give it a row a case.")
    if sample_weight is None:
        sample_weight = trained.sampling.weights_column(table)
        if sample_weight:
            notes.append(f"The cases are weighted by {sample_weight!r}, as in training.")
    truth = np.full(len(table), UNKNOWN)
    if y is not None:
        truth = class_positions(given_labels(y, table).tolist(), table, trained, "the label")
    labels, is_labelled = None, y is not None
    if trained.reference is not None:
        if practice is not None:
            raise SettingError("Today's practice is the reference here. Leave practice out.")
        labels = truth if is_labelled else None
        table = with_answers(trained, table)
        truth = _answers(trained, table)
        is_labelled = bool((truth != UNKNOWN).all())
    cases = LabelledCases(
        table=table,
        schema=trained.schema,
        classes=trained.classes,
        truth=truth,
        weights=case_weights(sample_weight, table),
        groups=group_numbers(groups, table),
        costs=trained.error_costs if is_labelled else None,
        refer_cost=trained.goal.refer_cost,
    )
    decided = None if practice is None else _practice(practice, table, trained)
    if cases.weights is not None:
        counted = np.flatnonzero(cases.weights)
        cases = cases.take(counted)
        decided = None if decided is None else decided[counted]
        labels = None if labels is None else labels[counted]
    if groups is None:
        cases, note = _with_default_groups(trained, cases)
        notes += filter(None, [note])
    return Inputs(cases, decided, notes, labels)


def _answers(trained: FittedModel, table: Table) -> Indices:
    reference, truth = trained.reference, np.full(len(table), UNKNOWN)
    assert reference is not None
    if reference.name in table.columns:
        blank = trained.coders[reference.feature].blanks(table[reference.name])
        cells = table[reference.name].astype(object)
        cells[blank] = trained.class_names[0]  # Every row stays, so an error names the right one.
        found = class_positions(cells.tolist(), table, trained, "the reference's answer")
        truth = np.where(blank, UNKNOWN, found)
    return truth


def yearly_cases(given: object) -> float | None:
    """Check ``cases_per_year``."""
    if given is None:
        return None
    if (
        isinstance(given, bool)
        or not isinstance(given, numbers.Real)
        or not 0 < float(given) < math.inf
    ):
        raise SettingError(f"cases_per_year is {given!r}. Give a number of cases over 0.")
    return float(given)


def is_training_table(trained: FittedModel, cases: LabelledCases) -> bool:
    """Say whether the model was fitted on just these cases."""
    if trained.digest is None or (cases.truth == UNKNOWN).any():
        return False
    return trained.digest.matches(cases.table, trained.coders, cases.truth)


def _practice(given: Any, table: Table, trained: FittedModel) -> Indices:
    what = f"practice ({given!r})" if isinstance(given, str) else "practice"
    labels = by_case(given, table, "practice").tolist()
    blank = [row for row, label in enumerate(labels) if is_blank(label)]
    if blank:
        raise DataError(
            f"{table.place(blank[0])} has no decision of {what}, which is blank for {len(blank):,} "
            "in all. Give each case the class that it was taken for, or leave those cases out."
        )
    return class_positions(labels, table, trained, f"in {what} the label")


def _with_default_groups(
    trained: FittedModel, cases: LabelledCases
) -> tuple[LabelledCases, str | None]:
    """Group the cases as in training, or by ids that repeat. Also return what to say of it."""
    sampling, table = trained.sampling, cases.table
    groups = sampling.groups_in(table)
    if groups is not None:
        return attrs.evolve(cases, groups=groups), None
    labels = None if (cases.truth == UNKNOWN).any() else cases.truth
    skip = [*trained.names, *trained.cost_columns, *sampling.columns]
    if found := repeated_ids(table, trained.coders, labels, skip):
        names, groups = joined_ids(found)
        note = f"Ids repeat in {listing(names)}, so the intervals count groups of rows."
        return attrs.evolve(cases, groups=groups), note
    if sampling.group_size == 1:
        return cases, None
    column = f" in {listing(sampling.groups)}" if sampling.groups else ""
    return cases, (
        f"The model was fitted with groups{column}, which these cases lack. So the intervals "
        f"take every {sampling.group_size:.1f} rows for one case, as in training. "
        "For exact ones, pass groups (--groups)."
    )


def class_positions(labels: list[Any], table: Table, trained: FittedModel, what: str) -> Indices:
    """Find each label among the model's classes. A file gives them as text."""
    names, classes = trained.class_names, trained.classes.tolist()
    positions = {label: find_class(label, names, classes) for label in dict.fromkeys(labels)}
    for label in (label for label, at in positions.items() if at is None):
        raise DataError(
            f"{table.place(labels.index(label))} has {what} {label!r}, which is not one of the "
            f"model's classes. {nearest(label, names)} Correct it, or leave the "
            "case out."
        )
    return np.array([positions[label] for label in labels], np.intp)
