"""How often tests repeat: a few times in ``make test``, and in full in ``make test-sweep``."""

import os

SWEEP_SEEDS = int(os.environ.get("COSTFA_TEST_SEEDS", 0))


def usually(few, *, sweep):
    """Return the first value in an ordinary run, and the second in a sweep."""
    return sweep if SWEEP_SEEDS else few


def seeds(few):
    """Return a few seeds in an ordinary run, and as many as were asked for in a sweep."""
    return range(max(few, SWEEP_SEEDS))
