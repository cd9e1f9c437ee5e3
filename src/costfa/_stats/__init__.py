"""Outcomes, metrics and intervals."""
