"""The stop rule ``learned``: optimal stopping, by backward induction."""
