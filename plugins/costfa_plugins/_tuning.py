"""Constants that are saved with a model, so that retuning changes no stored model."""

from typing import Any, Self

import attrs

from costfa.plugin import Saved, State

_LARGEST = 1e4


@attrs.frozen
class Tuning:
    """Numbers and tuples of numbers, whose defaults are what new models are fitted with.

    To add a field, give stored models their value in ``migrations.py``.
    """

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        return attrs.asdict(self)

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        """Read the constants from a model file."""
        read: dict[str, Any] = {}
        for field in attrs.fields(cls):
            if isinstance(field.default, tuple):
                numbers = read[field.name] = tuple(saved.get(field.name, list))
                kind = type(field.default[0])
            else:
                kind = type(field.default)
                read[field.name] = saved.get(field.name, kind)
                numbers = (read[field.name],)
            valid = [isinstance(each, kind) and 0 <= each <= _LARGEST for each in numbers]
            saved.require(bool(valid) and all(valid), f"{field.name!r} is out of range")
        return cls(**read)
