"""Work on masks of cases by features."""

from collections.abc import Sequence

import numpy as np

from costfa._data.arrays import Indices, Mask


def block(mask: Mask, rows: Indices, features: Sequence[int]) -> Mask:
    """Return some rows and columns of a mask."""
    if len(features) == 1:
        return mask[:, features[0]].take(rows)[:, None]
    return mask.take(rows, axis=0).take(list(features), axis=1)


def patterns(mask: Mask) -> tuple[Indices, Indices]:
    """Number a mask's distinct rows. Return the first row of each kind, and each row's kind."""
    packed = np.ascontiguousarray(np.packbits(mask, axis=1))
    keys = packed.view(f"V{packed.shape[1]}")[:, 0]
    _, first, kinds = np.unique(keys, return_index=True, return_inverse=True)
    return first, kinds
