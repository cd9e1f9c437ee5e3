"""Laying new prices over a model's list. What the new one does not say stays as it was."""

import math
from collections.abc import Mapping, Set
from decimal import Decimal

import attrs

from costfa._base.messages import listing
from costfa._prices import panels
from costfa._prices.price import Price
from costfa._prices.price_list import PriceList
from costfa._prices.requires import with_exact_requires
from costfa._prices.terms import with_whole_panels
from costfa.errors import DataError

_GROUPING = frozenset({"panel", "group"})


def updated(old: PriceList, new: PriceList, quoted: Mapping[str, float]) -> PriceList:
    """Return ``new`` with the panels, groups and other columns of ``old`` that it leaves unsaid.

    ``quoted`` is what ``summary()`` states for each feature, prerequisites included.
    """
    lines = dict(new._lines)
    in_place = [name for name in old if len(lines[name]) == 1 and not _says(new[name], _GROUPING)]
    numbers = {name: new[name] for name in in_place}
    lines |= _with_numbers(old, numbers, quoted)
    for name in old:
        if name in numbers:
            lines[name] = tuple(_joined(line, line, new[name]) for line in lines[name])
        else:
            own = lines[name]
            lines[name] = tuple(_joined(line, _match(old, name, line), line) for line in own)
    _check_prices_by_case(old, new, lines)
    lines = with_whole_panels(lines)
    rewritten = [name for name in new if _says(new[name], {"requires"})]
    by_item = old._by_item or any(_says(new[name], {*_GROUPING, "requires"}) for name in new)
    merged = new._replaced(with_exact_requires(lines, rewritten), by_item=by_item)
    panels.check_groups(merged._lines)
    if by_item:
        panels.check_kept(old._lines, merged._lines)
    return merged


def _check_prices_by_case(old: PriceList, new: PriceList, lines: panels.Lines) -> None:
    """Refuse a new cost that would change no bill. A common factor does not scale a column."""
    for name in old:
        if any("cost_from" in line.terms for line in new._lines[name]):
            continue
        for line in lines[name]:
            before = _match(old, name, line)
            if "cost_from" in line.terms and not _close(line.cost, before.cost):
                raise DataError(
                    f"{new[name]._where}The new cost of {name!r} would change no bill, since each "
                    f"case's price comes from the column {line.terms['cost_from']!r} (cost_from). "
                    f"Put new prices in that column, and leave the cost at {before.cost}. To "
                    "change only the usual price, state cost_from in the new list too. For one "
                    "price for all cases, or another currency, fit again."
                )


def _says(line: Price, columns: Set[str]) -> bool:
    return line._columns is None or not line._columns.isdisjoint(columns)


def _match(old: PriceList, name: str, line: Price) -> Price:
    """Return the old line for the same way of ordering a feature, or else its first."""
    return next((each for each in old._lines[name] if each.group == line.group), old[name])


def _joined(priced: Price, old: Price, new: Price) -> Price:
    """Return a line with the other columns of ``new``, and those of ``old`` that it lacks."""
    kept = {column: text for column, text in old.extra.items() if not _says(new, {column})}
    delayed = new.delayed if _says(new, {"delayed"}) else old.delayed
    terms = {column: text for column, text in old.terms.items() if not _says(new, {column})}
    extra, terms = {**kept, **new.extra}, {**terms, **new.terms}
    return attrs.evolve(priced, delayed=delayed, extra=extra, terms=terms, columns=None)


def _with_numbers(
    old: PriceList, numbers: Mapping[str, Price], quoted: Mapping[str, float]
) -> dict[str, tuple[Price, ...]]:
    """Return the old lines of some features, at their new costs."""
    if (factor := _common_factor(old, numbers, quoted)) is not None:
        return {name: tuple(_scaled(line, factor) for line in old._lines[name]) for name in old}
    changed = _changed(old, numbers, quoted)
    are_panels = panels.panels(old._lines)
    lines = {name: old._lines[name] for name in numbers}
    panel_costs: dict[str | None, Price] = {}
    for name in changed:
        new, (line, *others) = numbers[name], lines[name]
        if new.cost == 0 and not (line.group in are_panels and _all_free(old, line.group, numbers)):
            lines[name] = _made_free(lines[name], are_panels)
            continue
        if any(other.cost < max(line.cost, new.cost) for other in others):
            raise DataError(
                f"{new._where}{name!r} is sold in several ways, and {new.cost} does not say which "
                "has changed. Give it a line for each, with the column 'panel', or leave its "
                f"price at {line.cost}."
            )
        if line.group in are_panels:
            _check_whole_panel(old, name, numbers)
            panel_costs[line.group] = new
        else:
            lines[name] = (_keeping_fee(name, line, new), *others)
    for name, own in lines.items():
        lines[name] = tuple(
            attrs.evolve(line, cost=panel_costs[line.group].cost)
            if line.group in panel_costs
            else line
            for line in own
        )
    return lines


