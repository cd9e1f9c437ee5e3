"""An evaluation's plots. Each is narrow enough to read on a phone."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from costfa._base.arrays import Floats, Mask
from costfa._report import drawing
from costfa._report.drawing import GREY, INK, literal
from costfa._stats import tallies
from costfa._stats.outcomes import Outcomes

_WIDTH = drawing.NARROW_INCHES
_MOST_ITEMS, _MOST_WRITTEN = 25, 12


def calibration(outcomes: Outcomes, classes: Sequence[str], positive: int) -> Figure:
    """Plot stated against observed chances: of the positive class, or else of the label given."""
    figure, (axes,) = drawing.panels(3.8, width=_WIDTH)
    if len(classes) == 2:
        label, what = positive, literal(f"risk of {classes[positive]}", 36, 4)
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
    top = max(outcomes.share(happened).value, 0.01)
    words = literal(f"Risk of {classes[positive]} at which you would act", 38, 4)
    axes.set(xlabel=words, ylabel="Net benefit")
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
        numbers = [f"#{at}" for at in range(1, len(classes) + 1)]
        axes.set_xticks(range(len(classes)), numbers)
        names = [f"{number}: {name}" for number, name in zip(numbers, classes, strict=True)]
        side = len(classes) * max(drawing.names_down(axes, names), 0.4)
        figure.set_size_inches(max(side + 2.5, _WIDTH), max(side + 0.8, 2.5))
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.55 else INK
            axes.text(column, row, f"{count:,.0f}", ha="center", va="center", color=colour, size=8)
    return figure


def orders(shares: Mapping[str, float]) -> Figure:
    """Plot how often each item is ordered."""
    items = list(shares)[:_MOST_ITEMS]
    figure, (axes,) = drawing.panels(1, width=_WIDTH)
    axes.barh(range(len(items)), [shares[each] for each in items], color="#0072b2")
    figure.set_figheight(1 + drawing.names_down(axes, items) * len(items))
    axes.set(xlabel="Share of cases", xlim=(0, 1))
    axes.invert_yaxis()
    drawing.percent_ticks(axes.xaxis)
    return figure
