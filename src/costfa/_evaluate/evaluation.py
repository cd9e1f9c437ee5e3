"""``costfa.evaluate``, and what it returns."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import version
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from costfa._base.arrays import Indices, Mask
from costfa._base.messages import listing, near_miss, nearest, warn
from costfa._certify.constraints import constraints_of
from costfa._data.cells import as_text, fold
from costfa._data.labels import given_labels
from costfa._data.table import Table, as_table, column_name
from costfa._estimators.classifier import CostAwareClassifier
from costfa._estimators.labelled import LabelledCases
from costfa._evaluate import verdict
from costfa._evaluate.lacking import lacking, with_blank_columns
from costfa._evaluate.subgroups import SMALL, subgroups
from costfa._records.repeated_ids import joined_ids, repeated_ids
from costfa._records.sampling import case_weights, group_numbers
from costfa._report.text import with_bullets
from costfa._runtime.batch import decide
from costfa._runtime.features import named
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.input_warnings import InputWarnings
from costfa._stats.estimates import Estimate
from costfa._stats.metrics import METRICS, RATES, measure
from costfa._stats.outcomes import UNKNOWN, Outcomes
from costfa.errors import DataError, SettingError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NO_DRIFT = (
    "This model was saved by costfa 0.1, and has no summary of its training values, so drift was "
    "not checked. Fit it again to get one."
)
PLOTS = ("calibration", "decision_curve", "confusion", "orders")
_CLASS_RATES = {
    "sensitivity": "recall",
    "specificity": "specificity",
    "ppv": "precision",
    "npv": "npv",
}
"""The rate behind each of a class's keys in ``metrics.json``."""


