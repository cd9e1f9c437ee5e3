"""Gradient-boosted trees by CatBoost (Prokhorenkova et al., 2018), saved in its own format."""

import tempfile
from pathlib import Path
from typing import Any, ClassVar

import attrs
import numpy as np

from costfa.plugin import Floats, LearnContext, Mask, Saved, State
from costfa_plugins._checks import finite, require_width
from costfa_plugins.learners._wrapped import Wrapped

_ROUNDS = {"iterations", "n_estimators", "num_boost_round", "num_trees"}
_USUAL_ROUNDS = 200
"""CatBoost's own 1,000 are too slow for the many models of a search. It adapts its rate."""


@attrs.frozen(eq=False)
class CatBoostPredictor:
    """A model, or the classes' shares if no feature varied."""

    model: Any
    categorical: Mask
    prior: Floats

    def predict_proba(self, values: Floats, /) -> Floats:
        require_width(values, len(self.categorical))
        if self.model is None or not len(values):
            return np.tile(self.prior, (len(values), 1))
        table = _table(values, self.categorical)
        return np.asarray(self.model.predict_proba(table, thread_count=1))

    def export(self) -> State:
        content = None
        if self.model is not None:
            with tempfile.TemporaryDirectory() as folder:
                self.model.save_model(str(path := Path(folder, "model.cbm")))
                content = path.read_bytes()
        return {"model": content, "categorical": self.categorical, "prior": self.prior}


class CatBoost(Wrapped):
    """Takes the parameters of ``CatBoostClassifier``, and encodes categories natively."""

    classifier: ClassVar[str] = "CatBoostClassifier"
    weights_key: ClassVar[str] = "class_weights"

    def fit(self, context: LearnContext, /) -> CatBoostPredictor:
        import catboost

        parameters, weights = self._settings(context)
        categorical = np.array([each.categories is not None for each in context.columns])
        prior = np.bincount(context.labels, weights) / weights.sum()
        table = _table(context.values, categorical)
        if all(len(np.unique(column)) == 1 for column in _narrowed(context.values).T):
            return CatBoostPredictor(None, categorical, prior)
        usual: dict[str, Any] = {"thread_count": 1, "allow_writing_files": False}
        if not parameters.keys() & _ROUNDS:
            usual["iterations"] = _USUAL_ROUNDS
        if "random_state" not in parameters:
            usual["random_seed"] = context.seed
        for key in ("verbose", "silent", "verbose_eval", "cat_features"):
            parameters.pop(key, None)
        model = catboost.CatBoostClassifier(**usual | parameters | {"logging_level": "Silent"})
        columns = np.flatnonzero(categorical).tolist()
        model.fit(table, context.labels, cat_features=columns, sample_weight=weights)
        return CatBoostPredictor(model, categorical, prior)

    @staticmethod
    def restore(saved: Saved) -> CatBoostPredictor:
        import catboost

        model, prior = None, finite(saved, "prior", [None], most=1)
        if saved.has("model"):
            model = catboost.CatBoostClassifier().load_model(blob=saved.get("model", bytes))
        return CatBoostPredictor(model, saved.mask("categorical", [None]), prior)


def _narrowed(values: Floats) -> Floats:
    return np.asarray(values.clip(-1e37, 1e37).astype(np.float32))


def _table(values: Floats, categorical: Mask) -> Any:
    """Return the values as CatBoost takes them: a category as a whole number, with -1 for blank."""
    if not categorical.any():
        return _narrowed(values)
    table = _narrowed(values).astype(object)
    table[:, categorical] = np.nan_to_num(values[:, categorical], nan=-1).astype(np.int64)
    return table
