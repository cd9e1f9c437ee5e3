"""Referral, error costs by case, risks, precision and new prices."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import costfa
from clinic import Lab, assert_same_decisions
from costfa.errors import CostfaWarning, DataError, SettingError
from repeats import some, usually
from worlds import PRICES, auto, world

ENGINES = ["auto", "frugal", "adaptive"]
X, Y = world(1200)
NEW, TRUTH = world(4000, seed=1)

# A small problem that can be solved exactly: each test's chance of being positive, by class.
PRIOR, POSITIVE = np.array([0.6, 0.4]), np.array([[0.2, 0.75], [0.15, 0.8], [0.03, 0.95]])
FEES = {"a": 1.0, "b": 3.0, "c": 12.0}


CASES = np.array(list(itertools.product([0, 1], repeat=3)))
JOINT = PRIOR * np.where(CASES[:, :, None], POSITIVE, 1 - POSITIVE).prod(axis=1)


def flags(n, seed):
    """Return about ``n`` shuffled cases, in the proportions that the optimum is worked out for."""
    cells = np.repeat(np.arange(JOINT.size), (n * JOINT).round().astype(int).ravel())
    case, y = np.divmod(np.random.default_rng(seed).permutation(cells), 2)
    return pd.DataFrame(CASES[case], columns=list(FEES)), y


def optimum(stop, fees=FEES, joint=PRIOR, left=(0, 1, 2)):
    """Try every order of buying. ``stop`` gives the loss of stopping, from the joint chances."""
    options = [stop(joint)]
    for j in left:
        rest, outcomes = [each for each in left if each != j], (POSITIVE[j], 1 - POSITIVE[j])
        onward = sum(optimum(stop, fees, joint * chances, rest) for chances in outcomes)
        options.append(list(fees.values())[j] * joint.sum() + onward)
    return min(options)


def exact(model, loss, **more):
    """Return a model's expected price plus loss, over every possible case."""
    decided = model.decide(pd.DataFrame(CASES, columns=list(FEES)).assign(**more))
    return JOINT.sum(axis=1) @ decided.cost + (JOINT * loss(decided)).sum()


def wrong(decided):
    return decided.label[:, None] != [0, 1]


@pytest.fixture(scope="module", params=ENGINES)
def small(request):
    return auto(FEES, method=request.param, error_cost=100).fit(*flags(6000, 0))


@pytest.mark.parametrize("refer_cost", usually([8], sweep=[3, 8, 15]))
def test_referral_is_near_the_exact_optimum(small, refer_cost):
    model = small.with_goal(error_cost=100, refer_cost=refer_cost)
    found = exact(model, lambda d: np.where(d.referred[:, None], refer_cost, 100 * wrong(d)))
    best = optimum(lambda joint: min(100 * joint.min(), refer_cost * joint.sum()))
    assert best - 1e-9 <= found <= 1.06 * best


@pytest.mark.parametrize("amount", [2, 30, 900])
def test_a_cost_by_case_is_near_the_exact_optimum(small, amount):
    model = small.with_goal(error_cost={1: "amount", 0: 40})
    found = exact(model, lambda d: wrong(d) * [40, amount], amount=amount)
    best = optimum(lambda joint: min(40 * joint[0], amount * joint[1]))
    is_greedy = small.method == "adaptive"  # Its order of buying takes no account of the goal.
    assert best - 1e-9 <= found <= (1.1 if is_greedy else 1.06) * best


def test_risks_are_near_the_best_for_their_price(small):
    model = small.with_goal(objective="probability", budget=4.5)
    price = exact(model, lambda d: 0)
    brier = exact(model, lambda d: (d.proba[:, 1:] - [0, 1]) ** 2) - price
    # By duality, no policy at this price has a lower score than any of these bounds.
    rates = np.geomspace(10, 1000, 40)
    bound = max((optimum(lambda j, r=r: r * j.prod() / j.sum()) - price) / r for r in rates)
    assert price <= 4.7
    assert bound - 1e-9 <= brier <= 1.15 * bound


