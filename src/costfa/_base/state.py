"""How a fitted part hands its state to the model file, and gets it back."""

from collections.abc import Mapping, Sequence
from typing import Any, Generic, TypeAlias, TypeVar

import attrs
import numpy as np
from numpy.typing import NDArray

from costfa.errors import ModelFileError

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

State: TypeAlias = Mapping[str, Any]
"""What ``export()`` returns: None, bools, numbers, text, bytes, numeric arrays and
:class:`Fitted` parts, nested in lists and in dicts with text keys."""


@attrs.frozen
class Chosen(Generic[T_co]):
    """A part that is ready to use, with the name that it was found under.

    Attributes
    ----------
    kind : str
        ``"learner"``, ``"selector"`` and so on.
    name : str
        Its registered name, or its class's name if it is not registered.
    part : object
    registered : bool
    """

    kind: str
    name: str
    part: T_co
    registered: bool = True

    def made(self, result: Any) -> "Fitted[Any]":
        """Label what this part has fitted, so that the model file can find its way back."""
        return Fitted(self.kind, self.name, result, self.registered)


@attrs.frozen
class Fitted(Generic[T_co]):
    """What a part has fitted. It is saved by ``result.export()``, and the part restores it."""

    kind: str
    name: str
    result: T_co
    registered: bool = True


@attrs.frozen
class Saved:
    """State read from a model file. Take values through the methods, which check them.

    What a learner, calibrator, stop rule or method fits has ``export()``, and the part's class has
    a static ``restore(saved)``. Other parts are saved as their name and options. The class's
    ``state_version`` is 1 by default, and ``state_migrations`` maps a version to a function that
    returns the next version's state. A state without a migration reaches ``restore`` unchanged.

    Attributes
    ----------
    state : mapping
        What ``export()`` returned, with lists in place of tuples.
    version : int
        The part's ``state_version`` when it was saved, raised by each migration that it has had.
    n_features, n_classes : int
        Those of the whole model, for a policy to check its indices against.
    """

    state: State
    version: int = 1
    n_features: int = 0
    n_classes: int = 0

    def get(self, key: str, kind: type[T]) -> T:
        """Return a value of a given type."""
        value: Any = self.state.get(key)
        if kind is float and type(value) is int:
            value = float(value)
        self.require(isinstance(value, kind), f"{key!r} is not a {kind.__name__}")
        return value  # type: ignore[no-any-return]

    def has(self, key: str) -> bool:
        """Say whether a value that may be None is set."""
        self.require(key in self.state, f"{key!r} is missing")
        return self.state[key] is not None

    def optional(self, key: str, kind: type[T]) -> T | None:
        """Return a value of a given type, or None."""
        return self.get(key, kind) if self.has(key) else None

    def each(self, key: str) -> list["Saved"]:
        """Return a list of nested states."""
        items = self.get(key, list)
        self.require(all(isinstance(item, dict) for item in items), f"{key!r} is malformed")
        return [attrs.evolve(self, state=item) for item in items]

    def nested(self, key: str) -> "Saved":
        """Return a nested state."""
        return attrs.evolve(self, state=self.get(key, dict))

    def floats(self, key: str, shape: Sequence[int | None]) -> NDArray[Any]:
        """Return an array of floats of a given shape, in which None is any length."""
        return self._array(key, np.asarray(self.state.get(key)), "f", shape)

    def indices(
        self, key: str, shape: Sequence[int | None], below: int, least: int = 0
    ) -> NDArray[np.intp]:
        """Return an array of whole numbers, each at least ``least`` and less than ``below``."""
        array = np.asarray(self.state.get(key))
        array = self._array(key, array if array.size else array.astype(np.intp), "iu", shape)
        self.require(bool(((array >= least) & (array < below)).all()), f"{key!r} is out of range")
        return array.astype(np.intp)

    def mask(self, key: str, shape: Sequence[int | None]) -> NDArray[np.bool_]:
        """Return an array of bools of a given shape."""
        return self._array(key, np.asarray(self.state.get(key)), "b", shape)

    def require(self, holds: bool, otherwise: str) -> None:
        """Refuse the file unless a condition holds."""
        if not holds:
            raise ModelFileError(otherwise)

    def _array(
        self, key: str, array: NDArray[Any], kinds: str, shape: Sequence[int | None]
    ) -> NDArray[Any]:
        fits = array.ndim == len(shape) and all(
            wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
        )
        self.require(fits and array.dtype.kind in kinds, f"{key!r} has the wrong type or shape")
        return array
