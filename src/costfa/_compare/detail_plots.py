"""Plots that take a closer look at a few settings."""

import math
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from costfa._base.messages import money
from costfa._compare.fold_result import WITH_ERRORS
from costfa._compare.plots import style
from costfa._compare.scores import ROUNDING, Score, Scoreboard
from costfa._contracts.cases import REASONS
from costfa._report import drawing
from costfa._report.drawing import INK, literal
from costfa._report.text import percentage
from costfa._stats.tallies import Tally

# Each limit trades completeness for a plot that can be read.
MOST_FEATURES = 20
_LEAST_SHARE_IN_FLOW = 0.01

_STOPS = {
    "confident": ("stops: confident", "#33557f"),
    "not_worth_more": ("stops: more is not worth its price", "#6fb7a8"),
    "no_more_features": ("stops: nothing left to buy", "#e8b04a"),
    "cost_cap": ("stops: at the hard limit", "#a33e2c"),
    "unavailable": ("stops: a value is unavailable", "#b9a3cf"),
    "referred": ("stops: referred", "#d98c5f"),
}


@attrs.frozen
class Crossing:
    """The break-even point: the number of future cases from which ``after`` costs less in all."""

    cases: float
    total: float
    before: Score
    after: Score


def crossings(scores: Sequence[Score]) -> list[Crossing]:
    """Return where the first setting's total cost crosses each other's, soonest first."""
    found = []
    for other in scores[1:]:
        before, after = sorted([scores[0], other], key=lambda score: score.mean("train_cost"))
        extra = after.mean("train_cost") - before.mean("train_cost")
        saving = _per_case(before) - _per_case(after)
        if extra >= saving > ROUNDING * _per_case(before):
            found.append(Crossing(extra / saving, _total(after, extra / saving), before, after))
    return sorted(found, key=lambda crossing: crossing.cases)


def _per_case(score: Score) -> float:
    """Return what a future case costs, with its mistakes if they are priced."""
    return score.mean("cost_per_case" if score.design.error_cost is None else WITH_ERRORS)


def _total(score: Score, future_cases: Any) -> Any:
    return score.mean("train_cost") + _per_case(score) * future_cases


def total_costs(results: Scoreboard, scores: Sequence[Score]) -> Figure:
    """Plot the training bill plus the cost of future cases, and mark the first's crossings."""
    figure, (axes,) = drawing.panels(4.1 + 0.1 * len(scores))
    crossed = crossings(scores)
    most = max([100 * results.design.class_sizes.sum(), *(10 * each.cases for each in crossed)])
    cases = np.geomspace(1, 10 ** math.ceil(math.log10(most)), 201)
    for at, score in enumerate(scores):
        look: dict[str, Any] = style(score.method, results) | {"markevery": (7 * at % 40, 40)}
        accuracy = percentage(score.estimate("accuracy"))
        result = f"{accuracy} right" if accuracy else "refers every case"
        if results.design.sought is not None:
            rate = percentage(score.estimate(results.design.aim)) or "unknown"
            result = f"{results.design.sought.aim} {rate}"
        label = f"{literal(score.name)}:\n{result}"
        axes.plot(cases, _total(score, cases), label=label, **look)
    for at, each in enumerate(crossed, start=1):
        circle = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": INK}
        point = each.cases, each.total
        axes.annotate(str(at), point, ha="center", va="center", fontsize=8, bbox=circle)
    axes.set(xscale="log", xlabel="Future cases", xlim=cases[[0, -1]])
    mistakes = "" if results.design.error_cost is None else " and mistakes"
    axes.set_ylabel(f"Training bill plus their price{mistakes}")
    if all(_total(score, 1) > 0 for score in scores):
        axes.set_yscale("log")
    drawing.number_ticks(axes.xaxis)
    drawing.number_ticks(axes.yaxis)
    drawing.legend(figure, columns=2)
    return figure


