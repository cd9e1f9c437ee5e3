"""The cases of a comparison, checked once for all the folds."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from costfa._buying.exact_tariff import ExactTariff
from costfa._compare.contenders import SHARED, Contender
from costfa._compose.parts import check_honoured, check_uses_weights, resolve
from costfa._data.cells import as_text
from costfa._data.codebook import open_coders
from costfa._data.schema import Schema
from costfa._data.table import as_table
from costfa._estimators.labelled import LabelledCases
from costfa._estimators.preparation import set_up
from costfa._goals.goals import parse_goal
from costfa._records.grouping import Groups
from costfa._records.log import refuse_log
from costfa._records.not_ordered import ASSUMPTION
from costfa._records.sampling import case_weights, ignoring
from costfa._runtime.features import price_list
from costfa.errors import DataError, SettingError

_BOTH_READINGS = (
    "A priced blank may be a test that nobody ordered, or a result that came back empty. So no "
    "model learnt from blanks, and each fold was scored twice: with its blanks imputed, and as it "
    "is. The figures are those of the worse. The schema's not_ordered says what blanks mean."
)


@attrs.frozen(eq=False)
class Problem:
    """The labelled cases, and the settings that every contender shares."""

    cases: LabelledCases
    tariff: ExactTariff
    settings: Mapping[str, Any]
    notes: Sequence[str]

    @property
    def class_names(self) -> tuple[str, ...]:
        return tuple(map(as_text, self.cases.classes))

    def checksum(self) -> str:
        """Return a digest of the features' values and the labels."""
        digest = hashlib.sha256(repr((self.class_names, self.cases.truth.tolist())).encode())
        for name in self.tariff.prices:
            digest.update(repr((name, self.cases.table[name].tolist())).encode())
        return digest.hexdigest()[:16]


def prepare_problem(
    X: Any, y: Any, settings: Mapping[str, Any], error_cost: Any, **by_case: Any
) -> Problem:
    """Check the data and the prices, and settle each column's type and the seed for all folds.

    ``by_case`` has ``groups``, ``sample_weight`` and ``time``.
    """
    schema = ignoring(Schema.parse(settings.get("schema")), *by_case.values())
    shared = {key: settings.get(key) for key in SHARED} | {"schema": schema.export() or None}
    own = {"random_state": settings["random_state"], "error_cost": error_cost}
    given = as_table(X)
    refuse_log(given, "compare")
    weights = case_weights(by_case["sample_weight"], given)
    if weights is not None and not weights.all():
        raise DataError(
            f"{given.place(int(weights.argmin()))} has a weight of 0. Leave such cases out of X."
        )
    setup = set_up(shared | own, given, y, sample_weight=weights, groups=by_case["groups"])
    table, tariff, context = setup.table, setup.gate.exact, setup.context
    coders = open_coders(list(tariff.prices), table, setup.schema)
    for coder in coders:
        coder.check(table[coder.name], table.place)
    categorical = frozenset(coder.name for coder in coders if coder.categorical)
    cases = LabelledCases(
        table=attrs.evolve(table, categorical=table.categorical | categorical, named=True),
        schema=setup.schema,
        classes=setup.classes,
        truth=context.labels,
        weights=context.weights,
        groups=context.groups,
    )
    settled = {**settings, **shared, "prices": tariff.prices, "random_state": context.seed}
    notes = [setup.sampling.finding()] if setup.sampling.were_found else []
    if setup.filled and setup.filled.gaps.unordered.any():
        notes.append(f"{ASSUMPTION} The held-out cases are imputed too.")
    if setup.filled and setup.filled.gaps.unclear.any():
        notes.append(_BOTH_READINGS)
    return Problem(cases, tariff, settled, notes)


def check_shared(found: Sequence[Contender], settings: Mapping[str, Any], problem: Problem) -> None:
    """Refuse a method whose own prices, schema or cost model differ from the comparison's."""

    def meaning(key: str, value: Any) -> object:
        if key == "prices":
            return price_list(value, problem.cases.table.names)._export()
        if key == "schema":
            schema = Schema.parse(value)
            return attrs.evolve(schema, ignore=tuple(sorted(schema.ignore)))
        return resolve(key, value).part

    for entry in found:
        for key in SHARED:
            own, shared = entry.settings.get(key), settings.get(key)
            if own is not None and own is not shared and meaning(key, own) != meaning(key, shared):
                raise SettingError(
                    f"The {key} of {entry.name!r} differs from that of the rest, so their costs "
                    f"cannot be compared. Give all the same {key}, or give it to compare alone."
                )


def check_contender(contender: Contender, problem: Problem) -> None:
    """Raise now what would otherwise fail in every fold."""
    if contender.settings.get("reference") is not None:
        raise SettingError(
            "compare does not support a reference. Fit with it, and measure that model by evaluate."
        )
    method = resolve("method", contender.settings["method"])
    if problem.cases.weights is not None:
        check_uses_weights(method)
    for goal in contender.goals.values():
        settings = {**contender.settings, **goal}
        parse_goal(settings, problem.class_names)
        check_honoured(method, settings)
    _, one_of_each = np.unique(problem.cases.truth, return_index=True)
    schema = attrs.evolve(problem.cases.schema, not_ordered=())  # So few cases cannot be imputed.
    settings = {**contender.settings, "schema": schema}
    table = attrs.evolve(problem.cases.table.take(one_of_each), not_ordered=None)
    set_up(settings, table, problem.cases.classes, groups=Groups())
