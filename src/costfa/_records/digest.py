"""One digest of a whole table of labelled cases, whatever the order of its rows."""

import hashlib
from collections.abc import Iterable, Sequence
from itertools import chain

import attrs
import numpy as np
from numpy.typing import NDArray

from costfa._base.arrays import Floats, Indices
from costfa._base.state import Saved, State
from costfa._buying.gate import Gate
from costfa._contracts.shuffle import Shuffle
from costfa._data.codebook import Coder
from costfa._data.table import Table

_FEWEST_DISTINCT = 20
"""Rows, for some features to stand for their table. With fewer, other tables match by chance."""
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@attrs.frozen
class Digest:
    """What a model knows its training table by. It shows nothing of any one case."""

    features: tuple[int, ...]
    n_cases: int
    value: str

    @classmethod
    def of(
        cls, gate: Gate, labels: Indices, table: Table | None, coders: Sequence[Coder]
    ) -> "Digest | None":
        """Digest the features that are known for every case, unless they show too little.

        A value that was not bought must not change a model. ``table`` has the values before any
        was imputed, and is None if they came from a source.
        """
        complete = [j for j in range(len(gate.names)) if gate.known(gate.rows, [j]).all()]
        if table is None:
            hashes = _row_hashes(_known_values(gate, complete), labels)
        else:
            hashes = _row_hashes(_encoded(table, coders, complete), labels)
        if len(complete) < len(gate.names) and len(np.unique(hashes)) < _FEWEST_DISTINCT:
            return None
        return cls(tuple(complete), len(labels), _of_hashes(hashes)) if complete else None

    def matches(self, table: Table, coders: Sequence[Coder], labels: Indices) -> bool:
        """Say whether some cases are the training table."""
        if len(table) != self.n_cases or any(
            coders[j].name not in table.columns for j in self.features
        ):
            return False
        return table_digest(table, coders, self.features, labels) == self.value

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        return attrs.asdict(self)

    @classmethod
    def restore(cls, saved: Saved) -> "Digest":
        """Rebuild the digest from a model file."""
        features = saved.indices("features", [None], saved.n_features).tolist()
        return cls(tuple(features), saved.get("n_cases", int), saved.get("value", str))


def table_digest(
    table: Table, coders: Sequence[Coder], features: Iterable[int], labels: Indices
) -> str:
    """Return the digest of some features and the labels."""
    return _of_hashes(_row_hashes(_encoded(table, coders, features), labels))


def secret_shuffle(gate: Gate, labels: Indices, amounts: Floats) -> Shuffle:
    """Return an order that follows from the cases in their rows, and so from nothing in a model."""
    hashes = _row_hashes(chain(_known_values(gate, range(len(gate.names))), amounts.T), labels)
    key = hashlib.sha256(b"shuffle" + hashes.astype("<u8").tobytes()).digest()
    return Shuffle(np.random.default_rng(int.from_bytes(key)).permutation(len(labels)))


def _known_values(gate: Gate, features: Iterable[int]) -> Iterable[Floats]:
    return (gate.values(gate.rows, [j])[:, 0] for j in features)


def _encoded(table: Table, coders: Sequence[Coder], features: Iterable[int]) -> Iterable[Floats]:
    for coder in (coders[j].fresh() for j in features):
        cells = table[coder.name]
        yield coder.encode(cells, table.place) if coder.categorical else coder.numbers(cells)


def _row_hashes(columns: Iterable[Floats], labels: Indices) -> NDArray[np.uint64]:
    hashes = labels.astype(np.uint64) * _MIXER
    for values in columns:
        # In single precision, so that a table is the same after a trip through a text file.
        with np.errstate(over="ignore"):
            rounded = np.where(np.isnan(values), np.nan, values + 0.0).astype(np.float32)
        hashes = (hashes + rounded.view(np.uint32) + np.uint64(1)) * _MIXER
        hashes ^= hashes >> np.uint64(29)
    return hashes


def _of_hashes(hashes: NDArray[np.uint64]) -> str:
    return hashlib.sha256(np.sort(hashes).astype("<u8").tobytes()).hexdigest()[:32]
