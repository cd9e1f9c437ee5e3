"""Inverse probability weights for judging a policy on the log of another.

A case whose own record holds all that the policy buys counts once. Any other is seen only if it
was audited, which it was with a known chance, and it then stands for those that were not (von
Kleist et al., JMLR 2025). The log shows which cases need an audit, audited or not, so the weights
are scaled to their number in each class (post-stratification).
"""

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices, Mask

_NEGLIGIBLE = 0.01
"""A share of the cases. Up to so many may need an audit and have had no chance of one."""


@attrs.frozen(eq=False)
class AuditDraw:
    """Each case's chance of an audit, and whether it was drawn."""

    chance: Floats
    drawn: Mask

    def take(self, rows: Indices) -> "AuditDraw":
        """Return the draw of some cases."""
        return AuditDraw(self.chance[rows], self.drawn[rows])

    def weights(self, needs_audit: Mask, classes: Indices) -> tuple[Floats, Mask]:
        """Return the cases' weights, and mark those that need an audit which no case stands for.

        Such a case has the weight 1. If they are many, and others had a chance, then only those
        others count: they are the part of the log during which audits were on.
        """
        weights, had_chance = np.ones(len(classes)), self.chance > 0
        unsupported = needs_audit & ~had_chance
        if self.drawn.any() and unsupported.mean() > _NEGLIGIBLE:
            weights[~had_chance], unsupported = 0, np.zeros(len(classes), bool)
        for label in np.unique(classes[needs_audit & had_chance]):
            alike = needs_audit & had_chance & (classes == label)
            inverse = self.drawn[alike] / self.chance[alike]
            if inverse.any():
                weights[alike] = inverse * alike.sum() / inverse.sum()
            else:
                unsupported |= alike
        return weights, unsupported
