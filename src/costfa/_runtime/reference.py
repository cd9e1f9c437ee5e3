"""The reference: an existing model whose answer is bought as an item, and is then the decision."""

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import partial
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Cells, Indices
from costfa._base.messages import listing
from costfa._base.state import Saved, State
from costfa._buying.gatekeeper import Gatekeeper
from costfa._buying.tariff import Tariff
from costfa._data.answers import AnswerCoder
from costfa._data.cells import are_blank
from costfa._data.codebook import Coder
from costfa._data.labels import as_array
from costfa._data.table import Table
from costfa._prices.price import Price
from costfa._prices.price_list import PriceList
from costfa._runtime.reference_frame import FrameForm
from costfa.errors import SettingError, SourceError

DEFAULT_NAME = "reference"
"""The feature that holds the answers of a reference which is given as an object."""


def answers_column(reference: object) -> str:
    """Return the name of the feature that holds the answers, given the parameter."""
    return reference if isinstance(reference, str) else DEFAULT_NAME


def with_reference_line(
    prices: PriceList, features: Sequence[str], name: str, *, is_object: bool
) -> PriceList:
    """Return the lines of some features, and then the reference's.

    Without a line of its own, it costs nothing and requires every feature. With one, an object
    also requires the features that cost nothing, since it is given those.
    """
    lines = prices._lines.get(name, (Price(Decimal(0), None, Decimal(0)),))
    more = [] if name in prices else list(features)
    if name in prices and is_object:
        more = [each for each in features if not prices[each].cost]
    if more:
        lines = tuple(_requiring(line, more) for line in lines)
    prices = prices._replaced(prices._lines | {name: lines}, by_item=prices._by_item)
    return prices._only([*features, name])


def _requiring(line: Price, features: Sequence[str]) -> Price:
    entries = [*filter(None, line.extra.get("requires", "").split(" + ")), *features]
    return attrs.evolve(line, extra={**line.extra, "requires": " + ".join(dict.fromkeys(entries))})


def prerequisites(tariff: Tariff, feature: int) -> list[int]:
    """Return the features that a feature's item requires."""
    item = next(item for item in tariff.rounds([feature])[-1] if feature in item.features)
    return sorted(item.requires)


@attrs.frozen(eq=False)
class Reference:
    """A model's reference.

    Attributes
    ----------
    name : str
    feature : int
        The position of the feature that holds its answers.
    model : object or None
        The classifier or function, if costfa is to call it. A model file never holds it.
    """

    name: str
    feature: int
    form: FrameForm
    model: Any = None

    def calling(self, model: Any, tariff: Tariff) -> "Reference":
        """Return the reference with an object to call."""
        if isinstance(model, type) or not (hasattr(model, "predict") or callable(model)):
            raise SettingError(
                f"reference is {model!r}. Give a fitted classifier, or a function of a frame. To "
                "fit, the name of a column of its answers will also do."
            )
        for item in tariff.items:
            if self.feature in item.features and len(item.features) > 1:
                raise SettingError(
                    f"The price list has {self.name!r} in the panel {item.name!r}, but an object "
                    "gives only the reference's answer. Give it a line outside any panel, or "
                    "supply the whole panel from a source."
                )
        return attrs.evolve(self, model=model)

    def answers(
        self,
        cells_of: Callable[[str], Cells | None],
        coders: Sequence[Coder],
        tariff: Tariff,
        n_cases: int,
        index: Cells | None = None,
    ) -> Cells:
        """Call the object on its prerequisites, and on the columns at hand that are no features.

        ``cells_of`` gives a column's values by its name, or None if there is no such column.
        """
        withheld = set(tariff.prices) - {
            coders[j].name for j in prerequisites(tariff, self.feature)
        }
        cells = {name: cells_of(name) for name in self._columns() if name not in withheld}
        given = {name: own for name, own in cells.items() if own is not None}
        by_name = {coder.name: coder for coder in coders}
        try:
            frame = self.form.frame(given, by_name, index)
            answers = as_array(getattr(self.model, "predict", self.model)(frame))
        except Exception as error:
            hint = ""
            if len(withheld) > 1:
                hint = " If it needs other features, list them under requires in its price line."
            raise SourceError(
                f"The reference failed with {type(error).__name__}: {str(error).rstrip('.')}. It "
                f"was given {listing(given) or 'no column'}.{hint}"
            ) from error
        if answers.shape not in ((n_cases,), (n_cases, 1)):
            raise SourceError(
                f"The reference was given {n_cases:,} cases, and returned the shape "
                f"{answers.shape}. It must return one label a case, and no probabilities."
            )
        answers = answers.ravel().astype(object)
        if are_blank(answers).any():
            raise SourceError("The reference returned a blank. It must return one label a case.")
        coder = coders[self.feature]
        if isinstance(coder, AnswerCoder) and coder.unreadable(answers).any():
            raise SourceError(coder.refusal(answers[coder.unreadable(answers)][0]))
        return answers

    def answer_for(
        self, gate: Gatekeeper, table: Table, coders: Sequence[Coder], ids: Cells | None
    ) -> None:
        """Let a gate get from the object, if there is one, the answers that ``table`` lacks."""
        positions = {name: j for j, name in enumerate(gate.names)}

        def cells_of(name: str, rows: Indices) -> Cells | None:
            on_file = table[name][rows] if name in table.columns else None
            bought = gate.held()[rows, positions[name]] if name in positions else None
            if bought is None or not bought.any():
                return on_file
            if on_file is None or bought.all():
                return gate.cells(rows, positions[name])
            return np.where(bought, gate.cells(rows, positions[name]), on_file)

        def answers(rows: Indices) -> Cells:
            found = np.full(len(rows), None)
            if self.name in table.columns:
                found[:] = table[self.name][rows]
            is_lacking = are_blank(found)
            asked = rows[is_lacking]
            if len(asked):
                index = None if ids is None else ids[asked]
                columns = partial(cells_of, rows=asked)
                found[is_lacking] = self.answers(columns, coders, gate.exact, len(asked), index)
            return found

        if self.model is not None:
            gate.computed[self.feature] = answers

    def export(self) -> State:
        """Return the state that :meth:`restore` reads, which has nothing of the object."""
        return {"feature": self.feature, "form": self.form.export()}

    @classmethod
    def restore(cls, saved: Saved, names: Sequence[str]) -> "Reference":
        """Rebuild the reference from a model file."""
        feature = int(saved.indices("feature", [], len(names)))
        return cls(names[feature], feature, FrameForm.restore(saved.nested("form")))

    def _columns(self) -> list[str]:
        """Return the columns that the object says it was fitted on, or else all of them."""
        names = {form.written: name for name, form in self.form.columns.items()}
        own = getattr(self.model, "feature_names_in_", None)
        if own is None or not names.keys() >= set(own):
            return list(self.form.columns)
        return [names[written] for written in own]


def one_case(cells: Mapping[str, object]) -> Callable[[str], Cells | None]:
    """Return the ``cells_of`` of one case."""
    return lambda name: np.fromiter([cells[name]], object, 1) if name in cells else None
