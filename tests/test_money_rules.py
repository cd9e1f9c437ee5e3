"""The seven rules about money, for every registered method, on seeded random problems."""

import copy
import math
import pickle
from decimal import Decimal
from functools import cached_property

import numpy as np
import pandas as pd
import pytest

import clinic
import costfa
from clinic import assert_same_decisions
from costfa._compose.parts import honoured_by, resolve
from costfa._compose.registry import registry
from costfa.errors import BudgetError, CostfaError, PluginError, SourceError
from repeats import seeds, usually

# Tight budgets and tiny tables rightly draw warnings.
pytestmark = pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")

METHODS = registry().names("method")
# Without sizes, rfa rehearses cfa off the bill: the one documented exception to rule 1.
OPTIONS = {"rfa": {"sizes": [30, 20, 12, 8]}}
COST_MODELS = [None, "per-feature", {"name": "grouped", "fee": "round"}]
GOALS = ["confidence", "error_cost", "budget", "min_accuracy", "min_recall"]


def honours(method):
    return honoured_by(resolve("method", method))


def seeds_for(method):
    """Return the seeds of a method's problems. Six seeds cover every setting of a problem."""
    if method == "auto":
        return seeds(6)
    # Seeds 1 and 4 set max_cost, and seed 2 sets max_rounds, so every method meets both limits.
    capped = [1, 4][METHODS.index(method) % 2]
    return usually([capped, 2], sweep=seeds(6))


class Lab(clinic.Lab):
    """Answers with arrays, which is quicker."""

    @cached_property
    def _cells(self):
        return self.table.to_numpy(), {case: row for row, case in enumerate(self.table.index)}

    def answer(self, cases, features):
        cells, rows = self._cells
        return cells[np.ix_([rows[case] for case in cases], [int(name[1:]) for name in features])]


