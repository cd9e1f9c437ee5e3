"""Appending decisions to a log, which other processes may be appending to as well."""

import datetime
import errno
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from costfa._base.atomic import expanded
from costfa._data.cells import as_text
from costfa._io.opening import FilePath, path_name
from costfa._records.log import FORMAT

_ENCODER = json.JSONEncoder(default=as_text)


class DecisionLog:
    """Appends a line of JSON for each decision. Only its owner may read a new file.

    Its first line in each file also names the model's features. Whatever fails raises OSError.
    """

    def __init__(self, path: FilePath, fingerprint: str | None, features: Sequence[str]) -> None:
        self._path, self._fingerprint = expanded(path_name(path)), fingerprint
        self._features = list(features)
        self._left_at: tuple[int, int] | None = None  # The file and its size after the last write.
        self._open().close()

    def add(self, records: Iterable[Mapping[str, Any]]) -> None:
        """Write some decisions in one call, so that no other writer's come between them."""
        start = {"model": self._fingerprint, "format": FORMAT}
        lines = [{"time": _now(), **start, **record} for record in records]
        with self._open() as file:  # Opened each time, so that the file can be rotated.
            status = os.fstat(file.fileno())
            if self._left_at is None or self._left_at[0] != status.st_ino or not status.st_size:
                lines[0]["features"] = self._features
            text = "".join(_ENCODER.encode(line) + "\n" for line in lines).encode()
            if self._left_at != (status.st_ino, status.st_size) and self._is_torn(status.st_size):
                text = b"\n" + text
            if file.write(text) != len(text):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        self._left_at = status.st_ino, status.st_size + len(text)

    def _open(self) -> Any:
        return open(self._path, "ab", 0, opener=lambda path, flags: os.open(path, flags, 0o600))

    def _is_torn(self, size: int) -> bool:
        """Say whether the last line lacks its end."""
        if not size:
            return False
        with self._path.open("rb", 0) as file:
            file.seek(size - 1)
            return file.read(1) not in (b"\n", b"")


def _now() -> str:
    """A batch's lines have times of their own, so that a model can be fitted on its first part."""
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="microseconds")


def orders_record(rounds: Sequence[Sequence[str]]) -> dict[str, Any]:
    """Return a line's ``orders``, and the same items by round."""
    orders = dict.fromkeys(item for items in rounds for item in items)
    return {"orders": list(orders), "rounds": rounds}


def audit_record(
    chance: float, policy: Mapping[str, Any] | None = None, bought: Sequence[str] = ()
) -> dict[str, Any]:
    """Return a line's ``audit``. For a drawn case, ``policy`` is the decision before the audit."""
    if policy is None:
        return {"chance": chance, "drawn": False}
    kept = {key: policy[key] for key in ("label", "reason", "cost", "proba", "rounds")}
    return {"chance": chance, "drawn": True, "policy": kept, "bought": list(bought)}
