"""What a model promised, against what it got."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Indices, Mask
from costfa._base.messages import money
from costfa._certify.constraints import constraints_of
from costfa._report.text import amount, percentage
from costfa._runtime.fitted_model import FittedModel
from costfa._stats.estimates import Estimate
from costfa._stats.metrics import METRICS, RATES
from costfa._stats.outcomes import Outcomes

KEPT, UNCLEAR, BROKEN = "kept", "short, but within chance", "not kept"
LACKING = "not tested, for lack of values"
TRAINING = "not tested, on the training cases"
_PRICE_TOLERANCE = 1.1
"""An estimated price counts as kept up to this multiple, since it was itself an estimate."""


@attrs.frozen
class Promise:
    """One figure that the model stated, and whether new cases confirm it."""

    promised: str
    got: str
    status: str


def promises(
    trained: FittedModel, summary: Mapping[str, Any], outcomes: Outcomes, lacking: Mask
) -> Iterator[Promise]:
    """Check the certificate, the accuracy to plan on, the price and the hard limit.

    Some cases may be ``lacking`` a value that the policy would have bought. A promise is then
    judged only if its status is the same whether they are all right and free, or all wrong at the
    full price.
    """

    def check(actions: Indices, price: float) -> Iterator[Promise]:
        changed = attrs.evolve(
            outcomes,
            actions=np.where(lacking, actions, outcomes.actions),
            price=np.where(lacking, price, outcomes.price),
        )
        return _checked(trained, summary, changed)

    wrong = (outcomes.truth + 1) % outcomes.n_classes
    highest_price = min(summary["full_price"], summary["max_cost"] or np.inf)
    extremes = check(outcomes.truth, 0), check(wrong, highest_price)
    for got, best, worst in zip(_checked(trained, summary, outcomes), *extremes, strict=True):
        is_settled = best.status == got.status == worst.status
        yield got if is_settled else attrs.evolve(got, status=LACKING)


def _checked(
    trained: FittedModel, summary: Mapping[str, Any], outcomes: Outcomes
) -> Iterator[Promise]:
    goal, estimates = trained.goal, summary["estimates"] or {}
    if outcomes.is_labelled:
        left_out = ", without referred cases" if outcomes.referred.any() else ""
        kind = "Certified" if summary["certificate"] else "Asked for, but not certified"
        for each in constraints_of(goal):
            truth, actions = outcomes.truth, outcomes.actions
            found = outcomes.share(each.succeeds(truth, actions), each.among(truth, actions))
            words = f"{kind}: {each.name(trained.class_names)} of at least {each.least:.1%}"
            yield _at_least(words + left_out, each.least, found)
        least = estimates.get("plan_on")
        if least and not summary["certificate"]:
            found = RATES["accuracy"].estimate(outcomes)
            yield _at_least(f"To plan on: accuracy of at least {least:.1%}{left_out}", least, found)
    price = METRICS["mean_price"].estimate(outcomes)
    stated, cap = estimates.get("mean_price"), summary["max_cost"]
    if goal.budget is not None:
        yield _at_most(f"Budget: a mean price of at most {money(goal.budget)}", goal.budget, price)
    elif stated is not None:
        words = f"Estimated: a mean price of about {money(stated)} (up to a tenth more)"
        yield _at_most(words, stated * _PRICE_TOLERANCE, price)
    if cap is not None:
        most = float(outcomes.price.max())
        status = KEPT if most <= cap else BROKEN
        yield Promise(f"Hard limit: no case over {money(cap)}", f"at most {money(most)}", status)


def _at_least(words: str, least: float, found: Estimate) -> Promise:
    if not found.is_defined:
        return Promise(words, "no such cases", "not tested")
    status = KEPT if found.mean >= least else BROKEN if found.high < least else UNCLEAR
    return Promise(words, percentage(found), status)


def _at_most(words: str, most: float, found: Estimate) -> Promise:
    status = KEPT if found.mean <= most * (1 + 1e-9) else BROKEN if found.low > most else UNCLEAR
    return Promise(words, amount(found), status)


def headline(
    checked: list[Promise],
    outcomes: Outcomes,
    found: Mapping[str, Estimate],
    *,
    is_training_table: bool,
) -> str:
    """Return the verdict in a few plain sentences."""
    statuses, cases = [each.status for each in checked], f"these {len(outcomes):,} cases"
    if is_training_table:
        return (
            f"These {len(outcomes):,} cases are the model's own training table, so there is no "
            "verdict, and the figures are optimistic. Evaluate it on cases that it has not seen."
        )
    if BROKEN in statuses:
        opening = f"On {cases}, the model did not keep what it promised."
    elif not outcomes.is_labelled:
        opening = f"Without labels, {cases} show only spending and drift, and not accuracy."
    elif not statuses:
        opening = f"The model promised no figure that {cases} could test."
    elif set(statuses) == {KEPT}:
        opening = f"On {cases}, the model kept what it promised."
    else:
        opening = f"It cannot be told from {cases} whether the model keeps all that it promised."
    got = f"spent {money(found['mean_price'].mean)} a case"
    if outcomes.referred.any():
        got += f", and referred {found['referred'].mean:.1%}"
    if outcomes.is_labelled and not outcomes.referred.all():
        among = "those that it did not refer" if outcomes.referred.any() else "them"
        got = f"was right on {found['accuracy'].mean:.1%} of {among}. It {got}"
    return f"{opening} It {got}."
