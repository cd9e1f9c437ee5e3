"""Picking a setting, and saying what that does and does not show."""

import math
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from costfa._base.arrays import Mask
from costfa._base.messages import money
from costfa._compare.contenders import EVERYTHING
from costfa._compare.fold_result import WITH_ERRORS
from costfa._compare.scores import ACCURACIES, ROUNDING, Score, Scoreboard
from costfa._goals.error_costs import ErrorCosts
from costfa._report.text import p_value, percentage, points
from costfa._stats.estimates import LEVEL
from costfa._stats.intervals import estimate_share
from costfa._stats.rare_classes import rare_classes

SOME_FAILED = "Some folds failed, and a setting with fewer results could not be picked."
_HARD_LIMITS = ("max_cost", "max_rounds", "max_wait", "train_budget")
_LEAST_REPORTED_GAP = 0.005
"""A smaller gap in accuracy or recall gets no caveat. Lowering it lengthens the finding."""
_CLOSE_ACCURACY = 0.03
"""A cheaper yardstick within this of the pick is named, unless it is significantly worse."""
_LEAST_RECALL = 0.2
"""Under this, a pick has given up on a rare class. Higher withholds more findings."""
_Z_INFORMATIVE = 2.58
"""The standard errors by which the AUROC must beat chance. Lower mistakes noise for a signal."""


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

    def qualifies(self, score: Score) -> bool:
        """Say whether a setting is accurate enough."""
        return self.counts_errors or all(
            self.everything.mean(metric, self.folds) - score.mean(metric, self.folds)
            <= self.tolerance + ROUNDING
            for metric in ACCURACIES
        )

    def rank(self, score: Score) -> tuple[float, ...]:
        """Order those that qualify by cost, then the rest by accuracy. A yardstick wins ties."""
        cost = float(f"{score.mean(self.cost, self.folds):.10g}")
        accuracy = float(np.nan_to_num(score.mean("accuracy", self.folds)))
        is_method = not score.contender.is_yardstick
        if self.qualifies(score):
            return 0, cost, is_method, -accuracy
        return 1, -accuracy, cost, is_method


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
            "there is nothing to compare the methods with."
        )
    rule = SelectionRule(everything, tolerance, ~np.isnan(everything.values["cost_per_case"]))
    scores = [s for s in results.scores if s.finished.keys() >= everything.finished.keys()]
    best: dict[str, Score] = {}
    for score in sorted(scores, key=rule.rank):
        best.setdefault(score.method, score)
    pick, *rivals = best.values()
    if reason := _gives_up_on_a_class(pick, rule):
        return Finding(reason, featured=(pick, *rivals))
    caveats = [*_on_fairness(pick, results.scores), *_on_accuracy_lost(pick, rule)]
    if any(score.mean("referred") for score in scores):
        caveats.append(
            f"Every accuracy leaves out the referred cases. The pick refers "
            f"{pick.mean('referred'):.1%} of cases, and buying everything "
            f"{everything.mean('referred'):.1%}."
        )
    caveats += _on_the_other_side(pick, rivals, rule)
    caveats += _on_cheaper_yardsticks(pick, scores, rule)
    labelling = (score for score in scores if score.has_accuracy)
    top = max(labelling, key=lambda s: (s.mean("accuracy"), -s.mean("cost_per_case")), default=pick)
    named = top is everything or any(f", {top.name}, is right" in line for line in caveats)
    if top.mean("accuracy") > pick.mean("accuracy") + _LEAST_REPORTED_GAP and not named:
        caveats.append(f"The most accurate setting, {top.name}, {_result(top)}.")
    caveats.append(_on_selection_bias(rule, scores))
    if len(scores) < len(results.scores) or not rule.folds.all():
        caveats.append(SOME_FAILED)
    return Finding(_headline(pick, rule), tuple(caveats), pick, (pick, *rivals))


def _gives_up_on_a_class(pick: Score, rule: SelectionRule) -> str | None:
    """Refuse a pick that is cheap because it misses a rare class which the features can find."""
    design, auroc, sizes = pick.design, rule.everything.mean("auroc"), pick.design.class_sizes
    rare = rare_classes(sizes)
    if rule.counts_errors or not rare:
        return None
    label = max(rare, key=sizes.__getitem__)
    # This is the standard error of the AUROC of noise, as in the Mann-Whitney test.
    is_informative = auroc > 0.5 + _Z_INFORMATIVE / math.sqrt(12 * sizes[label])
    if not is_informative or any(pick.mean(design.recalls[at]) >= _LEAST_RECALL for at in rare):
        return None
    name, recall = design.classes[label], pick.mean(design.recalls[label])
    return (
        f"There is no finding. By accuracy the pick would be {pick.name}, but it finds only "
        f"{recall:.0%} of the rare class {name!r}, although the features are informative (AUROC "
        f"{auroc:.2f} with all of them). Compare again with an error_cost for each class. To "
        f"weigh them as balanced accuracy does, price a missed {name!r} at "
        f"{sizes.max() / sizes[label]:.0f} times a mistake on the commonest class."
    )


def _result(score: Score) -> str:
    """Say how a setting does, as the rest of a sentence about it."""
    accuracy, price = percentage(score.estimate("accuracy")), money(score.mean("cost_per_case"))
    if not score.has_accuracy:
        return f"refers every case, at a price of {price} a case"
    cases = "the cases that it does not refer," if score.mean("referred") else "cases"
    return f"is right on {accuracy} of {cases} for {price} a case"


