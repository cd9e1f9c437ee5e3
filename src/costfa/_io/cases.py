"""A file of cases, parted into features, labels and ids."""

import sqlite3
from collections.abc import Collection, Iterable, Mapping
from contextlib import closing
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Cells
from costfa._base.messages import warn
from costfa._data.categories import merge_labels
from costfa._data.cells import BLANK_CATEGORIES, are_blank, as_number, fold
from costfa._data.codebook import Coder
from costfa._data.schema import Schema
from costfa._data.suspects import check_features
from costfa._data.table import Table
from costfa._data.targets import is_a_quantity, quantity_error
from costfa._io.layout import Layout
from costfa._io.long_form import LongForm
from costfa._io.opening import FilePath
from costfa._io.outcomes import cells_at, outcome_rows
from costfa._io.request import Request
from costfa._io.tables import read_whole
from costfa.errors import DataError, SettingError


@attrs.frozen(eq=False)
class CaseFile:
    """What a file of cases holds.

    Attributes
    ----------
    table : Table
        Every column but the target and the id.
    labels : ndarray of str or None
        The target as written, with its variants merged unless it is declared categorical.
    ids : ndarray of str or None
        The ids as written.
    """

    table: Table
    labels: Cells | None
    ids: Cells | None


def read_cases(
    path: FilePath,
    *,
    target: str | None = None,
    id_column: str | None = None,
    schema: Schema | Mapping[str, Any] | None = None,
    expected: Iterable[str] = (),
    only: Iterable[str] | None = None,
    categories: Mapping[str, Collection[str] | None] | None = None,
    layout: Layout | None = None,
    long: LongForm | None = None,
    with_ids: bool = False,
    outcomes: FilePath | None = None,
    others: Iterable[str] = (),
    keep_unlabelled: bool = False,
) -> CaseFile:
    """Read cases to train on or to buy for, and refuse what would spoil a model.

    ``expected`` names the priced features. Being priced, they are not taken for ids on account
    of their names. ``categories`` are a model's, by column. ``with_ids`` is as in
    :class:`Request`. With ``outcomes``, that file holds the target and any of the ``others``, such
    as a column of groups, that the cases lack. Cases without an outcome are left out, or with
    ``keep_unlabelled`` get blanks. The other parameters are those of :func:`read_table`.
    """
    if target is not None and id_column is not None and fold(target) == fold(id_column):
        raise SettingError(f"{target!r} is named as both the target and the id. Change one.")
    if outcomes is not None and (target is None or id_column is None):
        raise SettingError(
            "--outcomes needs --target, its column of labels, and --id, the column that it shares "
            "with the cases."
        )
    schema, expected = Schema.parse(schema), tuple(expected)
    own_target = target if outcomes is None else None
    special = [name for name in (own_target, id_column) if name is not None]
    request = Request(
        layout=layout or Layout(),
        schema=schema,
        text=special,
        expected=(*special, *expected),
        only=None if only is None else (*special, *only),
        categories=categories or {},
        with_ids=with_ids,
        long=long,
    )
    table = read_whole(path, request)
    features = table.drop(*special)
    if not len(table):
        raise DataError(f"{table.origin} has a header but no cases. Add a line for each case.")
    are_classes = categories is not None  # A model's classes are settled.
    labels = None
    if own_target is not None:
        labels = _checked_labels(table, own_target, schema, are_classes=are_classes)
    with closing(IdChecker()) as checker:
        ids = None if id_column is None else checker.add(table, id_column)
    if outcomes is not None:
        assert ids is not None
        names = str(id_column), str(target)
        present = set(map(fold, (*table.names, names[1])))
        further = [name for name in others if fold(name) not in present]
        known = read_outcomes(outcomes, *names, further, schema, are_classes=are_classes)
        rows = outcome_rows(ids, known, names[0])
        labels = cells_at(known[names[1]], rows)
        if fold(names[1]) in map(fold, features.names):
            raise DataError(
                f"Both {table.origin} and {outcomes} have the column {target!r}. Leave out "
                "--outcomes, or delete that column from the cases."
            )
        kept = np.flatnonzero(keep_unlabelled | ~are_blank(labels))
        if len(kept) < len(ids):
            warn(
                f"{len(ids) - len(kept):,} of the {len(ids):,} cases have no outcome in "
                f"{outcomes}, and are left out. The others are taken to be a fair sample."
            )
        features, labels, ids = features.take(kept), labels[kept], ids[kept]
        added = {name: cells_at(known[name], rows[kept]) for name in known.drop(*names)}
        features = attrs.evolve(features, columns={**features.columns, **added})
    unused = attrs.evolve(schema, ignore=tuple(filter(request.ignores, features.names)))
    features = check_features(features, unused, expected)
    features = attrs.evolve(features, categorical=features.categorical - set(special))
    return CaseFile(features, labels, ids)


