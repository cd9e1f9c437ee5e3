"""The feature selector."""

from collections.abc import Mapping
from typing import Any, Self

import narwhals as nw
import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from costfa._base.arrays import Cells, Mask
from costfa._base.messages import listing, warn
from costfa._buying.records import Purchases
from costfa._cascade.prefix_search import PrefixSearch, search_prefixes
from costfa._cascade.subset import SubsetMethod
from costfa._contracts.policy import TrainContext
from costfa._data.names import match_names
from costfa._data.table import Table, as_table
from costfa._estimators.preparation import Setup
from costfa._estimators.readings import worse_accuracy
from costfa._estimators.settings import snapshot, warn_of_changes
from costfa._estimators.training import run_training
from costfa._records.grouping import HIDDEN_COPIES
from costfa._records.log import refuse_log
from costfa._stats.estimates import Estimate
from costfa._stats.metrics import stated_accuracy
from costfa._stats.optimism import Selection
from costfa.errors import DataError, SettingError


class CostAwareSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps a cheap, informative subset of the features: the one ``fixed-subset`` would buy.

    With neither ``budget`` nor ``error_cost``, that is the shortest prefix of the ranking whose
    cross-validated error is within one standard error of the lowest.

    Parameters
    ----------
    prices : path, dict, PriceList or None
        What each feature costs. None is 1 each.
    orderer : part or list of str
        What ranks the features.
    budget : float, optional
        The most that the subset may cost a case. Alone, it keeps all that fits.
    error_cost : float or dict, optional
        What a mistake costs. Keeps the prefix of least price plus cross-validated error cost.
    learner : part or scikit-learn classifier, optional
        What is cross-validated. The default is ``xgboost``.
    schema, cost_model, max_cost, max_rounds, max_wait, train_budget, random_state, n_jobs
        As for :class:`CostAwareClassifier`.

    Attributes
    ----------
    feature_names_in_ : ndarray of str
        X's columns, less any that the schema ignores, then the priced ones that only a source has.
    n_features_in_ : int
    ranking_ : ndarray of int
        1 is best, and there are no ties. Features that do not fit the budget or the hard limits
        follow those that do, so the subset is always the top of the ranking.
    importances_ : ndarray
        NaN where the orderer gives none.
    running_cost_, cv_accuracy_ : ndarray
        For each feature, the price and the accuracy of it together with all those ranked above
        it. An accuracy that was not measured is NaN.
    cv_accuracy_low_, cv_accuracy_high_ : ndarray
        A 95% interval for the accuracy on new cases, which allows for the choice of features.
    training_bill_ : Bill
    """

    def __init__(
        self,
        prices: Any = None,
        *,
        orderer: Any = "fcs-rf",
        budget: float | None = None,
        error_cost: float | Mapping[Any, Any] | None = None,
        learner: Any = None,
        schema: Mapping[str, Any] | None = None,
        cost_model: Any = None,
        max_cost: float | None = None,
        max_rounds: int | None = None,
        train_budget: float | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
        max_wait: float | None = None,
    ) -> None:
        self.prices = prices
        self.orderer = orderer
        self.budget = budget
        self.error_cost = error_cost
        self.learner = learner
        self.schema = schema
        self.cost_model = cost_model
        self.max_cost = max_cost
        self.max_rounds = max_rounds
        self.max_wait = max_wait
        self.train_budget = train_budget
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        source: Any = None,
        ids: Any = None,
        resume: Purchases | None = None,
        groups: Any = None,
    ) -> Self:
        """Rank the features, and choose the subset.

        Parameters
        ----------
        X, y, source, ids, resume, groups
            As for :meth:`CostAwareClassifier.fit`.

        Returns
        -------
        self
        """
        refuse_log(X, "The selector")
        settings = self.get_params(deep=False)
        arguments = settings, X, y, source, ids, resume, _check_terms
        run_training(_search, self._set_fitted, *arguments, groups=groups)
        return self

    def transform(self, X: Any) -> Any:
        """Return the chosen columns, as an array or as a frame of X's own library.

        Parameters
        ----------
        X : frame or array
            A frame is matched by name, and needs only the chosen columns.
        """
        chosen, table = list(self.get_feature_names_out()), as_table(X)
        warn_of_changes(self, self._settings)
        names = table.names if table.named and self._named else self._names_by_position(table)
        names = tuple(match_names(names, self.feature_names_in_))
        absent = [name for name in chosen if name not in names]
        if absent:
            raise DataError(f"X lacks the column {listing(absent)}, which was selected. Add it.")
        at = [names.index(name) for name in chosen]
        # set_output relabels a frame of the library that it asks for, but converts no other.
        wanted = getattr(self, "_sklearn_output_config", {}).get("transform")
        wanted = wanted or get_config()["transform_output"]
        if wanted not in ("default", table.library) and isinstance(X, Table):
            columns = {name: X[X.names[j]].tolist() for name, j in zip(chosen, at, strict=True)}
            return nw.from_dict(columns, backend=wanted).to_native()
        if isinstance(X, Table):
            return X.drop(*(name for j, name in enumerate(X.names) if j not in at))
        if table.library == "pandas":
            return X.iloc[:, at]
        if table.library is not None:
            frame = nw.from_native(X, eager_only=True).select(table.names[j] for j in at)
            convert = {"pandas": frame.to_pandas, "polars": frame.to_polars}
            return convert.get(wanted, frame.to_native)()
        array = np.asarray(X)
        return (array if array.dtype.kind in "fiub" else np.asarray(X, object))[:, at]

    def get_feature_names_out(self, input_features: Any = None) -> Cells:
        """Return the names of the chosen columns."""
        support = self.get_support()
        if input_features is None:
            return np.asarray(self.feature_names_in_[support])
        given = np.asarray(input_features, object)
        own = self._given_columns if len(given) == len(self._given_columns) else self._all_columns
        if len(given) != len(own):
            raise DataError(f"input_features should have length equal to {len(own)}.")
        if self._named and tuple(given) != own:
            raise DataError("input_features is not equal to feature_names_in_.")
        renamed = dict(zip(own, given, strict=True))
        return np.array([renamed.get(n, n) for n in self.feature_names_in_[support]], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _all_columns(self) -> tuple[str, ...]:
        return tuple(self.feature_names_in_)

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self._support.copy()

    def _names_by_position(self, table: Table) -> tuple[str, ...]:
        if table.named and set(self._all_columns) <= set(table.names):
            return table.names
        for names in (self._all_columns, self._given_columns):
            if len(names) == len(table.names):
                return names
        raise DataError(
            f"X has {len(table.names)} features, but CostAwareSelector is expecting "
            f"{self.n_features_in_} features as input: {listing(self._all_columns)}."
        )

    def _set_fitted(self, setup: Setup, found: PrefixSearch) -> None:
        gate = setup.gate
        d = len(gate.names)
        unranked = set(range(d)).difference(found.ranking)
        order = [*found.ranking, *sorted(unranked, key=lambda j: (gate.tariff.list_prices[j], j))]
        by_size = {}
        if setup.sampling.has_hidden_copies:
            warn(HIDDEN_COPIES)
        else:
            by_size = _accuracies(setup.context, found)
        self.feature_names_in_ = np.array(gate.names, object)
        self.n_features_in_ = d
        self.ranking_ = np.argsort(order) + 1
        self.importances_ = np.array([found.importances.get(j, np.nan) for j in range(d)])
        self.running_cost_ = gate.exact.running_prices(order)[self.ranking_ - 1]
        shares = [by_size.get(rank, Estimate(np.nan)) for rank in self.ranking_]
        self.cv_accuracy_ = np.array([each.mean for each in shares])
        self.cv_accuracy_low_ = np.array([each.low for each in shares])
        self.cv_accuracy_high_ = np.array([each.high for each in shares])
        self.training_bill_ = gate.bill()
        self._support: Mask = self.ranking_ <= found.size
        self._list_prices = gate.tariff.list_prices
        self._named, self._given_columns = setup.table.named, setup.table.names
        self._settings = snapshot(self.get_params(deep=False))
        if not self._support.any():
            warn(
                "No feature was selected: none fits the limits, or none is worth its price. "
                "Raise budget, error_cost or the hard limits."
            )


def _accuracies(context: TrainContext, found: PrefixSearch) -> dict[int, Estimate]:
    """Return each prefix's accuracy by its length, under the worse reading of any blanks.

    Its interval allows for the ranking's having been made on the same cases.
    """
    learner, goal = context.parts.get("learner", SubsetMethod.learner), context.goal
    accuracies = {}
    for at, size in enumerate(found.scores.sizes):
        features = found.ranking[:size]
        outcomes = found.scores.outcomes(at, features, goal, context.gate.tariff)
        seen = worse_accuracy(context, learner, found.rows, features, goal)
        seen = seen or outcomes.share(outcomes.right)
        stated = stated_accuracy(outcomes, Selection(len(context.gate.names), size), seen)
        accuracies[size] = Estimate(seen.value, stated.low, stated.high)
    return accuracies


def _check_terms(setup: Setup) -> None:
    terms = setup.gate.exact.terms
    if terms.has_rules or terms.columns:
        raise SettingError(
            "CostAwareSelector chooses one subset for all cases, so it does not support always, "
            "never or prices by case (cost_from). Leave those out, or use CostAwareClassifier."
        )


def _search(context: TrainContext) -> PrefixSearch:
    learner = context.parts.get("learner", SubsetMethod.learner)
    return search_prefixes(context, learner, context.parts.get("orderer", SubsetMethod.orderer))
