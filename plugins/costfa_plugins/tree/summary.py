"""A tree's estimates, as data and in words."""

import numpy as np

from costfa.plugin import Loss, Outcomes, PolicyContext, money
from costfa_plugins import _reports
from costfa_plugins._reports import Data
from costfa_plugins.tree.nodes import Node
from costfa_plugins.tree.training import bill_of


def summary(
    root: Node,
    held_out: Outcomes,
    loss: Loss,
    error_cost: float,
    default: Data | None,
    context: PolicyContext,
) -> Data:
    """Return the estimates, and any comparison with the default method."""
    leaves = list(root.leaves(np.empty((0, len(context.names))), np.empty(0, np.intp)))
    # The folds' trees were grown without these cases, which chose only the size.
    estimates = context.estimates(held_out, len(leaves), 1)
    # Their prices differ from this tree's, which its leaves give with no need to hold cases out.
    bills = [bill_of(path, context.tariff)[:2] for _, _, path in leaves]
    price, rounds = np.array([leaf.share for leaf, _, _ in leaves]) @ np.array(bills)
    against = None
    if estimates:
        if estimates["total_cost"] is not None:
            estimates["total_cost"] += float(price) - estimates["mean_price"]
        estimates |= {"mean_price": float(price), "mean_rounds": float(rounds)}
    if estimates and default:
        totals = price + error_cost * loss.of_actions(held_out.actions, held_out.truth)
        total = float(np.average(totals, weights=held_out.weights))
        against = {"default": default, "total_cost": total}
    rule = _reports.decision_rule(loss, error_cost)
    return {"estimates": estimates, **rule, "against_default": against}


def describe(summary: Data) -> str:
    """Return the same in words."""
    source = "cross-validation on {:,} training cases that also chose the tree's size"
    sections = [_reports.estimate_lines(summary["estimates"], source)]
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
