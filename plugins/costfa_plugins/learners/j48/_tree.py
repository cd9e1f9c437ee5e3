"""A finished tree: it predicts, prints and saves."""

from functools import cached_property

import attrs
import numpy as np

from costfa.plugin import Column, Floats, Indices, LearnContext, Saved, State
from costfa_plugins._checks import MODERATE, finite, require_width
from costfa_plugins.learners.j48._nodes import LEAF, Cases, Node, divide


@attrs.frozen(eq=False)
class J48Predictor:
    """Nodes in level order, with the root first. ``str()`` draws the tree.

    Attributes
    ----------
    features : ndarray of shape (nodes,)
        The feature that a node tests, or -1 for a leaf.
    thresholds : ndarray of shape (nodes,)
        A value up to the threshold takes the first branch. NaN unless a number is tested.
    counts : ndarray of shape (nodes, classes)
        The weight of the training cases that reached each node.
    flags : tuple of int
        The features that are true or false, which is read as 1 or 0.
    """

    columns: tuple[Column, ...]
    classes: tuple[str, ...]
    features: Indices
    thresholds: Floats
    counts: Floats
    laplace: bool
    flags: tuple[int, ...] = ()

    @cached_property
    def _first(self) -> Indices:
        """Node i's children are the nodes from ``_first[i]`` up to ``_first[i + 1]``."""
        return np.append(1, _branches(self.columns, self.features)).cumsum()

    @cached_property
    def _sizes(self) -> Floats:
        return np.asarray(self.counts.sum(axis=1))

    @cached_property
    def _proba(self) -> Floats:
        # A branch that no training case took answers as its parent does.
        nodes = np.arange(len(self.features))
        parents = np.append(0, np.repeat(nodes, np.diff(self._first)))
        counts = self.counts[np.where(self._sizes > 0, nodes, parents)] + self.laplace
        return np.asarray(counts / counts.sum(axis=1, keepdims=True))

    @classmethod
    def from_root(cls, root: Node, context: LearnContext, laplace: bool) -> "J48Predictor":
        """Pack a tree into arrays."""
        nodes = root.top_down()
        return cls(
            context.columns,
            context.classes,
            np.array([node.feature for node in nodes], np.intp),
            np.array([node.threshold for node in nodes]),
            np.array([node.counts for node in nodes]),
            laplace,
            tuple(at for at, x in enumerate(context.values.T) if set(x[~np.isnan(x)]) == {0, 1}),
        )

    def predict_proba(self, values: Floats, /) -> Floats:
        require_width(values, len(self.columns))
        proba = np.zeros((len(values), len(self.classes)))
        waiting = [(0, Cases(np.arange(len(values)), np.ones(len(values))))]
        while waiting:
            node, cases = waiting.pop()
            if (feature := self.features[node]) == LEAF:
                proba[cases.rows] += cases.weights[:, None] * self._proba[node]
                continue
            first, stop = self._first[node : node + 2].tolist()
            tested, sizes = values[:, feature][cases.rows], self._sizes[first:stop]
            parts = divide(cases, tested, self.thresholds[node], stop - first, sizes)
            waiting += [(at, part) for at, part in enumerate(parts, first) if len(part.rows)]
        return np.minimum(proba, 1, out=proba)  # a split case's shares can add up to a hair more

    def describe(self) -> str:
        """Draw the tree. A leaf shows its class, its training cases, and those it gets wrong."""
        if self.features[0] == LEAF:
            return f"always {self._verdict(0)}"
        lines = []
        waiting = self._tests(0, 0)
        while waiting:
            node, depth, test = waiting.pop()
            if self.features[node] == LEAF:
                test += f": {self._verdict(node)}"
            else:
                waiting += self._tests(node, depth + 1)
            lines.append("|   " * depth + test)
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.describe()

    def _tests(self, node: int, depth: int) -> list[tuple[int, int, str]]:
        """Return each child with its depth and the test that leads to it, the last one first."""
        column = self.columns[self.features[node]]
        if column.categories is not None:
            tests = [f"= {category}" for category in column.categories]
        elif self.features[node] in self.flags:
            tests = ["= false (0)", "= true (1)"]
        else:
            threshold = f"{self.thresholds[node]:.15g}"
            tests = [f"<= {threshold}", f"> {threshold}"]
        children = enumerate(tests, self._first[node])
        return [(child, depth, f"{column.name} {test}") for child, test in children][::-1]

    def _verdict(self, leaf: int) -> str:
        label = self._proba[leaf].argmax()
        size = self._sizes[leaf]
        wrong = round(size - self.counts[leaf, label], 2)
        tally = f"{round(size, 2):.15g}" + (f"/{wrong:.15g}" if wrong else "")
        return f"{self.classes[label]} ({tally})"

    def export(self) -> State:
        return {
            "columns": [
                {"name": c.name, "categories": None if c.categories is None else list(c.categories)}
                for c in self.columns
            ],
            "classes": list(self.classes),
            "features": self.features,
            "thresholds": np.nan_to_num(self.thresholds),
            "counts": self.counts,
            "laplace": self.laplace,
            "flags": np.array(self.flags, np.intp),
        }

    @classmethod
    def restore(cls, saved: Saved) -> "J48Predictor":
        """Rebuild a tree from a model file."""
        columns = tuple(
            Column(
                column.get("name", str),
                _texts(column, "categories") if column.has("categories") else None,
            )
            for column in saved.each("columns")
        )
        classes = _texts(saved, "classes")
        features = saved.indices("features", [None], len(columns), LEAF)
        n, inner = len(features), features != LEAF
        branches = _branches(columns, features)
        # If every node comes after its parent, every path ends.
        saved.require(
            branches.sum() == n - 1
            and bool((branches[inner] >= 2).all())
            and bool((branches.cumsum()[:-1] >= np.arange(1, n)).all()),
            "the nodes do not form a tree",
        )
        counts = finite(saved, "counts", [n, len(classes)], most=MODERATE)
        reached = np.count_nonzero(counts, axis=1) > 0
        sound = (counts >= 0).all() and reached[0] and reached[inner].all()
        saved.require(bool(sound), "'counts' is out of range")
        numeric = np.array([column.categories is None for column in columns] + [False])
        thresholds = np.where(numeric[features], finite(saved, "thresholds", [n]), np.nan)
        flags = saved.indices("flags", [None], len(columns))
        laplace = saved.get("laplace", bool)
        return cls(columns, classes, features, thresholds, counts, laplace, tuple(flags))


def _branches(columns: tuple[Column, ...], features: Indices) -> Indices:
    """Return each node's number of children."""
    widths = [2 if column.categories is None else len(column.categories) for column in columns]
    return np.array([*widths, 0], np.intp)[features]


def _texts(saved: Saved, key: str) -> tuple[str, ...]:
    texts = saved.get(key, list)
    saved.require(all(isinstance(text, str) for text in texts), f"{key!r} is not a list of names")
    return tuple(texts)
