"""The bodies that the service takes and gives."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

MOST_BYTES = 1_000_000
"""Of a request's body."""

Value = str | int | Annotated[float, Field(allow_inf_nan=False)] | bool | None

_OUT_OF_RANGE = "The values that are far outside training's range. It is absent if none is."
_WANTED = {
    "bought": "an object of features and their values: numbers, text, true, false or null",
    "on_file": "an object of features and their values: numbers, text, true, false or null",
    "unavailable": "a list of the names of features or panels",
    "ordered": "a list of the names of items, or of lists of those that were ordered together",
    "stop": "true or false",
    "id": "text or a whole number",
}


class Case(BaseModel):
    """All that is known of one case. No answer depends on an earlier request."""

    model_config = ConfigDict(extra="forbid", strict=True)

    bought: dict[str, Value] | None = Field(
        None, description="Null is a value that came back empty."
    )
    on_file: dict[str, Value] | None = Field(None, description="Values that cost nothing.")
    unavailable: list[str] | None = Field(None, description="Features or panels that are down.")
    ordered: list[str | list[str]] | None = Field(
        None,
        description="The items to bill. An inner list holds those of one round.",
    )
    stop: bool = Field(False, description="Decide now, from what is in hand.")
    id: str | int | None = Field(None, description="For the log, and for the draw of audits.")


class Decision(BaseModel):
    """The answer. `proba` is in the order of the model's classes."""

    label: Any
    confidence: float
    proba: list[float]
    cost: float
    wait: float
    reason: str
    referred: bool
    out_of_range: dict[str, float] | None = Field(None, description=_OUT_OF_RANGE)


class Need(BaseModel):
    """What to order next, and the best answer without it."""

    features: list[str]
    items: list[str]
    price: float
    wait: float
    so_far: Decision
    audit: bool = Field(description="Whether they are wanted only for a random audit.")
    out_of_range: dict[str, float] | None = Field(None, description=_OUT_OF_RANGE)


class Answer(BaseModel):
    """Either a need or a decision. `warnings` is there only if there are some."""

    need: Need | None = None
    decision: Decision | None = None
    warnings: list[str] | None = None


class Refusal(BaseModel):
    """The cause, and how to fix it."""

    detail: str
    unreadable: list[str] | None = Field(None, description="The names of any unreadable numbers.")


def fault_in(error: ValidationError) -> tuple[int, str]:
    """Return a status and a message for a body that is not a :class:`Case`."""
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return 400, f"The body is not valid JSON ({first['msg']}). Send an object such as {{}}."
    key, *inner = first["loc"] or [None]
    if key not in _WANTED:
        what = "The body is not a JSON object" if key is None else f"The body has the key {key!r}"
        return 422, f"{what}. Send an object with any of {', '.join(_WANTED)}."
    where = f" at {inner[0]!r}" if inner and key in ("bought", "on_file") else ""
    return 422, f"{key} cannot be read{where}. Give {_WANTED[str(key)]}."
