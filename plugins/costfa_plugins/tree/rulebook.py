"""A tree's rules, as data."""

from collections.abc import Sequence

import numpy as np

from costfa.plugin import (
    REFERRED,
    Answer,
    Column,
    Loss,
    NodeRule,
    OrderItems,
    PolicyContext,
    Refer,
    Rulebook,
    RuleNode,
    ValueIn,
    money,
)
from costfa_plugins._reports import decision_rule
from costfa_plugins.tree.nodes import Node
from costfa_plugins.tree.training import bill_of


def rulebook(
    root: Node, columns: Sequence[Column], loss: Loss, error_cost: float, context: PolicyContext
) -> Rulebook:
    """Return the nodes in the order of ``Node.walk``. A node's feature is ordered on entry."""
    place, nodes = {node: at for at, node in enumerate(root.walk())}, list[RuleNode]()

    def enter(node: Node, path: list[int]) -> OrderItems:
        features = [node.split.feature] if node.split else []
        return context.order(features, bill_of(path, context.tariff)[2], place[node])

    def add(node: Node, path: list[int], passed: dict[int, ValueIn]) -> None:
        label = int(loss.label(node.proba[None])[0][0])
        ending = Refer if loss.act(node.proba[None])[0][0] == REFERRED else Answer
        guess = ending(context.classes[label], float(node.proba[label]))
        rules, below = [NodeRule((), guess)], []
        if split := node.split:
            path, rules = [*path, split.feature], []
            for child, passes in zip(node.children, (True, False), strict=True):
                test = split.condition(columns[split.feature], passes)
                # A branch names no value that an earlier test of the feature sent elsewhere.
                narrowed = test.within(passed.get(split.feature, test))
                if narrowed.values:
                    test = narrowed
                rules.append(NodeRule((test,), enter(child, path)))
                below.append((child, passed | {split.feature: test}))
        own = RuleNode(
            knowing=context.named(dict.fromkeys(path)),
            rules=tuple(rules),
            reach=node.share,
            moves={place[child]: child.share for child in node.children},
            guess=guess,
            training_cases=node.cases,
        )
        nodes.append(own)
        for child, tests in below:
            add(child, path, tests)

    add(root, [], {})
    costs = decision_rule(loss, error_cost)["label_costs"]
    leaves = [node for node in root.walk() if not node.split]
    notes = [f"The tree has {len(leaves)} leaves. Shares and counts are of the training cases."]
    if context.goal.error_cost is None:
        error = "a disagreement" if context.goal.has_reference else "a mistake"
        notes.append(
            f"No error_cost was given, so {error} is taken to cost {money(np.max(costs))}."
        )
    if context.goal.has_reference:
        notes.append("An answer is right where the reference gives it too.")
    return Rulebook(
        kind="tree",
        start=enter(root, []),
        nodes=tuple(nodes),
        label_costs=costs,
        on_failure="If a value cannot be had, the case gets the best answer for its branch so far.",
        notes=tuple(notes),
    )
