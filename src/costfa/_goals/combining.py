"""Which goals go together. The goals here are dicts of the settings' own names and values."""

from collections.abc import Collection, Mapping
from itertools import combinations
from typing import Any

from costfa._base.messages import listing
from costfa._goals.error_costs import cost_columns
from costfa._settings.settings import CERTIFIED, DEFAULTS, GOALS, SETTINGS, spelt_out

_RIVALS_OF_A_COST_COLUMN = ("budget", "max_alert_rate", *CERTIFIED)
"""They choose one policy for all cases, and a cost column chooses one for each case."""


def given_goals(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the goals among some settings that are not at their defaults."""
    goals = {}
    for name in GOALS:
        value, default = settings.get(name), DEFAULTS[name]
        if value is not None and (default is None or value != default):
            goals[name] = value
    return goals


def conflict(goals: Mapping[str, Any]) -> str | None:
    """Say why some goals cannot be given together, if they cannot."""
    for first, second in combinations(goals, 2):
        if reason := _rivalry(first, second, goals):
            return reason
    for name in goals:
        if not _has_what_it_needs(name, goals):
            needs = listing(spelt_out(SETTINGS[name].needs))
            return f"{name} needs something to weigh it against. Also give one of {needs}."
    return None


def overridden(
    old: Mapping[str, Any], new: Mapping[str, Any], replaced: Collection[str] = ()
) -> dict[str, Any]:
    """Put new settings over old ones.

    An old goal is dropped if it is a rival of a new one, if it is among ``replaced``, or if it
    needs a goal that was dropped.
    """
    old_goals, new_goals = given_goals(old), given_goals(new)
    merged = {**old, **new}
    for name in old_goals.keys() - new.keys():
        if name in replaced or any(_rivalry(name, other, merged) for other in new_goals):
            del merged[name]
    for name in old_goals.keys() - new.keys():
        if _has_what_it_needs(name, old_goals) and not _has_what_it_needs(name, merged):
            merged.pop(name, None)
    return merged


def _rivalry(first: str, second: str, settings: Mapping[str, Any]) -> str | None:
    """Say why two goals exclude each other, if they do."""
    if first in SETTINGS[second].rivals or second in SETTINGS[first].rivals:
        return f"{first!r} and {second!r} are different goals. Leave out one of them."
    columns = cost_columns(settings.get("error_cost"))
    for name, other in ((first, second), (second, first)):
        if columns and name == "error_cost" and other in _RIVALS_OF_A_COST_COLUMN:
            return (
                f"error_cost takes each case's own cost from {listing(columns)}, which decides "
                f"what is bought. Leave out {other!r}, or give error_cost as numbers."
            )
    return None


def _has_what_it_needs(name: str, settings: Mapping[str, Any]) -> bool:
    needs = spelt_out(SETTINGS[name].needs)
    return not needs or any(settings.get(other) is not None for other in needs)
