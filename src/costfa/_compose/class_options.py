"""Other libraries' options that refer to classes, which a learner knows only by their codes."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from costfa._base.messages import nearest
from costfa._data.cells import as_text
from costfa.errors import SettingError

_FLAGS = {"true": "1", "false": "0"}


@attrs.frozen
class Classes:
    """The names of all the classes, and of those that a stage's cases hold."""

    names: Sequence[str]
    present: Sequence[str]

    def find(self, option: str, label: object) -> str:
        """Return the class that a label equals."""
        found = self._matching(label)
        if found is None:
            raise SettingError(
                f"The learner's {option} names {label!r}, which is not a class. "
                + nearest(label, self.names)
            )
        return found

    def by_code(self, option: str, given: Mapping[Any, Any]) -> dict[int, Any]:
        """Key a dict by the stage's codes. A spare key is fine if every class has its own."""
        values = {self._matching(label): value for label, value in given.items()}
        if not values.keys() >= set(self.names):
            values = {self.find(option, label): value for label, value in given.items()}
        return {code: values[name] for code, name in enumerate(self.present) if name in values}

    def weights(self, option: str, given: Any) -> Any:
        """Return a ``class_weight`` with a weight for each of the stage's codes."""
        if not isinstance(given, Mapping):
            return given
        return dict.fromkeys(range(len(self.present)), 1.0) | self.by_code(option, given)

    def priors(self, given: Sequence[float]) -> Sequence[float]:
        """Return the priors of the stage's classes."""
        if len(given) != len(self.names) or len(self.present) == len(self.names):
            return given
        kept = [given[self.names.index(name)] for name in self.present]
        return [prior / sum(kept) for prior in kept]

    def scorer(self, given: Any) -> Any:
        """Return a scorer of ``make_scorer`` whose labels are the stage's codes."""
        arguments = dict(getattr(given, "_kwargs", {}))
        if arguments.get("pos_label") is None and arguments.get("labels") is None:
            return given
        if arguments.get("pos_label") is not None:
            # A stage without that class has nothing to score by, so any will do.
            codes = self.codes("scoring", [arguments["pos_label"]])
            arguments["pos_label"] = codes[0] if codes else 0
        if arguments.get("labels") is not None:
            arguments["labels"] = self.codes("scoring", arguments["labels"]) or None
        coded = copy.copy(given)
        coded._kwargs = arguments
        return coded

    def codes(self, option: str, labels: Sequence[Any]) -> list[int]:
        """Return the codes of those of some labels that the stage has."""
        names = [self.find(option, label) for label in labels]
        return [self.present.index(name) for name in names if name in self.present]

    def _matching(self, label: object) -> str | None:
        if as_text(label) in self.names:
            return as_text(label)
        return next((name for name in self.names if _plain(name) == _plain(label)), None)


def _plain(label: object) -> str:
    """As in Python, 1, 1.0 and True are one key. JSON may have made any of them text."""
    text = str(label).removesuffix(".0")
    return _FLAGS.get(text.lower(), text)
