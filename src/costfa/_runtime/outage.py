"""From the names of features and panels that are down, to what can still be bought."""

from collections.abc import Iterable

from costfa._base.messages import nearest
from costfa._buying.exact_tariff import ExactTariff
from costfa._data.table import column_name
from costfa.errors import DataError


def outage(tariff: ExactTariff, unavailable: object) -> tuple[ExactTariff, frozenset[int]]:
    """Return the tariff without the panels that are down, and the features that cannot be had.

    A feature of such a panel can still be had if another item delivers it.
    """
    given = [unavailable] if isinstance(unavailable, str) else unavailable
    if not isinstance(given, Iterable):
        raise DataError(f"unavailable is {unavailable!r}. Give a list of features or panels.")
    if not (asked := sorted(set(map(column_name, given)))):
        return tariff, frozenset()
    prices, panels, down = tariff.prices, {item.name for item in tariff.items}, set[int]()
    names, groups = list(prices), [line.group for line in prices.values()]
    for name in asked:
        if name in prices:
            down.add(names.index(name))
        elif name in panels:
            tariff = tariff.without(name)
        elif name in groups:
            down.update(j for j, group in enumerate(groups) if group == name)
        else:
            known = [*names, *sorted({*panels, *filter(None, groups)}.difference(names))]
            raise DataError(f"The model has no feature or panel {name!r}. {nearest(name, known)}")
    sold = {j for item in tariff.items for j in item.features}
    return tariff, frozenset(down.union(set(range(len(names))) - sold))
