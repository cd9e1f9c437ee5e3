"""What plots share: colours, axes, and text that is never read as a formula."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from costfa._report.text import printable
from costfa._stats.tallies import Tally

INK, GREY, PALE = "#1c2430", "#6b7380", "#e3e6eb"
FEWEST_IN_BIN = 5
"""A calibration plot leaves out a bin with fewer independent cases, whose point is noise."""
_WIDTH_INCHES = 8.0
NARROW_INCHES = 4.0
"""A figure of this width has text of about 10 pixels on a phone."""
_NARROW_LETTERS = 36
# Okabe and Ito's colour-blind-safe palette comes first. Markers keep series apart in grey print.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]
_COLOURS += ["#7a4fa3", "#8c564b", "#8a9a00", "#00c2c7"]
_MARKERS = "o^vPX<>hp"


def panels(
    height: float, rows: int = 1, columns: int = 1, width: float = _WIDTH_INCHES, **share: Any
) -> tuple[Figure, list[Axes]]:
    """Return a figure, by default of the report's width, and its axes row by row."""
    figure = Figure(figsize=(width, height), layout="constrained")
    for axes in figure.subplots(rows, columns, squeeze=False, **share).flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(GREY)
        axes.tick_params(color=GREY, labelsize=9)
        axes.grid(color=PALE, linewidth=0.7)
        axes.set_axisbelow(True)
    return figure, figure.axes


def series_style(number: int) -> dict[str, Any]:
    """Return the colour and marker of a numbered series."""
    colour, marker = _COLOURS[number % len(_COLOURS)], _MARKERS[number % len(_MARKERS)]
    return {"color": colour, "marker": marker, "markersize": 4.5, "linewidth": 1.4}


def stack(figure: Figure) -> None:
    """Lay a wide figure out again for a phone: its panels in one column, and its legend too."""
    width, height = figure.get_size_inches()
    n_rows = figure.axes[0].get_gridspec().nrows  # type: ignore[union-attr]
    grid = figure.add_gridspec(len(figure.axes))
    for axes, place in zip(figure.axes, grid, strict=True):  # type: ignore[call-overload]
        axes.set_subplotspec(place)
        axes.tick_params(labelleft=True)
        for text in (*axes.texts, axes.xaxis.label):
            text.set_text(_rewrapped(text.get_text()))
        title(axes, _rewrapped(axes.get_title("left")))
    n_lines = 0
    if figure.legends:
        n_lines = sum(text.get_text().count("\n") + 1 for text in figure.legends.pop().texts)
        legend(figure, columns=1)
    figure.set_size_inches(
        min(width, NARROW_INCHES), height / n_rows * len(figure.axes) + 0.15 * n_lines
    )


def _rewrapped(text: str) -> str:
    return "\n".join(textwrap.fill(line, _NARROW_LETTERS) for line in text.splitlines())


def names_down(axes: Axes, names: Sequence[str]) -> float:
    """Label the rows of a plot with whole names. Return the inches that a row needs for them."""
    labels = [literal(name, 26, lines=len(name)) for name in names]
    axes.set_yticks(range(len(labels)), labels)
    return 0.08 + 0.15 * max((label.count("\n") + 1 for label in labels), default=1)


def literal(text: str, width: int = 44, lines: int = 2) -> str:
    """Return a user's text, wrapped and cut short, in a form that matplotlib draws as it is."""
    wrapped = textwrap.wrap(printable(text), width, break_on_hyphens=False)
    cut = "\n".join(wrapped[:lines])
    if len(wrapped) > lines:
        cut += "…"
    if cut.startswith("_"):  # A legend would skip such a label.
        cut = " " + cut
    return cut.replace("$", r"\$")


def calibration(axes: Axes, bins: Iterable[Tally], style: dict[str, Any]) -> None:
    """Plot how often stated probabilities came true, with intervals."""
    shown = [each for each in bins if round(each.n_cases) >= FEWEST_IN_BIN]
    stated = [each.mean_amount for each in shown]
    lows, highs = [each.share.low for each in shown], [each.share.high for each in shown]
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=1, linestyle=":")
    axes.vlines(stated, lows, highs, color=style["color"], linewidth=1, alpha=0.6)
    axes.plot(stated, [each.share.value for each in shown], **style)
    percent_ticks(axes.xaxis)
    percent_ticks(axes.yaxis)


def legend(figure: Figure, columns: int = 4) -> None:
    """Put one legend for all of a figure's axes below them."""
    handles = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if handles:
        columns = min(columns, 2) if max(map(len, handles)) > 24 else columns
        where: Any = "outside lower center"
        figure.legend(
            handles.values(), handles, loc=where, ncols=columns, frameon=False, fontsize=9
        )


def title(axes: Axes, text: str) -> None:
    """Give a panel its title."""
    axes.set_title(text, fontsize=10, loc="left", fontweight="bold")


def percent_ticks(axis: Axis) -> None:
    """Label an axis of shares."""
    axis.set_major_formatter(lambda x, _: f"{100 * x:g}%")


def number_ticks(axis: Axis) -> None:
    """Label an axis with short numbers, such as 0.5 and 20k, even if it is logarithmic."""
    thousands = EngFormatter(sep="")
    axis.set_major_formatter(lambda x, _: thousands(x) if x >= 1000 else f"{x:g}")
    axis.set_minor_formatter(NullFormatter())
    low, high = axis.get_view_interval()
    if axis.get_scale() == "log" and high < 30 * low:  # too narrow for whole powers of ten
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
