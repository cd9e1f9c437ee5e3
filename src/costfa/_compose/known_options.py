"""What the options of scikit-learn, LightGBM, XGBoost and CatBoost are, and what they refer to."""

import inspect
import json
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

import attrs

from costfa._compose.column_options import ColumnOption, Columns, Groups, PerColumn

BY_POSITION = "It depends on columns in a way that cannot follow them into each stage."
_NO_VALIDATION = "Early stopping needs a validation set, and a stage has none."
_FILES_ONLY = "LightGBM reads it only for a file, and would ignore it here."
_NOT_TEXT = "costfa gives a learner numbers and categories only."


@attrs.frozen
class Library:
    """One library's options, by their main names.

    Attributes
    ----------
    columns : mapping
        The options that refer to columns.
    refused : mapping
        The options that cannot work here, each with the reason.
    aliases : callable
        Returns the main name for every valid name. It is empty if the library checks names itself.
    """

    columns: Mapping[str, ColumnOption] = attrs.field(factory=dict)
    refused: Mapping[str, str] = attrs.field(factory=dict)
    aliases: Callable[[], Mapping[str, str]] = dict


@cache
def _lightgbm_names() -> dict[str, str]:
    from lightgbm.basic import _ConfigAliases

    listed = _ConfigAliases._get_all_param_aliases()
    names = {alias: main for main, aliases in listed.items() for alias in aliases}
    return names | {name: name for name in ("class_weight", "importance_type")}


@cache
def _catboost_names() -> dict[str, str]:
    import catboost

    names = [*inspect.signature(catboost.CatBoostClassifier).parameters, "verbose_eval"]
    return {name: name for name in names}


@cache
def _xgboost_names() -> dict[str, str]:
    """XGBoost lists its native parameters only in a booster's configuration."""
    import xgboost

    names = {*xgboost.XGBClassifier().get_params(), "use_label_encoder", "top_k"}
    for booster in ("dart", "gblinear"):
        settings = {"booster": booster, "num_feature": 1, "verbosity": 0}
        names.update(_keys(json.loads(xgboost.Booster(settings).save_config())))
    return {name: name for name in sorted(names)}


def _keys(content: Any) -> Iterator[str]:
    if isinstance(content, dict):
        yield from content
        content = list(content.values())
    if isinstance(content, list):
        for each in content:
            yield from _keys(each)


LIBRARIES = {
    "lightgbm": Library(
        columns={
            "monotone_constraints": PerColumn(0),
            "interaction_constraints": Groups("unused"),
            "categorical_feature": Columns(),
            "feature_contri": PerColumn(1.0),
            "max_bin_by_feature": PerColumn(),
            "cegb_penalty_feature_lazy": PerColumn(0.0),
            "cegb_penalty_feature_coupled": PerColumn(0.0),
        },
        refused={
            "early_stopping_round": _NO_VALIDATION,
            "forcedsplits_filename": BY_POSITION,
            "forcedbins_filename": BY_POSITION,
            "ignore_column": f"{_FILES_ONLY} The schema's 'ignore' leaves a column out.",
            "weight_column": f"{_FILES_ONLY} fit takes a sample_weight.",
            "group_column": _FILES_ONLY,
            "label_column": _FILES_ONLY,
        },
        aliases=_lightgbm_names,
    ),
    "xgboost": Library(
        columns={
            "monotone_constraints": PerColumn(0, may_be_short=True),
            "interaction_constraints": Groups("alone"),
            "feature_types": PerColumn("q"),
            "feature_weights": PerColumn(1.0),
        },
        refused={"early_stopping_rounds": _NO_VALIDATION},
        aliases=_xgboost_names,
    ),
    "catboost": Library(
        columns={
            "monotone_constraints": PerColumn(0, may_be_short=True),
            "cat_features": Columns(),
            "ignored_features": Columns(),
            "feature_weights": PerColumn(1.0, may_be_short=True),
            "first_feature_use_penalties": PerColumn(0.0, may_be_short=True),
            "per_object_feature_penalties": PerColumn(0.0, may_be_short=True),
        },
        refused={
            **dict.fromkeys(
                ("early_stopping_rounds", "od_type", "od_wait", "od_pval", "use_best_model"),
                f"{_NO_VALIDATION} With eval_fraction, CatBoost holds one out itself.",
            ),
            "per_float_feature_quantization": BY_POSITION,
            "per_feature_ctr": BY_POSITION,
            "input_borders": BY_POSITION,
            "fixed_binary_splits": BY_POSITION,
            "text_features": _NOT_TEXT,
            "embedding_features": _NOT_TEXT,
            "target_border": "Make the classes from the target before fitting.",
        },
        aliases=_catboost_names,
    ),
    "sklearn": Library(
        columns={
            "monotonic_cst": PerColumn(0),
            "interaction_cst": Groups("together"),
            "categorical_features": Columns(),
            **dict.fromkeys(("categories", "drop", "n_bins", "min_categories"), PerColumn()),
        },
        refused=dict.fromkeys(("knots", "length_scale", "metric_params"), BY_POSITION),
    ),
}
LIBRARIES["imblearn"] = LIBRARIES["sklearn"]

MONOTONE = ("monotone_constraints", "monotonic_cst")
CATEGORICAL = ("categorical_feature", "categorical_features", "cat_features")

UNKNOWN = Library(
    refused=dict.fromkeys(
        (*MONOTONE, *CATEGORICAL, "interaction_constraints", "cols", "columns", "variables"),
        BY_POSITION,
    )
)
"""Any other library, whose forms of these options are not known."""
