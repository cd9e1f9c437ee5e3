"""Every setting of the estimators, with all that the rest of costfa needs to know about it.

Config keys, flags, sweeps, ``with_goal``, the goal in ``summary()``, the names in a method's
``honours``, and what a study or a model file stores all follow from :class:`Settings`.
"""

# ruff: noqa: RUF009 - the calls in the class return dataclass fields

import dataclasses
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, Literal

from costfa._base import validation
from costfa._base.validation import amount, count, share
from costfa._settings import flag_text


@dataclasses.dataclass(frozen=True)
class Setting:
    """What is known about one setting.

    Attributes
    ----------
    metavar, help : str
        For its flag.
    role : {"argument", "part", "goal", "certified"}
        "certified" is a goal that comes with a certificate. A method must support the goals and
        parts that it is given.
    check : function of the value and the name, optional
        Checks what needs no data, and returns the value in its standard type.
    parse : function of the flag's text and name
    by_class : bool
        Whether it is a dict by class. Its flag can then be repeated.
    rivals : tuple of str
        The goals that it cannot be given with. Naming a pair on one side is enough.
    needs : tuple of str
        It must be given with one of these goals. "certified" stands for any certified goal.
    swept : str, optional
        If ``compare`` can try several values, what its plots call the setting.
    in_selector : bool
        Whether ``CostAwareSelector`` has it too.
    """

    metavar: str
    help: str
    role: Literal["argument", "part", "goal", "certified"] = "argument"
    default: Any = None
    check: Callable[[Any, str], Any] | None = None
    parse: Callable[[str, str], Any] = flag_text.number
    by_class: bool = False
    rivals: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    swept: str | None = None
    in_selector: bool = False


def _field(metavar: str, help: str, **details: Any) -> Any:
    setting = Setting(metavar, help, **details)
    return dataclasses.field(default=setting.default, metadata={"setting": setting})


_part = partial(_field, "NAME", role="part", parse=flag_text.part)
_goal = partial(_field, role="goal")
_certified = partial(
    _field,
    role="certified",
    check=share,
    rivals=("confidence", "budget", "max_alert_rate", "objective"),
)
_certified_by_class = partial(
    _certified,
    "CLASS=P",
    by_class=True,
    check=validation.shares_by_class,
    parse=flag_text.numbers_by_class,
)
_shared = partial(_field, in_selector=True)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """The parameters of ``CostAwareClassifier``, checked as far as they can be without data."""

    prices: Any = _shared(
        "FILE", "The price list: feature,cost. Without it, all cost 1.", parse=flag_text.path
    )
    schema: Any = _shared(
        "TABLE", "The whole schema, as inline TOML or JSON.", parse=flag_text.inline
    )
    reference: Any = _field(
        "COL",
        "The column of a model's answers, to keep for less. It stands in for --target.",
        check=validation.reference,
        parse=flag_text.word,
    )

    method: Any = _part(
        'How to train. Any part takes options as \'{name="cfa", combine="vote"}\'.',
        default="auto",
        swept="Method",
    )
    learner: Any = _part("The model at each stage.", swept="Learner", in_selector=True)
    selector: Any = _part("Which training cases get the next feature.")
    orderer: Any = _part(
        "The order of buying; or features, as a,b,c.",
        parse=flag_text.part_or_list,
        in_selector=True,
    )
    calibrator: Any = _part("What calibrates the probabilities.")
    cost_model: Any = _part("How purchases are priced.", in_selector=True)
    stop_rule: Any = _part("Which new cases stop at a stage.")

    confidence: float | None = _goal(
        "P",
        "Stop once the label has this probability.",
        check=share,
        rivals=("error_cost", "budget", "refer_cost", "objective"),
        swept="Confidence threshold",
    )
    error_cost: Any = _goal(
        "COST",
        "What a mistake costs: 500, sick=500,well=20, or fraud=COL,fine=5.",
        parse=flag_text.costs,
        swept="Cost of a mistake",
        in_selector=True,
    )
    budget: float | None = _goal(
        "PRICE",
        "The mean price per new case to aim for.",
        check=amount,
        swept="Budget per new case",
        in_selector=True,
    )
    max_alert_rate: Mapping[Any, float] | None = _goal(
        "CLASS=P",
        "Find the most of a class, giving its label to at most this share of cases.",
        by_class=True,
        check=validation.alert_rate,
        parse=flag_text.numbers_by_class,
        rivals=("confidence", "refer_cost", "objective"),
    )
    min_accuracy: float | None = _certified(
        "P", "An accuracy to certify.", swept="Accuracy to certify"
    )
    min_recall: Mapping[Any, float] | None = _certified_by_class("A class's recall to certify.")
    min_precision: Mapping[Any, float] | None = _certified_by_class(
        "A label's precision to certify."
    )
    min_agreement: float | Mapping[Any, float] | None = _certified(
        "[ANSWER=]P",
        "The agreement with --reference to certify, for each of its answers or for some.",
        by_class=True,
        check=validation.share_or_shares,
        parse=flag_text.number_or_numbers,
    )
    refer_cost: float | None = _goal(
        "PRICE",
        "The price at which a person decides a doubtful case.",
        check=partial(amount, finite=True),
        needs=("error_cost", "certified"),
    )
    objective: str = _goal(
        "WHAT",
        "What to buy for: label, or probability.",
        default="label",
        check=partial(validation.choice, choices=("label", "probability")),
        parse=flag_text.word,
        rivals=("error_cost", "refer_cost"),
    )
    risk: float = _field(
        "P", "The chance allowed that a certificate is wrong.", default=0.05, check=validation.risk
    )

    max_cost: float | None = _shared("PRICE", "A hard limit on a new case's price.", check=amount)
    max_rounds: int | None = _shared(
        "N", "A hard limit on a new case's waits.", check=count, parse=flag_text.whole_number
    )
    max_wait: float | None = _shared(
        "TIME", "A hard limit on a new case's time, by the price list's wait.", check=amount
    )
    train_budget: float | None = _shared(
        "PRICE", "A hard limit on the training bill.", check=amount
    )
    random_state: Any = _shared(
        "N", "The seed.", default=0, check=validation.seed, parse=flag_text.whole_number
    )
    n_jobs: int | None = _shared(
        "N", "Cores to use; -1 is all.", check=validation.cores, parse=flag_text.whole_number
    )

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> "Settings":
        """Check some parameters. One that is absent or None takes its default."""
        values = {}
        for name, value in given.items():
            if value is not None:
                check = SETTINGS[name].check
                values[name] = value if check is None else check(value, name)
        return cls(**values)


SETTINGS: dict[str, Setting] = {
    field.name: field.metadata["setting"] for field in dataclasses.fields(Settings)
}
DEFAULTS = {name: setting.default for name, setting in SETTINGS.items()}
GOALS = tuple(name for name, each in SETTINGS.items() if each.role in ("goal", "certified"))
CERTIFIED = tuple(name for name, each in SETTINGS.items() if each.role == "certified")


def spelt_out(names: Collection[str]) -> list[str]:
    """Replace the word "certified" among some names with the name of each certified goal."""
    others = [name for name in names if name != "certified"]
    return [*others, *CERTIFIED] if "certified" in names else others


def flag_name(name: str) -> str:
    """Return a setting's flag."""
    return "--" + name.replace("_", "-")
