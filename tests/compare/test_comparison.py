"""What ``compare`` fits, on which cases, and what it returns."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, recall_score

import costfa
from comparing import PRICES, QUICK, cases, compared
from costfa import CostAwareClassifier
from costfa.errors import CostfaError, CostfaWarning, DataError, SettingError
from costfa.plugin import stratified_folds
from costfa_plugins.papers.cascades import CFA


class Spy:
    """``cfa``, noting the ages of the cases that it is trained on."""

    honours: ClassVar = {"confidence"}

    def __init__(self, every_goal=False, fail_without=None):
        self.trains_for_every_goal, self.fail_without, self.seen = every_goal, fail_without, []

    def train(self, context):
        context.gate.buy(context.gate.rows, [0])
        self.seen.append(set(context.gate.values(context.gate.rows, [0])[:, 0]))
        if self.fail_without is not None and self.fail_without not in self.seen[-1]:
            raise RuntimeError("out of reagent")
        return CFA().train(context)


@pytest.fixture(scope="module")
def usual():
    return compared(methods=["cfa", "csnb", "auto"])


def settings_of(comparison, method):
    return comparison.summary().query("method == @method")["setting"].tolist()


@pytest.mark.parametrize(
    ("method", "setting", "parameters"),
    [
        ("cfa", "confidence=0.95", {"method": "cfa", "confidence": 0.95}),
        ("csnb", "confidence=0.95", {"method": "csnb", "confidence": 0.95}),
        ("auto", "confidence=0.95", {"method": "auto", "confidence": 0.95}),
        ("buy everything", "", {"method": "single-all"}),
        ("buy nothing", "", {"method": "single-all", "max_cost": 0}),
        ("best fixed subset", "budget=1", {"method": "fixed-subset", "budget": 1}),
    ],
)
@pytest.mark.filterwarnings("ignore:The goal is not met")
def test_each_row_is_what_a_fresh_fit_on_the_other_folds_gives(usual, method, setting, parameters):
    X, y = cases()
    folds = stratified_folds(np.unique(y, return_inverse=True)[1], 3, 0)
    rows = usual.results().query("method == @method and setting == @setting")
    assert rows["fold"].tolist() == [1, 2, 3]
    for row in rows.itertuples():
        test = folds == row.fold - 1
        model = CostAwareClassifier(PRICES, **parameters)
        model.set_params(learner=None if method in ("csnb", "auto") else "naive-bayes")
        decisions = model.fit(X[~test], y[~test]).decide(X[test])
        train, new = model.training_bill_.total, decisions.cost.sum()
        assert (row.train_cost, row.test_cost, row.total_cost) == (train, new, train + new)
        assert (row.accuracy, row.balanced_accuracy, row.recall_sick) == pytest.approx(
            (
                (decisions.label == y[test]).mean(),
                balanced_accuracy_score(y[test], decisions.label),
                recall_score(y[test], decisions.label, pos_label="sick"),
            )
        )


def test_the_subset_yardstick_is_fixed_subset_by_one_of_its_two_orderers(usual):
    X, y = cases()
    test = stratified_folds(np.unique(y, return_inverse=True)[1], 3, 0) == 0
    either = []
    for orderer in ("fcs-rf", "value-for-money"):
        model = CostAwareClassifier(
            PRICES, method="fixed-subset", budget=11, orderer=orderer, learner="naive-bayes"
        )
        decisions = model.fit(X[~test], y[~test]).decide(X[test])
        either.append([(decisions.label == y[test]).mean(), decisions.cost.sum()])
    row = usual.results().query("setting == 'budget=11' and fold == 1")
    assert row[["accuracy", "test_cost"]].iloc[0].tolist() in either


def test_the_frontier_is_the_settings_that_none_beats(usual):
    summary = usual.summary().round(9)
    for row in summary.itertuples():
        cost, accuracy = summary["cost_per_case"], summary["accuracy"]
        no_worse = summary[(cost <= row.cost_per_case) & (accuracy >= row.accuracy)]
        tied = summary[(cost == row.cost_per_case) & (accuracy == row.accuracy)]
        assert tied["on_frontier"].sum() == (len(no_worse) == len(tied))


def test_a_paired_test_is_of_the_differences_by_fold(usual):
    by_fold = usual.results().set_index(["method", "setting", "fold"]).sort_index()["test_cost"]
    differences = by_fold["cfa", "confidence=0.7"] - by_fold["buy everything", ""]
    found = usual.paired("cfa at confidence=0.7", "buy everything", "test_cost")
    assert found.mean == pytest.approx(differences.mean())
    assert found.low < found.mean < found.high < 0
    with pytest.raises(SettingError, match="cfa at confidence"):
        usual.paired("cfa", "buy everything")


@pytest.mark.parametrize(("every_goal", "fits"), [(False, 6), (True, 3)])
def test_a_method_that_trains_for_every_goal_is_fitted_once_a_fold(every_goal, fits):
    spy = Spy(every_goal)
    assert settings_of(compared(methods=[spy]), "Spy") == ["confidence=0.7", "confidence=0.95"]
    assert len(spy.seen) == fits


def test_a_group_stays_in_one_fold_and_each_repeat_deals_afresh():
    X, y = cases()
    X["ward"], spy = np.arange(len(X)) // 6, Spy()
    found = costfa.compare(
        X, y, PRICES, methods=[spy], confidence=0.8, groups="ward", repeats=2, **QUICK
    )
    held_out = [~X["age"].isin(seen) for seen in spy.seen]
    assert all((test.groupby(X["ward"]).nunique() == 1).all() for test in held_out)
    assert (sum(held_out[:3]) == 1).all()
    assert (sum(held_out[3:]) == 1).all()
    assert len({tuple(test) for test in held_out}) == 6
    assert found.results()["repeat"].tolist()[:6] == [1, 1, 1, 2, 2, 2]


def test_each_method_gets_only_the_goals_and_learners_that_it_honours():
    found = compared(
        methods=["cfa", "csnb"], confidence=None, error_cost=[50, 500], learner=["j48", "logistic"]
    )
    assert settings_of(found, "csnb") == ["error_cost=50", "error_cost=500"]
    assert settings_of(found, "cfa (j48)") == settings_of(found, "cfa (logistic)")
    assert settings_of(found, "cfa (j48)")[0] == "confidence=0.6"
    assert found.notes == [
        "cfa does not support error_cost, so it runs without.",
        "cfa gets its default sweep, from confidence=0.6 to confidence=0.99.",
        "csnb does not support learner, so it runs without.",
    ]
    assert found.notes[1] in str(found)


def test_a_config_file_brings_its_goal_and_its_prices(tmp_path, usual):
    lines = "".join(f"{name},{cost}\n" for name, cost in PRICES.items())
    (tmp_path / "prices.csv").write_text("feature,cost\n" + lines)
    (config := tmp_path / "mine.toml").write_text(
        'method = "cfa"\nconfidence = 0.95\nprices = "prices.csv"'
    )
    found = compared(methods=[config, config], prices=None, confidence=None).summary()
    expected = usual.summary().query("method == 'cfa'")["total_cost"].iloc[1]
    assert found["method"][:2].tolist() == ["mine", "mine #2"]
    assert found["total_cost"][:2].tolist() == [expected, expected]
    with pytest.raises(SettingError, match="prices of 'mine' differs"):
        compared(methods=[config], prices=PRICES | {"dear": 11})


def test_a_failed_fold_is_named_and_the_others_are_kept(tmp_path):
    X, y = cases()
    fold = stratified_folds(np.unique(y, return_inverse=True)[1], 3, 0)[0] + 1
    named = f"Spy at confidence=0.95 failed on fold {fold}. .*out of reagent"
    with pytest.warns(CostfaWarning, match=named):
        found = compared(methods=[Spy(fail_without=X["age"][0])], confidence=0.95)
    rows = found.results()
    assert rows.loc[rows["accuracy"].isna(), ["method", "fold"]].to_numpy().tolist() == [
        ["Spy", fold]
    ]
    assert found.summary()["folds"].tolist()[:2] == [2, 3]
    assert "Spy" not in found.finding
    assert "Some folds failed" in found.finding
    found.save(tmp_path)
    assert "out of reagent" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_methods_warnings_are_gathered_rather_than_raised():
    text = " ".join(str(compared(methods=["csnb"], train_budget=500)).split())
    assert text.count("warned on at least one fold: train_budget runs short") == 1


class Broken:
    def fit(self, context):
        raise ArithmeticError("no")


def test_it_is_an_error_if_every_fold_fails():
    prices = dict.fromkeys(PRICES, 0)
    with pytest.raises(CostfaError, match=r"Every fold failed\. cfa .* folds 1, 2, 3.*'Broken'"):
        compared(prices=prices, learner=Broken(), yardstick_learner=Broken())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"confidence": [0.8, 90]}, "confidence is 90"),
        ({"methods": ["cfaa"]}, "Did you mean 'cfa'"),
        ({"methods": []}, "methods is empty"),
        ({"method": "cfa"}, "Did you mean 'methods'"),
        ({"methods": ["csnb"], "learner": "j48"}, "None of the methods supports 'learner'"),
        ({"yardstick_learner": "j49"}, "Did you mean 'j48'"),
        ({"folds": 1}, "folds is 1"),
        ({"folds": 61}, "no more than the 60 cases"),
        ({"groups": np.arange(120) % 2}, "no more than the 2 groups"),
        ({"groups": [1, 2]}, "one value for each of the 120"),
        ({"groups": [*range(119), None]}, "119 has no group"),
        ({"repeats": 0}, "repeats is 0"),
        ({"n_jobs": 0}, "n_jobs is 0"),
        ({"train_budget": -1}, "train_budget is -1"),
        ({"prices": {"age": 0}}, "has no price"),
        ({"schema": {"numeric": ["colour"]}}, "'colour' holds numbers"),
    ],
)
def test_bad_input_is_refused_before_anything_is_fitted(options, message):
    spy = Spy()
    with pytest.raises((SettingError, DataError), match=message):
        compared(**{"methods": [spy]} | options)
    assert not spy.seen


def test_a_class_with_one_case_is_warned_of_and_scored_where_it_is_held_out():
    X, y = cases()
    y[0] = "rare"
    with pytest.warns(CostfaWarning, match="'rare' has fewer cases than the 3 folds"):
        found = costfa.compare(X, y, PRICES, methods="cfa", confidence=0.9, **QUICK)
    assert found.results()["recall_rare"][:3].dropna().tolist() == [0]
    assert not found.failures


@pytest.mark.parametrize("in_library", ["polars", "numpy"], indirect=True)
def test_other_kinds_of_table_give_the_same_figures(in_library, usual):
    X, y = cases()
    found = costfa.compare(in_library(X), y, PRICES, methods="cfa", confidence=0.7, **QUICK)
    for column in ("accuracy", "total_cost"):
        assert list(found.results()[column][:3]) == list(usual.results()[column][:3])


def test_the_fixed_subset_is_not_spent_on_features_that_repeat_each_other():
    rng = np.random.default_rng(0)
    major, minor = rng.normal(0, [[1.5], [1]], (2, 240))
    X = pd.DataFrame(
        {"minor": minor} | {f"major{n}": major + rng.normal(0, 0.05, 240) for n in "ab"}
    )
    prices = {"minor": 1.2, "majora": 1, "majorb": 1}
    found = costfa.compare(X, major + minor > 0, prices, methods="cfa", confidence=0.9, **QUICK)
    two = found.summary().query("method == 'best fixed subset' and 1.5 < cost_per_case < 3")
    assert two["accuracy"].max() > 0.9  # the major one alone can reach about 0.81


def test_the_bar_counts_every_fit(capsys):
    compared(progress=True)
    assert "12/12" in capsys.readouterr().err


def test_two_processes_give_the_same_table(usual):
    found = compared(methods=["cfa", "csnb", "auto"], n_jobs=2)
    pd.testing.assert_frame_equal(found.results(), usual.results(), check_exact=True)
