"""Judging a model, or a challenger, on a log."""

import json

import numpy as np
import pytest

import costfa
from clinic import Lab
from costfa._serve.app import make_app
from costfa.errors import DataError, SettingError
from logs import AFTER, BEFORE, PRICES, logged, post, saved, total_cost, vendors
from repeats import usually
from worlds import auto, world

pytestmark = pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")
X, Y = world(4000, 1, AFTER)


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return saved(vendors().fit(*world(1000, 0, BEFORE)), tmp_path_factory.mktemp("old"))


@pytest.fixture(scope="module")
def new():
    return vendors().fit(*world(1000, 0, AFTER))


@pytest.fixture(scope="module")
def log(old, tmp_path_factory):
    return logged(old, X, tmp_path_factory.mktemp("log") / "log", 0.05)


def test_the_model_in_service_is_judged_on_every_case_without_its_audits(old, log):
    found, whole = costfa.evaluate(old, log, Y).metrics, costfa.evaluate(old, X, Y).metrics
    for key in ("cases", "accuracy", "mean_price", "total_cost", "intervals", "confusion"):
        assert found[key] == whole[key]
    assert found["passed"] is False
    assert found["challenge"] is None
    decided = old.decide(X, ids=X.index, audit=0.05)
    assert found["log"]["audit_spending"] == pytest.approx(decided.audit_cost.sum())
    assert found["log"]["spending"] == pytest.approx(old.decide(X).bill.total)


def test_a_challenger_is_called_better_or_worse_by_its_audits(old, new, log, tmp_path):
    found = costfa.evaluate(new, log, Y, cases_per_year=1000)
    challenge = found.metrics["challenge"]
    assert challenge["verdict"] == "better"
    true = total_cost(new, X, Y) - total_cost(old, X, Y)
    assert challenge["change"]["low"] < true < challenge["change"]["high"]
    assert "in_service" in found.metrics["yearly"]
    found.save(tmp_path)
    assert json.loads((tmp_path / "metrics.json").read_text())["challenge"] == challenge
    reverse = costfa.evaluate(old, logged(new, X, tmp_path / "log", 0.05), Y)
    assert reverse.metrics["challenge"]["verdict"] == "worse"


def test_a_challengers_intervals_cover_the_truth(old, new, tmp_path):
    truth = costfa.evaluate(new, *world(20_000, 99, AFTER)).metrics
    keys, n_logs = ["accuracy", "sensitivity", "mean_price", "total_cost"], usually(8, sweep=100)
    covered = []
    for seed in range(n_logs):
        cases, y = world(600, 100 + seed, AFTER)
        log = logged(old, cases, tmp_path / str(seed), 0.05, first_id=1000 * seed)
        intervals = costfa.evaluate(new, log, y).metrics["intervals"]
        covered += [intervals[key][0] <= truth[key] <= intervals[key][1] for key in keys]
    assert np.mean(covered) >= 0.92


def test_few_audits_or_none_give_no_verdict_but_a_number_to_wait_for(old, new, log, tmp_path):
    for cases, y in ((log[:100], Y[:100]), (logged(old, X[:500], tmp_path / "log", 0), Y[:500])):
        found = costfa.evaluate(new, cases, y).metrics
        assert found["passed"] is None
        assert found["challenge"]["verdict"] == "too few audits to tell"
        assert found["challenge"]["more_audits"] >= 30
        low, high = found["intervals"]["accuracy"]
        assert low < np.mean(new.predict(X) == Y) < high


def test_what_a_hard_limit_keeps_from_audits_cannot_be_judged(new, tmp_path):
    capped = vendors(max_cost=2).fit(*world(1000, 0, BEFORE))
    found = costfa.evaluate(new, logged(capped, X[:1000], tmp_path / "log", 0.2), Y[:1000])
    assert found.metrics["passed"] is None
    assert found.metrics["challenge"]["verdict"] == "audits cannot tell"
    assert "'newcomer'" in found.warnings[0]


