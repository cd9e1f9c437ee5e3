"""Every metric, defined once. Summaries, certificates, reports and the scorer all read these.

A metric of labels leaves out the referred cases, unless its name says otherwise. A metric of
probabilities or of money counts every case.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._goals.goals import Goal
from costfa._goals.loss import REFERRED, brier
from costfa._stats.estimates import Z_95, Estimate, Proportion, effective_cases
from costfa._stats.optimism import Selection, corrected
from costfa._stats.outcomes import Outcomes

Condition: TypeAlias = Callable[[Indices, Indices, int | None], Mask]
"""Marks cases, from their true classes, the labels that they were given, and the class named."""


@attrs.frozen
class Rate:
    """The share of successes among some of the cases that are not referred."""

    _among: Condition
    succeeds: Condition

    def among(self, truth: Indices, actions: Indices, label: int | None = None) -> Mask:
        """Mark the cases that it counts."""
        return np.asarray(self._among(truth, actions, label) & (actions != REFERRED))

    def estimate(self, outcomes: Outcomes, label: int | None = None) -> Proportion:
        """Return the rate. ``label`` is the class, if it is one class's rate."""
        cases = outcomes.truth, outcomes.actions, label
        return outcomes.share(self.succeeds(*cases), self.among(*cases))


@attrs.frozen
class Metric:
    """A figure for all the cases: how reports name and write it, and what it needs to be known."""

    title: str
    unit: Literal["share", "score", "amount"]
    estimate: Callable[[Outcomes], Estimate]
    needs: Literal["nothing", "labels", "costs"] = "labels"


def balanced_cases(class_sizes: Sequence[float]) -> float:
    """Return the number of cases whose share varies as much as the mean of the classes' recalls."""
    present = [size for size in class_sizes if size]
    return len(present) ** 2 / sum(1 / size for size in present) if present else 0.0


def _accuracy_with_referred(outcomes: Outcomes) -> Proportion:
    return outcomes.share(outcomes.right | outcomes.referred)


def _balanced_accuracy(outcomes: Outcomes) -> Proportion:
    recalls = [RATES["recall"].estimate(outcomes, label) for label in range(outcomes.n_classes)]
    present = [each.value for each in recalls if each.is_defined]
    n_cases = min(balanced_cases([each.n_cases for each in recalls]), outcomes.n_independent)
    return Proportion(float(np.mean(present)) if present else math.nan, n_cases)


def _brier(outcomes: Outcomes) -> Estimate:
    """With two classes it is the score of one class's probability, as in scikit-learn."""
    scores = brier(outcomes.proba, outcomes.truth)
    return outcomes.mean(scores / 2 if outcomes.n_classes == 2 else scores)


def _total_cost(outcomes: Outcomes) -> Estimate:
    assert outcomes.error_costs is not None
    return outcomes.mean(outcomes.price + outcomes.error_costs)


def _auroc(outcomes: Outcomes) -> Estimate:
    """With more than two classes it is the mean of those present, each against the rest."""
    truth, weights = outcomes.truth, outcomes.weights
    present = np.unique(truth[weights > 0])
    if len(present) < 2:
        return Estimate(math.nan)
    ranked = present[1:] if outcomes.n_classes == 2 else present
    area, influence = 0.0, np.zeros(len(truth))
    for label in ranked:
        own_area, own_influence = roc_area(outcomes.proba[:, label], truth == label, weights)
        area += own_area / len(ranked)
        influence += own_influence / len(ranked)
    area = min(area, 1.0)
    # DeLong's interval has no width at an area of 1, however few the cases.
    fewest = min(effective_cases(weights * (truth == label), outcomes.groups) for label in present)
    return outcomes.interval(area, influence).covering(Proportion(area, 4 * fewest)).within(0, 1)


def roc_area(risk: Floats, positive: Mask, weights: Floats) -> tuple[float, Floats]:
    """Return the area under the ROC curve, and each case's influence on it (DeLong et al. 1988)."""
    rank = np.unique(risk, return_inverse=True)[1]

    def share_below(side: Floats) -> Floats:
        totals = np.bincount(rank, side)
        return np.asarray((totals.cumsum() - totals / 2)[rank])  # A tie counts as a half.

    positives = weights * positive / (weights @ positive)
    negatives = weights * ~positive / (weights @ ~positive)
    negatives_below, positives_above = share_below(negatives), 1 - share_below(positives)
    area = float(positives @ negatives_below)
    return area, positives * (negatives_below - area) + negatives * (positives_above - area)


