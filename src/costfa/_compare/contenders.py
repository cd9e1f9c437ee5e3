"""What is compared: methods, each over a sweep of goals, and the three yardsticks."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count, product
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from costfa._base.messages import listing
from costfa._buying.exact_tariff import ExactTariff
from costfa._buying.tariff import Tariff
from costfa._compare.sought import SoughtClass
from costfa._compare.subset_yardstick import AllAllowed, FixedSubsets
from costfa._compose.config import read_config
from costfa._compose.parts import METHOD_PARTS, asked_of_method, honoured_by, resolve
from costfa._contracts.learning import BaseLearner
from costfa._estimators.classifier import CostAwareClassifier
from costfa._goals.combining import conflict, given_goals
from costfa._goals.error_costs import ErrorCosts
from costfa._settings.settings import CERTIFIED, DEFAULTS, GOALS, SETTINGS
from costfa.errors import SettingError

NOTHING, SUBSET, EVERYTHING = YARDSTICKS = "buy nothing", "best fixed subset", "buy everything"
SHARED = ("prices", "schema", "cost_model")
"""The settings without which costs cannot be compared, unless all have the same."""

_DEFAULT_METHODS = ("auto", "cfa")
# Default sweeps. More points give a smoother frontier, and each may take a fit on every fold.
_CONFIDENCES = (0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_N_BUDGETS, _N_ERROR_COSTS, _N_ERROR_COSTS_FROM_ONE_FIT = 12, 6, 16
_ERROR_COST_RANGE = (0.1, 300)  # in multiples of the full price


@attrs.frozen(eq=False)
class Contender:
    """An estimator's parameters without a goal, and the goals to try, by their names.

    ``fit_once`` says that ``with_goal`` gives what a fresh fit would. ``by_costs`` says that the
    comparison's error costs turn its probabilities into labels, at goals that do not decide them.
    ``sought`` is the class by which the comparison judges, if its goal names one.
    """

    name: str
    settings: Mapping[str, Any]
    goals: Mapping[str, Mapping[str, Any]] = attrs.field(factory=lambda: {"": {}})
    fit_once: bool = False
    by_costs: bool = False
    sought: SoughtClass | None = None

    @property
    def is_yardstick(self) -> bool:
        return self.name in YARDSTICKS

    def is_labelled_by_costs(self, setting: str) -> bool:
        """Return :attr:`by_costs`, unless the setting's own goal decides its labels."""
        deciding = {"error_cost", "max_alert_rate", *CERTIFIED}
        return self.by_costs and deciding.isdisjoint(self.goals[setting])


def read_methods(methods: Any) -> list[Contender]:
    """Read the ``methods`` parameter. Each has only its own settings so far."""
    methods = _DEFAULT_METHODS if methods is None else methods
    if isinstance(methods, Mapping) and "name" not in methods:
        found = [
            Contender(str(name), _read_method(each).settings) for name, each in methods.items()
        ]
    else:
        found = [_read_method(each) for each in _as_list(methods)]
    if not found:
        raise SettingError("methods is empty. Name at least one, or leave it out.")
    return found


