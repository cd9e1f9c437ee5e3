"""Merging the spellings of a category or label that differ only by case or spaces."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np

from costfa._data.arrays import Cells
from costfa._data.cells import fold

_GENOTYPE = re.compile(r"([a-z])\1", re.IGNORECASE)
_WHOLE = re.compile(r"(-?[0-9]+)[.,]0{1,2}")


def has_variants(texts: Collection[str]) -> bool:
    """Say quickly whether :func:`merge_variants` may change texts whose spaces are tidy."""
    joined = "\n".join(texts) + "\n"
    if not joined.isascii() or any(ending in joined for ending in (".0", ",0", ".\n")):
        return True
    in_one_case = joined in (lower := joined.lower(), joined.upper())
    return not in_one_case and len(set(lower.split("\n"))) < len(set(joined.split("\n")))


def merge_variants(cells: Cells) -> Cells:
    """Give every variant of a text its commonest spelling."""
    items = cells.tolist()
    keys = {text: variant_key(text) for text in set(items) if text is not None}
    if len(set(keys.values())) == len(keys):
        return cells
    merged = _commonest(keys, Counter(items))
    return np.array([merged.get(text) for text in items], object)


def _commonest(keys: Mapping[str, str], counts: Mapping[str, int]) -> dict[str, str]:
    best: dict[str, str] = {}
    # Ties go by spelling, not by position, so that the order of the cases does not matter.
    for text in sorted(keys, key=lambda text: (-counts[text], len(text), text.swapcase())):
        best.setdefault(keys[text], text)
    return {text: best[key] for text, key in keys.items()}


def variant_key(text: str) -> str:
    """Return the form that all variants of a text share."""
    if _GENOTYPE.fullmatch(text):  # in AA, Aa and aa, the case is the meaning
        return text
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else fold(text)
