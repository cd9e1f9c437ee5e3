"""Checking what a study is started with, and making its folder."""

import os
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Indices
from costfa._base.atomic import check_writable
from costfa._base.messages import listing, nearest, warn
from costfa._buying.records import Purchases
from costfa._buying.sources import RoundNeededError
from costfa._compose.parts import by_name, storable
from costfa._data.cells import as_text
from costfa._data.codebook import open_coders
from costfa._data.labels import case_ids, label_fault
from costfa._data.names import match_names
from costfa._data.schema import EVERY_COLUMN, Schema
from costfa._data.table import Table, as_table
from costfa._estimators.classifier import CostAwareClassifier
from costfa._estimators.preparation import reference_answers, set_up
from costfa._goals.amounts import read_amounts
from costfa._goals.error_costs import cost_columns
from costfa._records.grouping import Groups
from costfa._records.log import refuse_log
from costfa._records.not_ordered import partly_on_file
from costfa._records.repeated_ids import id_columns
from costfa._runtime.features import matched, named
from costfa._runtime.fitted_model import FittedModel
from costfa._settings.settings import DEFAULTS
from costfa._storage.archive import Writer
from costfa._storage.loading import load
from costfa._storage.saving import check_savable, save
from costfa._study.case_store import Case, CaseStore, Summary
from costfa._study.inputs import FILES, GIVEN_MODEL, INPUTS, Inputs, refuse_part
from costfa._study.ledger import LEDGER, digest, transaction
from costfa._study.reading import cell_text, declared, has_limits
from costfa._study.replay import DeferredSource, run
from costfa._study.rolling import RollingEditor
from costfa.errors import DataError, ModelFileError, SettingError

DEFAULT_METHOD = "frugal"
_NEEDS_ANSWERS = (
    "A study that trains needs the reference's answer for every case on file. Put them in a "
    "column, and give its name as reference."
)
ROLLING_NEEDS_A_MODEL = (
    "A rolling study takes each case through a trained model, so it needs model (--model) in "
    "place of the labels. Training needs all its cases at once: leave rolling out for that."
)


def create_to_train(
    folder: Path,
    X: Any,
    y: Any,
    ids: Any,
    given: Mapping[str, Any],
    id_column: str,
    target: str,
    groups: Any,
) -> None:
    """Create a study that trains a model."""
    refuse_log(X, "A study")
    settings = DEFAULTS | {"method": DEFAULT_METHOD}
    for key in given.keys() - settings.keys():
        raise SettingError(f"A study has no setting {key!r}. {nearest(key, settings)}")
    settings |= given
    if settings["train_budget"] is None:
        raise SettingError(
            "A study spends real money, so it needs a train_budget (--train-budget): the most "
            "that it may spend in all, or inf for no limit. budget is a new case's mean price."
        )
    if not isinstance(settings["reference"], str | None):
        raise SettingError(_NEEDS_ANSWERS)
    try:
        answers = reference_answers(settings, X, y, DeferredSource(), ids, groups=groups)
    except RoundNeededError:
        raise SettingError(_NEEDS_ANSWERS) from None
    setup = set_up(settings, X, y, DeferredSource(), ids, groups=groups, answers=answers)
    context, prices = setup.context, setup.gate.exact.prices
    _check_cost_columns(settings, prices)
    budget = Decimal(str(float(settings.pop("train_budget"))))
    del settings["schema"]
    settings["random_state"] = context.seed  # every replay must draw the same
    try:
        settings = storable(settings)
        Writer(refuse_part).pack(settings)
    except (ModelFileError, TypeError) as error:
        raise SettingError(f"A study must be able to save its settings. {error}") from error
    check_savable(settings)
    if fault := label_fault(setup.classes):
        raise DataError(f"A study must be able to save its labels. {fault}")
    columns = {*prices, *setup.gate.exact.terms.columns}
    kept = {name: cells for name, cells in setup.table.columns.items() if name in columns}
    inputs = Inputs(
        **_ids(ids, setup.table),
        id_column=id_column,
        target=target,
        table=attrs.evolve(setup.table, columns=kept),
        labels=setup.classes[context.labels],
        prices=prices,
        settings=settings,
        groups=Groups(context.groups, setup.sampling),
        group_columns=_group_columns(as_table(X, ids), setup.sampling.groups, context.groups),
    )
    schema = setup.schema
    if schema.not_ordered is None and (partial := partly_on_file(context, setup.gate, schema)):
        schema = attrs.evolve(schema, not_ordered=tuple(setup.gate.names[j] for j in partial))
    coders = open_coders([name for name in kept if name in prices], inputs.table, schema)
    numeric = [coder.name for coder in coders if has_limits(coder, inputs.table)]
    schema = attrs.evolve(schema, numeric=tuple(dict.fromkeys([*schema.numeric, *numeric])))
    _write(folder, inputs, _restricted(schema, columns), budget, None)


