"""A policy's rules as data. The text, the summary, the flowchart and the CSV only render them.

Features, items and classes go by name. A condition prints as the words that follow "if".
"""

import math
from collections.abc import Mapping
from typing import Any, Literal, Protocol, TypeAlias, runtime_checkable

import attrs

from costfa._base.abilities import Describable
from costfa._base.messages import money, probability
from costfa._base.state import Fitted


@attrs.frozen
class ValueIn:
    """A feature's value is in one of some ranges, or is one of some categories.

    Attributes
    ----------
    ranges : tuple of (float, float)
        Each holds the numbers over its first end and at most its second. An end may be infinite.
    categories : tuple of str or None
        None for a numeric feature.
    blank : bool
        Whether a blank passes, and with it a category that training never saw.
    is_flag : bool
        Whether the numbers 0 and 1 stand for false and true.
    """

    feature: str
    ranges: tuple[tuple[float, float], ...] = ()
    categories: tuple[str, ...] | None = None
    blank: bool = False
    is_flag: bool = False

    @property
    def values(self) -> str:
        """The values that pass, in words."""
        if self.categories is None:
            parts = [self._range(*ends) for ends in self.ranges]
        else:
            parts = [" or ".join(self.categories)] if self.categories else []
        if self.blank:
            parts.append("blank" if self.categories is None else "blank or a new category")
        return ", or ".join(parts)

    def within(self, other: "ValueIn") -> "ValueIn":
        """Return the condition that this test and another of the same feature both hold."""
        ranges = [(max(a, c), min(b, d)) for a, b in self.ranges for c, d in other.ranges]
        categories = self.categories
        if categories is not None:
            categories = tuple(name for name in categories if name in (other.categories or ()))
        kept = tuple((over, at_most) for over, at_most in ranges if over < at_most)
        blank = self.blank and other.blank
        return attrs.evolve(self, ranges=kept, categories=categories, blank=blank)

    def _range(self, over: float, at_most: float) -> str:
        if over == -math.inf and at_most == math.inf:
            return "not blank"
        if self.is_flag:
            return "false (0)" if over < 0 else "true (1)"
        ends = {"over": over, "at most": at_most}
        return " and ".join(
            f"{word} {end:.15g}" for word, end in ends.items() if abs(end) < math.inf
        )

    def __str__(self) -> str:
        return f"{self.feature} is {self.values}"


@attrs.frozen
class LabelIn:
    """The answer so far is one of some classes."""

    labels: tuple[str, ...]

    def __str__(self) -> str:
        return f"the answer is {' or '.join(self.labels)}"


@attrs.frozen
class Threshold:
    """A measure of the answer so far passes a limit.

    Confidence is the probability of the answer. The expected cost is in money, by the
    :class:`Rulebook`'s ``label_costs``. With two classes the Brier score is that of one class.
    """

    measure: Literal["confidence", "expected_cost", "expected_brier"]
    side: Literal["below", "at least", "over"]
    limit: float

    def written(self, figure: float) -> tuple[str, str]:
        """Return the measure's name, and a figure of it, in words."""
        if self.measure == "confidence":
            return "confidence", probability(figure)
        if self.measure == "expected_cost":
            return "the expected cost of an error", money(figure)
        return "the expected Brier score", f"{figure:.4g}"

    def __str__(self) -> str:
        measure, limit = self.written(self.limit)
        return f"{measure} is {self.side} {limit}"


@attrs.frozen
class InWords:
    """A condition that only the policy's own code can test."""

    text: str

    def __str__(self) -> str:
        return self.text


Condition: TypeAlias = ValueIn | LabelIn | Threshold | InWords


@attrs.frozen
class OrderItems:
    """Get some features, and go on to a node.

    Attributes
    ----------
    rounds : tuple of tuple of str
        The items to order in each round. They may bring more features than were asked for.
    round_trips : int
        How many of those rounds have a price or a wait.
    node : int
        Its position in the rulebook.
    """

    features: tuple[str, ...]
    rounds: tuple[tuple[str, ...], ...]
    round_trips: int
    price: float
    node: int


@attrs.frozen
class OrderBest:
    """Order what the policy ranks first for the case, and apply the node's rules again."""


@attrs.frozen
class Answer:
    """Stop with the answer so far. A node that needs no model gives it, with its probability."""

    label: str | None = None
    probability: float | None = None


@attrs.frozen
class Refer:
    """Stop, and hand the case to a person. The label is a best guess, as in :class:`Answer`."""

    label: str | None = None
    probability: float | None = None


Action: TypeAlias = OrderItems | OrderBest | Answer | Refer


@attrs.frozen
class NodeRule:
    """An action, for the cases that meet all of its conditions."""

    conditions: tuple[Condition, ...]
    action: Action


@attrs.frozen(kw_only=True)
class RuleNode:
    """A stage, or a node of a tree. A case takes the first of its rules that applies.

    Attributes
    ----------
    knowing : tuple of str
        The features that a case has here.
    reach, stop, referred : float or None
        The shares of all cases that come here, that stop here, and that stop here referred.
    moves : mapping of int to float
        The share of all cases that go from here to each later node.
    guess : Answer, Refer or None
        In a tree, what a case gets if it can go no further.
    training_cases : int or None
    model : str
        The node's model in words, if its learner has any.
    """

    knowing: tuple[str, ...]
    rules: tuple[NodeRule, ...]
    reach: float | None = None
    stop: float | None = None
    referred: float | None = None
    moves: Mapping[int, float] = attrs.Factory(dict)
    guess: Answer | Refer | None = None
    training_cases: int | None = None
    model: str = ""


@attrs.frozen(kw_only=True)
class Rulebook:
    """What a policy does to a case that has nothing on file and gets all that it orders.

    Attributes
    ----------
    kind : {"stages", "cascade", "tree", "adaptive"}
        Stages may branch, and a cascade's each lead to the next. A tree has one rule a branch,
        with one :class:`ValueIn`, and lists each node before its children. An adaptive policy has
        one node.
    start : OrderItems
        What every case gets, on its way to the first node.
    label_costs : list of list of float, InWords or None
        The answer is the label of least expected cost, by this matrix of true class by label. With
        None it is the likeliest, and words say how else it is chosen.
    on_failure : str
        A sentence on what happens when a purchase fails.
    notes : tuple of str
        Any further sentences.
    """

    kind: Literal["stages", "cascade", "tree", "adaptive"]
    start: OrderItems
    nodes: tuple[RuleNode, ...]
    label_costs: list[list[float]] | InWords | None = None
    on_failure: str = (
        "If a value cannot be had, or is blank or a new category where training saw no blank, "
        "the case stops with its last answer."
    )
    notes: tuple[str, ...] = ()

    @classmethod
    def fixed(cls, start: OrderItems, model: str, **fields: Any) -> "Rulebook":
        """Return the rules of a policy that orders the same for every case, and then answers."""
        node = RuleNode(knowing=start.features, rules=(NodeRule((), Answer()),), model=model)
        return cls(kind="stages", start=start, nodes=(node,), **fields)


@runtime_checkable
class HasStopCondition(Protocol):
    """A stopper that gives as data the condition on which a case stops at a stage."""

    def stop_condition(self, stage: int, /) -> Condition: ...


def stop_condition(stopper: Fitted[Any], stage: int) -> Condition:
    """Return the condition on which a fitted stop rule stops a case, if only in words."""
    if isinstance(stopper.result, HasStopCondition):
        return stopper.result.stop_condition(stage)
    if isinstance(stopper.result, Describable):
        return InWords(stopper.result.describe())
    return InWords(f"the stop rule {stopper.name!r} says so")
