"""The constraints of a certified goal, as data, each with its binomial test.

Another risk takes a line in ``_MEASURES``, and its setting in :class:`Goal`.
"""

import math
from collections.abc import Callable

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._goals.goals import Goal
from costfa._goals.loss import REFERRED
from costfa._stats.estimates import Proportion

_MEASURES: dict[str, Callable[[Indices, Indices, int | None], Mask]] = {
    "accuracy": lambda truth, given, label: np.ones(len(truth), bool),
    "recall": lambda truth, given, label: truth == label,
    "precision": lambda truth, given, label: given == label,
}
"""Each is the share of right labels among the cases that its function marks."""


@attrs.frozen
class Constraint:
    """The least share of right labels among some cases. Referred cases are not counted.

    Attributes
    ----------
    least : float
    measure : {"accuracy", "recall", "precision"}
    label : int or None
        The class of a recall or a precision.
    """

    least: float
    measure: str = "accuracy"
    label: int | None = None

    def among(self, truth: Indices, given: Indices | None = None) -> Mask:
        """Mark the cases that it counts; by default, were every label right."""
        given = truth if given is None else given
        return np.asarray(_MEASURES[self.measure](truth, given, self.label) & (given != REFERRED))

    def estimate(self, truth: Indices, given: Indices, weights: Floats) -> float:
        """Return the weighted share of right labels."""
        weights = weights * self.among(truth, given)
        return float(weights @ (given == truth) / (weights.sum() or 1))

    def name(self, classes: tuple[str, ...]) -> str:
        """Name the measure."""
        return self.measure if self.label is None else f"{self.measure} of {classes[self.label]!r}"

    def passes(self, found: Proportion, risk: float) -> bool:
        """Say whether ``P(Binomial(cases, least) >= right) <= risk``.

        The test is exact for independent cases of equal weight. Otherwise it takes their effective
        number (Korn and Graubard 1998).
        """
        from scipy.special import betainc

        right, cases = found.value * found.n_cases, found.n_cases
        return self.least == 0 or (
            right > 0 and bool(betainc(right, cases - right + 1, self.least) <= risk)
        )

    def cases_needed(self, risk: float) -> float:
        """Return the fewest cases that could pass the test, were they all right."""
        if self.least in (0, 1):
            return math.inf if self.least else 0
        return math.ceil(math.log(risk) / math.log(self.least))


def constraints_of(goal: Goal) -> list[Constraint]:
    """Return a goal's constraints."""
    by_class = {"recall": goal.min_recall, "precision": goal.min_precision}
    return [
        *([] if goal.min_accuracy is None else [Constraint(goal.min_accuracy)]),
        *(
            Constraint(least, measure, label)
            for measure, given in by_class.items()
            for label, least in (given or {}).items()
        ),
    ]


def is_uninformative(goal: Goal, truth: Indices, given: Indices, weights: Floats) -> bool:
    """Say whether a recall is reached only with as high a false positive rate, of at least 0.5."""
    for label, least in (goal.min_recall or {}).items():
        others = weights * (truth != label) * (given != REFERRED)
        if least > 0 and others @ (given == label) >= max(least, 0.5) * others.sum():
            return True
    return False