def _group_columns(
    table: Table, names: Sequence[str], numbers: Indices | None
) -> dict[str, list[str | None]]:
    """Return the columns of the groups as text, or the groups' numbers if no column has them."""
    columns = id_columns(table)
    found = {name: columns[name] for name in match_names(names, columns) if name in columns}
    if not found and numbers is not None:
        found = {"group": numbers}
    return {name: list(map(cell_text, cells.tolist())) for name, cells in found.items()}


def create_to_decide(
    folder: Path,
    X: Any,
    ids: Any,
    model: Any,
    given: Mapping[str, Any],
    id_column: str,
    *,
    rolling: bool,
) -> None:
    """Create a study that takes new cases through a trained model."""
    if others := [key for key, value in given.items() if key != "schema" and value is not None]:
        raise SettingError(
            f"A study that starts from a model takes its prices, goal and limits from it, so "
            f"{listing(others)} cannot be used. Leave that out, or train a model with it."
        )
    model = load(model) if isinstance(model, str | os.PathLike) else model
    if not isinstance(model, CostAwareClassifier) or not hasattr(model, "classes_"):
        raise SettingError("model must be a fitted CostAwareClassifier, or a model file's path.")
    trained, table = model._fitted(), as_table(X, ids)
    _check_cost_columns(trained.settings, trained.names)
    if not len(table) and not rolling:
        raise DataError("X has 0 cases, so there is nothing to decide. Give one row for each case.")
    inputs = Inputs(
        **_ids(ids, table),
        id_column=id_column,
        target="",
        table=_on_file(table, trained),
        labels=None,
        prices=trained.tariff.prices,
        settings={
            "cost_model": by_name("cost_model", trained.settings["cost_model"]),
            "max_cost": trained.tariff.max_cost,
        },
        categories={
            column.name: None if column.categories is None else list(column.categories)
            for column in trained.columns
        },
        rolling=rolling,
    )
    schema = declared(inputs, trained.schema, Schema.parse(given.get("schema")))
    _write(folder, inputs, schema, Decimal("inf"), model)


def cases_to_add(
    inputs: Inputs, model: CostAwareClassifier, schema: Schema, X: Any, ids: Any
) -> list[Case]:
    """Check more cases for a rolling study, as its first ones were."""
    trained, table = model._fitted().reading(schema), as_table(X, ids)
    if ids is None and table.index is None:
        raise SettingError(
            "New cases need ids, since row positions would repeat those of earlier cases. "
            "Pass ids, or a pandas frame that is indexed by them."
        )
    kept = _on_file(table, trained)
    read_amounts(kept, trained.cost_columns, schema)
    return _as_cases(attrs.evolve(inputs, **_ids(ids, table), table=kept), trained)


def _on_file(table: Table, trained: FittedModel) -> Table:
    """Return a table's features, with the columns of the rules and prices, which it checks."""
    table = named(table, trained.names, trained.given_columns)
    trained.terms_in(table)
    return matched(table, [*trained.names, *trained.tariff.terms.columns], (), (), live=True)


