"""``report.html``, and its plots by name."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from costfa._base.messages import nearest
from costfa._compare import detail_plots, plots, report_tables
from costfa._compare.contenders import EVERYTHING, NOTHING, YARDSTICKS
from costfa._compare.finding import Finding
from costfa._compare.scores import Score, Scoreboard
from costfa._report.drawing import FEWEST_IN_BIN
from costfa._report.page import render_page
from costfa.errors import SettingError

_DETAIL_PLOTS = {
    "total_cost": (detail_plots.total_costs, 6),
    "flow": (detail_plots.flow, 4),
    "features": (detail_plots.features, 3),
    "calibration": (detail_plots.calibration, 3),
}
"""Each with the most settings that it shows by default. More would crowd it."""
PLOTS = ("frontier", "thresholds", *_DETAIL_PLOTS)


def draw(name: str, results: Scoreboard, finding: Finding, scores: Sequence[Score] = ()) -> Figure:
    """Return a plot by its name. ``scores`` are the settings that a detail plot shows."""
    if name not in PLOTS:
        raise SettingError(f"There is no plot {name!r}. {nearest(name, PLOTS)}")
    if name == "frontier":
        return plots.frontier(results, finding.pick)
    if name == "thresholds":
        return plots.thresholds(results)
    return _DETAIL_PLOTS[name][0](results, scores or _featured(name, results, finding))


def render(results: Scoreboard, finding: Finding) -> str:
    """Return the report."""
    names = [name for name in PLOTS if name != "thresholds" or plots.sweeps(results)]
    first, flowing = (_featured(name, results, finding)[0] for name in ("features", "flow"))
    return render_page(
        "costfa._compare",
        results=results,
        design=results.design,
        finding=finding,
        figures={name: draw(name, results, finding) for name in names},
        tables=report_tables,
        crossings=detail_plots.crossings(_featured("total_cost", results, finding)),
        flowing=flowing,
        first=first,
        most_features=detail_plots.MOST_FEATURES,
        fewest_in_bin=FEWEST_IN_BIN,
    )


def _featured(plot: str, results: Scoreboard, finding: Finding) -> list[Score]:
    """Return the pick and the other methods' best, less those that would say nothing in a plot."""
    best = finding.featured or [scores[-1] for scores in results.by_method().values()]
    left_out = YARDSTICKS if plot == "flow" else (NOTHING, EVERYTHING)
    shown = [score for score in best if score.method not in left_out][: _DETAIL_PLOTS[plot][1]]
    if plot == "total_cost":
        shown = [s for s in best if (s in shown or s.method == EVERYTHING) and s.mean("total_cost")]
    return shown or [best[0]]
