"""Splitting the cases by a column, such as sex or site, and finding the parts that do worse."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import pairwise

import attrs
import numpy as np

from costfa._base.arrays import Cells, Floats, Mask
from costfa._certify.constraints import rate_name
from costfa._data.categories import Spellings, category_text, commonest_first
from costfa._data.codebook import Coder
from costfa._data.raw_column import distinct
from costfa._data.table import Table
from costfa._report.text import percentage
from costfa._runtime.fitted_model import FittedModel
from costfa._stats.differences import ONE_SIDE, is_share_below
from costfa._stats.metrics import RATES
from costfa._stats.outcomes import Outcomes

SMALL = 30
"""With fewer independent cases, a subgroup is marked as small."""
_MOST_VALUES = 20
"""A measurement with more values is cut at its quartiles."""
_MOST_GROUPS = 40
"""Up to so many whole numbers are codes. Categories that are rarer than so many are pooled."""


@attrs.frozen(eq=False)
class Subgroup:
    """Some cases' outcomes, with a sentence for each rate that is clearly under the others'."""

    outcomes: Outcomes
    shortfalls: list[str]


def split(name: str, table: Table, trained: FittedModel) -> dict[str, Mask]:
    """Return each subgroup's name and cases."""
    cells, coder = table[name], Coder(name, trained.schema)
    categories = trained.columns[trained.position(name)].categories if name in trained.names else ()
    is_declared = bool(categories) or name in (*trained.schema.categorical, *table.declared)
    blank = coder.blanks(cells)
    is_numeric = not is_declared and coder.guess_type(cells) is False
    numbers = coder.numbers(cells) if is_numeric else np.empty(0)
    has_named_codes = np.isinf(numbers).any() and len(np.unique(numbers)) <= _MOST_GROUPS
    if not is_numeric or has_named_codes:
        found = _by_category(name, cells, blank, Spellings(categories or ()))
    else:
        blank = np.isnan(numbers)
        found = _by_number(numbers, is_measurement=categories is None)
    rest = ~np.any([blank, *found.values()], axis=0)
    found |= {"(all others)": rest, "(blank)": blank}
    return {key: cases for key, cases in found.items() if cases.any()}


def _by_category(name: str, cells: Cells, blank: Mask, spellings: Spellings) -> dict[str, Mask]:
    values, codes = distinct(cells, name)
    texts = np.array([category_text(value) for value in values], object)
    spellings.learn(commonest_first(Counter(texts[codes[~blank]].tolist())))
    merged = np.array([spellings.category(text) for text in texts], object)[codes]
    common = commonest_first(Counter(merged[~blank].tolist()))[:_MOST_GROUPS]
    # Whole numbers go by their size.
    common.sort(key=lambda text: text.zfill(20) if text.isdigit() else text)
    return {text: (merged == text) & ~blank for text in common}


def _by_number(numbers: Floats, *, is_measurement: bool) -> dict[str, Mask]:
    known = numbers[np.isfinite(numbers)]
    values = np.unique(known)
    are_codes = not is_measurement and (values == values.round()).all()
    if len(values) <= (_MOST_GROUPS if are_codes else _MOST_VALUES):
        return {category_text(value): numbers == value for value in values.tolist()}
    cuts = np.unique(np.quantile(known, [0.25, 0.5, 0.75], method="lower")).tolist()
    return {
        _range_name(low, high): (numbers > low) & (numbers <= high)
        for low, high in pairwise([-np.inf, *cuts, np.inf])
    }


def _range_name(low: float, high: float) -> str:
    if low == -np.inf:
        return f"at most {high:.10g}"
    return f"over {low:.10g}" if high == np.inf else f"over {low:.10g} and at most {high:.10g}"


def subgroups(
    splits: Mapping[str, Mapping[str, Mask]],
    outcomes: Outcomes,
    positive: int,
    trained: FittedModel,
) -> dict[str, dict[str, Subgroup]]:
    """Test each subgroup's accuracy and recall against the other cases', as one family of tests."""
    named = partial(rate_name, has_reference=trained.goal.has_reference)
    rates = {
        named("accuracy", None): RATES["accuracy"],
        named("recall", trained.class_names[positive]): RATES["recall"],
    }
    level = ONE_SIDE / max(len(rates) * sum(map(len, splits.values())), 1)

    def shortfalls(column: str, key: str) -> Iterator[str]:
        cases = splits[column][key]
        for name, rate in rates.items() if outcomes.is_labelled else ():
            counted = rate.among(outcomes.truth, outcomes.actions, positive)
            own = outcomes.share(outcomes.right, counted & cases)
            others = outcomes.share(outcomes.right, counted & ~cases)
            if is_share_below(own, others, level):
                yield (
                    f"Where {column!r} is {key}, the {name} is clearly worse: {percentage(own)}, "
                    f"against {percentage(others)} for the other cases."
                )

    return {
        column: {
            key: Subgroup(outcomes.take(cases), list(shortfalls(column, key)))
            for key, cases in parts.items()
        }
        for column, parts in splits.items()
    }
