"""Turning a name, a dict or an object into a part."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from costfa._base.messages import listing, nearest
from costfa._base.state import Chosen, Fitted
from costfa._buying.tariff import CostModel
from costfa._certify.policy_family import HasFamily
from costfa._compose.abilities import Adopting, Honouring, Restorable
from costfa._compose.options import build, options_of
from costfa._compose.registry import KINDS, registry
from costfa._contracts.learning import BaseLearner, Calibrator, WeightAware
from costfa._contracts.ordering import FeatureOrderer, ListedOrder
from costfa._contracts.policy import Method, Parts
from costfa._contracts.selecting import SubsetSelector
from costfa._contracts.stopping import StopRule
from costfa._data.table import column_name
from costfa._goals.combining import given_goals
from costfa._goals.error_costs import cost_columns
from costfa._settings.settings import CERTIFIED, Settings, spelt_out
from costfa.errors import ModelFileError, PluginError, SettingError

DEFAULT_COST_MODEL = "grouped"
KINDS_OF_CASE = "kinds"
"""In a method's ``honours``: it plans for rules and prices that differ by case."""
COST_COLUMN = "error_cost_column"
FITTING_KINDS = ("method", "learner", "calibrator", "stop_rule")

_PROTOCOLS: dict[str, tuple[type, str]] = {
    "method": (Method, "train"),
    "learner": (BaseLearner, "fit"),
    "selector": (SubsetSelector, "select"),
    "orderer": (FeatureOrderer, "order"),
    "calibrator": (Calibrator, "fit"),
    "cost_model": (CostModel, "price"),
    "stop_rule": (StopRule, "fit"),
}
METHOD_PARTS = tuple(kind for kind in KINDS if kind not in ("method", "cost_model"))


def resolve(kind: str, given: Any) -> Chosen[Any]:
    """Return the part that a setting stands for."""
    if kind not in _PROTOCOLS:
        raise SettingError(f"There is no kind of part {kind!r}. {nearest(kind, KINDS)}")
    given = _adopted(kind, given)
    if isinstance(given, str | Mapping):
        options = {"name": given} if isinstance(given, str) else dict(given)
        name = options.pop("name", None)
        if not isinstance(name, str):
            raise SettingError(
                f"{kind} as a dict needs a 'name', one of {listing(registry().names(kind))}."
            )
        part = build(registry().find(kind, name).load(), options, f"the {kind} {name!r}")
        if not isinstance(part, _PROTOCOLS[kind][0]):
            raise PluginError(f"The {kind} {name!r} has no method {_PROTOCOLS[kind][1]!r}.")
        return Chosen(kind, name, part)
    if isinstance(given, type):
        raise SettingError(f"{kind} is a class. Pass an instance: {given.__name__}().")
    if kind == "orderer" and (isinstance(given, list | tuple) or np.ndim(given) == 1):
        return Chosen(kind, "list", ListedOrder(tuple(map(column_name, np.array(given, object)))))
    registered = registry().name_of(kind, given)
    if kind == "learner" and registered is None and hasattr(given, "get_params"):
        from costfa._compose.sklearn_learner import SklearnLearner

        return Chosen(kind, type(given).__name__, SklearnLearner(given), registered=False)
    if not isinstance(given, _PROTOCOLS[kind][0]):
        raise SettingError(
            f"{kind} is {given!r}. Give a name such as {listing(registry().names(kind))}, a dict "
            f"of a name and options, or an object with a method {_PROTOCOLS[kind][1]!r}."
        )
    return Chosen(kind, registered or type(given).__name__, given, registered is not None)


def _adopted(kind: str, given: Any) -> Any:
    """Give another library's classifier to the learner that is registered under its name."""
    if kind != "learner" or not hasattr(given, "get_params") or isinstance(given, type):
        return given
    library = type(given).__module__.partition(".")[0]
    if library not in registry().names(kind):
        return given
    factory = registry().find(kind, library).load()
    options = factory.options_for(given) if isinstance(factory, Adopting) else None
    return given if options is None else {**options, "name": library}


def resolve_cost_model(settings: Mapping[str, Any]) -> Chosen[CostModel]:
    """Return the cost model among an estimator's parameters."""
    given = settings.get("cost_model")
    return resolve("cost_model", DEFAULT_COST_MODEL if given is None else given)


def chosen_parts(settings: Mapping[str, Any]) -> Parts:
    """Return the parts that an estimator's parameters name."""
    given = {kind: settings[kind] for kind in KINDS if settings.get(kind) is not None}
    return Parts({kind: resolve(kind, part) for kind, part in given.items()}, resolve)


