"""The CFA paper's other rivals, which buy selectively to train and everything to predict.

Each takes some values as given. Where too few cases are complete, a random few are bought first.
"""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from costfa.plugin import Floats, Indices, Mask, Policy, Saved, TrainContext, order_context
from costfa_plugins._checks import COUNT
from costfa_plugins._numerics import ranks
from costfa_plugins.papers._buy_everything import BuyEverything, imputed_fit
from costfa_plugins.papers.cascades import SingleAll

_FIRST_SHARE, _FIRST_A_CLASS = 0.2, 5
"""The first complete cases take this share of the budget, or more to have so many of a class."""
_IMPUTATIONS = 10  # more measure their variance better, and take longer
_BINS = 4  # of a number, in the utility's naive Bayes: more need more cases
_MOST_JUDGING = 1000  # cases on which a gain in accuracy is counted: more are surer, and slower


@attrs.frozen(kw_only=True)
class _TrainingOnly:
    honours: ClassVar[frozenset[str]] = frozenset({"learner"})
    uses_weights: ClassVar[bool] = True

    def train(self, context: TrainContext, /) -> Policy:
        gate, choice = context.gate, order_context(context)
        features = [j for batch in SingleAll().plan(context, choice) for j in batch]
        gate.buy(gate.rows, choice.free)
        turns = np.random.default_rng(context.seed).permutation(_incomplete(context, features))
        prices = gate.price(turns, features)
        share = (
            _FIRST_SHARE
            * min(gate.remaining, prices.sum())
            / (prices.mean() if prices.any() else 1)
        )
        wanted = max(share, _FIRST_A_CLASS * len(context.classes)) - (len(gate.rows) - len(turns))
        _complete(context, turns[: max(math.ceil(wanted), 0)], features)
        rows = self._acquire(context, features) if features else gate.rows
        model, fill, _ = imputed_fit(context, rows if len(rows) else gate.rows, features, False)
        return BuyEverything(
            model=model,
            fill=fill,
            confidence=None,
            median_confidence=1.0,
            n_completed=len(gate.rows) - len(_incomplete(context, features)),
            capped=len(features) < len(gate.names),
        )

    def _acquire(self, context: TrainContext, features: list[int]) -> Indices:
        """Spend the rest of the budget, and return the cases to fit."""
        raise NotImplementedError

    @staticmethod
    def restore(saved: Saved) -> Policy:
        return BuyEverything.restore(saved)


@attrs.frozen(kw_only=True)
class GODA(_TrainingOnly):
    """Goal-Oriented Data Acquisition (Zheng and Padmanabhan 2002).

    It imputes, trains, and completes the misclassified cases, in one pass. The model is trained on
    the complete cases.

    Like ``avid`` and ``afa-utility``, it first completes random cases with a fifth of
    ``train_budget``.
    """

    def _acquire(self, context: TrainContext, features: list[int]) -> Indices:
        proba, rows = (
            imputed_fit(context, context.gate.rows, features, True)[2],
            _incomplete(context, features),
        )
        wrong = rows[proba[rows].argmax(axis=1) != context.labels[rows]]
        return _complete(context, np.random.default_rng(context.seed).permutation(wrong), features)


@attrs.frozen(kw_only=True)
class AVID(_TrainingOnly):
    """Acquisition based on Variance of Imputed Data (Zheng and Padmanabhan 2002).

    It imputes several times, by bootstrapped regression trees, and completes the cases whose
    imputations vary most, in one pass. The model is trained on the complete cases.
    """

    def _acquire(self, context: TrainContext, features: list[int]) -> Indices:
        from sklearn.ensemble import RandomForestRegressor

        gate, rng = context.gate, np.random.default_rng(context.seed)
        rows = rng.permutation(_incomplete(context, features))
        complete = np.setdiff1d(gate.rows, rows)
        if not len(rows) or not len(complete):
            return complete
        known, scaled = gate.known(gate.rows, features), ranks(gate.values(gate.rows, features))
        scaled = scaled / (scaled[complete].std(axis=0) + 1e-9).clip(0.1)
        # The complete cases learn to impute from what the incomplete ones have, and the label.
        seen = known.copy()
        seen[complete] = known[rng.choice(rows, len(complete))]
        inputs = np.column_stack([np.where(seen, scaled, -1), context.labels])
        forest = RandomForestRegressor(_IMPUTATIONS, random_state=context.seed)
        forest.fit(inputs[complete], scaled[complete] if len(features) > 1 else scaled[complete, 0])
        draws = np.array([tree.predict(inputs[rows]) for tree in forest.estimators_])
        variance = (draws.var(axis=0).reshape(len(rows), -1) * ~known[rows]).sum(axis=1)
        return _complete(context, rows[np.argsort(-variance, kind="stable")], features)


