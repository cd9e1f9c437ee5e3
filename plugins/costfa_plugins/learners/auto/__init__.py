"""The learner ``auto``: boosted trees and smooth models, mixed as out-of-fold results suggest."""

from costfa_plugins.learners.auto.blend import AutoLearner, Recipe

__all__ = ["AutoLearner", "Recipe"]
