"""``max_alert_rate``, and what a model says of the class that its goal names."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.stats import norm

import costfa
from clinic import assert_same_decisions
from costfa.errors import SettingError
from repeats import some
from worlds import PRICES, auto, heard, recall, world

GAPS, SICK, LIMIT = {"age": 0.8, "blood": 1.2, "scan": 2.0}, 0.05, 0.08
GOAL = {"max_alert_rate": {"sick": LIMIT}}
X, Y = world(6000, gaps=GAPS, sick=SICK)
NEW, TRUTH = world(40_000, seed=1, gaps=GAPS, sick=SICK)


def best_recall(*features):
    """Return the recall at the limit of the likelihood ratio of some features."""
    gap = np.linalg.norm([GAPS[name] for name in features])
    cut = brentq(lambda z: SICK * norm.sf(z - gap) + (1 - SICK) * norm.sf(z) - LIMIT, -9, 9)
    return norm.sf(cut - gap)


def flagged(decided):
    return np.mean(decided.label == "sick")


@pytest.fixture(scope="module", params=some(["auto", "adaptive", "frugal"], 2))
def model(request):
    return auto(method=request.param, learner="logistic", **GOAL).fit(X, Y)


@pytest.fixture(scope="module")
def staged():
    return auto(learner="logistic", budget=1.5, **GOAL).fit(X, Y)


def test_alone_it_finds_about_as_many_as_all_the_features_could_for_less(model):
    decided = model.decide(NEW)
    assert flagged(decided) == pytest.approx(LIMIT, rel=0.15)
    assert recall(decided.label, TRUTH) > best_recall(*GAPS) - 0.06
    assert decided.cost.mean() < sum(PRICES.values())
    assert model.goal_met_


def test_with_a_budget_it_keeps_to_both_and_beats_any_fixed_subset_of_that_price(staged):
    decided = staged.decide(NEW)
    assert flagged(decided) == pytest.approx(LIMIT, rel=0.1)
    assert decided.cost.mean() < 1.5 * 1.1
    assert recall(decided.label, TRUTH) > best_recall("age", "blood") + 0.05


def test_with_no_money_it_flags_by_the_free_features(staged):
    decided = staged.with_goal(budget=0, **GOAL).decide(NEW)
    assert not decided.cost.any()
    assert flagged(decided) == pytest.approx(LIMIT, rel=0.1)
    assert recall(decided.label, TRUTH) == pytest.approx(best_recall("age"), abs=0.03)


def test_an_error_cost_is_kept_to_the_limit_only_where_it_would_pass_it(staged):
    costs = {"sick": 400, "well": 2}
    assert flagged(staged.with_goal(error_cost=costs).decide(NEW)) > 2 * LIMIT
    capped = staged.with_goal(error_cost=costs, **GOAL).decide(NEW)
    assert flagged(capped) == pytest.approx(LIMIT, rel=0.15)

    plain, loose = (staged.with_goal(error_cost=100, **more).decide(NEW) for more in ({}, GOAL))
    assert flagged(plain) < LIMIT
    assert_same_decisions(loose, plain)


def test_with_goal_and_a_saved_model_decide_as_the_fit_does(staged, tmp_path):
    costfa.save(staged, tmp_path / "model.costfa")
    loaded = costfa.load(tmp_path / "model.costfa")
    again = loaded.with_goal(error_cost=5).with_goal(budget=1.5, **GOAL)
    for other in (loaded, again):
        assert_same_decisions(other.decide(NEW[:2000]), staged.decide(NEW[:2000]))


def test_it_states_the_share_flagged_the_recall_and_the_precision_that_new_cases_get(staged):
    stated, labels = staged.summary()["estimates"], staged.predict(NEW)
    got = {
        "alert_rate": np.mean(labels == "sick"),
        "recall": recall(labels, TRUTH),
        "precision": np.mean(TRUTH[labels == "sick"] == "sick"),
    }
    for rate, value in got.items():
        assert stated[rate]["sick"]["low"] < value < stated[rate]["sick"]["high"]


def test_each_line_of_the_frontier_keeps_to_the_limit_and_more_money_finds_more(model):
    lines = model.summary()["frontier"]
    assert len(lines) > 2
    for line in lines:
        assert 0.9 * LIMIT < line["alert_rate"]["value"] <= LIMIT + 1e-12
    assert lines[0]["recall"]["value"] < lines[-1]["recall"]["value"] - 0.2
    assert "accuracy" not in model.describe()


def test_the_limit_holds_under_both_readings_of_undeclared_blanks():
    # A case whose scan comes back empty keeps a middling risk, and so is flagged more often.
    blanked = X.assign(scan=X["scan"].mask(np.arange(len(X)) % 5 < 2))
    goal = {"max_alert_rate": {"sick": 0.2}, "error_cost": {"sick": 5000, "well": 1}}
    model, _ = heard(auto(learner="logistic", **goal).fit, blanked, Y)
    for new in (NEW, NEW.assign(scan=NEW["scan"].mask(np.arange(len(NEW)) % 5 < 2))):
        assert flagged(heard(model.decide, new)[0]) < 0.2 * 1.1


def test_the_command_line_fits_it_from_a_config_and_a_flag(staged, command, tmp_path):
    data, config, out = (tmp_path / name for name in ("cases.csv", "fit.toml", "model.costfa"))
    X.assign(state=Y).to_csv(data, index=False)
    config.write_text(
        'learner = "logistic"\nbudget = 1.5\nmax_alert_rate = {sick = 0.5}\n'
        "prices = {age = 0, blood = 1, scan = 10}"
    )
    flags = "--config", config, "--max-alert-rate", f"sick={LIMIT}", "--out", out
    ran = command("fit", data, "--target", "state", *flags)
    assert ran.code == 0, ran.err
    assert np.array_equal(costfa.load(out).predict(NEW[:2000]), staged.predict(NEW[:2000]))


def test_a_step_gives_the_label_that_a_batch_does(staged):
    decided = staged.decide(NEW[:300])
    assert (decided.label == "sick").any()
    for row in np.argsort(-decided.proba[:, 0])[:40]:
        bought = NEW.iloc[row][decided.bought[row]].to_dict()
        assert staged.step(bought).label == decided.label[row]


def test_new_prices_keep_the_limit(staged):
    decided = staged.with_prices(PRICES | {"scan": 5}).decide(NEW)
    assert flagged(decided) == pytest.approx(LIMIT, rel=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_cases_that_look_alike_and_are_too_many_are_not_flagged(seed):
    rng = np.random.default_rng(seed)
    level = rng.choice(3, 3000, p=[0.7, 0.26, 0.04])
    y = rng.random(3000) < np.array([0.02, 0.15, 0.6])[level]
    table = pd.DataFrame({"level": level})
    model = auto({"level": 0}, max_alert_rate={True: 0.1}).fit(table, y)
    assert np.array_equal(model.predict(table), level == 2)


def test_the_other_classes_get_their_likeliest_label():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 3000, p=[0.05, 0.5, 0.45])
    table = pd.DataFrame({"a": rng.normal(2.0 * (y == 0)), "b": rng.normal(3.0 * (y == 1))})
    model = auto({"a": 0, "b": 0}, learner="logistic", max_alert_rate={0: 0.1}).fit(table, y)
    decided = model.decide(table)
    rest = decided.label != 0
    assert rest.mean() == pytest.approx(0.9, abs=0.01)
    assert np.array_equal(decided.label[rest], 1 + decided.proba[rest, 1:].argmax(axis=1))


def test_the_limit_is_on_the_weighted_cases():
    weights = np.where(Y == "sick", 0.2, 1)
    model = auto(learner="logistic", max_alert_rate={"sick": 0.03}).fit(X, Y, sample_weight=weights)
    share = np.average(model.predict(NEW) == "sick", weights=np.where(TRUTH == "sick", 0.2, 1))
    assert share == pytest.approx(0.03, rel=0.2)


def test_min_recall_flags_no_more_than_its_recall_needs():
    model = auto(learner="logistic", min_recall={"sick": 0.7}).fit(X, Y)
    labels = model.predict(NEW)
    found = recall(labels, TRUTH)
    fewest = norm.sf(np.linalg.norm(list(GAPS.values())) - norm.ppf(found))
    assert model.goal_met_
    assert 0.7 < found < 0.87
    assert np.mean(labels[TRUTH == "well"] == "sick") < 1.5 * fewest
    assert model.summary()["frontier"][-1]["recall"]["value"] > 0.7
    assert "accuracy" not in model.describe()


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"max_alert_rate": {"ill": 0.1}}, "max_alert_rate names 'ill', which is not a class"),
        ({"max_alert_rate": 0.1}, "max_alert_rate is 0.1. Name one class"),
        ({"max_alert_rate": {"sick": 0.1, "well": 0.9}}, "Name one class"),
        ({"max_alert_rate": {"sick": 5}}, "such as 0.05"),
        ({"max_alert_rate": {"sick": 0}}, "strictly between 0 and 1"),
        ({"max_alert_rate": {"sick": 1}}, "strictly between 0 and 1"),
        ({"confidence": 0.9}, "'confidence' and 'max_alert_rate' are different goals"),
        ({"min_recall": {"sick": 0.9}}, "'max_alert_rate' and 'min_recall' are different"),
        ({"error_cost": 9, "refer_cost": 1}, "'max_alert_rate' and 'refer_cost' are different"),
        ({"error_cost": "stake"}, "Leave out 'max_alert_rate'"),
        ({"method": "cfa"}, "'cfa' does not support 'max_alert_rate'"),
        ({"method": "tree", "error_cost": 9}, "'tree' does not support 'max_alert_rate'"),
        ({"stop_rule": "confidence"}, "'confidence' does not support max_alert_rate"),
    ],
)
def test_bad_input_is_refused_by_name(settings, named):
    table = X[:300].assign(stake=1.0) if settings.get("error_cost") == "stake" else X[:300]
    with pytest.raises(SettingError, match=named):
        auto(**GOAL | settings).fit(table, Y[:300])
