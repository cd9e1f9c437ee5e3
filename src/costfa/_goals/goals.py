"""What the user wants, checked."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices
from costfa._base.messages import listing
from costfa._base.validation import amount, share
from costfa._goals.bayes_decision import bayes_decision
from costfa._goals.error_costs import ErrorCosts, class_position, cost_columns
from costfa.errors import SettingError

CERTIFIED = ("min_accuracy", "min_recall", "min_precision")
GOAL_SETTINGS = ("confidence", "error_cost", "budget", *CERTIFIED, "refer_cost", "objective")
DEFAULT_RISK, DEFAULT_OBJECTIVE = 0.05, "label"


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
    min_accuracy : float or None
    min_recall, min_precision : dict of int to float, or None
    risk : float
        The chance allowed that a certified goal does not hold.
    refer_cost : float or None
        The price at which a person decides a case rightly.
    objective : {"label", "probability"}
    """

    confidence: float | None = None
    error_cost: Floats | None = None
    budget: float | None = None
    min_accuracy: float | None = None
    min_recall: Mapping[int, float] | None = None
    risk: float = DEFAULT_RISK
    min_precision: Mapping[int, float] | None = None
    refer_cost: float | None = None
    objective: str = DEFAULT_OBJECTIVE

    @property
    def certified(self) -> bool:
        """Whether the goal asks for a guarantee."""
        return any(getattr(self, name) is not None for name in CERTIFIED)

    def label(self, proba: Floats) -> Indices:
        """Return the labels of least expected error cost; without one, the likeliest."""
        if self.error_cost is None:
            return np.asarray(proba.argmax(axis=1))
        return bayes_decision(proba, self.error_cost)[0]


def given_goals(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the goals among an estimator's parameters that are not at their defaults."""
    given = {name: settings[name] for name in GOAL_SETTINGS if settings.get(name) is not None}
    return {k: v for k, v in given.items() if k != "objective" or v != DEFAULT_OBJECTIVE}


def parse_goal(
    settings: Mapping[str, Any], classes: Sequence[str], amounts: Sequence[float] | None = None
) -> Goal:
    """Check the goal among an estimator's parameters.

    ``amounts`` are one case's values of any columns that ``error_cost`` names. The default is 1.
    """
    given = given_goals(settings)
    _check_together(given)
    for name in ("confidence", "min_accuracy"):
        if name in given:
            given[name] = share(given[name], name)
    if "budget" in given:
        given["budget"] = amount(given["budget"], "budget")
    if "refer_cost" in given:
        given["refer_cost"] = amount(given["refer_cost"], "refer_cost", finite=True)
    if "error_cost" in given:
        costs = ErrorCosts.parse(given["error_cost"], classes)
        given["error_cost"] = costs.matrix(amounts or [1.0] * len(costs.columns))
    for name in ("min_recall", "min_precision"):
        if name in given:
            given[name] = _by_class(given[name], classes, name)
    risk = share(settings.get("risk", DEFAULT_RISK), "risk")
    if not 0 < risk < 1:
        raise SettingError(f"risk is {risk}. Give a chance strictly between 0 and 1, such as 0.05.")
    return Goal(**given, risk=risk)


def _check_together(given: Mapping[str, Any]) -> None:
    rivals = [name for name in ("confidence", "budget", *CERTIFIED) if name in given]
    if len(rivals) > 1 and not set(rivals) <= set(CERTIFIED):
        raise SettingError(
            f"{listing(rivals)} are different goals. Give one of confidence, budget, "
            "or min_accuracy, min_recall and min_precision."
        )
    if "confidence" in given and "error_cost" in given:
        raise SettingError("'confidence' and 'error_cost' are different goals. Give one of them.")
    if "objective" in given:
        if given["objective"] != "probability":
            raise SettingError(
                f"objective is {given['objective']!r}. Give 'label' or 'probability'."
            )
        if others := [name for name in given if name not in ("objective", "budget")]:
            raise SettingError(
                f"objective='probability' buys for the risks, and {listing(others)} for the "
                "labels. Give it a budget or no goal, or leave objective out."
            )
    if "refer_cost" in given and not given.keys() & {"error_cost", *CERTIFIED}:
        raise SettingError(
            "refer_cost needs something to weigh a referral against. Also give error_cost, or "
            "min_accuracy, min_recall or min_precision."
        )
    if rivals and (columns := cost_columns(given.get("error_cost"))):
        raise SettingError(
            f"error_cost takes each case's own cost from {listing(columns)}, which settles what "
            f"is bought. Leave out {listing(rivals)}, or give error_cost as numbers."
        )


def _by_class(given: object, classes: Sequence[str], name: str) -> dict[int, float]:
    if not isinstance(given, Mapping) or not given:
        raise SettingError(
            f"{name} is {given!r}. Name the class too, as in {{{classes[-1]!r}: 0.9}}."
        )
    return {
        class_position(label, classes, name): share(least, f"{name} for {label!r}")
        for label, least in given.items()
    }
