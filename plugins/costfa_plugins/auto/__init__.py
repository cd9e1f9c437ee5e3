"""The engine of ``auto`` and ``frugal``: a graph of feature sets, with a model at each.

``training.py`` runs the steps in order:

- ``sampling/``: which training values to buy; for ``frugal``, with inverse probability weights.
- ``costfa_plugins.subsets``: finds chains of feature sets, and cross-validates each set.
- ``graph/``: joins the chains into stages, and finds forks.
- ``stopping/``: solves the optimal stopping problem on that graph, by backward induction.
- ``growing.py``: adds branches near the start, and prunes the stages that no goal would use.
- ``off_plan/``: backup plans, and a correction for other values in hand.

``walk.py`` takes new cases through the ``Plan``, and ``fallback_walk.py`` those that are off it.
Goals and certificates are the core's ``PolicyFamily``. ``recovery/`` only runs older stored models.
"""
