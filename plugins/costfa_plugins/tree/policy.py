"""The policy of ``tree``: a case pays for the items on its path."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from costfa.plugin import (
    REFERRED,
    Cases,
    Column,
    Floats,
    Goal,
    Indices,
    Loss,
    Mask,
    Outcomes,
    Policy,
    PolicyContext,
    Rulebook,
    Saved,
    Shuffle,
    State,
    Tariff,
)
from costfa_plugins._checks import MODERATE, finite, renumbered, rows_and_groups
from costfa_plugins.tree.nodes import Node
from costfa_plugins.tree.rulebook import rulebook
from costfa_plugins.tree.summary import describe, summary
from costfa_plugins.tree.training import bill_of


@attrs.frozen(kw_only=True, eq=False, slots=False)
class TreePolicy(Policy):
    """A tree, with what trees like it did to held-out cases.

    Attributes
    ----------
    columns : sequence of Column
    error_cost : float
        What the costliest error was taken to cost.
    prices : ndarray of shape (nodes,)
        What each node's feature costs a case that comes to it, in the order of ``Node.walk``.
    default : dict or None
        The default method's ``mean_price``, ``accuracy`` and ``total_cost``, if it was fitted too.
    """

    root: Node
    columns: Sequence[Column]
    loss: Loss
    error_cost: float
    prices: Floats
    held_out: Outcomes
    default: dict[str, Any] | None = None

    @cached_property
    def features(self) -> Sequence[int]:
        return sorted({node.split.feature for node in self.root.walk() if node.split})

    def decide(self, cases: Cases, /) -> None:
        waiting = [(self.root, cases.rows)]
        while waiting:
            requests = [each for node, rows in waiting for each in self._follow(cases, node, rows)]
            cases.buy_together([(rows, [j]) for _, rows, j in requests])
            # A blank has its side too, so a case stops only if the value was not delivered.
            waiting = [(node, rows[cases.known(rows, [j])[:, 0]]) for node, rows, j in requests]

    def _follow(self, cases: Cases, node: Node, rows: Indices) -> list[tuple[Node, Indices, int]]:
        """Take cases down as far as their known values go. Return where they wait, and for what."""
        if not len(rows):
            return []
        proba = np.tile(node.proba, (len(rows), 1))
        cases.answer(rows, proba, self.loss.label(proba[:1])[0].repeat(len(rows)))
        if (split := node.split) is None:
            cases.close(rows, "not_worth_more")
            return []
        has = cases.known(rows, [split.feature])[:, 0]
        if cases.explaining and not has[0]:
            test = split.condition(self.columns[split.feature], passes=True)
            cases.note([split.feature], self._saving(node), f"The next question is whether {test}.")
        sides = node.sides(cases.values(rows[has], [split.feature])[:, 0], rows[has])
        later = [each for side in sides for each in self._follow(cases, *side)]
        return later if has.all() else [(node, rows[~has], split.feature), *later]

    def _saving(self, node: Node) -> float:
        """Return a leaf's expected cost here, less that of going on, but for this node's price."""
        prices = dict(zip(self.root.walk(), self.prices.tolist(), strict=True))

        def stop(at: Node) -> float:
            return float(self.error_cost * self.loss.act(at.proba[None])[1][0])

        later = [each for each in node.walk() if each is not node]
        onward = sum(each.share * (prices[each] if each.split else stop(each)) for each in later)
        return stop(node) - onward / (node.share or 1)

    def refers(self, proba: Floats, goal: Goal, /) -> Mask:
        return np.asarray(self.loss.act(proba)[0] == REFERRED)

    def outcomes(self, context: PolicyContext, /) -> Outcomes:
        return self.held_out

    def with_prices(self, context: PolicyContext, /) -> "TreePolicy":
        sets, own = np.unique(self.held_out.bought, axis=0, return_inverse=True)
        bills = np.array([context.tariff.price(np.flatnonzero(each)) for each in sets])
        held_out = attrs.evolve(self.held_out, price=bills[own.ravel()])
        prices = np.array(node_prices(self.root, (), context.tariff))
        return attrs.evolve(self, held_out=held_out, prices=prices, default=None)

    def shuffled(self, shuffle: Shuffle, /) -> "TreePolicy":
        order = shuffle.order(len(self.held_out))
        groups = shuffle.groups(self.held_out.groups, order)
        return attrs.evolve(self, held_out=attrs.evolve(self.held_out.take(order), groups=groups))

    def rulebook(self, context: PolicyContext, /) -> Rulebook:
        return rulebook(self.root, self.columns, self.loss, self.error_cost, context)

    def summary(self, context: PolicyContext, /) -> dict[str, Any]:
        return summary(self.root, self.held_out, self.loss, self.error_cost, self.default, context)

    def describe(self, context: PolicyContext, /) -> str:
        return describe(self.summary(context), context.goal)

    def export(self) -> State:
        held_out = attrs.asdict(self.held_out, recurse=False)
        return attrs.asdict(self, recurse=False) | {
            "root": self.root.export(),
            "columns": [
                {"name": each.name, "categories": each.categories} for each in self.columns
            ],
            "loss": self.loss.export(),
            "held_out": held_out | {"groups": renumbered(self.held_out.groups)},
        }

    @classmethod
    def restore(cls, saved: Saved) -> "TreePolicy":
        """Rebuild the policy from a model file."""
        root, held, k = (
            Node.restore(saved.nested("root")),
            saved.nested("held_out"),
            saved.n_classes,
        )
        n = len(truth := held.indices("truth", [None], k))
        columns = [
            Column(
                each.get("name", str), None if (c := each.state["categories"]) is None else tuple(c)
            )
            for each in saved.each("columns")
        ]
        saved.require(len(columns) == saved.n_features and n > 0, "the tree's columns are unsound")
        return cls(
            root=root,
            columns=columns,
            loss=Loss.restore(saved.nested("loss")),
            error_cost=saved.get("error_cost", float),
            prices=finite(saved, "prices", [len(list(root.walk()))], most=MODERATE),
            held_out=Outcomes(
                rows=None,
                truth=truth,
                weights=finite(held, "weights", [n], most=MODERATE, positive=True),
                groups=rows_and_groups(held, n)[1],
                proba=finite(held, "proba", [n, k], most=1),
                actions=held.indices("actions", [n], k, least=REFERRED),
                price=finite(held, "price", [n], most=MODERATE),
                rounds=finite(held, "rounds", [n], most=MODERATE),
                bought=held.mask("bought", [n, saved.n_features]),
            ),
            default=saved.optional("default", dict),
        )


def node_prices(node: Node, path: tuple[int, ...], tariff: Tariff) -> list[float]:
    """Return what each node's feature costs there, in the order of ``Node.walk``."""
    if node.split is None:
        return [0.0]
    own = tariff.price([node.split.feature], bill_of(path, tariff)[2])
    path = (*path, node.split.feature)
    return [own, *(price for child in node.children for price in node_prices(child, path, tariff))]
