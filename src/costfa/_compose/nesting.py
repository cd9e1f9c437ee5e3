"""Walking the estimators within a scikit-learn estimator, with the columns that each is given."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import AdaBoostClassifier, StackingClassifier, VotingClassifier
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.pipeline import FeatureUnion, Pipeline

from costfa._base.messages import nearest
from costfa.errors import SettingError

GRIDS = ("param_grid", "param_distributions")
_PASS_COLUMNS_ON = (
    AdaBoostClassifier,
    CalibratedClassifierCV,
    FeatureUnion,
    OneVsOneClassifier,
    OneVsRestClassifier,
    StackingClassifier,
    VotingClassifier,
)


@attrs.frozen
class Nested:
    """An estimator, and the features that reach it.

    Attributes
    ----------
    features : sequence of str or None
        Its columns in a stage that has every feature. None if an earlier step changes them.
    selected : bool
        Whether a column transformer picks them, so that they come in the order of its list.
    """

    estimator: Any
    features: Sequence[str] | None
    selected: bool = False


def walk(outer: Nested) -> Iterator[Nested]:
    """Yield an estimator, and every one within it."""
    estimator = outer.estimator
    if not hasattr(estimator, "get_params") or isinstance(estimator, type):
        return
    yield outer
    if isinstance(estimator, Pipeline):
        features = outer.features
        for _, step in estimator.steps:
            yield from walk(Nested(step, features, outer.selected))
            features = features if _keeps_columns(step) else None
    elif isinstance(estimator, ColumnTransformer):
        for _, step, selection in estimator.transformers:
            yield from walk(Nested(step, _checked_names(selection, outer.features), selected=True))
        yield from walk(Nested(estimator.remainder, None))
    else:
        parameters = estimator.get_params(deep=False)
        passes_on = isinstance(estimator, _PASS_COLUMNS_ON) or parameters.keys() & set(GRIDS)
        for key, value in parameters.items():
            features = outer.features if passes_on and key != "final_estimator" else None
            for inner in _members(value):
                yield from walk(Nested(inner, features, outer.selected))


def selected_names(selection: Any) -> list[str] | None:
    """Return the columns that a transformer names; None if a function picks them."""
    if callable(selection):
        return None
    names = [selection] if np.ndim(selection) == 0 else list(selection)
    if not all(isinstance(name, str) for name in names):
        raise SettingError(
            f"learner picks the columns {selection!r}, but positions change from stage to stage. "
            "List their names (an array's are 'x0', 'x1'...), or use make_column_selector."
        )
    return names


def _checked_names(selection: Any, features: Sequence[str] | None) -> list[str] | None:
    names = selected_names(selection)
    for name in names or ():
        if features is None:
            raise SettingError(
                f"learner has a ColumnTransformer that picks {name!r} after a step that changes "
                "the columns. Put it first, or use make_column_selector."
            )
        if name not in features:
            raise SettingError(
                f"learner names the column {name!r}, which is not a feature. "
                + nearest(name, features)
            )
    return names


def _keeps_columns(step: Any) -> bool:
    if isinstance(step, Pipeline):
        return all(_keeps_columns(each) for _, each in step.steps)
    if isinstance(step, SimpleImputer | KNNImputer):
        return not step.add_indicator
    is_sampler = hasattr(step, "fit_resample")
    return step is None or is_sampler or isinstance(step, OneToOneFeatureMixin | str)


def _members(value: Any) -> Iterator[Any]:
    """Yield a parameter's value, or all that its lists and dicts hold."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for each in value:
            yield from _members(each)
    else:
        yield value
