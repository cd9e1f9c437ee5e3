"""Every error and warning that costfa raises."""

from typing import Any

__all__ = [
    "BudgetError",
    "CostfaError",
    "CostfaWarning",
    "DataError",
    "ModelFileError",
    "PluginError",
    "SettingError",
    "SourceError",
]


class CostfaError(Exception):
    """Base of every error that costfa raises. The message names the cause and the fix.

    Attributes
    ----------
    purchases : costfa.Purchases or None
        What had been bought when ``fit`` or ``decide`` failed. Pass it back as ``resume``.
    """

    purchases: Any = None


class DataError(CostfaError, ValueError):
    """A table, a price list or a value cannot be read."""


class SettingError(CostfaError, ValueError):
    """A parameter, option or config key is unknown, out of range, or is not supported."""


class BudgetError(CostfaError):
    """A purchase would exceed ``train_budget``, or the budget is too small to be of use."""


class SourceError(CostfaError):
    """The source failed, or returned something other than what was asked for."""


class PluginError(CostfaError):
    """A part failed to load, failed while running, or broke its contract."""


class ModelFileError(CostfaError):
    """A model cannot be saved, or a model file cannot be opened."""


class CostfaWarning(UserWarning):
    """The work continues, but check its result."""
