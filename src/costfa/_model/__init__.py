"""The estimators, their decisions and the model file."""
