"""What the service counts for Prometheus, and the log of its decisions."""

import datetime
import json
import os
from collections import defaultdict, deque
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from costfa._runtime.decisions import Decision
from costfa._runtime.drift import Drift
from costfa._runtime.fitted_model import FittedModel

_WINDOW = 500
"""The latest decisions that are checked for drift. More are surer, and slower to show a change."""
_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class Metrics:
    """One process's counts. A case is counted when it is decided, with all that it bought."""

    def __init__(self, trained: FittedModel, fingerprint: str) -> None:
        self._trained, self._latest = trained, deque[Mapping[int, float]](maxlen=_WINDOW)
        self._registry = CollectorRegistry()
        own: dict[str, Any] = {"namespace": "costfa", "registry": self._registry}
        Gauge("model_info", "The model.", ["fingerprint"], **own).labels(fingerprint).set(1)
        self._decisions = Counter("decisions", "Cases decided.", ["label", "reason"], **own)
        self._spending = Counter("spending", "The bills of decided cases.", **own)
        self._orders = Counter("orders", "Items that decided cases bought.", ["item"], **own)
        self._referrals = Counter("referrals", "Cases referred.", **own)
        self._drift = Gauge("drift", "1 if the latest values have drifted.", ["feature"], **own)
        self.latency = Histogram(
            "step_seconds", "Time to answer /step.", ["status"], buckets=_SECONDS, **own
        )

    def count(self, decision: Decision, items: list[str], values: Mapping[int, float]) -> None:
        """Count a decided case."""
        self._decisions.labels(str(decision.label), decision.reason).inc()
        self._spending.inc(decision.cost)
        self._referrals.inc(decision.referred)
        for item in items:
            self._orders.labels(item).inc()
        self._latest.append(values)

    def text(self) -> bytes:
        """Return every metric, in Prometheus's text format."""
        if (histograms := self._trained.histograms) is not None:
            drift = Drift(self._trained.columns, histograms, self._trained.sampling.group_size)
            rows, values = defaultdict(list), defaultdict(list)
            for row, case in enumerate(self._latest):
                for j, value in case.items():
                    rows[j].append(row)
                    values[j].append(value)
            known = {j: (np.array(rows[j]), np.array(values[j])) for j in rows}
            drift.add(np.ones(len(self._latest)), None, known)
            drifted = drift.findings()
            for name in self._trained.names:
                self._drift.labels(name).set(name in drifted)
        return generate_latest(self._registry)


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
