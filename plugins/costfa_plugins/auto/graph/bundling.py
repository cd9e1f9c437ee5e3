"""Looking ahead to a large panel that costs less than the smaller items inside it."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from costfa_plugins.auto import tuning
from costfa_plugins.subsets.subset_cv import Features, SubsetCV


def with_bundles(chains: Sequence[list[Features]], cv: SubsetCV) -> list[list[Features]]:
    """Add a chain wherever several steps are cheaper as one. Backward induction chooses."""
    tariff, found = cv.training.gate.tariff, list(chains)
    for chain in chains:
        spent = [0.0, *accumulate(tariff.price(sorted(b), after=a) for a, b in pairwise(chain))]
        for start, had in enumerate(chain[: tuning.DEEPEST]):
            saved = 0.0
            for end in range(start + 2, min(start + tuning.MOST_BUNDLED + 1, len(chain))):
                saving = spent[end] - spent[start] - tariff.price(sorted(chain[end]), after=had)
                if saving > saved + 1e-9 * spent[end]:
                    saved, rest = saving, accumulate(chain[end:], cv.delivered, initial=had)
                    found.append(list(dict.fromkeys([*chain[:start], *rest])))
    return found
