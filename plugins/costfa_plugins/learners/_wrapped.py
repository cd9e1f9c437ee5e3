"""What the learners share that wrap another library's scikit-learn classifier."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from costfa.errors import SettingError
from costfa.plugin import Floats, LearnContext
from costfa_plugins._numerics import case_weights


class Wrapped:
    """Takes the classifier's own parameters as its options."""

    uses_weights: ClassVar[bool] = True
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

    def check_names(self, features: Collection[str], classes: Sequence[str], /) -> None:
        """Refuse a class weight for an unknown class."""
        given = self._parameters.get(self.weights_key)
        for key in given if isinstance(given, Mapping) else ():
            if not any(_alike(key, name) for name in classes):
                raise SettingError(
                    f"The learner's {self.weights_key} names {key!r}, which is not a class. "
                    f"Choose from {', '.join(classes)}."
                )

    def _settings(self, context: LearnContext) -> tuple[dict[str, Any], Floats]:
        """Return the parameters and the cases' weights, into which weights by class are moved."""
        parameters, weights = dict(self._parameters), case_weights(context)
        if isinstance(given := parameters.get(self.weights_key), Mapping):
            del parameters[self.weights_key]
            by_class = [
                next((weight for key, weight in given.items() if _alike(key, name)), 1)
                for name in context.classes
            ]
            weights = weights * np.array(by_class)[context.labels]
        return parameters, weights


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(value)


def _alike(key: object, name: str) -> bool:
    """As in Python, 1, 1.0 and True are one key. JSON has made each of them text."""
    first, second = (str(each).removesuffix(".0") for each in (key, name))
    flags = {"true": "1", "false": "0"}
    return flags.get(first.lower(), first) == flags.get(second.lower(), second)
