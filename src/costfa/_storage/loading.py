"""Reading a model file, which may be old or damaged."""

import hashlib
import os
import re
from importlib.metadata import version
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Cells, Mask
from costfa._base.atomic import expanded
from costfa._base.blame import Blame
from costfa._base.limits import MAX_CLASSES
from costfa._base.state import Fitted, Saved
from costfa._buying.exact_tariff import ExactTariff
from costfa._buying.records import Bill
from costfa._compose.abilities import Migrating
from costfa._compose.registry import registry
from costfa._contracts.model import saved_prior
from costfa._contracts.policy import Policy
from costfa._contracts.recorded import Recorded
from costfa._data.codebook import Column, DeclaredColumn
from costfa._data.labels import LABEL_KINDS
from costfa._data.schema import Schema
from costfa._estimators.classifier import CostAwareClassifier
from costfa._estimators.preparation import make_tariff
from costfa._estimators.settings import snapshot
from costfa._prices.price_list import PriceList
from costfa._records.digest import Digest
from costfa._records.grouping import Sampling
from costfa._records.log_training import Period
from costfa._runtime.drift import Histogram
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.kinds import SharedGoal, TrainingTerms
from costfa._runtime.ranges import Range
from costfa._runtime.reference import Reference
from costfa._runtime.stepping import CaseRun
from costfa._stats.audits import AuditDraw
from costfa._stats.correction import Correction
from costfa._storage.archive import Reader
from costfa._storage.migrations import FORMAT, FORMAT_VERSION, migrate, state_version
from costfa.errors import ModelFileError, PluginError, SettingError

_MALFORMED = (ModelFileError, PluginError, LookupError, TypeError, ValueError, AttributeError)
_PART_FAILED = "The file is intact. Fix the part, or install the package version that saved it."


def load(path: str | os.PathLike[str], *, reference: Any = None) -> CostAwareClassifier:
    """Read a model file. Nothing in it is run.

    Parameters
    ----------
    path : str or path
    reference : classifier or function, optional
        For a model that was fitted with a reference, the object to call, since no file holds it.
        Without it, the reference's answer is asked for as any other value is.

    Returns
    -------
    CostAwareClassifier

    Raises
    ------
    ModelFileError
        If the file is damaged, or needs a plugin, a library or a newer costfa that is missing.
    """
    classifier = _read(path)
    if reference is None:
        return classifier
    trained = classifier._trained
    if trained.reference is None:
        raise SettingError(f"{path} was not fitted with a reference. Leave reference out.")
    classifier._trained = attrs.evolve(
        trained,
        settings={**trained.settings, "reference": reference},
        reference=trained.reference.calling(reference, trained.tariff),
    )
    return classifier.set_params(reference=reference)  # type: ignore[no-any-return]


def _read(path: str | os.PathLike[str]) -> CostAwareClassifier:
    upgrade = None
    try:
        with expanded(path).open("rb") as file:
            reader = Reader(file)
            if (missing := _missing_requirement(reader.manifest)) is None:
                reader.check_unaltered()
                upgrade = _later_release(reader.manifest)
                migrate(reader.manifest)
                classifier = _Loader(reader).classifier()
                file.seek(0)
                checksum = hashlib.file_digest(file, "sha256").hexdigest()
                classifier._file = expanded(path).name, checksum
                return classifier
    except OSError as error:
        raise ModelFileError(f"Cannot read the model file {path}: {error.strerror}.") from error
    except (*_MALFORMED, ArithmeticError, RecursionError) as error:
        fault = str(error).rstrip(".")
        if advice := upgrade or (isinstance(error, PluginError) and _PART_FAILED):
            raise ModelFileError(f"{path} cannot be opened: {fault}. {advice}") from error
        raise ModelFileError(
            f"{path} is damaged, or is not a costfa model: {fault}. Use a fresh copy, or fit again."
        ) from error
    raise ModelFileError(f"{path} {missing}")


def _later_release(manifest: Any) -> str | None:
    """Advise an upgrade, if the file's writer may have had settings that this release lacks."""
    theirs, ours = str(manifest["costfa"]), version("costfa")
    if _release(theirs) <= _release(ours):
        return None
    return f"It is from costfa {theirs}, and this is {ours}. Upgrade: install the newest costfa."


def _release(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]+", text)[:3]]


