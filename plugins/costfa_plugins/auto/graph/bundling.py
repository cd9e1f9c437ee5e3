"""Looking ahead to a large panel that costs less than the smaller items inside it."""

from itertools import accumulate, pairwise

from costfa_plugins.subsets.subset_cv import Features, SubsetCV


def with_bundles(chain: list[Features], cv: SubsetCV) -> list[list[Features]]:
    """Return a chain, and another wherever several of its steps are cheaper as one."""
    tariff, found = cv.training.gate.tariff, [chain]
    spent = [0.0, *accumulate(tariff.price(sorted(b), after=a) for a, b in pairwise(chain))]
    for start, had in enumerate(chain):
        saved = 0.0
        for end in range(start + 2, len(chain)):
            saving = spent[end] - spent[start] - tariff.price(sorted(chain[end]), after=had)
            if saving > saved + 1e-9 * spent[end]:
                saved, rest = saving, accumulate(chain[end:], cv.delivered, initial=had)
                found.append(list(dict.fromkeys([*chain[:start], *rest])))
    return found
