"""A verdict on a log is about what really happened: its bills, waits, outages and outcomes."""

import json

import numpy as np
import pandas as pd
import pytest

import costfa
from costfa._serve.app import make_app
from costfa.errors import DataError
from logs import logged, post, saved, served
from worlds import auto, world

pytestmark = pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")
GAPS = {"a": 3.0, "b": 1.8}
X, Y = world(400, 1, GAPS)
PANELS = "feature,cost,panel\na,12,AB\nb,12,AB\na,20,\nb,20,\n"
OVERLAPS = "feature,cost,panel\na,12,A\nb,11,B\na,15,AB\nb,15,AB\n"


def fitted(prices, folder, gaps=GAPS, **settings):
    if isinstance(prices, str):
        (folder / "prices.csv").write_text(prices)
        prices = str(folder / "prices.csv")
    model = auto(prices, **{"error_cost": 200, "learner": "naive-bayes", **settings})
    return saved(model.fit(*world(600, 0, gaps)), folder)


def service(model, folder, audit=0.0):
    return make_app(model, model._file[1], folder / "log", audit)


def statuses(found):
    return {each["name"]: each["status"] for each in found["promises"]}


def rewritten(path, change):
    lines = [change(json.loads(line)) for line in path.read_text().splitlines()]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return costfa.read_log(path)


def as_format_1(line):
    return {key: line[key] for key in ("time", "model", "id", "bought", "on_file", "decision")}


def test_a_panels_outage_is_billed_as_it_was_and_a_copy_meets_it_too(tmp_path):
    gaps = {"a": 2, "b": 2}
    model = fitted(PANELS, tmp_path, gaps, error_cost=1000, budget=15)
    cases, y = world(400, 1, gaps)
    first = model.decide(cases[:100], ids=range(100), log=tmp_path / "log")
    rest = model.decide(cases[100:], ids=range(100, 400), log=tmp_path / "log", unavailable="AB")
    paid = (first.bill.total + rest.bill.total) / 400
    assert paid > 20
    assert json.loads((tmp_path / "log").read_text().splitlines()[-1])["unavailable"] == ["AB"]
    log = costfa.read_log(tmp_path / "log")
    found = costfa.evaluate(model, log, y).metrics
    assert found["mean_price"] == pytest.approx(paid)
    assert found["orders"]["AB"] == pytest.approx(0.25)
    assert statuses(found)["mean price"] == "not kept"
    copy = costfa.evaluate(model.with_prices(str(tmp_path / "prices.csv")), log, y).metrics
    assert copy["mean_price"] == pytest.approx(paid)
    assert copy["challenge"]["verdict"] == "alike"


