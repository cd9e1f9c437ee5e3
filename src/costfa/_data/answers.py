"""Reading a reference's answers, which must be among the classes."""

import math
from collections.abc import Sequence

import numpy as np

from costfa._base.arrays import Cells, Mask
from costfa._base.messages import listing
from costfa._data.cells import as_text, is_blank
from costfa._data.codebook import Coder, Place
from costfa._data.raw_column import distinct
from costfa._data.schema import Schema
from costfa.errors import DataError


class AnswerCoder(Coder):
    """Codes an answer as its position among the classes, and refuses any other value but a blank.

    A schema's codes for no value are meant for the features, so they do not apply.
    """

    def __init__(self, name: str, classes: Sequence[str]) -> None:
        super().__init__(name, Schema(), categorical=True)
        self._learn(classes)
        self.closed = True

    def check(self, cells: Cells, place: Place) -> None:
        self.encode(cells, place)

    def unreadable(self, cells: Cells) -> Mask:
        values, codes = distinct(cells, self.name)
        return np.array([self._is_unknown(cell) for cell in values], bool)[codes]

    def refusal(self, cell: object) -> str:
        return (
            f"The reference's answer {as_text(cell)!r} is none of those that it gave in training: "
            f"{listing(self._codes)}. Correct it, or fit again on cases that get this answer."
        )

    def _is_unknown(self, cell: object) -> bool:
        return not is_blank(cell) and math.isnan(Coder._code(self.fresh(), cell))

    def _code(self, cell: object) -> float:
        if self._is_unknown(cell):
            raise DataError(self.refusal(cell))
        return super()._code(cell)
