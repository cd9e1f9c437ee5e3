"""A tree's estimates, as data and in words."""

import attrs
import numpy as np

from costfa.plugin import Goal, Loss, Outcomes, PolicyContext, money
from costfa_plugins import _reports
from costfa_plugins._reports import Data
from costfa_plugins.tree import tuning
from costfa_plugins.tree.nodes import Node
from costfa_plugins.tree.training import bill_of

_ONE_OF_THREE = {"n_options": 3, "n_chosen": 1, "n_steps": 0}
"""The held-out cases choose among no tree, its free part and the whole."""


def summary(
    root: Node,
    held_out: Outcomes,
    loss: Loss,
    error_cost: float,
    default: Data | None,
    context: PolicyContext,
) -> Data:
    """Return the estimates, and any comparison with the default method."""
    nodes = root.ends(np.empty((0, len(context.names))), np.empty(0, np.intp))
    leaves = [(node, path) for node, _, path in nodes if node.split is None]
    # The folds' trees were grown without these cases, which chose only the size. The final tree
    # differs from them, and Nadeau and Bengio's (2003) correction of the variance allows for that.
    folds = tuning.N_FOLDS
    held_out = attrs.evolve(held_out, information=1 / (1 + folds / (folds - 1)))
    # Their prices differ from this tree's, which its leaves give with no need to hold cases out.
    bills = [bill_of(path, context.tariff)[:2] for _, path in leaves]
    price, rounds = np.array([leaf.share for leaf, _ in leaves]) @ np.array(bills)

    # A tree of 0.2, which has no counts, was the best of many sizes that differed little.
    choice = {"n_steps": 1} if root.cases is None else _ONE_OF_THREE

    def estimates_under(goal: Goal) -> Data | None:
        found = attrs.evolve(context, goal=goal).estimates(held_out, **choice)
        if found is None:
            return None
        # What the core adds to the folds' figures, such as for forced items, is kept.
        rise = float(price) - held_out.mean(held_out.price).mean
        found["mean_price"] = max(found["mean_price"] + rise, 0.0)
        found["mean_rounds"] += float(rounds) - held_out.mean(held_out.rounds).mean
        if found["total_cost"] is not None:
            found["total_cost"] += rise
        return found

    estimates, against = estimates_under(context.goal), None
    if default:
        priced = estimates_under(attrs.evolve(context.goal, error_cost=loss.costs * error_cost))
        against = priced and {"default": default, "total_cost": priced["total_cost"]}
    rule = _reports.decision_rule(loss, error_cost)
    return {"estimates": estimates, **rule, "against_default": against}


def describe(summary: Data, goal: Goal) -> str:
    """Return the same in words."""
    source = "cross-validation on {:,} training cases that also chose the tree's size"
    lines = _reports.agreement_lines if goal.has_reference else _reports.estimate_lines
    sections = [lines(summary["estimates"], source)]
    if against := summary["against_default"]:
        own, default = against["total_cost"], against["default"]
        change = own / default["total_cost"] - 1 if default["total_cost"] else 0
        sections.append(
            f"With its errors, a case costs {money(own)} under this tree, and "
            f"{money(default['total_cost'])} under the default method, which spends "
            f"{money(default['mean_price'])} of that. So the tree costs {abs(change):.0%} "
            f"{'more' if change >= 0 else 'less'}. Both figures are estimates."
        )
    return "\n\n".join(sections)
