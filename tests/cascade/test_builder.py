"""The cascade's options: voting, held-out confidence, calibration, thresholds and limits."""

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from clinic import PRICES, Lab, assert_same_decisions, cfa, patients
from costfa.errors import CostfaWarning, PluginError, SettingError
from costfa.plugin import CascadeMethod
from costfa_plugins.stop_rules import Confident

pytestmark = pytest.mark.filterwarnings("ignore:The goal is not met")

NUMERIC = {"age": 0, "tsh": 2.5, "scan": 10}


def numeric_patients(n=120, seed=0):
    X, y = patients(n, seed)
    return X[list(NUMERIC)].to_numpy(), y


def test_a_vote_drives_the_selection_the_stop_and_the_label():
    (X, y), (new, _) = numeric_patients(), numeric_patients(60, seed=1)
    models = []

    def voted(cases):
        each = np.array([m.predict_proba(cases[:, : m.n_features_in_]) for m in models])
        weights = each.max(axis=2, keepdims=True)
        return (each * weights).sum(axis=0) / weights.sum(axis=0)

    rows, going = np.ones(len(X), bool), np.ones(len(new), bool)
    expected, bought = np.empty((len(new), 2)), []
    for width in (1, 2, 3):
        bought.append(rows.copy())
        models.append(GaussianNB().fit(X[rows, :width], y[rows]))
        rows &= voted(X).max(axis=1) < 0.7
        expected[going] = voted(new)[going]
        going &= voted(new).max(axis=1) < 0.7

    method = {"name": "cfa", "combine": "vote"}
    ours = cfa(NUMERIC, method=method, learner=GaussianNB(), confidence=0.7).fit(X, y)
    np.testing.assert_array_equal(ours.training_bill_.bought.T, bought)
    np.testing.assert_allclose(ours.predict_proba(new), expected)


def test_out_of_fold_selection_is_not_fooled_by_a_learner_that_memorises():
    X, y = numeric_patients()
    settings = {"learner": KNeighborsClassifier(7, weights="distance"), "prices": NUMERIC}
    assert cfa(**settings).fit(X, y).training_bill_.total == 0
    honest = cfa(method={"name": "cfa", "out_of_fold": True}, **settings).fit(X, y)
    assert honest.training_bill_.bought[:, 1].mean() > 0.5


class Overwriting:
    """A calibrator that keeps what it was shown, and answers 0.6 for the likelier class."""

    def __init__(self):
        self.shown = []

    def fit(self, context):
        self.shown.append(context)
        return self

    def predict_proba(self, scores):
        return np.where(scores == scores.max(axis=1, keepdims=True), 0.6, 0.4)


def test_a_calibrator_is_fitted_on_held_out_scores_and_then_drives_the_cascade():
    X, y = numeric_patients()
    calibrator = Overwriting()
    ours = cfa(NUMERIC, learner=KNeighborsClassifier(1), calibrator=calibrator).fit(X, y)
    first = calibrator.shown[0]
    # In sample, one neighbour is always right; held out, age is little better than a guess.
    assert 0.3 < (first.scores.argmax(axis=1) == first.labels).mean() < 0.75
    assert ours.training_bill_.total == len(X) * 12.5
    np.testing.assert_allclose(ours.decide(X).confidence, 0.6)


@pytest.mark.parametrize("calibrator", ["platt", "isotonic"])
def test_calibration_brings_stated_confidence_near_real_accuracy(calibrator):
    (X, y), (new, truth) = numeric_patients(400), numeric_patients(2000, seed=1)
    gaps = []
    for chosen in (None, calibrator):
        ours = cfa({"x0": 0}, learner=KNeighborsClassifier(1), calibrator=chosen).fit(X[:, :1], y)
        decisions = ours.decide(new[:, :1])
        gaps.append(abs(decisions.confidence.mean() - (decisions.label == truth).mean()))
    assert gaps[1] < 0.07 < 0.3 < gaps[0]


