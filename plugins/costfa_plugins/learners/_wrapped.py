"""What the learners share that wrap another library's scikit-learn classifier."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from costfa.plugin import Column, Floats, LearnContext, LibraryOptions, Mask, Saved, State
from costfa_plugins._checks import finite
from costfa_plugins._numerics import case_weights


@attrs.frozen(eq=False)
class Levels:
    """The values of the numeric columns that a learner's options call categorical, by position."""

    values: dict[int, Floats]

    def apply(self, values: Floats) -> Floats:
        """Replace those columns by codes. A value that training never met becomes a blank."""
        coded = values.copy() if self.values else values
        for at, levels in self.values.items():
            known = np.isin(values[:, at], levels)
            coded[:, at] = np.where(known, np.searchsorted(levels, values[:, at]), np.nan)
        return coded

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        return {"levels": [{"column": at, "values": each} for at, each in self.values.items()]}

    @classmethod
    def restore(cls, saved: Saved, width: int) -> "Levels":
        """Rebuild the levels from a model file."""
        return cls(
            {
                int(each.indices("column", [], width)): finite(each, "values", [None])
                for each in saved.each("levels")
            }
        )


@attrs.frozen(eq=False)
class StageInput:
    """What the library is given for one stage."""

    parameters: dict[str, Any]
    values: Floats
    weights: Floats
    categorical: Mask
    levels: Levels


class Wrapped:
    """Takes the classifier's own parameters as its options."""

    uses_weights: ClassVar[bool] = True
    library: ClassVar[str]
    classifier: ClassVar[str]
    weights_key: ClassVar[str]

    def __init__(self, **parameters: Any) -> None:
        self._parameters = parameters

    @classmethod
    def options_for(cls, estimator: Any) -> dict[str, Any] | None:
        """Return the options that stand for a user's classifier, if a model file can hold them."""
        if type(estimator).__name__ != cls.classifier:
            return None
        try:
            text = json.dumps(estimator.get_params(), default=_plain, allow_nan=False)
        except (TypeError, ValueError):
            return None
        return {key: value for key, value in json.loads(text).items() if value is not None}

    def check_options(
        self, columns: Sequence[Column], classes: Sequence[str], other_order: Sequence[str], /
    ) -> None:
        """Refuse an option that is misspelt, or that cannot be followed into a stage."""
        names = [column.name for column in columns]
        options = LibraryOptions(self.library, self._parameters, names, other_order)
        options.for_stage(names, _categories(columns), classes, classes)

    def _stage_input(self, context: LearnContext) -> StageInput:
        """Rewrite the options for a stage, and move weights by class into the cases' weights."""
        names, categories = [each.name for each in context.columns], _categories(context.columns)
        options = LibraryOptions(self.library, self._parameters, context.all_features)
        changes = options.for_stage(names, categories, context.all_classes, context.classes)
        parameters, weights = self._parameters | changes, case_weights(context)
        if isinstance(parameters.get(self.weights_key), Mapping):
            by_code = parameters.pop(self.weights_key)
            weights = weights * np.array(list(by_code.values()))[context.labels]
        levels = Levels(
            {
                at: np.unique(column[~np.isnan(column)])
                for at, column in enumerate(context.values.T)
                if names[at] in options.categorical and names[at] not in categories
            }
        )
        categorical = np.array(
            [name in categories or name in options.categorical for name in names]
        )
        return StageInput(parameters, levels.apply(context.values), weights, categorical, levels)


def _categories(columns: Sequence[Column]) -> set[str]:
    return {column.name for column in columns if column.categories is not None}


def _plain(value: Any) -> object:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Collection):
        return list(value)
    raise TypeError(value)
