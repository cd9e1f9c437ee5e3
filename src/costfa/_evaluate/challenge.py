"""A challenger beside the model in service, case by case on that model's log."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Floats
from costfa._evaluate.baselines import Baseline
from costfa._evaluate.lacking import Lacking
from costfa._evaluate.logged import LogSample
from costfa._evaluate.pairing import rise_in_total_cost
from costfa._evaluate.promises import FEWEST_CASES
from costfa._evaluate.rebilling import rebilled
from costfa._evaluate.served import policy_actions
from costfa._evaluate.trial import Trial
from costfa._report.text import amount, points
from costfa._stats.differences import TOLERANCE, mean_change
from costfa._stats.estimates import Z_95, Estimate
from costfa._stats.intervals import bonett_price
from costfa._stats.outcomes import Outcomes
from costfa._stats.rare_classes import rare_classes

BETTER, WORSE, ALIKE, TRADE = "better", "worse", "alike", "a trade-off"
FEW_AUDITS, FEW_CASES = "too few audits to tell", "too few cases to tell"
UNKNOWABLE, NO_REFER_COST = "audits cannot tell", "needs a refer_cost"
_ALIKE = TOLERANCE / 2
"""A part of the loss in service. An interval within this of 0 leaves nothing that matters."""
_Z_FOR_POWER = 2.8
"""Standard errors in a difference that a 95% interval shows four times in five."""
_UNKNOWN = Estimate(math.nan)
_OPENINGS = {
    BETTER: "It is better than the model in service.",
    WORSE: "It is worse than the model in service.",
    ALIKE: "It does about as well as the model in service.",
    TRADE: "Against the model in service it trades mistakes for money, and it has no error cost.",
    FEW_AUDITS: "There are too few audits to tell it from the model in service.",
    FEW_CASES: "There are too few cases to tell it from the model in service.",
    UNKNOWABLE: "The audits lack too many of its values to tell it from the model in service.",
    NO_REFER_COST: (
        "It cannot be compared with the model in service, which refers cases, since it has no "
        "price for a referral. Give it a refer_cost (--refer-cost)."
    ),
}


def in_service(trial: Trial, sample: LogSample, outcomes: Outcomes) -> Baseline:
    """Score what the log's policy decided before any audit, at the challenger's costs."""
    actions = policy_actions(sample.log, trial.trained)
    bills, notes = rebilled(trial.trained, sample.log, outcomes.weights)
    logged = attrs.evolve(outcomes, price=bills)
    if outcomes.is_labelled:
        logged = trial.cases.relabelled(logged, actions)
    if n_off_policy := int(sample.log.details["off_policy"].sum()):
        notes.append(
            f"For {n_off_policy:,} cases, the bill of the model in service is not for the orders "
            "of its policy. The verdict between the two models leaves them out."
        )
    if _has_unpriced_referrals(trial, sample):
        logged = attrs.evolve(logged, error_costs=None)
    return attrs.evolve(Baseline.of(logged), notes=tuple(notes))


def _has_unpriced_referrals(trial: Trial, sample: LogSample) -> bool:
    has_referred = (sample.served.decisions["policy_reason"] == "referred").any()
    return bool(has_referred) and trial.trained.goal.refer_cost is None


@attrs.frozen
class Challenge:
    """The challenger's loss and price, less those in service. Under 0 is better."""

    verdict: str
    measure: str
    change: Estimate
    price_change: Estimate
    more_audits: int | None

    @classmethod
    def of(
        cls,
        trial: Trial,
        sample: LogSample,
        before: Outcomes,
        after: Outcomes,
        bounds: Sequence[Outcomes],
    ) -> "Challenge":
        """Pair the cases. Each interval covers those of the ``bounds``.

        A case whose caller ordered otherwise than the policy asked says nothing of that policy.
        """
        measure, losses = _measure(trial, after)
        is_fair = ~sample.log.details["off_policy"]
        if not is_fair.any():
            return cls(FEW_CASES, measure, _UNKNOWN, _UNKNOWN, None)
        before = attrs.evolve(before, weights=before.weights * is_fair)

        def paired(own: Outcomes) -> Estimate:
            if own.error_costs is not None:
                return rise_in_total_cost(before, own, trial.trained.goal)
            found = mean_change(before, losses(own) - losses(before))
            return bonett_price(found, found.n_cases)

        price = mean_change(before, after.price - before.price)
        for each in bounds:
            price = price.covering(mean_change(before, each.price - before.price))
        if _has_unpriced_referrals(trial, sample):
            return cls(NO_REFER_COST, measure, _UNKNOWN, price, None)
        change = paired(after)
        for each in bounds:
            change = change.covering(paired(each))
        in_use = before.mean(losses(before))
        verdict = _verdict(change, None if after.error_costs is not None else price, in_use.mean)
        is_same = np.array_equal(before.actions[is_fair], after.actions[is_fair]) and not bounds
        if is_same and np.allclose(before.price[is_fair], after.price[is_fair]):
            verdict = ALIKE  # As for the model in service itself, in another copy.
        if verdict and is_fair.sum() >= FEWEST_CASES:
            return cls(verdict, measure, change, price, None)
        lacking, drawn = sample.lacking.cases, sample.log.draw.drawn
        hidden = [paired(each).mean for each in Lacking(lacking & drawn).extremes(trial, after)]
        if hidden and hidden[0] < 0 < hidden[1] and drawn.sum() >= FEWEST_CASES:
            return cls(UNKNOWABLE, measure, change, price, None)
        if not bounds:
            return cls(FEW_CASES, measure, change, price, None)
        n_audits = int(drawn.sum())
        is_measured = n_audits >= FEWEST_CASES and not (lacking & ~drawn).any()
        more = _more_audits(
            n_audits, change if is_measured else None, losses(before), before.weights
        )
        return cls(FEW_AUDITS, measure, change, price, more)

    def sentences(self) -> str:
        """Return the verdict, with the figures behind it."""
        change = self.change
        if not change.is_defined:
            return _OPENINGS[self.verdict]
        if self.measure == "total cost":
            text = f"The change in total cost is {amount(change)} a case."
        else:
            low, high = points(change.low), points(change.high)
            text = (
                f"The change in {self.measure} is {points(change.mean)} points ({low} to {high}), "
                f"and in price {amount(self.price_change)} a case."
            )
        if self.more_audits is not None:
            text += f" About {self.more_audits:,} more audits with an outcome should do."
        return f"{_OPENINGS[self.verdict]} {text}"

    def data(self) -> dict[str, Any]:
        """Return what ``metrics.json`` holds."""
        return {
            "verdict": self.verdict,
            "measure": self.measure,
            "change": self.change.data(),
            "price_change": self.price_change.data(),
            "more_audits": self.more_audits,
        }


