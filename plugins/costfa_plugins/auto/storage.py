"""A staged policy in a model file."""

from typing import Any

import numpy as np

from costfa.plugin import Fitted, Model, Saved, State
from costfa.protocols import HasSuccessors
from costfa_plugins._reports import export_certificate, restore_certificate
from costfa_plugins.auto.graph.fork import MOST_SIDES, Fork
from costfa_plugins.auto.graph.stages import Graph
from costfa_plugins.auto.out_of_fold import OutOfFold
from costfa_plugins.auto.stopping.cutoffs import Cutoffs
from costfa_plugins.subsets.subset_cv import Features


def export(fields: dict[str, Any]) -> State:
    """Return the state of a policy with these fields."""
    graph, models = fields["graph"], fields["models"]
    sets = list(models)
    plain = ("stopper", "error_cost", "n_features", "any_order", "memoryless", "unmet")
    return {key: fields[key] for key in plain} | {
        "graph": [
            {"model": sets.index(features), "to": list(edges), "prices": list(edges.values())}
            for features, edges in zip(graph.stages, graph.onward, strict=True)
        ],
        "adaptive": None,  # RecoveringPolicy puts its own state here
        "most_edges": graph.most_edges,
        "models": [{"features": sorted(s), "model": models[s].export()} for s in sets],
        "forks": [{"model": sets.index(s), **fork.export()} for s, fork in graph.forks.items()],
        "judged": fields["out_of_fold"].export(sets, list(graph.forks)),
        "passed_over": np.array(fields["passed_over"]),
        **export_certificate(fields["certificate"]),
    }


def restore(saved: Saved) -> dict[str, Any]:
    """Return the fields of a stored policy, checked against each other."""
    models = {}
    for each in saved.each("models"):
        features = frozenset(each.indices("features", [None], saved.n_features).tolist())
        models[features] = Model.restore(each.nested("model"))
    graph, k = _graph(saved, list(models)), saved.n_classes
    forks, stopper = graph.forks, saved.get("stopper", Fitted)
    most = stopper.result.n_sides if isinstance(stopper.result, Cutoffs) else MOST_SIDES
    sound = all(fork.feature in had and fork.n_sides <= most for had, fork in forks.items())
    saved.require(sound, "a fork does not match its stage")
    out_of_fold = OutOfFold.restore(saved.nested("judged"), list(models), forks)
    # The cut-offs for a new goal have only as many sides as these cases show.
    met = all(out_of_fold.sides[had].max() + 1 == fork.n_sides for had, fork in forks.items())
    saved.require(met, "a fork has a side without cases")
    if isinstance(rule := stopper.result, HasSuccessors):
        led = all(rule.leads(at) <= edges.keys() for at, edges in enumerate(graph.onward))
        saved.require(led, "the stop rule does not match the stages")
    return {
        "graph": graph,
        "models": models,
        "out_of_fold": out_of_fold,
        "stopper": stopper,
        "error_cost": saved.floats("error_cost", [k, k]) if saved.has("error_cost") else None,
        "n_features": saved.n_features,
        "passed_over": tuple(saved.floats("passed_over", [len(graph.stages)]).tolist()),
        "any_order": saved.get("any_order", bool),
        "memoryless": saved.get("memoryless", bool),
        "certificate": restore_certificate(saved),
        "unmet": saved.optional("unmet", str),
    }


def _graph(saved: Saved, sets: list[Features]) -> Graph:
    lines = saved.each("graph")
    stages = tuple(sets[int(line.indices("model", [], len(sets)))] for line in lines)
    saved.require(bool(stages), "the policy has no stage")
    onward = []
    for at, line in enumerate(lines):
        edges = line.indices("to", [None], len(lines), least=at + 1).tolist()
        saved.require(all(stages[at] < stages[to] for to in edges), "a stage buys nothing")
        onward.append(dict(zip(edges, line.floats("prices", [len(edges)]).tolist(), strict=True)))
    forks = {
        sets[int(each.indices("model", [], len(sets)))]: Fork.restore(each)
        for each in saved.each("forks")
    }
    return Graph(stages, tuple(onward), forks, int(saved.indices("most_edges", [], 2**10, least=1)))
