"""Finding exact copies of rows, such as oversampling leaves, among rows that repeat by chance."""

from collections.abc import Callable, Iterable

import numpy as np

from costfa._base.arrays import Cells, Floats, Indices

_CHANCE = 0.1
"""A repeat that is expected this often is natural. Lower misses more copies."""
_LEAST_SHARE, _FEWEST_ROWS = 0.2, 5
"""The unnatural repeats, in one class, that show copying. Lower takes stray duplicates for it."""
_TIMES_CHANCE = 4
"""Beyond those, so many times the repeats that chance would give. Lower warns by chance."""
_ROWS_FOR_A_FACTOR = 12
"""So many distinct rows will hardly all have counts with a common factor by chance."""
_NEAREST = 20
"""Values on each side, that show how finely a number is rounded. More blur its density."""


def copies(columns: Callable[[], Iterable[Cells]], labels: Indices) -> Indices | None:
    """Return each case's original, numbered from 0, or None if the cases show no copying.

    A repeat is natural if independent columns would give it, rounded as they are, or if the rows
    that differ from it in one column would.
    """
    rng, hashes = np.random.default_rng(0), labels.astype(np.uint64)
    terms = []
    for cells in columns():
        codes = _codes(cells)
        terms.append(rng.integers(2**64, size=codes.max() + 1, dtype=np.uint64))
        hashes += terms[-1][codes]
        if len(terms).bit_count() == 1 and len(np.unique(hashes)) == len(hashes):
            return None
    _, first, row, counts = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    if not terms or counts.max() == 1:
        return None
    independent, by_neighbours = np.bincount(labels)[labels[first]] - counts * 1.0, 0 * counts
    for cells, term in zip(columns(), terms, strict=True):
        codes = _codes(cells)[first]
        same = np.bincount(codes)[codes]
        share = (same - 1) / max(len(first) - 1, 1)  # among the other distinct rows
        if cells.dtype != object:
            share = np.maximum(share, _chance_of_a_tie(cells[first].astype(np.float64)))
        independent *= np.maximum(share, (same == len(first)) * 1.0)
        rest = np.unique(hashes[first] - term[codes], return_inverse=True)[1]
        neighbours = np.bincount(rest, counts)[rest] - counts
        by_neighbours = np.maximum(by_neighbours, neighbours * share)
    expected = np.maximum(independent, by_neighbours)
    odd = (counts > 1) & (expected < _CHANCE)
    k, own = labels.max() + 1, labels[first]
    many = np.bincount(own, odd * counts, k) >= _LEAST_SHARE * np.bincount(labels)
    # Where most repeats have neighbours, the rest are natural too.
    most = 2 * np.bincount(own, odd, k) >= np.bincount(own, counts > 1, k)
    by_chance = np.bincount(own, np.where(expected < _CHANCE, expected / 2, 0), k)
    enough = np.bincount(own, odd, k) >= _FEWEST_ROWS + _TIMES_CHANCE * by_chance
    if (many & most & enough).any():
        return row
    factors = np.array([np.gcd.reduce(counts[own == c]) for c in range(k)])
    factors[np.bincount(own, minlength=k) < _ROWS_FOR_A_FACTOR] = 1
    if factors.max() == 1 or np.ptp(counts) == 0:  # Equal counts are a replicated design.
        return None
    order = np.argsort(row, kind="stable")
    turns = np.empty_like(row)
    turns[order] = np.arange(len(row)) - (np.cumsum(counts) - counts)[row[order]]
    return np.unique(row * len(row) + turns // factors[labels], return_inverse=True)[1]


def _chance_of_a_tie(values: Floats) -> Floats:
    """Return the chance that another value equals each: its rounding step times the density."""
    from scipy.ndimage import minimum_filter1d

    finite = np.isfinite(values)
    distinct, own = np.unique(values[finite] / 2, return_inverse=True)  # halved against overflow
    chances = np.zeros(len(values))
    if len(distinct) > 1:
        at, gaps = np.arange(len(distinct)), np.diff(distinct)
        steps = minimum_filter1d(np.append(gaps, gaps[-1]), 2 * _NEAREST, mode="nearest")
        low, high = np.maximum(at - _NEAREST, 0), np.minimum(at + _NEAREST, at[-1])
        shares = (high - low) / len(distinct)
        chances[finite] = (shares * steps / (distinct[high] - distinct[low]))[own]
    return chances


def _codes(cells: Cells) -> Indices:
    if cells.dtype != object:
        return np.unique(cells, return_inverse=True)[1]
    seen: dict[str, int] = {}
    return np.array([seen.setdefault(repr(cell), len(seen)) for cell in cells.tolist()])
