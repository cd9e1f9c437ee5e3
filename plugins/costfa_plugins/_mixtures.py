"""Pairing cases with near neighbours, whose values are then mixed to make extra cases."""

import numpy as np

from costfa.plugin import Floats, Indices


def partners(
    points: Floats, cases: Indices, n_nearest: int, block_size: int, rng: np.random.Generator
) -> Indices:
    """Return, for each of ``cases``, a random one of its ``n_nearest`` other points.

    More points than ``block_size`` are searched in random blocks, which keeps the time linear.
    """
    from sklearn.neighbors import NearestNeighbors

    n, n_blocks = len(points), -(-len(points) // block_size)
    order = np.arange(n) if n_blocks == 1 else rng.permutation(n)
    nearest = np.empty((n, min(n_nearest, n // n_blocks - 1)), np.intp)
    for block in np.array_split(order, n_blocks):
        search = NearestNeighbors(n_neighbors=nearest.shape[1]).fit(points[block])
        nearest[block] = block[search.kneighbors(return_distance=False)]
    return np.asarray(nearest[cases, rng.integers(nearest.shape[1], size=len(cases))])