def honoured_by(method: Chosen[Method]) -> frozenset[str]:
    """Return the goals and parts that a method takes into account."""
    return frozenset(spelt_out(method.part.honours if isinstance(method.part, Honouring) else ()))


def plans_by_kind(method: Chosen[Method]) -> bool:
    """Say whether a method's policy can be solved again for each kind of case."""
    return KINDS_OF_CASE in honoured_by(method)


def asked_of_method(settings: Mapping[str, Any]) -> list[str]:
    """Return the goals and parts that a method must support, by their names in its ``honours``."""
    names = list(given_goals(settings))
    if cost_columns(settings.get("error_cost")):
        names.append(COST_COLUMN)
    if settings.get("reference") is not None:
        names.insert(0, "reference")
    return names + [kind for kind in METHOD_PARTS if settings.get(kind) is not None]


def check_honoured(method: Chosen[Method], settings: Mapping[str, Any]) -> None:
    """Refuse a goal or a part that the method would ignore."""
    supported = honoured_by(method)
    refusal = f"The method {method.name!r} does not support"
    for name in asked_of_method(settings):
        if name in supported:
            continue
        if name == COST_COLUMN:
            raise SettingError(
                f"{refusal} an error_cost from a column. Give it as numbers, or choose another "
                "method."
            )
        takes = (
            listing(sorted(supported - {COST_COLUMN, KINDS_OF_CASE}))
            or "no goal or part (see its `honours`)"
        )
        raise SettingError(
            f"{refusal} {name!r}; it takes {takes}. Leave {name} out, or choose another method."
        )
    _check_reference(settings)
    if settings.get("max_alert_rate") is not None and settings.get("stop_rule") is not None:
        rule = resolve("stop_rule", settings["stop_rule"])
        if not isinstance(rule.part, HasFamily):
            raise SettingError(
                f"The stop rule {rule.name!r} does not support max_alert_rate. Leave stop_rule out."
            )
    if Settings.checked(settings).risk != Settings.risk and supported.isdisjoint(CERTIFIED):
        raise SettingError(
            f"{refusal} 'risk', since it certifies nothing. Leave risk out, or choose another "
            "method."
        )


def _check_reference(settings: Mapping[str, Any]) -> None:
    if settings.get("reference") is None:
        if settings.get("min_agreement") is not None:
            raise SettingError(
                "min_agreement needs a reference (--reference): the model to agree with. With "
                "labels, ask for min_recall or min_accuracy."
            )
        return
    asked = asked_of_method(settings)
    for name in ("refer_cost", "objective", "max_alert_rate", "stop_rule"):
        if name in asked:
            raise SettingError(f"A reference does not support {name!r}. Leave it out.")
    if "error_cost" in asked and not set(asked).isdisjoint(CERTIFIED):
        raise SettingError(
            "With a reference, error_cost and a certified goal each say how often to disagree. "
            "Leave out one of them."
        )


def check_uses_weights(method: Chosen[Method]) -> None:
    """Refuse ``sample_weight`` for a method that would ignore it."""
    if not (isinstance(method.part, WeightAware) and method.part.uses_weights):
        raise SettingError(
            f"The method {method.name!r} does not support sample_weight. Leave it out, or "
            "choose another method."
        )


def can_be_saved(part: Chosen[Any] | Fitted[Any]) -> bool:
    """Say whether a part is registered and, if it fits anything, can restore it."""
    if not part.registered or part.kind not in FITTING_KINDS:
        return part.registered
    return isinstance(registry().find(part.kind, part.name).load(), Restorable)


def storable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings as a model file or a study holds them. Each stores the prices apart."""
    stored = {name: value for name, value in settings.items() if name != "prices"}
    return stored | {kind: by_name(kind, stored[kind]) for kind in KINDS}


def by_name(kind: str, given: object) -> object:
    """Return a part's setting in a form that a model file can hold."""
    given = _adopted(kind, given)
    if given is None or isinstance(given, str | Mapping):
        return given
    chosen = resolve(kind, given)
    if isinstance(chosen.part, ListedOrder):
        return list(chosen.part.names)
    if not chosen.registered or (options := options_of(given)) is None:
        raise ModelFileError(
            f"The {kind} {chosen.name!r} was passed as an object that a model file cannot make "
            f"again, so this model works only in memory. Use a {kind} by its registered name "
            "(see `costfa plugins`), or register this one as a plugin."
        )
    return {"name": chosen.name, **options}
