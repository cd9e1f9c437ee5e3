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
from costfa._base.atomic import expanded, replacing
from costfa._base.messages import listing, near_miss, nearest, warn
from costfa._data.cells import as_text, fold
from costfa._data.labels import given_labels
from costfa._data.table import Table, as_table, column_name
from costfa._estimators.classifier import CostAwareClassifier
from costfa._evaluate import verdict
from costfa._evaluate.lacking import lacking, with_blank_columns
from costfa._evaluate.scoring import Scored, as_data
from costfa._evaluate.subgroups import SMALL, subgroups
from costfa._goals.amounts import read_amounts
from costfa._records.sampling import group_numbers
from costfa._report.text import paragraph
from costfa._runtime.batch import decide
from costfa._runtime.decisions import Decisions
from costfa._runtime.features import named
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.input_warnings import InputWarnings
from costfa._stats.intervals import Estimate
from costfa.errors import DataError, SettingError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NO_DRIFT = (
    "This model was saved by costfa 0.1, and has no summary of its training values, so drift was "
    "not checked. Fit it again to get one."
)
PLOTS = ("calibration", "decision_curve", "confusion", "orders")


class Evaluation:
    """What :func:`evaluate` found. Printing it gives the verdict.

    Attributes
    ----------
    metrics : dict
        What ``metrics.json`` holds.
    warnings : list of str
        Drift, values that the data lacks, and whatever could not be checked.
    """

    def __init__(self, metrics: dict[str, Any], scored: Scored, page: Mapping[str, Any]) -> None:
        self.metrics, self.warnings = metrics, list[str](metrics["warnings"])
        self._scored, self._page = scored, page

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
        if self._scored.truth is None:
            raise SettingError(f"The plot {name!r} needs labels. Pass y, or plot 'orders'.")
        classes = self._page["classes"]
        positive = classes.index(self.metrics["positive_class"])
        figure: Figure = getattr(plots, name)(self._scored, classes, positive)
        return figure

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write ``metrics.json`` and ``report.html`` in a folder.

        Parameters
        ----------
        folder : str or path
            It is made if need be.
        """
        from costfa._report.page import render_page

        page = render_page(__package__, metrics=self.metrics, plot=self.plot, **self._page)
        (home := expanded(folder)).mkdir(parents=True, exist_ok=True)
        with replacing(home / "metrics.json") as file:
            file.write(json.dumps(self.metrics, indent=2, allow_nan=False).encode() + b"\n")
        with replacing(home / "report.html") as file:
            file.write(page.encode())

    def __str__(self) -> str:
        return "\n".join([self._verdict(), *(paragraph(f"- {w}", "  ") for w in self.warnings)])

    def _verdict(self) -> str:
        lines = (
            "- {promised}. Got {got}: {status}.".format_map(p) for p in self.metrics["promises"]
        )
        items = (paragraph(each, "  ") for each in lines)
        return "\n".join([paragraph(self.metrics["verdict"]), *items])

    def __repr__(self) -> str:
        return f"<Evaluation. {self.metrics['verdict']}>"


def evaluate(
    clf: CostAwareClassifier,
    X: Any,
    y: Any = None,
    *,
    by: str | Iterable[str] = (),
    groups: Any = None,
) -> Evaluation:
    """Run a fitted model on new cases, and hold it to what it promised. Nothing is refitted.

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
        A column, or one value a case. Intervals then count groups.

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
    columns = [column_name(name) for name in ([by] if isinstance(by, str) else by or ())]
    parts = {name: subgroups(name, given[name], trained.schema) for name in columns}
    truth, grouped = None if y is None else _truth(y, given, trained), group_numbers(groups, given)
    table, absent = with_blank_columns(trained, given)
    if trained.needed and set(trained.needed) <= set(absent):
        hint = near_miss(trained.needed[0], (*given.names, *given.unread))
        raise DataError(
            f"{given.origin or 'X'} has none of the columns that the model buys: "
            f"{listing(trained.needed)}. {hint}Check its header."
        )
    decisions = decide(trained, table, gaps=(gaps := InputWarnings(trained)), unavailable=absent)
    scored = _scored(trained, table, decisions, truth, grouped)
    lacks = lacking(trained, table, absent)
    short = np.any([np.zeros(len(table), bool), *lacks.values()], axis=0)
    gaps.unordered.clear()  # The warning about lacking values says more.
    warnings = [*_on_lacking(lacks, short, scored), *gaps.sentences(given.origin or "The data")]
    if warnings:
        warn(" ".join(warnings))
    overall, positive = scored.overall(), _positive(trained)
    checked = list(verdict.promises(trained, summary, scored, short))
    classes = {} if truth is None else dict(enumerate(trained.class_names))
    by_class = {name: scored.by_class(at) for at, name in classes.items()}
    by_part = {
        name: {key: _subgroup(scored.take(cases), positive) for key, cases in own.items()}
        for name, own in parts.items()
    }
    orders = sorted(decisions._orders.items(), key=lambda each: -each[1])
    metrics = {
        "verdict": verdict.headline(checked, scored, overall),
        "promises": [attrs.asdict(each) for each in checked],
        "cases": len(scored),
        "independent_cases": scored.n_independent,
        **as_data(overall | by_class.get(trained.class_names[positive], {})),
        "accuracy_counts_referred": False,
        "positive_class": trained.class_names[positive],
        "classes": {name: as_data(found) for name, found in by_class.items()},
        "confusion": None if truth is None else scored.confusion().tolist(),
        "orders": {item: count / len(scored) for item, count in orders},
        "lacking": int(short.sum()),
        "drift": None if trained.histograms is None else gaps.drift.findings(),
        "by": {
            name: {key: sizes | as_data(found) for key, (sizes, found) in own.items()}
            for name, own in by_part.items()
        },
        "warnings": warnings + [_NO_DRIFT] * (trained.histograms is None),
    }
    page = {
        "classes": trained.class_names,
        "summary": summary,
        "description": clf.describe(),
        "overall": overall,
        "by_class": by_class,
        "by_part": by_part,
        "item_prices": {item.name: item.price for item in trained.tariff.items},
        "origin": given.origin and PurePath(given.origin).name,
        "small": SMALL,
        "version": version("costfa"),
    }
    return Evaluation(metrics, scored, page)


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


