"""The benchmarks' data: a folder a set, with data.csv[.gz] and any real prices in costs.csv."""

from functools import cache
from pathlib import Path
from typing import Any

import generated
import numpy as np
import pandas as pd

import costfa

GENERATED = ("cube", "context", "rules", "exceptions")


@cache
def load(folder: str | Path, name: str) -> tuple[pd.DataFrame, Any, costfa.PriceList]:
    """Return a data set's features, labels and prices. Without real prices, each costs 1."""
    if name in GENERATED:
        return getattr(generated, name)(10_000, 0)
    home = Path(folder) / name
    frame = pd.read_csv(next(home.glob("data.csv*")), keep_default_na=False, na_values=[""])
    labels = np.asarray(frame.pop("target"))
    if (home / "costs.csv").exists():
        return frame, labels, costfa.read_prices(home / "costs.csv")
    return frame, labels, costfa.PriceList(dict.fromkeys(frame.columns, 1))
