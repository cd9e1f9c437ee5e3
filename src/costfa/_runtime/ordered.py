"""The items that the caller of ``step`` says were really ordered for a case."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import attrs

from costfa._base.messages import listing, nearest
from costfa._buying.exact_tariff import ExactTariff
from costfa._data.names import match_names
from costfa._data.table import column_name
from costfa._prices.items import Item
from costfa.errors import DataError


@attrs.frozen(eq=False)
class Ordered:
    """Some items, each once.

    Attributes
    ----------
    items : dict of Item to int or None
        Each with the number of its round, if the caller gave it in a list of its own.
    """

    items: Mapping[Item, int | None]

    @classmethod
    def read(cls, tariff: ExactTariff, ordered: Any, bought: Collection[int]) -> "Ordered":
        """Read ``ordered``, which must account for every bought feature that has a price."""
        names = [item.name for item in tariff.items]
        items: dict[Item, int | None] = {}
        for given, number in _entries(ordered):
            (name,) = match_names([given], names)
            if name not in names:
                raise DataError(f"ordered names {name!r}, {_instead(tariff, name)}")
            items.setdefault(item_named(tariff, name, bought), number)
        for feature in bought:
            if not any(feature in item.features for item in items):
                items[_free_item(tariff, feature)] = None
        return cls(items)

    def and_also(self, item: Item) -> "Ordered":
        """Return these items and one more."""
        return Ordered({**self.items, item: self.items.get(item)})

    def rounds(self, replayed: Sequence[Sequence[str]]) -> list[list[Item]]:
        """Return the items by round: as the caller gave them, else as the policy's replay did.

        Any other item is a round of its own, so that no hard limit is passed.
        """
        in_replay = {name: number for number, names in enumerate(replayed) for name in names}
        rounds: dict[object, list[Item]] = {}
        for item, number in self.items.items():
            key: object = item
            if number is not None:
                key = "given", number
            elif item.name in in_replay:
                key = "replayed", in_replay[item.name]
            rounds.setdefault(key, []).append(item)
        return list(rounds.values())


def _entries(ordered: Any) -> list[tuple[str, int | None]]:
    if isinstance(ordered, str):
        ordered = [ordered]
    if not isinstance(ordered, Iterable) or isinstance(ordered, Mapping):
        raise DataError(f"ordered is {ordered!r}. Give a list of the names of items.")
    entries: list[tuple[str, int | None]] = []
    for number, entry in enumerate(ordered):
        if isinstance(entry, list | tuple):
            entries += [(column_name(name), number) for name in entry]
        else:
            entries.append((column_name(entry), None))
    return entries


def item_named(tariff: ExactTariff, name: str, bought: Collection[int]) -> Item:
    """Return an item. If a panel has the name of a feature that is sold alone, the results tell."""
    namesakes = [item for item in tariff.items if item.name == name]
    return max(namesakes, key=lambda item: (len(set(item.features) & set(bought)), -item.price))


def _instead(tariff: ExactTariff, name: str) -> str:
    features = list(tariff.prices)
    if name in features:
        panels = [item.name for item in tariff.items if features.index(name) in item.features]
        return f"which is not sold alone. Name the panel that was ordered: {listing(panels)}."
    items = [item.name for item in tariff.items]
    return f"which is not an item of the price list. {nearest(name, items)}"


def _free_item(tariff: ExactTariff, feature: int) -> Item:
    sellers = [item for item in tariff.items if feature in item.features]
    for item in sellers:
        if item.price == 0:
            return item
    raise DataError(
        f"{list(tariff.prices)[feature]!r} is in bought, but no item in ordered delivers it. Add "
        f"one of {listing([item.name for item in sellers])} to ordered, or give it in on_file."
    )