class Problem:
    """A random table, price list and settings, and the runs on them that tests share."""

    def __init__(self, method, seed):
        self.method, self.seed = method, seed
        rng = self.rng = np.random.default_rng(seed)
        n_train, width = int(rng.integers(45, 75)), int(rng.integers(3, 6))
        truth = rng.permutation(np.arange(n_train + 15) % rng.integers(2, 4))
        table = pd.DataFrame({f"f{j}": self._column(truth) for j in range(width)})
        table.index = [f"p{number:03}" for number in rng.permutation(len(truth))]
        self.table, self.X, self.new = table, table[:n_train], table[n_train:]
        self.y = np.array(["a", "b", "c"])[truth[:n_train]]
        on_file = table.where(rng.random(table.shape) < rng.choice([0, 0.15, 0.4]))
        on_file = on_file.drop(columns=table.columns[-1]) if seed % 2 else on_file
        self.on_file, self.new_on_file = on_file[:n_train], on_file[n_train:]
        self.prices = {name: self._price() for name in table}
        self.settings = self._settings()

    def _column(self, truth):
        values = truth * self.rng.uniform(0.3, 2) + self.rng.normal(size=len(truth))
        if self.rng.random() < 0.3:
            values = np.array(["low", "mid", "high", "top"])[np.digitize(values, [0, 1, 2.5])]
        return pd.Series(values).mask(self.rng.random(len(truth)) < self.rng.choice([0, 0.02, 0.2]))

    def _price(self):
        cost = Decimal(str(self.rng.choice([0, 0.1, 0.2, 0.7, 1.1, 0.0003, 2.35])))
        line = {"cost": cost, "delayed": bool(self.rng.random() < 0.7)}
        if cost and self.rng.random() < 0.5:
            line |= {"cost": cost + Decimal("0.3"), "group": "blood", "discounted_cost": cost}
        return line

    def _settings(self):
        rng, takes = self.rng, honours(self.method)
        costs = [line["cost"] for line in self.prices.values()]
        full = float(sum(costs))
        settings = {
            "prices": self.prices,
            "method": {"name": self.method, **OPTIONS.get(self.method, {})},
            "cost_model": COST_MODELS[rng.integers(3)],
            "random_state": self.seed,
            # Limits that some purchases meet exactly are where a rounding error would show.
            "max_cost": float(sum(rng.permutation(costs)[:3])) if self.seed % 3 == 1 else None,
            "max_rounds": int(rng.integers(1, 3)) if self.seed % 4 == 2 else None,
            "train_budget": round(full * len(self.X) * [2, 0.5, 0.25][self.seed % 3], 1),
        }
        if goals := [goal for goal in GOALS if goal in takes]:
            goal = goals[self.seed % len(goals)]
            settings[goal] = {
                "confidence": float(rng.choice([0.7, 0.9, 0.99])),
                "error_cost": 20 * full + 1,
                "budget": full / 2,
                "min_accuracy": 0.4,
                "min_recall": {"a": 0.4},
            }[goal]
        if "learner" in takes and self.seed % 6:
            settings["learner"] = ["naive-bayes", "naive-bayes", "j48"][self.seed % 3]
        if "calibrator" in takes and self.seed % 6 == 4:
            settings["calibrator"] = "platt"
        return settings

    def classifier(self, **changes):
        return costfa.CostAwareClassifier(**copy.deepcopy(self.settings) | changes)

    def train(self, lab, resume=None, **changes):
        return self.classifier(**changes).fit(self.on_file, self.y, source=lab, resume=resume)

    @cached_property
    def live(self):
        """A model trained through a laboratory, and that laboratory."""
        lab = Lab(self.table)
        try:
            return self.train(lab), lab
        except BudgetError:
            # A method may refuse a budget as too small, but only before it spends any.
            assert lab.calls == 0
            self.settings["train_budget"] = 5 * self.settings["train_budget"] + 1
            return self.train(lab), lab

    @cached_property
    def decided(self):
        lab = Lab(self.table)
        return self.live[0].decide(self.new_on_file, source=lab), lab

    def owed(self, lab):
        """Price a laboratory's books, case by case, in exact decimals."""
        owed, fee_paid = dict.fromkeys(self.table.index, Decimal(0)), set()
        for cases, names in lab.filled:
            if isinstance(self.settings["cost_model"], dict):
                fee_paid = set()
            for case in cases:
                for line in (self.prices[name] for name in names):
                    grouped = "group" in line and self.settings["cost_model"] != "per-feature"
                    owed[case] += line[
                        "discounted_cost" if grouped and case in fee_paid else "cost"
                    ]
                    fee_paid |= {case} if grouped else set()
        return owed

    def with_unbought_changed(self, X, bought):
        changed = {}
        for j, name in enumerate(X):
            numeric = pd.api.types.is_numeric_dtype(X[name])
            other = self.rng.normal(0, 1e6, len(X)) if numeric else ["another", "low"] * len(X)
            other = pd.Series(other[: len(X)], X.index).mask(np.arange(len(X)) % 5 == 4)
            changed[name] = X[name].where(bought[:, j], other)
        return pd.DataFrame(changed)


@pytest.fixture(
    scope="module",
    params=[(method, seed) for method in METHODS for seed in seeds_for(method)],
    ids=lambda param: f"{param[0]}-{param[1]}",
)
def problem(request):
    made = Problem(*request.param)
    assert made.live  # which settles its budget
    return made


def cells(mask, cases, classifier):
    return {(cases[i], classifier.feature_names_in_[j]) for i, j in np.argwhere(mask)}


def saved(classifier, path):
    costfa.save(classifier, path)
    return path.read_bytes()


def recorded(purchases):
    return sorted((case, each.feature) for each in purchases.deliveries for case in each.ids)


