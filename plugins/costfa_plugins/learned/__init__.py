"""The stop rule ``learned``: cut-offs and branches, chosen backwards on out-of-fold evidence."""
