"""The tables of ``report.html``, as rows of text under a header."""

from collections import defaultdict

from costfa._base.messages import first_few, money
from costfa._compare import tables
from costfa._compare.finding import Finding
from costfa._compare.fold_result import WITH_ERRORS
from costfa._compare.scores import Score, Scoreboard
from costfa._report.text import Rows, amount, percentage
from costfa._stats.tallies import Tally

_FEATURE_SETS_SHOWN, _NAMES_SHOWN = 6, 20
_OVERVIEW_TITLES = {
    "per case": "Price per new case",
    "with errors": "With mistakes",
    "training": "Training bill",
}


def best(finding: Finding) -> Rows:
    """List each method at its best."""
    cells = [_best_cells(score) for score in finding.featured]
    return [list(cells[0]), *(list(each.values()) for each in cells)]


def _best_cells(score: Score) -> dict[str, str]:
    cells = {"Setting": score.name}
    for metric, title in score.design.shares.items():
        cells[title] = percentage(score.estimate(metric))
    if score.design.refers:
        cells["Referred"] = f"{score.mean('referred'):.1%}"
    cells["AUROC"] = f"{score.mean('auroc'):.3f}"
    cells["Brier score"] = f"{score.mean('brier'):.3f}"
    cells["Price per new case"] = amount(score.estimate("cost_per_case"))
    cells["Rounds"] = f"{score.mean('rounds_per_case'):.1f}"
    if score.design.error_cost is not None:
        cells["With mistakes"] = amount(score.estimate(WITH_ERRORS))
    cells["Training bill"] = money(score.mean("train_cost"))
    return cells


def recalls(results: Scoreboard, finding: Finding) -> Rows:
    """List each class's recall, for the two best methods and for buying everything."""
    design, scores = results.design, dict.fromkeys([*finding.featured[:2], results.everything])
    rows = [["Class", "Cases", *(score.name for score in scores)]]
    for name, size, metric in zip(design.classes, design.class_sizes, design.recalls, strict=True):
        rows.append([name, f"{size:,.0f}", *(percentage(s.estimate(metric)) for s in scores)])
    return rows


def purchases(results: Scoreboard, score: Score) -> Rows:
    """List a setting's commonest sets of paid features, over all the folds."""
    by_fold = defaultdict(list)
    for fold in score.finished.values():
        for features, tally in fold.feature_sets.items():
            by_fold[features].append(tally)
    pooled = {key: Tally.pooled(each, score.design.distinct) for key, each in by_fold.items()}
    names, rows = (
        list(results.tariff.prices),
        [["Paid features", "Share of cases", "Right", "Price"]],
    )
    for features in sorted(pooled, key=lambda key: -pooled[key].weight)[:_FEATURE_SETS_SHOWN]:
        tally, words = pooled[features], first_few((names[j] for j in features), _NAMES_SHOWN)
        share = f"{tally.weight / score.n_tested:.1%}"
        rows.append([words or "none", share, percentage(tally.share), money(tally.mean_amount)])
    return rows


def every_setting(results: Scoreboard, finding: Finding) -> Rows:
    """List the terminal's overview, with a star for the frontier."""
    header, *lines = tables.overview(results, finding)
    shares = results.design.shares.values()
    titles = [_OVERVIEW_TITLES.get(each, each.capitalize()) for each in header[3 + len(shares) :]]
    rows = [["Setting", *shares, *titles]]
    for score, (_, method, setting, *cells) in zip(results.scores, lines, strict=True):
        name = ", ".join(filter(None, [method, setting]))
        rows.append([f"{name} *" if score in results.frontier else name, *cells])
    return rows


def price_list(results: Scoreboard, score: Score) -> Rows:
    """List each line of the price list, with what a setting buys."""
    listed = results.tariff.prices._lines
    is_grouped = any(line.group for lines in listed.values() for line in lines)
    of_groups = ["Group", "Once its fee is paid"] if is_grouped else []
    rows = [["Feature", "List price", *of_groups, "Share of new cases", "Mean spent"]]
    use = zip(score.per_case("bought"), score.per_case("spent"), strict=True)
    for (name, lines), (bought, spent) in zip(listed.items(), use, strict=True):
        for line in lines:
            row = [name, str(line.cost)]
            if is_grouped:
                row += [line.group, str(line.discounted_cost)] if line.group else ["", ""]
            row += [f"{bought:.1%}", money(spent)] if line is lines[0] else ["", ""]
            rows.append(row)
    return rows
