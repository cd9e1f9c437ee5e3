"""Running a policy on one case, whose values the caller buys."""

import math
from collections.abc import Iterable
from typing import Any, Generic, TypeVar

import numpy as np

from costfa._base.blame import Blame
from costfa._contracts.cases import REASONS
from costfa._data.table import Table, column_name
from costfa._goals.amounts import read_amounts, rounded
from costfa._runtime.batch import settle
from costfa._runtime.decisions import Decision, Need
from costfa._runtime.explanation import Explanation, FollowedCase, notes_on
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.input_warnings import InputWarnings
from costfa._runtime.one_case import Lacking, OneCase
from costfa._runtime.outage import outage
from costfa.errors import DataError

C = TypeVar("C", bound=OneCase)


class Run(Generic[C]):
    """One case, taken as far as its values go. The caller warns of its ``gaps``.

    Attributes
    ----------
    values : dict of int to float
        The encoded values that were bought or on file.
    result : Need or Decision
    """

    def __init__(
        self,
        trained: FittedModel,
        kind: type[C],
        bought: Any,
        on_file: Any,
        unavailable: Iterable[str],
    ) -> None:
        self._trained = trained
        given = {trained.position(name): value for name, value in _items(bought, "bought")}
        self._held = {column_name(name): value for name, value in _items(on_file, "on_file")}
        cells = {j: v for k, v in self._held.items() if (j := trained.positions.get(k)) is not None}
        self._held |= {trained.names[j]: value for j, value in given.items()}
        coders = {j: trained.coders[j].fresh() for j in cells | given}
        values = {j: coders[j].encode_one(cell) for j, cell in (cells | given).items()}
        paid = {j: values[j] for j in given}
        free = {j: value for j, value in values.items() if j not in paid and not math.isnan(value)}
        tariff, lacking = outage(trained.tariff, unavailable)
        for j in lacking & paid.keys():
            raise DataError(
                f"{trained.names[j]!r} is given both as bought and as unavailable. A value that "
                "was paid for and came back blank is bought, as None."
            )
        self.case = kind(tariff, trained.prior, trained.may_be_empty, paid, free, lacking)
        self.values, self.result, self.gaps = paid | free, self._result(), InputWarnings(trained)
        self.gaps.add(coders, self.case.stopped_by())

    def _result(self) -> Need | Decision:
        trained, case, columns = self._trained, self.case, self._trained.cost_columns
        amounts, point = np.empty((1, 0)), tuple[float, ...]()
        try:
            if columns:
                # A free feature is asked for, as any other is.
                amounts = np.full((1, len(columns)), trained.tariff.full_price)
                asked = (name for name in columns if name not in self._held)
                case.buy(case.rows, [trained.positions[n] for n in asked if n in trained.positions])
                own = {n: np.array([self._held[n]], object) for n in columns if n in self._held}
                table = Table(own, 1, origin="on_file", index=np.array(["in hand"]))
                amounts = read_amounts(table, columns, trained.schema)
                point = tuple(rounded(amounts)[0].tolist())
            with Blame(trained.policy):
                trained.policy_for(point).decide(case)
        except Lacking as need:
            features = [trained.names[j] for j in need.lacking]
            items = list(dict.fromkeys(item.name for item in need.lacking.values()))
            so_far = self._decision(amounts, "unavailable")
            return Need(features, need.units / trained.tariff.scale, so_far, items)
        return self._decision(amounts, None)

    def _decision(self, amounts: Any, unless_referred: str | None) -> Decision:
        trained, case = self._trained, self.case
        label, reason = settle(trained, case, amounts)[0], REASONS[case.reason[0]]
        proba, cost = case.proba[0], case.spent() / trained.tariff.scale
        shown = reason if reason == "referred" else unless_referred or reason
        return Decision(trained.classes.item(label), float(proba[label]), proba, cost, shown)


def explanation(trained: FittedModel, run: Run[FollowedCase]) -> Explanation:
    """Put a followed case's trail in the user's terms."""

    def written(j: int, code: float) -> object:
        categories = trained.columns[j].categories
        if categories is None:
            return None if math.isnan(code) else code
        return categories[int(code)] if code >= 0 else None

    for known, proba, step in run.case.trail:
        step.known = {trained.names[j]: written(j, code) for j, code in known.items()}
        step.risk = dict(zip(trained.class_names, proba.tolist(), strict=True))
    steps = [step for *_, step in run.case.trail]
    return Explanation(steps, run.result, notes_on(trained.goal, steps))


def _items(given: Any, what: str) -> Iterable[tuple[object, object]]:
    if given is not None and not hasattr(given, "items"):
        raise DataError(f"{what} must be a dict of features and values, not {given!r}.")
    return () if given is None else given.items()
