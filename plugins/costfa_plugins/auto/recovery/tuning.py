"""The constants of the choice between the engines."""

import attrs

from costfa_plugins._tuning import Tuning


@attrs.frozen
class RecoveryTuning(Tuning):
    """The constants that comparing the engines under a new goal or new prices depends on."""

    fewest_to_replace: int = 100
    """Held-out cases: with fewer, the engines cannot be told apart."""
    z_to_replace: float = 1.5
    """Standard errors of the adaptive engine's lead: fewer follow noise."""
    least_use: float = 0.25
    """The share of its price that a value on file is worth: more leaves the plan sooner."""