def test_new_prices_are_near_the_exact_optimum(small):
    fees = {"a": 12.0, "b": 3.0, "c": 1.0}
    with pytest.warns(CostfaWarning, match="new fit is likely to do better"):
        model = small.with_prices(fees)
    assert exact(model, lambda d: 100 * wrong(d)) <= 1.06 * optimum(lambda j: 100 * j.min(), fees)


@pytest.fixture(scope="module", params=ENGINES)
def referring(request):
    return auto(method=request.param, error_cost=200, refer_cost=25).fit(X, Y)


def test_referrals_show_everywhere_and_are_estimated_truly(referring):
    decided, stated = referring.decide(NEW), referring.summary()["estimates"]
    assert decided.referred.tolist() == (decided.reason == "referred").tolist()
    assert decided.referred.tolist() == (200 * (1 - decided.confidence) > 25).tolist()
    assert stated["referred"] == pytest.approx(decided.referred.mean(), abs=0.07)
    right = (decided.label == TRUTH)[~decided.referred].mean()
    assert stated["accuracy"]["value"] == pytest.approx(right, abs=0.03)
    assert "leave them out" in referring.describe()
    row = int(decided.referred.argmax())
    said = referring.step(NEW.loc[row, decided.bought[row]].to_dict())
    assert (said.referred, said.to_dict()["referred"], said.cost) == (True, True, decided.cost[row])


def test_a_study_writes_referrals_and_orders_for_every_amount_on_one_sheet(tmp_path):
    amounts = np.geomspace(20, 5000, len(X))
    model = auto(error_cost="amount", refer_cost=9).fit(X.assign(amount=amounts), Y)
    new = NEW[:60].assign(amount=amounts[::20])
    study, sheets = costfa.Study.create(tmp_path / "s", new[["age", "amount"]], model=model), 0
    while order := study.ask():
        study.tell([(line.id, line.feature, new.loc[int(line.id), line.feature]) for line in order])
        sheets += 1
    reasons = pd.read_csv(study.status().result)["reason"].tolist()
    assert reasons == model.decide(new[["age", "amount"]], source=Lab(new)).reason.tolist()
    assert ("referred" in reasons, sheets <= 2) == (True, True)


def test_a_certified_accuracy_counts_only_the_cases_not_referred():
    with pytest.warns(CostfaWarning, match="refers nearly every case"):
        auto(min_accuracy=0.97, refer_cost=4).fit(*world(2400))
    model = auto(min_accuracy=0.97, refer_cost=25).fit(*world(2400))
    decided = model.decide(NEW)
    assert 0 < decided.referred.mean() < 1
    assert (decided.label == TRUTH)[~decided.referred].mean() >= 0.97
    assert "not referred" in model.summary()["certificate"]["statement"]


def with_amounts(table):
    return table.assign(amount=np.random.default_rng(len(table)).lognormal(3, 1.5, len(table)))


@pytest.fixture(scope="module")
def by_case():
    return auto(error_cost={"sick": "amount", "well": 20}).fit(with_amounts(X), Y)


def test_larger_amounts_get_more_checks_and_the_estimates_are_for_all(by_case):
    new = with_amounts(NEW)
    decided, stated = by_case.decide(new), by_case.summary()["estimates"]
    assert decided.cost[new["amount"] > 50].mean() > 3 * decided.cost[new["amount"] < 3].mean()
    expected = decided.proba[:, ::-1] * np.column_stack([np.full(len(new), 20), new["amount"]])
    assert decided.label.tolist() == by_case.classes_[expected.argmin(axis=1)].tolist()
    assert stated["mean_price"] == pytest.approx(decided.cost.mean(), rel=0.15)
    errors = (decided.label != TRUTH) * np.where(TRUTH == "sick", new["amount"], 20)
    assert stated["total_cost"] == pytest.approx(np.mean(decided.cost + errors), rel=0.2)
    score = costfa.total_cost_scorer(by_case.error_cost)(by_case, new, TRUTH)
    assert -score == pytest.approx(np.mean(decided.cost + errors))


