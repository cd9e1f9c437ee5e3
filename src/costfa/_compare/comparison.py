"""``costfa.compare``, and what it returns."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from costfa._base.arrays import Indices
from costfa._base.messages import nearest, warn
from costfa._base.validation import cores, count, share
from costfa._compare import contenders, tables
from costfa._compare.class_finding import find_for_class
from costfa._compare.finding import Finding, find
from costfa._compare.problem import check_contender, check_shared, prepare_problem
from costfa._compare.record import run_record
from costfa._compare.running import run_jobs
from costfa._compare.scores import Design, Score, Scoreboard
from costfa._compare.sought import SoughtClass
from costfa._compare.splits import Split, splits_of
from costfa._data.cells import as_text
from costfa._data.table import make_frame
from costfa._estimators.labelled import LabelledCases
from costfa._goals.error_costs import cost_columns
from costfa._report.text import as_csv, paragraph
from costfa._settings.settings import SETTINGS
from costfa._stats.estimates import Estimate, effective_cases
from costfa.errors import CostfaError, SettingError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison:
    """What :func:`compare` found. Printing it gives the table and the finding.

    A setting is named as in ``"cfa at confidence=0.9"``, or by its method if that has only one.

    Attributes
    ----------
    finding : str
        The result in words, with its caveats.
    notes : list of str
        Which methods got a default sweep, or do not support a setting.
    failures : list of str
        The settings and folds that failed, with the cause.
    """

    def __init__(self, results: Scoreboard, finding: Finding, library: str | None) -> None:
        self._results, self._finding, self._library = results, finding, library
        self.finding = str(finding)
        self.notes = list(results.notes)
        self.failures = results.failures()

    def results(self) -> Any:
        """Return ``results.csv`` as a frame.

        Returns
        -------
        frame
            A row for each setting and fold, in X's own dataframe library.

        Notes
        -----
        ``method``, ``setting``, ``fold``, ``repeat``
            Folds count from 1, and continue through the repeats.
        ``accuracy``, ``balanced_accuracy``, ``recall_<class>``
            On the held-out cases that are not referred. ``low_<metric>`` and ``high_<metric>`` are
            Wilson's interval for that fold.
        ``auroc``, ``brier``, ``referred``, and each class's ``specificity``, ``ppv`` and ``npv``
            As in :func:`evaluate`.
        ``alert_rate_<class>``, ``accuracy_with_referred``
            Only under a goal that names the class, and with a ``refer_cost``.
        ``train_cost``, ``test_cost``, ``total_cost``
            The fold's totals, for ``n_train`` and ``n_test`` cases.
        ``cost_per_case``, ``rounds_per_case``
            Means over the held-out cases.
        ``error_cost_per_case``, ``cost_with_errors``
            Only under an error cost: the mean cost of mistakes, and that plus ``cost_per_case``.
        ``goal_met``, ``error``
            The model's ``goal_met_``, and why the fold failed, if it did.
        """
        return self._frame(self._fold_rows())

    def summary(self) -> Any:
        """Summarise each setting over the folds.

        An interval for a share is never narrower than Wilson's. One for a difference of shares, or
        for a cost that counts mistakes, is never narrower than Bonett and Price's. ``on_frontier``
        marks the settings on the frontier of price and accuracy.

        Returns
        -------
        frame
            A row for each setting. Each metric's mean comes with its 95% interval, as in
            ``low_accuracy`` and ``high_accuracy``. ``accuracy_change`` and ``p_value`` are against
            buying everything.
        """
        return self._frame([tables.summary_row(s, self._results) for s in self._results.scores])

    def paired(self, first: str, second: str, metric: str = "accuracy") -> Estimate:
        """Test the difference in a metric, the first setting's minus the second's, fold by fold.

        Parameters
        ----------
        first, second : str
            The settings' names.
        metric : str
            An accuracy, a recall or a cost, as ``results.csv`` names it.

        Returns
        -------
        record
            With ``mean``, ``low``, ``high`` and ``p_value``, from the corrected resampled t-test.
            They never claim more than the number of cases could show.
        """
        metrics = self._results.design.metrics
        if metric not in metrics:
            raise SettingError(f"There is no metric {metric!r}. {nearest(metric, metrics)}")
        return self._score(first).less(self._score(second), metric)

    def plot(self, name: str = "frontier", *, settings: Sequence[str] | None = None) -> "Figure":
        """Return one of the report's plots.

        Parameters
        ----------
        name : {"frontier", "thresholds", "total_cost", "flow", "features", "calibration"}
        settings : list of str, optional
            Those that the last four show. The default is the leading methods' best.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from costfa._compare.report import draw

        names = [settings] if isinstance(settings, str) else settings
        return draw(name, self._results, self._finding, [self._score(each) for each in names or ()])

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write ``results.csv`` and ``report.html`` in a folder.

        Parameters
        ----------
        folder : str or path
            It is made if need be.
        """
        from costfa._compare.report import render
        from costfa._report.page import write_files

        page = render(self._results, self._finding).encode()
        write_files(folder, {"results.csv": as_csv(self._fold_rows()), "report.html": page})

    def __str__(self) -> str:
        blocks = [
            tables.as_text(self._results, self._finding),
            "\n".join(map(paragraph, [*self.notes, *self._results.warnings()])),
            tables.finding_as_text(self._finding),
        ]
        return "\n\n".join(filter(None, blocks))

    def __repr__(self) -> str:
        return f"<Comparison of {len(self._results.scores)} settings. {self._finding.headline}>"

    def _score(self, name: str) -> Score:
        scores = self._results.scored
        found = [s for s in scores if s.name == name] or [s for s in scores if s.method == name]
        if len(found) != 1:
            names = [score.name for score in found or scores]
            raise SettingError(f"No one setting with results is {name!r}. {nearest(name, names)}")
        return found[0]

    def _fold_rows(self) -> list[dict[str, Any]]:
        return [tables.fold_row(s, at) for s in self._results.scores for at in range(len(s.folds))]

    def _frame(self, rows: Sequence[Mapping[str, Any]]) -> Any:
        return make_frame({key: [row[key] for row in rows] for key in rows[0]}, self._library)


def compare(
    X: Any,
    y: Any,
    prices: Any = None,
    *,
    methods: Any = None,
    folds: Any = 10,
    repeats: int = 1,
    groups: Any = None,
    sample_weight: Any = None,
    time: Any = None,
    tolerance: float = 0.01,
    yardstick_learner: Any = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool | None = None,
    **settings: Any,
) -> Comparison:
    """Cross-validate methods over a sweep of goals, beside three yardsticks.

    The yardsticks are to buy nothing, to buy everything, and to buy the best fixed subset.

    Parameters
    ----------
    X, y, prices
        As for :class:`CostAwareClassifier`. X is the complete table.
    methods : list or dict, optional
        Each is a method's name, a dict of its name and options, a config file's path, or a
        :class:`CostAwareClassifier`. A dict of these gives them names. The default is ``auto``
        and ``cfa``.
    folds : int or splitter
        The number of stratified folds; or any scikit-learn splitter, or the splits that it gives.
    repeats : int
        How many times the stratified cross-validation is repeated, each with new folds.
    groups : str or array, optional
        A column, which is then not a feature, or one value a case. A group stays in one fold: under
        other splits, a tested group's cases are left out of training.
    sample_weight : str or array, optional
        Likewise. The weights count in training and in the scores.
    time : str or array, optional
        Likewise, of numbers or dates. The cases are cut into ``folds + 1`` periods, and each after
        the first is decided by models trained on those before it.
    tolerance : float
        The finding picks the cheapest setting whose accuracy and balanced accuracy are no further
        than this below those of buying everything. If there is one ``error_cost``, and it is the
        only goal or differs between mistakes, every setting labels by it, and the finding picks
        the least price plus error cost instead. Under a goal that names a class, that class's
        recall takes the place of the accuracies; or under ``min_recall``, its precision.
    yardstick_learner : part, optional
        The default is ``auto``.
    random_state : int or None
    n_jobs : int, optional
        Folds to run at once; -1 is one a core. It changes no result.
    scheduler : str, optional
        The address of a Dask scheduler to run them on instead.
    progress : bool, optional
        Whether to show a bar. By default it is shown on a terminal.
    **settings
        Any other parameter of :class:`CostAwareClassifier`. ``confidence``, ``error_cost``,
        ``budget``, ``min_accuracy`` and ``learner`` may be lists. Each method gets those that it
        supports, and a default sweep if that leaves it no goal.

    Returns
    -------
    Comparison

    Raises
    ------
    costfa.errors.CostfaError
        If the input is bad, or every fold fails. Otherwise a failure is a warning.

    Notes
    -----
    The default sweep is of ``error_cost``, from 0.1 to 300 times the full price: 16 values if one
    fit serves every goal, or else 6. A method without that goal gets a ``confidence`` of 0.6, 0.7,
    0.8, 0.9, 0.95 and 0.99, or else up to 13 values of ``budget``.

    A config file among the methods keeps its own parts, limits and goal. Its ``prices``, ``schema``
    and ``cost_model`` apply to the whole comparison, so two files must agree on them.

    A setting that failed in a fold cannot be picked, unless buying everything failed there too.
    With several error costs, each setting labels by its own, and the pick goes by accuracy.
    """
    valid = sorted(SETTINGS.keys() - {"method"})
    for key in settings.keys() - valid:
        raise SettingError(f"compare has no {key!r}. {nearest(key, [*valid, 'methods', 'folds'])}")
    n_jobs = None if n_jobs is None else cores(n_jobs, "n_jobs")
    repeats, tolerance = count(repeats, "repeats"), share(tolerance, "tolerance")
    by_case = {"groups": groups, "sample_weight": sample_weight, "time": time}
    options = {
        "folds": folds if hasattr(folds, "split") or np.isscalar(folds) else "given by case",
        "repeats": repeats,
        **{
            k: v if v is None or isinstance(v, str) else "given by case" for k, v in by_case.items()
        },
        "tolerance": tolerance,
    }
    given = contenders.read_methods(methods)
    settings |= {"prices": prices, "random_state": random_state}
    settings = contenders.with_shared(given, settings)
    asked = (goal.get("error_cost") for goal in contenders.asked_goals(settings, given))
    problem = prepare_problem(X, y, settings, next(filter(cost_columns, asked), None), **by_case)
    check_shared(given, settings, problem)
    compared, notes = contenders.assign_goals(given, problem.settings, problem.tariff)
    goals = contenders.asked_goals(settings, compared)
    costs, refer_cost = contenders.scoring_costs(goals, problem.class_names)
    compared += contenders.yardsticks(problem.settings, yardstick_learner, problem.tariff)
    for contender in compared:
        check_contender(contender, problem)
    if costs and (costs.is_unequal or refer_cost is not None):
        compared = [attrs.evolve(each, by_costs=True) for each in compared]
        notes.append(
            "The yardsticks, and settings whose goal does not decide the labels, give each case "
            "the label of least expected error cost under their probabilities"
            + ("." if refer_cost is None else ", or refer it if that costs less.")
        )
    sought = SoughtClass.of(goals, problem.class_names)
    if sought is not None:
        compared = [attrs.evolve(each, sought=sought) for each in compared]
        notes.append(sought.note)
    notes += problem.notes

    cases = attrs.evolve(problem.cases, costs=costs, refer_cost=refer_cost)
    splits = splits_of(problem, folds, repeats, time, X)
    refers = any("refer_cost" in goal for each in compared for goal in each.goals.values())
    design = _design(cases, splits, repeats, refers=refers or refer_cost is not None)
    design = attrs.evolve(design, sought=sought)
    jobs = [(each, at, split) for at, split in enumerate(splits) for each in compared]
    done = run_jobs(jobs, cases, n_jobs, scheduler, progress)
    scores = tuple(
        Score(each, goal, tuple(done[each.name, goal, at] for at in range(len(splits))), design)
        for each in compared
        for goal in each.goals
    )
    record = run_record(problem, compared, options)
    results = Scoreboard(scores, design, problem.tariff, tuple(notes), record)
    if not results.scored:
        raise CostfaError(f"Every fold failed. {results.failures()[0]}")
    for failure in results.failures():
        warn(failure)
    finding = find_for_class(results, sought, tolerance) if sought else find(results, tolerance)
    return Comparison(results, finding, cases.table.library)


def _design(cases: LabelledCases, splits: Sequence[Split], repeats: int, *, refers: bool) -> Design:
    weights = np.ones(len(cases.truth)) if cases.weights is None else cases.weights

    def n_cases(rows: Indices) -> float:
        return effective_cases(weights[rows], None if cases.groups is None else cases.groups[rows])

    tested = np.concatenate([split.test for split in splits])
    return Design(
        classes=tuple(map(as_text, cases.classes)),
        class_sizes=np.bincount(cases.truth),
        n_folds=len(splits) // repeats,
        repeats=repeats,
        error_cost=cases.costs.matrix(cases.amounts().mean(axis=0)) if cases.costs else None,
        train_to_test=sum(len(split.train) for split in splits) / len(tested),
        distinct=n_cases(np.unique(tested)) / sum(n_cases(split.test) for split in splits),
        refers=refers,
    )
