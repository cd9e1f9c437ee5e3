"""The gate's implementation, which enforces the rules about money."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, zip_longest

import numpy as np

from costfa._base.arrays import Cells, Floats, Indices, Mask
from costfa._base.messages import listing, money, warn
from costfa._buying.account import Account, Quote, exact_sum
from costfa._buying.exact_tariff import ExactTariff
from costfa._buying.gate import Gate, Request
from costfa._buying.known import Known, as_rows
from costfa._buying.masks import by_pattern
from costfa._buying.quoting import Quoter
from costfa._buying.records import Bill, Purchases
from costfa._buying.sources import Source
from costfa._buying.supply import Supply
from costfa._data.codebook import Coder, Column
from costfa._data.labels import case_ids
from costfa._data.table import Table
from costfa.errors import BudgetError, PluginError, SettingError

_BUDGET_STREAM = 104729  # keeps the draw of affordable cases independent of the methods' draws


class Gatekeeper(Gate):
    """Buys from a source, or else from the table, and keeps the bill.

    Attributes
    ----------
    has_outage : bool
        Whether some value cannot be had.
    retracing : bool
        Whether this is a resumed run that has bought nothing new.
    rounds : ndarray of shape (cases,)
        Each case's round trips. Without a source, free values are at hand and take none.
    orders : dict of str to ndarray of shape (cases,)
        Marks the cases that ordered an item, for each item that any did.
    computed : dict of int to function
        Features whose values are a function of the rows, and come from no table or source.
    """

    tariff: ExactTariff

    def __init__(
        self,
        table: Table,
        coders: Sequence[Coder],
        tariff: ExactTariff,
        *,
        source: Source | None = None,
        ids: object = None,
        resume: object = None,
        budget: float | None = None,
        seed: int = 0,
        retracing: bool = True,
        unavailable: Mask | None = None,
        unordered: Mask | None = None,
    ) -> None:
        self.tariff = tariff
        self.rows = np.arange(len(table))
        self.names = tuple(coder.name for coder in coders)
        self.live = source is not None
        self.rounds = np.zeros(len(table), np.intp)
        self.orders: dict[str, Mask] = {}
        self.computed: dict[int, Callable[[Indices], Cells]] = {}
        self._table, self._coders, self._seed = table, coders, seed
        self._train_budget, self._budget = budget, tariff.limit(budget)
        self._known = Known(table, coders)
        # A resumed run replays the first one, so it must see the money as that run saw it:
        # `_asked` counts only what this run has asked for, and `_paid` is the real bill.
        self._asked = self._paid = Account(tariff, len(table))
        # A table's values that were imputed for tests that nobody ordered are on no bill.
        self._unordered = unordered
        self._recorded = None if unordered is None else Account(tariff, len(table))
        # Until it buys something new, it is assumed to repeat that run and sees that run's
        # remaining budget. If it has diverged, its first new purchase may be refused.
        self.retracing = retracing and isinstance(resume, Purchases) and len(resume) > 0
        self._supply = None
        if source is not None:
            id_names = table.index_names if ids is None else [getattr(ids, "name", None)]
            known_ids = case_ids(ids, table)
            self._supply = Supply(source, known_ids, id_names, coders, tariff, self.computed)
            self._known.take_on_file()
            if resume is not None:
                self._paid = Account(tariff, len(table))
                self._supply.restock(resume, self._paid)
        elif resume is not None and not (isinstance(resume, Purchases) and len(resume) == 0):
            raise SettingError("resume carries on buying from a source. Pass that source too.")
        down = None if self._supply is None else self._supply.stock.unavailable
        if unavailable is not None and unavailable.any():
            out = np.broadcast_to(unavailable, (len(table), len(coders)))
            # What a resumed run has paid for is still at hand.
            stock = self._supply and self._supply.stock
            down = stock.unavailable | out & ~stock.held if stock else out
        self.has_outage = down is not None and bool(down.any())
        self._quoter = Quoter(tariff, self._known, self._asked, down)

    @property
    def remaining(self) -> float:
        left = self._budget - self._asked.total
        return left if math.isinf(left) else float(self.tariff.exact(int(left)))

    def columns(self, features: Iterable[int]) -> tuple[Column, ...]:
        return tuple(self._coders[j].column for j in features)

    def values(self, rows: Indices, features: Sequence[int]) -> Floats:
        return self._known.values(as_rows(rows), features)

    def known(self, rows: Indices, features: Sequence[int]) -> Mask:
        return self._known.mask(as_rows(rows), features)

    def for_sale(self, rows: Indices, features: Sequence[int]) -> Mask:
        return self._quoter.for_sale(rows, features)

    def price(self, rows: Indices, features: Sequence[int]) -> Floats:
        return self.tariff.money(self._quoter.totals(self._asked, rows, features)[0])

    def affordable(self, rows: Indices, features: Sequence[int], *, quiet: bool = False) -> Indices:
        if math.isinf(self._budget):
            return rows
        kept = rows
        priority = np.random.default_rng([self._seed, _BUDGET_STREAM]).permutation(len(self.rows))
        for account in [self._asked] if self.retracing else self._accounts():
            units = self._quoter.totals(account, kept, features)[0]
            if exact_sum(units) > (left := max(0, self._budget - account.total)):
                turn = np.argsort(priority[kept])
                fits = (np.cumsum(units[turn], dtype=object) <= left) | (units[turn] == 0)
                kept = kept[np.sort(turn[fits])]
        if len(kept) < len(rows) and not quiet:
            warn(
                f"train_budget runs short: {listing(self.names[j] for j in features)} for "
                f"{len(rows)} cases would cost {money(self.price(rows, features).sum())}, and "
                f"{money(self.remaining)} is left. That covers a random {len(kept)} of them."
            )
        return kept

    def buy_together(self, requests: Iterable[Request]) -> None:
        tidied = self._tidy(requests)
        quoted = {
            account: [
                quotes for request in tidied for _, quotes in self._quoter.quotes(account, *request)
            ]
            for account in self._accounts()
        }
        if not math.isinf(self._budget):
            for account in quoted:
                self._check_budget(account, list(chain(*quoted[account])))
        if self._supply is not None:
            before = self._paid.total
            for together in zip_longest(*quoted[self._paid]):
                self._supply.fetch([quote for quote in together if quote], self._paid)
                self.retracing &= self._paid.total == before
        for quote in chain(*quoted[self._asked]):
            # A source's deliveries have been charged one by one, as they came.
            if self._supply is None or self._asked is not self._paid:
                self._asked.charge(quote)
            if self._recorded is not None and self._unordered is not None:
                real = quote.wanted & ~self._unordered[quote.rows[:, None], quote.features]
                own = self._recorded.quote(quote.rows, quote.features, real, quote.items)
                self._recorded.charge(own)
            is_trip = self.live | (self.tariff.list_prices[list(quote.features)] > 0)
            is_trip |= self.tariff.delays(quote.features, quote.items)
            self.rounds[quote.rows] += quote.wanted @ is_trip
            for feature, cases in zip(quote.features, quote.wanted.T, strict=True):
                if cases.any():
                    item = (quote.items or self.tariff.alone)[feature].name
                    rows = quote.rows if cases.all() else quote.rows[cases]
                    self._known.take_bought(rows, feature, self.cells(rows, feature))
                    if item not in self.orders:
                        self.orders[item] = np.zeros(len(self.rows), bool)
                    self.orders[item][rows] = True

    def rehearsal(self) -> Gate:
        if self.live:
            raise SettingError(
                "This method rehearses on a complete table, which a live source cannot give. "
                "Choose another method, or leave source out."
            )
        coders = copy.deepcopy(self._coders)
        return Gatekeeper(
            self._table, coders, self.tariff, budget=self._train_budget, seed=self._seed
        )

    def quotes(self, rows: Indices, features: Sequence[int]) -> list[Quote]:
        """Return the rounds that a purchase would take, each case's in order."""
        if not len(rows):
            return []
        parts = self._quoter.quotes(self._asked, rows, tuple(features))
        return [quote for _, quotes in parts for quote in quotes]

    def held(self) -> Mask:
        """Mark the values that a source has delivered, to this run or to the one it resumes."""
        if self._supply is None:
            return np.zeros((len(self.rows), len(self.names)), bool)
        return self._supply.stock.held

    def take_held(self, rows: Indices) -> None:
        """Make all that some cases have paid for known at once, as if it were on file."""
        if not len(rows):
            return
        held = self.held()[rows]
        for feature in np.flatnonzero(held.any(axis=0)).tolist():
            own = rows[held[:, feature]]
            self._known.take_bought(own, feature, self.cells(own, feature))
        for cases in by_pattern(held):
            features = np.flatnonzero(held[cases[0]]).tolist()
            self._asked.take_over(self._paid, rows[cases], features)
            self.rounds[rows[cases]] = self.tariff.round_trips(features)

    def impute(self, feature: int, values: Floats) -> None:
        """Give a feature a value for every case, so that no more of it is bought."""
        self._known.take_imputed(feature, values)

    @property
    def came_empty(self) -> Mask:
        """Which features have had a bought value come back empty."""
        return self._known.came_empty

    def unavailable(self, rows: Indices, features: Sequence[int]) -> Mask:
        """Mark the values that are not known, and cannot be had."""
        return ~(self.known(rows, features) | self.for_sale(rows, features))

    def fits(self, rows: Indices, features: Sequence[int]) -> Mask:
        """Mark the cases that can buy the features within ``max_cost`` and ``max_rounds``."""
        fits = np.ones(len(rows), bool)
        if self.tariff.max_cost is not None or self.tariff.max_rounds is not None:
            for account in self._accounts():
                units, waits = self._quoter.totals(account, rows, features)
                fits &= self.tariff.fits(account.spent[rows], account.waits[rows], units, waits)
        return fits

    def spent(self) -> Floats:
        """Return what each case has paid."""
        return self.tariff.money(self._paid.spent)

    def bill(self) -> Bill:
        """Return the bill so far, with what a resumed run had paid."""
        return (self._recorded or self._paid).bill(self._purchases() if self.live else None)

    @contextmanager
    def keeping_purchases(self) -> Iterator[None]:
        """Put the record of purchases on whatever ends the block, Ctrl-C included."""
        try:
            yield
        except BaseException as error:
            error.purchases = self._purchases()  # type: ignore[attr-defined]
            raise

    def _accounts(self) -> list[Account]:
        return [self._asked] if self._asked is self._paid else [self._asked, self._paid]

    def _tidy(self, requests: Iterable[Request]) -> list[tuple[Indices, tuple[int, ...]]]:
        tidied = []
        for given, named in requests:
            rows, features = as_rows(given), tuple(dict.fromkeys(map(int, named)))
            if not rows.size or not features:
                continue
            if not (rows[1:] > rows[:-1]).all():
                rows = np.unique(rows)
            inside = rows[0] >= 0 and rows[-1] < len(self.rows)
            if not inside or min(features) < 0 or max(features) >= len(self._coders):
                raise PluginError("The gate was asked for a case or a feature that does not exist.")
            tidied.append((rows, features))
        if len(tidied) > 1 and np.bincount(np.concatenate([r for r, _ in tidied])).max() > 1:
            raise PluginError("buy_together was given a case twice. Put its features together.")
        return tidied

    def _check_budget(self, account: Account, quotes: Sequence[Quote]) -> None:
        units = sum(exact_sum(quote.units.sum(axis=1)) for quote in quotes)
        if units and account.total + units > self._budget:
            left = self.tariff.exact(max(0, int(self._budget) - account.total))
            raise BudgetError(
                f"A purchase of {self.tariff.exact(units)} was refused, since only {left} of "
                "train_budget is left. Raise train_budget, or buy for gate.affordable(...)."
            )

    def cells(self, rows: Indices, feature: int) -> Cells:
        """Return bought values as they came."""
        if self._supply is None:
            if feature in self.computed:
                return self.computed[feature](rows)
            # A table need not hold the part of a panel that the policy never reads.
            cells = self._table.columns.get(self.names[feature])
            return np.full(len(rows), np.nan) if cells is None else cells[rows]
        return self._supply.stock.take(rows, feature)

    def _purchases(self) -> Purchases:
        return Purchases() if self._supply is None else self._supply.stock.record()
