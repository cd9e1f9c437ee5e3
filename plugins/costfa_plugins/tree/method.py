"""The method ``tree``: a protocol that fits on one page."""

from collections.abc import Callable, Iterator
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
    stratified_folds,
)
from costfa_plugins import migrations
from costfa_plugins._checks import COUNT, FLAG
from costfa_plugins.subsets.complete import buy_complete
from costfa_plugins.subsets.subset_cv import Sample
from costfa_plugins.subsets.tuning import USUAL_ERROR_COST
from costfa_plugins.tree import tuning
from costfa_plugins.tree.examples import Examples, distilled
from costfa_plugins.tree.nodes import BARRED, Node
from costfa_plugins.tree.policy import TreePolicy, node_prices
from costfa_plugins.tree.search import Problem
from costfa_plugins.tree.training import Fold, fit_tree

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

    honours: ClassVar[frozenset[str]] = frozenset({"error_cost", "refer_cost", "reference"})
    uses_weights: ClassVar[bool] = True
    state_version: ClassVar[int] = 2
    state_migrations: ClassVar = migrations.TREE

    max_leaves: int = attrs.field(default=12, validator=[COUNT, attrs.validators.le(64)])
    compare: bool = attrs.field(default=False, validator=FLAG)

    def train(self, context: TrainContext, /) -> Policy:
        gate, choice, k = context.gate, order_context(context), len(context.classes)
        sample, _, _ = buy_complete(
            context, frozenset(choice.free), list(choice.features), _MOST_CASES
        )
        loss, error_cost = Loss.of(context.goal, k)
        if context.goal.error_cost is None:
            error_cost = USUAL_ERROR_COST * (gate.tariff.full_price or 1)
        real, groups = _real_cases(context, sample), context.groups_of(sample.rows)
        examples = _examples(context, sample, real, np.arange(len(real)))
        columns = gate.columns(range(len(gate.names)))
        problem = Problem(examples, columns, loss, error_cost, gate.tariff)
        fit = partial(
            fit_tree,
            real=real,
            folds=list(_folds(context, sample, real)),
            groups=groups,
            max_leaves=self.max_leaves,
            seed=context.seed,
        )
        if context.goal.weighs_rare_classes:
            problem, (root, held_out) = _for_rare_classes(problem, real, fit)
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


def _real_cases(context: TrainContext, sample: Sample) -> Examples:
    gate, rows, features = context.gate, sample.rows, sorted(sample.features)
    values = np.full((len(rows), len(gate.names)), np.nan)
    values[:, features] = np.where(gate.known(rows, features), gate.values(rows, features), BARRED)
    proba = np.eye(len(context.classes))[context.labels[rows]]
    recorded = values != BARRED
    if context.recorded is not None:
        recorded &= context.recorded.mask[rows]
    weights = sample.weights / sample.weights.mean()
    return Examples(values, proba, weights, np.ones(len(rows), bool), recorded)


def _examples(context: TrainContext, sample: Sample, real: Examples, some: Indices) -> Examples:
    """Fit the default learner on some of the real cases, and return what it makes of them."""
    weights, features = np.ones(len(context.labels)), sorted(sample.features)
    weights[sample.rows] = real.weights
    context = attrs.evolve(context, folds=None, weights=weights if np.ptp(weights) else None)
    teacher = context.fit(context.parts.find("learner", "auto"), sample.rows[some], features)
    return distilled(real.take(some), teacher, context.seed)


def _folds(context: TrainContext, sample: Sample, real: Examples) -> Iterator[Fold]:
    rows = sample.rows
    if context.folds is None:
        groups = context.groups_of(rows)
        folds = stratified_folds(context.labels[rows], tuning.N_FOLDS, context.seed, groups)
    else:
        folds = context.folds[rows]
    for fold in np.unique(folds):
        held_out, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        yield Fold(held_out, _examples(context, sample, real, rest if len(rest) else held_out))


def _for_rare_classes(
    problem: Problem, real: Examples, fit: Callable[[Problem], _Fit]
) -> tuple[Problem, _Fit]:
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

    costs = balancing_costs(real.proba.argmax(axis=1), real.weights, n_classes, labels_under)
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
