"""A staged policy in a model file."""

from itertools import pairwise
from typing import Any

import numpy as np

from costfa.plugin import Fitted, Floats, Model, Saved, State
from costfa.protocols import HasSuccessors
from costfa_plugins._reports import export_certificate, restore_certificate
from costfa_plugins.auto.graph.fork import MOST_SIDES, Fork
from costfa_plugins.auto.graph.stages import Graph
from costfa_plugins.auto.off_plan.correction import Correction
from costfa_plugins.auto.off_plan.fallback import Backup, Fallback
from costfa_plugins.auto.out_of_fold import OutOfFold
from costfa_plugins.auto.stopping.cutoffs import Cutoffs
from costfa_plugins.subsets.subset_cv import Features


def export(fields: dict[str, Any]) -> State:
    """Return the state of a policy with these fields."""
    graph, models = fields["graph"], fields["models"]
    fallback = fields["fallback"] or fields["guess"]
    sets = list(models)
    plain = ("stopper", "error_cost", "n_features", "any_order", "memoryless", "unmet")
    return {key: fields[key] for key in plain} | {
        "reference": fields["reference"],
        "graph": _export_graph(graph, sets),
        "fallback": fallback and _export_fallback(fallback, sets),
        "adaptive": None,  # RecoveringPolicy puts its own state here
        "kind_chains": [{"models": list(map(sets.index, each))} for each in fields["kind_chains"]],
        "most_edges": graph.most_edges,
        "models": [{"features": sorted(s), "model": models[s].export()} for s in sets],
        "forks": [{"model": sets.index(s), **fork.export()} for s, fork in graph.forks.items()],
        "judged": fields["out_of_fold"].export(sets, list(graph.forks)),
        "passed_over": np.array(fields["passed_over"]),
        **export_certificate(fields["certificate"]),
    }


def _export_graph(graph: Graph, sets: list[Features]) -> list[State]:
    return [
        {"model": sets.index(features), "to": list(edges), "prices": list(edges.values())}
        for features, edges in zip(graph.stages, graph.onward, strict=True)
    ]


def _export_fallback(fallback: Fallback, sets: list[Features]) -> State:
    return {
        "backups": [
            {"without": sorted(each.without), "graph": _export_graph(each.graph, sets)}
            for each in fallback.backups
        ],
        "correction": fallback.correction and fallback.correction.export(),
        "full_price": fallback.full_price,
    }


def restore(saved: Saved) -> dict[str, Any]:
    """Return the fields of a stored policy, checked against each other."""
    models = {}
    for each in saved.each("models"):
        features = frozenset(each.indices("features", [None], saved.n_features).tolist())
        models[features] = Model.restore(each.nested("model"))
    sets, k, stopper = list(models), saved.n_classes, saved.get("stopper", Fitted)
    forks = {
        sets[int(each.indices("model", [], len(sets)))]: Fork.restore(each)
        for each in saved.each("forks")
    }
    most_edges = int(saved.indices("most_edges", [], 2**10, least=1))
    graph = Graph(*_stages(saved, sets), forks, most_edges)
    most = stopper.result.n_sides if isinstance(stopper.result, Cutoffs) else MOST_SIDES
    sound = all(fork.feature in had and fork.n_sides <= most for had, fork in forks.items())
    saved.require(sound, "a fork does not match its stage")
    out_of_fold = OutOfFold.restore(saved.nested("judged"), sets, forks)
    # The cut-offs for a new goal have only as many sides as these cases show.
    met = all(out_of_fold.sides[had].max() + 1 == fork.n_sides for had, fork in forks.items())
    saved.require(met, "a fork has a side without cases")
    if isinstance(rule := stopper.result, HasSuccessors):
        led = all(rule.leads(at) <= edges.keys() for at, edges in enumerate(graph.onward))
        saved.require(led, "the stop rule does not match the stages")
    fallback, reference = None, _reference(saved)
    if saved.has("fallback"):
        saved.require(isinstance(rule, Cutoffs), "the stop rule has no error cost")
        fitted = [each for each in sets if reference not in each]
        fallback = _fallback(saved.nested("fallback"), sets, fitted, graph, out_of_fold.prior)
    return {
        "graph": graph,
        "models": models,
        "fallback" if reference is None else "guess": fallback,
        "kind_chains": tuple(_chain(each, sets) for each in saved.each("kind_chains")),
        "out_of_fold": out_of_fold,
        "stopper": stopper,
        "error_cost": saved.floats("error_cost", [k, k]) if saved.has("error_cost") else None,
        "n_features": saved.n_features,
        "reference": reference,
        "passed_over": tuple(saved.floats("passed_over", [len(graph.stages)]).tolist()),
        "any_order": saved.get("any_order", bool),
        "memoryless": saved.get("memoryless", bool),
        "certificate": restore_certificate(saved),
        "unmet": saved.optional("unmet", str),
    }


def _chain(saved: Saved, sets: list[Features]) -> list[Features]:
    chain = [sets[at] for at in saved.indices("models", [None], len(sets)).tolist()]
    saved.require(all(had < later for had, later in pairwise(chain)), "a stage buys nothing")
    return chain


def _fallback(
    saved: Saved, sets: list[Features], fitted: list[Features], main: Graph, prior: Floats
) -> Fallback:
    """Read the fallback. ``fitted`` are the sets that hold no reference."""
    backups, read = [], frozenset().union(*fitted)
    for each in saved.each("backups"):
        without = frozenset(each.indices("without", [None], saved.n_features).tolist())
        saved.require(bool(without) and without <= read, "a backup is for no feature of the plan")
        graph = Graph(*_stages(each, sets), most_edges=main.most_edges)
        backups.append(Backup(without, graph.with_forks(main.forks)))
    correction = None
    if saved.has("correction"):
        correction = Correction.restore(saved.nested("correction"), len(fitted), len(read))
    return Fallback(tuple(backups), correction, prior, saved.get("full_price", float))


def _reference(saved: Saved) -> int | None:
    if not saved.has("reference"):
        return None
    return int(saved.indices("reference", [], saved.n_features))


def _stages(
    saved: Saved, sets: list[Features]
) -> tuple[tuple[Features, ...], tuple[dict[int, float], ...]]:
    lines = saved.each("graph")
    stages = tuple(sets[int(line.indices("model", [], len(sets)))] for line in lines)
    saved.require(bool(stages), "the policy has no stage")
    onward = []
    for at, line in enumerate(lines):
        edges = line.indices("to", [None], len(lines), least=at + 1).tolist()
        saved.require(all(stages[at] < stages[to] for to in edges), "a stage buys nothing")
        onward.append(dict(zip(edges, line.floats("prices", [len(edges)]).tolist(), strict=True)))
    return stages, tuple(onward)
