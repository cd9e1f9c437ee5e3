"""Writing a fitted classifier to a model file."""

import os
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Cells
from costfa._base.atomic import expanded
from costfa._base.blame import Blame
from costfa._base.state import Fitted
from costfa._buying.records import Bill
from costfa._compose.parts import (
    DEFAULT_COST_MODEL,
    FITTING_KINDS,
    can_be_saved,
    chosen_parts,
    storable,
)
from costfa._compose.registry import KINDS, registry
from costfa._contracts.recorded import Recorded
from costfa._contracts.shuffle import Shuffle
from costfa._data.codebook import DeclaredColumn
from costfa._data.labels import label_fault
from costfa._estimators.classifier import CostAwareClassifier
from costfa._runtime.fitted_model import FittedModel
from costfa._storage.archive import Writer
from costfa._storage.migrations import FORMAT, FORMAT_VERSION, state_version
from costfa.errors import ModelFileError, SettingError


def save(classifier: CostAwareClassifier, path: str | os.PathLike[str]) -> None:
    """Write a fitted classifier to a model file, whole or not at all.

    Parameters
    ----------
    classifier : CostAwareClassifier
    path : str or path

    Raises
    ------
    ModelFileError
        If a part cannot export its state, such as a scikit-learn object passed as the learner.
    """
    if not isinstance(classifier, CostAwareClassifier):
        raise ModelFileError(
            f"save takes a CostAwareClassifier and then a path, not a {type(classifier).__name__}."
        )
    saver, trained, bill = _Saver(), classifier._fitted(), classifier.training_bill_
    if trained.is_in_row_order:
        trained = trained.shuffled(_new_shuffle(trained, bill))
    manifest = saver.manifest(trained, bill)
    try:
        checksum = saver.writer.write(manifest, path)
    except (OSError, ModelFileError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ModelFileError(f"Cannot write {path}: {reason}. Nothing was changed.") from error
    classifier._file = expanded(path).name, checksum


def _new_shuffle(trained: FittedModel, bill: Bill) -> Shuffle:
    """Return an order for an older model's cases. It has no seed, so that nobody can undo it."""
    n_cases = len(bill.bought)  # with those of weight 0, which the model's own arrays lack
    for each in trained.amounts.values():
        n_cases = len(each)
    if trained.recorded is not None:
        n_cases = len(trained.recorded.labels)
    return Shuffle(np.random.default_rng().permutation(n_cases))


def check_savable(settings: Mapping[str, Any]) -> None:
    """Refuse, before training, a part whose fitted state could not be saved."""
    parts = chosen_parts(settings)
    for kind in FITTING_KINDS:
        if (part := parts.given(kind)) and not can_be_saved(part):
            raise SettingError(
                f"The {kind} {part.name!r} works only in memory, so the model could not be saved. "
                "Choose one that is registered and has restore(saved)."
            )


class _Saver:
    def __init__(self) -> None:
        self.writer = Writer(self._pack_part)
        self._parts: dict[tuple[str, str], dict[str, Any]] = {}

    def manifest(self, trained: FittedModel, bill: Bill) -> dict[str, Any]:
        settings = storable(trained.settings)
        settings["schema"] = trained.schema.export() or None
        if trained.reference is not None:
            settings["reference"] = trained.reference.name
        if not isinstance(settings["random_state"], int | np.integer):
            settings["random_state"] = None
        if fault := label_fault(trained.classes):
            raise ModelFileError(f"Cannot save this model. {fault}")
        if settings["cost_model"] is None:
            self._require_part("cost_model", DEFAULT_COST_MODEL)
        for kind in KINDS:
            part = settings[kind]
            if isinstance(part, str | Mapping):
                self._require_part(kind, part if isinstance(part, str) else part["name"])
        content = {
            "features": [
                {
                    "name": c.name,
                    "categories": c.categories,
                    "declared": isinstance(c, DeclaredColumn),
                }
                for c in trained.columns
            ],
            "given_columns": trained.given_columns,
            "may_be_empty": trained.may_be_empty,
            "unseen_is_blank": trained.unseen_is_blank,
            "weighs_rare_classes": trained.weighs_rare_classes,
            "is_in_row_order": trained.is_in_row_order,
            "classes": trained.classes.tolist(),
            "class_type": trained.classes.dtype.str,
            "prior": trained.prior,
            "prices": trained.tariff.prices._export(),
            "by_item": trained.tariff.prices._by_item,
            "settings": settings,
            "bill": {
                "total": bill.total,
                "by_feature": np.array(list(bill.by_feature.values())),
                "bought": _sorted_rows(np.packbits(bill.bought, axis=1)),
            },
            "policy": trained.policy,
            "recorded": trained.recorded and _recorded_state(trained.recorded),
            "period": trained.period and trained.period.export(),
            "unclear": trained.unclear,
            "correction": trained.correction and trained.correction.export(),
            "amounts": dict(trained.amounts),
            "histograms": trained.histograms and [h and h.export() for h in trained.histograms],
            "ranges": {trained.names[j]: each.export() for j, each in trained.ranges.items()},
            "sampling": trained.sampling.export(),
            "digest": trained.digest and trained.digest.export(),
            "first_prices": trained.first_prices,
            "lapse": trained.lapse,
            "terms": trained.terms.export(),
            "shared": trained.shared and trained.shared.export(),
            "reference": trained.reference and trained.reference.export(),
        }
        try:
            packed = self.writer.pack(content)
        except TypeError as error:
            raise ModelFileError(
                f"Cannot save: {error}. Give labels and settings as numbers, text, lists or dicts."
            ) from error
        header = {"format": FORMAT, "format_version": FORMAT_VERSION, "costfa": version("costfa")}
        return {**header, "parts": list(self._parts.values()), **packed}

    def _require_part(self, kind: str, name: str) -> None:
        if (kind, name) not in self._parts:
            self._parts[kind, name] = {
                "kind": kind,
                "name": name,
                "distribution": registry().find(kind, name).distribution,
                "state_version": state_version(kind, name),
            }

    def _pack_part(self, fitted: Fitted[Any]) -> dict[str, Any]:
        refusal = f"The {fitted.kind} {fitted.name!r} works only in memory"
        if not fitted.registered:
            raise ModelFileError(f"{refusal}, since it is not registered. Use one that is.")
        if not can_be_saved(fitted) or not hasattr(fitted.result, "export"):
            raise ModelFileError(
                f"{refusal}: to be saved it needs restore(saved), and what it fits needs export()."
            )
        self._require_part(fitted.kind, fitted.name)
        with Blame(fitted):
            state = fitted.result.export()
        if not isinstance(state, Mapping):
            raise ModelFileError(f"{refusal}: export() gave a {type(state).__name__}. Give a dict.")
        try:
            return {"kind": fitted.kind, "name": fitted.name, "state": self.writer.pack(state)}
        except TypeError as error:
            raise ModelFileError(f"{refusal}: {error}. Export numbers and arrays.") from error


def _recorded_state(recorded: Recorded) -> dict[str, Any]:
    state = {"mask": np.packbits(recorded.mask, axis=1), "labels": recorded.labels.astype(np.int16)}
    if recorded.draw is None or recorded.by_audit is None:
        return state
    by_audit = np.packbits(recorded.by_audit, axis=1)
    return {**state, "by_audit": by_audit, **attrs.asdict(recorded.draw)}


def _sorted_rows(table: Cells) -> Cells:
    """Keep what was bought without saying for whom, since that can give a label away."""
    return table[np.lexsort(table.T)]
