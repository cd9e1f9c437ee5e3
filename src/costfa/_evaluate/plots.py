"""An evaluation's plots. Each is narrow enough to read on a phone."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from costfa._base.arrays import Floats, Mask
from costfa._report import drawing
from costfa._report.drawing import GREY, INK, literal
from costfa._stats import tallies
from costfa._stats.outcomes import Outcomes

_WIDTH = 4.4
_MOST_ITEMS, _MOST_WRITTEN = 25, 12


def calibration(outcomes: Outcomes, classes: Sequence[str], positive: int) -> Figure:
    """Plot stated against observed chances: of the positive class, or else of the label given."""
    figure, (axes,) = drawing.panels(3.8, width=_WIDTH)
    if len(classes) == 2:
        label, what = positive, f"risk of {literal(classes[positive], 24, 1)}"
    else:
        label, what = None, "confidence in the label"
    drawing.calibration(axes, tallies.calibration(outcomes, label), drawing.series_style(0))
    axes.set(xlabel=f"Stated {what}", ylabel="Share observed", xlim=(-0.02, 1.02))
    return figure


def net_benefit(risk: Floats, happened: Mask, weights: Floats, thresholds: Floats) -> Floats:
    """Return ``(TP - FP * t / (1 - t)) / n`` for acting at each risk t (Vickers and Elkin 2006)."""
    order = np.argsort(-risk, kind="stable")
    n_acted = np.searchsorted(-risk[order], -thresholds, "right")
    hits = np.append(0, (weights * happened)[order].cumsum())[n_acted]
    false_alarms = np.append(0, (weights * ~happened)[order].cumsum())[n_acted]
    return np.asarray((hits - false_alarms * thresholds / (1 - thresholds)) / weights.sum())


def decision_curve(outcomes: Outcomes, classes: Sequence[str], positive: int) -> Figure:
    """Plot the net benefit of acting on the model's risks, on everyone, and on no one."""
    figure, (axes,) = drawing.panels(3.8, width=_WIDTH)
    happened, thresholds = outcomes.truth == positive, np.linspace(0.01, 0.95, 95)
    for name, risk, style in (
        ("the model", outcomes.proba[:, positive], drawing.series_style(0) | {"marker": ""}),
        ("act on all", np.ones(len(outcomes)), {"color": GREY, "linestyle": "--"}),
        ("act on none", np.zeros(len(outcomes)), {"color": INK, "linestyle": ":"}),
    ):
        benefit = net_benefit(risk, happened, outcomes.weights, thresholds)
        axes.plot(thresholds, benefit, label=name, **style)
    top, name = max(outcomes.share(happened).value, 0.01), literal(classes[positive], 24, 1)
    axes.set(xlabel=f"Risk of {name} at which you would act", ylabel="Net benefit")
    axes.set_ylim(-0.15 * top, 1.05 * top)
    drawing.percent_ticks(axes.xaxis)
    drawing.legend(figure, columns=3)
    return figure


def confusion(outcomes: Outcomes, classes: Sequence[str], positive: int) -> Figure:
    """Plot the cases that were not referred, by true class and by label."""
    figure, (axes,) = drawing.panels(_WIDTH, width=_WIDTH)
    counts = outcomes.confusion()
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1e-12)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.grid(False)
    axes.set(xlabel="Label given", ylabel="True class")
    if len(classes) <= _MOST_WRITTEN:
        names = [literal(name, 14, 1) for name in classes]
        axes.set_xticks(range(len(names)), names, rotation=90 if len(names) > 3 else 0)
        axes.set_yticks(range(len(names)), names)
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.55 else INK
            axes.text(column, row, f"{count:,.0f}", ha="center", va="center", color=colour, size=8)
    return figure


def orders(shares: Mapping[str, float]) -> Figure:
    """Plot how often each item is ordered."""
    items = list(shares)[:_MOST_ITEMS]
    figure, (axes,) = drawing.panels(1 + 0.25 * len(items), width=_WIDTH)
    axes.barh(range(len(items)), [shares[each] for each in items], color="#0072b2")
    axes.set_yticks(range(len(items)), [literal(each, 22, 1) for each in items])
    axes.set(xlabel="Share of cases", xlim=(0, 1))
    axes.invert_yaxis()
    drawing.percent_ticks(axes.xaxis)
    return figure
