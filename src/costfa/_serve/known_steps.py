"""A cache of the orders that this process has asked for, so that logging need not replay them."""

from collections import OrderedDict
from collections.abc import Iterable

from costfa._runtime.decisions import Need
from costfa._serve.messages import Case

_MOST_STEPS = 20_000
"""More serve cases that wait longer for their results, and take memory."""


class KnownSteps:
    """What the policy ordered next, by a hash of the values in hand. It keeps no value."""

    def __init__(self) -> None:
        self._next = OrderedDict[int, tuple[list[str], list[str]]]()

    def add(self, case: Case, need: Need) -> None:
        """Remember one order."""
        key = _key(case, case.bought or ())
        self._next[key] = need.features, need.items
        self._next.move_to_end(key)
        if len(self._next) > _MOST_STEPS:
            self._next.popitem(last=False)

    def rounds(self, case: Case) -> list[list[str]] | None:
        """Return the orders that led from nothing to just a case's values, if all are known."""
        bought, had, rounds = set(case.bought or ()), set[str](), []
        while had != bought:
            features, items = self._next.get(_key(case, had), ([], []))
            if not features or not (bought - had).issuperset(features):
                return None
            had.update(features)
            rounds.append(items)
        return rounds


def _key(case: Case, names: Iterable[str]) -> int:
    values = case.bought or {}
    bought = [(name, values[name]) for name in sorted(names)]
    return hash(repr((case.on_file, case.unavailable, bought)))
