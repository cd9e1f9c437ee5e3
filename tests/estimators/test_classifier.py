"""The estimator among scikit-learn's tools, and with each kind of table."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import costfa
from clinic import PRICES, Lab, assert_same_decisions, cfa, patients
from costfa.errors import DataError, SettingError

pytestmark = pytest.mark.filterwarnings("ignore:The goal is not met")

X, Y = patients(blanks=0.05)
CHECKED = {each.method: each for each in (cfa(None), costfa.CostAwareClassifier())}
BY_DESIGN = {
    "check_sample_weight_equivalence_on_dense_data": "A weight of 2 is one case, and not two: it "
    "is bought once, falls in one fold, and is no more evidence.",
    "check_sample_weight_equivalence_on_sparse_data": "scikit-learn 1.6.0 runs it even on an "
    "estimator that takes no sparse input.",
}


@pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")
@parametrize_with_checks(list(CHECKED.values()), expected_failed_checks=lambda _: BY_DESIGN)
def test_it_passes_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:.*got the reason")  # a fold may hold a feature's only blank
def test_cross_val_score_gives_each_folds_price_plus_error_cost():
    folds, expected = StratifiedKFold(3), []
    for train, test in folds.split(X, Y):
        decisions = cfa().fit(X.iloc[train], Y[train]).decide(X.iloc[test])
        errors = (decisions.label != Y[test]) * np.where(Y[test] == "sick", 500, 20)
        expected.append(-np.mean(decisions.bought @ list(PRICES.values()) + errors))
    scorer = costfa.total_cost_scorer({"sick": 500, "well": 20})
    for estimator in (cfa(), make_pipeline(cfa())):
        scores = cross_val_score(estimator, X, Y, cv=folds, scoring=scorer, error_score="raise")
        np.testing.assert_allclose(scores, expected)


@pytest.mark.parametrize(("error_cost", "best"), [(1, 0.55), (1000, 0.99)])
@pytest.mark.filterwarnings("ignore:.*got the reason")  # a fold may hold a feature's only blank
def test_grid_search_buys_more_when_errors_cost_more(error_cost, best):
    grid = {"confidence": [0.55, 0.99], "learner__max_iter": [500]}
    scorer = costfa.total_cost_scorer(error_cost)
    search = GridSearchCV(cfa(learner=LogisticRegression()), grid, scoring=scorer, cv=2).fit(X, Y)
    assert search.best_params_["confidence"] == best
    assert scorer(search, X, Y) == scorer(search.best_estimator_, X, Y)


def test_the_scorer_refuses_a_wrong_cost_and_a_model_with_no_bill():
    with pytest.raises(SettingError, match="error_cost is -1"):
        costfa.total_cost_scorer(-1)
    with pytest.raises(SettingError, match="LogisticRegression has no bill"):
        costfa.total_cost_scorer(1)(LogisticRegression(), X, Y)


def test_fitting_leaves_the_table_and_the_parameters_as_they_were():
    table, ours = X.copy(), cfa(costfa.PriceList(PRICES), method={"name": "cfa", "min_cases": 5})
    fitted = clone(ours).fit(table, Y)
    pd.testing.assert_frame_equal(table, X)
    assert fitted.get_params() == ours.get_params()


def test_every_kind_of_table_gives_the_same_model_and_decisions(in_library):
    expected, ours = cfa().fit(X, Y), cfa().fit(in_library(X), Y)
    assert ours.feature_names_in_.tolist() == list(X)
    assert ours.describe() == expected.describe()
    assert_same_decisions(ours.decide(in_library(X)), expected.decide(X))
    assert_same_decisions(expected.decide(in_library(X)), expected.decide(X))


def test_a_source_may_answer_in_any_kind_of_table(in_library):
    def source(cases, features):
        return in_library(X.loc[cases, features])

    ours = cfa(train_budget=np.inf).fit(X[[]], Y, source=source)
    from_table = cfa(schema={"not_ordered": []}).fit(X, Y)
    assert_same_decisions(ours.decide(X[[]], source=source), from_table.decide(X))


def test_a_frame_of_decisions_is_in_the_callers_library(in_library):
    table = in_library(X)
    ids = [f"{row:03}" for row in range(len(X))]
    decisions = cfa().fit(X, Y).decide(table, ids=ids)
    frame = decisions.to_frame()
    assert type(frame) is (pd.DataFrame if isinstance(table, np.ndarray) else type(table))
    columns = {name: np.asarray(frame[name]).tolist() for name in ("id", "label", "bought", "cost")}
    assert columns["id"] == ids
    assert columns["label"] == decisions.label.tolist()
    assert columns["bought"] == [";".join(X.columns[row]) for row in decisions.bought]
    assert len(set(columns["bought"])) > 1
    assert columns["cost"] == (decisions.bought @ list(PRICES.values())).tolist()


def test_no_cases_give_no_decisions(in_library):
    decisions = cfa().fit(X, Y).decide(in_library(X[:0]))
    assert (decisions.proba.shape, decisions.bill.total) == ((0, 2), 0)
    assert len(decisions.to_frame()) == 0


def test_frames_are_matched_by_name_and_other_columns_are_passed_over():
    ours = cfa().fit(X, Y)
    shuffled = X[X.columns[::-1]].assign(note=[["unreadable"]] * len(X))
    assert_same_decisions(ours.decide(shuffled), ours.decide(X))
    assert_same_decisions(ours.decide(X.rename(columns={"tsh": "TSH"})), ours.decide(X))
    with pytest.raises(DataError, match=r"lacks the column 'tsh'.*Did you mean 'tsh2'"):
        ours.decide(X.rename(columns={"tsh": "tsh2"}))


def test_features_are_those_of_x_and_then_the_priced_ones_that_it_lacks():
    ours = cfa(train_budget=np.inf).fit(X[["tsh", "age"]], Y, source=Lab(X))
    assert ours.feature_names_in_.tolist() == ["tsh", "age", "ward", "scan"]


def test_a_masked_value_is_a_blank():
    values = X[["age", "scan"]].to_numpy()
    masked = np.ma.array(np.nan_to_num(values, nan=1e6), mask=np.isnan(values))
    expected = cfa([0, 1]).fit(values, Y).decide(values)
    assert_same_decisions(cfa([0, 1]).fit(masked, Y).decide(masked), expected)


@pytest.mark.filterwarnings("ignore:Some values are far")
def test_an_unseen_category_counts_as_no_evidence():
    ours = cfa().fit(X, Y)
    with pytest.warns(costfa.errors.CostfaWarning, match="'south' in 'ward'"):
        unseen = ours.decide(X.assign(ward="south"))
    assert_same_decisions(unseen, ours.decide(X.assign(ward=None)))


def test_a_schema_sets_types_codes_and_columns_to_leave_out():
    coded = X.assign(
        id=range(len(X)),
        ward=X.ward.map({"east": 1, "north": 2, "west": 3}),
        age=X.age.fillna(-9),
        tsh=X.tsh.astype(object).mask(X.tsh < -1, "<-1"),
    )
    schema = {"ignore": "id", "categorical": "ward", "missing": [-9], "read_as": {"<-1": -1.5}}
    plain = X.assign(tsh=X.tsh.mask(X.tsh < -1, -1.5))
    ours = cfa(schema=schema).fit(coded, Y)
    assert_same_decisions(ours.decide(coded), cfa().fit(plain, Y).decide(plain))


@pytest.mark.parametrize(
    ("table", "labels", "message"),
    [
        (X[:0], Y[:0], "0 cases"),
        ("data.csv", Y, "not a str.*read_table"),
        (X, [object(), object()] * 60, "cannot be sorted"),
        (X, Y[1:], "each of X's 120 cases"),
        (X, ["sick"] * len(X), "only one class"),
        (X, [np.nan, *Y[1:].tolist()], "case 0 has no label"),
        (X.assign(age=pd.Timestamp(2020, 1, 1)), Y, "'age' holds dates"),
        (X.assign(age=["old", *range(len(X) - 1)]), Y, "case 0: 'age' holds numbers.*'old'"),
        (X.set_axis(["age", "age", "tsh", "scan"], axis=1), Y, "repeats the column 'age'"),
        (np.ones((len(X), 3)), Y, "3 unnamed columns, but there are 4 prices"),
    ],
)
def test_a_table_that_cannot_be_trained_on_is_refused(table, labels, message):
    with pytest.raises(DataError, match=message):
        cfa().fit(table, labels)


def test_step_offers_the_answer_so_far_and_prices_what_is_next():
    ours = cfa().fit(X, Y)
    need = ours.step({"ward": "north"}, on_file={"age": 52, "name": "passed over"})
    assert (need.features, need.price, need.so_far.cost) == (["tsh"], 2.5, 1)
    outage = ours.step({"ward": "north"}, on_file={"age": 52}, unavailable=["tsh"])
    assert (outage.reason, outage.cost) == ("unavailable", 1)
    np.testing.assert_array_equal(outage.proba, need.so_far.proba)


def test_a_policy_that_names_a_feature_twice_asks_and_pays_once():
    class Stammers(costfa.plugin.Policy):
        features = (2,)

        def train(self, context):
            return self

        def decide(self, cases):
            cases.buy(cases.rows, [2, 2])

    ours = cfa(method=Stammers(), max_cost=3).fit(X, Y)
    need = ours.step()
    assert (need.features, need.price) == (["tsh"], 2.5)
    assert ours.step({"tsh": 1}).cost == ours.decide(X[:1]).cost[0] == 2.5


def test_step_counts_what_was_bought_unasked_against_max_cost():
    ours = cfa(max_cost=12).fit(X, Y)
    decision = ours.step({"scan": 0, "ward": "north"}, on_file={"age": 52})
    assert (decision.reason, decision.cost) == ("cost_cap", 11)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bought": {"thsh": 1}}, "Did you mean 'tsh'"),
        ({"bought": {"tsh": "high"}}, "'tsh' holds numbers"),
        ({"bought": [1, 2]}, "must be a dict"),
        ({"bought": {"tsh": 1}, "unavailable": ["tsh"]}, "both as bought and as unavailable"),
    ],
)
def test_step_refuses_what_it_cannot_read(arguments, message):
    with pytest.raises(DataError, match=message):
        cfa().fit(X, Y).step(**arguments)


def test_a_category_that_is_a_decimal_is_matched_whatever_zeros_end_it():
    gravity = pd.DataFrame({"sg": np.where(Y == "sick", "1.020", "1.005")})
    model = cfa({"sg": 1}, schema={"categorical": ["sg"]}).fit(gravity, Y)
    expected = model.predict_proba(pd.DataFrame({"sg": ["1.020", "1.005"]}))
    assert expected[0, 0] > 0.9 > expected[1, 0]
    for written in ([1.02, 1.005], ["1.02", "1.0050"]):
        np.testing.assert_array_equal(model.predict_proba(pd.DataFrame({"sg": written})), expected)


def test_too_many_categories_are_refused_in_a_frame_and_in_a_sources_answers(monkeypatch):
    monkeypatch.setattr("costfa._base.limits.MAX_CATEGORIES", 100)
    noted = X.assign(note=[f"n{row}" for row in X.index])
    ours = cfa(PRICES | {"note": 0}, schema={"categorical": ["note"]}, train_budget=np.inf)
    for table, source in ((noted, None), (X, Lab(noted))):
        with pytest.raises(DataError, match=r"'note' has 120 categories.* limit is 100.*--ignore"):
            ours.fit(table, Y, source=source)


def test_an_unpriced_column_is_offered_only_a_price_that_is_much_alike():
    with pytest.raises(DataError, match=r"'weight' has no price\. Give it a price"):
        cfa().fit(X.assign(weight=1.0), Y)
