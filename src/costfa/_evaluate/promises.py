"""What a model promised, against what it got."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import attrs
import numpy as np

from costfa._base.arrays import Floats
from costfa._base.messages import money
from costfa._certify.constraints import constraints_of, rate_name
from costfa._evaluate.checks import TOO_FEW, Ceiling, Check, Floor, NoWorse
from costfa._evaluate.pairing import rise_in_total_cost
from costfa._evaluate.stated import Stated
from costfa._goals.loss import brier
from costfa._report.text import amount, percentage, points, score
from costfa._runtime.fitted_model import FittedModel
from costfa._stats.differences import TOLERANCE, exactly, level_for, mean_change
from costfa._stats.estimates import Estimate
from costfa._stats.metrics import METRICS, RATES
from costfa._stats.outcomes import Outcomes

LACKING = "not tested, for lack of values"
UNANSWERED = "not tested, for lack of the reference's answers"
TRAINING = "not tested, on the training cases"
PRICE, NOTHING = "mean price", "comparison with buying nothing"
ALERT_RATE = "alert rate"
FEWEST_CASES = 30
"""With fewer, nothing is judged, since the intervals of money cannot be trusted."""
_TRIVIAL_PRICE = 0.01
"""A share of the full price. A policy that seldom buys needs no proof that it spends under this."""


@attrs.frozen
class Promise:
    """One figure that the model stated, and whether new cases confirm it."""

    name: str
    promised: str
    got: str
    status: str


@attrs.frozen
class _Claim:
    name: str
    promised: str
    got: str
    check: Check


@attrs.frozen(eq=False)
class Promises:
    """Checks outcomes against a model's goal and estimates, and against buying ``nothing``.

    ``spending`` is for the mean price, where more cases show that than have an outcome.
    """

    trained: FittedModel
    stated: Stated
    nothing: Outcomes
    spending: Outcomes | None = None

    def judged(self, outcomes: Outcomes, extremes: Sequence[Outcomes] = ()) -> list[Promise]:
        """Return each promise with its status.

        Where cases lack values, a status stands only if it is the same in the ``extremes``.
        """
        promises = self._judged(outcomes)
        for others in map(self._judged, extremes):
            promises = [
                own if own.status == other.status else attrs.evolve(own, status=LACKING)
                for own, other in zip(promises, others, strict=True)
            ]
        return promises

    def _judged(self, outcomes: Outcomes) -> list[Promise]:
        claims: list[_Claim] = []
        if outcomes.is_labelled:
            claims += self._certified(outcomes)
            certified = {each.name for each in claims}
            claims += [each for each in self._rates(outcomes) if each.name not in certified]
            claims += self._total_cost(outcomes)
            if not self.trained.goal.has_reference:
                claims.append(self._against_nothing(outcomes))
        claims += self._alert_rate(outcomes)
        claims += self._price(outcomes if self.spending is None else self.spending)
        level, promises = level_for(len(claims)), []
        for each in claims:
            status = TOO_FEW if len(outcomes) < FEWEST_CASES else each.check.status(level)
            promises.append(Promise(each.name, each.promised, each.got or "no such cases", status))
        return promises

    def _certified(self, outcomes: Outcomes) -> Iterator[_Claim]:
        kind = "Certified" if self.stated.summary["certificate"] else "Asked for, but not certified"
        for each in constraints_of(self.trained.goal):
            name = each.name(self.trained.class_names)
            found = RATES[each.measure.name].estimate(outcomes, each.label)
            words = f"{kind}: {name} of at least {each.least:.1%}{_left_out(outcomes)}"
            check = Floor(exactly(each.least), found, is_firm=True)
            yield _Claim(name, words, percentage(found), check)

    def _rates(self, outcomes: Outcomes) -> Iterator[_Claim]:
        named = partial(rate_name, has_reference=self.trained.goal.has_reference)
        found = RATES["accuracy"].estimate(outcomes)
        rates = [(named("accuracy", None), self.stated.share("accuracy"), found)]
        for label, name in enumerate(self.trained.class_names):
            found = RATES["recall"].estimate(outcomes, label)
            rates.append((named("recall", name), self.stated.share("recall", name), found))
        if self.trained.goal.max_alert_rate is not None:  # The alert rate stands for the others.
            rates = [rates[1 + label] for label in self.trained.goal.max_alert_rate]
        for name, stated, found in rates:
            if stated is not None:
                words = f"Estimated: {name} of about {percentage(stated)}{_left_out(outcomes)}"
                yield _Claim(name, words, percentage(found), Floor(stated, found))

    def _alert_rate(self, outcomes: Outcomes) -> Iterator[_Claim]:
        for label, limit in (self.trained.goal.max_alert_rate or {}).items():
            name, found = (
                self.trained.class_names[label],
                RATES["alert_rate"].estimate(outcomes, label),
            )
            stated = self.stated.share("alert_rate", name) or exactly(limit)
            most, margin = limit * (1 + TOLERANCE), stated.high - stated.mean
            check = Ceiling(Estimate(most, most - margin, most + margin), found, is_firm=True)
            words = (
                f"Alerts: about {100 * limit:g}% of cases at most get the label {name!r} (up to a "
                "tenth more)"
            )
            yield _Claim(ALERT_RATE, words, percentage(found), check)

    def _total_cost(self, outcomes: Outcomes) -> Iterator[_Claim]:
        stated = self.stated.amount("total_cost")
        if outcomes.error_costs is not None and stated is not None:
            totals = outcomes.price + outcomes.error_costs
            check = self._ceiling(stated, outcomes, totals)
            words = f"Estimated: a total cost of about {money(stated)}"
            yield _Claim("total cost", words, amount(check.found), check)

    def _price(self, outcomes: Outcomes) -> Iterator[_Claim]:
        budget, stated = self.trained.goal.budget, self.stated.amount("mean_price")
        kind, price = ("Estimated", stated) if budget is None else ("Budget", budget)
        if price is not None:
            words = f"{kind}: a mean price of about {money(price)} (up to a tenth more)"
            check = attrs.evolve(self._ceiling(price, outcomes, outcomes.price), is_firm=True)
            got = amount(check.found)
            if self.spending is not None:
                got += f" over all its {len(outcomes):,} logged cases"
            yield _Claim(PRICE, words, got, check)

    def _ceiling(self, stated: float, outcomes: Outcomes, amounts: Floats) -> Ceiling:
        """Allow for the error of the limit too, since the policy was tuned to it on a sample."""
        margin = self.stated.margin(outcomes, amounts)
        most = stated * (1 + TOLERANCE)
        limit = Estimate(most, most - margin, most + margin)
        trivial = _TRIVIAL_PRICE * self.trained.tariff.full_price
        return Ceiling(limit, outcomes.mean(amounts), trivial)

    def _against_nothing(self, outcomes: Outcomes) -> _Claim:
        goal, nothing = self.trained.goal, self.nothing
        sizes = np.bincount(outcomes.truth, outcomes.weights, outcomes.n_classes)
        if goal.objective == "probability":
            scores = [brier(each.proba, each.truth) for each in (outcomes, nothing)]
            excesses = [mean_change(outcomes, scores[0] - scores[1])]
            own, other = (score(METRICS["brier"].estimate(each)) for each in (outcomes, nothing))
            got = f"a Brier score of {own}, against {other}"
        elif outcomes.error_costs is not None:
            excesses = [rise_in_total_cost(nothing, outcomes, goal)]
            got = f"a change in total cost of {amount(excesses[0])}"
        else:
            lost = nothing.right.astype(float) - outcomes.right
            balancing = sizes.sum() / (np.count_nonzero(sizes) * sizes[outcomes.truth])
            excesses = [mean_change(outcomes, lost), mean_change(outcomes, lost * balancing)]
            plain, balanced = (points(-each.mean) for each in excesses)
            got = f"{plain} points of accuracy, and {balanced} of balanced accuracy"
        if np.count_nonzero(sizes) < 2:  # Nothing is worth buying where the answer is always one.
            excesses = [Estimate(math.nan)]
        return _Claim(NOTHING, "No worse than buying nothing", got, NoWorse(tuple(excesses)))


def _left_out(outcomes: Outcomes) -> str:
    return ", without referred cases" if outcomes.referred.any() else ""
