"""The test rig for a part: synthetic cases, a spy source and a classifier."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Cells, Mask
from costfa._base.state import Chosen
from costfa._compose.parts import honoured_by, resolve
from costfa._data.table import Table
from costfa._estimators.classifier import CostAwareClassifier
from costfa._runtime.decisions import Decisions
from costfa._settings.settings import CERTIFIED
from costfa.errors import SettingError

PRICES: dict[str, dict[str, Any]] = {
    "age": {"cost": 0},
    "kind": {"cost": 0.1},
    "lab": {"cost": 3.3, "group": "blood", "discounted_cost": 1.3},
    "assay": {"cost": 4.7, "group": "blood", "discounted_cost": 2.7},
    "noise": {"cost": 0.2},
    "scan": {"cost": 9},
}
NAMES = tuple(PRICES)
GOALS = {"confidence": 0.8, "error_cost": 100, "budget": 10}


def require(holds: object, otherwise: str) -> None:
    """Fail the check unless a condition holds."""
    if not holds:
        raise AssertionError(otherwise)


def same(first: Any, second: Any) -> bool:
    """Say whether two arrays of numbers agree, but for rounding."""
    alike = np.shape(first) == np.shape(second)
    return alike and np.allclose(first, second, rtol=1e-7, atol=1e-10, equal_nan=True)


def require_alike(first: Decisions, second: Decisions, otherwise: str) -> None:
    """Fail the check unless two runs decided, and bought, the same."""
    require(np.array_equal(first.bought, second.bought), f"{otherwise}: the purchases differ.")
    require(same(first.proba, second.proba), f"{otherwise}: the probabilities differ.")
    for field in ("label", "reason", "cost"):
        alike = np.array_equal(getattr(first, field), getattr(second, field))
        require(alike, f"{otherwise}: the {field}s differ.")


def make_cases(n: int, seed: int) -> tuple[Table, Cells]:
    """Return cases of three classes, with a categorical feature and some empty values."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(n) % 3
    slopes = {"age": 0.7, "lab": 1.2, "assay": 1.5, "noise": 0, "scan": 3}
    columns: dict[str, Cells] = {k: rng.normal(size=n) + s * labels for k, s in slopes.items()}
    columns["kind"] = np.array(list("abcd"), object)[labels + rng.integers(2, size=n)]
    columns["lab"][::7] = np.nan
    table = Table({name: columns[name] for name in NAMES}, n)
    return table, np.array(["low", "mid", "high"])[labels]


def replaced(table: Table, where: Mask, *, by_blanks: bool = False) -> Table:
    """Return a table in which the marked values are far from what they were, or blank."""
    columns = {}
    for at, (name, cells) in enumerate(table.columns.items()):
        if cells.dtype == object:
            other: Any = None if by_blanks else "other"
        else:
            other = np.nan if by_blanks else 1000 - 50 * np.nan_to_num(cells)
        columns[name] = np.where(where[:, at], other, cells)
    return attrs.evolve(table, columns=columns)


class SpySource:
    """A source that counts what it is asked for, and may fail at one call."""

    def __init__(self, table: Table, fails_at: int | None = None) -> None:
        self._table, self._fails_at = table, fails_at
        self.calls: list[tuple[Cells, list[int]]] = []
        self.asked = np.zeros(table.shape, int)

    def __call__(self, cases: Cells, features: Sequence[str]) -> Table:
        if len(self.calls) == self._fails_at:
            self._fails_at = None
            raise ConnectionError("the lab is closed")
        columns = [NAMES.index(name) for name in features]
        self.calls.append((cases, columns))
        self.asked[cases[:, None], columns] += 1
        return Table({name: self._table[name][cases] for name in features}, len(cases))


@attrs.frozen(eq=False, slots=False)
class Rig:
    """A part, as it was resolved and as it was given, and the user's settings around it."""

    chosen: Chosen[Any]
    given: object
    overrides: Mapping[str, Any]

    @property
    def training(self) -> tuple[Table, Cells]:
        return make_cases(90, seed=0)

    @property
    def new(self) -> Table:
        return make_cases(24, seed=1)[0]

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The parameters of a classifier that uses the part."""
        kind = self.chosen.kind
        settings = self._settings_for(self.given if kind == "method" else "cfa")
        if kind == "stop_rule" and "method" not in self.overrides:
            try:
                CostAwareClassifier(**settings).fit(*self.training)
            except SettingError:  # It needs held-out evidence, which a cascade does not have.
                return self._settings_for("auto", goal="error_cost")
        return settings

    @cached_property
    def fitted(self) -> CostAwareClassifier:
        """That classifier, after a rehearsal on the training cases."""
        return self.classifier().fit(*self.training)

    def classifier(self, **changes: Any) -> CostAwareClassifier:
        """Return that classifier, unfitted."""
        return CostAwareClassifier(**self.settings | changes)

    def fit_live(self, lab: Any, resume: Any = None, **changes: Any) -> CostAwareClassifier:
        """Fit that classifier, buying whatever is not on file."""
        table, labels = self.training
        classifier = self.classifier(**{"train_budget": math.inf} | changes)
        return classifier.fit(self.on_file(table), labels, source=lab, resume=resume)

    @staticmethod
    def on_file(table: Table) -> Table:
        """Return the part of a table that is on file in a live run."""
        blank = np.ones(table.shape, bool)
        blank[::4, NAMES.index("kind")] = blank[::5, NAMES.index("assay")] = False
        return replaced(table, blank, by_blanks=True)

    def _settings_for(self, method: object, goal: str | None = None) -> dict[str, Any]:
        method = self.overrides.get("method", method)
        honours = honoured_by(resolve("method", method))
        settings: dict[str, Any] = {"prices": PRICES, "method": method}
        if "learner" in honours:
            settings["learner"] = "naive-bayes"
        goals = [name for name in GOALS if name in honours and goal in (None, name)]
        if goals and not self.overrides.keys() & {*GOALS, *CERTIFIED}:
            settings[goals[0]] = GOALS[goals[0]]
        return settings | dict(self.overrides) | {self.chosen.kind: self.given}
