"""Gradient-boosted trees by LightGBM (Ke et al., 2017), saved in its own text format."""

from typing import Any, ClassVar

import attrs
import numpy as np

from costfa.plugin import Floats, LearnContext, Saved, State
from costfa_plugins import migrations
from costfa_plugins._checks import require_width
from costfa_plugins.learners._wrapped import Levels, Wrapped

_CATEGORICAL = (
    "categorical_feature",
    "categorical_features",
    "categorical_column",
    "cat_feature",
    "cat_column",
)
"""The names of an option that ``fit`` takes instead."""


@attrs.frozen(eq=False)
class LightGBMPredictor:
    """A booster."""

    booster: Any
    levels: Levels

    def predict_proba(self, values: Floats, /) -> Floats:
        require_width(values, self.booster.num_feature())
        if not len(values):
            return np.empty((0, max(self.booster.num_model_per_iteration(), 2)))
        proba = np.asarray(self.booster.predict(self.levels.apply(values), num_threads=1))
        return proba if proba.ndim == 2 else np.column_stack([1 - proba, proba])

    def export(self) -> State:
        return {"booster": self.booster.model_to_string().encode(), **self.levels.export()}


class LightGBM(Wrapped):
    """Takes the parameters of ``LGBMClassifier``, and splits on categories and blanks natively.

    It uses one thread by default. The model file holds the library's own format, so an option that
    is a function cannot be saved.
    """

    state_version: ClassVar[int] = 2
    state_migrations: ClassVar = migrations.LIGHTGBM
    library: ClassVar[str] = "lightgbm"
    classifier: ClassVar[str] = "LGBMClassifier"
    weights_key: ClassVar[str] = "class_weight"

    def fit(self, context: LearnContext, /) -> LightGBMPredictor:
        import lightgbm

        stage = self._stage_input(context)
        parameters = {k: v for k, v in stage.parameters.items() if k not in _CATEGORICAL}
        # Threads add gradients in an order of their own, which can turn a tied split.
        usual: dict[str, Any] = {"random_state": context.seed, "verbose": -1, "n_jobs": 1}
        model = lightgbm.LGBMClassifier(**usual | parameters)
        categorical = np.flatnonzero(stage.categorical).tolist()
        model.fit(stage.values, context.labels, stage.weights, categorical_feature=categorical)
        booster = lightgbm.Booster(model_str=model.booster_.model_to_string())
        return LightGBMPredictor(booster, stage.levels)

    @staticmethod
    def restore(saved: Saved) -> LightGBMPredictor:
        import lightgbm

        booster = lightgbm.Booster(model_str=saved.get("booster", bytes).decode())
        return LightGBMPredictor(booster, Levels.restore(saved, booster.num_feature()))
