"""Scoring and searching sets of features, which several methods and orderers share.

- ``complete.py``: buys every value of the training cases, as far as the budget goes.
- ``subset_cv.py``: cross-validates a learner on any set of features.
- ``forward_selection.py``, ``recursive_elimination.py``: find chains of feature sets.
- ``screening.py``: quick tests of which features are worth a cross-validation.
"""
