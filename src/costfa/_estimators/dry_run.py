"""Trying a run's parts on synthetic cases, to find before buying what would fail on any data.

Parts import their libraries on first use, and libraries check their parameters in ``fit``. A
learner that fails on easy values, with the run's own features and labels, is at fault. The other
parts are tried on a few cases, so only a library that will not load counts against them.
"""

import copy
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from sklearn.naive_bayes import GaussianNB

from costfa._base.arrays import Cells, Indices
from costfa._base.libraries import install_advice
from costfa._compose.parts import resolve
from costfa._compose.registry import KINDS
from costfa._compose.sklearn_learner import classifiers_behind_preparation
from costfa._contracts.ordering import ListedOrder
from costfa._contracts.policy import TrainContext
from costfa._data.codebook import Column
from costfa._data.schema import Schema
from costfa._data.table import Table
from costfa.errors import PluginError

_METHOD_CASES = 40
"""Enough for most methods to cross-validate. More would slow every fit with a source."""

_LEARNER_CASES = (200, 20_000)
"""The most cases for a learner's first try, and for a second if it fails on so few."""

_FEATURES = ("x0", "x1")
_CATEGORIES = ("1", "2", "3")
"""They can also be read as numbers, so they suit a step that expects either."""

_Task = Callable[[TrainContext], object]
_SetUp = Callable[[Mapping[str, Any], Table, Any], TrainContext]


@attrs.frozen(eq=False)
class _Synthetic:
    """Easy cases, on which a task can be tried."""

    set_up: _SetUp
    columns: Sequence[Column]
    labels: Cells
    prices: Sequence[float]

    def failure(self, task: _Task, settings: Mapping[str, Any]) -> PluginError | None:
        """Return the error of a part, if one fails."""
        table = self._table()
        made_up = {
            "prices": dict(zip(table.names, self.prices, strict=True)),
            "schema": {
                "categorical": [each.name for each in self.columns if each.categories is not None],
                "numeric": [each.name for each in self.columns if each.categories is None],
            },
            "random_state": 0,
        }
        # Goals under which every feature is worth buying.
        goals = {"confidence": 0.99, "error_cost": 1000 * sum(self.prices) + 1}
        goals["budget"] = sum(self.prices)
        made_up |= {name: goal for name, goal in goals.items() if settings.get(name) is not None}
        try:
            with warnings.catch_warnings(action="ignore"):
                # Copies, so that a part which keeps state is left as the user gave it.
                parts = {kind: copy.deepcopy(settings.get(kind)) for kind in KINDS}
                task(self.set_up(made_up | parts | {"cost_model": None}, table, self.labels))
        except Exception as error:  # noqa: BLE001 - the parts may be anyone's
            return error if isinstance(error, PluginError) else None
        return None

    def _table(self) -> Table:
        rng, cells = np.random.default_rng(0), {}
        codes = np.unique(self.labels, return_inverse=True)[1]
        for column in self.columns:
            # Positive whole numbers suit every learner, and may also be taken for categories.
            numbers = np.rint(rng.normal(12 + 3 * (codes % 4), 3)).clip(1)
            if column.categories is None:
                cells[column.name] = numbers
            else:
                choices = np.array(column.categories or _CATEGORIES, object)
                cells[column.name] = choices[numbers.astype(np.intp) % len(choices)]
        return Table(cells, len(codes))


def dry_run(
    settings: Mapping[str, Any],
    context: TrainContext,
    classes: Cells,
    schema: Schema,
    set_up: _SetUp,
    learn: _Task,
) -> None:
    """Raise a :class:`PluginError` if ``learn`` would fail whatever values were bought."""
    settings = dict(settings)
    if settings.get("learner") is not None:
        _try_learner(settings, context, classes, schema, set_up, learn)
        settings["learner"] = GaussianNB()  # The user's may be slow, or refuse few cases.
    orderer = settings.get("orderer")
    if orderer is not None and isinstance(resolve("orderer", orderer).part, ListedOrder):
        settings["orderer"] = list(_FEATURES)
    columns = [Column(name) for name in _FEATURES]
    few = _Synthetic(set_up, columns, np.arange(_METHOD_CASES) % 2, [1.0] * len(columns))
    error = few.failure(learn, settings)
    if error and install_advice(error):
        raise error


