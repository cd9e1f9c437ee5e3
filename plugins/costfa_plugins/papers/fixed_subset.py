"""The FCS-RF paper's strategy: the same cheap subset for everyone."""

import attrs

from costfa.plugin import SubsetMethod


@attrs.frozen(kw_only=True)
class FixedSubset(SubsetMethod):
    """Buys the top of one ranking, by default FCS-RF's, for every case.

    Subsets of up to 24 features are all cross-validated, and larger ones in steps of a quarter, on
    at most 10,000 cases. If ``train_budget`` is short, the orderer's pilot takes up to half, any
    cross-validation takes half of the remainder, and the rest buys the subset for more cases.
    """
