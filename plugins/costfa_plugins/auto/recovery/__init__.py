"""Joins the two engines, for ``auto`` and ``frugal``.

A case follows the staged plan while it can, and goes on adaptively when it cannot. Where the
adaptive engine is clearly the better on held-out cases, it decides every case.
"""
