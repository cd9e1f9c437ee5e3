"""The gate's implementation, which enforces the rules about money."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, zip_longest

import numpy as np

from costfa._base.arrays import Cells, Floats, Indices, Mask
from costfa._base.messages import listing, money, warn
from costfa._buying.account import Account, Quote, exact_sum
from costfa._buying.exact_tariff import ExactTariff
from costfa._buying.gate import Gate, Request
from costfa._buying.known import Known, as_rows
from costfa._buying.masks import by_pattern
from costfa._buying.planning_tariff import Blanks, planning_tariff
from costfa._buying.quoting import Quoter
from costfa._buying.records import Bill, Purchases
from costfa._buying.sources import Source
from costfa._buying.supply import Supply
from costfa._buying.tariff import Tariff
from costfa._buying.terms import CaseTerms
from costfa._data.codebook import Coder, Column
from costfa._data.labels import case_ids
from costfa._data.table import Table
from costfa.errors import BudgetError, DataError, PluginError, SettingError

_BUDGET_STREAM = 104729  # keeps the draw of affordable cases independent of the methods' draws


class Gatekeeper(Gate):
    """Buys from a source, or else from the table, and keeps the bill.

    Attributes
    ----------
    exact : ExactTariff
        It bills each case on its own terms. ``tariff`` is for planning, and is the usual kind's.
    terms : CaseTerms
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

    def __init__(
        self,
        table: Table,
        coders: Sequence[Coder],
        tariff: ExactTariff,
        terms: CaseTerms | None = None,
        *,
        source: Source | None = None,
        ids: object = None,
        resume: object = None,
        budget: float | None = None,
        seed: int = 0,
        retracing: bool = True,
        unavailable: Mask | None = None,
        unordered: Mask | None = None,
        shares_round: bool = False,
    ) -> None:
        self.exact, self.terms = tariff, terms or CaseTerms.none(len(table))
        self._tariff: Tariff | None = None
        self._shares_round = shares_round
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
        self._asked = self._paid = Account(tariff, self.terms)
        # A table's values that were imputed for tests that nobody ordered are on no bill.
        self._unordered = unordered
        self._recorded = None if unordered is None else Account(tariff, self.terms)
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
                self._paid = Account(tariff, self.terms)
                self._supply.restock(resume, self._paid)
        elif resume is not None and not (isinstance(resume, Purchases) and len(resume) == 0):
            raise SettingError("resume carries on buying from a source. Pass that source too.")
        down = None if self._supply is None else self._supply.stock.unavailable
        if tariff.terms.rules["never"]:
            barred = barred_cells(tariff, self.terms)
            unavailable = barred if unavailable is None else barred | unavailable
        if unavailable is not None and unavailable.any():
            out = np.broadcast_to(unavailable, (len(table), len(coders)))
            # What a resumed run has paid for is still at hand.
            stock = self._supply and self._supply.stock
            down = stock.unavailable | out & ~stock.held if stock else out
        self.has_outage = down is not None and bool(down.any())
        self._quoter = Quoter(tariff, self._known, self._asked, down, self.terms)

    @property
    def tariff(self) -> Tariff:
        if self._tariff is None:
            usual, shares = self.exact.terms.usual_kind, self._shares_round
            self._tariff = planning_tariff(self.exact, usual, self.blanks(), shares_round=shares)
        return self._tariff

    @property
    def kinds(self) -> list[tuple[Tariff, Indices]]:
        if not self.exact.terms.columns:
            return [(self.tariff, self.rows)]
        planned = partial(planning_tariff, blanks=self.blanks(), shares_round=self._shares_round)
        largest_first = sorted(self.terms.kinds.items(), key=lambda each: -len(each[1]))
        return [(planned(self.exact, kind), rows) for kind, rows in largest_first]

    @property
    def remaining(self) -> float:
        left = self._budget - self._asked.total
        return left if math.isinf(left) else float(self.exact.exact(int(left)))

    def columns(self, features: Iterable[int]) -> tuple[Column, ...]:
        return tuple(self._coders[j].column for j in features)

    def values(self, rows: Indices, features: Sequence[int]) -> Floats:
        return self._known.values(as_rows(rows), features)

    def known(self, rows: Indices, features: Sequence[int]) -> Mask:
        return self._known.mask(as_rows(rows), features)

    def for_sale(self, rows: Indices, features: Sequence[int]) -> Mask:
        return self._quoter.for_sale(rows, features)

    def price(self, rows: Indices, features: Sequence[int]) -> Floats:
        return self.exact.money(self._quoter.totals(self._asked, rows, features)[0])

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
        tidied = self.checked_requests(requests)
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
            blanks = partial(self._are_blank, quote.rows)
            # A source's deliveries have been charged one by one, as they came.
            if self._supply is None or self._asked is not self._paid:
                self._asked.charge(self._asked.settled(quote, blanks))
            if self._recorded is not None and self._unordered is not None:
                real = quote.wanted & ~self._unordered[quote.rows[:, None], quote.features]
                for own in self._recorded.quote_part(quote, real):
                    own_blanks = partial(self._are_blank, own.rows)
                    self._recorded.charge(self._recorded.settled(own, own_blanks))
            is_trip = self.live | (self.exact.list_prices[list(quote.features)] > 0)
            is_trip |= self.exact.delays(quote.features, quote.items)
            self.rounds[quote.rows] += quote.wanted @ is_trip
            for feature, cases in zip(quote.features, quote.wanted.T, strict=True):
                if cases.any():
                    item = (quote.items or self.exact.alone)[feature].name
                    rows = quote.rows if cases.all() else quote.rows[cases]
                    self._known.take_bought(rows, feature, self.cells(rows, feature))
                    if item not in self.orders:
                        self.orders[item] = np.zeros(len(self.rows), bool)
                    self.orders[item][rows] = True
        if self.exact.if_empty and quoted[self._asked]:
            self._tariff = None  # More is known of how often results are empty.

    def check_forced(self) -> None:
        """Refuse, before anything is bought, a case whose forced items would pass a hard limit."""
        for rows, features in self._forced():
            late = rows[~self.fits(rows, features)]
            if len(late):
                raise forced_over_limit(
                    [self.names[j] for j in features], self._table.place(late[0])
                )

    def buy_forced(self) -> None:
        """Buy, for the training cases, what their rules force."""
        forced = self._forced()
        total = sum(self.price(rows, features).sum() for rows, features in forced)
        if total > self.remaining * (1 + 1e-9):
            raise BudgetError(
                f"What the price list's 'always' forces for the training cases costs "
                f"{money(total)}, which is over train_budget. Raise it, or fit on fewer cases."
            )
        self.buy_together(forced)

    def _forced(self) -> list[tuple[Indices, list[int]]]:
        """Return the cases of each kind that has forced features, with those features."""
        kinds = self.terms.kinds.items() if self.exact.terms.rules["always"] else ()
        forced = [(rows, sorted(self.exact.for_kind(kind).forced)) for kind, rows in kinds]
        return [(rows, features) for rows, features in forced if features]

    def blanks(self) -> Blanks:
        """Mark the empty results of the features that have a ``cost_if_empty``."""
        features = sorted({j for item in self.exact.if_empty for j in item.features})
        blank = np.isnan(self.values(self.rows, features))
        marks = np.where(self.known(self.rows, features), blank, np.nan)
        return dict(zip(features, marks.T, strict=True))

    def rehearsal(self) -> Gate:
        if self.live:
            raise SettingError(
                "This method rehearses on a complete table, which a live source cannot give. "
                "Choose another method, or leave source out."
            )
        coders = copy.deepcopy(self._coders)
        budget, seed = self._train_budget, self._seed
        gate = Gatekeeper(self._table, coders, self.exact, self.terms, budget=budget, seed=seed)
        gate.buy_forced()
        return gate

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
            self.rounds[rows[cases]] = self.exact.round_trips(features)

    def take_on_file(self, on_file: Mask) -> None:
        """Make some of a table's values known, on no bill. They are marked as cases by features."""
        for feature in np.flatnonzero(on_file.any(axis=0)).tolist():
            rows = np.flatnonzero(on_file[:, feature])
            self._known.take_bought(rows, feature, self.cells(rows, feature))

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
        """Mark the cases that can buy the features within the hard limits."""
        fits = np.ones(len(rows), bool)
        if self.exact.is_limited:
            for account in self._accounts():
                used = account.spent[rows], *account.times.take(rows, axis=1)
                fits &= self.exact.fits(used, list(self._quoter.totals(account, rows, features)))
        return fits

    def spent(self) -> Floats:
        """Return what each case has paid."""
        return self.exact.money(self._paid.spent)

    def asked_for(self) -> Floats:
        """Return the price of what each case has asked for. A resumed run may have paid more."""
        return self.exact.money(self._asked.spent)

    def delayed_rounds(self) -> Indices:
        """Return how many of each case's rounds count towards ``max_rounds``."""
        return np.asarray(self._asked.times[0])

    def waited(self) -> Floats:
        """Return the sum of each case's waits."""
        return np.asarray(self._asked.times[1] / self.exact.time_scale)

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

    def checked_requests(
        self, requests: Iterable[Request]
    ) -> list[tuple[Indices, tuple[int, ...]]]:
        """Return the requests that ask for something, with rising rows and no repeats."""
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
            left = self.exact.exact(max(0, int(self._budget) - account.total))
            raise BudgetError(
                f"A purchase of {self.exact.exact(units)} was refused, since only {left} of "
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

    def _are_blank(self, rows: Indices, feature: int) -> Mask:
        return self._coders[feature].blanks(self.cells(rows, feature))

    def _purchases(self) -> Purchases:
        return Purchases() if self._supply is None else self._supply.stock.record()


def barred_cells(tariff: ExactTariff, terms: CaseTerms) -> Mask:
    """Mark what ``never`` rules out, as cases by features."""
    barred = np.zeros((len(terms.exact), len(tariff.prices)), bool)
    for kind, rows in terms.kinds.items():
        barred[np.ix_(rows, np.array(list(tariff.for_kind(kind).barred), np.intp))] = True
    return barred


def forced_over_limit(features: Sequence[str], place: str) -> DataError:
    """Return the error for a case whose rules and hard limits cannot both be kept."""
    return DataError(
        f"{place}: the price list's 'always' forces {listing(features)}, which would pass "
        "max_cost, max_rounds or max_wait. Nothing was bought. Raise the limit, or change the rule."
    )
