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
    """Unseen categories, unexpected blanks and drift, gathered so that a call warns once.

    ``unordered`` counts, by feature, the cases that wanted a test which their records lack.
    """

    def __init__(self, trained: FittedModel) -> None:
        self._trained = trained
        self.unordered: Counter[str] = Counter()
        self._unseen: list[str] = []
        self._stopped: Counter[str] = Counter()

    def add(self, coders: Mapping[int, Coder], stopped: Mapping[int, int]) -> None:
        """Note what some coders met, and by feature, how many cases a blank stopped."""
        unseen = {f"{text!r} in {each.name!r}" for each in coders.values() for text in each.unseen}
        self._unseen = sorted(unseen.union(self._unseen))[: _MOST_NAMED + 1]
        self._stopped.update({coders[j].name: count for j, count in stopped.items()})

    @cached_property
    def drift(self) -> Drift:
        return Drift(self._trained.columns, self._trained.histograms or ())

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
        if count := self._stopped.total():
            sentences.append(
                f"{count:,} {'case' if count == 1 else 'cases'} got the reason 'unavailable', "
                f"for lack of {listing(self._stopped)}, which training never saw blank. Fill in "
                "those values, or fit again on cases that have such blanks."
            )
        if self.unordered.total():
            sentences.append(
                f"Some cases would have bought {listing(+self.unordered)}, which was not ordered "
                "for them. They were decided without it, so the model's estimates do not hold for "
                "them. Buy it from a source or in a study."
            )
        if "drift" in vars(self) and (findings := self.drift.findings()):
            sentences.append(in_words(findings))
        return sentences
