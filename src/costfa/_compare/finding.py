"""Picking a setting, and saying what that does and does not show."""

import math
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from costfa._base.arrays import Mask
from costfa._base.messages import money
from costfa._compare.contenders import EVERYTHING
from costfa._compare.scores import ROUNDING, WITH_ERRORS, Score, Scoreboard
from costfa._goals.error_costs import ErrorCosts
from costfa._report.text import p_value, percentage, points
from costfa._stats.intervals import LEVEL, estimate_share
from costfa._stats.metrics import ACCURACIES

_HARD_LIMITS = ("max_cost", "max_rounds", "train_budget")
_LEAST_REPORTED_GAP = 0.005
"""A smaller gap in accuracy or recall gets no caveat. Lowering it lengthens the finding."""
_CLOSE_ACCURACY = 0.03
"""A cheaper yardstick within this of the pick is named, unless it is significantly worse."""


@attrs.frozen(eq=False)
class SelectionRule:
    """Picks a setting by its means over some folds.

    It is the cheapest whose accuracy and balanced accuracy are both within ``tolerance`` of
    buying everything's. Given the cost of mistakes, it is the cheapest once they are counted.
    """

    everything: Score
    tolerance: float
    folds: Mask

    @property
    def counts_errors(self) -> bool:
        return self.everything.design.error_cost is not None

    @property
    def cost(self) -> str:
        """The metric that is to be least."""
        return WITH_ERRORS if self.counts_errors else "cost_per_case"

    def mean(self, score: Score, metric: str) -> float:
        return float(score.values[metric][self.folds].mean())

    def qualifies(self, score: Score) -> bool:
        """Say whether a setting is accurate enough."""
        loss = max(self.mean(self.everything, m) - self.mean(score, m) for m in ACCURACIES)
        return self.counts_errors or loss <= self.tolerance + ROUNDING

    def rank(self, score: Score) -> tuple[bool, float, float, bool, float]:
        """Order those that qualify by cost, then the rest by accuracy. A yardstick wins ties."""
        cost, error = float(f"{self.mean(score, self.cost):.10g}"), -self.mean(score, "accuracy")
        short = not self.qualifies(score)
        return short, error * short, cost, not score.contender.is_yardstick, error


@attrs.frozen(eq=False)
class Finding:
    """The setting picked, if any, and each method's own best, in the same rule's order."""

    headline: str
    caveats: tuple[str, ...] = ()
    pick: Score | None = None
    featured: tuple[Score, ...] = ()

    def __str__(self) -> str:
        return " ".join([self.headline, *self.caveats])


def find(results: Scoreboard, tolerance: float) -> Finding:
    """Say what the comparison shows. A setting that failed on a fold cannot be picked."""
    everything = results.everything
    if len(everything.finished) < 2:
        return Finding(
            "There is no finding: buying everything finished fewer than two folds, so "
            "there is nothing to hold the methods against."
        )
    rule = SelectionRule(everything, tolerance, ~np.isnan(everything.values["accuracy"]))
    scores = [s for s in results.scores if s.finished.keys() >= everything.finished.keys()]
    best: dict[str, Score] = {}
    for score in sorted(scores, key=rule.rank):
        best.setdefault(score.method, score)
    pick, *rivals = best.values()
    caveats = [*_on_fairness(pick, results.scores), *_on_accuracy_lost(pick, rule)]
    if any(score.mean("referred") for score in scores):
        caveats.append(
            f"Every accuracy counts a referred case as right. The pick refers "
            f"{pick.mean('referred'):.1%} of cases, and buying everything "
            f"{everything.mean('referred'):.1%}."
        )
    caveats += _on_the_other_side(pick, rivals, rule)
    caveats += _on_cheaper_yardsticks(pick, scores, rule)
    top = max(scores, key=lambda score: (score.mean("accuracy"), -score.mean("cost_per_case")))
    named = top is everything or any(f", {top.name}, is right" in line for line in caveats)
    if top.mean("accuracy") > pick.mean("accuracy") + _LEAST_REPORTED_GAP and not named:
        caveats.append(f"The most accurate setting, {top.name}, is right on {_figures(top)}.")
    caveats.append(_on_selection_bias(rule, scores))
    if len(scores) < len(results.scores) or not rule.folds.all():
        caveats.append("Some folds failed, and a setting with fewer results could not be picked.")
    return Finding(_headline(pick, rule), tuple(caveats), pick, (pick, *rivals))


def _figures(score: Score) -> str:
    accuracy, price = percentage(score.estimate("accuracy")), money(score.mean("cost_per_case"))
    return f"{accuracy} of cases for {price} a case"


def _headline(pick: Score, rule: SelectionRule) -> str:
    everything = rule.everything
    unit = "point" if rule.tolerance == 0.01 else "points"
    aim = f"within {100 * rule.tolerance:g} {unit} of {{}} in both accuracy and balanced accuracy"
    if rule.counts_errors:
        aim = "once mistakes are counted at your error cost"
    if pick is everything:
        none = "No setting costs less" if rule.counts_errors else "No cheaper setting comes"
        verdict = f"buying everything is right on {_figures(pick)}. {none} {aim.format('it')}"
        return f"A yardstick wins: {verdict}."
    price, full = pick.mean("cost_per_case"), everything.mean("cost_per_case")
    saving = f", a saving of {math.floor(100 * (1 - price / full) + ROUNDING)}%" if full else ""
    text = (
        f"The cheapest setting {aim.format('buying everything')} is {pick.name}. "
        f"It is right on {_figures(pick)}, against "
        f"{percentage(everything.estimate('accuracy'))} for {money(full)}"
        f"{' when everything is bought' * rule.counts_errors}{saving}."
    )
    if rule.counts_errors:
        costs = (money(rule.mean(score, rule.cost)) for score in (pick, everything))
        text += f" With mistakes, a case costs {' against '.join(costs)}."
    return f"A yardstick wins. {text}" if pick.contender.is_yardstick else text


