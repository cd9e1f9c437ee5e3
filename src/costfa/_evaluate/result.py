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