def _try_learner(
    settings: Mapping[str, Any],
    context: TrainContext,
    classes: Cells,
    schema: Schema,
    set_up: _SetUp,
    learn: _Task,
) -> None:
    """Raise the learner's error if it fails at every size, whatever types the features have."""
    prices = context.gate.tariff.list_prices.tolist()
    sizes = sorted({min(size, len(context.labels)) for size in _LEARNER_CASES})
    by_types = [
        [
            _Synthetic(set_up, columns, classes[_some(context.labels, size)], prices)
            for size in sizes
        ]
        for columns in _possible_columns(context, schema)
    ]
    learner, fit_all = settings["learner"], _fitting(range(len(prices)))
    errors: list[PluginError] = []
    for trials in by_types:
        failures = _failures(trials, fit_all, {"learner": learner})
        if not failures:
            errors = _failures_on_few_columns(trials, learn, settings)
            break
        errors += failures
    else:
        fails_alike = str(errors[len(sizes) - 1]) == str(errors[-1])
        inner = classifiers_behind_preparation(learner, fails_alike=fails_alike)
        if inner is not None and not install_advice(errors[0]):
            found = (_failures(by_types[0], fit_all, {"learner": each}) for each in inner)
            errors = next(filter(None, found), [])
    if errors:
        raise PluginError(
            f"{str(errors[0]).rstrip().rstrip('.')}. That was on easy synthetic values, so check "
            "the learner's options. Nothing new was bought."
        ) from errors[0].__cause__


def _failures_on_few_columns(
    trials: Sequence[_Synthetic], learn: _Task, settings: Mapping[str, Any]
) -> list[PluginError]:
    """If the learner cannot fit one column, try the whole method, which may never ask it to."""
    numeric = [at for at, column in enumerate(trials[0].columns) if column.categories is None]
    for feature in sorted({*numeric[:1], *numeric[-1:]}):
        if _failures(trials, _fitting([feature]), {"learner": settings["learner"]}):
            return _failures(trials, learn, settings)
    return []


def _failures(
    trials: Sequence[_Synthetic], task: _Task, settings: Mapping[str, Any]
) -> list[PluginError]:
    """Return the error of each trial, or none at all if one succeeds."""
    errors = []
    for trial in trials:
        error = trial.failure(task, settings)
        if error is None:
            return []
        errors.append(error)
    return errors


def _possible_columns(context: TrainContext, schema: Schema) -> list[Sequence[Column]]:
    """Take the features whose type no value has shown yet as numbers, and then as categories."""
    gate, every = context.gate, range(len(context.gate.names))
    columns = gate.columns(every)
    seen = np.asarray(gate.known(gate.rows, every).any(axis=0))
    as_categories = tuple(
        column if is_seen or column.name in schema.numeric else Column(column.name, ())
        for column, is_seen in zip(columns, seen, strict=True)
    )
    return [columns] if as_categories == columns else [columns, as_categories]


def _some(labels: Indices, size: int) -> Indices:
    """Return about ``size`` of the labels, with each class in its share and none left out."""
    counts = np.ceil(np.bincount(labels) * size / len(labels)).astype(np.intp)
    return np.random.default_rng(0).permutation(np.repeat(np.arange(len(counts)), counts))


def _fitting(features: Sequence[int]) -> _Task:
    def fit(context: TrainContext) -> None:
        rows = context.gate.rows
        context.gate.buy(rows, features)
        model = context.fit(context.parts.get("learner", None), rows, features)
        model.predict_proba(context.gate.values(rows, features))

    return fit
