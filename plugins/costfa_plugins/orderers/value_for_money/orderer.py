"""Orders in which each feature brings the most for its price."""

import attrs
import numpy as np

from costfa.plugin import Chosen, OrderContext
from costfa_plugins._bench import Bench, Sample
from costfa_plugins.learners.auto import AutoLearner
from costfa_plugins.orderers.value_for_money.search import Search


@attrs.frozen
class ValueForMoney:
    """By out-of-fold gain for the marginal price. It buys every value of the cases it is given."""

    def order(self, context: OrderContext, /) -> list[int]:
        features = [*context.free, *context.features]
        rows = context.gate.affordable(context.rows, features)
        if len(np.unique(context.labels[rows])) < 2:
            return sorted(context.features, key=lambda j: context.gate.tariff.list_prices[j])
        context.gate.buy(rows, features)
        sample = Sample(frozenset(features), np.sort(rows), np.ones(len(rows)))
        bench = Bench(context, [sample], Chosen("learner", "auto", AutoLearner()))
        search = Search(bench, frozenset(context.free), context.features)
        order: dict[int, None] = {}
        for chain in search.chains():
            for stage in chain:
                order |= dict.fromkeys(sorted(stage - search.free))
        return list(order)
