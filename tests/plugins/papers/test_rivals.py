"""The CFA paper's two rivals, ``afa`` and ``csnb``."""

import math

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import CategoricalNB

import costfa
from costfa.errors import CostfaWarning, SettingError, SourceError

PRICES = {"age": 0, "weak": 1, "colour": 2, "strong": 5}
RIVALS = [
    {"method": "afa", "confidence": 0.8},
    {"method": "csnb", "confidence": 0.8},
    {"method": "csnb", "error_cost": 60},
]
each_rival = pytest.mark.parametrize("settings", RIVALS, ids=str)


def cases(n=150, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    X = pd.DataFrame(
        {
            "age": y + rng.normal(0, 1, n),
            "weak": y + rng.normal(0, 0.8, n),
            "colour": np.where(rng.random(n) < 0.25 + 0.5 * y, "red", "blue"),
            "strong": y + rng.normal(0, 0.3, n),
        }
    )
    return X, y


class Lab:
    def __init__(self, X, fail_on=None):
        self.X, self.fail_on, self.calls = X, fail_on, []

    def __call__(self, ids, features):
        if len(self.calls) == self.fail_on:
            raise TimeoutError
        self.calls.append((list(ids), features))
        return self.X.loc[ids, features]

    @property
    def total(self):
        return sum(len(ids) * PRICES[name] for ids, names in self.calls for name in names)


def fit(settings, X, y, **others):
    return costfa.CostAwareClassifier(PRICES, **settings, **others).fit(X, y)


def stepped(model, case):
    bought = {}
    while isinstance(answer := model.step(bought), costfa.Need):
        bought |= {name: case[name] for name in answer.features}
    return answer


@each_rival
@pytest.mark.parametrize("limits", [{}, {"max_cost": 6}, {"max_rounds": 1}], ids=str)
@pytest.mark.filterwarnings("ignore:.*got the reason")  # only the new cases have blanks
def test_a_saved_model_and_a_loop_over_step_end_as_decide_does(settings, limits, tmp_path):
    model, (new, _) = fit(settings, *cases(), **limits), cases(25, seed=1)
    new.loc[:3, "strong"] = np.nan
    costfa.save(model, tmp_path / "m")
    loaded, expected = costfa.load(tmp_path / "m"), model.decide(new)
    answers = [stepped(loaded, case) for _, case in new.iterrows()]
    np.testing.assert_array_equal([each.proba for each in answers], expected.proba)
    assert [(each.label, each.cost, each.reason) for each in answers] == list(
        zip(expected.label, expected.cost, expected.reason, strict=True)
    )
    assert 0 < expected.cost.max() <= limits.get("max_cost", 8)
    assert loaded.describe() == model.describe()


@each_rival
def test_a_live_source_is_billed_as_the_rehearsal_is(settings):
    X, y = cases()
    lab, rehearsed = Lab(X), fit(settings, X, y)
    live = costfa.CostAwareClassifier(PRICES, **settings, train_budget=math.inf)
    live.fit(X[["age"]], y, source=lab)
    assert live.training_bill_.total == lab.total == rehearsed.training_bill_.total
    lab = Lab(X)
    decisions = live.decide(X[["age"]], source=lab)
    assert decisions.bill.total == lab.total
    np.testing.assert_array_equal(decisions.proba, rehearsed.predict_proba(X))


@each_rival
@pytest.mark.parametrize("budget", [0, 8, 250])
@pytest.mark.filterwarnings("ignore:The goal is not met")
@pytest.mark.filterwarnings("ignore:.*training never met")  # it bought few categories, or none
def test_a_short_training_budget_is_kept_and_warned_of(settings, budget):
    X, y = cases()
    with pytest.warns(CostfaWarning, match="train_budget runs short"):
        model = fit(settings, X, y, train_budget=budget)
    assert budget - 16 < model.training_bill_.total <= budget
    assert (model.predict(X) == y).mean() > 0.55


def test_afa_resumes_without_buying_twice():
    X, y = cases()
    model = costfa.CostAwareClassifier(PRICES, **RIVALS[0], train_budget=math.inf)
    broken, mended = Lab(X, fail_on=2), Lab(X)
    with pytest.raises(SourceError) as failure:
        model.fit(X[["age"]], y, source=broken)
    model.fit(X[["age"]], y, source=mended, resume=failure.value.purchases)
    expected = fit(RIVALS[0], X, y).training_bill_.total
    assert broken.total == 160
    assert broken.total + mended.total == model.training_bill_.total == expected


def test_afa_completes_ten_cases_a_round_and_the_misclassified_first():
    X, y = cases()
    lab = Lab(X)
    model = costfa.CostAwareClassifier(PRICES, **RIVALS[0], train_budget=math.inf)
    model.fit(X[["age"]], y, source=lab)
    start = costfa.CostAwareClassifier(method="single-all", confidence=0.5).fit(X[["age"]], y)
    first = lab.calls[0][0]
    assert (start.predict(X)[first] != y[first]).all()
    assert len(first) == max(len(ids) for ids, _ in lab.calls) == 10
    assert {tuple(names) for _, names in lab.calls} == {("weak", "colour", "strong")}
    assert (model.decide(X).cost == 8).all()


def test_afa_learns_nothing_from_a_value_that_it_did_not_buy():
    X, y = cases()
    model = fit({"method": "afa", "confidence": 0.6}, X, y)
    unbought = ~model.training_bill_.bought[:, 3]
    assert 0 < unbought.sum() < len(X)
    changed = X.copy()
    changed.loc[unbought, ["strong", "colour"]] = 1e6, "green"
    other = fit({"method": "afa", "confidence": 0.6}, changed, y)
    np.testing.assert_array_equal(other.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("learner", [None, "logistic", "j48"])
@pytest.mark.filterwarnings("ignore:The goal is not met")
def test_afa_with_its_defaults_beats_the_majority(learner):
    rng = np.random.default_rng(0)
    sick = rng.random(900) < 0.35
    X = rng.normal(size=(900, 5)) + np.outer(sick, [0.2, 1, 1, 1, 1])
    model = costfa.CostAwareClassifier([0, 1, 1, 1, 1], method="afa", learner=learner)
    assert model.fit(X[:300], sick[:300]).score(X[300:], sick[300:]) > np.mean(~sick[300:]) + 0.05


@pytest.mark.parametrize("impute", [True, False])
@pytest.mark.filterwarnings("ignore:Some values are far")
def test_afa_fits_one_model_on_the_bought_values_with_gaps_filled_or_left(impute):
    X, y = cases()
    model = fit({"method": {"name": "afa", "impute": impute}, "confidence": 0.6}, X, y)
    seen = X.where(model.training_bill_.bought)
    if impute:
        seen = seen.fillna({**seen.mean(numeric_only=True), "colour": seen["colour"].mode()[0]})
    peer = fit({"method": "single-all", "confidence": 0.6, "schema": {"not_ordered": []}}, seen, y)
    np.testing.assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-9)


def test_csnb_buys_what_a_plain_reading_of_the_rule_buys():
    rng = np.random.default_rng(2)
    y = rng.integers(3, size=400)
    codes = np.where(
        rng.random((400, 4)) < [0.3, 0.4, 0.5, 0.7], y[:, None], rng.integers(3, size=(400, 4))
    )
    prices = np.array([1.0, 1.5, 2.5, 6.0])
    mistakes = np.array([[0, 90, 60], [270, 0, 120], [75, 105, 0]])
    X = pd.DataFrame(codes, columns=list("abcd")).map("v{}".format)
    decisions = costfa.CostAwareClassifier(prices, method="csnb", error_cost=mistakes)
    decisions = decisions.fit(X, y).decide(X)

    peer = CategoricalNB().fit(codes, y)
    tables = np.exp(peer.feature_log_prob_)
    for row in range(60):
        belief, bought = np.exp(peer.class_log_prior_), np.zeros(4, bool)
        while True:
            after = [sum(min((belief * t[:, v]) @ mistakes) for v in range(3)) for t in tables]
            worth = np.where(bought, -np.inf, min(belief @ mistakes) - np.array(after) - prices)
            if worth.max() <= 0:
                break
            bought[j := worth.argmax()] = True
            belief = belief * tables[j][:, codes[row, j]]
            belief /= belief.sum()
        assert decisions.bought[row].tolist() == bought.tolist()
        assert decisions.label[row] == (belief @ mistakes).argmin()
        assert decisions.reason[row] == ("no_more_features" if bought.all() else "not_worth_more")
    assert len(np.unique(decisions.bought[:60], axis=0)) > 2


def test_csnb_stops_at_the_threshold_and_takes_a_new_goal_as_a_fresh_fit_does():
    X, y = cases()
    by_confidence, by_cost = fit(RIVALS[1], X, y), fit(RIVALS[2], X, y)
    decisions = by_cost.with_goal(confidence=0.8).decide(X)
    np.testing.assert_array_equal(decisions.bought, by_confidence.decide(X).bought)
    np.testing.assert_array_equal(decisions.reason == "confident", decisions.confidence >= 0.8)
    np.testing.assert_array_equal(
        by_confidence.with_goal(error_cost=60).decide(X).bought, by_cost.decide(X).bought
    )
    assert by_cost.training_bill_.total == 8 * len(X)
    with pytest.raises(SettingError, match="a confidence or an error_cost"):
        by_cost.with_goal()


def test_csnb_is_not_drawn_to_a_dear_feature_because_it_cannot_be_had():
    model = fit({"method": "csnb", "error_cost": 10}, *cases())
    usual = model.step(on_file={"age": 0.5, "weak": 0.5, "colour": "red"})
    without = model.step(on_file={"age": 0.5, "weak": 0.5, "colour": "red"}, unavailable=["strong"])
    assert usual.reason == without.reason == "not_worth_more"


def test_the_summaries_name_what_is_bought():
    afa, csnb = (fit(settings, *cases(), max_cost=4) for settings in RIVALS[::2])
    assert csnb.summary()["free"] == ["age"]
    assert csnb.summary()["may_buy"] == ["age", "weak", "colour"]
    said = afa.summary()
    assert (said["buys"], said["price"]) == (["age", "weak", "colour"], 3)
    assert said["completed_cases"] == afa.training_bill_.bought[:, 1].sum()