class Evaluation:
    """What :func:`evaluate` found. Printing it gives the verdict.

    Attributes
    ----------
    metrics : dict
        What ``metrics.json`` holds.
    warnings : list of str
        Drift, values that the data lacks, and whatever could not be checked.
    """

    def __init__(
        self, metrics: dict[str, Any], outcomes: Outcomes, page: Mapping[str, Any]
    ) -> None:
        self.metrics, self.warnings = metrics, list[str](metrics["warnings"])
        self._outcomes, self._page = outcomes, page

    def plot(self, name: str = "calibration") -> "Figure":
        """Return one of the report's plots.

        Parameters
        ----------
        name : {"calibration", "decision_curve", "confusion", "orders"}

        Returns
        -------
        matplotlib.figure.Figure
        """
        from costfa._evaluate import plots

        if name not in PLOTS:
            raise SettingError(f"There is no plot {name!r}. {nearest(name, PLOTS)}")
        if name == "orders":
            return plots.orders(self.metrics["orders"])
        if not self._outcomes.is_labelled:
            raise SettingError(f"The plot {name!r} needs labels. Pass y, or plot 'orders'.")
        classes = self._page["classes"]
        positive = classes.index(self.metrics["positive_class"])
        figure: Figure = getattr(plots, name)(self._outcomes, classes, positive)
        return figure

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write ``metrics.json`` and ``report.html`` in a folder.

        Parameters
        ----------
        folder : str or path
            It is made if need be.
        """
        from costfa._report.page import render_page, write_files

        page = render_page(__package__, metrics=self.metrics, plot=self.plot, **self._page)
        data = json.dumps(self.metrics, indent=2, allow_nan=False) + "\n"
        write_files(folder, {"metrics.json": data.encode(), "report.html": page.encode()})

    def __str__(self) -> str:
        return self._verdict(self.warnings)

    def _verdict(self, warnings: Iterable[str] = ()) -> str:
        promises = map("{promised}. Got {got}: {status}.".format_map, self.metrics["promises"])
        return with_bullets(self.metrics["verdict"], [*promises, *warnings])

    def __repr__(self) -> str:
        return f"<Evaluation. {self.metrics['verdict']}>"


def evaluate(
    clf: CostAwareClassifier,
    X: Any,
    y: Any = None,
    *,
    by: str | Iterable[str] = (),
    groups: Any = None,
    sample_weight: Any = None,
) -> Evaluation:
    """Run a fitted model on new cases, and check what it promised. Nothing is refitted.

    Parameters
    ----------
    clf : CostAwareClassifier
    X : frame or array
        The cases' values, each billed if the policy reads it.
    y : array, optional
        Without it, only spending and drift are reported.
    by : str or list of str
        Columns of X, features or not, by which to break the figures down.
    groups : str or array, optional
        A column, or one value a case. Intervals and the drift check then count groups. The default
        is the column that the model was fitted with, or else any id that repeats.
    sample_weight : str or array, optional
        Likewise: how many new cases each one stands for. A case of weight 0 is left out. The
        default is the column that the model was fitted with, if X has it.

    Returns
    -------
    Evaluation
    """
    if not isinstance(clf, CostAwareClassifier):
        raise SettingError(
            f"evaluate takes a fitted CostAwareClassifier, not a {type(clf).__name__}. Open a "
            "model file with costfa.load."
        )
    trained, summary = clf._fitted(), clf.summary()
    given = named(as_table(X), trained.names, trained.given_columns)
    if not len(given):
        raise DataError("X has 0 cases, so there is nothing to evaluate. Give it a row a case.")
    sampling, notes = trained.sampling, []
    if sample_weight is None and (sample_weight := sampling.weights_column(given)):
        notes.append(f"The cases are weighted by {sample_weight!r}, as in training.")
    cases = _labelled(trained, given, y, sample_weight, groups)
    is_training_table = _is_training_table(trained, cases) if y is not None else False
    if groups is None:
        cases, note = _with_default_groups(trained, cases)
        notes += filter(None, [note])
    # Where the groups are not known, they are taken to be as large as in training.
    group_size = sampling.group_size if cases.groups is None else 1.0
    columns = [column_name(name) for name in ([by] if isinstance(by, str) else by or ())]
    parts = {name: subgroups(name, cases.table[name], trained.schema) for name in columns}
    table, absent = with_blank_columns(trained, cases.table)
    if trained.needed and set(trained.needed) <= set(absent):
        hint = near_miss(trained.needed[0], (*given.names, *given.unread))
        raise DataError(
            f"{given.origin or 'X'} has none of the columns that the model buys: "
            f"{listing(trained.needed)}. {hint}Check its header."
        )
    gaps = InputWarnings(trained)
    decisions = decide(
        trained, table, gaps=gaps, unavailable=absent, weights=cases.weights, groups=cases.groups
    )
    outcomes = attrs.evolve(cases.outcomes(decisions, trained.classes), information=1 / group_size)
    lacks = lacking(trained, table, absent)
    short = np.any([np.zeros(len(table), bool), *lacks.values()], axis=0)
    gaps.unordered.clear()  # The warning about lacking values says more.
    warnings = [*_on_lacking(lacks, short, outcomes), *gaps.sentences(given.origin or "The data")]
    if warnings:
        warn(" ".join(warnings))
    if trained.histograms is None:
        warnings.append(_NO_DRIFT)
    warnings += notes

    overall, positive = measure(outcomes), _positive(trained)
    checked = list(verdict.promises(trained, summary, outcomes, short))
    if is_training_table:
        checked = [attrs.evolve(each, status=verdict.TRAINING) for each in checked]
    by_class, confusion = {}, None
    if outcomes.is_labelled:
        by_class = {name: _rates(outcomes, at) for at, name in enumerate(trained.class_names)}
        confusion = outcomes.confusion().astype(int if cases.weights is None else float).tolist()
    by_part = {
        name: {key: _subgroup(outcomes.take(among), positive) for key, among in own.items()}
        for name, own in parts.items()
    }
    orders = {item: outcomes.share(ordered).value for item, ordered in decisions._orders.items()}
    metrics = {
        "verdict": verdict.headline(
            checked, outcomes, overall, is_training_table=is_training_table
        ),
        "is_training_table": is_training_table,
        "promises": [attrs.asdict(each) for each in checked],
        "cases": len(outcomes),
        "independent_cases": outcomes.n_independent,
        **_as_data(overall | _rates(outcomes, positive)),
        "accuracy_counts_referred": False,
        "positive_class": trained.class_names[positive],
        "classes": {name: _as_data(found) for name, found in by_class.items()},
        "confusion": confusion,
        "orders": dict(sorted(orders.items(), key=lambda each: -each[1])),
        "lacking": int(short.sum()),
        "drift": None if trained.histograms is None else gaps.drift.findings(),
        "by": {
            name: {key: sizes | _as_data(found) for key, (sizes, found) in own.items()}
            for name, own in by_part.items()
        },
        "warnings": warnings,
    }
    page = {
        "classes": trained.class_names,
        "summary": summary,
        "description": clf.describe(),
        "definitions": METRICS,
        "is_weighted": cases.weights is not None,
        "overall": overall,
        "by_class": by_class,
        "by_part": by_part,
        "item_prices": {item.name: item.price for item in trained.tariff.items},
        "origin": given.origin and PurePath(given.origin).name,
        "small": SMALL,
        "version": version("costfa"),
    }
    return Evaluation(metrics, outcomes, page)


def _labelled(
    trained: FittedModel, table: Table, y: Any, sample_weight: Any, groups: Any
) -> LabelledCases:
    cases = LabelledCases(
        table=table,
        schema=trained.schema,
        classes=trained.classes,
        truth=np.full(len(table), UNKNOWN) if y is None else _truth(y, table, trained),
        weights=case_weights(sample_weight, table),
        groups=group_numbers(groups, table),
        costs=None if y is None else trained.error_costs,
        refer_cost=trained.goal.refer_cost,
    )
    return cases if cases.weights is None else cases.take(np.flatnonzero(cases.weights))


def _is_training_table(trained: FittedModel, cases: LabelledCases) -> bool:
    digest = trained.digest
    return digest is not None and digest.matches(cases.table, trained.coders, cases.truth)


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


def _truth(y: Any, table: Table, trained: FittedModel) -> Indices:
    """Find each label among the model's classes. A file gives them as text."""
    labels, names = given_labels(y, table).tolist(), trained.class_names
    positions = {label: _position(label, trained) for label in dict.fromkeys(labels)}
    for label in (label for label, at in positions.items() if at is None):
        raise DataError(
            f"{table.place(labels.index(label))} has the label {label!r}, which is not one of the "
            f"model's classes. {nearest(label, names)} Correct it, or leave the case out."
        )
    return np.array([positions[label] for label in labels], np.intp)


