"""The source of the recipes. Its books are files, since it is called in other processes."""

import json
import os
import uuid
from pathlib import Path

import pandas as pd


def fetch(ids, features):
    """Sell some values. If the file `crash` names a feature, the worker that orders it dies."""
    crash = Path("crash")
    if crash.exists() and crash.read_text() in features:
        crash.unlink()
        os._exit(1)
    sold = [[case, feature] for case in ids.tolist() for feature in features]
    Path("books", uuid.uuid4().hex).write_text(json.dumps(sold))
    return pd.read_parquet("truth.parquet").loc[ids, features]