def _headline(pick: Score, rule: SelectionRule) -> str:
    everything = rule.everything
    unit = "point" if rule.tolerance == 0.01 else "points"
    aim = f"within {100 * rule.tolerance:g} {unit} of {{}} in both accuracy and balanced accuracy"
    if rule.counts_errors:
        aim = "once mistakes are counted at your error cost"
    if pick is everything:
        none = "No setting costs less" if rule.counts_errors else "No cheaper setting comes"
        return f"A yardstick wins: buying everything {_result(pick)}. {none} {aim.format('it')}."
    price, full = pick.mean("cost_per_case"), everything.mean("cost_per_case")
    against = money(full)
    if everything.has_accuracy:
        against = f"{percentage(everything.estimate('accuracy'))} for {against}"
    if rule.counts_errors:
        against += " when everything is bought"
    if full and not rule.counts_errors:
        against += _saving(price, full, "price")
    text = (
        f"The cheapest setting {aim.format('buying everything')} is {pick.name}. "
        f"It {_result(pick)}, against {against}."
    )
    if rule.counts_errors:
        own, other = (score.mean(rule.cost, rule.folds) for score in (pick, everything))
        saving = _saving(own, other, "total cost") if other else ""
        text += f" With mistakes, a case costs {money(own)} against {money(other)}{saving}."
    return f"A yardstick wins. {text}" if pick.contender.is_yardstick else text


def _saving(cost: float, of_everything: float, what: str) -> str:
    percent = math.floor(100 * (1 - cost / of_everything) + ROUNDING)
    return f", a saving of {percent}% on the {what} of buying everything"


def on_hard_limits(pick: Score, scores: Sequence[Score]) -> Iterator[str]:
    """Say so if a yardstick wins over methods that keep to hard limits."""
    methods = [score.contender.settings for score in scores if not score.contender.is_yardstick]
    limits = [key for key in _HARD_LIMITS if any(each.get(key) is not None for each in methods)]
    if pick.contender.is_yardstick and limits:
        yield f"The methods keep within {' and '.join(limits)}, and the yardsticks do not have to."


def _on_fairness(pick: Score, scores: Sequence[Score]) -> Iterator[str]:
    """Name the limits and labelling rules that do not apply to every setting alike."""
    yield from on_hard_limits(pick, scores)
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
    everything = rule.everything
    change = pick.less(everything, "accuracy")
    if pick is everything or math.isnan(change.low):
        return
    text = (
        f"Against buying everything, accuracy changes by {points(change.mean)} points "
        f"({LEVEL:.0%} interval {points(change.low)} to {points(change.high)})."
    )
    if not rule.counts_errors and change.low < -rule.tolerance:
        text += " These cases cannot rule out a loss beyond the tolerance."
    recalls = zip(pick.design.classes, pick.design.recalls, strict=True)
    falls = [(everything.mean(m) - pick.mean(m), name, m) for name, m in recalls]
    reported = [fall for fall in falls if fall[0] >= _LEAST_REPORTED_GAP]
    if reported:
        _, name, metric = max(reported)
        before, after = (percentage(score.estimate(metric)) for score in (everything, pick))
        text += f" Recall falls most for the class {name!r}, from {before} to {after}."
    yield text


def _on_the_other_side(pick: Score, rivals: Sequence[Score], rule: SelectionRule) -> Iterator[str]:
    """Compare a method with the best yardstick, or a yardstick with the best method."""
    by_yardstick = pick.contender.is_yardstick
    rival = next((s for s in rivals if s.contender.is_yardstick != by_yardstick), None)
    if rival is None:
        return
    gap, kind = pick.less(rival, rule.cost), "method" if by_yardstick else "yardstick"
    verdict = "is clear" if gap.high < 0 else f"is not clear, so the {kind} may do as well"
    figures = f"{rival.name}, {_result(rival)}"
    saving = f"the saving over it {verdict} ({p_value(gap)})"
    if not by_yardstick:
        if rival.method != EVERYTHING or not gap.high < 0:
            yield f"The best yardstick by the same rule, {figures}; {saving}."
    elif rule.counts_errors:
        yield f"The best of the methods, {figures}; {saving}."
    elif rival.has_accuracy:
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
            f"{cheaper.name} {_result(cheaper)}."
        )


def _on_selection_bias(rule: SelectionRule, scores: Sequence[Score]) -> str:
    """Cross-validate the pick: choose on a repeat's other folds, and score on the one left out."""
    folds, n_folds = np.arange(len(rule.folds)), rule.everything.design.n_folds
    found = []
    for fold in folds[rule.folds]:
        same_repeat = folds // n_folds == fold // n_folds
        others = rule.folds & same_repeat & (folds != fold)
        if others.any():
            values = min(scores, key=attrs.evolve(rule, folds=others).rank).values
            found.append([values["accuracy"][fold], values["cost_per_case"][fold]])
    text = f"The pick was made among {len(scores)} settings on the folds that scored them"
    accuracies, costs = np.reshape(found, (-1, 2)).T
    if np.isnan(accuracies).all():
        return f"{text}, so its figures are optimistic."
    accuracy = estimate_share(
        accuracies, rule.everything.design.effective_folds, rule.everything.n_cases()
    )
    return (
        f"{text}, so its figures can be optimistic. Picking on all folds but one, and scoring on "
        f"that one, gives {percentage(accuracy)} for {money(costs.mean())} a case."
    )
