"""What a model promised, against what it got."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Mask
from costfa._base.messages import money
from costfa._certify.constraints import constraints_of
from costfa._evaluate.scoring import Scored
from costfa._goals.loss import REFERRED
from costfa._report.text import amount, percentage
from costfa._runtime.fitted_model import FittedModel
from costfa._stats.intervals import Estimate, share_of

KEPT, UNCLEAR, BROKEN = "kept", "short, but within chance", "not kept"
LACKING = "not tested, for lack of values"
_PRICE_TOLERANCE = 1.1
"""An estimated price counts as kept up to this multiple, since it was itself an estimate."""


@attrs.frozen
class Promise:
    """One figure that the model stated, and how it fared."""

    promised: str
    got: str
    status: str


def promises(
    trained: FittedModel, summary: Mapping[str, Any], scored: Scored, lacking: Mask
) -> Iterator[Promise]:
    """Check the certificate, the accuracy to plan on, the price and the hard limit.

    Some cases may be ``lacking`` a value that the policy would have bought. A promise is then
    judged only if it fares the same were they all right for nothing, or all wrong at full price.
    """
    truth, ends = scored.truth, []
    for shift, price in ((0, 0), (1, min(summary["full_price"], summary["max_cost"] or np.inf))):
        labels = scored.labels if truth is None else (truth + shift) % len(trained.classes)
        end = attrs.evolve(
            scored,
            labels=np.where(lacking, labels, scored.labels),
            referred=scored.referred & ~lacking,
            price=np.where(lacking, price, scored.price),
        )
        ends.append(_checked(trained, summary, end))
    for got, best, worst in zip(_checked(trained, summary, scored), *ends, strict=True):
        yield (
            got if best.status == got.status == worst.status else attrs.evolve(got, status=LACKING)
        )


def _checked(trained: FittedModel, summary: Mapping[str, Any], scored: Scored) -> Iterator[Promise]:
    goal, estimates, truth = trained.goal, summary["estimates"] or {}, scored.truth
    if truth is not None:
        right, left_out = (
            scored.labels == truth,
            ", without referred cases" * bool(scored.referred.any()),
        )
        actions = np.where(scored.referred, REFERRED, scored.labels)
        kind = "Certified" if summary["certificate"] else "Asked for, but not certified"
        for each in constraints_of(goal):
            found = share_of(right, each.among(truth, actions), scored.groups)
            words = f"{kind}: {each.name(trained.class_names)} of at least {each.least:.1%}"
            yield _at_least(words + left_out, each.least, found)
        if (least := estimates.get("plan_on")) and not summary["certificate"]:
            found = share_of(right, ~scored.referred, scored.groups)
            yield _at_least(f"To plan on: accuracy of at least {least:.1%}{left_out}", least, found)
    price = scored.spending()["mean_price"]
    if goal.budget is not None:
        yield _at_most(f"Budget: a mean price of at most {money(goal.budget)}", goal.budget, price)
    elif (stated := estimates.get("mean_price")) is not None:
        words = f"Estimated: a mean price of about {money(stated)} (up to a tenth more)"
        yield _at_most(words, stated * _PRICE_TOLERANCE, price)
    if (cap := summary["max_cost"]) is not None:
        most = float(scored.price.max())
        status = KEPT if most <= cap else BROKEN
        yield Promise(f"Hard limit: no case over {money(cap)}", f"at most {money(most)}", status)


def _at_least(words: str, least: float, found: Estimate) -> Promise:
    if np.isnan(found.mean):
        return Promise(words, "no such cases", "not tested")
    status = KEPT if found.mean >= least else BROKEN if found.high < least else UNCLEAR
    return Promise(words, percentage(found), status)


def _at_most(words: str, most: float, found: Estimate) -> Promise:
    status = KEPT if found.mean <= most * (1 + 1e-9) else BROKEN if found.low > most else UNCLEAR
    return Promise(words, amount(found), status)


def headline(checked: list[Promise], scored: Scored, found: Mapping[str, Estimate]) -> str:
    """Return the verdict in a few plain sentences."""
    statuses, cases = [each.status for each in checked], f"these {len(scored):,} cases"
    if BROKEN in statuses:
        opening = f"On {cases}, the model did not keep what it promised."
    elif scored.truth is None:
        opening = f"Without labels, {cases} show only spending and drift, and not accuracy."
    elif not statuses:
        opening = f"The model promised no figure that {cases} could test."
    elif set(statuses) == {KEPT}:
        opening = f"On {cases}, the model kept what it promised."
    else:
        opening = f"It cannot be told from {cases} whether the model keeps all that it promised."
    got = f"spent {money(found['mean_price'].mean)} a case"
    if scored.referred.any():
        got += f", and referred {found['referred'].mean:.1%}"
    if scored.truth is not None and not scored.referred.all():
        among = "those that it did not refer" if scored.referred.any() else "them"
        got = f"was right on {found['accuracy'].mean:.1%} of {among}. It {got}"
    return f"{opening} It {got}."