def test_1_values_that_were_not_bought_change_nothing(problem, tmp_path):
    real = {"not_ordered": []}  # Imputing blanks reads the whole table: a documented exception.
    first = problem.classifier(schema=real).fit(problem.X, problem.y)
    changed = problem.with_unbought_changed(problem.X, first.training_bill_.bought)
    second = problem.classifier(schema=real).fit(changed, problem.y)
    assert saved(first, tmp_path / "first") == saved(second, tmp_path / "second")
    assert first.training_bill_.total <= problem.settings["train_budget"]

    decisions = first.decide(problem.new)
    changed = problem.with_unbought_changed(problem.new, decisions.bought)
    assert_same_decisions(decisions, second.decide(changed))


def test_2_nothing_is_bought_twice_or_when_on_file(problem):
    for lab, on_file in (
        (problem.live[1], problem.on_file),
        (problem.decided[1], problem.new_on_file),
    ):
        assert len(lab.sold) == len(set(lab.sold))
        held = {(case, name) for name in on_file for case in on_file[name].dropna().index}
        assert not held & set(lab.sold)


def test_3_the_bill_is_what_the_source_was_asked_for(problem):
    classifier, lab = problem.live
    bill = classifier.training_bill_
    assert cells(bill.bought, problem.X.index, classifier) == set(lab.sold)
    assert bill.total == float(sum(problem.owed(lab).values())) == bill.purchases.total
    assert sum(bill.by_feature.values()) == pytest.approx(bill.total)

    decisions, lab = problem.decided
    owed = problem.owed(lab)
    assert cells(decisions.bought, problem.new.index, classifier) == set(lab.sold)
    assert decisions.cost.tolist() == [float(owed[case]) for case in problem.new.index]
    assert decisions.bill.total == float(sum(owed.values()))


def test_4_hard_limits_hold_exactly(problem):
    settings, lab = problem.settings, problem.decided[1]
    assert sum(problem.owed(problem.live[1]).values()) <= Decimal(str(settings["train_budget"]))
    if settings["max_cost"] is not None:
        assert max(problem.owed(lab).values()) <= Decimal(str(settings["max_cost"]))
        assert problem.live[0].decide(problem.new).cost.max() <= settings["max_cost"]
    if settings["max_rounds"] is not None:
        waits = [c for c, names in lab.filled if any(problem.prices[n]["delayed"] for n in names)]
        for case in problem.new.index:
            assert sum(case in cases for cases in waits) <= settings["max_rounds"]


def test_4_a_budget_a_hair_below_the_bill_is_kept(problem):
    budget = max(0, sum(problem.owed(problem.live[1]).values()) - Decimal("1e-9"))
    lab = Lab(problem.table)
    try:
        problem.train(lab, train_budget=float(budget))
    except BudgetError:
        assert sum(problem.owed(lab).values()) == 0
    assert sum(problem.owed(lab).values()) <= budget


@pytest.mark.parametrize("method", METHODS)
def test_5_what_can_be_checked_is_checked_before_buying(method):
    problem = Problem(method, 0)
    X, y, lab = problem.on_file, problem.y, Lab(problem.table)
    no_goal = dict.fromkeys(GOALS)
    faults = [
        {"learner": "naive-baye"},
        {"learner": {"name": "j48", "no_such_option": 1}},
        {"calibrator": "plat"},
        {"selector": object()},
        {"stop_rule": {"name": "confidence", "per_stage": [90]}},
        {"orderer": ["f0", "no such feature"]},
        {"cost_model": "groupd"},
        {"max_cost": -1},
        {"max_rounds": 1.5},
        {"train_budget": None},
        {"train_budget": math.nan},
        {"n_jobs": 0},
        {"schema": {"categorical": ["no such feature"]}},
        {**no_goal, "confidence": 90},
        {**no_goal, "error_cost": {"no such class": 5}},
        {**no_goal, "min_recall": {"a": 2}},
        {**no_goal, "confidence": 0.9, "budget": 1},
    ]
    for fault in faults:
        with pytest.raises(CostfaError):
            problem.train(lab, **fault)
        assert lab.calls == 0, fault
    for arguments in (
        {"X": X, "y": y[1:]},
        {"X": X, "y": [None, *y[1:]]},
        {"X": X, "y": y, "ids": [0] * len(y)},
        {"X": X.assign(unpriced=1), "y": y},
        {"X": X.assign(f0=np.inf), "y": y},
        {"X": X, "y": y, "resume": "yes"},
    ):
        with pytest.raises(CostfaError):
            problem.classifier().fit(**arguments, source=lab)
        assert lab.calls == 0