def _position(label: object, trained: FittedModel) -> int | None:
    names, classes = trained.class_names, trained.classes.tolist()
    for alike in (
        [name == as_text(label) for name in names],
        [each == label for each in classes],
        [fold(name) == fold(as_text(label).removesuffix(".0")) for name in names],
    ):
        if sum(alike) == 1:
            return alike.index(True)
    return None


def _positive(trained: FittedModel) -> int:
    """Return the class that matters most: one that the goal names or prices highest, or rarest."""
    goal, k = trained.goal, len(trained.classes)
    named = [each.label for each in constraints_of(goal) if each.label is not None]
    named_in_goal = np.isin(range(k), named)
    stakes = np.zeros(k) if goal.error_cost is None else goal.error_cost.max(axis=1)
    return int(np.lexsort((np.arange(k), -trained.prior, stakes, named_in_goal))[-1])


def _rates(outcomes: Outcomes, label: int) -> dict[str, Estimate]:
    if not outcomes.is_labelled:
        return {}
    return {key: RATES[rate].estimate(outcomes, label) for key, rate in _CLASS_RATES.items()}


def _subgroup(outcomes: Outcomes, positive: int) -> tuple[dict[str, Any], dict[str, Estimate]]:
    sizes = {"cases": len(outcomes), "small": outcomes.n_independent < SMALL}
    return sizes, measure(outcomes) | _rates(outcomes, positive)


def _as_data(found: Mapping[str, Estimate]) -> dict[str, Any]:
    """Return metrics as numbers, with their ``intervals``. What is not defined is None."""
    values, intervals = {}, {}
    for name, each in found.items():
        has_interval = each.is_defined and not np.isnan(each.low)
        values[name] = each.mean if each.is_defined else None
        intervals[name] = [each.low, each.high] if has_interval else [None, None]
    return values | {"intervals": intervals}


def _on_lacking(lacks: Mapping[str, Mask], short: Mask, outcomes: Outcomes) -> Iterator[str]:
    if not short.any():
        return
    text = (
        f"For {short.sum():,} of the {len(short):,} cases, the data lacks a value that the policy "
        f"would have bought ({listing(lacks)}). They were decided without it, so the price and the "
        "errors here are not those of the policy in use."
    )
    if outcomes.is_labelled:
        right = outcomes.right | outcomes.referred
        least, most = outcomes.share(right & ~short).value, outcomes.share(right | short).value
        result = "right or referred" if outcomes.referred.any() else "right"
        text += (
            f" With those values, between {least:.1%} and {most:.1%} of cases would be {result}."
        )
    yield text
