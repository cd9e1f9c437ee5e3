"""Splitting the cases by a column, such as sex or site."""

from collections import Counter
from itertools import pairwise

import numpy as np

from costfa._base.arrays import Cells, Mask
from costfa._data.cells import as_text
from costfa._data.codebook import Coder
from costfa._data.schema import Schema

SMALL = 30
"""With fewer independent cases, a subgroup is marked as small."""
_MOST_VALUES, _MOST_GROUPS = 12, 40
"""Numbers with more values are cut at quartiles, and rarer categories than these are pooled."""


def subgroups(name: str, cells: Cells, schema: Schema) -> dict[str, Mask]:
    """Return each subgroup's name and cases."""
    coder = Coder(name, schema)
    blank = coder.blanks(cells)
    is_number = name not in schema.categorical and coder.guess_type(cells) is False
    values = coder.numbers(cells) if is_number else np.empty(0)
    known = values[np.isfinite(values)]
    if len(np.unique(known)) > _MOST_VALUES:
        cuts = np.unique(np.quantile(known, [0.25, 0.5, 0.75], method="lower")).tolist()
        found = {
            _range_name(low, high): (values > low) & (values <= high)
            for low, high in pairwise([-np.inf, *cuts, np.inf])
        }
    else:
        texts = np.array(list(map(as_text, cells.tolist())), object)
        common = [text for text, _ in Counter(texts[~blank].tolist()).most_common(_MOST_GROUPS)]
        common.sort(key=coder.number if is_number else str)
        found = {text: (texts == text) & ~blank for text in common}
    rest = ~np.any([blank, *found.values()], axis=0)
    found |= {"(all others)": rest, "(blank)": blank}
    return {key: cases for key, cases in found.items() if cases.any()}


def _range_name(low: float, high: float) -> str:
    if low == -np.inf:
        return f"at most {high:.10g}"
    return f"over {low:.10g}" if high == np.inf else f"over {low:.10g} and at most {high:.10g}"
