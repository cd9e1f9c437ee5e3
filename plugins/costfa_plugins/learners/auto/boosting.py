"""Gradient boosting (Friedman, 2001), stopped early on the out-of-fold log-loss."""

import json
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit, log_softmax

from costfa.plugin import Floats, Indices, LearnContext, Mask
from costfa_plugins._numerics import cross_entropy
from costfa_plugins._threads import in_threads
from costfa_plugins.learners._ranks import RankTransform
from costfa_plugins.learners.auto import tuning
from costfa_plugins.learners.auto.task import Task
from costfa_plugins.learners.boosted import XGBoostPredictor, as_matrix, by_class, common_settings


def split_gains(context: LearnContext) -> Floats:
    """Return each feature's total split gain in a small boosted model."""
    booster = Boosting(Task(context)).boost(tuning.RANKING_ROUNDS, tuning.RANKING_SETTINGS).booster
    gains = booster.get_score(importance_type="total_gain")
    return np.array([np.sum(gains.get(f"f{at}", 0.0)) for at in range(len(context.columns))])


def best_depth(task: Task, folds: Indices) -> tuple[int, int, Floats]:
    """Return the depth of least out-of-fold log-loss, with its rounds and its margins."""
    depths = tuning.DEPTHS if len(folds) >= tuning.FEW_CASES else (tuning.SHALLOW,)
    found = [(depth, *Boosting(task, depth).cross_fit(folds)) for depth in depths]
    first, last = (
        -(task.targets * log_softmax(margins + task.log_prior[:, None], axis=0)).sum(axis=0)
        * task.weights
        for *_, margins in (found[0], found[-1])
    )
    error = np.std(first - last) * np.sqrt(len(first))
    least = max(tuning.GAIN_FOR_DEPTH * first.sum(), tuning.Z_FOR_DEPTH * error)
    return found[-1] if (first - last).sum() > least else found[0]


class Boosting:
    """Fits boosters to a task. Identical cases are boosted as one, with their weights added up."""

    def __init__(self, task: Task, depth: int = tuning.SHALLOW) -> None:
        self._task, self._transform = task, RankTransform.fit(task.context)
        self._settings = _settings(task) | {"max_depth": depth}
        ranks = self._transform.apply(task.context.values)
        as_bytes = ranks.view(np.dtype((np.void, ranks[0].nbytes)))[:, 0]
        _, first, self._row_of = np.unique(as_bytes, return_index=True, return_inverse=True)
        self._distinct_rows = ranks[first]

    def cross_fit(self, folds: Indices) -> tuple[int, Floats]:
        """Boost the folds in step. Return the best number of rounds, and its margins by class."""
        import xgboost

        task, runs = self._task, []
        for held in (folds == fold for fold in np.unique(folds)):
            rows, places = np.unique(self._row_of[held], return_inverse=True)
            train, test = self._matrix(~held), as_matrix(task.context, self._distinct_rows[rows])
            runs.append((held, places, train, test, xgboost.Booster(self._settings, [train, test])))
        best = prior = np.broadcast_to(task.log_prior[:, None], task.targets.shape)
        least, best_rounds, rounds = cross_entropy(best, task.targets, task.weights)[0], 0, 0
        floor = tuning.LOSS_FLOOR * least
        while rounds < tuning.MAX_ROUNDS:
            more, scores = max(5, rounds // 4), np.empty(best.shape)
            boosted = partial(_boost_fold, numbers=range(rounds, rounds + more), scores=scores)
            in_threads(boosted, runs, task.context.n_jobs)
            rounds += more
            loss = cross_entropy(scores, task.targets, task.weights)[0]
            if (gain := least - loss) > 0:
                best, least, best_rounds = scores, loss, rounds
            if gain < tuning.MIN_ROUND_GAIN * more * (least + floor):
                break
        return best_rounds, best - prior

    def fit(self, rounds: int) -> XGBoostPredictor:
        """Boost on every case, with finer bins and steps than the folds could afford."""
        context, finer = self._task.context, dict[str, Any]()
        two, many = context.n_classes == 2, len(context.labels) >= tuning.FEW_CASES
        wide = two and len(context.columns) > tuning.MANY_COLUMNS
        slower = 2 if rounds * context.n_classes <= tuning.FEW_TREES else 1
        slow = wide or self._settings["max_depth"] > tuning.DEPTHS[0]
        finer["max_bin"] = tuning.FINAL_BINS // (4 if slow else 1)
        if two and many:
            rounds, finer["reg_lambda"] = round(rounds * tuning.FINAL_ROUNDS), 1
        if wide:
            slower, finer["colsample_bynode"] = tuning.WIDE_SLOWER, tuning.WIDE_COLUMN_SHARE
            finer |= tuning.BEST_FIRST if many else {}
        return self.boost(slower * rounds, finer | {"eta": self._settings["eta"] / slower})

    def boost(self, rounds: int, settings: dict[str, Any]) -> XGBoostPredictor:
        """Boost on every case, with some settings changed. The margins include the log prior."""
        import xgboost

        train = self._matrix(np.ones(len(self._row_of), bool))
        booster = xgboost.train(self._settings | settings, train, rounds)
        k = self._task.context.n_classes
        return XGBoostPredictor(self._transform.used_by(booster), booster, k)

    def _matrix(self, cases: Mask) -> Any:
        context, k = self._task.context, self._task.context.n_classes
        keys = self._row_of[cases] * k + context.labels[cases]
        pairs, places = np.unique(keys, return_inverse=True)
        weights = np.bincount(places, self._task.weights[cases])
        return as_matrix(context, self._distinct_rows[pairs // k], label=pairs % k, weight=weights)


def _boost_fold(run: tuple[Mask, Indices, Any, Any, Any], numbers: range, scores: Floats) -> None:
    """Add some rounds to a fold's booster, and fill in its held-out cases' scores."""
    held, places, train, test, booster = run
    for number in numbers:
        booster.update(train, number)
    margins = booster.predict(test, output_margin=True, validate_features=False)
    scores[:, held] = by_class(margins)[places].T


def _settings(task: Task) -> dict[str, Any]:
    (n, width), prior = task.context.values.shape, task.log_prior
    two = len(prior) == 2
    return common_settings(task.context) | {
        "eta": tuning.BINARY_STEP if two else tuning.MULTICLASS_STEP,
        "reg_lambda": tuning.BINARY_LAMBDA if two and n >= tuning.FEW_CASES else 1,
        "max_bin": tuning.FOLD_BINS // (3 if len(prior) > tuning.FEW_CLASSES else 1),
        "min_child_weight": tuning.MIN_CHILD_WEIGHT,
        "max_delta_step": tuning.MAX_LEAF_STEP,
        "colsample_bynode": tuning.COLUMN_SHARE if width >= tuning.SAMPLE_COLUMNS_FROM else 1,
        # Given a base_margin instead, XGBoost 3.5 runs all the earlier trees again every round.
        "base_score": json.dumps([expit(prior[1] - prior[0])] if two else prior.tolist()),
    }
