"""The method ``tree``: a protocol that fits on one page."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, TypeAlias

import attrs
import numpy as np

from costfa.plugin import (
    Floats,
    Indices,
    Loss,
    Outcomes,
    Policy,
    PolicyContext,
    Saved,
    TrainContext,
    balancing_costs,
    order_context,
    relative_costs,
)
from costfa_plugins._checks import COUNT, FLAG
from costfa_plugins.subsets.complete import buy_complete
from costfa_plugins.tree import tuning
from costfa_plugins.tree.nodes import Node
from costfa_plugins.tree.policy import TreePolicy, node_prices
from costfa_plugins.tree.search import Problem
from costfa_plugins.tree.training import fit_tree

_Fit: TypeAlias = tuple[Node, Outcomes]

_MOST_CASES = 100_000
"""More would hardly move a threshold, and cost their price."""


@attrs.frozen(kw_only=True)
class Tree:
    """A decision tree on raw values, of least price plus error cost.

    Parameters
    ----------
    max_leaves : int
        At most 64.
    compare : bool
        Whether to fit the default method too, on the same values, and say what the tree gives up.
    """

    honours: ClassVar[frozenset[str]] = frozenset({"error_cost", "refer_cost"})
    uses_weights: ClassVar[bool] = True

    max_leaves: int = attrs.field(default=12, validator=[COUNT, attrs.validators.le(64)])
    compare: bool = attrs.field(default=False, validator=FLAG)

    def train(self, context: TrainContext, /) -> Policy:
        gate, choice, k = context.gate, order_context(context), len(context.classes)
        sample = buy_complete(context, frozenset(choice.free), list(choice.features), _MOST_CASES)[
            0
        ]
        loss, error_cost = Loss.of(context.goal, k)
        if context.goal.error_cost is None:
            error_cost = tuning.USUAL_ERROR_COST * (gate.tariff.full_price or 1)
        every = range(len(gate.names))
        values = gate.values(sample.rows, every)
        values[:, [j for j in every if j not in sample.features]] = np.nan
        labels, weights = context.labels[sample.rows], sample.weights / sample.weights.mean()
        problem = Problem(
            values, labels, weights, gate.columns(every), loss, error_cost, gate.tariff
        )
        folds = None if context.folds is None else context.folds[sample.rows]
        groups = context.groups_of(sample.rows)

        fit = partial(
            fit_tree, folds=folds, groups=groups, max_leaves=self.max_leaves, seed=context.seed
        )
        if context.goal.weighs_rare_classes:
            problem, (root, held_out) = _for_rare_classes(problem, fit)
        else:
            root, held_out = fit(problem)
        loss, error_cost = problem.loss, problem.error_cost
        return TreePolicy(
            root=root,
            columns=problem.columns,
            loss=loss,
            error_cost=float(error_cost),
            prices=np.array(node_prices(root, (), gate.tariff)),
            held_out=attrs.evolve(held_out, rows=None),
            default=_default(context, loss, error_cost) if self.compare else None,
        )

    @staticmethod
    def restore(saved: Saved) -> Policy:
        return TreePolicy.restore(saved)


def _for_rare_classes(problem: Problem, fit: Callable[[Problem], _Fit]) -> tuple[Problem, _Fit]:
    """Fit a tree with the classes weighted, if that finds a rare class, and else without."""
    n_classes = len(problem.loss.costs)
    tried: dict[bytes, tuple[Problem, _Fit]] = {}

    def under(costs: Floats) -> tuple[Problem, _Fit]:
        if costs.tobytes() not in tried:
            relative, largest = relative_costs(costs, n_classes)
            own = attrs.evolve(
                problem, loss=Loss(relative), error_cost=problem.error_cost * largest
            )
            tried[costs.tobytes()] = own, fit(own)
        return tried[costs.tobytes()]

    def labels_under(costs: Floats) -> Indices:
        _, (_, held_out) = under(costs)
        assert held_out.rows is not None
        return held_out.actions[np.argsort(held_out.rows)]

    costs = balancing_costs(problem.labels, problem.weights, n_classes, labels_under)
    return under(problem.loss.costs if costs is None else costs)


def _default(context: TrainContext, loss: Loss, error_cost: float) -> dict[str, Any]:
    """Return the default method's estimates, under the same costs and with no further purchase."""
    gate, goal = context.gate, attrs.evolve(context.goal, error_cost=loss.costs * error_cost)
    policy = context.parts.find("method", "auto").part.train(attrs.evolve(context, goal=goal))
    told = PolicyContext(
        names=gate.names,
        classes=context.classes,
        tariff=gate.tariff,
        goal=goal,
        parts=context.parts,
    )
    estimates = policy.summary(told)["estimates"]
    amounts = {
        key: estimates[key] + gate.tariff.forced_price for key in ("mean_price", "total_cost")
    }
    return {"accuracy": estimates["accuracy"], **amounts}
