"""The hooks through which plugins register parts. They register, and do nothing else."""

from collections.abc import Callable, Iterable

import attrs
import pluggy

hookspec = pluggy.HookspecMarker("costfa")
hookimpl = pluggy.HookimplMarker("costfa")


@attrs.frozen
class Part:
    """One part that a plugin offers.

    A hook, marked with ``hookimpl``, returns a list of these. The options are checked against the
    factory's signature, and a ``ValueError`` from it becomes a ``SettingError``. A plugin that
    fails to load stops no other.

    Parameters
    ----------
    name : str
        What users call it, such as ``"naive-bayes"``.
    summary : str
        One line for ``costfa plugins``.
    factory : class, function or str
        Makes the part from its options, given as keywords. Text such as
        ``"my_package.module:Class"`` is imported only when the part is used.
    """

    name: str = attrs.field(validator=attrs.validators.instance_of(str))
    summary: str = attrs.field(validator=attrs.validators.instance_of(str))
    factory: Callable[..., object] | str


class Hooks:
    """One hook a protocol."""

    @hookspec
    def costfa_methods(self) -> Iterable[Part] | None:
        """Return ways to train a policy."""

    @hookspec
    def costfa_learners(self) -> Iterable[Part] | None:
        """Return base learners."""

    @hookspec
    def costfa_selectors(self) -> Iterable[Part] | None:
        """Return subset selectors."""

    @hookspec
    def costfa_orderers(self) -> Iterable[Part] | None:
        """Return feature orderers."""

    @hookspec
    def costfa_calibrators(self) -> Iterable[Part] | None:
        """Return calibrators."""

    @hookspec
    def costfa_cost_models(self) -> Iterable[Part] | None:
        """Return cost models."""

    @hookspec
    def costfa_stop_rules(self) -> Iterable[Part] | None:
        """Return stop rules."""