@pytest.fixture
def with_lost_orders(tmp_path):
    """The later half of the cases also ordered b, which never came."""
    prices = {"a": 10, "b": 30}
    model = fitted(prices, tmp_path, max_cost=35, budget=12)
    app = service(model, tmp_path)
    for row, value in enumerate(X["a"][:200]):
        post(app, {"id": row, "bought": {"a": value}, "ordered": ["a", "b"][: 1 + row // 100]})
    return model, model.with_prices(prices), costfa.read_log(tmp_path / "log")


def test_orders_without_a_result_count_against_the_budget_and_the_limit(with_lost_orders):
    model, _, log = with_lost_orders
    found = costfa.evaluate(model, log, Y[:200]).metrics
    assert found["mean_price"] == 25
    assert found["orders"] == {"a": 1, "b": 0.5}
    assert statuses(found)["mean price"] == statuses(found)["hard limit"] == "not kept"


def test_cases_whose_outcomes_are_to_come_count_against_them_too(with_lost_orders, tmp_path):
    def earlier(line):
        return line | {"time": f"1{line['time'][1:]}"} if line["id"] < 100 else line

    log = rewritten(tmp_path / "log", earlier)
    found = costfa.evaluate(with_lost_orders[0], log, [*Y[:100], *[None] * 100]).metrics
    assert found["cases"] == 100
    assert statuses(found)["mean price"] == statuses(found)["hard limit"] == "not kept"


def test_a_copy_is_not_better_for_the_callers_own_orders(with_lost_orders):
    _, copy, log = with_lost_orders
    assert costfa.evaluate(copy, log, Y[:200]).metrics["challenge"]["verdict"] == "alike"
    alone = costfa.evaluate(copy, log[100:], Y[100:200]).metrics
    assert alone["challenge"]["verdict"] == "too few cases to tell"


def test_the_answers_that_were_given_are_judged(tmp_path):
    model = fitted({"a": 10, "b": 1}, tmp_path, error_cost=5)
    app, cases = service(model, tmp_path), X[:200].to_dict("records")
    given = [post(app, {"bought": case})[1]["decision"] for case in cases]
    labels = np.array([each["label"] for each in given])
    assert (labels != model.predict(X[:200])).any()
    found = costfa.evaluate(model, costfa.read_log(tmp_path / "log"), Y[:200]).metrics
    assert found["accuracy"] == pytest.approx(np.mean(labels == Y[:200]))
    risks = np.array([each["proba"][0] for each in given])
    assert found["brier"] == pytest.approx(np.mean((risks - (Y[:200] == "sick")) ** 2))


def test_a_copy_that_saw_a_cases_steps_logs_it_as_one_that_did_not(tmp_path):
    model = fitted({"a": 1, "b": 1}, tmp_path)
    app, other = service(model, tmp_path), make_app(model, model._file[1], tmp_path / "other", 0)
    for row, case in enumerate(X[:60].to_dict("records")):
        served(app, case, id=row)
        post(app, {"bought": case, "id": f"all of {row}"})
    for line in (tmp_path / "log").read_text().splitlines():
        post(other, {key: json.loads(line)[key] for key in ("bought", "ordered", "id")})
    one, two = (costfa.read_log(tmp_path / name).details for name in ("log", "other"))
    assert 0 < one["off_policy"].sum() < 60
    for name in ("rounds", "off_policy"):
        assert one[name].tolist() == two[name].tolist()


@pytest.mark.parametrize("audit", [0, 0.3])
def test_the_service_and_a_batch_log_the_same_rounds(tmp_path, audit):
    model = fitted({"a": 1, "b": 1}, tmp_path)
    app = service(model, tmp_path, audit)
    for row, case in enumerate(X[:100].to_dict("records")):
        served(app, case, id=row)
    one, many = costfa.read_log(tmp_path / "log"), logged(model, X[:100], tmp_path / "all", audit)
    assert not one.details["off_policy"].any()
    for name in ("rounds", "policy_rounds"):
        assert one.details[name].tolist() == many.details[name].tolist()
    rounds = model.decide(X[:100]).rounds
    assert rounds.max() == 2
    assert costfa.evaluate(model, one).metrics["mean_rounds"] == pytest.approx(rounds.mean())


@pytest.mark.parametrize(
    ("limit", "name"),
    [({"max_wait": 70}, "limit on waiting"), ({"max_rounds": 1}, "limit on rounds")],
)
def test_limits_on_time_are_tested_on_tables_and_logs(tmp_path, limit, name):
    model = fitted("feature,cost,wait\na,1,60\nb,1,30\n", tmp_path, **limit)
    assert statuses(costfa.evaluate(model, X, Y).metrics)[name] == "kept"
    log = logged(model, X, tmp_path / "log", 0.2)
    assert statuses(costfa.evaluate(model, log, Y).metrics)[name] == "kept"
    post(service(model, tmp_path), {"bought": {"a": 3, "b": 2}, "ordered": [["a"], ["b"]]})
    found = costfa.evaluate(model, costfa.read_log(tmp_path / "log"), [*Y, None]).metrics
    assert statuses(found)[name] == "not kept"
    assert found["passed"] is False


def test_a_log_that_states_no_rounds_does_not_pass_their_limit(tmp_path):
    model = fitted({"a": 1, "b": 1}, tmp_path, max_rounds=1)
    logged(model, X, tmp_path / "log", 0)
    found = costfa.evaluate(model, rewritten(tmp_path / "log", as_format_1), Y).metrics
    assert statuses(found)["limit on rounds"] == "not tested"


def test_an_order_that_never_bars_fails_the_model_in_service(tmp_path):
    def with_rule(cases):
        return cases.assign(pregnant=np.arange(len(cases)) % 2 == 0)

    past, y = world(600, 0, GAPS)
    prices = {"a": 1, "b": {"cost": 1, "never": "pregnant"}}
    model = auto(prices, error_cost=200, learner="naive-bayes").fit(with_rule(past), y)
    log = logged(saved(model, tmp_path), with_rule(X), tmp_path / "log", 0.2)
    assert statuses(costfa.evaluate(model, log).metrics)["rule 'never'"] == "kept"
    post(service(model, tmp_path), {"bought": {"a": 3, "b": 2}, "on_file": {"pregnant": True}})
    found = costfa.evaluate(model, costfa.read_log(tmp_path / "log")).metrics
    assert statuses(found)["rule 'never'"] == "not kept"


def test_after_a_swap_the_retired_model_is_not_taken_to_be_in_service(tmp_path):
    retired = fitted({"a": 1, "b": 1}, tmp_path, {"a": 0, "b": 1})
    serving = fitted({"a": 1, "b": 1}, tmp_path)
    logged(retired, X[:300], tmp_path / "log", 0.5)
    log = logged(serving, X[300:], tmp_path / "log", 0.5, first_id=300)
    for model in (serving, serving.with_goal(error_cost=100)):
        found = costfa.evaluate(model, log, [*Y[:300], *[None] * 100]).metrics
        assert (found["passed"], found["challenge"]) == (None, None)
        assert "The model in service has no outcomes yet." in found["verdict"]


def test_the_model_that_decided_old_cases_again_is_in_service(tmp_path):
    logged(fitted({"a": 1, "b": 1}, tmp_path, error_cost=5), X, tmp_path / "log", 0)
    serving = fitted({"a": 1, "b": 1}, tmp_path)
    found = costfa.evaluate(serving, logged(serving, X[:100], tmp_path / "log", 0), Y).metrics
    assert (found["cases"], found["challenge"]) == (100, None)


def test_a_challengers_never_does_not_make_the_logged_orders_free(tmp_path):
    live = fitted({"a": 50, "b": 300}, tmp_path, error_cost=400)
    log = logged(live, X, tmp_path / "log", 1)
    challenger = fitted("feature,cost,never\na,50,yes\nb,5,\n", tmp_path, error_cost=400)
    found = costfa.evaluate(challenger, log, Y).metrics
    assert found["baselines"]["in_service"]["mean_price"] == live.decide(X).bill.mean == 50


@pytest.mark.parametrize("is_old", [False, True])
def test_a_copy_is_alike_where_panels_overlap(tmp_path, is_old):
    model = fitted(OVERLAPS, tmp_path)
    log = logged(model, X, tmp_path / "log", 0 if is_old else 0.2)
    if is_old:
        log = rewritten(tmp_path / "log", as_format_1)
    assert model.decide(X).cost.max() == 23
    found = costfa.evaluate(model.with_prices(str(tmp_path / "prices.csv")), log, Y).metrics
    assert found["challenge"]["verdict"] == "alike"
    assert found["challenge"]["price_change"]["value"] == 0


def test_the_logged_orders_are_priced_one_by_one_without_the_audits(tmp_path):
    model = fitted(OVERLAPS, tmp_path)
    log = logged(model, X, tmp_path / "log", 0.5)
    (tmp_path / "new.csv").write_text(OVERLAPS.replace("11", "11.5"))
    found = costfa.evaluate(model.with_prices(str(tmp_path / "new.csv")), log, Y).metrics
    bills = model.decide(X).cost
    expected = np.mean(bills + 0.5 * (bills == 23))
    assert found["baselines"]["in_service"]["mean_price"] == pytest.approx(expected, abs=0.02)


def test_referrals_are_compared_only_at_a_price(tmp_path):
    live = fitted({"a": 10, "b": 30}, tmp_path, refer_cost=15)
    log = logged(live, X, tmp_path / "log", 1)
    assert live.decide(X).referred.any()
    challenger = fitted({"a": 10, "b": 30}, tmp_path)
    found = costfa.evaluate(challenger, log, Y)
    assert found.metrics["challenge"]["verdict"] == "needs a refer_cost"
    assert "total_cost" not in found.metrics["baselines"]["in_service"]
    assert found.metrics["baselines"]["in_service"]["referred"] == live.decide(X).referred.mean()
    found.save(tmp_path)
    priced = costfa.evaluate(challenger.with_goal(error_cost=200, refer_cost=15), log, Y).metrics
    assert priced["challenge"]["change"]["value"] is not None


def test_outcomes_are_never_joined_to_row_numbers(tmp_path):
    model, path = fitted({"a": 1, "b": 1}, tmp_path), tmp_path / "log"
    model.decide(X, log=path)
    assert costfa.evaluate(model, costfa.read_log(path), Y).metrics["cases"] == len(Y)
    outcomes = pd.DataFrame({"id": np.arange(1, 301), "result": Y[:300]})
    with pytest.raises(DataError, match="--id"):
        costfa.read_log(path, outcomes=outcomes)
    model.decide(X[:100], ids=range(1, 101), log=path)
    with pytest.raises(DataError, match="--id"):
        costfa.read_log(path, outcomes=outcomes)
    joined = costfa.read_log(path, outcomes=outcomes[:100])["result"]
    assert joined.tolist() == [*[None] * len(X), *Y[:100]]


@pytest.mark.parametrize("is_long", [False, True])
def test_outcomes_for_a_tables_alerts_alone_give_no_verdict(command, tmp_path, is_long):
    model, cases = fitted({"a": 1, "b": 1}, tmp_path), X.rename_axis("id").reset_index()
    (cases.melt("id") if is_long else cases).to_csv("cases.csv", index=False)
    alerts, some = model.predict(X) == "sick", np.random.default_rng(0).random(len(Y)) < 0.25
    outcomes = pd.DataFrame({"id": cases["id"], "result": Y, "w": np.where(alerts, 1, 4)})

    def review(has_outcome, *more):
        outcomes.assign(site=cases["id"] // 2)[has_outcome].to_csv("outcomes.csv", index=False)
        flags = "--id", "id", "--outcomes", "outcomes.csv", "--target", "result", "--out", "review"
        form = ("--long", "variable,value") if is_long else ()
        ran = command("evaluate", "model.costfa", "cases.csv", *flags, *form, *more)
        assert ran.code == 0, ran.err
        return json.loads((tmp_path / "review" / "metrics.json").read_text())

    for more in ((), ("--weights", "w", "--by", "site")):
        found = review(alerts, *more)
        assert (found["passed"], found["cases"], found.get("accuracy")) == (None, len(Y), None)
    assert review(some)["cases"] == some.sum()
    low, high = review(alerts | some, "--weights", "w")["intervals"]["accuracy"]
    assert low < model.score(X, Y) < high


def test_an_empty_log_is_named_and_adds_nothing_to_others(command, tmp_path):
    model = fitted({"a": 1, "b": 1}, tmp_path)
    logged(model, X, tmp_path / "log.1", 0)
    (tmp_path / "log").touch()
    pd.DataFrame({"id": X.index, "result": Y}).to_csv("outcomes.csv", index=False)
    flags = "--outcomes", "outcomes.csv", "--target", "result", "--out"
    assert "log is empty" in command("evaluate", "model.costfa", "log", *flags, "review").err
    assert "log is empty" in command("fit", "log", *flags, "new.costfa").err
    for use in (
        lambda: costfa.read_log("log", outcomes="outcomes.csv"),
        lambda: costfa.evaluate(model, costfa.read_log("log")),
        lambda: auto({"a": 1, "b": 1}).fit(costfa.read_log("log"), []),
    ):
        with pytest.raises(DataError, match="log is empty"):
            use()
    both = costfa.read_log(["log", "log.1"])
    assert (len(both), both.origin) == (len(X), "log.1")
