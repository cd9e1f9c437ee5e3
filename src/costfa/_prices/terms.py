"""Reading the columns that force, bar, time or reprice an order. Together they are its terms."""

from collections.abc import Mapping

import attrs

from costfa._data.cells import as_number, fold, is_blank
from costfa._data.names import name_key
from costfa._data.table import column_name
from costfa._prices import panels
from costfa._prices.grouping import NOTHING
from costfa._prices.price import Price, Row, at, read_amount
from costfa.errors import DataError

RULES = ("always", "never")
OF_AN_ITEM = ("cost_from", "cost_if_empty", "wait")
"""The terms that hold for a whole panel. A rule is about one feature."""
TERMS = (*OF_AN_ITEM, *RULES)
EVERY_CASE = "yes"
YES_NO = {"true": True, "yes": True, "y": True, "1": True}
YES_NO |= {"false": False, "no": False, "n": False, "0": False}


def read_terms(row: Row) -> dict[str, str]:
    """Return a line's terms in their standard spelling."""
    terms = {}
    for column in TERMS:
        cell, what = row.cells.get(column), f"{row.where}{column} of {row.name!r}"
        if is_blank(cell):
            continue
        if column in ("cost_if_empty", "wait"):
            terms[column] = str(read_amount(cell, what, "at once" if column == "wait" else "free"))
            continue
        text = column_name(cell).strip() if isinstance(cell, str) else str(cell)
        answer = YES_NO.get(fold(text).removesuffix(".0"))
        if column in RULES and answer is not None:
            if answer:
                terms[column] = EVERY_CASE
        elif not isinstance(cell, str) or as_number(text) is not None:
            choice = "Write yes, or name" if column in RULES else "Name"
            raise DataError(f"{what} is {cell!r}. {choice} one column that is on file.")
        elif fold(text) not in NOTHING:
            terms[column] = text
    return terms


def with_whole_panels(lines: panels.Lines) -> dict[str, tuple[Price, ...]]:
    """Give every line of a panel the terms that any of them states, and check all the terms."""
    are_panels = panels.panels(lines)
    stated: dict[str | None, dict[str, Price]] = {panel: {} for panel in are_panels}
    for name, own in lines.items():
        for line in own:
            _check_line(name, line, line.group in are_panels)
            if line.group in are_panels:
                _add_terms(stated[line.group], line)

    spellings = {name_key(name): name for name in lines}

    def whole(line: Price) -> Price:
        shared = {key: first.terms[key] for key, first in stated.get(line.group, {}).items()}
        terms = {**line.terms, **shared}
        for key in terms.keys() & {"cost_from", *RULES}:  # One column has one spelling.
            if terms[key] not in lines:
                terms[key] = spellings.setdefault(name_key(terms[key]), terms[key])
        return line if terms == line.terms else attrs.evolve(line, terms=terms)

    return {name: tuple(map(whole, own)) for name, own in lines.items()}


def _add_terms(stated: dict[str, Price], line: Price) -> None:
    """Note the line that gives each of a panel's terms. The panel takes its longest wait."""
    for column in OF_AN_ITEM:
        if column not in line.terms:
            continue
        first = stated.setdefault(column, line)
        old, new = first.terms[column], line.terms[column]
        if column == "wait":
            stated[column] = line if float(new) > float(old) else first
        elif old != new and (column == "cost_from" or float(old) != float(new)):
            raise DataError(
                f"{line._where}{column} of the panel {line.group!r} is {new} here, but {old}"
                f"{at(first._where) or ' on another line'}. A panel has one price: give one."
            )


def _check_line(name: str, line: Price, is_in_panel: bool) -> None:
    if "cost_from" in line.terms and not line.cost:
        raise DataError(
            f"{line._where}{name!r} has a cost_from and a cost of 0. The cost is the usual price, "
            "at which training plans, so give a typical one."
        )
    shares_a_fee = line.group is not None and not is_in_panel
    if "cost_if_empty" in line.terms and shares_a_fee:
        raise DataError(
            f"{line._where}{name!r} has a cost_if_empty and shares the fee of {line.group!r}, "
            "so it is not clear who pays the fee. Make the fee a feature that the others require."
        )


def named_columns(lines: panels.Lines) -> list[str]:
    """Return the columns on file that the terms name."""
    every = (line.terms for own in lines.values() for line in own)
    named = (terms[key] for terms in every for key in ("cost_from", *RULES) if key in terms)
    return [column for column in dict.fromkeys(named) if column != EVERY_CASE]


def check_rules_kept(lines: panels.Lines, kept: Mapping[str, object]) -> None:
    """Refuse to leave out a feature whose rule would then not be enforced."""
    kept_panels = panels.panels(lines) & {line.group for name in kept for line in lines[name]}
    for name in (name for name in lines if name not in kept):
        is_in_kept_panel = any(line.group in kept_panels for line in lines[name])
        for line in lines[name]:
            if "always" in line.terms or ("never" in line.terms and is_in_kept_panel):
                raise DataError(
                    f"{line._where}{name!r} has a rule under always or never, but is ignored or "
                    "not in the table, so the rule could not be enforced. Keep the feature, or "
                    "delete its rule."
                )
