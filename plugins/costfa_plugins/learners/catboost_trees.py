"""Gradient-boosted trees by CatBoost (Prokhorenkova et al., 2018), saved in its own format."""

import tempfile
from pathlib import Path
from typing import Any, ClassVar

import attrs
import numpy as np

from costfa.plugin import Floats, Indices, LearnContext, Mask, Saved, State
from costfa_plugins import migrations
from costfa_plugins._checks import finite, require_width
from costfa_plugins.learners._wrapped import Levels, Wrapped

_ROUNDS = {"iterations", "n_estimators", "num_boost_round", "num_trees"}
_USUAL_ROUNDS = 200
"""CatBoost's own 1,000 are too slow for the many models of a search. It adapts its rate."""


@attrs.frozen(eq=False)
class CatBoostPredictor:
    """A model, or the classes' shares if no feature varied. ``order`` has each class's column."""

    model: Any
    categorical: Mask
    prior: Floats
    levels: Levels
    order: Indices

    def predict_proba(self, values: Floats, /) -> Floats:
        require_width(values, len(self.categorical))
        if self.model is None or not len(values):
            return np.tile(self.prior, (len(values), 1))
        table = _table(self.levels.apply(values), self.categorical)
        return np.asarray(self.model.predict_proba(table, thread_count=1))[:, self.order]

    def export(self) -> State:
        content = None
        if self.model is not None:
            with tempfile.TemporaryDirectory() as folder:
                self.model.save_model(str(path := Path(folder, "model.cbm")))
                content = path.read_bytes()
        state = {"model": content, "categorical": self.categorical, "prior": self.prior}
        return {**state, "order": self.order, **self.levels.export()}


class CatBoost(Wrapped):
    """Takes the parameters of ``CatBoostClassifier``, and encodes categories natively.

    It uses one thread and 200 rounds by default. The model file holds the library's own format, so
    an option that is a function cannot be saved.
    """

    state_version: ClassVar[int] = 2
    state_migrations: ClassVar = migrations.CATBOOST
    library: ClassVar[str] = "catboost"
    classifier: ClassVar[str] = "CatBoostClassifier"
    weights_key: ClassVar[str] = "class_weights"

    def fit(self, context: LearnContext, /) -> CatBoostPredictor:
        import catboost

        stage = self._stage_input(context)
        parameters, categorical = stage.parameters, stage.categorical
        # CatBoost's positive class is the second of class_names, so the labels take that order.
        order = np.argsort(parameters.pop("class_names", np.arange(context.n_classes)))
        prior = np.bincount(context.labels, stage.weights) / stage.weights.sum()
        read = np.delete(_narrowed(stage.values), parameters.get("ignored_features") or [], axis=1)
        if all(len(np.unique(column)) == 1 for column in read.T):
            return CatBoostPredictor(None, categorical, prior, stage.levels, order)
        usual: dict[str, Any] = {"thread_count": 1, "allow_writing_files": False}
        if not parameters.keys() & _ROUNDS:
            usual["iterations"] = _USUAL_ROUNDS
        if "random_state" not in parameters:
            usual["random_seed"] = context.seed
        for key in ("verbose", "silent", "verbose_eval", "cat_features"):
            parameters.pop(key, None)
        model = catboost.CatBoostClassifier(**usual | parameters | {"logging_level": "Silent"})
        columns = np.flatnonzero(categorical).tolist()
        table, labels = _table(stage.values, categorical), order[context.labels]
        model.fit(table, labels, cat_features=columns, sample_weight=stage.weights)
        return CatBoostPredictor(model, categorical, prior, stage.levels, order)

    @staticmethod
    def restore(saved: Saved) -> CatBoostPredictor:
        import catboost

        model, prior = None, finite(saved, "prior", [None], most=1)
        if saved.has("model"):
            model = catboost.CatBoostClassifier().load_model(blob=saved.get("model", bytes))
        categorical = saved.mask("categorical", [None])
        levels = Levels.restore(saved, len(categorical))
        order = saved.indices("order", [len(prior)], len(prior))
        return CatBoostPredictor(model, categorical, prior, levels, order)


def _narrowed(values: Floats) -> Floats:
    return np.asarray(values.clip(-1e37, 1e37).astype(np.float32))


def _table(values: Floats, categorical: Mask) -> Any:
    """Return the values as CatBoost takes them: a category as a whole number, with -1 for blank."""
    if not categorical.any():
        return _narrowed(values)
    table = _narrowed(values).astype(object)
    table[:, categorical] = np.nan_to_num(values[:, categorical], nan=-1).astype(np.int64)
    return table
