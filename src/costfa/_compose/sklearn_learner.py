"""Any scikit-learn classifier or pipeline as a learner."""

import inspect
from collections.abc import Collection, Mapping, Sequence
from importlib.util import find_spec
from typing import Any, Literal

import attrs
import numpy as np
from scipy.special import expit, softmax
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyClassifier
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder
from sklearn.utils import get_tags

from costfa._base.arrays import Floats, Indices
from costfa._compose.known_options import LIBRARIES
from costfa._compose.library_options import LibraryOptions
from costfa._compose.nesting import GRIDS, Nested, selected_names, walk
from costfa._contracts.learning import LearnContext
from costfa._data.codebook import Column
from costfa.errors import SettingError

_ENCODERS = (ColumnTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder)
_OWN_THRESHOLD = (
    "whose threshold would be ignored, since costfa chooses labels from probabilities. Pass the "
    "classifier within it, and give costfa an error_cost or a min_recall"
)
_REFUSED = {
    "FixedThresholdClassifier": _OWN_THRESHOLD,
    "TunedThresholdClassifierCV": _OWN_THRESHOLD,
    "FrozenEstimator": "which cannot be fitted again on each stage's features. Pass it unfrozen",
}


class SklearnLearner:
    """Fits a clone for each stage.

    Categories are one-hot encoded and missing numbers take the stage's mean, unless the
    estimator sees to that itself. A pipeline with an encoder gets a pandas frame, and
    column transformers and options are cut down to the features that the stage has.
    """

    def __init__(self, estimator: Any) -> None:
        known = hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator)
        if not known and not hasattr(estimator, "predict_proba"):
            raise SettingError(
                f"learner is a {type(estimator).__name__}, which is not a classifier. "
                "Pass a classifier, or a pipeline that ends in one."
            )
        self._estimator = estimator
        inner = [estimator, *estimator.get_params().values()]
        for each in inner:
            if advice := _REFUSED.get(type(each).__name__):
                raise SettingError(f"learner holds a {type(each).__name__}, {advice}.")
        self._wants_frame = any(isinstance(each, _ENCODERS) for each in inner)
        self._takes_nan = _nan_handling(estimator) != "refused"

    def check_options(
        self, columns: Sequence[Column], classes: Sequence[str], other_order: Sequence[str], /
    ) -> None:
        """Refuse a parameter that is wrong, or that cannot be followed into a stage."""
        names = [column.name for column in columns]
        for each in walk(Nested(self._estimator, names)):
            _options(each, () if each.selected else other_order)
        estimator, _ = self._for_stage(columns, names, classes, classes)
        for each in (estimator, *estimator.get_params().values()):
            _check_parameters(each)

    def fit(self, context: LearnContext, /) -> "SklearnPredictor":
        # In the table's order, so that a stage with every feature sees the table as the user does.
        position = {name: at for at, name in enumerate(context.all_features)}
        order = np.argsort([position[column.name] for column in context.columns])
        estimator, layout = self._for_stage(
            [context.columns[at] for at in order],
            context.all_features,
            context.all_classes,
            context.classes,
        )
        for key, value in estimator.get_params().items():
            name = key.rpartition("__")[2]
            if isinstance(value, OneHotEncoder | OrdinalEncoder):
                _allow_unseen(value)
            elif name == "random_state" and value is None:
                estimator.set_params(**{key: context.seed % 2**32})
            elif name == "n_neighbors" and isinstance(value, int):
                estimator.set_params(**{key: min(value, len(context.labels))})
        values = context.values[:, order]
        present = ~np.isnan(values)
        counts = present.sum(axis=0)
        means = np.where(present, values, 0).sum(axis=0) / np.maximum(counts, 1)
        fill = np.where(self._takes_nan & (counts > 0), np.nan, means)
        predictor = SklearnPredictor(estimator, layout, order, fill, context.n_classes)
        estimator.fit(predictor.inputs(context.values), context.labels)
        return predictor

    def _for_stage(
        self,
        columns: Sequence[Column],
        features: Sequence[str],
        all_classes: Sequence[str],
        classes: Sequence[str],
    ) -> tuple[Any, "InputLayout"]:
        """Return a clone whose parameters refer to a stage's columns and classes, and its input."""
        estimator = clone(self._estimator)
        nested = [(each, _options(each)) for each in walk(Nested(estimator, features))]
        coded = {name for _, options in nested for name in options.categorical}
        layout = InputLayout(columns, coded, self._wants_frame and find_spec("pandas") is not None)
        present = [column.name for column in columns]
        categories = [column.name for column in columns if column.categories is not None]
        reads = True
        for each, options in nested:
            inputs = layout.names()
            if each.selected:
                inputs = [name for name in each.features or () if name in present]
            changes = options.for_stage(inputs, categories, all_classes, classes)
            for key, value in each.estimator.get_params(deep=False).items():
                if key in GRIDS:
                    changes[key] = _coded_grid(value, each.estimator, all_classes, classes)
            if changes and (inputs or each.features is None):
                each.estimator.set_params(**changes)
            if isinstance(each.estimator, ColumnTransformer):
                has_input = _restrict_columns(each.estimator, inputs)
                reads &= has_input or each.selected or each.features is None
        return estimator if reads else DummyClassifier(), layout