def test_a_threshold_per_stage_holds_in_training_as_in_prediction():
    X, y = numeric_patients()
    rule = {"name": "confidence", "per_stage": [0.7, 0.95]}
    ours = cfa(NUMERIC, learner=GaussianNB(), stop_rule=rule, confidence=0.6).fit(X, y)
    second = GaussianNB().fit(X[:, :1], y).predict_proba(X[:, :1]).max(axis=1) < 0.7
    model = GaussianNB().fit(X[second, :2], y[second])
    third = second & (model.predict_proba(X[:, :2]).max(axis=1) < 0.95)
    for bought in (ours.training_bill_.bought, ours.decide(X).bought):
        np.testing.assert_array_equal(bought[:, 1:].T, [second, third])
    stops = [stage["rules"][0]["steps"][0]["if"] for stage in ours.summary()["stages"][:-1]]
    assert stops == [f"confidence is at least {each}" for each in (0.7, 0.95, 0.6)[: len(stops)]]
    assert len(stops) > 1


@pytest.mark.parametrize("limit", [{"max_cost": 3.5}, {"max_cost": 13.49}, {"max_rounds": 2}])
def test_a_feature_beyond_the_hard_limits_is_never_bought_and_the_reason_says_so(limit):
    X, y = patients()
    ours = cfa(confidence=0.95, **limit).fit(X, y)
    decisions = ours.decide(X)
    assert ours.training_bill_.by_feature["scan"] == 0
    assert decisions.cost.max() == 3.5
    expected = np.where(decisions.confidence >= 0.95, "confident", "cost_cap")
    np.testing.assert_array_equal(decisions.reason, expected)
    assert "hard limits: 'scan'" in ours.describe()


def test_a_limit_is_met_exactly_where_floats_would_pass_it():
    X, y = numeric_patients(30)
    assert 0.1 + 0.2 > 0.3
    ours = cfa([0, 0.1, 0.2], method="single-all", max_cost=0.3, train_budget=9).fit(X, y)
    assert ours.training_bill_.total == 9
    assert set(ours.decide(X).cost) == {0.3}


def test_a_listed_order_is_followed_and_what_it_leaves_out_is_never_bought():
    X, y = patients()
    ours = cfa(orderer=["scan", "ward"], confidence=0.9999).fit(X, y)
    bought = dict(zip(X, ours.training_bill_.bought.sum(axis=0), strict=True))
    assert bought["scan"] == len(X) > bought["ward"] > bought["tsh"] == 0
    assert len(ours.predict(X.drop(columns="tsh"))) == len(X)


def test_a_short_budget_buys_for_a_seeded_random_subset_and_warns():
    X, y = patients()
    masks = []
    for seed in (0, 0, 1):
        with pytest.warns(CostfaWarning, match="train_budget runs short"):
            bill = cfa(train_budget=50, random_state=seed).fit(X, y).training_bill_
        assert bill.total == bill.by_feature["ward"] == 50
        masks.append(bill.bought)
    assert (masks[0] == masks[1]).all()
    assert (masks[0] != masks[2]).any()


def test_a_budget_too_small_for_any_stage_leaves_the_prior():
    X, y = patients()
    with pytest.warns(CostfaWarning, match="runs short"):
        ours = cfa({"scan": 10}, train_budget=25).fit(X[["scan"]], y)
    assert ours.training_bill_.total == ours.decide(X).bill.total == 0
    assert (ours.predict_proba(X) == 0.5).all()


def test_a_live_run_with_nothing_on_file_matches_its_rehearsal():
    X, y = patients(blanks=0.1)
    rehearsed = cfa(schema={"not_ordered": []}).fit(X, y)  # A source's blanks are real results.
    live = cfa(train_budget=1e6).fit(X[[]], y, source=Lab(X))
    np.testing.assert_array_equal(live.training_bill_.bought, rehearsed.training_bill_.bought)
    assert_same_decisions(live.decide(X[[]], source=Lab(X)), rehearsed.decide(X))