def _as_cases(inputs: Inputs, trained: FittedModel) -> list[Case]:
    """Write what is on file so that it reads the same whichever cases it is later read with.

    In a column, one value may settle what another means, as 2,5 does for 1,234.
    """
    cases, table = [Case(case, inputs.whole_ids) for case in inputs.ids], inputs.table
    for coder in (each.fresh() for each in trained.coders if each.name in table.columns):
        cells, categories = table[coder.name], coder.column.categories
        codes = coder.encode(cells, table.place).tolist()
        for case, cell, code in zip(cases, cells.tolist(), codes, strict=True):
            text = None if coder.is_blank(cell) else cell_text(cell)
            if categories is not None:
                text = categories[int(code)] if code >= 0 else text
            elif coder.number(text) != code:
                text = cell_text(code)
            case.on_file[coder.name] = text
    terms = zip(trained.tariff.terms.columns, trained.terms_in(table).exact.T, strict=True)
    for name, values in terms:
        if name not in trained.names:
            for case, value in zip(cases, values.tolist(), strict=True):
                case.on_file[name] = cell_text(value)
    return cases


def _write(
    folder: Path, inputs: Inputs, schema: Schema, budget: Decimal, model: CostAwareClassifier | None
) -> None:
    """Run up to the first purchase, make the folder, and pass on the method's warnings."""
    taken = [n for n in FILES if (folder / n).exists()]
    if folder.is_file() or (taken and LEDGER not in taken):
        what = f"holds {listing(taken)}, which a study would replace" if taken else "is a file"
        raise SettingError(f"{folder} {what}. Choose another folder.")
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    check_writable(existing / (LEDGER if existing == folder else folder.name))
    warnings = run(inputs, model, schema, budget, Purchases()).warnings if inputs.ids else []
    first = []
    if inputs.rolling and model is not None:
        first = _as_cases(inputs, model._fitted().reading(schema))
        inputs = attrs.evolve(inputs, ids=[], table=Table({}, 0))
    folder.mkdir(parents=True, exist_ok=True)
    with transaction(folder, "create") as ledger:
        inputs.write(folder)
        files = [INPUTS]
        if model is not None:
            save(model, folder / GIVEN_MODEL)
            files.append(GIVEN_MODEL)
        detail = {
            "files": {name: digest(folder / name) for name in files},
            "budget": str(budget),
            "schema": schema.export(),
            "warnings": warnings,
        }
        ledger.add("init", detail)
        if inputs.rolling:
            store = CaseStore.create(ledger, Summary(schema=schema.export(), warnings=warnings))
            editor = RollingEditor(ledger, inputs, store)
            editor.add(first)
            editor.save()
    for message in warnings:
        warn(message)


def _check_cost_columns(settings: Mapping[str, Any], features: Collection[str]) -> None:
    if others := [name for name in cost_columns(settings["error_cost"]) if name not in features]:
        raise SettingError(
            f"A study keeps only features, and error_cost needs {listing(others)}, which is "
            "ignored. Fit with it as a feature of price 0."
        )


def _ids(given: Any, table: Table) -> dict[str, Any]:
    found = case_ids(given, table)
    texts = case_ids(np.array([as_text(case) for case in found.tolist()], object), table)
    return {"ids": texts.tolist(), "whole_ids": found.dtype.kind in "iu"}


def _restricted(schema: Schema, features: set[str]) -> Schema:
    """Drop what is declared of columns that the study does not keep."""
    kept = features | {EVERY_COLUMN}
    return attrs.evolve(
        schema,
        categorical=tuple(name for name in schema.categorical if name in kept),
        numeric=tuple(name for name in schema.numeric if name in kept),
        missing={name: codes for name, codes in schema.missing.items() if name in kept},
        not_ordered=(
            tuple(name for name in schema.not_ordered if name in kept)
            if isinstance(schema.not_ordered, tuple)
            else schema.not_ordered
        ),
        read_as={name: pairs for name, pairs in schema.read_as.items() if name in kept},
    )
