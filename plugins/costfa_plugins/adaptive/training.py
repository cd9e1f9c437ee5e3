"""From bought cases to a policy."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import attrs
import numpy as np

from costfa.plugin import Chosen, Floats, HoldOut, Indices, Mask, Model, TrainContext
from costfa_plugins._checks import renumbered
from costfa_plugins._numerics import ranks
from costfa_plugins._reports import with_conditions
from costfa_plugins.adaptive import tuning
from costfa_plugins.adaptive.acquisition import strategies
from costfa_plugins.adaptive.calibration import calibrated
from costfa_plugins.adaptive.distillation import examples
from costfa_plugins.adaptive.encoding import Encoder
from costfa_plugins.adaptive.engine import Engine
from costfa_plugins.adaptive.learning import fit_network
from costfa_plugins.adaptive.offers import Offers
from costfa_plugins.adaptive.opening import best_opening
from costfa_plugins.adaptive.paths import Paths
from costfa_plugins.adaptive.policy import AdaptivePolicy
from costfa_plugins.adaptive.stopping import Rule
from costfa_plugins.adaptive.surrogates import surrogates
from costfa_plugins.subsets.subset_cv import Sample, ranks_in_class, subsample

_STREAM = 7  # keeps these draws apart from the other engine's


def held_out(context: TrainContext, sample: Sample) -> Indices:
    """Return the positions of a stratified part of the cases. Every class keeps one to fit."""
    labels = context.labels[sample.rows]
    rng, counts = np.random.default_rng([context.seed, _STREAM]), np.bincount(labels)
    turns = ranks_in_class(labels, rng.random(len(labels)))
    places = (turns + rng.random(len(counts))[labels]) / counts[labels] + (counts[labels] == 1)
    cells = min(len(sample.features), tuning.MOST_FEATURES) * len(counts)
    most = min(tuning.MOST_HELD_OUT, tuning.MOST_PATH_CELLS // max(cells, 1))
    size = int(np.clip(tuning.HELD_OUT_SHARE * len(labels), 1, max(most, 1)))
    if context.folds is not None and np.ptp(folds := context.folds[sample.rows]):
        return np.flatnonzero(folds == folds.max())[: max(most, 1)]
    if (groups := context.groups_of(sample.rows)) is not None and np.ptp(groups):
        drawn = context.draw(sample.rows, size, [context.seed, _STREAM])
        smallest = groups == min(np.unique(groups), key=np.bincount(groups).__getitem__)
        return np.flatnonzero(np.isin(sample.rows, drawn) if len(drawn) else smallest)
    return np.sort(np.argsort(places, kind="stable")[:size])


def fit_engine(
    context: TrainContext,
    sample: Sample,
    held: Indices,
    learner: Chosen[Any],
    favoured: Sequence[int] = (),
) -> Engine:
    """Fit the network on a sample, but for the positions ``held``, which then try it.

    Of too many features, the ``favoured`` ones are kept first.
    """
    gate, rng = context.gate, np.random.default_rng([context.seed, _STREAM, 1])
    rest = Sample(sample.features, np.delete(sample.rows, held), np.delete(sample.weights, held))
    rest = subsample(rest, context.labels, tuning.MOST_FITTED, context.seed)
    features, labels = _screened(context, rest, favoured), context.labels[rest.rows]
    offers = Offers.of(gate.tariff, features, tuning.AdaptiveTuning())
    values = gate.values(rest.rows, features)
    encoder = Encoder.of(values, labels, gate.columns(features), context.seed)
    teacher = _teacher(context, learner, rest, features)
    rows, weights = sample.rows[held], sample.weights[held] / sample.weights[held].sum()
    new, truth = gate.values(rows, features), context.labels[rows]
    taught = examples(
        encoder, values, labels, rest.weights, teacher, teacher.predict_proba(new), rng
    )
    some = rng.permutation(len(labels))[: tuning.OPENING_CASES]
    opening = best_opening(values[some], labels[some], offers)
    network = fit_network(taught, encoder, offers, opening, len(labels), rng)
    codes, tried = encoder.encode(new), strategies(offers, opening)
    network = calibrated(network, encoder, offers, codes, truth, weights)
    return Engine(
        offers=offers,
        encoder=encoder,
        network=network,
        strategies=tried,
        paths=[Paths.of(network, encoder, offers, s, codes, gate.tariff) for s in tried],
        off_plan=Paths.off_plan(network, encoder, offers, codes),
        truth=truth,
        rows=rows,
        groups=renumbered(context.groups_of(rows)),
        surrogates=surrogates(network, encoder, codes, rng),
        weights=weights,
        full_price=gate.tariff.full_price,
    )


def policy_for(context: TrainContext, engine: Engine, hold_out: HoldOut) -> AdaptivePolicy:
    """Return the policy for the goal, with its certificate if it asks for one."""
    if not context.goal.certified:
        return AdaptivePolicy.of(engine, context.goal)
    gate, offers = context.gate, engine.offers
    codes = engine.encoder.encode(hold_out.values(offers.features.tolist()))

    @cache
    def paths(at: int) -> Paths:
        strategy = engine.strategies[at]
        return Paths.of(engine.network, engine.encoder, offers, strategy, codes, gate.tariff)

    def labels_of(rule: Rule) -> tuple[Indices, Mask]:
        stops, actions = paths(rule.strategy).run(rule)
        return actions, paths(rule.strategy).bought(stops, offers, len(gate.names))

    verdict = engine.family.certify(hold_out, labels_of)
    certificate = with_conditions(verdict.certificate)
    return AdaptivePolicy(
        engine=engine, rule=verdict.policy, certificate=certificate, unmet=verdict.shortfall
    )


def _teacher(
    context: TrainContext, learner: Chosen[Any], sample: Sample, features: list[int]
) -> Model:
    weights = np.zeros(len(context.labels))
    weights[sample.rows] = sample.weights
    return attrs.evolve(context, weights=weights).fit(learner, sample.rows, features)


def _screened(context: TrainContext, sample: Sample, favoured: Sequence[int]) -> list[int]:
    """Return the features to read. Of too many, a forest keeps the best value for money."""
    features = sorted(sample.features)
    if len(features) <= tuning.MOST_FEATURES:
        return features
    from sklearn.ensemble import ExtraTreesClassifier

    forest = ExtraTreesClassifier(
        max_leaf_nodes=64, min_samples_leaf=3, random_state=context.seed, n_jobs=context.n_jobs
    )
    values = ranks(context.gate.values(sample.rows, features))
    gains: Floats = forest.fit(values, context.labels[sample.rows]).feature_importances_
    prices = context.gate.tariff.list_prices[features]
    worth = gains / np.sqrt(prices + 0.1 * np.median(prices) + 1e-300)
    order = np.lexsort((-worth, ~np.isin(features, favoured)))
    return sorted(features[at] for at in order[: tuning.MOST_FEATURES])
