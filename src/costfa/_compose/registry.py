"""The parts that the installed plugins offer."""

import functools
import pkgutil
import sys
from collections.abc import Callable, Iterable
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import attrs
import pluggy

from costfa._base.libraries import install_advice
from costfa._base.messages import listing, nearest
from costfa._compose.hooks import Hooks, Part
from costfa._settings.settings import SETTINGS
from costfa.errors import PluginError, SettingError

KINDS = tuple(name for name, each in SETTINGS.items() if each.role == "part")


@attrs.frozen
class RegisteredPart:
    """A registered part, and the distribution that it came from."""

    kind: str
    part: Part
    distribution: str

    def load(self) -> Callable[..., Any]:
        """Return the part's factory, importing it if need be."""
        factory = self.part.factory
        try:
            return pkgutil.resolve_name(factory) if isinstance(factory, str) else factory
        except (Exception, SystemExit) as error:
            raise PluginError(
                f"The {self.kind} {self.part.name!r} failed to load with {type(error).__name__}: "
                f"{error}. Reinstall or upgrade {self.distribution}."
                + (f" {advice}" if (advice := install_advice(error)) else "")
            ) from error


class Registry:
    """Loads each plugin alone, so that a broken one never stops the rest."""

    def __init__(self, points: Iterable[EntryPoint]) -> None:
        self.entries: list[RegisteredPart] = []
        self.failures: dict[str, str] = {}  # why a plugin could not register all its parts
        for point in points:
            distribution = point.dist.name if point.dist else point.name
            try:
                self._load(point, distribution)
            except (Exception, SystemExit) as error:  # noqa: BLE001 (third-party code)
                plugin = f"{distribution} ({point.name} = {point.value})"
                self.failures[plugin] = f"{type(error).__name__}: {error}"

    def names(self, kind: str) -> list[str]:
        """Return the names of one kind of part."""
        return list(dict.fromkeys(e.part.name for e in self.entries if e.kind == kind))

    def find(self, kind: str, name: str) -> RegisteredPart:
        """Return the one part of that name."""
        found = [e for e in self.entries if (e.kind, e.part.name) == (kind, name)]
        if len(found) > 1:
            raise PluginError(
                f"The {kind} name {name!r} is registered by both "
                f"{listing(e.distribution for e in found)}. Uninstall one, or pass an object."
            )
        if not found:
            broken = listing(self.failures)
            raise SettingError(
                f"There is no {kind} {name!r}. {nearest(name, self.names(kind))}"
                + (f" The plugin {broken} failed to load: see `costfa plugins`." if broken else "")
            )
        return found[0]

    def name_of(self, kind: str, part: object) -> str | None:
        """Return the name under which an object's class is registered, if it is."""
        made_by = type(part)
        package = made_by.__module__.partition(".")[0]
        for entry in self.entries:
            factory = entry.part.factory
            if entry.kind != kind:
                continue
            if isinstance(factory, str):
                related = factory.startswith(package) and factory.endswith(made_by.__name__)
                factory = entry.load() if related else factory
            if factory is made_by:
                return entry.part.name
        return None

    def _load(self, point: EntryPoint, distribution: str) -> None:
        manager = pluggy.PluginManager("costfa")
        manager.add_hookspecs(Hooks)
        plugin = point.load()
        manager.register(plugin)
        hooks = [f"costfa_{kind}s" for kind in KINDS]
        entries = []
        for kind, hook in zip(KINDS, hooks, strict=True):
            for parts in getattr(manager.hook, hook)():
                for part in parts:
                    if not isinstance(part, Part):
                        raise PluginError(f"{hook} must return a list of costfa.plugin.Part.")
                    entries.append(RegisteredPart(kind, part, distribution))
        self.entries += entries
        try:
            manager.check_pending()
        except pluggy.PluginValidationError as error:
            name = next(h.name for h in manager.get_hookcallers(plugin) or () if not h.has_spec())
            raise PluginError(f"There is no hook {name!r}. {nearest(name, hooks)}") from error
        if not manager.get_hookcallers(plugin):
            raise PluginError("It has no hook. Mark each with @costfa.plugin.hookimpl.")


def registry() -> Registry:
    """Return the parts on the import path."""
    return _discover(tuple(sys.path))


@functools.lru_cache(maxsize=1)
def _discover(path: tuple[str, ...]) -> Registry:
    return Registry(entry_points(group="costfa"))
