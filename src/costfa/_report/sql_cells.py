"""SQL that reads a cell of the table ``cases`` as the model's own coders do."""

import math
from collections.abc import Iterable

from sqlglot import exp

from costfa._contracts.rules import ValueIn
from costfa._data.categories import matching_key
from costfa._data.cells import are_codes, as_number
from costfa._prices.terms import YES_NO
from costfa._runtime.fitted_model import FittedModel

TABLE = "cases"
_WITH_NAN = ("databricks", "duckdb", "postgres", "redshift", "snowflake", "spark", "spark2")
"""The dialects in which NaN is a value, and larger than any number."""
_EXACT_DIGITS = 15


def number(value: float) -> exp.Expr:
    """Return a literal. A long one gets an exponent, or it would be rounded as a decimal first."""
    text = repr(float(value)).removesuffix(".0")
    if len(text) > _EXACT_DIGITS and "e" not in text:
        text += "e0"
    return exp.Literal(this=text, is_string=False)


def is_null(value: exp.Expr) -> exp.Expr:
    return value.is_(exp.null())


class CellReader:
    """Makes the expressions for one model in one dialect.

    Attributes
    ----------
    numeric : dict
        Its keys are the columns that it has read as numbers.
    """

    def __init__(self, trained: FittedModel, dialect: str) -> None:
        self._trained, self._dialect = trained, dialect
        self.numeric: dict[str, None] = {}

    def literal(self, value: object) -> exp.Expr:
        """Return a label, a category or an item's name."""
        if isinstance(value, str) and self._dialect == "tsql" and not value.isascii():
            return exp.National(this=value)
        return exp.convert(value)

    def passes(self, test: ValueIn) -> exp.Expr:
        """Return a test of a feature's value."""
        if test.categories is not None:
            return self._passes_as_category(test)
        value, options = self.value(test.feature), list[exp.Expr]()
        for over, at_most in test.ranges:
            limits: list[exp.Expr] = []
            if over > -math.inf:
                limits.append(value > number(over))
            if at_most < math.inf:
                limits.append(value <= number(at_most))
            options.append(exp.and_(*limits) if limits else exp.not_(is_null(value)))
        if test.blank:
            options.append(is_null(value))
        return exp.or_(*options) if options else exp.false()

    def value(self, name: str) -> exp.Expr:
        """Return a number, after the schema's codes."""
        value, readings = self._number(name), []
        for code, reading in self._trained.schema.numeric_rewrites(name).items():
            if math.isnan(reading):
                value = exp.Nullif(this=value, expression=number(code))
            else:
                readings.append(exp.If(this=number(code), true=number(reading)))
        return exp.Case(this=value, ifs=readings, default=value.copy()) if readings else value

    def is_pending(self, name: str) -> exp.Expr:
        """Test for no value yet. A code for an empty result is a value, but "not done" is none."""
        if not self._is_categorical(name):
            return is_null(self._number(name))
        codes = self._blank_codes(name)
        words = [code for code, is_code in zip(codes, are_codes(codes), strict=True) if not is_code]
        return self._is_null_or(name, words)

    def is_blank(self, name: str) -> exp.Expr:
        """Test for no value yet, or a code for an empty result."""
        if self._is_categorical(name):
            return self._is_null_or(name, self._blank_codes(name))
        return is_null(self.value(name))

    def says(self, name: str, *answers: bool) -> exp.Expr:
        """Test whether a rule's column gives one of some answers, whatever its type."""
        words = [word for word, answer in YES_NO.items() if answer in answers]
        words += [f"{word}.0" if word.isdigit() else f"{word}." for word in words]
        return self._among(exp.Lower(this=self._text(name)), words)

    def readable(self) -> list[exp.Expr]:
        """Return tests that the numbers are numbers, since SQLite reads any other text as 0."""
        if self._dialect != "sqlite":
            return []
        cells = {name: self._number(name) for name in self.numeric}
        return [exp.or_(is_null(cell), cell.eq(_column(name))) for name, cell in cells.items()]

    def _passes_as_category(self, test: ValueIn) -> exp.Expr:
        coder = self._trained.coders[self._trained.positions[test.feature]].fresh()
        every, own = coder.column.categories or (), test.categories or ()
        listed = [each for each in every if each not in own] if test.blank else list(own)
        if not listed:
            return exp.convert(test.blank)
        for category in list(listed):  # A database writes the number 1 as 1.0, and 1.020 as 1.02.
            code = as_number(category)
            if code is not None and coder.encode_one(code) == every.index(category):
                listed += [repr(code), repr(code).removesuffix(".0")]
        text = self._text(test.feature)
        spellings = [self.literal(each) for each in dict.fromkeys(listed)]
        if not coder.declared and len(set(map(matching_key, every))) == len(every):
            found = exp.Lower(this=text).isin(*(exp.Lower(this=each) for each in spellings))
        else:
            found = text.isin(*spellings)
        return exp.or_(exp.not_(found), is_null(_column(test.feature))) if test.blank else found

    def _is_categorical(self, name: str) -> bool:
        return self._trained.columns[self._trained.positions[name]].categories is not None

    def _blank_codes(self, name: str) -> list[str]:
        rewrites = self._trained.schema.rewrites(name)
        codes = [code for code, reading in rewrites.items() if reading is None]
        return codes + [f"{code}.0" for code in codes if code.lstrip("-").isdigit()]

    def _is_null_or(self, name: str, words: Iterable[str]) -> exp.Expr:
        found = self._among(exp.Lower(this=self._text(name)), ["", *words])
        return exp.or_(is_null(_column(name)), found)

    def _among(self, text: exp.Expr, words: Iterable[str]) -> exp.Expr:
        return text.isin(*map(self.literal, words))

    def _number(self, name: str) -> exp.Expr:
        self.numeric[name], cell = None, _column(name)
        if self._dialect == "sqlite":  # Its CSV import makes a blank cell empty text.
            cell = exp.Nullif(this=cell, expression=exp.convert(""))
        cell = exp.cast(cell, exp.DType.DOUBLE)
        if self._dialect in _WITH_NAN:
            cell = exp.Nullif(this=cell, expression=exp.convert("NaN"))
        return cell

    def _text(self, name: str) -> exp.Expr:
        if self._dialect != "tsql":
            return exp.Trim(this=exp.cast(_column(name), exp.DType.TEXT))
        # Its usual text type loses other alphabets, and its usual collation ignores letter case.
        text = exp.cast(_column(name), "NVARCHAR(MAX)", dialect="tsql")
        exact = exp.Collate(this=text, expression=exp.var("Latin1_General_BIN2"))
        return exp.Trim(this=exact)


def _column(name: str) -> exp.Expr:
    # With its table, since SQLite takes a lone quoted name that it does not know for text.
    return exp.column(exp.to_identifier(name, quoted=True), table=TABLE)
