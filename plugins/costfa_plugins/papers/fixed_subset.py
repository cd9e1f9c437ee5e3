"""The FCS-RF paper's strategy: the same cheap subset for everyone."""

import attrs

from costfa.plugin import SubsetMethod


@attrs.frozen(kw_only=True)
class FixedSubset(SubsetMethod):
    """Buys the top of one ranking, by default FCS-RF's, for every case."""
