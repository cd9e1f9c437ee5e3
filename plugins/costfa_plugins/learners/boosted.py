"""Gradient-boosted trees, by XGBoost (Chen and Guestrin, 2016)."""

from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np
from numpy.typing import NDArray

from costfa.plugin import Floats, LearnContext, Saved, State
from costfa_plugins import migrations
from costfa_plugins._checks import COUNT, NOT_NEGATIVE, POSITIVE, require_width
from costfa_plugins._numerics import case_weights, in_blocks, softmax
from costfa_plugins.learners._booster_file import load_booster
from costfa_plugins.learners._ranks import RankTransform

if TYPE_CHECKING:
    from xgboost import Booster, DMatrix

FEWEST_IN_SETS = 4
"""From this many categories on, a split parts them into two sets, and not one from the rest.

XGBoost's own default depends on its release.
"""
_FEW_CASES = 2000  # below it the default depth is 3, not 6: less overfitting, fewer interactions
_FRACTION = attrs.validators.and_(POSITIVE, attrs.validators.le(1))


@attrs.frozen(eq=False)
class XGBoostPredictor:
    """A booster, and the step that prepares its input."""

    transform: RankTransform
    booster: "Booster"
    n_classes: int

    def predict_proba(self, values: Floats, /) -> Floats:
        require_width(values, len(self.transform.fill))
        if not len(values):
            return np.empty((0, self.n_classes))
        return in_blocks(lambda block: softmax(self.margins(block).T), values, values.shape[1])

    def margins(self, values: Floats) -> Floats:
        """Return log-odds, cases by classes. 32-bit probabilities would round to exactly 1."""
        ranks, predict = self.transform.apply(values), self.booster.inplace_predict
        return by_class(predict(ranks, predict_type="margin", validate_features=False))

    def export(self) -> State:
        return {
            **self.transform.export(),
            "n_classes": self.n_classes,
            "booster": bytes(self.booster.save_raw("json")),
        }


@attrs.frozen
class XGBoost:
    """Boosted trees, which split on categories and missing values natively.

    If a feature had no missing values in training, one is read as its median or most common
    category. Each model uses one thread, so that ``n_jobs`` cannot change a split.

    Parameters
    ----------
    n_estimators : int, default 100
        Boosting rounds.
    learning_rate : float, default 0.1
    max_depth : int, optional
        By default 3 below 2,000 cases, and 6 from there on.
    min_child_weight : float, default 1
        The least sum of second derivatives in a leaf. A case adds at most a quarter.
    reg_lambda : float, default 1
        The ridge penalty on leaf values.
    subsample, colsample_bynode : float, default 1
        The share of cases drawn for each tree, and of features for each node.
    """

    state_version: ClassVar[int] = 3
    state_migrations: ClassVar = migrations.XGBOOST
    uses_weights: ClassVar[bool] = True

    n_estimators: int = attrs.field(default=100, validator=COUNT)
    learning_rate: float = attrs.field(default=0.1, validator=_FRACTION)
    max_depth: int | None = attrs.field(default=None, validator=attrs.validators.optional(COUNT))
    min_child_weight: float = attrs.field(default=1.0, validator=NOT_NEGATIVE)
    reg_lambda: float = attrs.field(default=1.0, validator=NOT_NEGATIVE)
    subsample: float = attrs.field(default=1.0, validator=_FRACTION)
    colsample_bynode: float = attrs.field(default=1.0, validator=_FRACTION)

    def fit(self, context: LearnContext, /) -> XGBoostPredictor:
        import xgboost

        transform = RankTransform.fit(context)
        k = context.n_classes
        settings = attrs.asdict(self)
        rounds = settings.pop("n_estimators")
        settings |= common_settings(context)
        settings["max_depth"] = self.max_depth or (3 if len(context.labels) < _FEW_CASES else 6)
        ranks = transform.apply(context.values)
        cases = as_matrix(context, ranks, label=context.labels, weight=case_weights(context))
        booster = xgboost.train(settings, cases, rounds)
        return XGBoostPredictor(transform.used_by(booster), booster, k)

    @staticmethod
    def restore(saved: Saved) -> XGBoostPredictor:
        transform = RankTransform.restore(saved)
        k = saved.get("n_classes", int)
        booster = load_booster(saved.get("booster", bytes), len(transform.fill), k)
        return XGBoostPredictor(transform, booster, k)


def common_settings(context: LearnContext) -> dict[str, Any]:
    """Return the settings that every booster here has."""
    k = context.n_classes
    return {
        "objective": "binary:logistic" if k == 2 else "multi:softprob",
        "num_class": 0 if k == 2 else k,
        "tree_method": "hist",
        "max_cat_to_onehot": FEWEST_IN_SETS,
        "seed": context.seed % 2**31,
        # Threads add gradients in an order of their own, which can turn a tied split.
        "nthread": 1,
    }


def as_matrix(context: LearnContext, values: NDArray[np.float32], **about: Any) -> "DMatrix":
    """Return transformed values of a context's features as XGBoost takes them."""
    import xgboost

    kinds = ["q" if column.categories is None else "c" for column in context.columns]
    return xgboost.DMatrix(values, feature_types=kinds, enable_categorical=True, nthread=1, **about)


def by_class(margins: NDArray[Any]) -> Floats:
    """Give XGBoost's margins a column for each class; it has only one for two."""
    if margins.ndim == 2:
        return margins.astype(np.float64)
    both = np.zeros((len(margins), 2))
    both[:, 1] = margins
    return both
