"""The confidence threshold that the CFA paper gives its two rivals."""

from costfa.plugin import CascadeMethod, TrainContext


def checked_threshold(context: TrainContext) -> float:
    """Return the threshold, and warn as a cascade does if the prior alone meets it."""
    asked = context.goal.confidence
    threshold = CascadeMethod.default_confidence if asked is None else asked
    CascadeMethod().check_threshold(context, threshold)
    return threshold


def out_of_reach(median_confidence: float, threshold: float | None) -> str | None:
    """Say so, if most training cases end below the threshold."""
    if threshold is None or median_confidence >= threshold:
        return None
    return (
        f"At least half of the training cases end below a confidence of {threshold:g}. "
        "Lower it, or offer more informative features."
    )