def _missing_requirement(manifest: Any) -> str | None:
    """Say what must be installed before the file can be opened, if anything."""
    if manifest["format"] != FORMAT:
        raise ModelFileError("its manifest is of another format")
    if manifest["format_version"] > FORMAT_VERSION:
        return (
            f"has format version {manifest['format_version']}, newer than the {FORMAT_VERSION} "
            "that this costfa reads. Upgrade: install the newest costfa."
        )
    for part in manifest["parts"]:
        kind, name, distribution = part["kind"], part["name"], part["distribution"]
        if name not in registry().names(kind):
            return (
                f"needs the {kind} {name!r}, which is not installed. Install or upgrade the "
                f"package {distribution!r}; `costfa plugins` lists what is here."
            )
        try:
            if part["state_version"] > state_version(kind, name):
                return f"needs a newer {kind} {name!r}. Install the newest {distribution!r}."
        except PluginError as error:
            return f"cannot be opened. {error}"
    return None


class _Loader:
    def __init__(self, reader: Reader) -> None:
        self._reader, manifest = reader, reader.manifest
        self._versions = {(p["kind"], p["name"]): p["state_version"] for p in manifest["parts"]}
        self._sizes = len(manifest["features"]), len(manifest["classes"])

    def classifier(self) -> CostAwareClassifier:
        n_features, n_classes = self._sizes
        state = self._reader.unpack(self._reader.manifest, self._unpack_part)
        saved = Saved(state, n_features=n_features, n_classes=n_classes)
        columns = tuple(map(_column, saved.each("features")))
        prices = PriceList._restore(saved.get("prices", dict))
        saved.require(list(prices) == [c.name for c in columns], "prices and features differ")
        classifier = CostAwareClassifier(prices, **saved.get("settings", dict))
        settings = classifier.get_params(deep=False)
        policy: Fitted[Policy] = saved.get("policy", Fitted)
        saved.require(isinstance(policy.result, Policy), "it holds no policy")
        wanted = policy.result.features
        saved.require(all(0 <= j < n_features for j in wanted), "the policy's features are unknown")
        by_item = saved.get("by_item", bool)
        tariff = make_tariff(
            PriceList._restore(saved.get("prices", dict), by_item=by_item), settings
        )
        amounts, first_prices = saved.nested("amounts"), None
        if saved.has("first_prices"):
            first_prices = saved.floats("first_prices", [n_features])
        trained = FittedModel(
            settings=snapshot(settings),
            columns=columns,
            unseen_is_blank=saved.get("unseen_is_blank", bool),
            weighs_rare_classes=saved.get("weighs_rare_classes", bool),
            is_in_row_order=saved.get("is_in_row_order", bool),
            given_columns=tuple(map(str, saved.get("given_columns", list))),
            schema=Schema.parse(settings["schema"]),
            tariff=tariff,
            terms=_terms(saved, tariff),
            shared=SharedGoal.restore(saved.nested("shared")) if saved.has("shared") else None,
            classes=_classes(saved),
            prior=saved_prior(saved),
            may_be_empty=saved.mask("may_be_empty", [n_features]),
            policy=policy,
            recorded=_recorded(saved.nested("recorded")) if saved.has("recorded") else None,
            period=Period.restore(saved.nested("period")) if saved.has("period") else None,
            unclear=tuple(saved.indices("unclear", [None], n_features).tolist()),
            correction=_correction(saved),
            amounts={name: amounts.floats(name, [None]) for name in amounts.state},
            histograms=_histograms(saved, columns) if saved.has("histograms") else None,
            ranges=_ranges(saved.nested("ranges"), columns),
            sampling=_sampling(saved),
            digest=Digest.restore(saved.nested("digest")) if saved.has("digest") else None,
            first_prices=first_prices,
            lapse=saved.optional("lapse", str),
            reference=_reference(saved, list(prices)),
        )
        saved.require(settings["method"] is not None, "it names no method")
        classifier._set_fitted(trained, _bill(saved.nested("bill"), trained.names))
        # Decide one case, so that an unusable model fails here and not at first use.
        trained.context()
        made_up: dict[str, object] = dict.fromkeys(trained.cost_columns, 0)
        made_up |= {
            c.name: next(iter(c.categories), None) if c.categories is not None else 0
            for c in trained.columns
        }
        if trained.reference is not None:
            del made_up[trained.reference.name]
        made_up |= zip(tariff.terms.columns, trained.commonest_kind, strict=True)
        CaseRun(trained, None, made_up, ())
        return classifier

    def _unpack_part(self, part: Any) -> Fitted[Any]:
        kind, name = part["kind"], part["name"]
        state = dict(self._reader.unpack(part["state"], self._unpack_part))
        factory: Any = registry().find(kind, name).load()
        with Blame(Fitted(kind, name, None)):
            saved = Saved(state, self._versions[kind, name], *self._sizes)
            return Fitted(kind, name, factory.restore(_migrated(saved, factory)))


