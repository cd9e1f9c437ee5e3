"""Running a policy on a batch of new cases."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Cells, Floats, Indices, Mask
from costfa._buying.exact_tariff import ExactTariff
from costfa._buying.gatekeeper import Gatekeeper
from costfa._buying.sources import as_source
from costfa._buying.terms import CaseTerms
from costfa._contracts.cases import REASONS
from costfa._data.codebook import Coder, Place
from costfa._data.labels import case_ids
from costfa._data.table import Table, as_table
from costfa._goals.amounts import read_amounts
from costfa._io.opening import FilePath
from costfa._records.log import ON_FILE, Log
from costfa._records.not_ordered import never_ordered, unordered_in
from costfa._runtime.audit import Audits, run_audit
from costfa._runtime.batch_log import BatchLog, BeforeAudit
from costfa._runtime.decisions import Decisions
from costfa._runtime.drift import Drift
from costfa._runtime.features import matched, named
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.input_warnings import InputWarnings
from costfa._runtime.many_cases import ManyCases
from costfa._runtime.outage import outage
from costfa._runtime.recording_gate import RecordingGate
from costfa._runtime.replayed_cases import ReplayedCases
from costfa._runtime.run import run_policy, settle
from costfa.errors import DataError


def decide(
    model: FittedModel,
    X: Any,
    source: object = None,
    ids: object = None,
    resume: object = None,
    gaps: InputWarnings | None = None,
    unavailable: Iterable[str] = (),
    *,
    interrupted: bool = True,
    weights: Floats | None = None,
    groups: Indices | None = None,
    buy_all: bool = False,
    audit: object = 0.0,
    log: FilePath | None = None,
    fingerprint: str | None = None,
) -> Decisions:
    """Decide and bill some cases. A caller that passes ``gaps`` issues their warning itself.

    ``interrupted`` says whether the run that made ``resume`` may have ended in mid-order.
    ``weights`` and ``groups`` are for the drift check. They default to the model's columns.
    With ``buy_all``, every value that can be had is bought before the policy runs.
    ``fingerprint`` names the model in the ``log``.
    """
    supplier = as_source(source)
    live = supplier is not None
    tariff, down = outage(model.tariff, unavailable)
    table = named(as_table(X, ids), model.names, model.given_columns)
    amounts = read_amounts(table, model.cost_columns, model.schema)
    terms = model.terms_in(table)
    weights = model.sampling.weights_in(table) if weights is None else weights
    groups = model.sampling.groups_in(table) if groups is None else groups
    audits, record, audited = Audits.of(model, audit), None, np.zeros(len(table), bool)
    if audits.chance or log is not None:
        record = BatchLog.open(model, table, ids, audits, log, fingerprint)
        audited = record.drawn()
    may_buy = range(len(model.names)) if audits.chance else _may_buy(model, amounts, terms)
    needed = [model.names[j] for j in may_buy if j not in down]
    needed = [name for name in needed if name not in model.computed]
    if model.reference and model.reference.name in set(needed) - set(table.columns) and not live:
        raise DataError(
            f"{table.origin or 'X'} lacks the column {model.reference.name!r}, of the reference's "
            "answers. Add it, buy it from a source or in a study, or give the model its object "
            "with costfa.load(path, reference=...)."
        )
    if table.not_ordered is not None:
        tests = {model.names[j] for j in unordered_in(table, model.schema, tariff)}
        needed = [name for name in needed if name in table.columns or name not in tests]
    as_given = table
    reads_all = buy_all or record is not None or isinstance(table, Log)
    optional = model.names if reads_all else model.readable
    table = matched(table, model.names, model.given_columns, needed, live=live, optional=optional)
    lacking = np.isin(np.arange(len(model.names)), list(down))
    if not live:
        lacking = lacking | not_recorded(model, table, tariff)

    def open_gate(coders: list[Coder]) -> Gatekeeper:
        kind = Gatekeeper if log is None else RecordingGate
        return kind(
            table,
            coders,
            tariff,
            terms,
            source=supplier,
            ids=ids,
            resume=resume,
            unavailable=lacking,
        )

    coders = [coder.fresh() for coder in model.coders]
    given_ids = table.index if ids is None else case_ids(ids, table)
    gate = open_gate(coders)
    if model.reference is not None:
        model.reference.answer_for(gate, as_given, coders, given_ids)
    if isinstance(table, Log) and not live:
        gate.take_on_file(table.marked(model.names, ON_FILE))
    gate.check_forced()
    cases = ManyCases(gate, model.prior, model.may_be_empty)
    with gate.keeping_purchases():
        if live and gate.held().any():
            other = open_gate([coder.fresh() for coder in model.coders])
            replay = ReplayedCases(other, model.prior, model.may_be_empty, interrupted=interrupted)
            run_policy(model, replay, amounts, terms)
            if audited.any():
                run_audit(model, replay, np.flatnonzero(audited), amounts, terms)
            gate.take_held(replay.have_unasked())
        if buy_all:
            gate.buy(gate.rows, range(len(model.names)))
        run_policy(model, cases, amounts, terms)
        labels = settle(model, cases, amounts)
        before = None if record is None else BeforeAudit.of(labels, cases, gate)
        if audited.any():
            run_audit(model, cases, np.flatnonzero(audited), amounts, terms)
            labels = settle(model, cases, amounts)
        found = gaps or InputWarnings(model)
        found.add(dict(enumerate(coders)), cases.stopped_by(model))
        if lacking.ndim == 2:
            unordered = {model.names[j]: n for j, n in cases.lacked().items() if j not in down}
            found.unordered.update(unordered)
        # A table's columns that the policy never reads were dropped, though a panel bills them.
        read = [j for j, name in enumerate(model.names) if live or name in table.columns]
        _check_drift(found.drift, gate, read, weights, groups)
        place = _by_name(table) if ids is None or given_ids is None else _by_id(given_ids)
        out_of_range = _check_ranges(model, gate, found, place)
        decided = Decisions(
            label=model.classes[labels],
            confidence=cases.proba[cases.rows, labels],
            proba=cases.proba,
            cost=gate.spent(),
            reason=np.array(REASONS, object)[cases.reason],
            ids=gate.rows if given_ids is None else given_ids,
            bill=gate.bill(),
            audited=audited,
            audit_cost=np.zeros(len(table)) if before is None else gate.asked_for() - before.cost,
            rounds=gate.rounds,
            delayed_rounds=gate.delayed_rounds(),
            wait=gate.waited(),
            has_waits=tariff.has_waits,
            orders=gate.orders,
            out_of_range=out_of_range,
            like=attrs.evolve(table, columns={}),
        )
        if record is not None and before is not None and isinstance(gate, RecordingGate):
            record.write(decided, gate, before, lacking)
        if gaps is None:
            found.warn(table.origin or "The data")
    return decided


def not_recorded(model: FittedModel, table: Table, tariff: ExactTariff) -> Mask:
    """Mark what a table cannot supply: by feature, or by case and feature if that differs."""
    readable = set(model.readable).difference(model.computed)
    absent = np.array([name in readable and name not in table.columns for name in model.names])
    unordered = unordered_in(table, model.schema, tariff)
    unordered = [j for j in unordered if model.names[j] in table.columns]
    if not unordered and table.not_ordered is None:
        return absent
    absent = np.tile(absent, (len(table), 1))
    for j in unordered:
        absent[:, j] |= never_ordered(table, model.coders[j].fresh(), model.schema)
    return absent


def _may_buy(model: FittedModel, amounts: Floats, terms: CaseTerms) -> list[int]:
    parts = model.parts(amounts, terms)
    features = [j for point, kind, _ in parts for j in model.may_buy(point, kind)]
    return list(dict.fromkeys(features))


def _by_name(table: Table) -> Place:
    """Place a row by its file's name alone, since a warning may repeat it."""
    return attrs.evolve(table, origin=table.origin and PurePath(table.origin).name).place


def _by_id(ids: Cells) -> Place:
    return lambda row: f"case {ids[row]}"


def _check_ranges(
    model: FittedModel, gate: Gatekeeper, found: InputWarnings, place: Place
) -> dict[str, Mask]:
    """Mark the values in hand that are far outside training's range, and note them."""
    marks = {}
    for j, trained in model.ranges.items():
        values = gate.values(gate.rows, [j])[:, 0]
        far = trained.far(values)
        if far.any():
            marks[model.names[j]] = far
            first = int(far.argmax())
            found.add_far(j, values[first], place(first), int(far.sum()))
    return marks


def _check_drift(
    drift: Drift,
    gate: Gatekeeper,
    features: list[int],
    weights: Floats | None,
    groups: Indices | None,
) -> None:
    rows = Drift.sample(gate.rows)
    seen = {}
    for j in features:
        known = np.flatnonzero(gate.known(rows, [j])[:, 0])
        if len(known):
            seen[j] = known, gate.values(rows[known], [j])[:, 0]
    weights = np.ones(len(rows)) if weights is None else weights[rows]
    drift.add(weights, None if groups is None else groups[rows], seen)
