"""Orders in which each feature brings the most for its price."""

from collections.abc import Sequence

import attrs
import numpy as np

from costfa.plugin import Chosen, OrderContext
from costfa_plugins.learners.auto import AutoLearner
from costfa_plugins.subsets.forward_selection import ChainSearch
from costfa_plugins.subsets.subset_cv import Features, Sample, SubsetCV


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
        cv = SubsetCV(context, [sample], Chosen("learner", "auto", AutoLearner()))
        free = frozenset(context.free)
        stages = (s for chain in self.search(cv, free, context.features).chains() for s in chain)
        return list(dict.fromkeys(j for stage in stages for j in sorted(stage - free)))

    def search(self, cv: SubsetCV, free: Features, paid: Sequence[int], /) -> ChainSearch:
        return ChainSearch(cv, free, paid)
