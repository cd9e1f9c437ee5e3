"""The shipped methods."""
