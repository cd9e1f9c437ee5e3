"""A rulebook in words. ``describe`` prints these paragraphs, and the flowchart draws them."""

import textwrap
from collections.abc import Sequence

import attrs
import numpy as np

from costfa._base.messages import money, probability
from costfa._contracts.rules import (
    Action,
    Answer,
    InWords,
    NodeRule,
    OrderBest,
    OrderItems,
    Refer,
    Rulebook,
    RuleNode,
    Threshold,
)
from costfa._estimators.rule_data import RuleGroup, arrivals, grouped
from costfa._goals.bayes_decision import relative_costs


@attrs.frozen
class Paragraph:
    """A node in words, with its depth in a tree and the positions of the nodes that it leads to."""

    heading: str
    sentences: Sequence[str] = ()
    leads_to: Sequence[int] = ()
    depth: int = 0
    kind: str = "order"


def rules_text(book: Rulebook, classes: Sequence[str]) -> str:
    """Return the whole rulebook as plain text."""
    lines = opening(book, classes)
    for node, paragraph in zip(book.nodes, paragraphs(book), strict=True):
        indent = "  " * paragraph.depth
        lines.append(f"{indent}{paragraph.heading}")
        lines += [f"{indent}  {sentence}" for sentence in paragraph.sentences]
        if node.model:
            lines.append(textwrap.indent(node.model, "     "))
    return "\n".join([*lines, *book.notes, book.on_failure])


def opening(book: Rulebook, classes: Sequence[str]) -> list[str]:
    """Return what comes before the nodes: how the answer is chosen, and what every case gets."""
    if book.kind == "tree":
        return []
    lines = ["A model gives each class a probability. Confidence is the probability of the answer."]
    lines += _labelling(book, classes)
    if book.start.rounds:
        lines.append(f"Every case gets {_items(book.start)}.")
    return lines


def paragraphs(book: Rulebook) -> list[Paragraph]:
    """Return a paragraph for each node."""
    if book.kind == "tree":
        return _tree(book)
    found = []
    for number, node in enumerate(book.nodes, start=1):
        heading = f"Stage {number}, knowing {', '.join(node.knowing) or 'nothing'}."
        if book.kind == "adaptive":
            heading = "There are no fixed stages. A case starts here, and returns after each order."
        sentences = [_sentence(group) for group in grouped(node)] + _shares(node)
        actions = [rule.action for rule in node.rules]
        onward = sorted({action.node for action in actions if isinstance(action, OrderItems)})
        found.append(Paragraph(heading, sentences, onward, kind=_kind(node)))
    return found


def _kind(node: RuleNode) -> str:
    """Return what mainly happens at a node, for its colour in a drawing."""
    kinds = {type(rule.action) for rule in node.rules}
    if kinds == {Refer} or (node.referred or 0) > (node.reach or 0) / 2:
        return "refer"
    return "order" if kinds & {OrderItems, OrderBest} else "answer"


def _tree(book: Rulebook) -> list[Paragraph]:
    found = []
    for node, path in zip(book.nodes, arrivals(book), strict=True):
        own, count = path.orders[-1], node.training_cases
        size = f"{node.reach:.1%}" if count is None else f"{node.reach:.1%}, {count:,} cases"
        heading = f"If {path.tests[-1]} ({size}):" if path.tests else f"First ({size}):"
        if own.price:
            heading += f" order {_items(own)} and"
        if node.moves:
            heading += f" look at {own.features[0]}."
        else:
            heading += f" {_action(node.rules[0].action)}. The bill is {money(path.bill)}."
        if node.moves and own.rounds and node.guess:
            guess = attrs.evolve(node.guess, probability=None)
            heading += f" If that cannot be had, {_action(guess)}."
        found.append(Paragraph(heading, (), list(node.moves), len(path.tests), _kind(node)))
    return found


def _sentence(group: RuleGroup) -> str:
    """Word the rules that apply to the same values and answers."""
    if len(group.rules) == 1 and not group.rules[0].conditions:
        words = f"always {_action(group.rules[0].action)}"
    else:
        words = "; ".join(map(_clause, group.rules))
    scope = [str(condition) for condition in (group.value, group.label) if condition]
    if scope:
        return f"Where {', and '.join(scope)}: {words}."
    return f"{words[0].upper()}{words[1:]}."


def _clause(rule: NodeRule) -> str:
    if not rule.conditions:
        return f"otherwise {_action(rule.action)}"
    return f"if {' and '.join(map(str, rule.conditions))}, {_action(rule.action)}"


def _action(action: Action) -> str:
    if isinstance(action, OrderItems):
        order = f"order {_items(action)} and " if action.rounds else ""
        return f"{order}go to stage {action.node + 1}"
    if isinstance(action, OrderBest):
        return "order what is expected to help most for its price"
    if action.label is None:
        return "give the answer" if isinstance(action, Answer) else "refer the case"
    verb = "answer" if isinstance(action, Answer) else "refer the case, with the guess"
    if action.probability is None:
        return f"{verb} {action.label}"
    return f"{verb} {action.label} (right for {action.probability:.0%})"


def _items(order: OrderItems) -> str:
    return f"{', then '.join(map(', '.join, order.rounds))} for {money(order.price)}"


def _shares(node: RuleNode) -> list[str]:
    parts = []
    if node.reach is not None and node.stop is not None:
        referred = node.referred or 0
        parts += [f"{node.reach:.1%} come here", f"{max(node.stop - referred, 0):.1%} are answered"]
    if node.referred:
        parts.append(f"{node.referred:.1%} are referred")
    parts += [f"{share:.1%} go to stage {later + 1}" for later, share in node.moves.items()]
    sentences = [f"Of all cases, {', '.join(parts)}."] if parts else []
    if node.training_cases is not None:
        sentences.append(f"Its model was trained on {node.training_cases:,} cases.")
    return sentences


def _labelling(book: Rulebook, classes: Sequence[str]) -> list[str]:
    """Say which label is the answer, with the errors' costs wherever a rule depends on them."""
    likeliest = "The likeliest class is the answer."
    if book.label_costs is None:
        return [likeliest]
    if isinstance(book.label_costs, InWords):
        return [f"The answer is {book.label_costs}."]
    costs = np.array(book.label_costs)
    regrets, largest = relative_costs(costs, len(classes))
    in_money = any(
        isinstance(condition, Threshold) and condition.measure == "expected_cost"
        for node in book.nodes
        for rule in node.rules
        for condition in rule.conditions
    )
    if np.array_equal(regrets, 1 - np.eye(len(classes))):
        return [f"{likeliest} An error costs {money(largest)}." if in_money else likeliest]
    lines = ["The answer is the label of least expected cost."]
    if len(classes) == 2 and not regrets.diagonal().any():
        least = probability(regrets[1, 0] / (regrets[0, 1] + regrets[1, 0]))
        lines = [
            f"The answer is {classes[0]} if its probability is at least {least}, and "
            f"otherwise {classes[1]}."
        ]
        if not in_money:
            return lines
    for true, row in zip(classes, costs, strict=True):
        errors = [
            f"{money(row[given])} if called {classes[given]}"
            for given in np.flatnonzero(row).tolist()
        ]
        lines.append(
            f"  A case of {true} costs {', '.join(errors) or 'nothing, whatever its label'}."
        )
    return lines
