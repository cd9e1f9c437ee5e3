"""One error for all the values that cannot be read, so that one correction is enough."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from costfa._base.messages import listing
from costfa.errors import DataError

_MOST_LISTED = 60  # of one feature: a column with more holds no numbers at all


class UnreadableError(DataError):
    """Some values among numbers are no numbers.

    Attributes
    ----------
    first : str
        Where the first one is, why it cannot be read, and what to do about it.
    texts : mapping of str to sequence of str
        By feature, the distinct values. That first one comes first.
    """

    def __init__(self, first: str, texts: Mapping[str, Sequence[str]]) -> None:
        super().__init__(first, texts)
        self.first, self.texts = first, texts

    def __str__(self) -> str:
        (name, (_, *rest)), *others = self.texts.items()
        return f"{self.first} {others_in_words({name: rest, **dict(others)})}".strip()


def others_in_words(texts: Mapping[str, Sequence[str]]) -> str:
    """List further unreadable values by feature."""
    lists = [f"{listing(own, _MOST_LISTED)} in {name!r}" for name, own in texts.items() if own]
    return f"These cannot be read either: {'; '.join(lists)}." if lists else ""


class Refusals:
    """Gathers the unreadable values of several features."""

    def __init__(self, *errors: UnreadableError) -> None:
        self._errors = list(errors)

    @contextmanager
    def gathering(self) -> Iterator[None]:
        """Note what a block cannot read, and go on."""
        try:
            yield
        except UnreadableError as error:
            self._errors.append(error)

    def error(self) -> UnreadableError:
        """Return one error for all that was noted."""
        texts: dict[str, list[str]] = {}
        for error in self._errors:
            for name, own in error.texts.items():
                texts[name] = list(dict.fromkeys([*texts.get(name, ()), *own]))
        return UnreadableError(self._errors[0].first, texts)

    def raise_if_any(self) -> None:
        """Raise that error, if anything was noted."""
        if self._errors:
            raise self.error()
