"""The engine of ``auto`` and ``frugal``: a graph of feature sets, with a model at each.

``training.py`` runs the steps in order:

- ``sampling/``: which training values to buy; for ``frugal``, with inverse probability weights.
- ``costfa_plugins.subsets``: finds chains of feature sets, and cross-validates each set.
- ``graph/``: joins the chains into stages, and finds forks.
- ``stopping/``: solves the optimal stopping problem on that graph, by backward induction.
- ``growing.py``: adds branches where the solved policy sends cases, and prunes unused stages.

``policy.py`` decides new cases. Goals and certificates are the core's ``PolicyFamily``.
"""
