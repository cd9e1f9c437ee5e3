"""What a plugin author needs, beside the protocols."""

from costfa._cascade.learning import CalibrationContext, LearnContext, Predictor
from costfa._data.arrays import Floats, Indices, Mask
from costfa._data.codebook import Column
from costfa._data.state import Saved, State

__all__ = [
    "CalibrationContext",
    "Column",
    "Floats",
    "Indices",
    "LearnContext",
    "Mask",
    "Predictor",
    "Saved",
    "State",
]