def _more_audits(n_audits: int, change: Estimate | None, in_use: Floats, weights: Floats) -> int:
    """Return roughly how many would show the change. ``in_use`` are the losses in service.

    Until a change is measured, the challenger's losses are taken to vary as those do.
    """
    mean = float(np.average(in_use, weights=weights))
    if change is None:
        spread = math.sqrt(2 * np.average((in_use - mean) ** 2, weights=weights))
        gap = TOLERANCE * mean
    else:
        spread = (change.high - change.low) / (2 * Z_95) * math.sqrt(n_audits)
        gap = max(abs(change.mean), _ALIKE * mean)
    needed = (_Z_FOR_POWER * spread / gap) ** 2 if gap else 0
    more = max(needed - n_audits, FEWEST_CASES)
    return int(float(f"{more:.2g}"))


def _measure(trial: Trial, outcomes: Outcomes) -> tuple[str, Callable[[Outcomes], Floats]]:
    """Return the name of the loss to compare by, and what gives each case's."""
    if outcomes.error_costs is not None:
        return "total cost", lambda own: own.price + np.asarray(own.error_costs)
    if trial.trained.reference is not None:
        return "disagreement with the reference", lambda own: (~own.right).astype(float)
    if not rare_classes(trial.trained.prior):
        return "error rate", lambda own: (~own.right).astype(float)
    sizes = np.bincount(outcomes.truth, outcomes.weights)
    balancing = sizes.sum() / (np.count_nonzero(sizes) * sizes[outcomes.truth])
    return "balanced error rate", lambda own: np.where(own.right, 0, balancing)


def _verdict(change: Estimate, price: Estimate | None, in_use: float) -> str | None:
    """``price`` is given where the loss leaves it out."""
    is_cheaper = price is not None and price.high < 0
    is_costlier = price is not None and price.low > 0
    if change.high < 0:
        return TRADE if is_costlier else BETTER
    if change.low > 0:
        return TRADE if is_cheaper else WORSE
    if not max(-change.low, change.high) <= _ALIKE * in_use:
        return None
    if is_cheaper:
        return BETTER
    return WORSE if is_costlier else ALIKE