def _scored(
    trained: FittedModel,
    table: Table,
    decided: Decisions,
    truth: Indices | None,
    groups: Indices | None,
) -> Scored:
    labels, errors = np.searchsorted(trained.classes, decided.label), None
    if truth is not None and (costs := trained.error_costs):
        amounts = read_amounts(table, trained.cost_columns, trained.schema)
        errors = costs.paid(truth, labels, decided.referred, amounts, trained.goal.refer_cost)
    return Scored(
        truth=truth,
        labels=labels,
        proba=decided.proba,
        referred=decided.referred,
        price=decided.cost,
        rounds=decided.rounds.astype(np.float64),
        errors=errors,
        groups=groups,
    )


def _positive(trained: FittedModel) -> int:
    """Return the class that matters most: one that the goal names or prices highest, or rarest."""
    goal, k = trained.goal, len(trained.classes)
    named_in_goal = np.isin(range(k), [*(goal.min_recall or ()), *(goal.min_precision or ())])
    stakes = np.zeros(k) if goal.error_cost is None else goal.error_cost.max(axis=1)
    return int(np.lexsort((np.arange(k), -trained.prior, stakes, named_in_goal))[-1])


def _subgroup(scored: Scored, positive: int) -> tuple[dict[str, Any], dict[str, Estimate]]:
    sizes = {"cases": len(scored), "small": scored.n_independent < SMALL}
    return sizes, scored.overall() | ({} if scored.truth is None else scored.by_class(positive))


def _on_lacking(lacks: Mapping[str, Mask], short: Mask, scored: Scored) -> Iterator[str]:
    if not short.any():
        return
    text = (
        f"For {short.sum():,} of the {len(short):,} cases, the data lacks a value that the policy "
        f"would have bought ({listing(lacks)}). They were decided without it, so the price and the "
        "errors here are not those of the policy in use."
    )
    if scored.truth is not None:
        right = ((scored.labels == scored.truth) | scored.referred)[~short].sum()
        text += (
            f" With those values, between {right / len(short):.1%} and "
            f"{(right + short.sum()) / len(short):.1%} of cases would be right"
            f"{' or referred' * bool(scored.referred.any())}."
        )
    yield text
