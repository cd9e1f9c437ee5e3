"""The estimator."""

import copy
import os
import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from costfa._base.arrays import Cells, Floats
from costfa._base.blame import Blame
from costfa._base.messages import listing, warn
from costfa._base.state import Fitted
from costfa._buying.records import Bill, Purchases, handing_back
from costfa._compose.config import read_config
from costfa._compose.parts import check_honoured, check_uses_weights, resolve
from costfa._contracts.policy import Policy
from costfa._data.labels import label_fault
from costfa._estimators.preparation import Setup
from costfa._estimators.readings import corrected, within_budget
from costfa._estimators.repricing import repriced
from costfa._estimators.settings import snapshot, warn_of_changes
from costfa._estimators.shared_goal import check_shared_goal, with_shared_goal
from costfa._estimators.summary import describe, summary, warn_if_unjudged
from costfa._estimators.training import as_trained, run_training, train_policy
from costfa._goals.amounts import check_free
from costfa._records.log import Log
from costfa._records.log_training import TrainingLog
from costfa._records.sampling import FEWEST_GROUPS, are_enough
from costfa._runtime import batch
from costfa._runtime.decisions import Decision, Decisions, Need
from costfa._runtime.explanation import Explanation
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.reference import answers_column
from costfa._runtime.stepping import CaseRun
from costfa._settings.settings import CERTIFIED, DEFAULTS, GOALS
from costfa.errors import DataError, SettingError


class CostAwareClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier that decides which feature values are worth buying, and bills them.

    Each part is a registered name, a dict of a name and its options, or an object. None leaves
    the choice to the method. A goal or part that the method does not support is an error.

    Parameters
    ----------
    prices : path, dict, PriceList or None
        What each feature costs. None is 1 each.
    method : part
        How to train.
    schema : dict, optional
        ``categorical``, ``numeric`` and ``ignore`` list columns. ``missing`` gives codes that mean
        a blank, and ``read_as`` numbers for text like ``"<0.01"``, for all columns or by column.
        ``not_ordered`` lists the columns whose blanks are tests that nobody ordered, or is "all".
        With ``[]`` every blank is a real result. Without it, a model is safe under both readings.
    learner : part or scikit-learn classifier, optional
        Preprocessing belongs in here, where it sees only bought values.
    selector, calibrator, cost_model, stop_rule : part, optional
    orderer : part or list of str, optional
        Paid features that a list leaves out are never bought.
    confidence : float, optional
        Stop once the label has this probability.
    error_cost : float or dict, optional
        What a mistake costs: one number, ``{true: cost}`` or ``{true: {predicted: cost}}``. In
        place of a number it takes the name of a column that is on file.
    refer_cost : float, optional
        The price at which a person decides a case rightly. Doubtful cases are then referred.
    objective : {"label", "probability"}
        Whether to buy for right labels, or for the Brier score of the probabilities.
    budget : float, optional
        The mean price per new case to aim for.
    max_alert_rate : dict, optional
        One class and a share, as in ``{"fraud": 0.01}``. Find as many of the class as possible,
        while giving its label to at most that share of cases.
    min_accuracy : float, optional
    min_recall, min_precision : dict, optional
        Constraints that are certified to hold with probability at least ``1 - risk``.
    reference : classifier, function or str, optional
        A fitted model whose answers are to be kept, a function of a frame, or the column of X that
        holds its answers. They stand in for y, and a case that reaches it gets its answer.
    min_agreement : float or dict, optional
        The agreement with the reference to certify: for each of its answers, or for some.
    risk : float
    max_cost : float, optional
        A hard limit on each new case's price.
    max_rounds : int, optional
        A hard limit on each new case's waits for delayed features.
    max_wait : float, optional
        A hard limit on each new case's time, in the unit of the price list's ``wait``.
    train_budget : float, optional
        A hard limit on the training bill. Required with a source.
    random_state : int or None
    n_jobs : int, optional
        Threads for the learners. It changes no result.

    Attributes
    ----------
    classes_ : ndarray
    feature_names_in_ : ndarray of str
        X's columns, then the priced ones that only a source has.
    n_features_in_ : int
    training_bill_ : Bill
    goal_met_ : bool
        False, with a warning, if these features and cases cannot meet the goal.
    """

    def __init__(
        self,
        prices: Any = None,
        *,
        method: Any = "auto",
        schema: Mapping[str, Any] | None = None,
        learner: Any = None,
        selector: Any = None,
        orderer: Any = None,
        calibrator: Any = None,
        cost_model: Any = None,
        stop_rule: Any = None,
        confidence: float | None = None,
        error_cost: float | str | Mapping[Any, Any] | None = None,
        budget: float | None = None,
        min_accuracy: float | None = None,
        min_recall: Mapping[Any, float] | None = None,
        risk: float = 0.05,
        max_cost: float | None = None,
        max_rounds: int | None = None,
        train_budget: float | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
        min_precision: Mapping[Any, float] | None = None,
        refer_cost: float | None = None,
        objective: str = "label",
        max_alert_rate: Mapping[Any, float] | None = None,
        max_wait: float | None = None,
        reference: Any = None,
        min_agreement: float | Mapping[Any, float] | None = None,
    ) -> None:
        self.prices = prices
        self.method = method
        self.schema = schema
        self.learner = learner
        self.selector = selector
        self.orderer = orderer
        self.calibrator = calibrator
        self.cost_model = cost_model
        self.stop_rule = stop_rule
        self.confidence = confidence
        self.error_cost = error_cost
        self.budget = budget
        self.min_accuracy = min_accuracy
        self.min_recall = min_recall
        self.risk = risk
        self.max_cost = max_cost
        self.max_rounds = max_rounds
        self.max_wait = max_wait
        self.train_budget = train_budget
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.min_precision = min_precision
        self.refer_cost = refer_cost
        self.objective = objective
        self.max_alert_rate = max_alert_rate
        self.reference = reference
        self.min_agreement = min_agreement

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        source: Any = None,
        ids: Any = None,
        resume: Purchases | None = None,
        sample_weight: Any = None,
        groups: Any = None,
    ) -> Self:
        """Train, buying only the values that the method asks for.

        Parameters
        ----------
        X : frame or array
            Without a source, the complete table: each value read is billed as if it were bought.
            With one, what is on file: its blanks and the priced columns it lacks can be bought.
            Or what :func:`read_log` returns, in which a case with a blank y has no outcome yet.
        y : array, optional
            The labels. With a reference there are none.
        source : callable, optional
            ``source(cases, features)`` gets an array of ids and a list of names, and returns
            those values as a frame or a 2-D array.
        ids : array, optional
            Unique ids for the source. The default is the pandas index, or else row positions.
        resume : Purchases, optional
            A failed run's ``error.purchases``. They are not bought again, and stay on the bill.
        sample_weight : array or str, optional
            How many new cases each one stands for, on any scale; or a column of that.
        groups : array or str, optional
            What ties cases together, such as the patient; or a column of that. Every split keeps
            a group whole, and intervals and certificates count groups. By default, any column that
            looks like an id and repeats gives them, even if it is ignored.

        Returns
        -------
        self

        Raises
        ------
        CostfaError
            Its ``purchases``, like those of any exception that ends the run, hold what was bought.

        Notes
        -----
        **Ids.** A feature that looks like an id is an error, unless ``schema`` gives its type. That
        is a column with a name such as ``patient_id``; text with 20 or more values that mostly
        belong to one or two cases; or a record number that follows the labels.

        **Groups.** Without ``groups``, a repeating column of text or whole numbers gives them if
        its name is that of a person's id, such as ``MRN``; if its name is that of another id, with
        at least 20 values and at most 20 rows a value; or if it has at least 20 values, and rows
        that share one are much more alike than others. A row with a blank id is its own group.
        Several ids are joined. If that links most rows, the id whose rows are most alike is used,
        or an error asks you to choose.

        **Labels.** Numbers with fractions are refused, and so are over 20 whole numbers that do not
        look like class codes. Text and a categorical dtype are always classes.

        **Totals.** A last row of sums, marked ``Total``, is left out, here and in :meth:`decide`.

        **A source's answer** may be a pandas, polars or Arrow frame, a dict of columns, a list of
        records or tuples, a 2-D array, a cursor, a Series, ``{id: value}``,
        ``{id: {feature: value}}`` or ``{feature: {id: value}}``. Ids may be in a column, the index
        or the keys. In an array, tuples or a cursor they come first.

        - A cursor without ids is refused. A function that seems to query a database, as by
          ``fetchall`` or ``read_sql``, is asked for one case at a time until an answer has ids. A
          query inside an installed package, or over two calls deep, is not detected.
        - An answer that lacks a case or a feature, repeats an id or has an unknown one raises
          ``SourceError``. The usable part is kept and billed.
        - An answer with no ids and the wrong number of rows raises it too, and nothing is kept.
        - A short answer with an unnamed index 0, 1, 2... is kept as if those were ids. ``resume``
          asks for it again if the missing cases' values show that they were row numbers.
        - An unreadable value is billed once, and ``resume`` asks for it again.

        **A reference object** is called once a batch, with the columns in X's order, names and
        types. If it fails, or returns a wrong shape or a new label, the error is a ``SourceError``.
        """
        settings, period = self.get_params(deep=False), None
        if isinstance(X, Log):
            name = None if self.reference is None else answers_column(self.reference)
            own = TrainingLog.of(
                X, y, sample_weight, groups, reference=name, live=source is not None
            )
            X, y, period = own.table, own.y, own.period
            sample_weight, groups = own.sample_weight, own.groups

        def check(setup: Setup) -> None:
            method = resolve("method", self.method)
            check_honoured(method, settings)
            check_shared_goal(settings, setup.gate.exact)
            if sample_weight is not None and setup.context.weights is not None:
                check_uses_weights(method)
            if not are_enough(setup.context.groups):
                raise DataError(
                    f"The cases fall into at most {FEWEST_GROUPS - 1} groups, too few to hold one "
                    "out. Check that groups names something like the patient."
                )
            if fault := label_fault(setup.classes):
                warn(f"This model will work only in memory, and cannot be saved. {fault}")

        def finish(setup: Setup, policy: Fitted[Policy]) -> None:
            trained = attrs.evolve(as_trained(settings, setup, policy), period=period)
            self._set_fitted(corrected(trained, setup), setup.bill())
            self._warn_of_shortfall()
            if period is not None:
                warn_if_unjudged(self._trained)

        sampling = {"sample_weight": sample_weight, "groups": groups}
        run_training(train_policy, finish, settings, X, y, source, ids, resume, check, **sampling)
        return self

    def decide(
        self,
        X: Any,
        *,
        source: Any = None,
        ids: Any = None,
        resume: Purchases | None = None,
        unavailable: Iterable[str] = (),
        audit: float = 0.0,
        log: str | os.PathLike[str] | None = None,
    ) -> Decisions:
        """Decide new cases, and bill them.

        Parameters
        ----------
        X, source, ids, resume
            As for :meth:`fit`. Columns that are not features are ignored.
        unavailable : list of str
            Features or panels that are down. They are not bought, and X need not hold them.
        audit : float
            The share of cases, drawn by their ids, that get everything else bought once the policy
            has decided. Audits keep to ``never`` and to the hard limits.
        log : str or path, optional
            A file to append the decisions to, for :func:`read_log`.

        Returns
        -------
        Decisions
        """
        with handing_back(resume):
            return batch.decide(
                self._fitted(),
                X,
                source,
                ids,
                resume,
                unavailable=unavailable,
                audit=audit,
                log=log,
                fingerprint=self._fingerprint(),
            )

    def predict(self, X: Any) -> Cells:
        """Return the labels that :meth:`decide` gives."""
        return self.decide(X).label

    def predict_proba(self, X: Any) -> Floats:
        """Return the probabilities that :meth:`decide` gives, in the order of ``classes_``."""
        return self.decide(X).proba

    def step(
        self,
        bought: Mapping[str, Any] | None = None,
        *,
        on_file: Mapping[str, Any] | None = None,
        unavailable: Iterable[str] = (),
        ordered: Iterable[str | Sequence[str]] | None = None,
        stop: bool = False,
    ) -> Need | Decision:
        """Say what one case needs next, or decide it. Nothing is remembered between calls.

        Parameters
        ----------
        bought : dict, optional
            Every value bought for the case so far. None is a value that came back empty. One that
            the policy did not ask for is billed, and otherwise counts as one on file does.
        on_file : dict, optional
            Values that cost nothing. Blanks, and names that are not features, are ignored.
        unavailable : list of str
            Features or panels that cannot be had. They are not billed, unless in ``ordered``.
        ordered : list of str or of lists of str, optional
            The items that were really ordered, with or without results yet. The bill and the hard
            limits then count these. An inner list holds the items that were ordered together.
        stop : bool
            Decide now, from what is in hand. A case that needs more gets the reason ``deadline``.

        Returns
        -------
        Need or Decision
        """
        run = CaseRun(self._fitted(), bought, on_file, unavailable, ordered, stop)
        run.warnings.warn("This case")
        return run.result

    def explain(
        self,
        bought: Mapping[str, Any] | None = None,
        *,
        on_file: Mapping[str, Any] | None = None,
        unavailable: Iterable[str] = (),
        ordered: Iterable[str | Sequence[str]] | None = None,
        stop: bool = False,
    ) -> Explanation:
        """Say, step by step, why one case buys what it does, or stops.

        Each step has ``known``, ``risk``, ``items``, ``price``, ``saving``, ``rule`` and ``buys``.
        A method that estimates no saving shows only its rule. The result also has ``notes``.

        Parameters
        ----------
        bought, on_file, unavailable, ordered, stop
            As for :meth:`step`.

        Returns
        -------
        record
            It prints as text, and has ``steps``, ``result`` and ``to_dict()``.
        """
        run = CaseRun(self._fitted(), bought, on_file, unavailable, ordered, stop)
        run.warnings.warn("This case")
        return run.explanation()

    def with_goal(self, **goal: Any) -> Self:
        """Return a fitted copy whose whole goal is replaced. It buys and refits nothing.

        Parameters
        ----------
        **goal
            Any of the constructor's goals that is not certified, such as ``error_cost``,
            ``budget``, ``max_alert_rate`` or ``confidence``.

        Returns
        -------
        CostAwareClassifier

        Raises
        ------
        SettingError
            If the method does not support the goal, or for any other keyword.
        """
        allowed = [name for name in GOALS if name not in CERTIFIED]
        if others := [name for name in goal if name not in allowed]:
            raise SettingError(
                f"with_goal takes {listing(allowed)}, not {listing(others)}. Certified goals and "
                "hard limits need a new fit."
            )
        goal = {name: DEFAULTS[name] for name in GOALS} | goal
        trained = self._fitted(exempt=GOALS)
        trained = attrs.evolve(trained, settings={**trained.settings, **snapshot(goal)}, lapse=None)
        check_free(trained.cost_columns, trained.tariff.prices)
        check_honoured(resolve("method", trained.settings["method"]), trained.settings)
        check_shared_goal(trained.settings, trained.tariff)
        with Blame(trained.policy):
            policy = trained.policy.result.with_goal(trained.context())
        trained = attrs.evolve(trained, policy=attrs.evolve(trained.policy, result=policy))
        return self._copy(with_shared_goal(trained), goal)

    def with_prices(self, prices: Any) -> Self:
        """Return a fitted copy under new prices. It buys nothing, and refits no learner.

        Parameters
        ----------
        prices : path, dict or PriceList
            As for the constructor, with a price for every feature.

        Returns
        -------
        CostAwareClassifier

        Warns
        -----
        CostfaWarning
            If a new fit is likely to do better, or if a certificate is dropped.

        Notes
        -----
        Whatever the new list does not mention is kept: panels, groups, prerequisites and other
        columns. Rules cannot change.

        - A feature's old ``cost``, or its figure in ``summary()["prices"]``, changes nothing. Any
          other number is its new ``cost``, without prerequisites.
        - The new prices of a panel's features must agree. A price of 0 makes that one feature free.
        - A group's fee is kept, unless every price changes by the same factor.
        - A ``panel``, ``group`` or ``requires`` replaces the old one, and a blank or None removes
          it.
        """
        trained = repriced(self._fitted(exempt=["prices"]), prices)
        return self._copy(trained, {"prices": trained.tariff.prices})

    def _copy(self, trained: FittedModel, changes: Mapping[str, Any]) -> Self:
        other = copy.copy(self)
        other.set_params(**changes)
        other._set_fitted(within_budget(trained), self.training_bill_)
        other._warn_of_shortfall()
        return other

    def describe(self) -> str:
        """Return the policy in words, with the training bill."""
        return describe(self._fitted(), self.training_bill_)

    def summary(self) -> dict[str, Any]:
        """Return what :meth:`describe` says, as data that JSON can hold.

        An accuracy or a recall is ``{value, low, high, cases}``, with a 95% interval. A method may
        add keys.

        ``method``, ``classes``, ``prices``, ``items``, ``full_price``, ``may_buy``
            The model, and the features that it may ask for.
        ``goal``, ``shortfall``, ``max_cost``, ``max_rounds``, ``max_wait``, ``caveats``
            The goal, why it is not met, the hard limits, and what the estimates assume.
        ``groups``, ``reference``, ``sought_class``, ``class_weights``
            The columns of groups; the reference's feature; the one class that the goal names; and
            the classes' weights, if a rare one is weighted.
        ``training``
            The bill's ``total``, ``mean`` and ``cases``.
        ``estimates``
            ``cases``, ``mean_price``, ``mean_rounds``, ``mean_wait``, ``accuracy`` and its lower
            end ``plan_on``, ``brier``, ``total_cost``, ``referred``, and each class's ``recall``,
            ``precision`` and ``alert_rate``. None if nothing can be estimated.
        ``frontier``
            Other policies' ``mean_price`` and ``accuracy``, and any ``error_cost``. With a
            ``sought_class``, also its ``recall``, ``precision`` and ``alert_rate``.
        ``certificate``
            Its ``statement`` and the ``tests`` that passed, or None.
        ``buys``, ``recovery``
            Under ``adaptive``, each feature's share of cases. Under ``auto``, what it
            ``may_also_buy`` off the plan. ``replaces_stages`` is true only for some models of
            0.2.0.
        ``rule_columns``, ``price_columns``, ``kinds``
            The columns that must be on file, and each common kind of case's ``heading`` and
            ``stages``.
        ``tree``, ``rules``
            A tree's nodes and leaves.
        ``stages``
            Each stage's ``number``, the features it is ``knowing``, the shares that ``reach`` it,
            ``stop`` and are ``referred`` there, its ``moves`` to later stages, and its ``rules``.

        A stage's rule applies to the cases whose ``feature`` ``is`` as stated, and whose label is
        among its ``answers``. They take its first step whose test holds: ``confidence_below``,
        ``expected_cost_over``, ``expected_brier_over``, a stop rule's own ``if``, or none. A step
        has the features to ``get``, the items to ``order`` in each round, their ``price``, the next
        ``stage`` (None to stop), and whether it ``refers`` the case.
        """
        return summary(self._fitted(), self.training_bill_)

    def __sklearn_clone__(self) -> Self:
        """Share the reference, which scikit-learn would replace with an unfitted copy."""
        bare = copy.copy(self)
        bare.reference = None
        other: Self = BaseEstimator.__sklearn_clone__(bare)
        other.reference = self.reference
        return other

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.target_tags.required = self.reference is None
        return tags

    def _set_fitted(self, trained: FittedModel, bill: Bill) -> None:
        self._trained = trained
        self._file: tuple[str, str] | None = None  # its name and SHA-256, once saved or loaded
        self._unsaved_name = f"unsaved-{secrets.token_hex(16)}"
        self.classes_ = trained.classes
        self.feature_names_in_ = np.array(trained.names, object)
        self.n_features_in_ = len(trained.names)
        self.training_bill_ = bill
        self.goal_met_ = trained.shortfall is None

    def _fingerprint(self) -> str:
        """Return what names the model in a log: its file's hash, once it has one."""
        return self._unsaved_name if self._file is None else self._file[1]

    def _names_in_logs(self) -> set[str]:
        """Return the names on its own lines, from before it was saved and after."""
        return {self._unsaved_name, self._fingerprint()}

    def _warn_of_shortfall(self) -> None:
        if shortfall := self._trained.shortfall:
            warn(f"The goal is not met. {shortfall}")

    def _fitted(self, exempt: Collection[str] = ()) -> FittedModel:
        if not hasattr(self, "_trained"):
            check_is_fitted(self)
        warn_of_changes(self, self._trained.settings, exempt)
        return self._trained


def from_config(path: str | os.PathLike[str]) -> CostAwareClassifier:
    """Return the unfitted classifier that a TOML file describes.

    Parameters
    ----------
    path : str or path
        Its keys are :class:`CostAwareClassifier`'s parameters, and paths are relative to it.

    Returns
    -------
    CostAwareClassifier
    """
    return CostAwareClassifier(**read_config(path))