def test_a_challenger_that_buys_less_needs_no_audit(old, tmp_path):
    thrifty = old.with_goal(error_cost=1)
    found = costfa.evaluate(thrifty, logged(old, X[:500], tmp_path / "log", 0), Y[:500]).metrics
    assert found["lacking"] == 0
    assert found["accuracy"] == np.mean(thrifty.predict(X[:500]) == Y[:500])


def test_both_models_are_billed_at_the_challengers_prices(old, log):
    doubled = old.with_prices({name: 2 * price for name, price in PRICES.items()})
    found = costfa.evaluate(doubled, log, Y).metrics
    assert found["baselines"]["in_service"]["mean_price"] == pytest.approx(
        2 * old.decide(X).bill.mean, rel=0.02
    )


def test_values_on_file_stay_free_and_a_deadline_is_judged_as_it_happened(old, tmp_path):
    decided = old.decide(X[["age", "main"]][:200], source=Lab(X), log=tmp_path / "log")
    app = make_app(old, old._file[1], tmp_path / "log")
    late = post(app, {"id": "late", "on_file": {"age": 0.2}, "stop": True})[1]["decision"]
    y = [*Y[:200], late["label"]]
    found = costfa.evaluate(old, costfa.read_log(tmp_path / "log"), y).metrics
    assert found["lacking"] == 0
    assert found["mean_price"] == pytest.approx(decided.bill.total / 201)
    assert found["accuracy"] == pytest.approx(((decided.label == Y[:200]).sum() + 1) / 201)


def test_outcomes_for_alerts_alone_are_no_fair_sample(old, log):
    alerts, audited = log.decisions["label"] == "sick", log.decisions["audited"]
    some = np.random.default_rng(0).random(len(Y)) < 0.2
    for has_outcome in (alerts, alerts | some):
        found = costfa.evaluate(old, log, np.where(has_outcome, Y, None)).metrics
        assert found["log"]["is_selective"]
        assert found["log"]["without_outcome"] == (~has_outcome).sum()
        assert "accuracy" not in found
    accuracy = np.mean(old.predict(X) == Y)
    for has_outcome, weights in (
        (some, None),
        (alerts | some, np.where(alerts, 1, 5)),
        (alerts | audited, None),
    ):
        found = costfa.evaluate(old, log, np.where(has_outcome, Y, None), sample_weight=weights)
        low, high = found.metrics["intervals"]["accuracy"]
        assert low < accuracy < high
    assert found.metrics["cases"] == audited.sum()


def test_outcomes_for_referrals_or_for_the_tested_alone_are_no_fair_sample(tmp_path):
    cases, y = world(1000, 3, BEFORE)
    model = vendors(error_cost=10, refer_cost=3).fit(*world(1000, 0, BEFORE))
    log = logged(model, cases, tmp_path / "log", 0)
    for has_outcome in (log.decisions["reason"] == "referred", ~log.never_ordered("main")):
        assert 0 < has_outcome.mean() < 0.9
        found = costfa.evaluate(model, log, np.where(has_outcome, y, None)).metrics
        assert found["log"]["is_selective"]
    assert costfa.evaluate(model, log, y).metrics["challenge"] is None
    costfa.save(model, tmp_path / "copy.costfa")
    copy = costfa.load(tmp_path / "copy.costfa")
    assert costfa.evaluate(copy, log, y).metrics["challenge"]["verdict"] == "alike"


def test_only_the_latest_models_cases_stand_for_the_one_in_service(old, new, tmp_path):
    logged(new, X[:300], tmp_path / "log", 0)
    log = logged(old, X[300:500], tmp_path / "log", 0, first_id=300)
    assert costfa.evaluate(old, log, Y[:500]).metrics["cases"] == 200


@pytest.fixture(scope="module")
def keeper(tmp_path_factory):
    past = world(600, 0, BEFORE)[0]
    model = vendors(reference="answer").fit(past.assign(answer=answers(past)))
    return saved(model, tmp_path_factory.mktemp("keeper"))


