"""The engine of ``tree``: a decision tree of least price plus error cost (Turney 1995).

- ``examples.py``: mixes the training cases, and scores them by the default learner.
- ``splits.py``: bins those examples, and scores every split of a node at once.
- ``search.py``: tries a few splits at each node, and keeps the best tree of each size.
- ``training.py``: places each threshold on the raw values, and cross-validates the tree.
- ``nodes.py``, ``policy.py`` and ``summary.py``: the tree, deciding by it, and its rules.
"""
