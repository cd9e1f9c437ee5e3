"""The gate: the one way to a value, and the keeper of the rules about money."""

import copy
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from costfa._buying.account import Account, block, exact_sum
from costfa._buying.records import Bill, Purchases
from costfa._buying.sources import Source
from costfa._buying.supply import Purchase, Supply
from costfa._buying.tariff import Tariff
from costfa._data.arrays import Cells, Floats, Indices, Mask
from costfa._data.codebook import Coder, Column
from costfa._data.labels import case_ids
from costfa._data.messages import listing, money, warn
from costfa._data.table import Table
from costfa.errors import BudgetError, PluginError, SettingError

Request: TypeAlias = tuple[ArrayLike, Iterable[int]]
"""Some cases' rows, and the features to buy for them."""


class Gate:
    """Holds what is known of some cases, and buys more. Cases and features go by position.

    The core makes it; a method or an orderer finds it in its context.

    Attributes
    ----------
    tariff : Tariff
    rows : ndarray
        The positions of all the cases.
    """

    def __init__(
        self,
        table: Table,
        coders: Sequence[Coder],
        tariff: Tariff,
        *,
        source: Source | None = None,
        ids: object = None,
        resume: object = None,
        budget: float | None = None,
        seed: int = 0,
        retracing: bool = True,
    ) -> None:
        self.tariff = tariff
        self.rows = np.arange(len(table))
        self._table, self._coders, self._seed = table, coders, seed
        self._train_budget, self._budget = budget, tariff._limit(budget)
        self._values: dict[int, Floats] = {}
        self._known = np.zeros((len(coders), len(table)), bool)  # a row for each feature
        self._came_empty = np.zeros(len(coders), bool)
        # A resumed run replays the first one, so it must see the money as that run saw it:
        # `_asked` counts only what this run has asked for, and `_paid` is the real bill.
        self._asked = self._paid = Account(tariff, len(table))
        # Until it buys something new, it is taken to be on that run's course, and is told what
        # that run could afford. If it is not, its first new purchase may be refused.
        self._retracing = retracing and isinstance(resume, Purchases) and len(resume) > 0
        self._supply = None
        if source is not None:
            self._supply = Supply(source, case_ids(ids, table), coders, tariff)
            self._take_on_file()
            if resume is not None:
                self._paid = Account(tariff, len(table))
                self._supply.restock(resume, self._paid)
        elif resume is not None and not (isinstance(resume, Purchases) and len(resume) == 0):
            raise SettingError("resume carries on buying from a source. Pass that source too.")

    @property
    def names(self) -> tuple[str, ...]:
        """The features' names."""
        return tuple(coder.name for coder in self._coders)

    @property
    def live(self) -> bool:
        """Whether purchases go to a source, rather than being rehearsed on a table."""
        return self._supply is not None

    @property
    def remaining(self) -> float:
        """What is left of ``train_budget``; infinite if there is none."""
        left = self._budget - self._asked.total
        return left if math.isinf(left) else float(self.tariff._exact(int(left)))

    def columns(self, features: Iterable[int]) -> tuple[Column, ...]:
        """Return the features' names, and their categories as far as they are known."""
        return tuple(self._coders[j].column for j in features)

    def known(self, rows: Indices, features: Sequence[int]) -> Mask:
        """Mark the values that are on file or bought, empty ones included."""
        known = np.zeros((len(features), len(rows)), bool)
        for at, feature in enumerate(features):
            if feature in self._values:
                known[at] = self._known[feature][rows]
        return known.T

    def values(self, rows: Indices, features: Sequence[int]) -> Floats:
        """Return a copy of some values, with NaN for those that are empty or not known."""
        values = np.empty((len(rows), len(features)), order="F")
        for at, feature in enumerate(features):
            if feature in self._values:
                self._values[feature].take(rows, out=values[:, at], mode="wrap")
            else:
                values[:, at] = np.nan
        return values

    def price(self, rows: Indices, features: Sequence[int]) -> Floats:
        """Return what each case would pay for those of the features that it lacks."""
        units = self._asked.quote(rows, features, self._wanted(rows, features))
        return self.tariff._money(units.sum(axis=1))

    def affordable(self, rows: Indices, features: Sequence[int], *, quiet: bool = False) -> Indices:
        """Return ``rows`` if the budget covers them, or else a seeded random subset, and warn."""
        if math.isinf(self._budget):
            return rows
        kept = rows
        luck = np.random.default_rng([self._seed, 104729]).permutation(len(self.rows))
        for account in [self._asked] if self._retracing else self._accounts():
            units = account.quote(kept, features, self._wanted(kept, features)).sum(axis=1)
            if exact_sum(units) > (left := max(0, self._budget - account.total)):
                turn = np.argsort(luck[kept])
                fits = (np.cumsum(units[turn], dtype=object) <= left) | (units[turn] == 0)
                kept = kept[np.sort(turn[fits])]
        if len(kept) < len(rows) and not quiet:
            warn(
                f"train_budget runs short: {listing(self.names[j] for j in features)} for "
                f"{len(rows)} cases would cost {money(self.price(rows, features).sum())}, and "
                f"{money(self.remaining)} is left. That covers a random {len(kept)} of them."
            )
        return kept

    def buy(self, rows: ArrayLike, features: Iterable[int]) -> None:
        """Buy, in one round, those of the values that are not yet known.

        Raises
        ------
        BudgetError
            Before buying anything, if that would pass the budget. See :meth:`affordable`.
        """
        self.buy_together([(rows, features)])

    def buy_together(self, requests: Iterable[Request]) -> None:
        """Buy different features for different cases, in one round. No case may come twice."""
        wanted = [(rows, js, self._wanted(rows, js)) for rows, js in self._tidy(requests)]
        quotes = {
            account: [Purchase(*cells, account.quote(*cells)) for cells in wanted]
            for account in self._accounts()
        }
        if not math.isinf(self._budget):
            for account, purchases in quotes.items():
                self._check_budget(account, purchases)
        if self._supply is not None:
            before = self._paid.total
            self._supply.fetch(quotes[self._paid], self._paid)
            self._retracing &= self._paid.total == before
        for purchase in quotes[self._asked]:
            if self._supply is None or self._asked is not self._paid:
                self._asked.charge(
                    purchase.rows, purchase.features, purchase.wanted, purchase.units
                )
            for feature, cases in zip(purchase.features, purchase.wanted.T, strict=True):
                if cases.any():
                    self._reveal(purchase.rows if cases.all() else purchase.rows[cases], feature)

    def rehearsal(self) -> "Gate":
        """Return a fresh gate on the same table, whose purchases are on nobody's bill."""
        if self.live:
            raise SettingError(
                "This method rehearses on a complete table, which a live source cannot give. "
                "Choose another method, or leave source out."
            )
        coders = copy.deepcopy(self._coders)
        return Gate(self._table, coders, self.tariff, budget=self._train_budget, seed=self._seed)

    def _accounts(self) -> list[Account]:
        return [self._asked] if self._asked is self._paid else [self._asked, self._paid]

    def _tidy(self, requests: Iterable[Request]) -> list[tuple[Indices, tuple[int, ...]]]:
        tidied = []
        for given, named in requests:
            rows, features = np.asarray(given), tuple(dict.fromkeys(map(int, named)))
            if not rows.size or not features:
                continue
            if rows.ndim != 1 or rows.dtype.kind not in "iu":
                raise PluginError("The gate takes rows as a 1-D array of positions, not a mask.")
            if not (rows[1:] > rows[:-1]).all():
                rows = np.unique(rows)
            inside = rows[0] >= 0 and rows[-1] < len(self.rows)
            if not inside or min(features) < 0 or max(features) >= len(self._coders):
                raise PluginError("The gate was asked for a case or a feature that does not exist.")
            tidied.append((rows.astype(np.intp, copy=False), features))
        if len(tidied) > 1 and np.bincount(np.concatenate([r for r, _ in tidied])).max() > 1:
            raise PluginError("buy_together was given a case twice. Put its features together.")
        return tidied

    def _wanted(self, rows: Indices, features: Sequence[int]) -> Mask:
        lacking = ~self.known(rows, features)
        if self._supply is not None:
            lacking &= ~block(self._supply.stock.unavailable, rows, features)
        return lacking

    def _unavailable(self, rows: Indices, features: Sequence[int]) -> Mask:
        if self._supply is None:
            return np.zeros((len(rows), len(features)), bool)
        return block(self._supply.stock.unavailable, rows, features) & ~self.known(rows, features)

    def _check_budget(self, account: Account, purchases: Sequence[Purchase]) -> None:
        units = sum(exact_sum(purchase.units.sum(axis=1)) for purchase in purchases)
        if units and account.total + units > self._budget:
            left = self.tariff._exact(max(0, int(self._budget) - account.total))
            raise BudgetError(
                f"A purchase of {self.tariff._exact(units)} was refused, since only {left} of "
                "train_budget is left. Raise train_budget, or buy for gate.affordable(...)."
            )

    def _take_on_file(self) -> None:
        for feature, coder in enumerate(self._coders):
            if coder.name in self._table.columns:
                values = coder.encode(self._table[coder.name], self._table.place)
                self._values[feature] = values.copy()
                self._known[feature] = ~np.isnan(values)

    def _reveal(self, rows: Indices, feature: int) -> None:
        coder = self._coders[feature]
        cells: Cells = (
            self._table[coder.name][rows]
            if self._supply is None
            else self._supply.stock.take(rows, feature)
        )
        values = coder.encode(cells, lambda at: self._table.place(rows[at]))
        if len(rows) == len(self.rows):
            self._values[feature] = values
        else:
            if feature not in self._values:
                self._values[feature] = np.full(len(self.rows), np.nan)
            self._values[feature][rows] = values
        self._known[feature][rows] = True
        self._came_empty[feature] |= np.isnan(values).any()

    @contextmanager
    def _keeping_purchases(self) -> Iterator[None]:
        """Put the record of purchases on whatever ends the block, Ctrl-C included."""
        try:
            yield
        except BaseException as error:
            error.purchases = self._purchases()  # type: ignore[attr-defined]
            raise

    def _purchases(self) -> Purchases:
        return Purchases() if self._supply is None else self._supply.stock.record()

    def _bill(self) -> Bill:
        return self._paid.bill(self._purchases() if self.live else None)
