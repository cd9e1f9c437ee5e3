"""What ``decide`` adds to a batch when it audits it or logs it."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Cells, Floats, Indices, Mask
from costfa._buying.gatekeeper import Gatekeeper
from costfa._contracts.cases import REASONS
from costfa._data.cells import is_blank, plain_cell
from costfa._data.labels import case_ids
from costfa._data.table import Table
from costfa._io.opening import FilePath
from costfa._records.log import refuse_log
from costfa._runtime.answered_cases import AnsweredCases
from costfa._runtime.audit import Audits
from costfa._runtime.decisions import Decision, Decisions
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.log_writing import DecisionLog, audit_record, orders_record
from costfa._runtime.recording_gate import RecordingGate
from costfa.errors import DataError

_LINES_A_WRITE = 5000
"""More take more memory, and fewer take more calls."""


@attrs.frozen(eq=False)
class BeforeAudit:
    """How the policy alone left each case.

    ``known`` marks values as cases by features. ``n_rounds`` is the length of the gate's history.
    """

    labels: Indices
    proba: Floats
    reasons: Indices
    cost: Floats
    known: Mask
    n_rounds: int

    @classmethod
    def of(cls, labels: Indices, cases: AnsweredCases, gate: Gatekeeper) -> "BeforeAudit":
        known = gate.known(gate.rows, range(len(gate.names)))
        n_rounds = len(gate.history) if isinstance(gate, RecordingGate) else 0
        reasons = cases.reason.astype(np.intp)
        return cls(labels, cases.proba.copy(), reasons, gate.asked_for(), known, n_rounds)


@attrs.frozen(eq=False)
class BatchLog:
    """A batch's draw for audits, and its log if it has one.

    Attributes
    ----------
    table : Table
        As it was given.
    batch : str or None
        Where the ids are only row numbers, which every batch repeats, a checksum of the table.
    """

    model: FittedModel
    table: Table
    audits: Audits
    ids: Cells
    batch: str | None
    log: DecisionLog | None

    @classmethod
    def open(
        cls,
        model: FittedModel,
        table: Table,
        ids: object,
        audits: Audits,
        log: FilePath | None,
        fingerprint: str | None,
    ) -> "BatchLog":
        """Check the ids and the log, before anything is bought."""
        refuse_log(table, "decide with audit or log")
        found, batch = case_ids(ids, table), None
        if ids is None and _are_row_numbers(found, table):
            checksum = hashlib.sha256(repr(len(table)).encode())
            for cells in table.columns.values():
                checksum.update(ascii(cells.tolist()).encode())
            batch = checksum.hexdigest()[:16]
        with _writing():
            file = None if log is None else DecisionLog(log, fingerprint, model.names)
        return cls(model, table, audits, found, batch, file)

    def drawn(self) -> Mask:
        """Mark the audited cases."""
        keys = self.ids.tolist()
        if self.batch is not None:
            keys = [f"{self.batch} {row}" for row in keys]
        return np.fromiter(map(self.audits.draws, keys), bool, len(keys))

    def write(
        self, decided: Decisions, gate: RecordingGate, before: BeforeAudit, down: Mask
    ) -> None:
        """Append a line for each case, as the service would. ``down`` is what could not be had."""
        assert self.log is not None
        down = np.broadcast_to(down, decided.bought.shape)
        for start in range(0, len(decided), _LINES_A_WRITE):
            rows = gate.rows[start : start + _LINES_A_WRITE]
            with _writing():
                self.log.add(self._records(rows, decided, gate, before, down))

    def _records(
        self,
        rows: Indices,
        decided: Decisions,
        gate: RecordingGate,
        before: BeforeAudit,
        down: Mask,
    ) -> Iterator[dict[str, Any]]:
        model, names = self.model, np.array(self.model.names, object)
        bought, on_file = self._values(rows, decided, gate)
        rounds, policy_rounds = gate.rounds_of(rows), gate.rounds_of(rows, before.n_rounds)
        panels_down = [item.name for item in model.tariff.items if item not in gate.exact.items]
        for row in rows.tolist():
            audit = audit_record(self.audits.chance)
            if decided.audited[row]:
                policy = {
                    "label": plain_cell(model.classes[before.labels[row]]),
                    "reason": REASONS[before.reasons[row]],
                    "cost": float(decided.cost[row] - decided.audit_cost[row]),
                    "proba": before.proba[row].tolist(),
                    "rounds": policy_rounds[row],
                }
                by_audit = names[decided.bought[row] & ~before.known[row]].tolist()
                audit = audit_record(self.audits.chance, policy, by_audit)
            yield {
                "id": plain_cell(self.ids[row]),
                **({} if self.batch is None else {"batch": self.batch}),
                "bought": bought[row],
                "on_file": on_file[row],
                "unavailable": [*names[down[row]].tolist(), *panels_down],
                **orders_record(rounds[row]),
                "audit": audit,
                "decision": _decision(decided, row, bought[row] | on_file[row]).to_dict(),
            }

    def _values(
        self, rows: Indices, decided: Decisions, gate: Gatekeeper
    ) -> tuple[dict[int, dict[str, Any]], dict[int, dict[str, Any]]]:
        """Return each case's bought values, and those on file."""
        model, table = self.model, self.table
        bought: dict[int, dict[str, Any]] = {row: {} for row in rows.tolist()}
        on_file: dict[int, dict[str, Any]] = {row: {} for row in rows.tolist()}
        for j, name in enumerate(model.names):
            own = rows[decided.bought[rows, j]]
            # A table need not hold all of a panel, and then those values were never seen.
            if len(own) and (gate.live or name in table.columns or j in gate.computed):
                cells = (
                    gate.cells(own, j) if j not in gate.computed else self._answers(gate, own, j)
                )
                for row, cell in zip(own.tolist(), cells.tolist(), strict=True):
                    bought[row][name] = plain_cell(cell)
        at_hand = [*model.on_file_columns, *model.sampling.columns]
        at_hand += model.names if gate.live else ()
        for name in filter(table.columns.__contains__, at_hand):
            for row, cell in zip(rows.tolist(), table[name][rows].tolist(), strict=True):
                if name not in bought[row] and not is_blank(cell):
                    on_file[row][name] = plain_cell(cell)
        return bought, on_file

    def _answers(self, gate: Gatekeeper, rows: Indices, feature: int) -> Cells:
        """Return the answers of a reference's object, without calling it again."""
        return self.model.classes[gate.values(rows, [feature])[:, 0].astype(np.intp)]


def _are_row_numbers(index: Cells, table: Table) -> bool:
    """A frame that was filtered or shuffled has its old row numbers as an unnamed index."""
    if index.dtype.kind in "iu" and not any(table.index_names):
        return True
    return np.array_equal(index, np.arange(len(table)))


def _decision(decided: Decisions, row: int, values: Mapping[str, Any]) -> Decision:
    return Decision(
        label=decided.label.item(row),
        confidence=float(decided.confidence[row]),
        proba=decided.proba[row],
        cost=float(decided.cost[row]),
        reason=decided.reason[row],
        out_of_range={name: values[name] for name, far in decided.out_of_range.items() if far[row]},
        wait=float(decided.wait[row]),
    )


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(
            f"The log {error.filename or 'file'} cannot be written: {error.strerror}. Fix that, "
            "and decide the cases again. Those that it already holds will count once."
        ) from error
