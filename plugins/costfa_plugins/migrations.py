"""How each shipped part's saved state is brought up to date when a model is loaded.

A part names its table below as ``state_migrations``. The function under a version turns that
version's state into the next one's. The numbers here are those that stored models were fitted
with, so they never change, and nothing here imports the parts.
"""

import json
from collections import defaultdict
from typing import Any

import numpy as np

from costfa.plugin import Floats, State

_STOPPING_TUNING = {
    "observed_share": 0.25,
    "zones": 3,
    "loss_a_zone": 25.0,
    "cases_for_own_cutoff": 200,
    "flat_ratio": 0.9,
    "cases_for_flat": 30,
    "z_for_a_stage": 1.0,
    "z_for_a_zone": 2.0,
    "most_below_full_price": 1e4,
    "most_above_full_price": 1e3,
    "n_points": 32,
    "n_budget_points": 24,
    "n_fine_points": 12,
    "loss_tolerance": 0.01,
    "bisections": 12,
    "clearance": 0.0,
}
_ADAPTIVE_TUNING = {
    "batch_share": 0.2,
    "counts_on_file": False,
    "batch_floor": 0.15,
    "least_price": 1e-6,
    "price_exponents": [1.0, 0.6],
    "batches": [1, 2, 4, 8, 16],
    "checked_bills": 12,
    "trial_on_file": 0.3,
    "observed_share": 0.4,
    "loss_exponents": [0.0, 0.5],
    "threshold_ratio": 2.0**-0.25,
    "n_thresholds": 160,
    "most_doubt": 8.0,
    "most_below_full_price": 1e4,
    "most_above_full_price": 1e3,
    "budget_z": 1.0,
    "n_points": 32,
    "n_budget_points": 24,
    "n_fine_points": 12,
    "loss_tolerance": 0.01,
}
_RECOVERY_TUNING = {"fewest_to_replace": 100, "z_to_replace": 1.5, "least_use": 0.25}
_MOST_EDGES = 6


def _add_stopping_tuning(state: State) -> State:
    return {**state, "tuning": _STOPPING_TUNING}


def _add_referral_and_floors(state: State) -> State:
    state = {**state, "tuning": {**state["tuning"], "has_floors": False, "flat_stakes_ratio": 0.0}}
    return {"referral": np.array(np.inf), "brier": False, "ceilings": None, **state}


def _add_adaptive_tuning(state: State) -> State:
    engine = state["engine"]
    offers = {**engine["offers"], "tuning": _ADAPTIVE_TUNING}
    return {**state, "engine": {**engine, "offers": offers}}


def _add_groups_and_flags(state: State) -> State:
    no_groups = {"rows": None, "groups": None}
    judged = no_groups | state["judged"]
    if judged["in_sample"] is not None:
        judged["in_sample"] = no_groups | judged["in_sample"]
    forks = [{"is_flag": False, **fork} for fork in state["forks"]]
    return {"tests": None, **state, "judged": judged, "forks": forks}


def _add_staged_tuning(state: State) -> State:
    adaptive = state.get("adaptive")
    if adaptive is not None:
        adaptive = {**_add_adaptive_tuning(adaptive), "tuning": _RECOVERY_TUNING}
    unbiased = {"optimism": np.ones(len(state["models"]))}
    judged = state["judged"] | unbiased
    if judged["in_sample"] is not None:
        judged["in_sample"] = judged["in_sample"] | unbiased
    added = {"judged": judged, "most_edges": _MOST_EDGES, "memoryless": False, "fallback": None}
    return {**state, **added, "adaptive": adaptive, "reference": None, "kind_chains": []}


def _add_gap_maps(state: State) -> State:
    return {**state, "maps": []}


def _add_gap_maps_to_terms(state: State) -> State:
    terms = [{**term, "gap_map": None} if "mean" in term else term for term in state["terms"]]
    return {**state, "terms": terms}


