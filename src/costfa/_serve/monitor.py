"""The log of the service's decisions."""

import datetime
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any


class DecisionLog:
    """Appends a line of JSON for each decision. Only its owner may read a new file."""

    def __init__(self, path: Path, fingerprint: str) -> None:
        self._path, self._fingerprint = path, fingerprint
        self._append(b"")

    def add(self, record: Mapping[str, Any]) -> None:
        """Write a decision, or raise OSError."""
        now = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
        self._append(
            json.dumps({"time": now, "model": self._fingerprint, **record}).encode() + b"\n"
        )

    def _append(self, line: bytes) -> None:
        # Opened each time, so that the file can be rotated.
        with open(self._path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(line)
