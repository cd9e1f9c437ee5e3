"""Registering commands whose flags come in shared groups."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from typer import Typer

from costfa._base.atomic import expanded


def add_commands(app: Typer, *commands: Callable[..., None]) -> None:
    """Register some commands, in the order in which the help lists them."""
    for command in commands:
        app.command()(_with_groups(command))


def _with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each parameter that is a group of flags with the parameters of the group's class.

    A group is a dataclass, or a class that states its ``__signature__``.
    It also expands ``~`` in paths, which no shell does in ``--out=~/model``, nor Windows anywhere.
    """
    signature = inspect.signature(command)
    groups: dict[str, Any] = {}
    flags: list[inspect.Parameter] = []
    for name, parameter in signature.parameters.items():
        kind = parameter.annotation
        if dataclasses.is_dataclass(kind) or hasattr(kind, "__signature__"):
            groups[name] = kind
            flags += inspect.signature(groups[name]).parameters.values()
        else:
            flags.append(parameter)

    @functools.wraps(command)
    def run(**given: Any) -> None:
        given |= {name: expanded(each) for name, each in given.items() if isinstance(each, Path)}
        for name, group in groups.items():
            own = {key: given.pop(key) for key in inspect.signature(group).parameters}
            given[name] = group(**own)
        command(**given)

    flags = [flag.replace(kind=inspect.Parameter.KEYWORD_ONLY) for flag in flags]
    run.__signature__ = signature.replace(parameters=flags)  # type: ignore[attr-defined]
    run.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return run