@attrs.frozen(eq=False)
class InputLayout:
    """How a stage's features are given to an estimator.

    Attributes
    ----------
    coded : collection of str
        The features that the estimator's parameters call categorical. They are not one-hot encoded.
    """

    columns: Sequence[Column]
    coded: Collection[str]
    as_frame: bool

    def is_one_hot(self, column: Column) -> bool:
        """Say whether a feature fills a column for each of its categories."""
        return column.categories is not None and not self.as_frame and column.name not in self.coded

    def names(self) -> list[str]:
        """Return the feature behind each of the estimator's columns."""
        names = []
        for column in self.columns:
            width = len(column.categories or ()) if self.is_one_hot(column) else 1
            names += [column.name] * max(width, 1)
        return names


@attrs.frozen(eq=False)
class SklearnPredictor:
    """A fitted estimator, and how its input is laid out."""

    estimator: Any
    layout: InputLayout
    order: Indices
    fill: Floats
    n_classes: int

    def inputs(self, values: Floats) -> Any:
        """Return values as the estimator takes them."""
        pieces: dict[str, Any] = {}
        layout = self.layout
        for cells, column, fill in zip(
            values.T[self.order], layout.columns, self.fill, strict=True
        ):
            if column.categories is None:
                pieces[column.name] = np.where(np.isnan(cells), fill, cells)
            elif layout.is_one_hot(column):
                pieces[column.name] = cells[:, None] == np.arange(len(column.categories) or 1)
            elif layout.as_frame:
                choices = np.array([*column.categories, np.nan], object)
                pieces[column.name] = choices[np.nan_to_num(cells, nan=-1).astype(np.intp)]
            else:  # A blank is a category of its own.
                pieces[column.name] = np.nan_to_num(cells, nan=len(column.categories))
        if layout.as_frame:
            import pandas as pd

            return pd.DataFrame({k: pd.Series(v, dtype=v.dtype) for k, v in pieces.items()})
        return np.column_stack(list(pieces.values())).astype(np.float64)

    def predict_proba(self, values: Floats, /) -> Floats:
        inputs = self.inputs(values)
        if hasattr(self.estimator, "predict_proba"):
            # A constant column makes GaussianNB divide by zero; the core answers with the prior.
            with np.errstate(all="ignore"):
                return np.asarray(self.estimator.predict_proba(inputs))
        if not hasattr(self.estimator, "decision_function"):
            return np.asarray(np.eye(self.n_classes)[self.estimator.predict(inputs)])
        scores = self.estimator.decision_function(inputs)
        if scores.ndim == 1:
            return np.column_stack([expit(-scores), expit(scores)])
        return np.asarray(softmax(scores, axis=1))


def classifiers_behind_preparation(learner: Any, *, fails_alike: bool) -> list[Any] | None:
    """Return a learner's classifiers, if another of its steps may need real values. Else None.

    The user's own code may, and an encoder that lists categories. So may a column transformer,
    unless the learner fails in the same way whatever the features' types.
    """
    if not hasattr(learner, "get_params"):
        return None

    def needs_real_values(estimator: Any) -> bool:
        steps = [each for each in estimator.get_params().values() if hasattr(each, "transform")]
        return any(
            isinstance(step, FunctionTransformer)
            or _lists_categories(step)
            or type(step).__module__.partition(".")[0] not in LIBRARIES
            or (isinstance(step, ColumnTransformer) and not fails_alike)
            for step in steps
        )

    if not needs_real_values(learner):
        return None
    inner = [each for each in learner.get_params().values() if hasattr(each, "predict_proba")]
    return [each for each in inner if hasattr(each, "get_params") and not needs_real_values(each)]


def _lists_categories(step: Any) -> bool:
    settings = (getattr(step, name, None) for name in ("categories", "drop"))
    return any(not isinstance(each, str | None) for each in settings)