def _on_fairness(pick: Score, scores: Sequence[Score]) -> Iterator[str]:
    """Name the limits and labelling rules that do not apply to every setting alike."""
    methods = [score.contender.settings for score in scores if not score.contender.is_yardstick]
    limits = [key for key in _HARD_LIMITS if any(each.get(key) is not None for each in methods)]
    if pick.contender.is_yardstick and limits:
        yield f"The methods keep within {' and '.join(limits)}, and the yardsticks do not have to."
    if pick.contender.is_labelled_by_costs(pick.setting):
        yield (
            "The pick is scored on the labels of least expected error cost. A model fitted without "
            "error_cost gives the likeliest label, so apply your costs to its probabilities."
        )
    own = (score.goal["error_cost"] for score in scores if "error_cost" in score.goal)
    matrices = (ErrorCosts.parse(each, pick.design.classes) for each in own)
    if pick.design.error_cost is None and any(each.is_unequal for each in matrices):
        yield (
            "Some settings label by unequal error costs of their own, which lowers their accuracy, "
            "and the pick goes by accuracy. To pick by cost, compare under one error_cost."
        )


def _on_accuracy_lost(pick: Score, rule: SelectionRule) -> Iterator[str]:
    if pick is (everything := rule.everything):
        return
    change = pick.less(everything, "accuracy")
    text = (
        f"Against buying everything, accuracy changes by {points(change.mean)} points "
        f"({LEVEL:.0%} interval {points(change.low)} to {points(change.high)})."
    )
    if not rule.counts_errors and change.low < -rule.tolerance:
        text += " These cases cannot rule out a loss beyond the tolerance."
    recalls = zip(pick.design.classes, pick.design.recalls, strict=True)
    fall, name, metric = max((everything.mean(m) - pick.mean(m), name, m) for name, m in recalls)
    if fall >= _LEAST_REPORTED_GAP:
        before, after = (percentage(score.estimate(metric)) for score in (everything, pick))
        text += f" Recall falls most for the class {name!r}, from {before} to {after}."
    yield text


def _on_the_other_side(pick: Score, rivals: Sequence[Score], rule: SelectionRule) -> Iterator[str]:
    """Hold a method against the best yardstick, or a yardstick against the best method."""
    by_yardstick = pick.contender.is_yardstick
    if (
        rival := next((s for s in rivals if s.contender.is_yardstick != by_yardstick), None)
    ) is None:
        return
    gap, kind = pick.less(rival, rule.cost), "method" if by_yardstick else "yardstick"
    verdict = "is clear" if gap.high < 0 else f"is not clear, so the {kind} may do as well"
    figures = f"{rival.name}, is right on {_figures(rival)}"
    saving = f"the saving over it {verdict} ({p_value(gap)})"
    if not by_yardstick:
        if rival.method != EVERYTHING or not gap.high < 0:
            yield f"The best yardstick by the same rule, {figures}; {saving}."
    elif rule.counts_errors:
        yield f"The best of the methods, {figures}; {saving}."
    else:
        balanced = (percentage(score.estimate("balanced_accuracy")) for score in (rival, pick))
        yield (
            f"The {'best' if rule.qualifies(rival) else 'most accurate'} of the methods, {figures}."
            f" Its balanced accuracy is {' against '.join(balanced)} for the yardstick."
        )


def _on_cheaper_yardsticks(
    pick: Score, scores: Sequence[Score], rule: SelectionRule
) -> Iterator[str]:
    close = [
        score
        for score in scores
        if score.contender.is_yardstick
        and score.mean("cost_per_case") < pick.mean("cost_per_case")
        and score.mean("accuracy") >= pick.mean("accuracy") - _CLOSE_ACCURACY
        and not any(pick.less(score, metric).low > 0 for metric in ACCURACIES)
    ]
    if close and not rule.counts_errors and not pick.contender.is_yardstick:
        cheaper = max(close, key=lambda score: score.mean("accuracy"))
        yield (
            f"A yardstick is cheaper still, and these folds cannot show it to be less accurate: "
            f"{cheaper.name} is right on {_figures(cheaper)}."
        )


def _on_selection_bias(rule: SelectionRule, scores: Sequence[Score]) -> str:
    """Cross-validate the pick: choose on a repeat's other folds, and score on the one left out."""
    folds, n_folds = np.arange(len(rule.folds)), rule.everything.design.n_folds
    found = []
    for fold in folds[rule.folds]:
        if (others := rule.folds & (folds // n_folds == fold // n_folds) & (folds != fold)).any():
            values = min(scores, key=attrs.evolve(rule, folds=others).rank).values
            found.append([values["accuracy"][fold], values["cost_per_case"][fold]])
    text = f"The pick was made among {len(scores)} settings on the folds that scored them"
    if not found:
        return f"{text}, which flatters it."
    accuracies, costs = np.transpose(found)
    accuracy = estimate_share(
        accuracies, rule.everything.design.effective_folds, rule.everything.n_cases()
    )
    return (
        f"{text}, which can flatter it. Picking on all folds but one, and scoring on that one, "
        f"gives {percentage(accuracy)} for {money(costs.mean())} a case."
    )
