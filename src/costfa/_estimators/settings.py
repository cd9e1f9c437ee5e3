"""An estimator's parameters as they were at fitting, and what has changed since."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from costfa._base.messages import listing, warn
from costfa._goals.combining import given_goals


def snapshot(value: Any) -> Any:
    """Copy dicts, lists and arrays, so that later edits do not reach a fitted model."""
    if isinstance(value, dict):
        return {key: snapshot(each) for key, each in value.items()}
    if isinstance(value, list):
        return [snapshot(each) for each in value]
    return value.copy() if isinstance(value, np.ndarray) else value


def meets_given_goal(classifier: Any) -> bool | None:
    """Say whether a fitted classifier meets the goal among its parameters; None if it has none."""
    if not given_goals(classifier.get_params(deep=False)):
        return None
    return bool(classifier.goal_met_)


def warn_of_changes(
    estimator: object, fitted_with: Mapping[str, Any], exempt: Collection[str] = ()
) -> None:
    """Warn of parameters that differ from those that the estimator was fitted with."""
    changed = [
        name
        for name, old in fitted_with.items()
        if old is not (new := getattr(estimator, name))
        and name not in ("n_jobs", *exempt)
        and not _equal(old, new)
    ]
    if changed:
        warn(
            f"{listing(changed)} changed after this model was fitted, and has no effect: it "
            "chooses, bills and is saved with the settings of its last fit. Fit it again."
        )


def _equal(old: Any, new: Any) -> bool:
    """Compare two settings, which may hold arrays and NaN."""
    try:
        if old is new or old == new:
            return True
    except (TypeError, ValueError):  # an array has no truth value
        pass
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(_equal(old[key], new[key]) for key in old)
    if isinstance(old, list | np.ndarray) and isinstance(new, list | np.ndarray):
        return len(old) == len(new) and all(map(_equal, old, new))
    return isinstance(old, float) and isinstance(new, float) and old != old and new != new
