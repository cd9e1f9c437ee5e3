"""What ``costfa.evaluate`` returns: text, plots and a report."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from costfa._base.messages import aligned, nearest
from costfa._evaluate import tables
from costfa._evaluate.review import Review
from costfa._evaluate.saving import saving
from costfa._evaluate.subgroups import SMALL
from costfa._report.text import paragraph, with_bullets
from costfa.errors import SettingError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOTS = ("calibration", "decision_curve", "confusion", "orders")
_MOST_PRINTED = 8
"""Columns that the printed note on drift names. The report names them all."""


class Evaluation:
    """What :func:`evaluate` found. Printing it gives the verdict and the comparison.

    Attributes
    ----------
    metrics : dict
        What ``metrics.json`` holds.
    warnings : list of str
        Drift, values that the data lacks, and whatever could not be checked.

    Notes
    -----
    The keys of ``metrics``:

    ``passed``, ``verdict``, ``promises``, ``findings``, ``warnings``
        As in the report. ``passed`` is None where the data cannot tell.
    ``is_training_table``, ``cases``, ``independent_cases``, ``lacking``
        Whether the model was fitted on these cases; and the counts of cases, of groups, and of
        cases that lacked a value.
    ``accuracy``, ``balanced_accuracy``, ``accuracy_with_referred``
        The last counts referred cases as right. The others leave them out.
    ``sensitivity``, ``specificity``, ``ppv``, ``npv``, ``missed``, ``false_alarms``
        Of the ``positive_class``: the one that the goal names or prices highest, or else the
        rarest. ``classes`` has the rates for each, with its ``share`` and ``share_in_training``.
    ``auroc``, ``brier``, ``calibration_slope``, ``calibration_intercept``
        With many classes, the first two are means of each class against the rest. The others are of
        the positive class, and the intercept is for a slope of 1.
    ``mean_price``, ``mean_rounds``, ``referred``, ``total_cost``, ``mean_price_in_use``
        Means over the cases. The last adds the orders that the records lack.
    ``intervals``
        The 95% interval of each rate, score and mean.
    ``baselines``
        ``nothing``, ``everything``, ``practice``, and for a challenger ``in_service``. Each has
        ``mean_price``, and where known ``accuracy``, ``sensitivity``, ``missed``, ``false_alarms``,
        ``referred`` and ``total_cost``.
    ``yearly``, ``yearly_saving``
        Those for a year; and the fall in spending from ``practice``, or else from ``everything``.
    ``worth``, ``worth_is_outage_cost``
        For each priced item: ``value``, ``low``, ``high``, how it is ``ordered``,
        ``share_of_cases``, ``share_of_spending``, ``price_change``, ``accuracy_change`` and
        ``sensitivity_change``. A large table is sampled: 200,000 cases among the items, and at
        least 2,000 for each.
    ``confusion``, ``orders``, ``by``
        Counts by true class and label, scaled to the number of cases if weighted; each item's share
        of cases; and the subgroups, each ``flagged`` or not.
    ``drift``, ``drift_checked``, ``features``
        The features that drifted; those that could be checked; and each one's ``missing`` share,
        with its ``quartiles`` or ``categories``.
    ``agreement``, ``with_labels``
        With a reference: the agreement, which ``classes`` also has for each answer. Given labels,
        the ``accuracy`` and ``recall`` of the ``model``, the ``reference`` and their
        ``difference``.
    ``log``
        For a log: ``cases``, ``without_outcome``, ``is_selective``, ``audited``, ``spending`` and
        ``audit_spending``.
    ``challenge``
        For a challenger: the ``verdict``; the ``change`` in its ``measure`` and the
        ``price_change``, each with ``value``, ``low`` and ``high``; and roughly how many
        ``more_audits`` would decide. The measure is the total cost, or else an error rate.
    """

    def __init__(self, review: Review, provenance: Mapping[str, str], description: str) -> None:
        self.metrics, self.warnings = review.metrics(), list(review.warnings)
        self._review, self._provenance, self._description = review, provenance, description

    def plot(self, name: str = "calibration") -> "Figure":
        """Return a plot.

        Parameters
        ----------
        name : {"calibration", "decision_curve", "confusion", "orders"}

        Returns
        -------
        matplotlib.figure.Figure
        """
        from costfa._evaluate import plots

        review = self._review
        if name not in PLOTS:
            raise SettingError(f"There is no plot {name!r}. {nearest(name, PLOTS)}")
        if name == "orders":
            return plots.orders(review.orders)
        if review.has_reference:
            raise SettingError(f"The plot {name!r} does not support a reference. Plot 'orders'.")
        if not review.outcomes.is_labelled:
            raise SettingError(f"The plot {name!r} needs labels. Pass y, or plot 'orders'.")
        draw = getattr(plots, name)
        figure: Figure = draw(review.outcomes, review.trained.class_names, review.positive)
        return figure

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write ``metrics.json`` and ``report.html`` in a folder.

        Parameters
        ----------
        folder : str or path
            It is made if need be.
        """
        from costfa._report.page import render_page, write_files

        page = render_page(
            __package__,
            review=self._review,
            metrics=self.metrics,
            tables=tables,
            saving=saving(self._review),
            plot=self.plot,
            provenance=self._provenance,
            description=self._description,
            small=SMALL,
        )
        data = json.dumps(self.metrics, indent=2, allow_nan=False) + "\n"
        write_files(folder, {"metrics.json": data.encode(), "report.html": page.encode()})

    def __str__(self) -> str:
        return self._text(self.warnings)

    def _text(self, warnings: Iterable[str] = ()) -> str:
        review, metrics = self._review, self.metrics
        promises = map("{promised}. Got {got}: {status}.".format_map, metrics["promises"])
        beside = [*metrics["findings"], *promises, *warnings, review.drift.scope(_MOST_PRINTED)]
        rows = tables.comparison(review, review.compared)
        parts = [
            with_bullets(metrics["verdict"], beside),
            aligned(rows, right=range(1, len(rows[0]))),
            paragraph(" ".join(saving(review))),
        ]
        if review.with_labels:
            parts.append(aligned(tables.with_labels(review), right=range(1, 4)))
        return "\n\n".join(parts)

    def __repr__(self) -> str:
        return f"<Evaluation. {self.metrics['verdict']}>"
