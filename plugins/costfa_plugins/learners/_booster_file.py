"""Reading XGBoost's native JSON safely.

XGBoost trusts the indices in a model: a wrong one reads outside its memory, or never reaches a
leaf. So it is handed a document rebuilt from checked fields alone.
"""

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from costfa.errors import ModelFileError
from costfa.plugin import Saved
from costfa_plugins._checks import finite

if TYPE_CHECKING:
    from xgboost import Booster

_NO_PARENT = 2**31 - 1
_CATEGORY_LIMIT = 2**24
_LARGEST = float(np.finfo(np.float32).max)
_LARGEST_MARGIN = 1e30


def load_booster(raw: bytes, n_features: int, n_classes: int) -> "Booster":
    """Return the booster that ``Booster.save_raw("json")`` wrote, or raise ModelFileError."""
    import xgboost

    try:
        document = _rebuilt(json.loads(raw), n_features, n_classes)
        return xgboost.Booster({"nthread": 1}, model_file=bytearray(json.dumps(document), "ascii"))
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        reason = str(error).partition("\n")[0]
        raise ModelFileError(f"'booster' is not a valid XGBoost model: {reason}") from error


def _rebuilt(document: Any, n_features: int, n_classes: int) -> dict[str, Any]:
    learner = document["learner"]
    model = Saved(learner["gradient_booster"]["model"])
    trees = model.each("trees")
    outputs = 1 if n_classes == 2 else n_classes
    whole_rounds = 2 <= n_classes <= 2 * len(trees) and len(trees) % outputs == 0
    model.require(whole_rounds, "the booster's trees do not match its classes")
    owners = [at % outputs for at in range(len(trees))]
    model.require(model.state["tree_info"] == owners, "'tree_info' is out of order")
    kinds = learner["feature_types"]
    model.require(
        len(kinds) == n_features and set(kinds) <= {"q", "c"}, "the booster has other features"
    )
    base_score = learner["learner_model_param"]["base_score"]
    base = np.array(json.loads(base_score), np.float64, ndmin=1)
    low, high = (0, 1) if n_classes == 2 else (-_LARGEST_MARGIN, _LARGEST_MARGIN)
    in_range = bool(((low < base) & (base < high)).all())
    model.require(in_range and base.shape in {(1,), (outputs,)}, "'base_score' is out of range")
    objective = (
        {"name": "binary:logistic", "reg_loss_param": {"scale_pos_weight": "1"}}
        if n_classes == 2
        else {"name": "multi:softprob", "softmax_multiclass_param": {"num_class": str(outputs)}}
    )
    forest = {
        "gbtree_model_param": {"num_parallel_tree": "1", "num_trees": str(len(trees))},
        "iteration_indptr": list(range(0, len(trees) + 1, outputs)),
        "tree_info": owners,
        "trees": [{"id": at, **_tree(tree, n_features)} for at, tree in enumerate(trees)],
    }
    return {
        "version": Saved(document).indices("version", [3], 1000).tolist(),
        "learner": {
            "attributes": {},
            "feature_names": [],
            "feature_types": list(kinds),
            "gradient_booster": {"name": "gbtree", "model": forest},
            "learner_model_param": {
                "base_score": base_score,
                "boost_from_average": "1",
                "num_class": "0" if n_classes == 2 else str(outputs),
                "num_feature": str(n_features),
                "num_target": "1",
            },
            "objective": objective,
        },
    }


def _tree(tree: Saved, n_features: int) -> dict[str, Any]:
    n = len(tree.get("left_children", list))
    left, right = (tree.indices(key, [n], n, -1) for key in ("left_children", "right_children"))
    inner = np.flatnonzero(left >= 0)
    # XGBoost takes the right child to follow the left one.
    tree.require(
        n == 2 * len(inner) + 1
        and np.array_equal(np.sort(left[inner]), np.arange(1, n, 2))
        and np.array_equal(right, np.where(left < 0, -1, left + 1))
        and bool((left[inner] > inner).all()),
        "the booster's nodes do not form a tree",
    )
    parents = np.full(n, _NO_PARENT)
    parents[left[inner]] = parents[right[inner]] = inner
    numbers = {
        key: finite(tree, key, [n], most=_LARGEST)
        for key in ("split_conditions", "base_weights", "loss_changes", "sum_hessian")
    }
    leaves = np.abs(numbers["split_conditions"][left < 0])
    tree.require(bool((leaves < _LARGEST_MARGIN).all()), "a leaf of the booster is out of range")

    split_type = tree.indices("split_type", [n], 2)
    by_category = np.flatnonzero(split_type)
    categories = tree.indices("categories", [None], _CATEGORY_LIMIT)
    sizes = tree.indices("categories_sizes", by_category.shape, len(categories) + 1, 1)
    tree.require(sizes.sum() == len(categories), "'categories_sizes' does not add up")
    arrays = {
        **numbers,
        "left_children": left,
        "right_children": right,
        "parents": parents,
        "split_indices": tree.indices("split_indices", [n], n_features),
        "default_left": tree.indices("default_left", [n], 2),
        "split_type": split_type,
        "categories": categories,
        "categories_nodes": by_category,
        "categories_sizes": sizes,
        "categories_segments": np.cumsum(sizes) - sizes,
    }
    shape = {"num_deleted": 0, "num_feature": n_features, "num_nodes": n, "size_leaf_vector": 1}
    return {
        **{key: array.tolist() for key, array in arrays.items()},
        "tree_param": {key: str(size) for key, size in shape.items()},
    }
