"""An evaluation's plots. Each is narrow enough to read on a phone."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from costfa._base.arrays import Floats
from costfa._evaluate.scoring import Scored
from costfa._report import drawing
from costfa._report.drawing import GREY, INK, literal
from costfa._stats.intervals import share_of

_WIDTH = 4.4
_BINS, _FEWEST_IN_BIN = 10, 5
_MOST_ITEMS, _MOST_WRITTEN = 25, 12


def calibration(scored: Scored, classes: Sequence[str], positive: int) -> Figure:
    """Plot stated against observed chances: of the positive class, or else of the label given."""
    figure, (axes,) = drawing.panels(3.8, width=_WIDTH)
    stated, happened = scored.proba[:, positive], np.asarray(scored.truth == positive)
    what = f"risk of {literal(classes[positive], 24, 1)}"
    if len(classes) > 2:
        stated = scored.proba[np.arange(len(scored)), scored.labels]
        happened, what = scored.labels == scored.truth, "confidence in the label"
    bins = np.minimum(stated * _BINS, _BINS - 1).astype(np.intp)
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    for among in (bins == at for at in np.flatnonzero(np.bincount(bins) >= _FEWEST_IN_BIN)):
        found, x = share_of(happened, among, scored.groups), stated[among].mean()
        axes.plot([x, x], [found.low, found.high], color=GREY, linewidth=1)
        axes.plot(x, found.mean, **drawing.series_style(0))
    axes.set(xlabel=f"Stated {what}", ylabel="Share observed", xlim=(-0.02, 1.02))
    drawing.percent_ticks(axes.xaxis)
    drawing.percent_ticks(axes.yaxis)
    return figure


def net_benefit(risk: Floats, happened: Floats, thresholds: Floats) -> Floats:
    """Return ``(TP - FP * t / (1 - t)) / n`` for acting at each risk t (Vickers and Elkin 2006)."""
    order = np.argsort(-risk, kind="stable")
    acted = np.searchsorted(-risk[order], -thresholds, "right")
    hits = np.append(0, happened[order].cumsum())[acted]
    return np.asarray((hits - (acted - hits) * thresholds / (1 - thresholds)) / len(risk))


def decision_curve(scored: Scored, classes: Sequence[str], positive: int) -> Figure:
    """Plot the net benefit of acting on the model's risks, on everyone, and on no one."""
    figure, (axes,) = drawing.panels(3.8, width=_WIDTH)
    happened, thresholds = (
        np.asarray(scored.truth == positive, np.float64),
        np.linspace(0.01, 0.95, 95),
    )
    for name, risk, style in (
        ("the model", scored.proba[:, positive], drawing.series_style(0) | {"marker": ""}),
        ("act on all", np.ones(len(scored)), {"color": GREY, "linestyle": "--"}),
        ("act on none", np.zeros(len(scored)), {"color": INK, "linestyle": ":"}),
    ):
        axes.plot(thresholds, net_benefit(risk, happened, thresholds), label=name, **style)
    top, name = max(happened.mean(), 0.01), literal(classes[positive], 24, 1)
    axes.set(xlabel=f"Risk of {name} at which you would act", ylabel="Net benefit")
    axes.set_ylim(-0.15 * top, 1.05 * top)
    drawing.percent_ticks(axes.xaxis)
    drawing.legend(figure, columns=3)
    return figure


def confusion(scored: Scored, classes: Sequence[str], positive: int) -> Figure:
    """Plot the cases that were not referred, by true class and by label."""
    figure, (axes,) = drawing.panels(_WIDTH, width=_WIDTH)
    counts = scored.confusion()
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.grid(False)
    axes.set(xlabel="Label given", ylabel="True class")
    if len(classes) <= _MOST_WRITTEN:
        names = [literal(name, 14, 1) for name in classes]
        axes.set_xticks(range(len(names)), names, rotation=90 * (len(names) > 3))
        axes.set_yticks(range(len(names)), names)
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.55 else INK
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour, size=8)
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
