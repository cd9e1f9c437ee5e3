"""The change in total cost between two runs on the same cases."""

from costfa._goals.goals import Goal
from costfa._stats.differences import mean_change
from costfa._stats.estimates import Estimate
from costfa._stats.intervals import bonett_price
from costfa._stats.outcomes import Outcomes


def rise_in_total_cost(before: Outcomes, after: Outcomes, goal: Goal) -> Estimate:
    """Pair the cases. The interval allows for costly mistakes that are too rare to have shown."""
    assert before.error_costs is not None
    assert after.error_costs is not None
    assert goal.error_cost is not None
    prices = after.price - before.price
    found = mean_change(before, prices + after.error_costs - before.error_costs)
    costliest = float(goal.error_cost.max())
    return bonett_price(found, found.n_cases, costliest, mean_change(before, prices).mean)
