"""Trying a run's parts on synthetic cases, to find before buying what would fail on any data.

Parts import their libraries on first use, and scikit-learn checks combinations of parameters in
``fit``. Any other failure here is ignored, since it may be due to the synthetic cases.
"""

import copy
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

from costfa._base.arrays import Floats, Indices
from costfa._base.libraries import install_advice
from costfa._compose.parts import resolve
from costfa._compose.registry import KINDS
from costfa._contracts.fitting import Training
from costfa._contracts.ordering import ListedOrder
from costfa._contracts.policy import TrainContext
from costfa._data.table import Table
from costfa.errors import PluginError

_CASES = 40
"""Enough for most learners to cross-validate. More would slow every fit with a source."""

_FEATURES = ("x0", "x1")
_GOALS = {"confidence": 0.99, "error_cost": 1000, "budget": len(_FEATURES)}
"""Goals under which both features, priced at 1, are worth buying."""


def dry_run(
    settings: Mapping[str, Any],
    set_up: Callable[[Mapping[str, Any], Table, Any], TrainContext],
    learn: Callable[[TrainContext], object],
) -> None:
    """Raise a :class:`PluginError` if ``learn`` would fail whatever values were bought."""
    labels = np.arange(_CASES) % 2
    values = np.abs(np.random.default_rng(0).normal(3 + labels, size=(len(_FEATURES), _CASES)))
    table = Table(dict(zip(_FEATURES, values, strict=True)), _CASES)
    goal = {name: value for name, value in _GOALS.items() if settings.get(name) is not None}
    parts = {kind: settings.get(kind) for kind in KINDS if kind != "cost_model"}
    orderer = parts["orderer"]
    if orderer is not None and isinstance(resolve("orderer", orderer).part, ListedOrder):
        parts["orderer"] = list(_FEATURES)

    def failure(
        task: Callable[[TrainContext], object], parts: Mapping[str, Any]
    ) -> PluginError | None:
        try:
            with warnings.catch_warnings(action="ignore"):
                # Copies, so that a part which keeps state is left as the user gave it.
                made_up = {"prices": None, "random_state": 0, **goal, **copy.deepcopy(parts)}
                task(set_up(made_up, table, labels))
        except Exception as error:  # noqa: BLE001 - the parts may be anyone's
            return error if isinstance(error, PluginError) else None
        return None

    learner = parts["learner"]
    if learner is not None:
        # It may be slow or refuse few cases, so it is fitted once and the method gets a stand-in.
        error = failure(lambda context: _fit_once(context, copy.deepcopy(learner)), {})
        if error and (install_advice(error) or _has_conflicts(learner, values.T, labels)):
            raise error
        parts["learner"] = GaussianNB()
    error = failure(learn, parts)
    if error and install_advice(error):
        raise error


def _has_conflicts(learner: object, values: Floats, labels: Indices) -> bool:
    """Say whether a linear model within a scikit-learn learner fails even alone, on easy data.

    They are the ones whose solvers support only some of their other parameters.
    """
    if not isinstance(learner, BaseEstimator):
        return False
    for each in (learner, *learner.get_params().values()):
        if not isinstance(each, LogisticRegression | LogisticRegressionCV | LinearSVC):
            continue
        alone = clone(each).set_params(class_weight=None)
        if isinstance(alone, LogisticRegressionCV):
            alone.set_params(cv=2, scoring="accuracy")
        try:
            with warnings.catch_warnings(action="ignore"):
                alone.fit(values, labels)
        except ValueError:
            return True
    return False


def _fit_once(training: Training, learner: object) -> None:
    rows, features = training.gate.rows, range(len(_FEATURES))
    training.gate.buy(rows, features)
    model = training.fit(resolve("learner", learner), rows, features)
    model.predict_proba(training.gate.values(rows, features))
