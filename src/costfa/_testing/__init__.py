"""The checks behind :mod:`costfa.testing`."""
