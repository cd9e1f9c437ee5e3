"""Parting a stage's cases by one value that they have, where it tells what to buy next."""

from collections.abc import Sequence
from itertools import compress, groupby

import attrs
import numpy as np

from costfa.plugin import Floats, Indices, Saved, State, ValueIn
from costfa_plugins._checks import finite

MOST_SIDES = 5


@attrs.frozen(eq=False)
class Fork:
    """Puts each case on a side, by the bin that one feature's value falls in.

    Attributes
    ----------
    feature : int
    cuts : ndarray
        Rising. A number's bin is that of the first cut which it does not pass.
    categories : tuple of str
        If the feature has them, each is a bin.
    sides : ndarray
        Of each bin, and last of a blank or of any other category.
    is_flag : bool
        Whether the feature is true or false, which is read as 1 or 0.
    """

    feature: int
    cuts: Floats
    categories: tuple[str, ...]
    sides: Indices
    is_flag: bool = False

    @property
    def n_sides(self) -> int:
        """The number of sides."""
        return int(self.sides.max()) + 1

    def side(self, values: Floats) -> Indices:
        """Return each case's side, given its value of the feature."""
        if self.categories:
            bins = np.where((values >= 0) & (values < len(self.categories)), values, -1)
        else:
            bins = np.where(np.isnan(values), -1, np.searchsorted(self.cuts, values))
        return self.sides[bins.astype(np.intp)]

    def condition(self, name: str, sides: Sequence[int]) -> ValueIn:
        """Return the condition that a case is on one of some sides, given the feature's name."""
        *meant, blank = np.isin(self.sides, sides).tolist()
        if self.categories:
            return ValueIn(name, (), tuple(compress(self.categories, meant)), blank)
        ends, ranges = [-np.inf, *self.cuts.tolist(), np.inf], []
        for own, run in groupby(range(len(meant)), key=meant.__getitem__):
            if own:
                bins = list(run)
                ranges.append((ends[bins[0]], ends[bins[-1] + 1]))
        return ValueIn(name, tuple(ranges), None, blank, self.is_flag)

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        return attrs.asdict(self, recurse=False) | {"categories": list(self.categories)}

    @classmethod
    def restore(cls, saved: Saved) -> "Fork":
        """Rebuild a fork from a model file."""
        cuts, categories = finite(saved, "cuts", [None]), saved.get("categories", list)
        saved.require(bool((cuts[:-1] < cuts[1:]).all()), "a fork's cuts do not rise")
        saved.require(all(isinstance(name, str) for name in categories), "a category is not text")
        sides = saved.indices("sides", [(len(categories) or len(cuts) + 1) + 1], MOST_SIDES)
        feature = int(saved.indices("feature", [], saved.n_features))
        is_flag = saved.get("is_flag", bool) and cuts.tolist() == [0]
        return cls(feature, cuts, tuple(categories), sides, is_flag)