def failing(problem, calls):
    """Return a laboratory that fails once midway, and the error that should come of it."""
    fault, error = [
        (ConnectionError("the line is down"), SourceError),
        (KeyboardInterrupt(), KeyboardInterrupt),
        (lambda answer: answer[1:], SourceError),
    ][problem.seed % 3]
    return Lab(problem.table, {calls - problem.seed % max(1, calls - 1): fault}), error


def test_6_training_resumes_after_the_source_fails(problem, tmp_path):
    whole, whole_lab = problem.live
    lab, error = failing(problem, whole_lab.calls)
    purchases = costfa.Purchases()
    if whole_lab.calls:
        with pytest.raises(error) as caught:
            problem.train(lab)
        purchases = pickle.loads(pickle.dumps(caught.value.purchases))
    assert recorded(purchases) == sorted(lab.sold)

    resumed = problem.train(lab, purchases)
    assert sorted(lab.sold) == sorted(whole_lab.sold)
    assert saved(resumed, tmp_path / "resumed") == saved(whole, tmp_path / "whole")


@pytest.mark.parametrize("share", usually([0.3], sweep=[0.3, 0.6]))
@pytest.mark.parametrize("method", METHODS)
def test_6_a_resumed_run_on_a_tight_budget_keeps_to_its_course(method, share, tmp_path):
    X, y = clinic.patients(90)
    budget = share * len(X) * sum(clinic.PRICES.values())

    def train(lab, resume=None):
        classifier = clinic.cfa(method={"name": method, **OPTIONS.get(method, {})})
        return classifier.set_params(train_budget=budget).fit(X[[]], y, source=lab, resume=resume)

    whole = train(whole_lab := clinic.Lab(X))
    expected = saved(whole, tmp_path / "whole")
    assert 0 < whole.training_bill_.total <= budget
    with pytest.raises(SourceError) as caught:
        train(lab := clinic.Lab(X, {whole_lab.calls: ConnectionError()}))
    for purchases in (caught.value.purchases, whole.training_bill_.purchases):
        assert saved(train(lab, purchases), tmp_path / "resumed") == expected
        assert lab.filled == whole_lab.filled


def test_6_deciding_resumes_after_the_source_fails(problem):
    (classifier, _), (whole, whole_lab) = problem.live, problem.decided
    lab, error = failing(problem, whole_lab.calls)
    purchases = costfa.Purchases()
    if whole_lab.calls:
        with pytest.raises(error) as caught:
            classifier.decide(problem.new_on_file, source=lab)
        purchases = caught.value.purchases
    assert recorded(purchases) == sorted(lab.sold)

    resumed = classifier.decide(problem.new_on_file, source=lab, resume=purchases)
    assert sorted(lab.sold) == sorted(whole_lab.sold)
    assert_same_decisions(resumed, whole)


class Flaky:
    """Naive Bayes, which fails whenever a test says so."""

    def __init__(self, fails):
        self.fails = fails

    def fit(self, context):
        if self.fails():
            raise MemoryError("out of memory")
        return resolve("learner", "naive-bayes").part.fit(context)


