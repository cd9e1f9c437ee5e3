"""From the names of features and panels that are down, to what can still be bought."""

from collections.abc import Iterable, Mapping

import numpy as np

from costfa._base.messages import nearest
from costfa._buying.exact_tariff import ExactTariff
from costfa._data.names import match_names
from costfa._data.table import column_name
from costfa.errors import DataError


def outage(tariff: ExactTariff, unavailable: object) -> tuple[ExactTariff, frozenset[int]]:
    """Return the tariff without the panels that are down, and the features that cannot be had.

    A feature of such a panel can still be had if another item delivers it.
    """
    asked = _names(unavailable)
    if not asked:
        return tariff, frozenset()
    prices, panels, down = tariff.prices, {item.name for item in tariff.items}, set[int]()
    names, groups = list(prices), [line.group for line in prices.values()]
    known = [*names, *sorted({*panels, *filter(None, groups)}.difference(names))]
    for name in match_names(asked, known):
        if name in prices:
            down.add(names.index(name))
        elif name in panels:
            tariff = tariff.without(name)
        elif name in groups:
            down.update(j for j, group in enumerate(groups) if group == name)
        else:
            raise DataError(f"The model has no feature or panel {name!r}. {nearest(name, known)}")
    sold = {j for item in tariff.items for j in item.features}
    return tariff, frozenset(down.union(set(range(len(names))) - sold))


def _names(unavailable: object) -> list[str]:
    if isinstance(unavailable, str):
        return [column_name(unavailable)]
    if not isinstance(unavailable, Iterable):
        raise DataError(f"unavailable is {unavailable!r}. Give a list of features or panels.")
    given = list(unavailable)
    # A dict, a frame or a mask would withhold from every case what it marks for some.
    by_case = isinstance(unavailable, Mapping) or hasattr(unavailable, "columns")
    if given and (by_case or any(isinstance(n, bool | np.bool_) or np.ndim(n) for n in given)):
        raise DataError(
            "unavailable holds for every case, so it takes a list of features or panels, and no "
            "dict or mask. If only some cases lack a value, decide those in a call of their own."
        )
    return sorted(set(map(column_name, given)))