def flow(results: Scoreboard, scores: Sequence[Score]) -> Figure:
    """Plot how many cases get how many paid features, and why they stop there."""
    figure, grid = _side_by_side(scores, 2, 2.7)
    for axes, score in zip(grid, scores, strict=True):
        shares = score.per_case("flow")
        reach = shares.sum(axis=1)[::-1].cumsum()[::-1]
        depth = np.flatnonzero(reach >= _LEAST_SHARE_IN_FLOW)
        below = np.zeros(len(depth))
        axes.bar(depth, reach[depth], color="#d9dde3", label="buys more")
        for reason, (label, colour) in _STOPS.items():
            stops = shares[depth, REASONS.index(reason)]
            if stops.any():
                axes.bar(depth, stops, bottom=below, color=colour, label=label)
                below = below + stops
        axes.set_xlabel("Paid features bought so far", fontsize=9)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(False, axis="x")
    grid[0].set(ylabel="Share of new cases", ylim=(0, 1))
    drawing.percent_ticks(grid[0].yaxis)
    drawing.legend(figure, columns=3)
    return figure


def features(results: Scoreboard, scores: Sequence[Score]) -> Figure:
    """Plot how often each feature is bought, and what that adds to the price of a case."""
    bought = np.array([score.per_case("bought") for score in scores])
    spent = np.array([score.per_case("spent") for score in scores])
    order = np.lexsort((-bought.sum(axis=0), -bought[0]))
    shown = order[np.isin(order, np.argsort(-bought.max(axis=0), kind="stable")[:MOST_FEATURES])]
    figure, grid = drawing.panels(1, columns=2, sharey=True)
    thickness = 0.75 / len(scores)
    for axes, values in zip(grid, (bought, spent), strict=True):
        for at, score in enumerate(scores):
            place = np.arange(len(shown)) + (at - (len(scores) - 1) / 2) * thickness
            colour, label = style(score.method, results)["color"], literal(score.name)
            axes.barh(place, values[at, shown], thickness, color=colour, label=label)
        axes.grid(False, axis="y")
    names = list(results.tariff.prices)
    labels = [f"{names[j]} ({money(results.tariff.list_prices[j])})" for j in shown]
    row_height = max(drawing.names_down(grid[0], labels), 0.14 + 0.05 * len(scores))
    figure.set_figheight(1.3 + len(shown) * row_height)
    grid[0].set(xlim=(0, 1), ylim=(len(shown) - 0.4, -0.6))
    drawing.title(grid[0], "Share of new cases")
    drawing.title(grid[1], "Mean spent per case")
    grid[1].set_xlim(left=0)
    drawing.percent_ticks(grid[0].xaxis)
    drawing.number_ticks(grid[1].xaxis)
    drawing.legend(figure)
    return figure


def calibration(results: Scoreboard, scores: Sequence[Score]) -> Figure:
    """Plot reliability diagrams: how often labels are right, against their stated confidence."""
    figure, grid = _side_by_side(scores, 3, 3.0)
    lowest = 0.5
    for axes, score in zip(grid, scores, strict=True):
        by_bin = zip(*(fold.calibration for fold in score.finished.values()), strict=True)
        bins = [Tally.pooled(each, results.design.distinct) for each in by_bin]
        drawing.calibration(axes, bins, style(score.method, results))
        whole = Tally.pooled(bins)
        in_all = f"In all: {whole.mean_amount:.1%} stated,\n{percentage(whole.share)} right"
        axes.set_xlabel(f"Stated confidence\n{in_all}", fontsize=9)
        lowest = np.min(axes.lines[-1].get_xydata(), initial=lowest)
    limits = max(0, lowest - 0.06), 1.02
    for axes in grid:
        axes.set(xlim=limits, ylim=limits)
    grid[0].set_ylabel("Share that is right")
    return figure


def _side_by_side(scores: Sequence[Score], most: int, height: float) -> tuple[Figure, list[Axes]]:
    columns = 2 if len(scores) == 4 else min(most, len(scores))
    rows = math.ceil(len(scores) / columns)
    figure, grid = drawing.panels(0.3 + height * rows, rows, columns, sharey=True)
    for spare in grid[len(scores) :]:
        spare.remove()
    for axes, score in zip(grid, scores, strict=False):
        drawing.title(axes, literal(score.name, 80 // columns))
    return figure, grid[: len(scores)]
