"""A rulebook as the keys ``stages``, ``tree`` and ``rules`` of a summary."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import attrs

from costfa._contracts.rules import (
    Condition,
    LabelIn,
    NodeRule,
    OrderItems,
    Refer,
    Rulebook,
    RuleNode,
    Threshold,
    ValueIn,
)

Data = dict[str, Any]


@attrs.frozen
class RuleGroup:
    """Neighbouring rules for the same values and answers, each with its remaining conditions."""

    value: ValueIn | None
    label: LabelIn | None
    rules: list[NodeRule]


@attrs.frozen
class Arrival:
    """The way to a node of a tree: the tests passed, and the orders up to the node's own."""

    tests: tuple[ValueIn, ...]
    orders: tuple[OrderItems, ...]

    @property
    def bill(self) -> float:
        """What a case has paid before the node's own feature, without floating-point noise."""
        paid = self.orders[:-1] if self.orders[-1].features else self.orders
        return float(f"{sum(order.price for order in paid):.13g}")


def grouped(node: RuleNode) -> list[RuleGroup]:
    """Return a node's rules in order, grouped by their conditions on a value and on the answer."""

    def scope(rule: NodeRule) -> tuple[ValueIn | None, LabelIn | None]:
        value = next((each for each in rule.conditions if isinstance(each, ValueIn)), None)
        label = next((each for each in rule.conditions if isinstance(each, LabelIn)), None)
        return value, label

    def remaining(rule: NodeRule) -> NodeRule:
        others = tuple(each for each in rule.conditions if each not in scope(rule))
        return NodeRule(others, rule.action)

    return [
        RuleGroup(*key, list(map(remaining, rules))) for key, rules in groupby(node.rules, scope)
    ]


def arrivals(tree: Rulebook) -> list[Arrival]:
    """Return the way to each node of a tree."""
    ways = {0: Arrival((), (tree.start,))}
    for at, node in enumerate(tree.nodes):
        for group in grouped(node):
            order = group.rules[0].action
            if group.value and isinstance(order, OrderItems):
                ways[order.node] = Arrival(
                    (*ways[at].tests, group.value), (*ways[at].orders, order)
                )
    return [ways[at] for at in range(len(tree.nodes))]


def rules_data(book: Rulebook, classes: Sequence[str]) -> Data:
    """Return the summary's keys for a rulebook."""
    if book.kind == "tree":
        return _tree(book)
    if book.kind == "adaptive":
        return {"stages": []}
    stages = [_stage(number, node, classes) for number, node in enumerate(book.nodes, start=1)]
    if book.kind == "cascade":
        actions = [book.start, *(rule.action for node in book.nodes for rule in node.rules)]
        orders = {action.node: action for action in actions if isinstance(action, OrderItems)}
        for at, order in orders.items():
            stages[at] |= {
                "buys": list(order.features),
                "price": order.price,
                "rounds": order.round_trips,
                "training_cases": book.nodes[at].training_cases,
            }
    return {"stages": stages}


def _stage(number: int, node: RuleNode, classes: Sequence[str]) -> Data:
    rules = [
        {
            "feature": group.value.feature if group.value else None,
            "is": group.value.values if group.value else None,
            "answers": list(group.label.labels if group.label else classes),
            "steps": list(map(_step, group.rules)),
        }
        for group in grouped(node)
    ]
    return {
        "number": number,
        "knowing": list(node.knowing),
        "reach": node.reach,
        "stop": node.stop,
        "referred": node.referred,
        "rules": rules,
        "moves": [{"stage": later + 1, "share": share} for later, share in node.moves.items()],
    }


def _step(rule: NodeRule) -> Data:
    action = rule.action
    step: Data = {"get": [], "order": [], "price": 0.0, "stage": None}
    if isinstance(action, OrderItems):
        step = {
            "get": list(action.features),
            "order": [list(items) for items in action.rounds],
            "price": action.price,
            "stage": action.node + 1,
        }
    return step | {"refers": isinstance(action, Refer)} | _test(rule.conditions)


def _test(conditions: Sequence[Condition]) -> Data:
    match conditions:
        case []:
            return {}
        case [Threshold(measure, "below" | "over" as side, limit)]:
            return {f"{measure}_{side}": limit}
    return {"if": " and ".join(map(str, conditions))}


def _tree(book: Rulebook) -> Data:
    nodes, leaves = list[Data](), list[Data]()
    for node, way in zip(book.nodes, arrivals(book), strict=True):
        assert node.guess is not None
        answer = {
            "label": node.guess.label,
            "referred": isinstance(node.guess, Refer),
            "probability": node.guess.probability,
            "share": node.reach,
            "cases": node.training_cases,
        }
        place = {"depth": len(way.tests), "if": str(way.tests[-1]) if way.tests else None}
        nodes.append(answer | place | {"bill": way.bill, "children": list(node.moves)})
        if node.moves:
            own = way.orders[-1]
            nodes[-1] |= {"feature": own.features[0], "order": _items([own]), "price": own.price}
            continue
        tests: dict[str, ValueIn] = {}
        for test in way.tests:
            tests[test.feature] = test.within(tests.get(test.feature, test))
        leaf = {
            "rule": len(leaves) + 1,
            "when": "; ".join(map(str, tests.values())) or "always",
            "conditions": {name: _limits(test) for name, test in tests.items()},
            "order": _items(way.orders),
            "price": way.bill,
        }
        leaves.append(leaf | answer)
    return {"tree": nodes, "rules": leaves}


def _items(orders: Sequence[OrderItems]) -> list[str]:
    return [item for order in orders for items in order.rounds for item in items]


def _limits(test: ValueIn) -> Data:
    blank = "no"
    if test.blank:
        blank = "too" if test.ranges or test.categories else "only"
    if test.categories is not None:
        return {"in": list(test.categories), "blank": blank}
    ends = test.ranges[0] if test.ranges else (-math.inf, math.inf)
    over, at_most = (end if math.isfinite(end) else None for end in ends)
    return {"over": over, "at_most": at_most, "blank": blank}
