"""A tree's lines as one SELECT, built with sqlglot so that names and values are always quoted."""

from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Any

from sqlglot import Dialects, exp

from costfa._base.messages import nearest
from costfa._contracts.rules import Refer, ValueIn
from costfa._report.sql_cells import TABLE, CellReader, number
from costfa._report.sql_lines import Line, OwnPrice, Price, Test, lines_of
from costfa._runtime.fitted_model import FittedModel
from costfa.errors import SettingError

_HEADING = """\
-- A costfa tree. next_order is the first item on a row's path that has no value yet.
-- Until next_order is NULL, label and price are provisional: they take that value as blank.
-- A row with a NULL label was not decided, as when the column of one of its rules is blank.
"""


def query(trained: FittedModel, dialect: str) -> str:
    """Return the statement. Each CASE is flat, since SQL Server nests at most ten."""
    known = [each.value for each in Dialects if each.value]
    if dialect not in known:
        raise SettingError(f"There is no SQL dialect {dialect!r}. {nearest(dialect, known)}")
    lines, write = lines_of(trained), _Writer(trained, dialect)
    labels = dict(zip(trained.class_names, trained.classes.tolist(), strict=True))
    price = write.case(lines.path_price, write.price)
    if trained.tariff.terms.rules["always"]:
        price = exp.Add(this=write.case(lines.forced_price, write.price), expression=price)
    outputs = {
        "label": write.case(lines.answer, lambda guess: write.cells.literal(labels[guess.label])),
        "price": exp.cast(price, exp.DType.DOUBLE, copy=False),
        "next_order": write.case(lines.next_order, write.cells.literal),
    }
    if trained.goal.refer_cost is not None:
        outputs["referred"] = write.case(lines.answer, _referred)
    for name in (*trained.names, *trained.on_file_columns):
        if name.lower() in outputs:
            raise SettingError(
                f"The SQL adds a column {name.lower()!r}, and the model already reads {name!r}. "
                "Rename that column, and fit again."
            )
    checks = write.checks(lines.refused)
    columns: list[exp.Expr] = [exp.Column(this=exp.Star(), table=exp.to_identifier(TABLE))]
    for name, value in outputs.items():
        checked = exp.Case(ifs=[exp.If(this=exp.and_(*checks), true=value)]) if checks else value
        columns.append(exp.alias_(checked, name, copy=False))
    select = exp.select(*columns, copy=False).from_(TABLE, copy=False)
    return f"{_HEADING}{select.sql(dialect, pretty=True, max_text_width=100)}\n"


def _referred(guess: object) -> exp.Expr:
    return number(1 if isinstance(guess, Refer) else 0)


class _Writer:
    def __init__(self, trained: FittedModel, dialect: str) -> None:
        self._terms, self.cells = trained.tariff.terms, CellReader(trained, dialect)
        self._written = cache(self._test)

    def case(self, lines: Sequence[Line], written: Callable[[Any], exp.Expr]) -> exp.Expr:
        """Return the value of the first line that applies, or else NULL."""
        if not lines:
            return exp.cast(exp.null(), exp.DType.TEXT)
        if not lines[0].conditions:
            return written(lines[0].value)
        branches = [exp.If(this=self._all(line), true=written(line.value)) for line in lines]
        return exp.Case(ifs=branches)

    def price(self, price: Price) -> exp.Expr:
        """Return the sum of what is fixed and what depends on the row."""
        parts = [self._own_price(item) for item in price.own]
        if price.fixed or not parts:
            parts.append(number(price.fixed))
        return reduce(lambda total, part: total + part, parts)

    def checks(self, refused: Sequence[Line]) -> list[exp.Expr]:
        """Return what a row must pass to be decided. ``predict`` raises an error for any other."""
        checks = [self.cells.says(name, True, False) for name in self._terms.flags]
        checks += [self.cells.value(name) >= number(0) for name in self._terms.usual]
        checks += [exp.not_(self._all(line)) for line in refused]
        return checks + self.cells.readable()

    def _own_price(self, item: OwnPrice) -> exp.Expr:
        price = number(item.usual) if item.column is None else self.cells.value(item.column)
        if item.if_empty is None:
            return price
        is_empty = exp.and_(*map(self.cells.is_blank, item.features))
        return exp.case().when(is_empty, number(item.if_empty)).else_(price)

    def _all(self, line: Line) -> exp.Expr:
        if not line.conditions:
            return exp.true()
        return exp.and_(*map(self._written, line.conditions), copy=False)

    def _test(self, test: Test) -> exp.Expr:
        if isinstance(test, ValueIn):
            return self.cells.passes(test)
        if test.kind == "rule":
            return self.cells.says(test.column, test.holds)
        is_pending = self.cells.is_pending(test.column)
        return is_pending if test.holds else exp.not_(is_pending)