def test_step_asks_for_the_amount_and_ends_as_decide_does(by_case):
    new = with_amounts(NEW)[:30]
    decided = by_case.decide(new)
    assert by_case.step().features == ["amount"]
    for row, case in enumerate(new.to_dict("records")):
        bought = {}
        while isinstance(said := by_case.step(bought), costfa.Need):
            bought |= {name: case[name] for name in said.features}
        assert (said.label, said.cost) == (decided.label[row], decided.cost[row])


@pytest.mark.parametrize(("value", "fault"), [(np.nan, "blank"), (-1, "negative")])
def test_a_bad_amount_is_named_with_its_cases_before_buying(by_case, value, fault):
    new, lab = with_amounts(NEW)[["age", "amount"]], Lab(NEW)
    new.loc[[7, 9], "amount"] = value
    with pytest.raises(DataError, match=f"'amount', which is {fault} for 2 .*case 7; case 9"):
        by_case.decide(new, source=lab)
    assert not lab.calls


def test_an_amount_need_not_be_a_feature():
    model = auto(error_cost="amount", schema={"ignore": ["amount"]}).fit(with_amounts(X), Y)
    assert "amount" not in model.feature_names_in_
    assert isinstance(model.step(on_file={"age": 0, "amount": 0}), costfa.Decision)
    with pytest.raises(DataError, match="'amount', which on_file lacks"):
        model.step(on_file={"age": 0})


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"error_cost": "scan"}, "'scan', which has a price"),
        ({"error_cost": "age", "budget": 3}, "Leave out 'budget'"),
        ({"error_cost": "age", "method": "csnb"}, "does not support an error_cost from a column"),
        ({"refer_cost": 3}, "something to weigh"),
        ({"refer_cost": 3, "error_cost": 9, "method": "csnb"}, "does not support 'refer_cost'"),
        ({"objective": "probability", "error_cost": 9}, "different goals"),
        ({"objective": "probability", "method": "cfa"}, "does not support 'objective'"),
        ({"objective": "risk"}, "'label' or 'probability'"),
        ({"min_precision": 0.9}, "Name the class"),
    ],
)
def test_a_goal_that_cannot_be_honoured_is_refused_before_buying(settings, words):
    lab = Lab(X)
    with pytest.raises(SettingError, match=words):
        auto(train_budget=1e6, **settings).fit(X[["age"]].abs(), Y, source=lab)
    assert not lab.calls


@pytest.mark.parametrize("method", some(ENGINES, 1))
def test_a_precision_is_certified_together_with_a_recall(method):
    goal = {"min_precision": {"sick": 0.9}, "min_recall": {"sick": 0.7}}
    model = auto(method=method, **goal).fit(*world(2400))
    given = model.predict(NEW) == "sick"
    assert np.mean(TRUTH[given] == "sick") >= 0.9
    assert given[TRUTH == "sick"].mean() >= 0.7
    measures = [test["measure"] for test in model.summary()["certificate"]["tests"]]
    assert measures == ["recall of 'sick'", "precision of 'sick'"]


@pytest.mark.parametrize(
    ("flags", "toml"),
    [
        (
            "--error-cost sick=amount,well=20 --refer-cost 5",
            "error_cost = {sick = 'amount', well = 20}\nrefer_cost = 5",
        ),
        ("--objective probability --budget 3", "objective = 'probability'\nbudget = 3"),
        ("--min-precision sick=0.8", "min_precision = {sick = 0.8}"),
    ],
)
def test_flags_and_config_files_give_the_same_saved_model(command, flags, toml):
    with_amounts(X).assign(y=Y).to_csv("old.csv", index=False)
    pd.Series(PRICES | {"amount": 0}, name="cost").to_csv("p.csv", index_label="feature")
    assert (
        command(
            "fit", "old.csv", "--target", "y", "--prices", "p.csv", "--out", "m", *flags.split()
        ).code
        == 0
    )
    Path("c.toml").write_text(f"prices = 'p.csv'\n{toml}")
    table, new = costfa.read_table("old.csv").drop("y"), with_amounts(NEW)
    assert_same_decisions(
        costfa.load("m").decide(new), costfa.from_config("c.toml").fit(table, Y).decide(new)
    )


