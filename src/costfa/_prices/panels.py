"""Finding the items in a price list's lines, and checking them."""

from collections.abc import Mapping, Sequence

from costfa._base.messages import listing
from costfa._data.cells import fold
from costfa._prices.items import Item, in_rounds
from costfa._prices.price import Price, at
from costfa.errors import DataError

Lines = Mapping[str, Sequence[Price]]
"""Each feature's lines."""


def panels(lines: Lines) -> set[str]:
    """Return the groups whose ``discounted_cost`` is 0 throughout."""
    every = [line for own in lines.values() for line in own]
    return {line.group for line in every if line.group} - {
        line.group for line in every if line.discounted_cost
    }


def items_of(lines: Lines) -> dict[Item, list[Price]]:
    """Return each item, with the line of each of its features."""
    are_panels, named = panels(lines), _named(lines)
    members: dict[tuple[str, bool], dict[int, Price]] = {}
    for j, (name, own) in enumerate(lines.items()):
        for line in own:
            key = (line.group, True) if line.group in are_panels else (name, False)
            members.setdefault(key, {})[j] = line
    items = {}
    for (name, _), listed in members.items():
        requires = (
            named.get(entry, ()) for line in listed.values() for entry in _entries(line, named)
        )
        items[Item(name, tuple(listed), frozenset().union(*requires))] = list(listed.values())
    return items


def check_groups(lines: Lines) -> None:
    """Refuse a group with two fees, and a feature with two prices for one way of ordering it."""
    are_panels = panels(lines)
    firsts: dict[str, tuple[str, Price]] = {}
    for name, own in lines.items():
        ways: dict[str | None, Price] = {}
        for line in own:
            where = line._where
            other = ways.setdefault(line.group if line.group in are_panels else None, line)
            if other is not line:
                raise DataError(
                    f"{where}{name!r} already has another price{at(other._where)}. Keep one. "
                    "A feature may be listed once in each panel, and once alone."
                )
            if line.group is None:
                continue
            if len(own) > 1 and line.group not in are_panels:
                raise DataError(
                    f"{where}{name!r} is in a panel, and in the group {line.group!r}, which only "
                    "shares a fee. Leave the group out, or make its discounted_cost 0 throughout."
                )
            first, given = firsts.setdefault(line.group, (name, line))
            if (fee := line.cost - line.discounted_cost) != given.cost - given.discounted_cost:
                what = f"The fee of group {line.group!r} (cost less discounted_cost)"
                if line.group in are_panels:
                    what = f"The price of the panel {line.group!r}, which is its fee,"
                raise DataError(
                    f"{where}{what} is {given.cost - given.discounted_cost} for {first!r}"
                    f"{at(given._where)} but {fee} for {name!r}. Make them the same."
                )


def check_no_cycle(lines: Lines) -> None:
    """Refuse prerequisites under which some feature could never be ordered."""
    items = items_of(lines)
    got = frozenset[int]().union(*in_rounds(items, frozenset()))
    if stuck := [item for item in items if not got.issuperset(item.features)]:
        path = stuck[:1]
        while path.count(path[-1]) == 1:
            path.append(
                next(item for item in stuck if (path[-1].requires - got) & {*item.features})
            )
        steps = []
        for item in path[path.index(path[-1]) : -1]:
            line = next(line for line in items[item] if line.extra.get("requires"))
            steps.append(f"{item.name!r} requires {line.extra['requires']!r}{at(line._where)}")
        raise DataError(
            f"The prerequisites in the price list form a cycle, so none of them can be ordered "
            f"first: {'; '.join(steps)}. Remove one."
        )


def check_kept(lines: Lines, kept: Lines) -> None:
    """Refuse to leave out a feature or a whole group that a kept one requires."""
    named, left = _named(lines), _named(kept)
    for name, own in kept.items():
        for line in own:
            if gone := [
                each for each in _entries(line, named) if each in named and each not in left
            ]:
                raise DataError(
                    f"{line._where}{name!r} requires {listing(gone)}, which is ignored or gone, "
                    f"so its price could not be counted. Keep it, or ignore {name!r} too."
                )


def _named(lines: Lines) -> dict[str, set[int]]:
    """Return the features that each name stands for, as it is written and in any letter case."""
    groups: dict[str, set[int]] = {}
    for j, own in enumerate(lines.values()):
        for line in own:
            if line.group is not None:
                groups.setdefault(line.group, set()).add(j)
    named = {name: {j} for j, name in enumerate(lines)} | groups
    return {fold(name): features for name, features in named.items()} | named


def _entries(line: Price, named: Mapping[str, object]) -> list[str]:
    """Split ``requires`` at each '+' that is no part of a name, such as 'K+'.

    A stored list may have entries that name nothing, and those have no effect.
    """
    if not (text := line.extra.get("requires", "")).strip():
        return []
    parts, entries = text.split("+"), []
    longest = 1 + max((name.count("+") for name in named), default=0)
    while parts:
        runs = ["+".join(parts[:end]).strip() for end in range(1, min(longest, len(parts)) + 1)]
        end = max((end for end, run in enumerate(runs) if fold(run) in named), default=0)
        entries.append(next(filter(named.__contains__, (runs[end], fold(runs[end]))), runs[end]))
        del parts[: end + 1]
    return list(filter(None, entries))
