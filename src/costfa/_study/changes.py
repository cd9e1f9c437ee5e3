"""Checking results, corrections and cancellations against the ledger, and entering them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import attrs

from costfa._data.cells import BLANK_WORDS, fold
from costfa._data.schema import Schema
from costfa._study.inputs import Inputs
from costfa._study.ledger import Action, Ledger, Line
from costfa._study.reading import Reading, cell_text, declared
from costfa._study.results import Faults, NameResolver, ResultRows, Row, with_plain_numbers
from costfa._study.study_state import Key, StudyState
from costfa.errors import DataError, SettingError

if TYPE_CHECKING:
    from costfa._buying.sources import Order


@attrs.frozen
class Receipt:
    """What became of some results.

    Attributes
    ----------
    delivered, empty : int
        The new ones, with a value and without.
    repeated : int
        Those that the study had already.
    pending : int
        The values that are still awaited.
    """

    delivered: int
    empty: int
    repeated: int
    pending: int


class StudyEditor:
    """Makes changes to a study, within one transaction. An error undoes them all.

    Attributes
    ----------
    notes : list of str
        What to warn of, once the changes are safe.
    """

    def __init__(self, ledger: Ledger, inputs: Inputs, book: StudyState) -> None:
        self.inputs, self.book = inputs, book
        self.notes: list[str] = []
        self._ledger = ledger

    def enter(self, action: Action, detail: Mapping[str, Any], lines: Sequence[Line] = ()) -> None:
        """Add an event."""
        self.book.enter(self._ledger.add(action, detail, lines))

    def order(self, orders: Sequence["Order"], warnings: list[str]) -> None:
        """Enter the next order."""
        from costfa._study.pricing import check_limits, order_lines

        lines = order_lines(self.inputs, orders)
        for line in lines:
            if (line.id, line.feature) in self.book.items:
                raise DataError(
                    f"The result for {line.feature!r} of case {line.id!r} cannot be read, and "
                    "is not ordered twice. Replace it with `costfa study correct`."
                )
        self.enter("order", {"warnings": warnings}, lines)
        check_limits(self.inputs, self.book, {line.id for line in lines}, "The next order")

    def declare(self, more: Schema) -> set[str]:
        """Remember how to read some text, and return the cases whose results it changes."""
        inputs, book = self.inputs, self.book
        if (schema := declared(inputs, book.schema, more)) == book.schema:
            return set()
        old, new = Reading(inputs, book.schema, book.items), Reading(inputs, schema, book.items)
        for name, cells in inputs.table.columns.items():
            if cells.dtype != object and old[name].reads_alike(new[name], cells):
                continue
            for text in sorted(filter(None, set(map(cell_text, cells.tolist())))):
                if _differs(old, new, name, text):
                    raise SettingError(
                        f"That would change how {text!r} is read in {name!r}, where it is on "
                        "file, and what is on file is fixed. Declare it only for the features "
                        "that need it, as in --missing FEATURE=CODE."
                    )
        faults, changed = Faults(), []
        for (case, name), item in book.items.items():
            if item.value is not None and _differs(old, new, name, item.value):
                changed.append(case)
                if not new[name].categorical:
                    for fault in new[name].vet([item.value])[0].values():
                        faults.add(f"The earlier result for case {case!r}", fault)
        faults.raise_if_any()
        if changed:
            self.notes.append(f"This also changes how {len(changed):,} earlier results are read.")
        self.enter("declare", {"schema": schema.export()})
        if inputs.has_empty_prices and changed:
            self._enter_priced("correct", {"reason": "declared"}, [], set(changed))
        return set(changed)

    def receive(
        self, results: ResultRows, blanks: Literal["empty", "pending"] | None, late: bool
    ) -> Receipt:
        """Enter the results that are new. Of a value that two panels deliver, the first is kept."""
        book, faults = self.book, Faults()
        reading = Reading(self.inputs, book.schema, book.items)
        skip_blanks = blanks == "pending" or (blanks is None and results.wide)
        new: dict[Key, Row] = {}
        moved: dict[Key, str] = {}  # values of a cancelled item that came in another
        waiting, outdated, repeated = set(), 0, 0
        standing = {(case, v.item) for (case, _), v in book.items.items() if v.state != "cancelled"}
        named = NameResolver(self.inputs).resolved(results.rows, faults)
        for row in with_plain_numbers(named, reading, faults):
            key, feature = (row.id, row.feature), reading[row.feature]
            item = book.items.get(key)
            nothing = feature.read(row.value) is None
            awaited = item is not None and item.state == "pending"
            # The other panels ordered for the case that hold this feature too.
            others = {p for p in self.inputs.panels[row.feature] if (row.id, p) in standing}
            others -= {item.item} if item else set()
            if nothing and skip_blanks and fold(row.value or "") in BLANK_WORDS:
                waiting |= {key} if awaited else set()
            elif nothing and results.wide and not awaited and not (item and item.value):
                continue  # it only fills a gap in the table
            elif item is None:
                if not others and (fault := self._unordered(row, reading)):
                    faults.add(row.place, fault)
                repeated += 1
            elif item.state == "received":
                repeated += 1
                if not others and not feature.same(row.value, item.value):
                    outdated += 1
                    if not any(feature.same(row.value, old) for old in item.replaced):
                        faults.add(
                            row.place, _conflict(row, item.value, "in the ledger") + _HOW_TO_CORRECT
                        )
            elif others and (awaited or not nothing):
                repeated += new.setdefault(key, row) is not row
                if (row.id, item.item) not in standing:
                    moved[key] = min(others)
            elif item.state == "cancelled" and not late:
                if not nothing:
                    faults.add(row.place, f"{_named(row)} was cancelled. {_HOW_TO_TAKE_LATE}")
            else:
                repeated += self._is_repeat(row, new, reading, faults)
        self._validate(list(new.values()), reading, faults)
        self.notes += results.notes
        if outdated:
            self.notes.append(f"{outdated:,} of these values have been corrected, and stay so.")
        if (waiting := waiting - new.keys()) and blanks is None:
            self.notes.append(
                f"{len(waiting):,} ordered values are blank here, and stay pending. If they came "
                "back empty, give these results again with --blanks empty (blanks='empty')."
            )
        came = {(key[0], book.items[key].item) for key in new.keys() - moved.keys()}
        moved = {k: panel for k, panel in moved.items() if (k[0], book.items[k].item) not in came}
        lines = [Line("received", *key, row.value, item=moved.get(key)) for key, row in new.items()]
        revived = {case for case, name in new if book.items[case, name].state == "cancelled"}
        self._enter_priced("ingest", {"file": results.origin}, lines, revived)
        empty = sum(reading[row.feature].read(row.value) is None for row in new.values())
        return Receipt(len(new) - empty, empty, repeated, self._count_pending())

    def correct(self, results: ResultRows, reason: str | None) -> int:
        """Replace results that were received, and return how many differ."""
        book, faults = self.book, Faults()
        reading = Reading(self.inputs, book.schema, book.items)
        new: dict[Key, Row] = {}
        named = NameResolver(self.inputs).resolved(results.rows, faults)
        for row in with_plain_numbers(named, reading, faults):
            item = book.items.get((row.id, row.feature))
            if results.wide and fold(row.value or "") in BLANK_WORDS:
                continue
            if item is None:
                faults.add(row.place, f"{_named(row)} was not bought, so it cannot be corrected.")
            elif item.state != "received":
                faults.add(row.place, f"{_named(row)} is {item.state}. Ingest its result.")
            else:
                self._is_repeat(row, new, reading, faults)
        rows = [
            row
            for key, row in new.items()
            if not reading[row.feature].same(row.value, book.items[key].value)
        ]
        self._validate(rows, reading, faults)
        self.notes += results.notes
        lines = [Line("corrected", row.id, row.feature, row.value) for row in rows]
        self._enter_priced("correct", {"file": results.origin, "reason": reason}, lines, set())
        return len(lines)

    def cancel(self, results: ResultRows, reason: str | None) -> int:
        """Give up on pending values, and return how many were still pending."""
        faults = Faults()
        lines: dict[Key, Line] = {}
        for row in NameResolver(self.inputs).resolved(results.rows, faults):
            item = self.book.items.get((row.id, row.feature))
            if item is None or item.state == "received":
                how = "has been received and paid for" if item else "was not ordered"
                faults.add(row.place, f"{_named(row)} {how}, so it cannot be cancelled.")
            elif item.state == "pending":
                lines[row.id, row.feature] = Line("cancelled", row.id, row.feature, price="0")
        faults.raise_if_any()
        detail = {"file": results.origin, "reason": reason}
        self._enter_priced("cancel", detail, list(lines.values()), {case for case, _ in lines})
        return len(lines)

    def pending(self, ids: Sequence[str], features: Sequence[str]) -> ResultRows:
        """Return the pending values of some cases and features. None named means all."""
        faults, names = Faults(), NameResolver(self.inputs)
        any_feature = next(iter(self.inputs.prices))
        cases = names.resolved([Row("--id", case, any_feature, None) for case in ids], faults)
        kept_features = {names.known_feature("--feature", name, faults) for name in features}
        faults.raise_if_any()
        kept_ids = {row.id for row in cases}
        return ResultRows(
            [
                Row("", case, name, None)
                for case, name in self.book.having("pending")
                if (not ids or case in kept_ids) and (not features or name in kept_features)
            ]
        )

    def _count_pending(self) -> int:
        return len(self.book.having("pending"))

    def _enter_priced(
        self, action: Action, detail: Mapping[str, Any], lines: list[Line], cases: set[str]
    ) -> None:
        """Add an event, if it has lines, with the new prices that follow for some cases."""
        if self.inputs.has_empty_prices:
            cases = cases | {line.id for line in lines}
        if cases:
            from costfa._study.pricing import check_limits, repriced

            draft = self.book.copy()
            for line in lines:
                draft.apply(line)
            for line in (prices := repriced(self.inputs, draft, cases)):
                draft.apply(line)
            causes = {"cancel": "Cancelling that", "correct": "Paying for the changed results"}
            cause = causes.get(action, "Paying for the late results")
            check_limits(self.inputs, draft, cases, cause)
            lines = [*lines, *prices]
        if lines:
            self.enter(action, {key: text for key, text in detail.items() if text}, lines)

    def _unordered(self, row: Row, reading: Reading) -> str | None:
        """Say what is wrong with a value that was not ordered, unless it repeats one on file."""
        cells, feature = self.inputs.table.columns.get(row.feature), reading[row.feature]
        on_file = None if cells is None else cell_text(cells[self.inputs.rows[row.id]])
        if feature.read(on_file) is None:
            return f"{_named(row)} was not ordered. Check the id, or leave that value out."
        if feature.same(row.value, on_file):
            return None
        return f"{_conflict(row, on_file, 'on file')} It was not ordered, so leave it out."

    @staticmethod
    def _is_repeat(row: Row, new: dict[Key, Row], reading: Reading, faults: Faults) -> bool:
        first = new.setdefault((row.id, row.feature), row)
        if not reading[row.feature].same(row.value, first.value):
            where = f"at {first.place.rpartition(', ')[2].lower()}"
            faults.add(row.place, f"{_conflict(row, first.value, where)} Keep the right one.")
        return first is not row

    def _validate(self, rows: Sequence[Row], reading: Reading, faults: Faults) -> None:
        texts = defaultdict(list)
        for row in rows:
            texts[row.feature].append(row.value)
        verdicts = {name: reading[name].vet(each) for name, each in texts.items()}
        for row in rows:
            if fault := verdicts[row.feature][0].get(row.value or ""):
                faults.add_unreadable(row, fault)
        faults.raise_if_any()
        self.notes += [note for _, note in verdicts.values() if note]


_HOW_TO_CORRECT = " Leave it out, or replace the earlier one with `costfa study correct`."
_HOW_TO_TAKE_LATE = "Leave it out, or take it and pay for it with --late (late=True)."


def _named(row: Row) -> str:
    return f"{row.feature!r} of case {row.id!r}"


def _conflict(row: Row, other: str | None, where: str) -> str:
    here, there = ("empty" if text is None else repr(text) for text in (row.value, other))
    return f"{_named(row)} is {here} here, which conflicts with {there} {where}."


def _differs(old: Reading, new: Reading, name: str, text: str) -> bool:
    """Say whether a text has another meaning now. A number may become a category of its name."""
    before, after = old[name].read(text), new[name].read(text)
    if bool(old[name].categorical) == bool(new[name].categorical):
        return before != after
    return (before is None) != (after is None) or (
        isinstance(after, str) and not new[name].categorical
    )
