"""An optional ability that several kinds of part share."""

from typing import Protocol, runtime_checkable


@runtime_checkable
class Describable(Protocol):
    """A predictor or a stopper with words of its own. A stopper's finish "A case stops when"."""

    def describe(self) -> str: ...
