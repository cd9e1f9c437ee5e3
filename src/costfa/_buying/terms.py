"""The terms that differ by case: which columns on file they name, and each case's values.

A *kind* of case has the same rules, and about the same prices. It is a tuple with a value for each
column, and it gets a policy of its own. Bills and hard limits follow each case's exact values.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import TypeAlias

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices
from costfa._base.state import Chosen
from costfa._buying.tariff import CostModel, ReadsCases
from costfa._prices.price_list import PriceList
from costfa._prices.terms import EVERY_CASE, RULES, named_columns
from costfa.errors import DataError

Kind: TypeAlias = tuple[float, ...]

_SLIGHT = 0.02
"""Of the price of all the features: smaller changes in a price hardly count towards its kind.
Higher makes fewer kinds, and overlooks more of the cheap features."""


@attrs.frozen(eq=False, slots=False)
class Terms:
    """What a price list and a cost model read of each case.

    Attributes
    ----------
    rules : mapping of str to mapping of str to list of int
        For ``always`` and ``never``: each condition, with the features that it covers.
    usual : mapping of str to float
        Each column that sets a price, with its usual value.
    slight : mapping of str to float
        For each of those, a change that is too small to plan for.
    """

    rules: Mapping[str, Mapping[str, list[int]]]
    usual: Mapping[str, float]
    slight: Mapping[str, float]

    @classmethod
    def of(cls, prices: PriceList, cost_model: Chosen[CostModel]) -> "Terms":
        """Gather the terms, and refuse a column that would have to be bought."""
        rules: dict[str, dict[str, list[int]]] = {rule: {} for rule in RULES}
        usual: dict[str, float] = {}
        for j, own in enumerate(prices._lines.values()):
            for line in own:
                for rule in line.terms.keys() & RULES:
                    rules[rule].setdefault(line.terms[rule], []).append(j)
                if "cost_from" in line.terms:
                    column = line.terms["cost_from"]
                    if usual.setdefault(column, float(line.cost)) != float(line.cost):
                        raise DataError(
                            f"{line._where}Several lines take their price from {column!r}, but "
                            "differ in their usual cost. Give them the same cost."
                        )
        slight = {}
        if usual:
            full = sum(float(max(line.cost for line in own)) for own in prices._items().values())
            slight = dict.fromkeys(usual, _SLIGHT * full)
        if isinstance(cost_model.part, ReadsCases):
            for column, value in cost_model.part.on_file.items():
                usual[column], slight[column] = float(value), _SLIGHT * float(value) or 1.0
        terms = cls(rules, usual, slight)
        terms._check(prices)
        return terms

    @cached_property
    def flags(self) -> list[str]:
        """The columns that the rules name."""
        named = (column for rule in RULES for column in self.rules[rule])
        return [column for column in dict.fromkeys(named) if column != EVERY_CASE]

    @cached_property
    def columns(self) -> list[str]:
        """All that must be on file for a case: the rules' columns, and then the prices'."""
        return [*self.flags, *self.usual]

    @cached_property
    def has_rules(self) -> bool:
        """Whether anything is forced or barred, for some cases or for all."""
        return any(self.rules.values())

    @cached_property
    def need_kinds(self) -> bool:
        """Whether cases differ from what a method trains for, or get forced orders."""
        return bool(self.columns or self.rules["always"])

    @cached_property
    def usual_kind(self) -> Kind:
        """The kind that no column's rule covers, at the usual prices."""
        return (*(0.0 for _ in self.flags), *self.usual.values())

    def covered(self, rule: str, kind: Kind) -> dict[int, str]:
        """Return the features that a rule covers for a kind, each with the condition that holds."""
        holds = dict(zip(self.flags, kind, strict=False)) | {EVERY_CASE: 1.0}
        found = self.rules[rule].items()
        return {j: condition for condition, features in found if holds[condition] for j in features}

    def prices_of(self, values: Floats) -> dict[str, Floats]:
        """Return the columns that set prices, given cases by :attr:`columns`."""
        return dict(zip(self.usual, values.T[len(self.flags) :], strict=True))

    def _check(self, prices: PriceList) -> None:
        for column in self.columns:
            if column in self.flags and column in self.usual:
                raise DataError(
                    f"The price list names {column!r} both in a rule and as a price. A rule's "
                    "column is true or false, so give it one of its own."
                )
            if column in prices and prices[column].cost:
                raise DataError(
                    f"A rule or a price is taken from {column!r}, which has a price itself. It "
                    "must be on file for every case before anything is bought, so price it at 0."
                )


@attrs.frozen(eq=False, slots=False)
class CaseTerms:
    """Some cases' values of :attr:`Terms.columns`, as cases by columns.

    Attributes
    ----------
    exact : ndarray
    rounded : ndarray
        Each row is that case's kind.
    """

    exact: Floats
    rounded: Floats

    @classmethod
    def none(cls, n_cases: int) -> "CaseTerms":
        """Return the terms under a price list that names no column."""
        return cls(np.empty((n_cases, 0)), np.empty((n_cases, 0)))

    @cached_property
    def kinds(self) -> dict[Kind, Indices]:
        """The cases of each kind."""
        return equal_rows(self.rounded)

    def take(self, rows: Indices) -> "CaseTerms":
        """Return the terms of some cases."""
        return CaseTerms(self.exact[rows], self.rounded[rows])


def columns_on_file(prices: PriceList, cost_model: Chosen[CostModel]) -> list[str]:
    """Return the columns that a price list and a cost model read, before any is checked."""
    own = cost_model.part.on_file if isinstance(cost_model.part, ReadsCases) else ()
    return [*named_columns(prices._lines), *own]


def equal_rows(table: Floats) -> dict[tuple[float, ...], Indices]:
    """Return each distinct row, with the rising positions at which it occurs."""
    if len(table) and (table == table[0]).all():
        return {tuple(table[0].tolist()): np.arange(len(table))}
    rows, own = np.unique(table, axis=0, return_inverse=True)
    groups = np.split(np.argsort(own.ravel(), kind="stable"), np.bincount(own.ravel()).cumsum())
    return dict(zip(map(tuple, rows.tolist()), groups, strict=False))