def _add_gap_maps_to_stack(state: State) -> State:
    smooth = state["smooth"]
    if smooth is None:
        return state
    return {**state, "smooth": {**smooth, "encoding": _add_gap_maps(smooth["encoding"])}}


def _add_flags(state: State) -> State:
    return {"flags": np.zeros(0, np.intp), **state}


def _rank_the_stack_trees(state: State) -> State:
    state = {**state, "votes": None}
    if state["trees"] is None:
        return state
    return {**state, "trees": _rank_the_booster(state["trees"])}


def _rank_the_booster(state: State) -> State:
    """Turn a booster that splits ``(value - origin) / unit`` into one that splits ranks.

    Version 2 can hold either, since it kept the scaling of a version 1 that was saved again.
    """
    if "unit" not in state:
        return state
    booster = json.loads(state["booster"])
    splits: defaultdict[int, list[tuple[Any, int]]] = defaultdict(list)
    for tree in booster["learner"]["gradient_booster"]["model"]["trees"]:
        for node, feature in enumerate(tree["split_indices"]):
            if tree["left_children"][node] >= 0:
                splits[feature].append((tree["split_conditions"], node))
    sizes, cuts, ranks = [], list[float](), list[float]()
    kinds = booster["learner"]["feature_types"]
    columns = zip(kinds, state["origin"], state["unit"], strict=True)
    for feature, (kind, origin, unit) in enumerate(columns):
        if kind == "c":
            sizes.append(-1)
            continue
        thresholds = [conditions[node] for conditions, node in splits[feature]]
        own, places = np.unique(_least_reaching(thresholds, origin, unit), return_inverse=True)
        for (conditions, node), place in zip(splits[feature], places, strict=True):
            conditions[node] = float(place + 1)
        sizes.append(len(own))
        cuts.extend(own)
        ranks.extend(np.arange(1.0, len(own) + 1))
    return {
        "fill": state["fill"],
        "sizes": np.array(sizes),
        "cuts": np.array(cuts),
        "ranks": np.array(ranks),
        "n_classes": state["n_classes"],
        "booster": json.dumps(booster).encode(),
    }


def _least_reaching(thresholds: list[float], origin: float, unit: float) -> Floats:
    """Return the least values that, scaled and rounded to 32 bits, reach each threshold."""
    limits = np.array(thresholds, np.float32)
    high = np.full(len(limits), np.finfo(np.float64).max)
    low = -high
    with np.errstate(over="ignore"):
        while True:  # Bisection, until the two ends are neighbouring floats.
            middle = low / 2 + high / 2
            if not ((low < middle) & (middle < high)).any():
                return high
            reaches = ((middle - origin) / unit).astype(np.float32) >= limits
            low, high = np.where(reaches, low, middle), np.where(reaches, middle, high)


def _unchanged(state: State) -> State:
    return state


def _add_levels(state: State) -> State:
    return {**state, "levels": []}


def _add_levels_and_class_order(state: State) -> State:
    return {**_add_levels(state), "order": np.arange(len(state["prior"]))}


def _add_counts(state: State) -> State:
    def uncounted(node: State) -> State:
        return {**node, "cases": None, "children": list(map(uncounted, node["children"]))}

    return {**state, "root": uncounted(state["root"])}


STAGED = {1: _add_groups_and_flags, 2: _add_staged_tuning}
ADAPTIVE = {1: _add_adaptive_tuning}
TREE = {1: _add_counts}
LEARNED = {1: _add_stopping_tuning, 2: _add_referral_and_floors}
STACK = {1: _add_gap_maps_to_stack, 2: _rank_the_stack_trees}
XGBOOST = {1: _unchanged, 2: _rank_the_booster}
ENCODED = {1: _add_gap_maps}
NAIVE_BAYES = {1: _add_gap_maps_to_terms}
LIGHTGBM = {1: _add_levels}
CATBOOST = {1: _add_levels_and_class_order}
J48 = {1: _add_flags}
