"""What a model answers: for a batch of cases, and for one case at a time."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Cells, Floats, Indices, Mask
from costfa._buying.masks import patterns
from costfa._buying.records import Bill
from costfa._data.cells import as_text
from costfa._data.table import Table, make_frame


@attrs.frozen(eq=False)
class Decision:
    """The answer for one case.

    Attributes
    ----------
    label : object
    confidence : float
        The probability of that label.
    proba : ndarray of shape (classes,)
        In the order of ``classes_``.
    cost : float
        The price of what was bought for the case.
    reason : str
        Why no more was bought: ``confident``, ``not_worth_more``, ``no_more_features``,
        ``cost_cap``, ``unavailable``, ``referred``, ``reference`` for a reference's answer, or
        ``deadline`` after ``stop=True``.
    out_of_range : dict
        The values in hand that are far outside training's range, by feature. With any, do not
        rely on the label.
    wait : float
        The time that its orders took, by the price list's ``wait``.

    Notes
    -----
    A number is far outside the range if it is beyond an end by three times that end's distance from
    the middle, or more for a heavy tail; under a third of the lowest value, where values stay well
    above zero; negative, where zero is common and is the lowest; or a code such as -999, well below
    the range. A feature with under 20 training values has no range, nor has a model of 0.2 or
    earlier.
    """

    label: Any
    confidence: float
    proba: Floats
    cost: float
    reason: str
    out_of_range: Mapping[str, float] = attrs.Factory(dict)
    wait: float = 0.0

    @property
    def referred(self) -> bool:
        """Whether a person is to decide the case. ``label`` is then the model's best guess."""
        return self.reason == "referred"

    def to_dict(self) -> dict[str, Any]:
        """Return the fields and ``referred``, as data that JSON can hold.

        ``out_of_range`` is there only if it names a value.
        """
        label = self.label if isinstance(self.label, str | int | float) else as_text(self.label)
        plain = {"label": label, "proba": self.proba.tolist(), "referred": self.referred}
        fields = attrs.asdict(self, recurse=False) | plain
        del fields["out_of_range"]
        return fields | _if_any(self.out_of_range)


@attrs.frozen(eq=False)
class Need:
    """What to buy next for one case.

    Attributes
    ----------
    features : list of str
    price : float
        Of all of them, given what has been bought. Under ``cost_if_empty``, the most it can be.
    so_far : Decision
        The best answer without them. Its reason is ``unavailable``, or ``referred``.
    items : list of str
        What to order for them: panels by their groups' names, and single features by their own.
        It leaves out those in ``ordered``, so it is empty if all are on their way.
    wait : float
        The longest of their waits.
    audit : bool
        Whether the policy has decided, and they are wanted for the service's random audit.
    """

    features: list[str]
    price: float
    so_far: Decision
    items: list[str] = attrs.Factory(list)
    wait: float = 0.0
    audit: bool = False

    @property
    def out_of_range(self) -> Mapping[str, float]:
        """The values in hand that are far outside training's range, by feature."""
        return self.so_far.out_of_range

    def to_dict(self) -> dict[str, Any]:
        """Return the fields, as data that JSON can hold."""
        fields = attrs.asdict(self, recurse=False) | {"so_far": self.so_far.to_dict()}
        return fields | _if_any(self.out_of_range)


def _if_any(out_of_range: Mapping[str, float]) -> dict[str, Any]:
    return {"out_of_range": dict(out_of_range)} if out_of_range else {}


@attrs.frozen(eq=False, repr=False)
class Decisions:
    """The answers for some cases: :class:`Decision`'s fields as arrays, and the bill.

    Attributes
    ----------
    label, confidence, cost, wait, reason : ndarray of shape (cases,)
    proba : ndarray of shape (cases, classes)
    ids : ndarray of shape (cases,)
    bill : Bill
    rounds : ndarray of shape (cases,)
        The round trips that each case took. Without a source, free values take none.
    audited, audit_cost : ndarray of shape (cases,)
        Marks the cases that were drawn for an audit; and the part of each ``cost`` that it added.
    out_of_range : dict of str to ndarray of shape (cases,)
        For each feature that has values far outside training's range, marks their cases.
    """

    label: Cells
    confidence: Floats
    proba: Floats
    cost: Floats
    reason: Cells
    ids: Cells
    bill: Bill
    rounds: Indices
    wait: Floats
    audited: Mask
    audit_cost: Floats
    _like: Table
    _delayed_rounds: Indices
    _has_waits: bool = False
    _orders: Mapping[str, Mask] = attrs.Factory(dict)
    out_of_range: Mapping[str, Mask] = attrs.Factory(dict)

    @property
    def bought(self) -> Mask:
        """A mask of cases by features, in the order of ``feature_names_in_``."""
        return self.bill.bought

    @property
    def referred(self) -> Mask:
        """Marks the cases that a person is to decide."""
        return np.asarray(self.reason == "referred")

    def __len__(self) -> int:
        return len(self.label)

    def __repr__(self) -> str:
        return f"<Decisions for {len(self)} cases, at a mean price of {self.bill.mean:.6g}>"

    def to_frame(self) -> Any:
        """Return ``id, label, confidence, cost, bought, reason`` in X's own dataframe library.

        ``bought`` holds the features' names, joined by semicolons. If the price list has waits,
        ``wait`` comes last.
        """
        library = self._like.library
        columns = {
            name: cells.tolist() if cells.dtype.kind in "OU" else cells
            for name, cells in self._columns().items()
        }
        frame = make_frame(columns, library)
        if library == "pandas":
            frame.index = self._like.index
        return frame

    def _columns(self) -> dict[str, Cells]:
        names = np.array(list(self.bill.by_feature), object)
        first, pattern = patterns(self.bought)
        bought = np.array([";".join(names[self.bought[row]]) for row in first], object)
        columns = {
            "id": self.ids,
            "label": self.label,
            "confidence": self.confidence,
            "cost": self.cost,
            "bought": bought[pattern],
            "reason": self.reason,
        }
        return columns | {"wait": self.wait} if self._has_waits else columns
