"""Splitting a comparison's cases: into stratified folds, by a scikit-learn splitter, or by time."""

import warnings
from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from costfa._base.arrays import Floats, Indices
from costfa._base.messages import listing, warn
from costfa._base.validation import count
from costfa._compare.problem import Problem
from costfa._contracts.fitting import stratified_folds
from costfa._data.raw_column import distinct
from costfa._data.times import read_times
from costfa._records.sampling import by_case
from costfa.errors import DataError, SettingError


@attrs.frozen(eq=False)
class Split:
    """The cases to train on, and those to decide."""

    train: Indices
    test: Indices


def splits_of(problem: Problem, folds: Any, repeats: int, time: Any, X: Any) -> list[Split]:
    """Read ``folds``, ``repeats`` and ``time``. No group is on both sides of a split."""
    is_number = not hasattr(folds, "split") and not isinstance(folds, Iterable)
    if is_number or isinstance(folds, str):
        n_folds = count(folds, "folds")
        if time is None:
            everyone = np.arange(len(problem.cases.truth))
            held_out = _stratified(problem, n_folds, repeats)
            return [Split(np.delete(everyone, rows), rows) for rows in held_out]
        pairs = _forward(_times(time, problem), n_folds)
    elif time is not None:
        raise SettingError("time makes its own splits. Give folds as a number, or leave time out.")
    else:
        pairs = _given(folds, problem, X)
    if repeats != 1:
        raise SettingError("repeats is only for stratified folds. Leave it out.")
    splits, groups = list[Split](), problem.cases.groups
    for train, test in pairs:
        kept = train if groups is None else train[~np.isin(groups[train], groups[test])]
        if not len(kept) or not len(test) or np.isin(test, train).any():
            raise SettingError(
                f"Split {len(splits) + 1} has no cases on one side, or the same case on both. Give "
                "fewer folds or, with groups, a splitter such as GroupKFold."
            )
        splits.append(Split(kept, test))
    return splits


def _given(folds: Any, problem: Problem, X: Any) -> list[tuple[Indices, Indices]]:
    everyone = np.arange(len(problem.cases.truth))
    try:
        with warnings.catch_warnings():
            # A splitter that ignores groups says so, but they are kept apart afterwards.
            warnings.filterwarnings("ignore", category=UserWarning, module="sklearn")
            given = (
                folds.split(X, problem.cases.truth, problem.cases.groups)
                if hasattr(folds, "split")
                else folds
            )
            pairs = [(everyone[train], everyone[test]) for train, test in given]
    except (ValueError, TypeError, IndexError) as error:
        raise SettingError(
            f"folds cannot split these cases: {str(error).rstrip('.')}. Give a number, a "
            "scikit-learn splitter, or pairs of training and test positions."
        ) from error
    if not pairs:
        raise SettingError("folds holds no split. Give a number, or a scikit-learn splitter.")
    return pairs


def _forward(times: Floats, n_folds: int) -> list[tuple[Indices, Indices]]:
    """Cut the cases into periods, and test on each after the first. Ties stay together."""
    starts = np.unique(np.sort(times)[np.arange(n_folds + 1) * len(times) // (n_folds + 1)])
    if n_folds < 2 or len(starts) <= n_folds:
        raise SettingError(
            f"folds is {n_folds}, which takes {n_folds + 1} periods of about equal size, and these "
            f"times give {len(starts)}. Give at least 2 folds, and fewer than the periods."
        )
    period = np.searchsorted(starts, times, "right") - 1
    return [
        (np.flatnonzero(period < at), np.flatnonzero(period == at)) for at in range(1, len(starts))
    ]


def _times(given: Any, problem: Problem) -> Floats:
    cells = by_case(given, problem.cases.table, "time")
    if cells.dtype.kind == "M":
        cells = cells.astype("datetime64[us]")
    place = problem.cases.table.place
    values, codes = distinct(cells.astype(object), "time")
    times = read_times(values, codes, place)
    if np.isnan(times).any():
        raise DataError(
            f"{place(int(np.isnan(times).argmax()))}: its time is blank. Give each case a number, "
            "or a date such as 2024-03-31."
        )
    return times


def _stratified(problem: Problem, n_folds: int, repeats: int) -> list[Indices]:
    """Return the held-out cases of repeated stratified k-fold, with each group kept together."""
    labels, groups = problem.cases.truth, problem.cases.groups
    counts = np.bincount(labels)
    most = int(counts.max() if groups is None else min(counts.max(), groups.max() + 1))
    if not 2 <= n_folds <= most:
        limit = "cases of the largest class" if most == counts.max() else "groups"
        raise SettingError(
            f"folds is {n_folds}. Give at least 2, and no more than the {most} {limit}."
        )
    if repeats < 1:
        raise SettingError(f"repeats is {repeats}. Give at least 1.")
    rare = problem.cases.classes[np.flatnonzero(counts < n_folds)]
    if len(rare):
        warn(
            f"The class {listing(rare)} has fewer cases than the {n_folds} folds, "
            "so its recall comes only from folds that have one. Use fewer folds, or merge classes."
        )
    seeds = problem.settings["random_state"] + np.arange(repeats)
    folds = [fold for seed in seeds for fold in _split(labels, groups, n_folds, seed)]
    if not all(map(len, folds)):
        raise SettingError(f"The groups do not fill {n_folds} folds. Give fewer folds.")
    return folds


def _split(labels: Indices, groups: Indices | None, n_folds: int, seed: int) -> list[Indices]:
    if groups is None:
        fold_of = stratified_folds(labels, n_folds, seed)
        return [np.flatnonzero(fold_of == fold) for fold in range(n_folds)]
    # Shuffled here, since the splitter's own shuffle differs between its versions.
    shuffled = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
    with warnings.catch_warnings():
        # It would warn of a rare class again.
        warnings.filterwarnings("ignore", category=UserWarning, module="sklearn")
        return [test for _, test in StratifiedGroupKFold(n_folds).split(labels, labels, shuffled)]