def _library(estimator: Any) -> str:
    packages = [kind.__module__.partition(".")[0] for kind in type(estimator).__mro__]
    # Everyone's estimators derive from scikit-learn's bases, so those say nothing.
    known = (
        package
        for package, kind in zip(packages, type(estimator).__mro__, strict=True)
        if package in LIBRARIES
        and not kind.__module__.startswith(("sklearn.base", "sklearn.utils"))
    )
    return next(known, packages[0])


def _options(nested: Nested, other_order: Sequence[str] = ()) -> LibraryOptions:
    estimator = nested.estimator
    library, parameters = _library(estimator), estimator.get_params(deep=False)
    if library == "catboost":
        for key in parameters.keys() & {"cat_features", "class_names"}:
            raise SettingError(
                f"The learner's {key} works only on a CatBoostClassifier that is the whole "
                "learner, with no function among its parameters. Pass that, or leave it out."
            )
    if type(estimator).__module__.partition(".")[0] != library:
        # A subclass's own parameters are no misspellings.
        own = inspect.signature(type(estimator)).parameters
        valid = LIBRARIES[library].aliases() or parameters
        parameters = {k: v for k, v in parameters.items() if k in valid or k not in own}
    return LibraryOptions(library, parameters, nested.features, other_order)


def _coded_grid(grid: Any, search: Any, all_classes: Sequence[str], classes: Sequence[str]) -> Any:
    """Return a search's grid with the stage's classes. It may not refer to columns."""
    if not isinstance(grid, Mapping):
        return [_coded_grid(each, search, all_classes, classes) for each in grid]
    coded = dict(grid)
    for key, choices in grid.items():
        path, _, name = key.rpartition("__")
        owner = search.estimator.get_params().get(path) if path else search.estimator
        if path in grid:  # The search also replaces that step.
            owner = grid[path][0]
        if not isinstance(choices, list | tuple) or not hasattr(owner, "get_params"):
            continue
        coded[key] = []
        for choice in choices:
            options = LibraryOptions(_library(owner), {name: choice}, None)
            coded[key].append(options.for_stage((), (), all_classes, classes).get(name, choice))
    return coded


def _nan_handling(step: Any) -> Literal["removed", "passed", "refused"]:
    if step is None or isinstance(step, str):
        return "removed" if step == "drop" else "passed"
    if isinstance(step, Pipeline):
        handlings = (_nan_handling(each) for _, each in step.steps)
        return next((each for each in handlings if each != "passed"), "passed")
    if isinstance(step, ColumnTransformer):
        found = {
            _nan_handling(each) for each in (step.remainder, *(t[1] for t in step.transformers))
        }
        return "refused" if "refused" in found else "passed" if "passed" in found else "removed"
    if isinstance(step, (SimpleImputer, KNNImputer, *_ENCODERS)) or hasattr(
        step, "initial_strategy"
    ):
        return "removed"
    allowed = hasattr(step, "__sklearn_tags__") and get_tags(step).input_tags.allow_nan
    return "passed" if allowed else "refused"


def _restrict_columns(columns: ColumnTransformer, present: Collection[str]) -> bool:
    """Cut a column transformer down to a stage's features, and say whether it reads any."""
    kept, unnamed, reads = [], set(present), False
    for label, transformer, selection in columns.transformers:
        if (names := selected_names(selection)) is not None:
            names = [name for name in names if name in present]
            unnamed.difference_update(names)
            selection = selection if isinstance(selection, str) and names else names
        kept.append((label, transformer, selection))
        reads |= names != [] and transformer != "drop"
    columns.transformers = kept
    return reads or (bool(unnamed) and columns.remainder != "drop")


def _allow_unseen(encoder: Any) -> None:
    """A late stage has few cases, so new ones often hold a category that it never met."""
    if isinstance(encoder, OneHotEncoder):
        if encoder.handle_unknown == "error":
            encoder.set_params(handle_unknown="ignore")
        return
    if encoder.handle_unknown == "error":
        encoder.set_params(handle_unknown="use_encoded_value", unknown_value=-1)
    if np.isnan(encoder.encoded_missing_value):
        encoder.set_params(encoded_missing_value=-1)


def _check_parameters(estimator: Any) -> None:
    """Find a bad parameter now, since scikit-learn would only once values had been paid for."""
    if hasattr(estimator, "_parameter_constraints") and not isinstance(estimator, type):
        try:
            getattr(estimator, "_validate_params", lambda: None)()
        except ValueError as error:
            raise SettingError(f"learner has a wrong parameter. {error}") from error
