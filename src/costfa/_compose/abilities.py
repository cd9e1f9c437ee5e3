"""Optional abilities of parts that the core tests for. A part has one by having its members."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

from costfa._base.state import Saved, State
from costfa._data.codebook import Column


@runtime_checkable
class Restorable(Protocol):
    """A part's factory that rebuilds what the part fitted, from a model file."""

    def restore(self, saved: Saved, /) -> object: ...


@runtime_checkable
class Versioned(Protocol):
    """A part's factory whose saved state has changed. Any other is at version 1."""

    state_version: int


@runtime_checkable
class Migrating(Protocol):
    """A part's factory with, for each older version, a function that gives the next one's state."""

    state_migrations: Mapping[int, Callable[[State], State]]


@runtime_checkable
class Adopting(Protocol):
    """A learner's factory that stands in for the classifiers of the library of its name."""

    def options_for(self, estimator: Any, /) -> dict[str, Any] | None: ...


@runtime_checkable
class Honouring(Protocol):
    """A method that names the goals and parts that it takes. Any other takes none."""

    honours: Collection[str]


@runtime_checkable
class ChecksOptions(Protocol):
    """A learner whose options refer to features or classes, and that checks them before buying.

    ``other_order`` is another order by which the user may have counted the features.
    """

    def check_options(
        self, columns: Sequence[Column], classes: Sequence[str], other_order: Sequence[str], /
    ) -> None: ...