def test_with_goal_replaces_the_threshold_in_a_copy():
    X, y = patients()
    ours = cfa(method="cascade-all", confidence=0.95).fit(X, y)
    before, cheaper = ours.decide(X), ours.with_goal(confidence=0.7)
    refitted = cfa(method="cascade-all", confidence=0.7).fit(X, y)
    assert_same_decisions(cheaper.decide(X), refitted.decide(X))
    assert_same_decisions(ours.decide(X), before)
    assert (ours.confidence, cheaper.confidence) == (0.95, 0.7)
    for goal in ({}, {"error_cost": 5}, {"max_cost": 5}, {"confidence": 95}):
        with pytest.raises(SettingError):
            ours.with_goal(**goal)


class Unregistered:
    def fit(self, context):
        return Confident([0.99]).fit(context)


@pytest.mark.parametrize("rule", [{"name": "confidence", "per_stage": [0.99]}, Unregistered()])
def test_with_goal_keeps_the_stop_rule_that_the_method_names(rule):
    class Wary(CascadeMethod):
        selector, stop_rule = "all", rule

    X, y = patients()
    cheaper = cfa(method=Wary(), confidence=0.95).fit(X, y).with_goal(confidence=0.6)
    refitted = cfa(method=Wary(), confidence=0.6).fit(X, y)
    assert_same_decisions(cheaper.decide(X), refitted.decide(X))


def test_a_goal_that_was_missed_is_still_missed_on_coming_back_to_it():
    X, y = patients()
    ours = cfa({"age": 1}, confidence=0.99).fit(X[["age"]], y)
    again = ours.with_goal(confidence=0.6).with_goal(confidence=0.99)
    assert (ours.goal_met_, again.goal_met_) == (False, False)
    assert again.describe() == ours.describe()


def test_describe_gives_the_order_the_prices_and_the_share_that_stops():
    X, y = patients()
    ours = cfa().fit(X, y)
    decisions = ours.decide(X)
    share = ((decisions.cost == 3.5) & (decisions.reason == "confident")).mean()
    cases = ours.training_bill_.bought[:, 2].sum()
    second, third = ours.describe().split("\nStage ")[2:4]
    assert "order tsh for 2.50 and go to stage 3" in second
    assert f"{share:.1%} are answered" in third
    assert f"trained on {cases} cases" in third


class Returning:
    """Any kind of part, which returns what it was made with."""

    def __init__(self, result):
        self.result = result

    def select(self, context):
        return self.result

    order = price = train = select


@pytest.mark.parametrize(
    ("kind", "result", "mend"),
    [
        ("selector", [0, 1], "one bool for each of the 120 cases"),
        ("orderer", [1, 1], "each at most once"),
        ("orderer", [9], "positions of features"),
        ("cost_model", -1, "at least 0"),
        ("cost_model", np.nan, "finite"),
        ("method", None, "Policy"),
    ],
)
def test_a_part_that_breaks_its_contract_is_named(kind, result, mend):
    with pytest.raises(PluginError, match=f"{kind.replace('_', ' ')} 'Returning'.*{mend}"):
        cfa(**{kind: Returning(result)}).fit(*patients())


def test_a_class_with_a_single_case_is_noted_once():
    X, y = patients()
    y = np.where(np.arange(len(y)) == 0, "rare", y)
    with pytest.warns(CostfaWarning, match="single case"):
        ours = cfa(calibrator="platt", confidence=1.0).fit(X, y)
    assert "Stage 3" in ours.describe()
    assert ours.describe().count("single case") == 1


def test_the_summary_gives_the_shares_and_prices_that_the_training_cases_meet():
    X, y = patients(150)
    model = cfa().fit(X, y)
    summary, decided = model.summary(), model.decide(X)
    assert len(summary["stages"]) > 1
    for stage in summary["stages"][1:]:
        (name,) = stage["buys"]
        assert stage["price"] == PRICES[name]
        assert stage["reach"] == pytest.approx(decided.bought[:, list(X).index(name)].mean())
    assert summary["unsure"] == pytest.approx(np.mean(decided.reason != "confident"))
