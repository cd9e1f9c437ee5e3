"""What a plan does for a case that has other values than a stage's, or cannot have a stage's.

- ``correction.py``: corrects a stage's answer for further values in hand, with ``masked_trees.py``.
- ``backups.py``: plans that do without one of the main items.
- ``fallback.py``: holds both, for the policy.
"""
