"""A part of a batch, shown to a policy as if it were the whole."""

from collections.abc import Sequence

import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._contracts.cases import Cases, Reason


class SomeCases(Cases):
    """The cases at some rising positions of a batch, numbered from 0."""

    def __init__(self, batch: Cases, positions: Indices) -> None:
        self._batch, self._at, self.rows = batch, positions, np.arange(len(positions))

    def values(self, rows: Indices, features: Sequence[int]) -> Floats:
        return self._batch.values(self._at[rows], features)

    def known(self, rows: Indices, features: Sequence[int]) -> Mask:
        return self._batch.known(self._at[rows], features)

    def usable(self, rows: Indices, features: Sequence[int]) -> Mask:
        return self._batch.usable(self._at[rows], features)

    def for_sale(self, rows: Indices, features: Sequence[int]) -> Mask:
        return self._batch.for_sale(self._at[rows], features)

    def price(self, rows: Indices, features: Sequence[int]) -> Floats:
        return self._batch.price(self._at[rows], features)

    def fits(self, rows: Indices, features: Sequence[int]) -> Mask:
        return self._batch.fits(self._at[rows], features)

    def buy_together(self, requests: Sequence[tuple[Indices, Sequence[int]]]) -> list[Indices]:
        going = self._batch.buy_together([(self._at[rows], each) for rows, each in requests])
        return [np.searchsorted(self._at, rows) for rows in going]

    def answer(self, rows: Indices, proba: Floats, label: Indices | None = None) -> None:
        self._batch.answer(self._at[rows], proba, label)

    def close(self, rows: Indices, reason: Reason) -> None:
        self._batch.close(self._at[rows], reason)
