"""What the policy is compared with: buying nothing, buying everything, and today's practice."""

from collections import defaultdict

import attrs
import numpy as np

from costfa._base.arrays import Indices
from costfa._estimators.kind_outcomes import full_prices
from costfa._evaluate.trial import Trial
from costfa._records.not_ordered import unordered_in
from costfa._runtime.batch import not_recorded
from costfa._stats.flagging import flagging
from costfa._stats.metrics import METRICS, RATES
from costfa._stats.outcomes import Outcomes

COUNTS = ("missed", "false_alarms")
_UNDECLARED = (
    "The model does not say what a blank means, so practice is taken not to have ordered a priced "
    "value that is blank, which gives the smaller saving. To say it, use not_ordered "
    "(--not-ordered)."
)


@attrs.frozen(eq=False)
class Baseline:
    """A way to work: its mean price, and its outcomes where the records can show them."""

    price: float
    outcomes: Outcomes | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, outcomes: Outcomes) -> "Baseline":
        """Return the baseline that some outcomes show in full."""
        return cls(METRICS["mean_price"].estimate(outcomes).mean, outcomes)

    def figures(self, positive: int) -> dict[str, float]:
        """Return those that can be known. ``COUNTS`` are among the cases that were evaluated."""
        found, outcomes = {"mean_price": self.price}, self.outcomes
        if outcomes is None or not outcomes.is_labelled:
            return found
        table = outcomes.confusion()
        found["accuracy"] = RATES["accuracy"].estimate(outcomes).mean
        found["sensitivity"] = RATES["recall"].estimate(outcomes, positive).mean
        found["missed"] = float(np.delete(table[positive], positive).sum())
        found["false_alarms"] = float(np.delete(table[:, positive], positive).sum())
        found["referred"] = METRICS["referred"].estimate(outcomes).mean
        if outcomes.error_costs is not None:
            found["total_cost"] = METRICS["total_cost"].estimate(outcomes).mean
        return {key: value for key, value in found.items() if not np.isnan(value)}


def buying_nothing(trial: Trial) -> Outcomes:
    """Run the model on the free values, and on those that a case's rules force."""
    trained = trial.trained
    by_forced = defaultdict(list)
    for kind, rows in trained.terms_in(trial.cases.table).kinds.items():
        by_forced[frozenset(trained.tariff.for_kind(kind).forced)].append(rows)
    priced, parts, places = np.flatnonzero(trained.tariff.list_prices > 0), [], []
    for forced, own in by_forced.items():
        kept = trained.tariff.delivered(forced)
        decisions = trial.decide(without=[trained.names[j] for j in priced if j not in kept])
        places.append(np.concatenate(own))
        parts.append(trial.outcomes(decisions).take(places[-1]))
    return _within_alert_limit(trial, Outcomes.joined(parts).take(np.concatenate(places).argsort()))


def _within_alert_limit(trial: Trial, outcomes: Outcomes) -> Outcomes:
    """Under ``max_alert_rate``, flag the riskiest cases, since the policy's cut-off is its own."""
    goal = trial.trained.goal
    if goal.max_alert_rate is None:
        return outcomes
    [(label, limit)] = goal.max_alert_rate.items()
    return trial.cases.relabelled(outcomes, flagging(outcomes, "max_alert_rate", label, limit))


def buying_everything(trial: Trial, policy: Outcomes, *, is_certified: bool) -> Baseline:
    """Run the model with every value in hand, if the records have them and it can use them."""
    trained = trial.trained
    if trained.reference is not None:
        price = trained.tariff.price([trained.reference.feature])
        if price < trained.tariff.full_price:  # Today, only what the reference needs is bought.
            asked = attrs.evolve(policy, price=np.full(len(policy), price))
            return Baseline(
                price, trial.cases.relabelled(asked, asked.truth) if asked.is_labelled else None
            )
    if trial.absent or not_recorded(trained, trial.cases.table, trained.tariff).any():
        note = "The records lack some values, so only the price of buying everything is known."
        prices = full_prices(trained, trial.cases.table)
        return Baseline(float(np.average(prices, weights=policy.weights)), notes=(note,))
    outcomes = trial.outcomes(trial.decide(buy_all=True))
    if trained.policy.result.has_fallback:
        # A certified policy keeps to the path that was tested, whatever else is in hand.
        ignores_more = is_certified and trained.reference is None
    else:
        ignores_more = np.array_equal(outcomes.proba, policy.proba)
    if ignores_more and not policy.bought.all():
        note = "This model uses no further values, so only the price of buying everything is known."
        return Baseline(Baseline.of(outcomes).price, notes=(note,))
    return Baseline.of(_within_alert_limit(trial, outcomes))


def practice(trial: Trial, decided: Indices | None) -> Baseline | None:
    """Bill the values that the records hold, and score practice's decisions if they are given."""
    trained, notes = trial.trained, list[str]()
    if decided is None:
        unordered = unordered_in(trial.cases.table, trained.schema, trained.tariff)
        lacks = np.atleast_2d(not_recorded(trained, trial.cases.table, trained.tariff))
        if not lacks[:, unordered].any():
            return None
    elif trained.schema.not_ordered is None and trial.cases.table.not_ordered is None:
        # Of the two readings of a blank, this one gives the smaller saving.
        trained = attrs.evolve(trained, schema=attrs.evolve(trained.schema, not_ordered="all"))
        trial = attrs.evolve(trial, trained=trained)
        if not_recorded(trained, trial.cases.table, trained.tariff).any():
            notes.append(_UNDECLARED)
    billed = trial.outcomes(trial.decide(buy_all=True))
    outcomes = None if decided is None else trial.cases.relabelled(billed, decided)
    return Baseline(Baseline.of(billed).price, outcomes, tuple(notes))


def a_year(figures: dict[str, float], n_cases: int, cases_per_year: float) -> dict[str, float]:
    """Return a baseline's money and mistakes for a year's cases."""
    yearly = {"spending": figures["mean_price"] * cases_per_year}
    for key in COUNTS:
        if key in figures:
            yearly[key] = figures[key] / n_cases * cases_per_year
    if "total_cost" in figures:
        yearly["total_cost"] = figures["total_cost"] * cases_per_year
    return yearly
