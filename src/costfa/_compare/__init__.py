"""Comparing methods by cross-validation, and the report on it."""
