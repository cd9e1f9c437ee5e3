"""What the training budget can do, and how much of it is worth spending."""

from collections.abc import Sequence

import numpy as np

from costfa.plugin import Floats, Indices, TrainContext, bayes_decision, money, warn
from costfa_plugins.auto.sampling import tuning
from costfa_plugins.subsets.subset_cv import Features, SubsetCV
from costfa_plugins.subsets.tuning import USUAL_ERROR_COST


def fewest_cases(context: TrainContext) -> int:
    """Return the number of complete cases below which nothing can be learnt."""
    return min(
        len(context.labels), max(tuning.FEWEST_CASES, tuning.FEWEST_A_CLASS * len(context.classes))
    )


def mean_price(context: TrainContext, features: Sequence[int] | Features) -> float:
    """Return what a training case pays for some features, given what is on file."""
    gate = context.gate
    return float(gate.price(gate.rows, sorted(features)).mean()) if features else 0.0


def affordable_features(context: TrainContext, paid: Sequence[int]) -> list[int]:
    """Leave out the most expensive features until the budget can buy the rest for enough cases."""
    gate, least = context.gate, fewest_cases(context)
    if least * mean_price(context, paid) <= gate.remaining:
        return list(paid)
    prices = {j: mean_price(context, [j]) for j in paid}
    kept = sorted(paid, key=prices.__getitem__)
    while least * mean_price(context, kept) > gate.remaining:
        kept.pop()
    left_out = sorted(set(paid) - set(kept), key=prices.__getitem__)
    if not any(prices[j] for j in kept):
        warn(
            f"train_budget of {money(gate.remaining)} is too small to learn anything: even "
            f"{gate.names[left_out[0]]!r} for {least} cases costs "
            f"{money(least * prices[left_out[0]])}. Nothing is paid for. Raise train_budget."
        )
    else:
        warn(
            f"train_budget of {money(gate.remaining)} cannot buy every feature for even {least} "
            f"cases, so the most expensive are left out: "
            f"{', '.join(gate.names[j] for j in left_out)}. "
            f"A budget of {money(least * mean_price(context, paid))} would try them all."
        )
    return [j for j in paid if j in kept]


def worth_spending(
    context: TrainContext, future: float, price: float, proba: Floats, weights: Floats
) -> float:
    """Return the training bill past which more cases would cost more than they save.

    The error that more cases can still remove is taken to be ``2 * sqrt(error * (k - 1) / n)``
    for n cases of k classes, with the error of ``proba``: the usual rate at which classifiers
    learn.
    """
    k = len(context.classes)
    costs = context.goal.error_cost
    if costs is None:
        costs = USUAL_ERROR_COST * context.gate.tariff.full_price * (1 - np.eye(k))
    label = bayes_decision(proba, costs)[0]
    squared = (proba @ costs**2)[np.arange(len(proba)), label] @ weights
    saving = future * 2 * np.sqrt(squared * (k - 1))
    return float(price * (saving / (2 * price)) ** (2 / 3)) if price else 0.0


def core_of(cv: SubsetCV, chain: Sequence[Features], whole: Features, spare: float) -> Features:
    """Return a cheap set that does most of what the chain does, within the features ``whole``.

    It is filled up with the cheapest others, to a price of ``spare`` a case. If it explains
    little, it is only the chain's start.
    """
    tariff, start = cv.training.gate.tariff, chain[0]
    most = tuning.CORE_PRICE * tariff.price(sorted(whole), after=start)
    cheap = [each for each in chain if tariff.price(sorted(each), after=start) <= most]
    gains = np.array([cv.gain(start, each)[0] for each in cheap])
    core = cheap[int(np.argmax(gains >= tuning.CORE_GAIN * gains.max()))]
    for feature in sorted(whole - core, key=lambda j: (tariff.list_prices[j], j)):
        more = cv.delivered(core, [feature])
        if tariff.price(sorted(more), after=start) > min(spare, most):
            break
        core = more
    return core if cv.score(core) <= tuning.WEAK_SCORE * cv.score(start) else start


def relative_chances(proba: Floats, labels: Indices) -> Floats:
    """Return each case's relative chance of more features: high where the model gets it wrong."""
    miss = np.maximum(1 - proba[np.arange(len(labels)), labels], 0)
    return np.asarray(tuning.LEAST_CHANCE + miss)
