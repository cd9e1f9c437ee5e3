"""Plots of every setting: the frontier, and the sweeps."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from costfa._compare.contenders import EVERYTHING, NOTHING, SUBSET
from costfa._compare.scores import Score, Scoreboard
from costfa._report import drawing
from costfa._report.drawing import GREY, INK, literal
from costfa._report.text import percentage
from costfa._settings.settings import GOALS, SETTINGS
from costfa._stats.estimates import Estimate
from costfa.errors import SettingError

_MOST_BELOW_AXIS = 2
"""Listing more outliers in words gives the other settings more room, and hides more points."""
_YARDSTICK_STYLES: dict[str, dict[str, Any]] = {
    NOTHING: {"color": INK, "marker": "D"},
    SUBSET: {"color": GREY, "marker": "s", "linestyle": "--"},
    EVERYTHING: {"color": INK, "marker": "s", "linestyle": "--"},
}
_GOALS = {name: label for name in GOALS if (label := SETTINGS[name].swept)}
_COSTS = {"cost_per_case": "Mean price per new case", "train_cost": "Training bill"}


def style(method: str, results: Scoreboard) -> dict[str, Any]:
    """Return a method's colour and marker, the same in every plot."""
    own = drawing.series_style(list(results.by_method()).index(method))
    return own | _YARDSTICK_STYLES.get(method, {})


def frontier(results: Scoreboard, pick: Score | None) -> Figure:
    """Plot accuracy, or the design's other aim, against the price of a new case."""
    aim, title = results.design.aim, literal(results.design.aim_title, 40)
    figure, (axes,) = drawing.panels(4.9)
    cost, merit = _points(results.frontier)
    highest = max(score.mean("cost_per_case") for score in results.scored)
    if merit:
        steps = [*cost, highest], [*merit, merit[-1]]
        axes.step(*steps, where="post", color="#f3dd8c", linewidth=6, label="frontier", zorder=1)
    for method, scores in results.by_method().items():
        look = style(method, results)
        if method in (NOTHING, EVERYTHING):
            look |= {"markersize": 7, "linestyle": "none", "zorder": 4}
        ordered = sorted(scores, key=lambda score: score.mean("cost_per_case"))
        axes.plot(*_points(ordered), label=literal(method, 40), **look)
    _everything(axes, results, aim)
    if pick is not None and pick in results.measured:
        found = pick.estimate(aim)
        x, y = pick.mean("cost_per_case"), found.mean
        axes.errorbar(x, y, [[y - found.low], [found.high - y]], color=INK, linewidth=1, capsize=3)
        axes.plot(x, y, "o", markersize=14, color=INK, fillstyle="none", label="the pick", zorder=5)
        side = "right" if x > highest / 3 else "left"
        axes.annotate(
            literal(pick.name, 50),
            (x, found.high),
            xytext=(6 if side == "right" else -6, 4),
            textcoords="offset points",
            horizontalalignment=side,
            fontsize=9,
            fontweight="bold",
        )
        axes.margins(y=0.08)
        _list_outliers(axes, results, found)
    axes.set(xlabel=_COSTS["cost_per_case"], ylabel=f"{title} on held-out cases")
    paid = [cost for cost in _points(results.scored)[0] if cost > 0]
    if paid and np.median(paid) < highest / 4:  # most settings crowd the cheap end
        linear_up_to = 10 ** np.floor(np.log10(np.median(paid)))
        axes.set_xscale("symlog", linthresh=linear_up_to, linscale=0.5, subs=(2, 5))
        axes.set_xlim(-0.1 * linear_up_to, 1.2 * highest)
        axes.set_xlabel(f"{_COSTS['cost_per_case']} (logarithmic above {linear_up_to:g})")
    drawing.number_ticks(axes.xaxis)
    drawing.percent_ticks(axes.yaxis)
    drawing.legend(figure)
    return figure


def sweeps(results: Scoreboard) -> dict[str, dict[str, list[Score]]]:
    """Return, for each kind of goal, each method's settings by rising goal."""
    found: dict[str, dict[str, list[Score]]] = {}
    for goal in _GOALS:
        for method, scores in results.by_method().items():
            swept = [score for score in scores if isinstance(score.goal.get(goal), numbers.Real)]
            swept = [score for score in swept if np.isfinite(score.goal[goal])]
            if swept and method != SUBSET:
                swept.sort(key=lambda score: score.goal[goal])
                found.setdefault(goal, {})[method] = swept
    return found


def thresholds(results: Scoreboard) -> Figure:
    """Plot accuracy and both costs against the goal, in a row for each kind of goal."""
    swept = sweeps(results)
    if not swept:
        raise SettingError("No method here has a goal that is a number, to plot against.")
    titles = {results.design.aim: literal(results.design.aim_title, 25), **_COSTS}
    figure, grid = drawing.panels(0.6 + 2.5 * len(swept), len(swept), len(titles), sharey="col")
    cells = ((goal, metric) for goal in swept for metric in titles)
    for axes, (goal, metric) in zip(grid, cells, strict=True):
        for method, scores in swept[goal].items():
            points = [s.goal[goal] for s in scores], [s.mean(metric) for s in scores]
            axes.plot(*points, label=literal(method, 40), **style(method, results))
        _everything(axes, results, metric, label=EVERYTHING)
        asked = [score.goal[goal] for scores in swept[goal].values() for score in scores]
        if 0 < 20 * min(asked) < max(asked):
            axes.set_xscale("log")
        drawing.number_ticks(axes.xaxis)
        axes.set_xlabel(_GOALS[goal], fontsize=9)
        drawing.title(axes, titles[metric])
    for axes, metric in zip(grid, titles, strict=False):
        if metric == results.design.aim:
            drawing.percent_ticks(axes.yaxis)
        else:
            axes.set_ylim(0, 1.03 * axes.get_ylim()[1])
            drawing.number_ticks(axes.yaxis)
    drawing.legend(figure)
    return figure


def _points(scores: Sequence[Score]) -> tuple[list[float], list[float]]:
    return [s.mean("cost_per_case") for s in scores], [s.merit for s in scores]


def _everything(axes: Axes, results: Scoreboard, metric: str, label: str = "") -> None:
    level = results.everything.mean(metric)
    if not np.isnan(level):
        axes.axhline(level, color=GREY, linewidth=1.1, linestyle=":", label=label, zorder=1.5)


def _list_outliers(axes: Axes, results: Scoreboard, pick: Estimate) -> None:
    """Name the few worst settings in words, if plotting them would squash the others."""
    scores = sorted(results.measured, key=lambda score: score.merit)
    merits = _points(scores)[1]
    high = max(merits[-1], pick.high)
    for n_below in range(min(_MOST_BELOW_AXIS, len(scores) - 1), 0, -1):
        low = min(merits[n_below], pick.low)
        if low - merits[n_below - 1] > (high - low) / 2:
            axes.set_ylim(low - 0.14 * (high - low), high + 0.1 * (high - low))
            below = (
                f"{literal(s.name, 40, 1)}, {percentage(s.estimate(results.design.aim))}"
                for s in scores[:n_below]
            )
            text = f"Below the axis: {'; '.join(below)}"
            axes.text(0.99, 0.015, text, transform=axes.transAxes, ha="right", fontsize=8.5)
            return
