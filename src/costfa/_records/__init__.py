"""How training records came about: weights, groups, and tests that were not ordered."""
