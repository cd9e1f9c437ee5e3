"""The search for feature sets."""
