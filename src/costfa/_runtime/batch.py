"""Running a policy on a batch of new cases."""

from collections.abc import Iterable, Mapping
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices
from costfa._base.blame import Blame
from costfa._buying.gatekeeper import Gatekeeper
from costfa._buying.sources import Order, RoundNeededError, as_source
from costfa._contracts.cases import REASONS, Cases
from costfa._data.labels import case_ids
from costfa._data.table import as_table
from costfa._goals.amounts import alike, read_amounts
from costfa._records.not_ordered import declared
from costfa._runtime.answered_cases import AnsweredCases
from costfa._runtime.decisions import Decisions
from costfa._runtime.drift import Drift
from costfa._runtime.features import matched, named
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.input_warnings import InputWarnings
from costfa._runtime.many_cases import ManyCases
from costfa._runtime.outage import outage
from costfa._runtime.some_cases import SomeCases


def decide(
    trained: FittedModel,
    X: Any,
    source: object = None,
    ids: object = None,
    resume: object = None,
    gaps: InputWarnings | None = None,
    unavailable: Iterable[str] = (),
) -> Decisions:
    """Decide and bill some cases. A caller that passes ``gaps`` issues their warning itself."""
    supplier, names, given = as_source(source), trained.names, trained.given_columns
    live, (tariff, down) = supplier is not None, outage(trained.tariff, unavailable)
    table = named(as_table(X), names, given)
    amounts = read_amounts(table, trained.cost_columns, trained.schema)
    parts: Mapping[tuple[float, ...], Indices] = {(): np.arange(len(table))}
    if trained.cost_columns:
        parts = alike(amounts)
    wanted = {j: None for point in parts for j in trained.policy_for(point).features}
    needed, optional = [names[j] for j in wanted if j not in down], trained.readable
    table = matched(table, names, given, needed, live=live, optional=optional)
    coders, out = [coder.fresh() for coder in trained.coders], np.zeros(len(names), bool)
    out[list(down)] = True
    if not live:
        out[[j for j, n in enumerate(names) if n not in table.columns and n in optional]] = True
        if unordered := [j for j in declared(trained.schema, tariff) if names[j] in table.columns]:
            out = np.tile(out, (len(table), 1))
            for j in unordered:
                out[:, j] |= coders[j].blanks(table[names[j]])
    given_ids = table.index if ids is None else case_ids(ids, table)
    gate = Gatekeeper(
        table, coders, tariff, source=supplier, ids=ids, resume=resume, unavailable=out
    )
    cases = ManyCases(gate, trained.prior, trained.may_be_empty)
    with gate.keeping_purchases():
        _run(trained, cases, parts)
        labels = settle(trained, cases, amounts)
        found = gaps or InputWarnings(trained)
        found.add(dict(enumerate(coders)), cases.stopped_by())
        if out.ndim == 2:
            found.unordered.update(
                {names[j]: n for j, n in cases.lacked().items() if j not in down}
            )
        rows = Drift.sample(gate.rows)
        known = {j: rows[gate.known(rows, [j])[:, 0]] for j in range(len(names))}
        found.drift.add(
            len(rows), {j: gate.values(r, [j])[:, 0] for j, r in known.items() if len(r)}
        )
        if gaps is None:
            found.warn(table.origin or "The data")
    return Decisions(
        label=trained.classes[labels],
        confidence=cases.proba[cases.rows, labels],
        proba=cases.proba,
        cost=gate.spent(),
        reason=np.array(REASONS, object)[cases.reason],
        ids=gate.rows if given_ids is None else given_ids,
        bill=gate.bill(),
        rounds=gate.rounds,
        orders=gate.orders,
        like=attrs.evolve(table, columns={}),
    )


def _run(trained: FittedModel, cases: Cases, parts: Mapping[tuple[float, ...], Indices]) -> None:
    """Run each part's policy. A study gets the orders of them all on one sheet."""
    orders: list[Order] = []
    for point, rows in parts.items():
        try:
            with Blame(trained.policy):
                trained.policy_for(point).decide(SomeCases(cases, rows) if point else cases)
        except RoundNeededError as need:
            orders += need.orders
    if orders:
        raise RoundNeededError(orders)


def settle(trained: FittedModel, cases: AnsweredCases, amounts: Floats) -> Indices:
    """Return the cases' labels, and close those that are referred."""
    labels, goal = cases.labels(), trained.goal
    if trained.cost_columns and trained.error_costs:
        labels, referred = trained.error_costs.decide(cases.proba, amounts, goal.refer_cost)
        cases.close(cases.rows[referred], "referred")
    elif goal.refer_cost is not None:
        with Blame(trained.policy):
            cases.close(cases.rows[trained.policy.result.refers(cases.proba, goal)], "referred")
    return labels
