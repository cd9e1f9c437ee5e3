"""The warning about new cases whose values a model could not use."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property

from costfa._base.messages import listing, warn
from costfa._data.codebook import Coder
from costfa._runtime.drift import Drift, in_words
from costfa._runtime.fitted_model import FittedModel

_MOST_NAMED = 5


class InputWarnings:
    """Unseen categories, unexpected blanks, far values and drift, for one warning a call.

    ``unordered`` counts, by feature, the cases that wanted a test which their records lack.
    """

    def __init__(self, trained: FittedModel) -> None:
        self._trained = trained
        self.unordered: Counter[str] = Counter()
        self._unseen: list[str] = []
        self._stopped: Counter[str] = Counter()
        self._far: dict[int, tuple[str, float]] = {}
        self._far_counts: Counter[int] = Counter()

    def add(self, coders: Mapping[int, Coder], stopped: Mapping[int, int]) -> None:
        """Note what some coders met, and by feature, how many cases a blank stopped."""
        unseen = {f"{text!r} in {each.name!r}" for each in coders.values() for text in each.unseen}
        self._unseen = sorted(unseen.union(self._unseen))[: _MOST_NAMED + 1]
        self._stopped.update({coders[j].name: count for j, count in stopped.items()})

    def add_far(self, feature: int, value: float, place: str = "", count: int = 1) -> None:
        """Note the first of ``count`` values that are far outside a feature's training range."""
        self._far.setdefault(feature, (place, value))
        self._far_counts[feature] += count

    def on_far_values(self) -> list[str]:
        """Return the sentence about such values, if there are any."""
        named = []
        for feature, (place, value) in self._far.items():
            words = self._trained.ranges[feature].words(self._trained.names[feature], value)
            others = self._far_counts[feature] - 1
            where = f"{place}, and {others:,} more" if others else place
            named.append(f"{words} ({where})" if where else words)
        if not named:
            return []
        rest = [self._trained.names[j] for j in self._far][_MOST_NAMED:]
        more = f"; and so for {listing(rest)}" if rest else ""
        return [
            f"Some values are far outside training's range: {'; '.join(named[:_MOST_NAMED])}{more}."
            " Check the unit, and give a blank for no value, before you rely on the answer."
        ]

    @cached_property
    def drift(self) -> Drift:
        trained = self._trained
        return Drift(trained.columns, trained.histograms or (), trained.sampling.group_size)

    def warn(self, origin: str) -> None:
        """Issue one warning, if anything was noted."""
        if sentences := self.sentences(origin):
            warn(" ".join(sentences))

    def sentences(self, origin: str) -> list[str]:
        """Return what there is to warn of."""
        sentences = []
        if self._unseen:
            more = " and more" if self._unseen[_MOST_NAMED:] else ""
            sentences.append(
                f"{origin} holds categories that training never met, which were read as missing: "
                f"{', '.join(self._unseen[:_MOST_NAMED])}{more}. Correct their spelling, or fit "
                "again on cases that have them."
            )
        stopped, reference = self._stopped.copy(), self._trained.reference
        if reference is not None and (count := stopped.pop(reference.name, 0)):
            sentences.append(
                f"{count:,} {'case' if count == 1 else 'cases'} got the reason 'unavailable', "
                f"since the reference's answer in {reference.name!r} was blank. The label is then "
                "the model's own guess. Ask the reference again."
            )
        if count := stopped.total():
            sentences.append(
                f"{count:,} {'case' if count == 1 else 'cases'} got the reason 'unavailable', "
                f"for lack of {listing(stopped)}, which training never saw blank. Fill in "
                "those values, or fit again on cases that have such blanks."
            )
        if self.unordered.total():
            sentences.append(
                f"Some cases would have bought {listing(+self.unordered)}, which was not ordered "
                "for them. They were decided without it, so the model's estimates do not hold for "
                "them. Buy it from a source or in a study."
            )
        sentences += self.on_far_values()
        if "drift" in vars(self) and (findings := self.drift.findings()):
            sentences.append(in_words(findings))
            if self._trained.reference is not None:
                sentences.append(
                    "No certificate or estimate of agreement with the reference covers such cases. "
                    "To measure it, evaluate them with the reference's answers. It needs no labels."
                )
        return sentences
