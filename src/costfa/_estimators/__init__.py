"""The classifier, the selector, training and settings."""
