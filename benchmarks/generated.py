"""Generated data sets in which what is worth buying differs from case to case."""

from typing import Any

import numpy as np
import pandas as pd

import costfa

Made = tuple[pd.DataFrame, Any, costfa.PriceList]


def cube(n: int, seed: int, width: int = 20) -> Made:
    """Eight classes. Features y to y + 2 hold the bits of the label y, and the rest are noise."""
    rng = np.random.default_rng(seed)
    y, values = rng.integers(8, size=n), rng.normal(0.5, 0.3, (n, width))
    for bit in range(3):
        values[np.arange(n), y + bit] = rng.normal((y >> bit) & 1, 0.1)
    return _priced(values, y, np.ones(width))


def context(n: int, seed: int) -> Made:
    """The first feature says which of three blocks of ten holds the cube. The others are noise."""
    signal, y, _ = cube(n, seed, 10)
    rng = np.random.default_rng([seed, 1])
    block, values = rng.integers(3, size=n), rng.normal(0.5, 0.3, (n, 3, 10))
    values[np.arange(n), block] = signal
    return _priced(np.column_stack([block, values.reshape(n, 30)]), y, np.ones(31))


def rules(n: int, seed: int) -> Made:
    """Thirty flags. A case is positive if any of ten triples reads true, true, false."""
    rng = np.random.default_rng(seed)
    prices, flags = rng.integers(1, 101, 30), rng.random((n, 30)) < 0.3
    y = (flags[:, 0::3] & flags[:, 1::3] & ~flags[:, 2::3]).any(axis=1)
    return _priced(flags.astype(float), y.astype(int), prices)


def exceptions(n: int, seed: int) -> Made:
    """Thirty flags. The label is the majority of three, reversed by any of four rare ones."""
    rng = np.random.default_rng(seed)
    prices = np.concatenate([[3, 4, 5], np.full(4, 10), rng.integers(1, 101, 23)])
    flags = rng.random((n, 30)) < np.repeat([0.5, 0.025, 0.3], [3, 4, 23])
    y = (flags[:, :3].sum(axis=1) >= 2) ^ flags[:, 3:7].any(axis=1)
    return _priced(flags.astype(float), y.astype(int), prices)


def _priced(values: Any, y: Any, prices: Any) -> Made:
    X = pd.DataFrame(values).add_prefix("f")
    return X, y, costfa.PriceList(dict(zip(X, prices.tolist(), strict=True)))