@pytest.mark.parametrize("method", METHODS)
def test_6_training_resumes_after_the_learner_fails(method):
    if "learner" not in honours(method):
        pytest.skip("it takes no learner")
    problem = Problem(method, 0)
    whole_lab, lab = Lab(problem.table), Lab(problem.table)
    whole = problem.train(whole_lab, learner=Flaky(lambda: False))
    with pytest.raises(PluginError, match="out of memory") as caught:
        problem.train(lab, learner=Flaky(lambda: lab.calls > whole_lab.calls // 2))
    assert recorded(caught.value.purchases) == sorted(lab.sold) != []

    resumed = problem.train(lab, caught.value.purchases, learner=Flaky(lambda: False))
    assert sorted(lab.sold) == sorted(whole_lab.sold)
    assert resumed.training_bill_.total == whole.training_bill_.total


def test_6_a_resumed_run_that_goes_another_way_keeps_the_bill_and_the_budget(problem):
    first, first_lab = problem.live
    lab = Lab(problem.table)
    lab.filled = list(first_lab.filled)
    try:
        second = problem.train(lab, first.training_bill_.purchases, random_state=problem.seed + 99)
        purchases = second.training_bill_.purchases
        assert second.training_bill_.total == purchases.total
    except BudgetError as error:  # the first run may have left too little
        purchases = error.purchases
    assert recorded(purchases) == sorted(lab.sold)
    assert purchases.total == float(sum(problem.owed(lab).values()))
    assert purchases.total <= problem.settings["train_budget"]


def test_7_the_same_seed_gives_the_same_purchases_whatever_n_jobs(problem):
    lab = Lab(problem.table)
    again = problem.train(lab, n_jobs=2)
    assert lab.filled == problem.live[1].filled
    assert_same_decisions(again.decide(problem.new), problem.live[0].decide(problem.new))


@pytest.mark.parametrize("outage", [False, True], ids=["", "outage"])
def test_a_loop_over_step_ends_as_decide_does(problem, outage):
    classifier, on_file = problem.live[0], problem.new_on_file
    down = [problem.table.columns[problem.seed % 3]] if outage else []
    resume = costfa.Purchases(unavailable={name: on_file.index.to_numpy() for name in down})
    batch = classifier.decide(on_file, source=Lab(problem.table), resume=resume)
    for row, case in enumerate(on_file.index):
        bought, quoted, held = {}, 0.0, on_file.loc[case].to_dict()
        while isinstance(
            now := classifier.step(bought, on_file=held, unavailable=down), costfa.Need
        ):
            assert now.features
            assert not bought.keys() & set(now.features)
            assert now.so_far.cost == pytest.approx(quoted)
            bought |= {name: problem.table.loc[case, name] for name in now.features}
            quoted += now.price
        assert set(bought) == set(classifier.feature_names_in_[batch.bought[row]])
        assert (now.label, now.reason, now.cost) == (
            batch.label[row],
            batch.reason[row],
            batch.cost[row],
        )
        assert now.cost == pytest.approx(quoted)
        np.testing.assert_allclose(now.proba, batch.proba[row], rtol=1e-9, atol=1e-12)
        assert now.confidence == now.proba[classifier.classes_.tolist().index(now.label)]


def test_a_saved_or_pickled_model_decides_and_bills_the_same(problem, tmp_path):
    classifier = problem.live[0]
    costfa.save(classifier, tmp_path / "model")
    costfa.save(loaded := costfa.load(tmp_path / "model"), tmp_path / "again")
    for copied in (loaded, costfa.load(tmp_path / "again"), pickle.loads(pickle.dumps(classifier))):
        decisions = copied.decide(problem.new_on_file, source=Lab(problem.table))
        assert_same_decisions(decisions, problem.decided[0])
        assert copied.describe() == classifier.describe()
        assert copied.goal_met_ == classifier.goal_met_


@pytest.mark.parametrize("method", METHODS)
def test_the_problems_make_every_method_spend(method):
    """Otherwise the rules above would hold of nothing."""
    problems = (Problem(method, seed) for seed in reversed(seeds_for(method)))
    assert any(p.live[0].training_bill_.total > 0 < p.decided[0].bill.total for p in problems)
