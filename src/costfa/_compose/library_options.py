"""Another library's options, checked once and then rewritten for each stage."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from costfa._base.messages import listing, near_miss
from costfa._compose.class_options import Classes
from costfa._compose.column_options import Features
from costfa._compose.known_options import CATEGORICAL, LIBRARIES, MONOTONE, UNKNOWN
from costfa.errors import SettingError

_BOOSTERS = ("lightgbm", "xgboost", "catboost")
_MULTICLASS = ("multi", "softmax", "ova", "ovr")
_TWO_CLASSES_ONLY = ("scale_pos_weight", "pos_bagging_fraction", "neg_bagging_fraction")


class LibraryOptions:
    """The options of one estimator of scikit-learn, LightGBM, XGBoost or CatBoost.

    A stage has only some of the features and classes, in an order of its own. This follows each
    option that refers to them, and raises :class:`SettingError` for one that cannot be followed,
    is misspelt, or would be ignored.

    Parameters
    ----------
    library : str
        The name of its package.
    options : mapping
    features : sequence of str or None
        All the features, in the order that positions count. None if an earlier step has changed
        the columns, so that no option can refer to them.
    other_order : sequence of str
        Another order that the user may have counted by. A position must mean the same in both.

    Attributes
    ----------
    categorical : set of str
        The features that the options call categorical.

    Notes
    -----
    Features are given by name, or by position in ``feature_names_in_``. These options are followed,
    also after a scaler or an imputer, and inside a search, a calibrator or a vote:

    - LightGBM, with their aliases: ``monotone_constraints``, ``interaction_constraints``,
      ``categorical_feature``, ``feature_contri``, ``max_bin_by_feature``,
      ``cegb_penalty_feature_lazy``, ``cegb_penalty_feature_coupled``, ``class_weight``,
      ``num_class``.
    - CatBoost: ``monotone_constraints``, ``cat_features``, ``ignored_features``,
      ``feature_weights``, ``first_feature_use_penalties``, ``per_object_feature_penalties``,
      ``class_weights``, ``class_names``, ``classes_count``.
    - XGBoost: ``monotone_constraints``, ``interaction_constraints``, ``feature_types``,
      ``feature_weights``, ``num_class``.
    - scikit-learn: ``monotonic_cst``, ``interaction_cst``, ``categorical_features``, an encoder's
      ``categories``, ``drop`` and ``n_bins``, a ``ColumnTransformer``'s names, ``class_weight``,
      ``priors``, ``class_prior``, and a scorer's ``pos_label``.

    These are errors:

    - An ambiguous position: after an ignored column, or where X and the price list differ in order.
    - An option for columns after a step that changes them, such as PCA, or in a search's grid.
    - Forced splits, ``per_float_feature_quantization``, and early stopping on a validation set.
    - A monotone constraint on categories. With over two classes, any monotone constraint or
      ``scale_pos_weight``.
    - A ``FrozenEstimator``, or a classifier with its own threshold.
    """

    def __init__(
        self,
        library: str,
        options: Mapping[str, Any],
        features: Sequence[str] | None,
        other_order: Sequence[str] = (),
    ) -> None:
        self._library, self._known = library, LIBRARIES.get(library, UNKNOWN)
        self._given = {key: _plain(value) for key, value in options.items() if value is not None}
        self._main_names = {key: self._main_name(key) for key in self._given}
        self._by_name: dict[str, Any] = {}
        self.categorical = set[str]()
        for key, value in self._given.items():
            main = self._main_names[key]
            if main in self._known.refused and self._is_in_force(main, value):
                reason = self._known.refused[main]
                raise SettingError(f"The learner's {key} cannot be used. {reason} Leave it out.")
            if main in self._known.columns and self._lists_columns(value):
                self._read(key, None if features is None else Features(features, other_order))

    def for_stage(
        self,
        inputs: Sequence[str],
        categories: Collection[str],
        all_classes: Sequence[str],
        classes: Sequence[str],
    ) -> dict[str, Any]:
        """Return the options that a stage needs in place of the given ones.

        Parameters
        ----------
        inputs : sequence of str
            The feature behind each column that the estimator will be given.
        categories : collection of str
            The features whose values are categories.
        all_classes, classes : sequence of str
            The names of all the classes, and of those that the stage's codes stand for.

        Returns
        -------
        dict
        """
        self._check_direction({*categories, *self.categorical}, len(all_classes))
        changes = self._class_options(Classes(all_classes, classes))
        for key, by_name in self._by_name.items():
            kind: Any = self._known.columns[self._main_names[key]]
            changes[key] = kind.for_stage(by_name, inputs)
        if self._library == "xgboost":  # Its lists would be read as names.
            if "monotone_constraints" in changes:
                changes["monotone_constraints"] = tuple(changes["monotone_constraints"])
            if "interaction_constraints" in changes:
                changes["interaction_constraints"] = json.dumps(changes["interaction_constraints"])
        if self._library == "lightgbm" and changes.get("interaction_constraints") == []:
            # No column here may be used, but LightGBM reads an empty list as no constraint.
            changes["feature_contri"] = [0.0] * len(inputs)
        return changes

    def _main_name(self, key: str) -> str:
        names = self._known.aliases()
        if names and key not in names:
            raise SettingError(
                f"The learner's option {key!r} is not one of {self._library}'s. "
                f"{near_miss(key, names)}Correct it, or leave it out."
            )
        return names.get(key, key)

    def _is_in_force(self, main: str, value: Any) -> bool:
        if self._library not in _BOOSTERS:
            values = value.values() if isinstance(value, Mapping) else [value]
            is_list = any(self._lists_columns(_plain(each)) for each in values)
            return is_list or (main != "metric_params" and self._lists_columns(value))
        if self._library == "catboost" and self._given.get("eval_fraction"):
            return bool(value) and not main.startswith(("od_", "early_stopping", "use_best"))
        return bool(value)

    def _lists_columns(self, value: Any) -> bool:
        if isinstance(value, str):
            return self._library in _BOOSTERS and value.strip("()[] ") not in ("", "auto")
        return isinstance(value, Collection) and len(value) > 0

    def _read(self, key: str, features: Features | None) -> None:
        if features is None:
            raise SettingError(
                f"The learner's {key} refers to columns that an earlier step or a search changes, "
                "so it cannot follow them into each stage. Set it on an estimator that gets the "
                "features as they are, or leave it out."
            )
        main = self._main_names[key]
        by_name: Any = self._known.columns[main].read(key, self._given[key], features)
        self._by_name[key] = by_name
        if main in CATEGORICAL:
            self.categorical.update(by_name)
        elif main == "feature_types":
            self.categorical.update(name for name, kind in by_name.items() if kind == "c")

    def _check_direction(self, categories: Collection[str], n_classes: int) -> None:
        """Refuse an option that needs a positive class, or ordered values, where there are none."""
        for key, main in self._main_names.items():
            bound = []
            if main in MONOTONE:
                bound = [name for name, sign in self._by_name.get(key, {}).items() if sign]
            if n_classes > 2 and (bound or (main in _TWO_CLASSES_ONLY and self._given[key] != 1)):
                raise SettingError(
                    f"The learner's {key} needs a positive class, but there are {n_classes} "
                    "classes. Leave it out."
                )
            if unordered := [name for name in bound if name in categories]:
                raise SettingError(
                    f"The learner's {key} constrains {listing(unordered)}, whose categories have "
                    "no order. Give that feature 0, or code it as numbers."
                )

    def _class_options(self, classes: Classes) -> dict[str, Any]:
        changes: dict[str, Any] = {}
        for key, value in self._given.items():
            main = self._main_names[key]
            if main == "class_weights" and isinstance(value, list | tuple):
                labels = self._given.get("class_names", classes.names)
                _check_one_each(key, value, classes)
                changes[key] = classes.weights(key, dict(zip(labels, value, strict=False)))
            elif main in ("class_weight", "class_weights") and isinstance(value, Mapping):
                changes[key] = classes.weights(key, value)
            elif main == "sampling_strategy" and isinstance(value, Mapping):
                changes[key] = classes.by_code(key, value)
            elif main == "sampling_strategy" and isinstance(value, list):
                changes[key] = classes.codes(key, value)
            elif main in ("priors", "class_prior") and isinstance(value, list | tuple):
                changes[key] = classes.priors(value)
            elif main == "class_names":
                _check_one_each(key, {classes.find(key, label) for label in value}, classes)
                changes[key] = classes.codes(key, value)
            elif main == "scoring" and isinstance(value, Mapping):
                changes[key] = {name: classes.scorer(each) for name, each in value.items()}
            elif main == "scoring":
                changes[key] = classes.scorer(value)
            elif main == "classes_count" or (main == "num_class" and value > 2):
                changes[key] = len(classes.present)
        return changes | self._objective(classes)

    def _objective(self, classes: Classes) -> dict[str, Any]:
        """State the number of classes, which the libraries work out only where it is over two."""
        if self._library not in ("lightgbm", "xgboost"):
            return {}
        keys = {main: key for key, main in self._main_names.items()}
        objective = str(self._given.get(keys.get("objective", "objective")))
        if objective.startswith(_MULTICLASS):
            return {keys.get("num_class", "num_class"): len(classes.present)}
        if "num_class" in keys and len(classes.present) == 2:
            return {keys["num_class"]: 1}
        return {}


def _check_one_each(key: str, values: Collection[Any], classes: Classes) -> None:
    if len(values) != len(classes.names):
        raise SettingError(
            f"The learner's {key} covers {len(values)} classes, but there are "
            f"{len(classes.names)}: {listing(classes.names)}. Give one value for each."
        )


def _plain(value: Any) -> Any:
    """Turn an array, or a pandas index, into a list."""
    is_array = hasattr(value, "tolist") and not isinstance(value, type) and np.ndim(value) > 0
    return value.tolist() if is_array else value
