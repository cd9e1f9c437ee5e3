"""What the service counts for Prometheus."""

from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Any

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from costfa._contracts.cases import REASONS
from costfa._runtime.decisions import Decision
from costfa._runtime.drift import Drift
from costfa._runtime.fitted_model import FittedModel

_WINDOW = 500
"""The latest decisions that are checked for drift. More are surer, and slower to show a change."""
_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)
_STATUSES = (200, 400, 413, 422, 503)
_AGAIN = " A case that is sent again counts again."


class Metrics:
    """One process's counts. It remembers no case, so it counts answers. Each series starts at 0."""

    def __init__(self, trained: FittedModel, fingerprint: str) -> None:
        self._trained, self._latest = trained, deque[Mapping[int, float]](maxlen=_WINDOW)
        self._registry = CollectorRegistry()
        own: dict[str, Any] = {"namespace": "costfa", "registry": self._registry}
        Gauge("model_info", "The model.", ["fingerprint"], **own).labels(fingerprint).set(1)
        self._decisions = Counter(
            "decisions", "Answers with a decision." + _AGAIN, ["label", "reason"], **own
        )
        self._spending = Counter("spending", "The bills in those answers." + _AGAIN, **own)
        self.audit_spending = Counter(
            "audit_spending", "The part that audits added." + _AGAIN, **own
        )
        self._orders = Counter("orders", "The items on those bills." + _AGAIN, ["item"], **own)
        self._referrals = Counter("referrals", "Answers that refer a case." + _AGAIN, **own)
        self._drift = Gauge("drift", "1 if the latest values have drifted.", ["feature"], **own)
        self.latency = Histogram(
            "step_seconds", "Time to answer /step.", ["status"], buckets=_SECONDS, **own
        )
        for label in trained.classes.tolist():
            for reason in (*REASONS, "deadline"):
                self._decisions.labels(str(label), reason)
        for item in trained.tariff.items:
            self._orders.labels(item.name)
        for status in _STATUSES:
            self.latency.labels(status)

    def count(self, decision: Decision, items: list[str], values: Mapping[int, float]) -> None:
        """Count an answer with a decision."""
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
