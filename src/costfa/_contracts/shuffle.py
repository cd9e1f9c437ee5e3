"""The secret order in which a trained model keeps what it holds of its training cases."""

import attrs
import numpy as np

from costfa._base.arrays import Indices


@attrs.frozen(eq=False)
class Shuffle:
    """A new position for each training case, which cannot be worked out from the model.

    Attributes
    ----------
    positions : ndarray of shape (cases,)
    """

    positions: Indices

    def order(self, n_cases: int, rows: Indices | None = None) -> Indices:
        """Return the order in which to keep some cases. Give their ``rows`` if those are kept."""
        return np.argsort(self.positions[:n_cases] if rows is None else self.positions[rows])

    def rows(self, rows: Indices | None) -> Indices | None:
        """Return the new positions of some cases, in the order in which they are kept."""
        return None if rows is None else np.sort(self.positions[rows])

    def groups(self, groups: Indices | None, order: Indices) -> Indices | None:
        """Return some cases' groups in an order, numbered anew, since their numbers follow rows."""
        if groups is None:
            return None
        _, first, own = np.unique(groups[order], return_index=True, return_inverse=True)
        return np.argsort(np.argsort(first))[own]