RATES = {
    "accuracy": Rate(
        among=lambda truth, given, label: np.ones(len(truth), bool),
        succeeds=lambda truth, given, label: given == truth,
    ),
    "recall": Rate(
        among=lambda truth, given, label: truth == label,
        succeeds=lambda truth, given, label: given == label,
    ),
    "specificity": Rate(
        among=lambda truth, given, label: truth != label,
        succeeds=lambda truth, given, label: given != label,
    ),
    "precision": Rate(
        among=lambda truth, given, label: given == label,
        succeeds=lambda truth, given, label: truth == label,
    ),
    "alert_rate": Rate(
        among=lambda truth, given, label: np.ones(len(truth), bool),
        succeeds=lambda truth, given, label: given == label,
    ),
    "npv": Rate(
        among=lambda truth, given, label: given != label,
        succeeds=lambda truth, given, label: truth != label,
    ),
}
METRICS = {
    "accuracy": Metric("Accuracy", "share", RATES["accuracy"].estimate),
    "accuracy_with_referred": Metric(
        "Accuracy, counting referred cases as right", "share", _accuracy_with_referred
    ),
    "balanced_accuracy": Metric("Balanced accuracy", "share", _balanced_accuracy),
    "auroc": Metric("AUROC (0.5 is chance)", "score", _auroc),
    "brier": Metric("Brier score (0 is perfect)", "score", _brier),
    "mean_price": Metric("Mean price", "amount", lambda o: o.mean(o.price), "nothing"),
    "mean_rounds": Metric("Rounds of ordering", "amount", lambda o: o.mean(o.rounds), "nothing"),
    "referred": Metric("Referred", "share", lambda o: o.share(o.referred), "nothing"),
    "total_cost": Metric("Total cost", "amount", _total_cost, "costs"),
}


def measure(outcomes: Outcomes) -> dict[str, Estimate]:
    """Return each of :data:`METRICS` that can be known from some outcomes."""
    known = {
        "nothing": True,
        "labels": outcomes.is_labelled,
        "costs": outcomes.error_costs is not None,
    }
    return {name: each.estimate(outcomes) for name, each in METRICS.items() if known[each.needs]}


def stated_accuracy(
    outcomes: Outcomes, selection: Selection, seen: Proportion | None = None
) -> Proportion:
    """Return the accuracy to expect on new cases, of a policy that was chosen on these.

    ``seen`` is the accuracy that was measured, if not that of the outcomes.
    """
    true_shares, label_shares = _margins(outcomes)
    seen = seen or RATES["accuracy"].estimate(outcomes)
    return corrected(seen, float(true_shares @ label_shares), selection.optimism(outcomes))


def _margins(outcomes: Outcomes) -> tuple[Floats, Floats]:
    """Return each class's share of the cases that are not referred, and each label's."""
    table = outcomes.confusion()
    table /= table.sum() or 1
    return table.sum(axis=1), table.sum(axis=0)


def summary_estimates(
    outcomes: Outcomes, goal: Goal, classes: Sequence[str], selection: Selection
) -> dict[str, Any]:
    """Return a summary's estimates, which allow for what was chosen on these cases."""
    outcomes = attrs.evolve(outcomes, error_costs=outcomes.costs(goal))
    accuracy, optimism = stated_accuracy(outcomes, selection), selection.optimism(outcomes)
    true_shares, label_shares = _margins(outcomes)

    def mean(metric: str) -> float:
        return METRICS[metric].estimate(outcomes).mean

    def by_class(rate: Rate, by_chance: Floats) -> dict[str, Any]:
        # The classes share the luck, and each has sqrt(k) times the accuracy's standard error.
        share = 1 / math.sqrt(len(classes))
        rates = {
            name: corrected(
                rate.estimate(outcomes, label), by_chance[label].item(), optimism, share
            )
            for label, name in enumerate(classes)
        }
        return {name: each.to_dict() for name, each in rates.items() if each.is_defined}

    estimates = {
        "cases": len(outcomes),
        "mean_price": mean("mean_price"),
        "mean_rounds": mean("mean_rounds"),
        "accuracy": accuracy.to_dict() if accuracy.is_defined else None,
        "plan_on": accuracy.low,
        "recall": by_class(RATES["recall"], label_shares),
        "precision": by_class(RATES["precision"], true_shares),
        "brier": mean("brier"),
        "total_cost": None if outcomes.error_costs is None else _stated_total(outcomes, accuracy),
    }
    alert_rates = (RATES["alert_rate"].estimate(outcomes, at) for at in range(len(classes)))
    estimates["alert_rate"] = {
        name: each.to_dict()
        for name, each in zip(classes, alert_rates, strict=True)
        if each.is_defined
    }
    if goal.refer_cost is not None:
        estimates["referred"] = mean("referred")
        by_chance = float(true_shares @ label_shares)
        with_referred = corrected(_accuracy_with_referred(outcomes), by_chance, optimism)
        estimates["accuracy_with_referred"] = with_referred.to_dict()
    return estimates


def _stated_total(outcomes: Outcomes, accuracy: Proportion) -> float:
    """Raise the total cost by as many of its standard errors as the accuracy was lowered by."""
    total, seen = _total_cost(outcomes), RATES["accuracy"].estimate(outcomes)
    if not seen.standard_error or math.isnan(total.high):
        return total.mean
    lowered_by = (seen.value - accuracy.value) / seen.standard_error
    return total.mean + lowered_by * (total.high - total.mean) / Z_95
