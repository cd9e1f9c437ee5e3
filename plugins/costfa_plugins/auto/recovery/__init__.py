"""Runs the ``auto`` and ``frugal`` models that 0.2 saved. No new fit uses it.

Such a model follows its plan while it can, and goes on by the adaptive engine when it cannot. Where
that engine was clearly the better on held-out cases, it decides every case.
"""
