"""The class that a comparison's goal names, by whose recall and precision settings are judged."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from costfa._goals.goals import parse_goal
from costfa._stats.metrics import RATES
from costfa._stats.outcomes import Outcomes

_CUTS = {
    "max_alert_rate": "at most {level:g} of all cases",
    "min_recall": "just enough for a recall of {level:g}",
    "min_precision": "as many as a precision of {level:g} allows",
}
"""The goals that name a class, with how many cases a setting without the goal flags."""


@attrs.frozen
class SoughtClass:
    """A class, and the goal that bounds one of its rates at ``level``."""

    label: int
    name: str
    goal: str
    level: float

    @classmethod
    def of(cls, goals: Sequence[Mapping[str, Any]], classes: Sequence[str]) -> "SoughtClass | None":
        """Return the class that some goals name, if those that name any name it in the same way."""
        found = set()
        for given in goals:
            names = [name for name in _CUTS if name in given]
            if names:
                goal = parse_goal(given, classes)
                label = goal.sought_class
                if label is None:
                    return None
                found.add(cls(label, classes[label], names[0], getattr(goal, names[0])[label]))
        return found.pop() if len(found) == 1 else None

    @property
    def aim(self) -> str:
        """The rate that is to be highest within the goal."""
        return "precision" if self.goal == "min_recall" else "recall"

    @property
    def note(self) -> str:
        """How the settings that lack the goal are labelled."""
        cut = _CUTS[self.goal].format(level=self.level)
        return (
            f"The yardsticks, and settings without {self.goal}, give the label {self.name!r} to "
            f"the held-out cases that are likeliest to be so: {cut}. That threshold is set "
            "on the cases that score it, which favours those settings."
        )

    def shortfall(self, outcomes: Outcomes) -> float:
        """Return 1 minus the rate that is to be highest."""
        return 1 - float(np.nan_to_num(RATES[self.aim].estimate(outcomes, self.label).mean))
