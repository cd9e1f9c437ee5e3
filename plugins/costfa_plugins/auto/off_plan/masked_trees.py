"""Boosted trees on values that may be unknown, which add to given log-odds."""

from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from costfa.plugin import Floats, LearnContext, Mask, Saved, State
from costfa_plugins._numerics import cross_entropy, one_hot, softmax
from costfa_plugins.auto import tuning
from costfa_plugins.learners._booster_file import load_booster
from costfa_plugins.learners._ranks import RankTransform
from costfa_plugins.learners.boosted import by_class, common_settings

if TYPE_CHECKING:
    from xgboost import Booster


@attrs.frozen(eq=False)
class MaskedTrees:
    """The trees read each value, or NaN, and then the stage's log-probabilities."""

    transform: RankTransform
    booster: "Booster"

    def margins(self, values: Floats, start: Floats) -> Floats:
        """Return what to add to the log-probabilities ``start``."""
        inputs = _inputs(self.transform, values, start)
        predict = self.booster.inplace_predict
        return by_class(predict(inputs, predict_type="margin", validate_features=False))

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        return {**self.transform.export(), "booster": bytes(self.booster.save_raw("json"))}

    @classmethod
    def restore(cls, saved: Saved, width: int) -> "MaskedTrees":
        """Rebuild the trees from a model file."""
        transform, k = RankTransform.restore(saved), saved.n_classes
        saved.require(len(transform.fill) == width, "the trees do not match the stages")
        return cls(transform, load_booster(saved.get("booster", bytes), width + k, k))


def _inputs(transform: RankTransform, values: Floats, start: Floats) -> Any:
    return np.hstack([transform.apply(values), start.astype(np.float32)])


def fit_masked_trees(
    context: LearnContext, start: Floats, offset: Floats, held: Mask
) -> MaskedTrees | None:
    """Boost from the log-odds ``offset`` for as long as that helps the ``held`` cases."""
    import xgboost

    k, width = context.n_classes, len(context.columns)
    weights = np.asarray(context.weights)
    transform = attrs.evolve(RankTransform.fit(context), fill=np.full(width, np.nan))
    inputs, targets = _inputs(transform, context.values, start), one_hot(context.labels, k)
    kinds = ["q" if column.categories is None else "c" for column in context.columns] + ["q"] * k
    train, test = (
        xgboost.DMatrix(inputs[part], feature_types=kinds, enable_categorical=True, nthread=1)
        for part in (~held, held)
    )
    own_offset, own_targets, own_weights = offset[~held], targets.T[~held], weights[~held, None]

    # Given a base_margin instead, XGBoost 3.5 runs all the earlier trees again every round.
    def gradients(margins: Any, _: object) -> tuple[Floats, Floats]:
        proba = softmax((own_offset + by_class(margins)).T)
        slope, curvature = (proba - own_targets) * own_weights, proba * (1 - proba) * own_weights
        return (slope[:, 1], curvature[:, 1]) if k == 2 else (slope, curvature)

    def held_out_loss(margins: Floats) -> float:
        return cross_entropy((offset[held] + margins).T, targets[:, held], weights[held])[0]

    settings = common_settings(context) | tuning.MASKED_SETTINGS | {"base_score": 0.5}
    booster = xgboost.Booster(settings, [train, test])
    losses = [held_out_loss(np.zeros(k))]
    for number in range(tuning.MASKED_ROUNDS):
        booster.update(train, number, gradients)
        losses.append(held_out_loss(by_class(booster.predict(test, output_margin=True))))
        if number - np.argmin(losses) >= tuning.PATIENCE:
            break
    rounds = int(np.argmin(losses))
    if not rounds:
        return None
    booster = booster[:rounds]
    return MaskedTrees(transform.used_by(booster), booster)
