"""Filling the gate's purchases from a source."""

from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from costfa._buying.account import Account
from costfa._buying.exact_tariff import ExactTariff, Units
from costfa._buying.masks import block, patterns
from costfa._buying.records import Purchases
from costfa._buying.sources import Order, Source
from costfa._buying.stock import Stock
from costfa._data.arrays import Cells, Indices, Mask
from costfa._data.codebook import Coder
from costfa.errors import DataError, SettingError, SourceError


@attrs.frozen(eq=False)
class Quote:
    """The cells that one request lacks, and what each will cost."""

    rows: Indices
    features: tuple[int, ...]
    wanted: Mask
    units: Units


class Supply:
    """Gets values from a source, charging for each delivery the moment that it arrives."""

    def __init__(
        self, source: Source, ids: Cells, coders: Sequence[Coder], tariff: ExactTariff
    ) -> None:
        self._source = source
        self._coders = coders
        self._tariff = tariff
        self.stock = Stock(ids, [coder.name for coder in coders])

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
            units = self._tariff.units(delivery.prices)[:, None]
            account.charge(rows, [feature], np.ones(units.shape, bool), units)
            # A value that still cannot be read is asked for again, though billed only once.
            unreadable = self._coders[feature].unreadable(delivery.values)
            self.stock.held[rows[unreadable], feature] = False
        account.waits[:] = 0  # the record does not say which values were ordered together
        for name, ids in resume.unavailable.items():
            rows, feature = self.stock.locate(name, ids.tolist())
            self.stock.unavailable[rows, feature] = True

    def fetch(self, quotes: Sequence[Quote], account: Account) -> None:
        """Bring into stock whatever a round needs and is not held yet."""
        parts = [part for quote in quotes for part in self._by_pattern(quote)]
        if not parts:
            return
        orders = [
            Order(
                self.stock.ids[part.rows],
                tuple(self._coders[j].name for j in part.features),
                self._tariff.money(part.units),
            )
            for part in parts
        ]
        for part, order, columns in zip(parts, orders, self._source.fetch(orders), strict=True):
            account.charge(part.rows, part.features, part.wanted, part.units)
            for feature, cells, prices in zip(part.features, columns, order.prices.T, strict=True):
                self.stock.put(part.rows, feature, cells, prices)
            for feature, cells in zip(part.features, columns, strict=True):
                self._check(self._coders[feature], cells, order.ids)

    def _by_pattern(self, quote: Quote) -> Iterator[Quote]:
        lacking = quote.wanted & ~block(self.stock.held, quote.rows, quote.features)
        if lacking.all():
            groups = [np.arange(len(lacking))]
        else:
            _, pattern = patterns(lacking)
            ends = np.cumsum(np.bincount(pattern))[:-1]
            groups = np.split(np.argsort(pattern, kind="stable"), ends)
        for cases in groups:
            if len(cases) and (columns := np.flatnonzero(lacking[cases[0]])).size:
                features = tuple(quote.features[at] for at in columns)
                units = quote.units[np.ix_(cases, columns)]
                yield Quote(quote.rows[cases], features, np.ones(units.shape, bool), units)

    @staticmethod
    def _check(coder: Coder, cells: Cells, ids: Cells) -> None:
        try:
            coder.check(cells, lambda at: f"The source's answer for case {ids[at]}")
        except DataError as error:
            raise SourceError(
                f"{error} Every purchase is kept: pass this error's purchases as resume."
            ) from error
