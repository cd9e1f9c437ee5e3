"""How the new cases differ from those of training: in their classes, and in their values."""

import attrs

from costfa._base.messages import listing
from costfa._runtime.decisions import Decisions
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.input_warnings import InputWarnings
from costfa._stats.differences import is_share_below, level_for
from costfa._stats.estimates import Proportion
from costfa._stats.outcomes import Outcomes

_NO_HISTOGRAMS = (
    "This model was saved by costfa 0.1, and has no summary of its training values, so drift was "
    "not checked. Fit it again to get one."
)
_FEWEST_FAR, _LEAST_FAR_SHARE = 3, 0.01
"""From so many, values outside training's range are drift. Fewer are only warned of."""


def changed_classes(trained: FittedModel, outcomes: Outcomes, n_training: float) -> list[str]:
    """Give both shares of each class that is absent, or whose share has clearly changed."""
    if not outcomes.is_labelled:
        return []
    level, sentences = level_for(2 * outcomes.n_classes), []
    for label, name in enumerate(trained.class_names):
        now = outcomes.share(outcomes.truth == label)
        before = Proportion(float(trained.prior[label]), n_training)
        has_changed = is_share_below(now, before, level) or is_share_below(before, now, level)
        if has_changed or now.value == 0:
            sentence = (
                f"The class {name!r} is {_percent(now.value)} of these cases, and was "
                f"{_percent(before.value)} of the training cases."
            )
            sentences.append((before.value, sentence))
    if outcomes.n_classes == 2 and sentences:  # One share gives the other.
        return [min(sentences)[1]]
    return [sentence for _, sentence in sentences]


def _percent(share: float) -> str:
    return f"{share:.2%}" if 0 < share < 0.01 else f"{share:.1%}"


@attrs.frozen
class ValueDrift:
    """What the check for drift found, by feature, and which features it could test.

    ``findings`` is None for a model that has no summary of its training values.
    """

    findings: dict[str, str] | None
    checked: list[str]
    unchecked: list[str]

    @classmethod
    def of(cls, trained: FittedModel, decisions: Decisions, noted: InputWarnings) -> "ValueDrift":
        """Read the result of a run of the policy."""
        if trained.histograms is None:
            return cls(None, [], list(trained.names))
        findings = noted.drift.findings()
        for name, far in decisions.out_of_range.items():
            share = far.sum() / decisions.bought[:, trained.position(name)].sum()
            if far.sum() >= _FEWEST_FAR and share >= _LEAST_FAR_SHARE:
                words = (
                    f"{name!r} is far outside training's range for {share:.0%} of the values seen"
                )
                findings.setdefault(name, words)
        checked = noted.drift.checked()
        return cls(findings, checked, [name for name in trained.names if name not in checked])

    @property
    def warnings(self) -> list[str]:
        """Why nothing could be checked, if so. The run itself warns of what was found."""
        return [_NO_HISTOGRAMS] if self.findings is None else []

    def scope(self, most: int) -> str:
        """Say which columns were checked, naming up to ``most`` of each kind."""
        if not self.checked:
            return "No column was checked for drift."
        text = (
            f"Drift was checked in the values that the policy read of {listing(self.checked, most)}"
        )
        text += "." if self.findings else ", and none was found."
        if self.unchecked:
            text += f" It read too few values to check {listing(self.unchecked, most)}."
        return text
