"""Changing a rolling study, in which each case moves on by itself."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from costfa._data.schema import Schema
from costfa._data.table import Table
from costfa._study.case_store import Case, CaseStore
from costfa._study.changes import StudyEditor
from costfa._study.inputs import Inputs
from costfa._study.ledger import Action, Ledger, Line
from costfa._study.reading import Reading, declared
from costfa._study.results import Faults, ResultRows
from costfa._study.study_state import StudyState

if TYPE_CHECKING:
    from costfa._buying.sources import Order
    from costfa._estimators.classifier import CostAwareClassifier
    from costfa._runtime.decisions import Decisions


class RollingEditor(StudyEditor):
    """An editor whose ``inputs`` and ``book`` hold only the cases that it has loaded.

    Attributes
    ----------
    cases : dict of str to Case
        The loaded cases. Each shares its values with ``book``.
    """

    def __init__(self, ledger: Ledger, inputs: Inputs, store: CaseStore) -> None:
        book, summary = StudyState([]), store.summary
        book.orders, book.warnings = summary.orders, summary.warnings
        book.schema = Schema.parse(summary.schema)
        super().__init__(ledger, inputs, book)
        self.store, self.cases = store, dict[str, Case]()
        self._changed: set[str] = set()

    def load(self, cases: Iterable[Case]) -> None:
        """Take in more cases."""
        for case in cases:
            if self.cases.setdefault(case.id, case) is case:
                self.book.items |= {(case.id, name): v for name, v in case.values.items()}
        self.inputs = self._inputs_of(self.cases)

    def load_named(self, ids: Iterable[str]) -> None:
        """Take in the cases that some ids may stand for, as they are or as an order wrote them."""
        spellings = {each: (each, each.removeprefix("'")) for each in ids}
        self.load(self.store.named(dict.fromkeys(s for own in spellings.values() for s in own)))
        if any(self.cases.keys().isdisjoint(own) for own in spellings.values()):
            self.load(self.store.unfinished())  # so that the error can suggest a near id

    def load_all(self) -> None:
        """Take in every case."""
        self.load([*self.store.finished(), *self.store.unfinished()])

    def save(self) -> None:
        """Write what has changed."""
        book, summary = self.book, self.store.summary
        summary.orders, summary.warnings = book.orders, book.warnings
        summary.schema = book.schema.export()
        if cases := [self.cases[case] for case in sorted(self._changed)]:
            reading = Reading(self.inputs, book.schema, book.items)
            for case in cases:
                case.counts = Counter(reading.state(name, v) for name, v in case.values.items())
        self.store.save(cases)
        self._changed.clear()

    def enter(self, action: Action, detail: Mapping[str, Any], lines: Sequence[Line] = ()) -> None:
        super().enter(action, detail, lines)
        for line in lines:
            self._reopen(case := self.cases[line.id])
            if line.change == "ordered":
                case.values[line.feature] = self.book.items[line.id, line.feature]

    def declare(self, more: Schema) -> set[str]:
        if declared(self.inputs, self.book.schema, more) != self.book.schema:
            self.load_all()
        for case in (changed := super().declare(more)):
            self._reopen(self.cases[case])
        return changed

    def pending(self, ids: Sequence[str], features: Sequence[str]) -> ResultRows:
        self.load(self.store.unfinished())
        self.load_named(ids)
        return super().pending(ids, features)

    def add(self, cases: Sequence[Case]) -> int:
        """Enter the cases that are new, and return how many are."""
        self.store.check_none_lost()
        self.load(self.store.named(case.id for case in cases))
        self._check_repeats([case for case in cases if case.id in self.cases])
        new = [case for case in cases if case.id not in self.cases]
        for number, case in enumerate(new, self.store.summary.cases.total() + 1):
            case.number = number
            case.on_file = {name: text for name, text in case.on_file.items() if text is not None}
        if new:
            self.load(new)
            self.enter("add", {}, [Line("added", c.id, "", json.dumps(c.on_file)) for c in new])
        return len(new)

    def advance(self, model: Callable[[], "CostAwareClassifier"], *, ordering: bool) -> None:
        """Decide the loaded cases that need no more. If ``ordering``, order for those that do.

        A run ends at the first round that the ledger cannot fill. Those cases are put aside and the
        rest run again, so that cases at different stages all move on.
        """
        ready = {case.id for case in self.cases.values() if case.state == "ready"}
        orders: list[Order] = []
        warnings: list[str] = []
        while ready:
            from costfa._study.replay import replay

            outcome = replay(model(), self._inputs_of(ready), self.book.copy(ready))
            warnings += outcome.warnings
            if outcome.decisions is not None:
                self._decide(outcome.decisions, outcome.warnings)
                break
            orders += outcome.orders
            ready -= {case for order in outcome.orders for case in order.ids.tolist()}
        if orders and ordering:
            self.order(orders, self.book.warnings)
        self.notes += dict.fromkeys(warnings)

    def _decide(self, decisions: "Decisions", warnings: list[str]) -> None:
        summary, columns = self.store.summary, decisions._columns()
        if more := [name for name in columns if name not in summary.columns]:
            summary.columns, summary.written = [*summary.columns, *more], None
        texts = (["" if c is None else str(c) for c in each.tolist()] for each in columns.values())
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*texts, strict=True)]
        lines = [Line("decided", row["id"], "", json.dumps(row)) for row in rows]
        self.enter("decide", {"warnings": warnings}, lines)
        for row in rows:
            summary.last_place += 1
            case = self.cases[row["id"]]
            case.decision, case.place = row, summary.last_place

    def _reopen(self, case: Case) -> None:
        """Note that a case has changed, and withdraw any decision on it."""
        self._changed.add(case.id)
        if case.decision is not None:
            case.decision = case.place = self.store.summary.written = None

    def _check_repeats(self, cases: Sequence[Case]) -> None:
        """Refuse a known id with other values. A blank may have been filled in with its result."""
        faults, reading = Faults(), Reading(self.inputs, self.book.schema, self.book.items)
        for case in cases:
            known = self.cases[case.id]
            for name, text in case.on_file.items():
                had = [known.on_file.get(name)]
                had += [known.values[name].value] if name in known.values else []
                if not any(reading[name].same(text, each) for each in had):
                    here, there = ("blank" if t is None else repr(t) for t in (text, had[-1]))
                    faults.add(
                        f"Case {case.id!r}",
                        f"the study already has this id, with {name!r} {there}, and here it is "
                        f"{here}. Leave the case out, or give it a new id if it is another one.",
                    )
        faults.raise_if_any()

    def _count_pending(self) -> int:
        self.save()
        return self.store.summary.values["pending"]

    def _inputs_of(self, ids: Collection[str]) -> Inputs:
        cases = sorted((self.cases[case] for case in ids), key=lambda case: case.number)
        names = {name for case in cases for name in case.on_file}
        columns = {
            name: np.array([case.on_file.get(name) for case in cases], object)
            for name in [*self.inputs.prices, *sorted(names.difference(self.inputs.prices))]
            if name in names
        }
        table = Table(columns, len(cases), checked=True)
        return attrs.evolve(self.inputs, ids=[case.id for case in cases], table=table)