def answers(cases):
    return np.where(cases["newcomer"] + cases["main"] > 1.3, "yes", "no")


def test_agreement_with_a_reference_is_judged_by_the_audits(keeper, tmp_path):
    cases = X.assign(answer=answers(X))
    log = logged(keeper, cases, tmp_path / "log", 0.05)
    found = costfa.evaluate(keeper, log).metrics
    low, high = found["intervals"]["agreement"]
    assert low < np.mean(keeper.predict(cases) == cases["answer"]) < high < 0.95
    assert found["passed"] is False
    again = vendors(reference="answer").fit(log)
    assert len(again.training_bill_.bought) == log.decisions["audited"].sum()


def test_an_outage_leaves_the_agreement_of_the_other_cases(keeper, tmp_path):
    cases, path = X.assign(answer=answers(X)), tmp_path / "log"
    before = logged(keeper, cases[:2000], path, 0.3)
    keeper.decide(cases[2000:], ids=range(2000, 4000), audit=0.3, log=path, unavailable=["main"])
    log = costfa.read_log(path)
    found, without = (costfa.evaluate(keeper, each).metrics for each in (log, before))
    assert found["cases"] == without["cases"]
    assert found["agreement"] == pytest.approx(without["agreement"], abs=0.01)
    assert any("outage" in warning for warning in found["warnings"])
    again = vendors(reference="answer").fit(log)
    assert len(again.training_bill_.bought) == before.decisions["audited"].sum()


@pytest.mark.parametrize("finished", [0, 3])
def test_audits_that_end_early_do_not_raise_the_agreement(keeper, tmp_path, finished):
    cases, path = X.assign(answer=answers(X)), tmp_path / "log"
    logged(keeper, cases, path, 0.3)
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    for number, line in enumerate(lines):
        if line["audit"].get("bought") and number % 10 >= finished:
            for name in line["audit"].pop("bought"):
                del line["bought"][name]
            line["decision"] |= line["audit"]["policy"]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    log = costfa.read_log(path)
    assert len(log) == len(cases)
    found = costfa.evaluate(keeper, log).metrics
    if finished:
        low, high = found["intervals"]["agreement"]
        assert low < np.mean(keeper.predict(cases) == cases["answer"]) < high
    else:
        assert found.get("agreement") is None
    with pytest.raises(DataError, match="no fair sample"):
        vendors(reference="answer").fit(log)


def test_cases_that_all_agree_do_not_prove_that_the_accuracies_are_equal(keeper):
    cases = X[:200].assign(answer=answers(X[:200]))
    agreeing = cases[keeper.predict(cases) == cases["answer"]]
    found = costfa.evaluate(keeper, agreeing, agreeing["answer"]).metrics
    difference = found["with_labels"]["accuracy"]["difference"]
    assert difference["low"] < -3 / len(agreeing) < 3 / len(agreeing) < difference["high"]


def test_a_log_of_other_features_is_named(log):
    other = auto({"tsh": 1}, learner="naive-bayes").fit(*world(100, 0, {"tsh": 2}))
    with pytest.raises(DataError, match=r"log has none of the columns that the model buys: 'tsh'"):
        costfa.evaluate(other, log, Y)


def test_what_would_misread_a_log_refuses_it(old, log, tmp_path):
    for use in (
        lambda: costfa.compare(log, Y, prices=PRICES),
        lambda: costfa.CostAwareSelector(PRICES).fit(log, Y),
        lambda: costfa.total_cost_scorer(40)(old, log, Y),
        lambda: costfa.Study.create(tmp_path / "study", log, Y, prices=PRICES, train_budget=1),
    ):
        with pytest.raises(DataError, match="does not take a log"):
            use()
    with pytest.raises(SettingError, match="practice"):
        costfa.evaluate(old, log, Y, practice=Y)