def test_compare_scores_the_yardsticks_by_the_same_amounts_and_referrals():
    table, y = with_amounts(X)[:400], Y[:400]
    split = [(np.arange(200), np.arange(200, 400)), (np.arange(200, 400), np.arange(200))]
    found = costfa.compare(
        table, y, PRICES, methods=["auto"], folds=split, error_cost="amount", refer_cost=6,
        yardstick_learner="logistic",
    )  # fmt: skip
    row = found.results().query("method == 'buy everything' and fold == 1").iloc[0]
    whole = auto(PRICES | {"amount": 0}, method="single-all", learner="logistic").fit(
        table[:200], y[:200]
    )
    decided, amount = whole.decide(table[200:]), table["amount"][200:]
    referred = amount * (1 - decided.confidence) > 6
    errors = np.where(referred, 6, amount * (decided.label != y[200:]))
    assert (row["error_cost_per_case"], row["referred"]) == pytest.approx(
        (errors.mean(), referred.mean())
    )
    assert "leaves out the referred cases" in found.finding


def test_a_small_change_of_price_is_billed_and_estimated_with_no_warning(referring, command):
    costfa.save(referring, "old")
    Path("p.csv").write_text("feature,cost\nscan,8\nblood,1.5\nage,0\n")
    ran = command("reprice", "old", "--prices", "p.csv", "--out", "new")
    assert (ran.code, "Warning" in ran.err) == (0, False)
    decided = (model := costfa.load("new")).decide(NEW)
    np.testing.assert_allclose(decided.cost, decided.bought @ [0, 1.5, 8])
    assert model.summary()["estimates"]["mean_price"] == pytest.approx(decided.cost.mean(), rel=0.2)
    assert model.training_bill_.total == referring.training_bill_.total
    assert referring.summary()["prices"] == PRICES


@pytest.mark.parametrize("method", ["auto", "adaptive"])
def test_a_certificate_is_kept_only_while_the_policy_buys_as_it_did(method, tmp_path):
    model = auto(method=method, min_accuracy=0.85).fit(X, Y)
    kept = model.with_prices(PRICES | {"scan": 12})
    assert kept.summary()["certificate"] == model.summary()["certificate"]
    np.testing.assert_array_equal(kept.decide(NEW).bought, model.decide(NEW).bought)
    assert kept.summary()["estimates"]["mean_price"] == pytest.approx(
        kept.decide(NEW).cost.mean(), rel=0.2
    )
    with (
        pytest.warns(CostfaWarning, match="new fit is likely"),
        pytest.warns(CostfaWarning, match="certificate was dropped"),
    ):
        costfa.save(model.with_prices({"age": 0, "blood": 10, "scan": 1}), tmp_path / "m")
    dropped = costfa.load(tmp_path / "m")
    assert (dropped.goal_met_, dropped.summary()["certificate"]) == (False, None)


def test_new_prices_must_name_every_feature(referring):
    with pytest.raises(DataError, match=r"lack 'scan'.*Did you mean 'scna'"):
        referring.with_prices({"age": 0, "blood": 1, "scna": 3})


def test_the_cases_kept_for_new_prices_are_not_training_cases():
    gaps = {f"x{j}": 0.5 for j in range(10)}
    table, y = world(600, gaps=gaps)
    engine = auto(None, method="adaptive").fit(table, y)._fitted().policy.result.engine
    real = {row.tobytes() for row in engine.encoder.encode(table.to_numpy())}
    assert not real & {row.tobytes() for row in engine.surrogates}
