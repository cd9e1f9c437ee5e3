"""How the manifest of an older model file is brought up to date.

The function under a version changes that version's manifest, in place, into the next one's. It runs
on the JSON, before any part is restored. A part's own state is migrated by the part.
"""

from collections.abc import Iterator
from typing import Any

from costfa._compose.abilities import Versioned
from costfa._compose.registry import registry

FORMAT = "costfa-model"
FORMAT_VERSION = 3
"""Covers the manifest, and the states of Model, Cascade and SubsetPolicy, which plugins embed."""


def state_version(kind: str, name: str) -> int:
    """Return the version of the state that an installed part saves."""
    factory = registry().find(kind, name).load()
    return int(factory.state_version) if isinstance(factory, Versioned) else 1


def migrate(manifest: dict[str, Any]) -> None:
    """Change a manifest of any version into one of today's."""
    for version in range(manifest["format_version"], FORMAT_VERSION):
        _MIGRATIONS[version](manifest)


def _from_1(manifest: dict[str, Any]) -> None:
    # These models read a panel as a discount, and an unseen category as a value of its own.
    manifest["by_item"] = False
    manifest.setdefault("unseen_is_blank", False)
    for feature in manifest["features"]:
        feature.setdefault("declared", False)
    for cascade in _states_with({"stages", "stopper", "trained_for"}, manifest["policy"]):
        cascade.setdefault("has_goal", True)


def _from_2(manifest: dict[str, Any]) -> None:
    manifest["weighs_rare_classes"] = False
    manifest["is_in_row_order"] = True
    manifest.update(unclear=[], correction=None, ranges={})
    manifest["sampling"] = None
    manifest["digest"] = None
    manifest.update(terms=None, shared=None)
    manifest.update(reference=None, period=None)
    # In version 2 these keys were optional.
    manifest.setdefault("amounts", {})
    for key in ("recorded", "histograms", "first_prices", "lapse"):
        manifest.setdefault(key, None)
    for histogram in _states_with({"edges", "usual", "most"}, manifest["histograms"]):
        histogram["likeness"] = 1.0
    for subset in _states_with({"models", "chosen", "ending"}, manifest["policy"]):
        subset.setdefault("weights", None)
        subset.setdefault("groups", None)


def _states_with(keys: set[str], node: Any) -> Iterator[dict[str, Any]]:
    """Find the core's states by their keys, since a plugin may keep one anywhere in its own."""
    if isinstance(node, dict):
        if keys <= node.keys():
            yield node
        node = list(node.values())
    if isinstance(node, list):
        for each in node:
            yield from _states_with(keys, each)


_MIGRATIONS = {1: _from_1, 2: _from_2}
