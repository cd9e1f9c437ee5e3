"""Taking one case down a booster's trees. A call to XGBoost takes several times as long."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from xgboost import Booster

_NO_CATEGORY = 2**24
_LARGEST = np.finfo(np.float32).max
_GAPS = np.array([[np.inf], [-np.inf]], np.float32)
"""What stands for a missing value at a node that sends it right, and at one that sends it left."""


class Walker:
    """Every tree's nodes, end to end. A leaf leads to itself, and a right child follows a left."""

    def __init__(self, booster: "Booster", n_classes: int) -> None:
        learner = json.loads(booster.save_raw("json"))["learner"]
        trees = learner["gradient_booster"]["model"]["trees"]

        def joined(key: str, kind: Any = np.intp) -> NDArray[Any]:
            return np.array([each for tree in trees for each in tree[key]], kind)

        sizes = [len(tree["left_children"]) for tree in trees]
        self._roots = np.cumsum(sizes) - sizes
        left, by_category = joined("left_children"), joined("split_type", bool)
        self._left = np.where(left < 0, np.arange(len(left)), left + self._roots.repeat(sizes))
        self._reads = joined("split_indices") + joined("default_left") * booster.num_features()
        self._leaves = joined("split_conditions", np.float32)
        self._cuts = np.where(left < 0, np.nan, np.where(by_category, _LARGEST, self._leaves))

        # A category goes right if it is listed, under a key made of it and of its node.
        self._keys = np.where(by_category, np.arange(len(left)) * 2.0 * _NO_CATEGORY, np.nan)
        listed = self._keys[by_category].repeat(joined("categories_sizes")) + joined("categories")
        self._listed = np.append(np.sort(listed), np.nan)

        self._depth, nodes = 0, self._roots
        while len(nodes := self._left[nodes[left[nodes] >= 0]]):
            self._depth, nodes = self._depth + 1, np.append(nodes, nodes + 1)

        base = np.array(json.loads(learner["learner_model_param"]["base_score"]), np.float32)
        self._base = np.empty(1 if n_classes == 2 else n_classes, np.float32)
        self._base[:] = -np.log(np.float64(1 / base - 1)) if n_classes == 2 else base

    def margins(self, case: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return the margins of one row of values, added up in XGBoost's own order."""
        values = np.where(np.isnan(case), _GAPS, case).ravel()
        codes = np.floor(values.clip(-1, _NO_CATEGORY)) if len(self._listed) > 1 else None
        nodes = self._roots
        for _ in range(self._depth):
            reads = self._reads[nodes]
            right = values[reads] >= self._cuts[nodes]
            if codes is not None:
                keys = self._keys[nodes] + codes[reads]
                right |= self._listed[self._listed.searchsorted(keys)] == keys
            nodes = self._left[nodes] + right
        leaves = self._leaves[nodes].reshape(-1, len(self._base))
        leaves[0] += self._base
        total = np.add.accumulate(leaves)[-1:]
        return total[0] if len(self._base) == 1 else total
