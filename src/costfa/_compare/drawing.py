"""What the plots share: colours, axes, and text that is never read as a formula."""

import math
import textwrap
from collections.abc import Iterable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, LogLocator, NullFormatter

from costfa._compare.contenders import EVERYTHING, NOTHING, SUBSET
from costfa._compare.scores import Results, Score
from costfa._compare.tables import printable

WIDTH = 8.0
INK, GREY, PALE = "#1c2430", "#6b7380", "#e3e6eb"
# Okabe and Ito's colours first, and a marker each, so that neither colour blindness nor a printer
# hides which is which.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]
_COLOURS += ["#7a4fa3", "#8c564b", "#8a9a00", "#00c2c7"]
_MARKERS = "o^vPX<>hp"
_YARDSTICKS = {NOTHING: (INK, "D"), SUBSET: (GREY, "s"), EVERYTHING: (INK, "s")}


def panels(
    height: float, rows: int = 1, columns: int = 1, **share: Any
) -> tuple[Figure, list[Axes]]:
    """Return a figure of the report's width, and its axes row by row."""
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    grid = list(figure.subplots(rows, columns, squeeze=False, **share).flat)
    for axes in grid:
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(GREY)
        axes.tick_params(color=GREY, labelsize=9)
        axes.grid(color=PALE, linewidth=0.7)
        axes.set_axisbelow(True)
    return figure, grid


def style(method: str, results: Results) -> dict[str, Any]:
    """Return a method's colour and marker, the same in every plot."""
    at = list(results.by_method()).index(method)
    own = _COLOURS[at % len(_COLOURS)], _MARKERS[at % len(_MARKERS)]
    colour, marker = _YARDSTICKS.get(method, own)
    return {"color": colour, "marker": marker, "markersize": 4.5, "linewidth": 1.4}


def literal(text: str, width: int = 60, lines: int = 2) -> str:
    """Return a user's text, wrapped and cut short, in a form that matplotlib draws as it is."""
    wrapped = textwrap.wrap(printable(text), width, break_on_hyphens=False)
    cut = "\n".join(wrapped[:lines]) + "…" * (len(wrapped) > lines)
    # A legend passes over a label that starts with an underscore.
    return " " * cut.startswith("_") + cut.replace("$", r"\$")


def legend(figure: Figure, grid: Iterable[Axes], columns: int = 4) -> None:
    """Put one legend for all the axes below them."""
    handles: dict[str, Any] = {}
    for axes in grid:
        drawn, labels = axes.get_legend_handles_labels()
        handles |= dict(zip(labels, drawn, strict=True))
    if handles:
        columns = min(columns, 2) if max(map(len, handles)) > 24 else columns
        where: Any = "outside lower center"
        figure.legend(
            handles.values(), handles, loc=where, ncols=columns, frameon=False, fontsize=9
        )


def titled(axes: Axes, score: Score, width: int = 44) -> None:
    """Name a panel after its setting."""
    axes.set_title(literal(score.name, width), fontsize=10, loc="left", fontweight="bold")


def percent(axis: Any) -> None:
    """Label an axis of shares."""
    axis.set_major_formatter(FuncFormatter(lambda x, _: f"{100 * x:g}%"))


def plain(axis: Any, *, narrow: bool = False) -> None:
    """Label an axis with plain numbers, even if it is logarithmic."""
    if axis.get_scale() == "log":
        low, high = axis.get_view_interval()
        axis.set_major_locator(
            LogLocator(
                subs=(1,) if math.log10(high / low) > (1.5 if narrow else 2.5) else (1, 2, 5)
            )
        )
    in_full = FuncFormatter(lambda x, _: f"{x:,.0f}" if x >= 1000 else f"{x:g}")
    short = narrow and axis.get_view_interval()[1] >= 10_000
    axis.set_major_formatter(EngFormatter(sep="") if short else in_full)
    axis.set_minor_formatter(NullFormatter())
