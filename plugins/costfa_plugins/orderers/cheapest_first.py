"""The CFA paper's order."""

import attrs

from costfa.plugin import OrderContext


@attrs.frozen
class CheapestFirst:
    """By rising list price, with ties in column order."""

    def order(self, context: OrderContext, /) -> list[int]:
        return sorted(context.features, key=lambda j: context.gate.tariff.list_prices[j])