def _migrated(saved: Saved, factory: object) -> Saved:
    """Take a part's state through each migration that the part has for it."""
    migrations = factory.state_migrations if isinstance(factory, Migrating) else {}
    while saved.version in migrations:
        state = migrations[saved.version](saved.state)
        saved = attrs.evolve(saved, state=state, version=saved.version + 1)
    return saved


def _terms(saved: Saved, tariff: ExactTariff) -> TrainingTerms:
    if not saved.has("terms"):
        return TrainingTerms()
    return TrainingTerms.restore(saved.nested("terms"), tariff)


def _correction(saved: Saved) -> Correction | None:
    return Correction.restore(saved.nested("correction")) if saved.has("correction") else None


def _reference(saved: Saved, names: list[str]) -> Reference | None:
    return Reference.restore(saved.nested("reference"), names) if saved.has("reference") else None


def _recorded(saved: Saved) -> Recorded:
    labels = saved.indices("labels", [None], saved.n_classes)
    mask = _unpacked(saved, "mask", saved.n_features)
    agree = len(mask) == len(labels) and bool(np.bincount(labels).all())
    saved.require(agree, "'recorded' does not match its labels")
    if "by_audit" not in saved.state:
        return Recorded(mask, labels)
    by_audit = _unpacked(saved, "by_audit", saved.n_features)
    draw = AuditDraw(saved.floats("chance", [len(mask)]), saved.mask("drawn", [len(mask)]))
    saved.require(len(by_audit) == len(mask), "'by_audit' does not match its labels")
    return Recorded(mask, labels, draw=draw, by_audit=by_audit)


def _histograms(saved: Saved, columns: tuple[Column, ...]) -> tuple[Histogram | None, ...]:
    return tuple(
        None if state is None else Histogram.restore(Saved(dict(state)), column)
        for state, column in zip(saved.get("histograms", list), columns, strict=True)
    )


def _ranges(saved: Saved, columns: tuple[Column, ...]) -> dict[int, Range]:
    named = ((j, column.name) for j, column in enumerate(columns))
    return {j: Range.restore(saved.nested(name)) for j, name in named if name in saved.state}


def _sampling(saved: Saved) -> Sampling:
    return Sampling.restore(saved.nested("sampling")) if saved.has("sampling") else Sampling()


def _unpacked(saved: Saved, key: str, width: int) -> Mask:
    packed = saved.get(key, np.ndarray)
    saved.require(packed.shape[1:] == (-(-width // 8),), f"{key!r} has the wrong shape")
    return np.unpackbits(packed, axis=1, count=width).view(bool)


def _classes(saved: Saved) -> Cells:
    labels, kind = saved.get("classes", list), np.dtype(saved.get("class_type", str))
    plain = all(isinstance(label, str | int | float) for label in labels)
    saved.require(plain and 2 <= len(labels) <= MAX_CLASSES, "its classes are not labels")
    saved.require(
        kind.kind in LABEL_KINDS and kind.itemsize < 2**16, "its labels have an invalid type"
    )
    classes = np.array(labels, kind)
    saved.require(
        classes.tolist() == labels == sorted(set(labels)),
        "its classes are repeated or out of order",
    )
    return classes


def _column(saved: Saved) -> Column:
    if not saved.has("categories"):
        return Column(saved.get("name", str))
    categories = tuple(map(str, saved.get("categories", list)))
    saved.require(len(set(categories)) == len(categories), "a category is repeated")
    kind = DeclaredColumn if saved.get("declared", bool) else Column
    return kind(saved.get("name", str), categories)


def _bill(saved: Saved, names: tuple[str, ...]) -> Bill:
    amounts = saved.floats("by_feature", [len(names)]).tolist()
    bought = _unpacked(saved, "bought", len(names))
    return Bill(saved.get("total", float), bought, dict(zip(names, amounts, strict=True)))