def with_shared(found: Sequence[Contender], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Add to the comparison's settings those that a config file gives and all must share."""
    shared = dict(settings)
    for key, entry in product(SHARED, found):
        if shared.get(key) is None:
            shared[key] = entry.settings.get(key)
    return shared


def sweep(settings: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return the goals that the comparison's settings ask for."""
    given = given_goals(settings)
    certified = {name: _values(name, given.pop(name)) for name in CERTIFIED if name in given}
    goals = []
    for name in [name for name in given if SETTINGS[name].swept]:
        goals += [{name: value} for value in _values(name, given.pop(name))]
    certified = {name: values for name, values in certified.items() if values}
    if certified:
        goals += [dict(zip(certified, each, strict=True)) for each in product(*certified.values())]
    # What is left, such as refer_cost, joins each goal that it can go with, or else stands alone.
    for name, value in given.items():
        suited = [goal for goal in goals if conflict(goal | {name: value}) is None]
        for goal in suited:
            goal[name] = value
        if not suited:
            goals.append({name: value})
    return goals


def _values(name: str, given: Any) -> list[Any]:
    """Return the values of a setting to try in turn."""
    values = _as_list(given) if SETTINGS[name].swept else [given]
    if name == "error_cost" and values and np.ndim(values[0]) == 1:
        return [values]  # the rows of one matrix
    return values


def assign_goals(
    found: Sequence[Contender], settings: Mapping[str, Any], tariff: Tariff
) -> tuple[list[Contender], list[str]]:
    """Give each method the goals and parts that it supports, and say what it was not given."""
    asked, learners = sweep(settings), _as_list(settings.get("learner"))
    common = {k: v for k, v in settings.items() if k not in (*GOALS, *METHOD_PARTS)}
    parts = {kind: settings[kind] for kind in METHOD_PARTS if settings.get(kind) is not None}
    if not learners:
        parts.pop("learner", None)
    offered = dict.fromkeys([*parts, *(key for goal in asked for key in asked_of_method(goal))])
    contenders: list[Contender] = []
    notes, unused = [], set(parts)
    for entry in found:
        method = resolve("method", entry.settings["method"])
        supported = honoured_by(method)
        unused -= supported
        if left_out := [key for key in offered if key not in supported]:
            notes.append(
                f"{entry.name} does not support {', '.join(left_out)}, so it runs without."
            )
        fit_once = bool(getattr(method.part, "trains_for_every_goal", False))
        goals = [goal for goal in asked if supported.issuperset(asked_of_method(goal))]
        if not goals and given_goals(entry.settings):
            goals = [given_goals(entry.settings)]
        if not goals:
            goals = _default_sweep(supported, fit_once, tariff)
            if goals != [{}]:
                ends = f"from {goal_name(goals[0])} to {goal_name(goals[-1])}"
                notes.append(f"{entry.name} gets its default sweep, {ends}.")
        named = {goal_name(goal): goal for goal in goals}
        fit_once &= all(goal and goal.keys().isdisjoint(CERTIFIED) for goal in goals)
        own = {k: v for k, v in entry.settings.items() if k not in (*SHARED, *GOALS)}
        base = common | {kind: parts[kind] for kind in parts if kind in supported} | own
        variants = [(entry.name, base)]
        if "learner" in base and "learner" not in own:
            variants = _by_learner(entry.name, base, learners)
        for name, chosen in variants:
            contenders.append(Contender(_unique(name, contenders), chosen, named, fit_once))
    if unused:
        raise SettingError(
            f"None of the methods supports {listing(sorted(unused))}. Leave it out, or add a "
            "method that does."
        )
    return contenders, notes


def _by_learner(
    name: str, settings: dict[str, Any], learners: Sequence[Any]
) -> list[tuple[str, dict[str, Any]]]:
    """Return a method's name and settings with each learner."""
    if len(learners) == 1:
        return [(name, settings | {"learner": learners[0]})]
    return [
        (f"{name} ({resolve('learner', each).name})", settings | {"learner": each})
        for each in learners
    ]


def yardsticks(settings: Mapping[str, Any], learner: Any, tariff: ExactTariff) -> list[Contender]:
    """Return the simple policies that every method is held against. No hard limit binds them."""
    learner = "auto" if learner is None else learner
    base = {key: settings.get(key) for key in (*SHARED, "random_state")} | {"learner": learner}
    one_model, budgets = base | {"method": "single-all"}, _budgets(tariff)
    subsets = base | {"method": FixedSubsets(tuple(goal["budget"] for goal in budgets))}
    nothing, everything = one_model | {"max_cost": 0}, one_model
    if tariff.terms.has_rules:
        nothing, everything = (base | {"method": AllAllowed(buys)} for buys in (False, True))
    return [
        Contender(NOTHING, nothing),
        Contender(SUBSET, subsets, {goal_name(goal): goal for goal in budgets}, fit_once=True),
        Contender(EVERYTHING, everything),
    ]


def asked_goals(settings: Mapping[str, Any], methods: Sequence[Contender]) -> list[dict[str, Any]]:
    """Return the comparison's own goals, or else those that the methods came with."""
    own = (goal for each in methods for goal in (each.settings, *each.goals.values()))
    return sweep(settings) or [found for goal in own if (found := given_goals(goal))]


def scoring_costs(
    goals: Sequence[Mapping[str, Any]], classes: Sequence[str]
) -> tuple[ErrorCosts | None, float | None]:
    """Return the costs of errors and of a referral that score all settings; None for accuracy.

    There are such if the goals give just one ``error_cost``, and it is either in every goal,
    unequal, or given with a ``refer_cost``.
    """
    priced = [goal for goal in goals if "error_cost" in goal]
    given = [(ErrorCosts.parse(g["error_cost"], classes), g.get("refer_cost")) for g in priced]
    if not given or any(each != given[0] for each in given):
        return None, None
    costs, refer_cost = given[0]
    counts = len(given) == len(goals) or costs.is_unequal or refer_cost is not None
    return given[0] if counts else (None, None)


def goal_name(goal: Mapping[str, Any]) -> str:
    """Write a goal as in ``confidence=0.9``."""
    return " ".join(f"{key}={_written(value)}" for key, value in goal.items())


def _written(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_written(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple | np.ndarray):
        return "[" + ", ".join(map(_written, value)) + "]"
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _read_method(given: Any) -> Contender:
    if isinstance(given, CostAwareClassifier):
        own = {
            key: value
            for key, value in given.get_params(deep=False).items()
            if not (type(value) is type(DEFAULTS[key]) and value == DEFAULTS[key])
        }
        return Contender(resolve("method", given.method).name, own | {"method": given.method})
    is_config = isinstance(given, str) and given.lower().endswith(".toml")
    if is_config or isinstance(given, os.PathLike):
        own = read_config(given)
        return Contender(Path(given).stem, {"method": DEFAULTS["method"]} | own)
    name = resolve("method", given).name
    if isinstance(given, Mapping) and (options := {k: given[k] for k in given if k != "name"}):
        name += f" ({goal_name(options)})"
    return Contender(name, {"method": given})


def _as_list(given: Any) -> list[Any]:
    many = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    if many and not isinstance(given, BaseLearner):  # a scikit-learn ensemble can be iterated over
        return list(given)
    return [] if given is None else [given]


def _default_sweep(
    supported: frozenset[str], fit_once: bool, tariff: Tariff
) -> list[dict[str, Any]]:
    if "error_cost" in supported:
        n_points = _N_ERROR_COSTS_FROM_ONE_FIT if fit_once else _N_ERROR_COSTS
        costs = (tariff.full_price or 1) * np.geomspace(*_ERROR_COST_RANGE, n_points)
        return [{"error_cost": float(f"{cost:.2g}")} for cost in costs]
    if "confidence" in supported:
        return [{"confidence": confidence} for confidence in _CONFIDENCES]
    return _budgets(tariff) if "budget" in supported else [{}]


def _budgets(tariff: Tariff) -> list[dict[str, Any]]:
    """Spread budgets from the cheapest feature's price to short of the full price."""
    paid = tariff.list_prices[tariff.list_prices > 0]
    if len(paid) < 2:
        return [{"budget": tariff.full_price}]
    least = float(paid.min())
    steps = np.geomspace(least, max(least, tariff.full_price), _N_BUDGETS + 2)[1:-1]
    budgets = {least, *(max(least, float(f"{step:.2g}")) for step in steps)}
    if np.ptp(paid) == 0:  # only whole numbers of features can be bought
        budgets = {float(f"{round(budget / least) * least:.12g}") for budget in budgets}
    return [{"budget": budget} for budget in sorted(budgets)]


def _unique(name: str, others: Sequence[Contender]) -> str:
    taken = {*YARDSTICKS, *(each.name for each in others)}
    return next(n for n in chain([name], (f"{name} #{i}" for i in count(2))) if n not in taken)