def _common_factor(
    old: PriceList, numbers: Mapping[str, Price], quoted: Mapping[str, float]
) -> Decimal | None:
    """Return the one factor by which every price has changed, as with a new currency."""
    if len(numbers) < len(old):
        return None
    bases = [{name: float(line.cost) for name, line in old.items()}]
    # What a cost model adds would not change with the money, so such figures cannot be scaled.
    alone = [item for item in old._items() if not item.requires]
    names = list(old)
    is_money = all(quoted[names[j]] <= bases[0][names[j]] for i in alone for j in i.features)
    if is_money and not any(_says(line, {"requires"}) for line in numbers.values()):
        bases.append(dict(quoted))
    for basis in bases:
        highest = max(basis, key=basis.__getitem__)
        if basis[highest] and numbers[highest].cost:
            factor = float(numbers[highest].cost) / basis[highest]
            if all(_close(numbers[name].cost, factor * basis[name]) for name in old):
                return Decimal(f"{factor:.12g}")
    return None


def _changed(
    old: PriceList, numbers: Mapping[str, Price], quoted: Mapping[str, float]
) -> list[str]:
    """Return the features whose number is neither their cost nor what ``summary()`` states."""
    differing = [name for name, new in numbers.items() if not _close(new.cost, old[name].cost)]
    from_summary = [
        name
        for name in differing
        if _close(numbers[name].cost, quoted[name]) and not _says(numbers[name], {"requires"})
    ]
    changed = [name for name in differing if name not in from_summary]
    marked_up = [name for name in from_summary if quoted[name] > old[name].cost]
    for name in changed:
        new = numbers[name]
        includes_more = quoted[name] > old[name].cost and not _close(old[name].cost, quoted[name])
        if marked_up and includes_more and new.cost and not _says(new, {"requires"}):
            raise DataError(
                f"{new._where}The price of {marked_up[0]!r} is that of summary(), which includes "
                f"prerequisites and what the cost model adds. So {new.cost} for {name!r} may or "
                "may not include them. Give each feature's own cost, as in the price list, or "
                "give the whole price list."
            )
    return changed


def _close(first: Decimal, second: Decimal | float) -> bool:
    return math.isclose(first, second, rel_tol=1e-9)


def _scaled(line: Price, factor: Decimal) -> Price:
    terms = dict(line.terms)
    if "cost_if_empty" in terms:
        terms["cost_if_empty"] = str(Decimal(terms["cost_if_empty"]) * factor)
    discounted = line.discounted_cost * factor
    return attrs.evolve(line, cost=line.cost * factor, discounted_cost=discounted, terms=terms)


def _priced_by(old: PriceList, panel: str | None, numbers: Mapping[str, Price]) -> list[str]:
    """Return the features whose plain number stands for a panel's price."""
    return [
        name
        for name in numbers
        if old[name].group == panel and old[name].cost == min(e.cost for e in old._lines[name])
    ]


def _all_free(old: PriceList, panel: str | None, numbers: Mapping[str, Price]) -> bool:
    return not any(numbers[name].cost for name in _priced_by(old, panel, numbers))


def _made_free(own: tuple[Price, ...], are_panels: set[str]) -> tuple[Price, ...]:
    """Sell a feature alone for nothing. Its panels still deliver it, but it shares no fee."""
    free = attrs.evolve(own[0], cost=Decimal(0), group=None, discounted_cost=Decimal(0))
    return (free, *(line for line in own if line.group in are_panels))


def _check_whole_panel(old: PriceList, name: str, numbers: Mapping[str, Price]) -> None:
    new, panel = numbers[name], old[name].group
    others = [n for n in _priced_by(old, panel, numbers) if numbers[n].cost not in (0, new.cost)]
    if others:
        raise DataError(
            f"{new._where}{name!r} is now {new.cost}, unlike {listing(others)}, but they are one "
            f"panel, {panel!r}. Give them all the panel's new price. To sell them alone, give "
            "each a blank 'panel', as in {'cost': 5, 'panel': None}."
        )


def _keeping_fee(name: str, line: Price, new: Price) -> Price:
    fee = line.cost - line.discounted_cost
    if new.cost < fee:
        raise DataError(
            f"{new._where}{name!r} is now {new.cost}, below the fee of {fee} that it shares with "
            f"the group {line.group!r}. Give the group's lines with a new discounted_cost. To "
            "sell it alone, give it a blank 'group', as in {'cost': 5, 'group': None}."
        )
    return attrs.evolve(line, cost=new.cost, discounted_cost=new.cost - fee)