@attrs.frozen(kw_only=True)
class AFAUtility(_TrainingOnly):
    """Active Feature Acquisition by sampled expected utility (Melville et al. 2005).

    It buys batches of single values with the best expected gain in training accuracy for the
    price. The gain is that of a discrete naive Bayes, whose refit with one more value is exact and
    quick. The model is trained on every case, and the gaps are left to the learner.

    Parameters
    ----------
    rounds : int
        Batches, which share the budget. A case gets at most one value a batch, so more may follow.
    sampling : int
        How many candidates are drawn for each value that a batch can pay for.
    """

    rounds: int = attrs.field(default=10, validator=COUNT)
    sampling: int = attrs.field(default=10, validator=COUNT)

    def _acquire(self, context: TrainContext, features: list[int]) -> Indices:
        gate, rng = context.gate, np.random.default_rng(context.seed)
        if gate.price(gate.rows, features).sum() <= gate.remaining:
            return _complete(context, gate.rows, features)
        batch = gate.remaining / self.rounds
        while True:
            prices = np.column_stack([gate.price(gate.rows, [j]) for j in features])
            left = gate.remaining * (1 - 1e-9)
            rows, columns = (gate.for_sale(gate.rows, features) & (prices <= left)).nonzero()
            if not len(rows):
                return gate.rows
            size = self.sampling * math.ceil(batch / (prices[rows, columns].mean() or batch))
            drawn = rng.permutation(len(rows))[: max(size, 1)]
            rows, columns = rows[drawn], columns[drawn]
            gains = _expected_gains(context, features, rows, columns, rng)
            order = np.argsort(-gains / np.maximum(prices[rows, columns], 1e-12), kind="stable")
            order = order[np.sort(np.unique(rows[order], return_index=True)[1])]
            spent = prices[rows[order], columns[order]].cumsum()
            order = order[: max(np.searchsorted(spent, min(batch, left), "right"), 1)]
            rows, columns = rows[order], columns[order]
            gate.buy_together((rows[columns == at], [features[at]]) for at in np.unique(columns))


def _expected_gains(
    context: TrainContext, features: list[int], rows: Indices, columns: Indices, rng: Any
) -> Floats:
    """Return the expected change in the number of right labels, from buying each of some values."""
    labels, k = context.labels, len(context.classes)
    bins = _binned(context, features)
    known, each = bins >= 0, np.arange(len(features))
    counts = np.ones((len(features), bins.max(initial=0) + 1, k))
    np.add.at(counts, (known.nonzero()[1], bins[known], labels[known.nonzero()[0]]), 1)
    totals = counts.sum(axis=1, keepdims=True)
    logs = np.log(counts / totals)
    scores = np.log(context.prior) + sum(logs[j, bins[:, j]] * known[:, j, None] for j in each)

    def right(scores: Floats, truth: Indices) -> Mask:
        return np.asarray(scores.argmax(axis=-1) == truth)

    # One more value changes the counts of its feature, bin and class, whichever case has it.
    judging, others = rng.permutation(len(labels))[:_MOST_JUDGING], np.zeros(counts.shape)
    for j, label in set(zip(columns.tolist(), labels[rows].tolist(), strict=True)):
        own = judging[known[judging, j]]
        same = bins[own, j] == np.arange(counts.shape[1])[:, None]
        refit = np.tile(scores[own], (len(same), 1, 1))
        refit[:, :, label] += np.log1p(same / counts[j, :, label, None])
        refit[:, :, label] -= np.log1p(1 / totals[j, 0, label])
        change = right(refit, labels[own]).sum(axis=1) - right(scores[own], labels[own]).sum()
        others[j, :, label] = change * len(labels) / len(judging)
    truth = labels[rows]
    itself = right(scores[rows, None] + logs[columns], truth[:, None]) * 1.0
    gains = itself - right(scores[rows], truth)[:, None] + others[columns, :, truth]
    return np.asarray((gains * (counts / totals)[columns, :, truth]).sum(axis=1))


def _binned(context: TrainContext, features: list[int]) -> Indices:
    """Return each value's quantile bin or category, or -1 for none."""
    values = context.gate.values(context.gate.rows, features)
    bins = np.full(values.shape, -1)
    for at, column in enumerate(context.gate.columns(features)):
        if (known := ~np.isnan(values[:, at])).any():
            own = values[known, at]
            cuts = np.unique(np.quantile(own, np.arange(1, _BINS) / _BINS, method="lower"))
            is_number = column.categories is None
            bins[known, at] = np.searchsorted(cuts, own) if is_number else own.clip(0, 8 * _BINS)
    return bins


def _incomplete(context: TrainContext, features: Sequence[int]) -> Indices:
    return np.flatnonzero(context.gate.for_sale(context.gate.rows, features).any(axis=1))


def _complete(context: TrainContext, rows: Indices, features: Sequence[int]) -> Indices:
    """Complete cases in turn while the budget lasts, and return all that are then complete."""
    gate = context.gate
    if len(rows):
        kept = rows[gate.price(rows, features).cumsum() <= gate.remaining * (1 + 1e-12)]
        gate.buy(gate.affordable(np.sort(kept), features, quiet=True), features)
    return np.setdiff1d(gate.rows, _incomplete(context, features))
