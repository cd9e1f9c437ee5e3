"""How often tests repeat: a few times in ``make test``, and in full in ``make test-sweep``."""

import os

import pytest

SWEEP_SEEDS = int(os.environ.get("COSTFA_TEST_SEEDS", 0))

sweep_only = pytest.mark.skipif(not SWEEP_SEEDS, reason="a repeat, for make test-sweep")


def usually(few, *, sweep):
    """Return the first value in an ordinary run, and the second in a sweep."""
    return sweep if SWEEP_SEEDS else few


def some(values, count):
    """Return the first few of some values in an ordinary run, and all of them in a sweep."""
    return usually(values[:count], sweep=values)


def seeds(few):
    """Return a few seeds in an ordinary run, and as many as were asked for in a sweep."""
    return range(max(few, SWEEP_SEEDS))
