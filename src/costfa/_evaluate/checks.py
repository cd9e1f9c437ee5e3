"""The kinds of promise, and the rule by which new cases keep or break each."""

from typing import TypeAlias

import attrs

from costfa._stats.differences import ONE_SIDE, exactly, is_below, is_share_below
from costfa._stats.estimates import Estimate

KEPT, UNCLEAR, BROKEN = "kept", "short, but within chance", "not kept"
TOO_FEW, NO_CASES = "too few to tell", "not tested"

# A promise is kept only if the interval rules out a serious shortfall. Stricter needs more cases.
_SERIOUS_FALL = 0.2
"""In a share, unless the stated interval allows more. A fall to half is always serious."""
_SERIOUS_RISE = 1.5
"""As a multiple of an amount."""


@attrs.frozen
class Floor:
    """A share that is to be as high as stated. A firm one is a limit, and not an estimate."""

    stated: Estimate
    found: Estimate
    is_firm: bool = False

    def status(self, level: float) -> str:
        """Judge it by a test at some level."""
        stated, found = self.stated, self.found
        if not found.is_defined:
            return NO_CASES
        if self.is_firm and found.mean < stated.mean:
            return BROKEN if is_below(found, stated, level) else UNCLEAR
        if is_share_below(found, stated, ONE_SIDE):
            return BROKEN if is_below(found, stated, level) else UNCLEAR
        serious = max(min(stated.mean - _SERIOUS_FALL, stated.low), stated.mean / 2)
        return KEPT if found.low >= serious else TOO_FEW


@attrs.frozen
class Ceiling:
    """A figure that is to be at most a limit. Up to ``trivial`` more is not serious.

    A firm limit that is passed is not kept, though chance may be the cause.
    """

    limit: Estimate
    found: Estimate
    trivial: float = 0.0
    is_firm: bool = False

    def status(self, level: float) -> str:
        """Judge it by a test at some level."""
        limit, found = self.limit, self.found
        if is_below(limit, found, ONE_SIDE):
            return BROKEN if is_below(limit, found, level) else UNCLEAR
        if self.is_firm and found.mean > limit.mean + self.trivial:
            return UNCLEAR
        return KEPT if found.high <= _SERIOUS_RISE * limit.mean + self.trivial else TOO_FEW


@attrs.frozen
class NoWorse:
    """Paired differences from a baseline, which are not all to be clearly over 0."""

    excesses: tuple[Estimate, ...]

    def status(self, level: float) -> str:
        """Judge it by a test at some level."""
        if not all(each.is_defined for each in self.excesses):
            return NO_CASES
        if all(is_below(exactly(0), each, level) for each in self.excesses):
            return BROKEN
        is_short = all(is_below(exactly(0), each, ONE_SIDE) for each in self.excesses)
        return UNCLEAR if is_short else KEPT


Check: TypeAlias = Floor | Ceiling | NoWorse
