"""The one run of a policy. ``decide``, ``step``, ``explain``, studies and the service call it."""

from costfa._base.arrays import Floats, Indices
from costfa._base.blame import Blame
from costfa._buying.sources import Order, RoundNeededError
from costfa._goals.amounts import alike
from costfa._runtime.answered_cases import AnsweredCases
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.some_cases import SomeCases


def run_policy(model: FittedModel, cases: AnsweredCases, amounts: Floats) -> None:
    """Take each case through the policy for its own error costs.

    Parameters
    ----------
    model, cases
    amounts : ndarray of shape (cases, columns)
        The values of the columns that ``error_cost`` names.
    """
    parts = alike(amounts) if model.cost_columns else {(): cases.rows}
    orders: list[Order] = []
    for point, rows in parts.items():
        part = cases if len(parts) == 1 else SomeCases(cases, rows)
        try:
            with Blame(model.policy):
                model.policy_for(point).decide(part)
        except RoundNeededError as need:
            # A study gets the orders of all the parts on one sheet.
            orders += need.orders
    if orders:
        raise RoundNeededError(orders)


def settle(model: FittedModel, cases: AnsweredCases, amounts: Floats) -> Indices:
    """Return the cases' labels, and close those that are referred."""
    labels, goal = cases.labels(), model.goal
    if model.cost_columns and model.error_costs:
        labels, referred = model.error_costs.decide(cases.proba, amounts, goal.refer_cost)
        cases.close(cases.rows[referred], "referred")
    elif goal.refer_cost is not None:
        with Blame(model.policy):
            referred = model.policy.result.refers(cases.proba, goal)
        cases.close(cases.rows[referred], "referred")
    return labels
