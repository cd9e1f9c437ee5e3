"""Picking one point of the frontier."""

from collections.abc import Callable, Sequence

import attrs
import numpy as np

from costfa.plugin import Evidence, Floats
from costfa_plugins.learned.rules import Rules
from costfa_plugins.learned.solver import Outcome, Solver, sweep


def as_good_as_best(outcomes: Sequence[Outcome], evidence: Evidence, costs: Floats) -> Outcome:
    """Return the cheapest whose errors are within one standard error of the best's, in pairs."""
    best = min(outcomes, key=lambda outcome: (outcome.loss, outcome.price))
    least = costs[evidence.labels, best.labels]

    def is_level(outcome: Outcome) -> bool:
        extra = costs[evidence.labels, outcome.labels] - least
        mean = extra @ evidence.weights
        return bool(mean <= np.linalg.norm((extra - mean) * evidence.weights) + 1e-12)

    return min(filter(is_level, outcomes), key=lambda outcome: (outcome.price, outcome.loss))


def within_budget(solver: Solver, budget: float) -> Outcome:
    """Return the rules of least error whose mean price is within a budget."""
    in_sample = solver.evidence.in_sample
    check = None if in_sample is None else Solver(in_sample, solver.costs)

    def run(rules: Rules) -> Outcome:
        outcome = solver.outcome(rules)
        if check is None or outcome.price > budget:
            return outcome
        return attrs.evolve(outcome, price=max(outcome.price, check.outcome(rules).price))

    outcomes = list(map(run, solver.solve(np.append(0, sweep(solver.evidence, 24)))))
    over = next((at for at, outcome in enumerate(outcomes) if outcome.price > budget), 0)
    if over:
        low, high = outcomes[over - 1].rules.error_cost, outcomes[over].rules.error_cost
        outcomes += map(run, solver.solve(np.linspace(low, high, 14)[1:-1]))
        # An error cost buys a dear feature for many cases or for none. Between the two lie the
        # rules that buy it for the most doubtful only, and those that keep to cheaper features.
        dearer = min((each for each in outcomes if each.price > budget), key=lambda o: o.price)
        outcomes.append(_rationed(solver.evidence, dearer.rules, budget, run))
        outcomes += map(run, _capped(solver, budget))
    allowed = [outcome for outcome in outcomes if outcome.price <= budget] or outcomes[:1]
    level = 1.01 * min(outcome.loss for outcome in allowed)
    return min((each for each in allowed if each.loss <= level), key=lambda each: each.price)


def _rationed(
    evidence: Evidence, rules: Rules, budget: float, run: Callable[[Rules], Outcome]
) -> Outcome:
    """Raise the cut-offs until the price is within the budget."""

    def raised(floor: float) -> Outcome:
        limits = np.maximum(rules.limits, floor)
        if np.ptp(evidence.proba[0], axis=0).max() == 0:  # it tells no case from another
            limits[0] = rules.limits[0]
        return run(attrs.evolve(rules, limits=limits))

    low, high = 0.0, 1.0
    for _ in range(12):
        middle = (low + high) / 2
        low, high = (low, middle) if raised(middle).price <= budget else (middle, high)
    return raised(high)


def _capped(solver: Solver, budget: float) -> list[Rules]:
    """Return the frontier of the stages whose every step is within the budget."""
    evidence = solver.evidence
    onward = tuple(
        {later: price for later, price in ways.items() if price <= budget}
        for ways in evidence.onward
    )
    if onward == evidence.onward:
        return []
    return Solver(attrs.evolve(evidence, onward=onward), solver.costs).solve(sweep(evidence, 24))
