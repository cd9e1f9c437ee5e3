"""A study's own copy of its cases, prices and settings."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import attrs
import numpy as np

from costfa._base.arrays import Cells
from costfa._base.state import Saved
from costfa._data.cells import plain_cell
from costfa._data.table import Table
from costfa._prices.price_list import PriceList
from costfa._records.grouping import Groups, Sampling
from costfa._storage.archive import Reader, Writer
from costfa._study.ledger import LEDGER, damaged, digest
from costfa._study.migrations import INPUTS_VERSION, migrate_inputs
from costfa.errors import SettingError

if TYPE_CHECKING:
    from costfa._buying.exact_tariff import ExactTariff

INPUTS = "inputs.zip"
GIVEN_MODEL = "given.costfa"
MODEL = "model.costfa"
UNMET_MODEL = "model.unmet.costfa"
DECISIONS = "decisions.csv"
FILES = (LEDGER, INPUTS, GIVEN_MODEL, MODEL, UNMET_MODEL, DECISIONS)


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Inputs:
    """What a study was started with. It never changes.

    Attributes
    ----------
    ids : list of str
    whole_ids : bool
        Whether the ids were given as whole numbers, and so go back to Python as such.
    table : Table
        What is on file.
    labels : ndarray or None
        None in a study that decides new cases.
    prices : PriceList
        Every feature's line, in the order of the model's features.
    settings : mapping
        The estimator's parameters, but for the prices, the schema and the training budget.
    categories : mapping of str to list or None
        Each feature's categories in the given model, or None for a numeric one.
    rolling : bool
        A rolling study keeps its cases in the ledger, so its file has none.
    group_columns : mapping of str to list
        The text of the columns that gave the groups, for the export.
    """

    ids: list[str]
    whole_ids: bool
    id_column: str
    table: Table
    labels: Cells | None
    target: str
    prices: PriceList
    settings: Mapping[str, Any]
    categories: Mapping[str, list[str] | None] = attrs.field(factory=dict)
    rolling: bool = False
    groups: Groups = attrs.Factory(Groups)
    group_columns: Mapping[str, list[str | None]] = attrs.field(factory=dict)

    @property
    def trains(self) -> bool:
        return self.labels is not None

    @property
    def result(self) -> str:
        """The name of the file that the study ends with."""
        return MODEL if self.trains else DECISIONS

    @cached_property
    def rows(self) -> dict[str, int]:
        """Each case's position, by id."""
        return {case: row for row, case in enumerate(self.ids)}

    @cached_property
    def panels(self) -> dict[str, set[str]]:
        """The names of the panels that deliver each feature."""
        names, found = list(self.prices), {name: set[str]() for name in self.prices}
        for item in self.prices._items():
            if (features := [names[j] for j in item.features]) != [item.name]:
                for name in features:
                    found[name].add(item.name)
        return found

    @cached_property
    def tariff(self) -> "ExactTariff":
        from costfa._estimators.preparation import make_tariff

        return make_tariff(self.prices, self.settings)

    @property
    def has_empty_prices(self) -> bool:
        """Whether a result can change a price."""
        return any("cost_if_empty" in e.terms for own in self.prices._lines.values() for e in own)

    def write(self, folder: Path) -> None:
        """Write the file, whole or not at all."""
        content = attrs.asdict(self, recurse=False) | {
            "table": {name: _plain(cells) for name, cells in self.table.columns.items()},
            "categorical": sorted(self.table.categorical),
            "labels": None if self.labels is None else self.labels.tolist(),
            "label_type": None if self.labels is None else self.labels.dtype.str,
            "prices": self.prices._export(),
            "groups": self.groups.numbers,
            "sampling": self.groups.sampling.export(),
            "by_item": self.prices._by_item,
        }
        writer = Writer(refuse_part)
        writer.write({"version": INPUTS_VERSION, "inputs": writer.pack(content)}, folder / INPUTS)

    @classmethod
    def read(cls, folder: Path, digests: Mapping[str, str]) -> "Inputs":
        """Read the file, once it and the given model are known to be as they were written."""
        check_files(folder, digests)
        with (folder / INPUTS).open("rb") as file:
            reader = Reader(file)
            content = reader.unpack(reader.manifest["inputs"], refuse_part)
        migrate_inputs(content, reader.manifest)
        columns = {
            name: np.array(cells, object) if isinstance(cells, list) else cells
            for name, cells in content["table"].items()
        }
        categorical, label_type = frozenset(content.pop("categorical")), content.pop("label_type")
        content["table"] = Table(columns, len(content["ids"]), categorical, checked=True)
        if content["labels"] is not None:
            content["labels"] = np.array(content["labels"], label_type)
        content["prices"] = PriceList._restore(content["prices"], by_item=content.pop("by_item"))
        state = content.pop("sampling")
        sampling = Sampling.restore(Saved(state)) if state else Sampling()
        content["groups"] = Groups(content["groups"], sampling)
        return cls(**content)


def check_files(folder: Path, digests: Mapping[str, str]) -> None:
    """Refuse a study whose copies are not as they were written."""
    for name, expected in digests.items():
        if (found := digest(folder / name)) != expected:
            raise damaged(folder / name, "it was altered" if found else "it is missing")


def set_aside(result: Path) -> None:
    """Keep an earlier result under the first free number, as in ``model.1.costfa``."""
    number = 1
    while (earlier := result.with_suffix(f".{number}{result.suffix}")).exists():
        number += 1
    result.rename(earlier)


def _plain(cells: Cells) -> object:
    return list(map(plain_cell, cells.tolist())) if cells.dtype == object else cells


def refuse_part(part: object) -> NoReturn:
    """Refuse what only a model file may hold."""
    raise SettingError("A study's settings cannot hold a fitted part. Name the part instead.")