def read_outcomes(
    path: FilePath,
    id_column: str,
    target: str,
    others: Iterable[str],
    schema: Schema,
    *,
    are_classes: bool,
) -> Table:
    """Read a file of outcomes, without its rows whose label is still blank."""
    both = id_column, target
    table = read_whole(path, Request(text=both, only=(*both, *others)))
    table = table[~are_blank(table[target])]
    labels = _checked_labels(table, target, schema, are_classes=are_classes)
    return attrs.evolve(table, columns={**table.columns, target: labels})


def _checked_labels(table: Table, target: str, schema: Schema, *, are_classes: bool) -> Cells:
    labels = _labels(table, target, schema)
    if not are_classes:
        _check_classes(table, target, schema)
    return labels


class IdChecker:
    """Refuses blank and repeated ids. They are kept on disk, so that memory stays constant."""

    def __init__(self) -> None:
        self._seen = sqlite3.connect("")
        self._seen.execute("CREATE TABLE ids (id TEXT PRIMARY KEY, line) WITHOUT ROWID")

    def add(self, table: Table, name: str) -> Cells:
        """Return a column of a file's next cases as their ids."""
        ids, before = table[name], self._seen.total_changes
        rows = zip(ids.tolist(), np.asarray(table.lines).tolist(), strict=True)
        try:
            self._seen.executemany("INSERT INTO ids VALUES (?, ?)", rows)
        except sqlite3.IntegrityError:
            row = self._seen.total_changes - before
            first = self._seen.execute("SELECT line FROM ids WHERE id = ?", [ids[row]]).fetchone()
            fault = (
                f"the id {ids[row]!r} in {name!r} repeats that of line {first[0]}. Give each case "
                "one line, so that no id is repeated. If the lines are one person's visits, leave "
                "out --id: fit, compare, select and evaluate take that column as --groups"
                if first
                else f"this case has no id in {name!r}. Give it one, or delete the line"
            )
            raise DataError(f"{table.place(row)}: {fault}.") from None
        return ids

    def close(self) -> None:
        self._seen.close()


def _check_classes(table: Table, target: str, schema: Schema) -> None:
    """Refuse a target that measures something, unless it is declared categorical."""
    coder = Coder(target, Schema())
    if target in (*schema.categorical, *table.declared) or coder.guess_type(table[target]):
        return
    values = coder.numbers(table[target])
    values = values[np.isfinite(values)]
    if is_a_quantity(values):
        subject = f"{table.origin}: the target {target!r}"
        raise quantity_error(subject, target, values, f"pass --categorical {target!r}")


def _labels(table: Table, target: str, schema: Schema) -> Cells:
    labels = table[target]
    # A numeric code for every column, such as 0, is meant for the features: 0 is also a class.
    codes = {fold(code) for code in schema.missing.get(target, ())} | {
        code
        for code, reading in schema.rewrites(target).items()
        if reading is None and as_number(code) is None
    }
    declared, verbatim = target in schema.categorical, target in table.declared
    if not verbatim:
        codes |= BLANK_CATEGORIES - {"na"} if declared else BLANK_CATEGORIES
    items = labels.tolist()
    blank = {text for text in set(items) if text is None or fold(text) in codes}
    if blank:
        rows = np.flatnonzero([text in blank for text in items])
        more = f", nor have {len(rows) - 1} more" if len(rows) > 1 else ""
        written = f" (it is {items[rows[0]]!r})" if items[rows[0]] else ""
        may_be_class = not declared and fold(items[rows[0]] or "") == "na"
        raise DataError(
            f"{table.place(rows[0])}: this case has no label in {target!r}{written}{more}. "
            "Training needs every label, so fill it in or delete the line."
            + (f" If it is a class, pass --categorical {target!r}." if may_be_class else "")
        )
    return labels if verbatim or declared else merge_labels(labels, target, str(table.origin))
