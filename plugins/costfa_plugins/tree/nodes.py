"""A tree on raw values."""

from collections.abc import Iterator
from itertools import compress

import attrs
import numpy as np

from costfa.plugin import Column, Floats, Indices, Mask, Saved, State, ValueIn
from costfa_plugins._checks import finite

BARRED = np.inf
"""Stands in training for a value that ``never`` keeps from a case, which then stops there."""


@attrs.frozen(eq=False)
class Split:
    """A test of one feature. A case that passes it goes left.

    Attributes
    ----------
    cut : float
        A number passes if it is at most this.
    categories : ndarray or None
        For a categorical feature, whether each code passes.
    blank_passes : bool
    """

    feature: int
    cut: float
    categories: Mask | None
    blank_passes: bool

    def passes(self, values: Floats) -> Mask:
        """Mark the values that go left."""
        blank = np.isnan(values)
        if self.categories is None:
            return np.where(blank, self.blank_passes, values <= self.cut)
        blank |= (values < 0) | (values >= len(self.categories))
        codes = np.where(blank, -1, values).astype(np.intp)
        return np.asarray(np.append(self.categories, self.blank_passes)[codes])

    def condition(self, column: Column, passes: bool) -> ValueIn:
        """Return the condition that a case goes left, or that it goes right."""
        blank = self.blank_passes == passes
        if column.categories is not None:
            meant = self.passes(np.arange(len(column.categories), dtype=np.float64)) == passes
            return ValueIn(column.name, (), tuple(compress(column.categories, meant)), blank)
        over, at_most = (-np.inf, self.cut) if passes else (self.cut, np.inf)
        return ValueIn(column.name, ((over, at_most),) if over < at_most else (), None, blank)


@attrs.frozen(eq=False)
class Node:
    """The classes' probabilities here, the training cases that come, and any further split.

    Attributes
    ----------
    share : float
        Of all the cases, by weight.
    cases : int or None
        A tree saved by 0.2 has no counts.
    """

    proba: Floats
    share: float
    cases: int | None
    split: Split | None = None
    children: tuple["Node", ...] = ()

    def walk(self) -> Iterator["Node"]:
        """Yield this node and those below, each before its children."""
        yield self
        for child in self.children:
            yield from child.walk()

    def sides(self, values: Floats, rows: Indices) -> list[tuple["Node", Indices]]:
        """Part some cases among the children, given their values of the split's feature."""
        assert self.split is not None
        goes_on = values != BARRED
        rows, passes = rows[goes_on], self.split.passes(values[goes_on])
        return [(self.children[0], rows[passes]), (self.children[1], rows[~passes])]

    def ends(
        self, values: Floats, rows: Indices, path: tuple[int, ...] = ()
    ) -> Iterator[tuple["Node", Indices, tuple[int, ...]]]:
        """Yield each node with the cases that end there, and the features read on the way."""
        if self.split is None:
            yield self, rows, path
            return
        own = values[rows, self.split.feature]
        yield self, rows[own == BARRED], path
        for child, side in self.sides(own, rows):
            yield from child.ends(values, side, (*path, self.split.feature))

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        split = self.split and attrs.asdict(self.split) | {"cut": np.array(self.split.cut)}
        children = [child.export() for child in self.children]
        return attrs.asdict(self, recurse=False) | {"split": split, "children": children}

    @classmethod
    def restore(cls, saved: Saved) -> "Node":
        """Rebuild a tree from a model file."""
        proba, split = finite(saved, "proba", [saved.n_classes], most=1, positive=True), None
        children = tuple(map(cls.restore, saved.each("children")))
        saved.require(len(children) in (0, 2), "a node has the wrong number of children")
        if children:
            own = saved.nested("split")
            split = Split(
                int(own.indices("feature", [], saved.n_features)),
                float(own.floats("cut", [])),
                own.mask("categories", [None]) if own.has("categories") else None,
                own.get("blank_passes", bool),
            )
        return cls(proba, saved.get("share", float), saved.optional("cases", int), split, children)
