"""What the user wants, checked."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices
from costfa._goals.bayes_decision import bayes_decision
from costfa._goals.combining import conflict, given_goals
from costfa._goals.error_costs import ErrorCosts, class_position
from costfa._settings.settings import CERTIFIED, SETTINGS, Settings
from costfa.errors import SettingError


@attrs.frozen(kw_only=True, eq=False)
class Goal:
    """What the user wants. A field is None if it was not given. Classes go by position.

    Attributes
    ----------
    confidence : float or None
        The probability of the returned label at which a case stops.
    error_cost : ndarray of shape (classes, classes) or None
        The cost of giving a case of the row's class the column's label. Where it differs
        by case, training is given a typical one, and ``with_goal`` each case's own.
    budget : float or None
        The mean price per new case.
    max_alert_rate : dict of int to float, or None
        One class, and the largest share of cases that may get its label.
    min_accuracy : float or None
    min_recall, min_precision, min_agreement : dict of int to float, or None
    risk : float
        The chance allowed that a certified goal does not hold.
    refer_cost : float or None
        The price at which a person decides a case rightly.
    objective : {"label", "probability"}
    weighs_rare_classes : bool
        True if no goal was given. A rare class that the features can find is then to count as much
        as a common one.
    has_reference : bool
        True if the classes are a reference's answers. What is right is then what agrees with it.
    """

    confidence: float | None = None
    error_cost: Floats | None = None
    budget: float | None = None
    max_alert_rate: Mapping[int, float] | None = None
    min_accuracy: float | None = None
    min_recall: Mapping[int, float] | None = None
    risk: float = Settings.risk
    min_precision: Mapping[int, float] | None = None
    refer_cost: float | None = None
    objective: str = Settings.objective
    weighs_rare_classes: bool = False
    min_agreement: Mapping[int, float] | None = None
    has_reference: bool = False

    @property
    def guarantees(self) -> dict[str, Any]:
        """The certified goals that were given, by name."""
        values = {name: getattr(self, name) for name in CERTIFIED}
        return {name: value for name, value in values.items() if value is not None}

    @property
    def certified(self) -> bool:
        """Whether the goal asks for a guarantee."""
        return bool(self.guarantees)

    @property
    def sought_class(self) -> int | None:
        """The class that the goal names, if it names just one. With a reference, none."""
        if self.has_reference:
            return None
        by_class = [getattr(self, name) for name, each in SETTINGS.items() if each.by_class]
        named = {label for shares in by_class for label in shares or ()}
        return named.pop() if len(named) == 1 else None

    def at_costs(self, error_cost: Floats) -> "Goal":
        """Return the goal of least total cost at some error costs, with the same referrals."""
        return Goal(error_cost=error_cost, refer_cost=self.refer_cost, objective=self.objective)

    def label(self, proba: Floats) -> Indices:
        """Return the labels of least expected error cost; without one, the likeliest."""
        if self.error_cost is None:
            return np.asarray(proba.argmax(axis=1))
        return bayes_decision(proba, self.error_cost)[0]


def parse_goal(
    settings: Mapping[str, Any], classes: Sequence[str], amounts: Sequence[float] | None = None
) -> Goal:
    """Check the goal among an estimator's parameters.

    ``amounts`` are one case's values of any columns that ``error_cost`` names. The default is 1.
    """
    checked = Settings.checked(settings)
    goals = given_goals(vars(checked))
    if reason := conflict(goals):
        raise SettingError(reason)
    if isinstance(checked.min_agreement, float):
        goals["min_agreement"] = dict.fromkeys(classes, checked.min_agreement)
    for name, value in goals.items():
        if SETTINGS[name].by_class:
            goals[name] = {class_position(label, classes, name): value[label] for label in value}
    if "error_cost" in goals:
        costs = ErrorCosts.parse(goals["error_cost"], classes)
        goals["error_cost"] = costs.matrix(amounts or [1.0] * len(costs.columns))
    return Goal(
        **goals,
        risk=checked.risk,
        weighs_rare_classes=not goals,
        has_reference=checked.reference is not None,
    )
