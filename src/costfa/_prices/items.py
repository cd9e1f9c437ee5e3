"""What can be ordered: panels and single features, with their prerequisites."""

from collections.abc import Iterable, Mapping, Set

import attrs


@attrs.frozen(eq=False)
class Item:
    """What is ordered: a panel, or a single feature.

    Attributes
    ----------
    name : str
    features : tuple of int
        All that it delivers.
    requires : frozenset of int
        The features whose results must be in before it is ordered.
    price : float
        When it is a case's first order. Its prerequisites are not counted.
    delayed : bool
        Whether it takes a wait, which ``max_rounds`` counts.
    wait : float
        The time to its result, which ``max_wait`` counts.
    """

    name: str
    features: tuple[int, ...]
    requires: frozenset[int] = frozenset()
    price: float = 0.0
    delayed: bool = False
    wait: float = 0.0


Round = Mapping[int, Item]
"""The values that one round trip adds, each with the item that delivers it."""


def in_rounds(items: Iterable[Item], have: Set[int], down: Set[int] = frozenset()) -> list[Round]:
    """Put each item in the first round in which its prerequisites are in (a topological sort).

    An item is left out if they never are, or if it would add nothing. Features that are ``down``
    are never delivered.
    """
    waiting, have, rounds = list(items), set(have), list[Round]()
    while ready := [item for item in waiting if item.requires <= have]:
        waiting = [item for item in waiting if not item.requires <= have]
        adds: dict[int, Item] = {}
        for item in ready:
            adds |= {j: item for j in item.features if not (j in have or j in adds or j in down)}
        have.update(adds)
        rounds += [adds] if adds else []
    return rounds
