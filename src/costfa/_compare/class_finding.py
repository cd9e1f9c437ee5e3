"""The finding under a goal that names a class. It goes by that class's recall and precision."""

import math
from collections.abc import Iterator

import numpy as np

from costfa._base.messages import money
from costfa._compare.contenders import EVERYTHING, NOTHING
from costfa._compare.finding import SOME_FAILED, Finding, on_hard_limits
from costfa._compare.fold_result import WITH_ERRORS
from costfa._compare.scores import ROUNDING, Score, Scoreboard
from costfa._compare.sought import SoughtClass
from costfa._report.text import percentage, points
from costfa._settings.settings import CERTIFIED
from costfa._stats.estimates import LEVEL


def find_for_class(results: Scoreboard, sought: SoughtClass, tolerance: float) -> Finding:
    """Pick the cheapest setting that does about as well as the best within the goal."""
    design, most_folds = results.design, max(len(score.finished) for score in results.scores)
    scores = [score for score in results.scores if len(score.finished) == most_folds]
    own = [score for score in scores if sought.goal in score.goal]
    needs_certificate = sought.goal in CERTIFIED and bool(own)
    eligible = own if needs_certificate else scores
    counts_errors = design.error_cost is not None

    def merit(score: Score) -> float:
        return float(np.nan_to_num(score.merit))

    least = max(map(merit, eligible)) - tolerance - ROUNDING

    def rank(score: Score) -> tuple[float, ...]:
        cost = score.mean(WITH_ERRORS if counts_errors else "cost_per_case")
        if score in eligible and (counts_errors or merit(score) >= least):
            return 0, cost, -merit(score)
        return 1, -merit(score), cost

    best: dict[str, Score] = {}
    for score in sorted(scores, key=rank):
        best.setdefault(score.method, score)
    pick = next(iter(best.values()))
    unit = "point" if tolerance == 0.01 else "points"
    rule = f"within {100 * tolerance:g} {unit} of the best {sought.aim}"
    if counts_errors:
        rule = "once mistakes are counted at your error cost"
    kind = f"setting with {sought.goal}" if needs_certificate else "setting"
    headline = (
        f"For the class {sought.name!r}, the cheapest {kind} {rule} is {pick.name}. "
        f"It {_result(pick)}."
    )
    if pick.contender.is_yardstick:
        headline = f"A yardstick wins. {headline}"
    caveats = [*_on_the_goal(pick, sought), *_on_yardsticks(pick, best, sought)]
    caveats += on_hard_limits(pick, results.scores)
    if len(eligible) > 1:
        caveats.append(
            f"The pick was made among {len(eligible)} settings on the folds that scored them, so "
            "its figures are optimistic."
        )
    if results.failures():
        caveats.append(SOME_FAILED)
    return Finding(headline, tuple(caveats), pick, tuple(best.values()))


def _result(score: Score) -> str:
    """Say how a setting does, as the rest of a sentence about it."""
    recall, precision, flagged = map(score.estimate, score.design.shares)
    price = f"{money(score.mean('cost_per_case'))} a case"
    if score.design.error_cost is not None:
        price += f" ({money(score.mean(WITH_ERRORS))} with mistakes)"
    if not precision.is_defined:
        return f"flags no case, for {price}"
    cases = "the cases that it does not refer" if score.mean("referred") else "cases"
    return (
        f"flags {percentage(flagged)} of {cases}, with a recall of {percentage(recall)} and a "
        f"precision of {percentage(precision)}, for {price}"
    )


def _on_the_goal(pick: Score, sought: SoughtClass) -> Iterator[str]:
    """Say if the pick does not keep to the goal by itself."""
    *_, flagged = map(pick.estimate, pick.design.shares)
    if sought.goal not in pick.goal:
        yield (
            f"The pick was not fitted with {sought.goal}. To use it, set a threshold on its "
            "probabilities yourself."
        )
    elif not all(fold.goal_met for fold in pick.finished.values()):
        yield "On at least one fold, the pick did not meet its goal."
    elif sought.goal == "max_alert_rate" and flagged.low > sought.level:
        yield f"The pick flagged more of the held-out cases than the limit of {sought.level:g}."


def _on_yardsticks(pick: Score, best: dict[str, Score], sought: SoughtClass) -> Iterator[str]:
    for method, words in ((EVERYTHING, "Buying everything"), (NOTHING, "Buying nothing")):
        other = best.get(method)
        if other is None or other is pick:
            continue
        text, change = f"{words} {_result(other)}.", pick.less(other, pick.design.aim)
        if not math.isnan(change.low):
            text += (
                f" Against it, the pick's {sought.aim} differs by {points(change.mean)} points "
                f"({LEVEL:.0%} interval {points(change.low)} to {points(change.high)})."
            )
        yield text
    if sought.goal in CERTIFIED and sought.goal in pick.goal:
        yield (
            "A certified setting passes its goal by a margin, and the yardsticks only just reach "
            f"it, so their {sought.aim} can be higher. They have no certificate."
        )
