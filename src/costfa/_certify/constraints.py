"""The constraints of a certified goal, as data, each with its binomial test."""

import math
from collections.abc import Mapping
from typing import Literal

import attrs

from costfa._base.arrays import Floats, Indices, Mask
from costfa._goals.goals import Goal
from costfa._goals.loss import REFERRED
from costfa._stats.estimates import Proportion
from costfa._stats.metrics import RATES


@attrs.frozen(kw_only=True)
class Measure:
    """A rate that a goal can bound from below, and how to search for a policy that raises it.

    Attributes
    ----------
    name : str
        Its key in ``RATES``.
    lowered_by : {"misses", "false alarms"} or None
        The errors on the named class that the search for a policy weighs more, to raise it.
    among_by_truth : bool
        Whether the true classes alone say which cases count, so that no others need be bought.
    """

    name: str
    lowered_by: Literal["misses", "false alarms"] | None = None
    among_by_truth: bool = False


MEASURES = {
    "min_accuracy": Measure(name="accuracy", among_by_truth=True),
    "min_recall": Measure(name="recall", lowered_by="misses", among_by_truth=True),
    "min_precision": Measure(name="precision", lowered_by="false alarms"),
    "min_agreement": Measure(name="recall", lowered_by="misses", among_by_truth=True),
}
"""What each certified goal bounds."""


@attrs.frozen
class Constraint:
    """The least value of a measure. Referred cases are not counted.

    Attributes
    ----------
    least : float
    measure : Measure
    label : int or None
        The class, for a goal that is given by class.
    has_reference : bool
        Whether the true classes are a reference's answers.
    """

    least: float
    measure: Measure = MEASURES["min_accuracy"]
    label: int | None = None
    has_reference: bool = False

    def among(self, truth: Indices, given: Indices | None = None) -> Mask:
        """Mark the cases that it counts; by default, as if every label were right."""
        given = truth if given is None else given
        return RATES[self.measure.name].among(truth, given, self.label)

    def succeeds(self, truth: Indices, given: Indices) -> Mask:
        """Mark the successes. Only those :meth:`among` its cases count."""
        return RATES[self.measure.name].succeeds(truth, given, self.label)

    def estimate(self, truth: Indices, given: Indices, weights: Floats) -> float:
        """Return the weighted share of successes."""
        weights = weights * self.among(truth, given)
        return float(weights @ self.succeeds(truth, given) / (weights.sum() or 1))

    def name(self, classes: tuple[str, ...]) -> str:
        """Name the measure."""
        class_name = None if self.label is None else classes[self.label]
        return rate_name(self.measure.name, class_name, has_reference=self.has_reference)

    def passes(self, found: Proportion, risk: float) -> bool:
        """Say whether ``P(Binomial(cases, least) >= right) <= risk``.

        The test is exact for independent cases of equal weight. Otherwise it takes their effective
        number (Korn and Graubard 1998).
        """
        return self.least == 0 or found.p_value_over(self.least) <= risk

    def cases_needed(self, risk: float) -> float:
        """Return the fewest cases that could pass the test, were they all right."""
        if self.least in (0, 1):
            return math.inf if self.least else 0
        return math.ceil(math.log(risk) / math.log(self.least))


def rate_name(rate: str, class_name: str | None, *, has_reference: bool) -> str:
    """Name the accuracy, or a class's recall or precision. Against a reference, none is that."""
    if not has_reference:
        return rate if class_name is None else f"{rate} of {class_name!r}"
    if class_name is None:
        return "agreement with the reference"
    who = "it" if rate == "recall" else "this model"
    return f"agreement with the reference where {who} answers {class_name!r}"


def constraints_of(goal: Goal) -> list[Constraint]:
    """Return a goal's constraints."""
    constraints = []
    for name, value in goal.guarantees.items():
        by_class = value if isinstance(value, Mapping) else {None: value}
        for label, least in by_class.items():
            constraints.append(Constraint(least, MEASURES[name], label, goal.has_reference))
    return constraints


def is_uninformative(goal: Goal, truth: Indices, given: Indices, weights: Floats) -> bool:
    """Say whether a recall is reached only with as high a false positive rate, of at least 0.5."""
    for label, least in {**(goal.min_recall or {}), **(goal.min_agreement or {})}.items():
        others = weights * (truth != label) * (given != REFERRED)
        if least > 0 and others @ (given == label) >= max(least, 0.5) * others.sum():
            return True
    return False
