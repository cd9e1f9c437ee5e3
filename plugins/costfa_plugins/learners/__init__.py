"""The shipped learners."""
