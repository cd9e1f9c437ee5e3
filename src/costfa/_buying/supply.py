"""Filling the gate's purchases from a source."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

import attrs
import numpy as np

from costfa._base.arrays import Cells, Indices, Mask
from costfa._buying.account import Account, Quote
from costfa._buying.exact_tariff import ExactTariff
from costfa._buying.masks import by_pattern
from costfa._buying.matching import Matcher, same_value
from costfa._buying.records import Purchases
from costfa._buying.sources import Order, Source
from costfa._buying.stock import Stock
from costfa._data.codebook import Coder
from costfa._data.refusals import Refusals
from costfa.errors import DataError, SettingError, SourceError


@contextmanager
def _failing_as_source(order: Order) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise SourceError(
            f"The source was asked for {order}. {error} Every value that could be matched "
            "to its case is kept and billed: pass this error's purchases as resume."
        ) from error


class Supply:
    """Gets values from a source, charging for each delivery the moment that it arrives."""

    def __init__(
        self,
        source: Source,
        ids: Cells,
        id_names: Collection[object],
        coders: Sequence[Coder],
        tariff: ExactTariff,
        computed: Mapping[int, Callable[[Indices], Cells]],
    ) -> None:
        self._computed = computed
        self._source = source
        self._may_reorder = source.may_reorder
        self._come_with_ids: set[tuple[int, ...]] = set()
        self._coders = coders
        self._tariff = tariff
        self.stock = Stock(ids, [coder.name for coder in coders])
        self._matcher = Matcher(ids, id_names, tariff.prices)
        self._ids_are_numbers = all(isinstance(case, int | float) for case in ids.tolist())

    def restock(self, resume: object, account: Account) -> None:
        """Take in an earlier run's purchases, at the prices that it paid."""
        if not isinstance(resume, Purchases):
            raise SettingError(
                f"resume must be the purchases of an error or a bill, as in "
                f"resume=error.purchases, not a {type(resume).__name__}."
            )
        for delivery in resume.deliveries:
            rows, feature = self.stock.locate(delivery.feature, delivery.ids.tolist())
            self.stock.put(rows, feature, delivery.values, delivery.prices)
            if delivery._categorical:
                self._declare(feature)
            if delivery._presumed:
                presumed, _ = self.stock.locate(delivery.feature, range(delivery._presumed))
                self.stock.presumed[feature] = presumed
            units = self._tariff.units(delivery.prices)[:, None]
            account.charge(Quote(rows, (feature,), np.ones(units.shape, bool), units))
            # A value that still cannot be read is asked for again, though billed only once.
            unreadable = self._coders[feature].unreadable(delivery.values)
            self.stock.held[rows[unreadable], feature] = False
        account.times[:] = 0  # the record does not say which values were ordered together
        for name, ids in resume.unavailable.items():
            rows, feature = self.stock.locate(name, ids.tolist())
            self.stock.unavailable[rows, feature] = True

    def fetch(self, quotes: Sequence[Quote], account: Account) -> None:
        """Bring into stock whatever a round needs and is not held yet."""
        parts = [part for quote in quotes for part in self._by_pattern(quote)]
        parts = [part for part in parts if not self._compute(part, account)]
        if not parts:
            return
        if self._may_reorder:
            for part in parts:
                with _failing_as_source(self._order(part)):
                    self._fetch_by_case(part, account)
                    self._check(part)
        else:
            orders = [self._order(part) for part in parts]
            for part, order, answer in zip(parts, orders, self._source.fetch(orders), strict=True):
                with _failing_as_source(order):
                    self._receive(part, order, answer, account)
                    self._check(part)
        if self.stock.presumed and self._drop_shifted(parts):
            self.fetch(quotes, account)

    def _compute(self, part: Quote, account: Account) -> bool:
        """Fill an order that is for one computed feature, and say whether it was."""
        feature, *others = part.features
        if others or feature not in self._computed:
            return False
        cells = self._computed[feature](part.rows)
        account.charge(part)
        self.stock.put(part.rows, feature, cells, self._tariff.money(part.units)[:, 0])
        return True

    def _fetch_by_case(self, part: Quote, account: Account) -> None:
        """Ask for one case at a time, until an answer shows that it carries ids."""
        start = 0
        while start < len(part.rows):
            stop = len(part.rows) if part.features in self._come_with_ids else start + 1
            some = slice(start, stop)
            piece = attrs.evolve(
                part, rows=part.rows[some], wanted=part.wanted[some], units=part.units[some]
            )
            order = self._order(piece)
            (answer,) = self._source.fetch([order])
            if self._receive(piece, order, answer, account):
                self._come_with_ids.add(part.features)
            start = stop

    def _order(self, part: Quote) -> Order:
        return Order(
            self.stock.ids[part.rows],
            tuple(self._coders[j].name for j in part.features),
            self._tariff.money(part.units),
            tuple(self._item_name(part, j) for j in part.features),
            tuple(self._coders[j].name for j in part.repeated),
        )

    def _drop_shifted(self, parts: Sequence[Quote]) -> bool:
        """Test the rows that were presumed to be in place, now that the rest have come.

        Had an earlier row been left out, the last of them would hold a later case's values.
        If it does, they are all asked for again, and billed once.
        """
        stock, dropped = self.stock, False
        for part in parts:
            presumed = {j: stock.presumed.pop(j) for j in part.features if j in stock.presumed}
            alike = [
                [same_value(cell, last) for cell in stock.take(part.rows, j)]
                for j, rows in presumed.items()
                for last in stock.take(rows[-1:], j)
            ]
            if alike and np.all(alike, axis=0).any():
                dropped = True
                for feature, rows in presumed.items():
                    stock.held[rows, feature] = False
        return dropped

    def _receive(self, part: Quote, order: Order, answer: object, account: Account) -> bool:
        """Keep and bill what an answer delivers, then raise its faults. Say if it had ids."""
        matched = self._matcher.match(answer, order.ids, order.asked)
        columns, came, declared, faults, presumed, has_ids = matched
        columns, came = columns[: len(part.features)], came[:, : len(part.features)]
        # A group's fee, or a panel's price, falls on a value that came.
        paid = part if came.all() else account.quote(part.rows, part.features, came, part.items)

        def blanks(feature: int) -> Mask:
            if feature in part.features:
                return self._coders[feature].blanks(columns[part.features.index(feature)])
            return self._coders[feature].blanks(self.stock.take(part.rows, feature))

        paid = account.settled(paid, blanks)
        account.charge(paid)
        prices = self._tariff.money(paid.units)
        for at, feature in enumerate(part.features):
            if (cases := came[:, at]).any():
                self.stock.put(part.rows[cases], feature, columns[at][cases], prices[cases, at])
                if order.features[at] in declared:
                    self._declare(feature)
                if presumed:
                    self.stock.presumed[feature] = part.rows[:presumed]
        if faults:
            raise DataError(" ".join([*faults, "Return one row a case, with None for no value."]))
        return has_ids

    def _check(self, part: Quote) -> None:
        """Refuse the delivered values that cannot be read."""
        refusals, ids = Refusals(), self.stock.ids[part.rows]
        for feature in part.features:
            cells = self.stock.take(part.rows, feature)
            with refusals.gathering():
                self._coders[feature].check(cells, lambda at: f"Its answer for case {ids[at]}")
        refusals.raise_if_any()

    def _item_name(self, part: Quote, feature: int) -> str:
        return part.items[feature].name if part.items else self._coders[feature].name

    def _declare(self, feature: int) -> None:
        self.stock.categorical.add(feature)
        self._coders[feature].declare_categorical()

    def _by_pattern(self, quote: Quote) -> Iterator[Quote]:
        """Split a request into orders, each for the cases that lack the same features."""
        lacking = quote.wanted & ~self.stock.held[quote.rows[:, None], quote.features]
        for cases in by_pattern(lacking):
            if (columns := np.flatnonzero(lacking[cases[0]])).size:
                # Numbers go out sorted, so that an answer indexed 0, 1, 2... means the same
                # whether that index holds ids or row numbers.
                if self._ids_are_numbers:
                    cases = cases[np.argsort(self.stock.ids[quote.rows[cases]])]
                features = tuple(quote.features[at] for at in columns)
                units = quote.units[np.ix_(cases, columns)]
                wanted = np.ones(units.shape, bool)
                yield attrs.evolve(
                    quote, rows=quote.rows[cases], features=features, wanted=wanted, units=units
                )
