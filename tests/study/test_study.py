"""A study's course, from the first order to the model or the decisions."""

import io
import shutil
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import costfa
from clinic import Lab, assert_same_decisions, cfa
from costfa.errors import BudgetError, CostfaWarning, DataError, SettingError
from studying import FEE, OWN, PRICES, answers, invoice, people, quietly, serve, start

CFA = {"method": "cfa", "confidence": 0.99}


def table(study, name="values"):
    return pd.read_csv(io.StringIO(study.export(name)), dtype=str, keep_default_na=False)


def cells(orders):
    return [(line.id, line.feature) for order in orders for line in order]


@pytest.mark.parametrize(
    "settings",
    [
        CFA | {"train_budget": 5000},
        CFA | {"train_budget": 400},
        {"method": "single-all", "train_budget": 500, "learner": "logistic"},
        {"train_budget": 700, "error_cost": 100},
    ],
    ids=["cfa", "cfa-short", "single-all", "default"],
)
def test_a_study_gives_the_same_model_as_one_fit_with_a_source(tmp_path, settings):
    X, y = people(150, blanks=0.05)
    on_file = X[["age", "tsh"]].assign(tsh=X["tsh"].where(np.arange(len(X)) % 9 == 0))
    lab = Lab(X)
    with quietly():
        study = costfa.Study.create(tmp_path, on_file, y, prices=PRICES, **settings)
        orders = serve(study, X)
        direct = cfa(PRICES, **{"method": "frugal"} | settings).fit(on_file, y, source=lab)
    model = costfa.load(tmp_path / "model.costfa")
    assert sorted(cells(orders)) == sorted(lab.sold)
    assert float(study.status().spent) == direct.training_bill_.total == model.training_bill_.total
    assert model.describe() == direct.describe()
    new, _ = people(200, seed=1)
    assert_same_decisions(model.decide(new), direct.decide(new))


def test_a_method_that_plans_ahead_sees_the_same_money_on_every_replay(tmp_path, install_plugin):
    install_plugin(
        "planner",
        """
        from costfa_plugins.papers.cascades import SingleAll

        class Planner(SingleAll):
            def first_cases(self, context, batches):
                gate = context.gate
                half = len(gate.affordable(gate.rows, [2, 3], quiet=True)) // 2
                gate.buy(gate.rows[:half], [2, 3])
                return gate.rows[:half]

        @hookimpl
        def costfa_methods():
            return [Part("planner", "Buys half of what it could", __name__ + ":Planner")]
        """,
    )
    X, y = people()
    serve(start(tmp_path / "s", X, y, method="planner", train_budget=200), X)
    direct = cfa(PRICES, method="planner", train_budget=200).fit(
        X[["age", "ward"]], y, source=Lab(X)
    )
    assert costfa.load(tmp_path / "s" / "model.costfa").describe() == direct.describe()


@pytest.mark.filterwarnings("ignore:.*got the reason")  # only the new cases have blanks
def test_a_study_from_a_model_decides_as_decide_does(tmp_path):
    model = cfa(PRICES, confidence=0.9).fit(*people(200))
    X, _ = people(60, seed=1, blanks=0.1)
    study = costfa.Study.create(tmp_path, X[["age"]], model=model)
    assert len(serve(study, X)) > 1
    direct = model.decide(X[["age"]], source=Lab(X))
    written = pd.read_csv(tmp_path / "decisions.csv", dtype={"id": str}, keep_default_na=False)
    pd.testing.assert_frame_equal(written, direct.to_frame().reset_index(drop=True))
    assert float(study.status().spent) == direct.bill.total
    assert study.status().remaining is None
    with pytest.raises(SettingError, match="no training budget"):
        study.set_budget(10)


def test_asking_again_gives_what_is_still_open_of_the_same_order(tmp_path):
    X, y = people()
    study = start(tmp_path, X, y)
    order = study.ask()
    assert costfa.Study(tmp_path).ask() == order
    assert study.status().committed == 40 * (FEE + OWN["tsh"] + OWN["scan"])
    study.tell(answers(X, order[::-3]))
    study.set_budget(2000)
    assert study.ask() == [line for line in order if line not in order[::-3]]
    status = study.status()
    assert (status.state, status.orders) == ("waiting", 1)
    assert status.spent == sum(line.price for line in order[::-3])
    assert status.spent + status.committed + status.remaining == 2000


def test_whole_number_ids_come_back_as_numbers(tmp_path):
    X, y = people()
    X = X.set_axis(range(100, 140))
    study = start(tmp_path, X, y)
    assert study.ask()[0].id == 100
    assert study.tell(X[["tsh", "scan"]]).delivered == 80


def test_a_study_can_be_moved_and_outlives_its_inputs(tmp_path):
    X, y = people()
    prices = tmp_path / "prices.csv"
    prices.write_text("feature,cost\nage,0\nward,1\ntsh,0.1\nscan,0.2\n")
    start(tmp_path / "here", X, y, prices=prices, random_state=None)
    prices.unlink()
    shutil.move(tmp_path / "here", tmp_path / "there #1?")
    study = costfa.Study(tmp_path / "there #1?")
    serve(study, X)
    assert study.status().spent == 12
    assert study.status().result == tmp_path / "there #1?" / "model.costfa"


def test_a_cancelled_values_fee_moves_to_the_rest_of_its_group(tmp_path):
    X, y = people()
    study = start(tmp_path, X, y)
    order = study.ask()
    tsh, scan = order[:2]
    assert (tsh.price, scan.price) == (FEE + OWN["tsh"], OWN["scan"])
    study.tell(answers(X, [scan]))
    assert study.cancel([tsh, *order[2:4]]) == 3
    assert study.cancel([tsh]) == 0
    assert study.status().spent == FEE + OWN["scan"]
    assert cells(serve(study, X)) == cells([order[4:]])
    bill = invoice(cells([[scan], order[4:]]))
    assert study.status().spent == bill == sum(map(Decimal, table(study, "ledger")["amount"]))
    assert costfa.load(tmp_path / "model.costfa").training_bill_.total == float(bill)


def test_a_cancelled_value_closes_its_new_case_as_unavailable(tmp_path):
    X, y = people()
    study = costfa.Study.create(
        tmp_path, X[["age", "ward"]], model=cfa(PRICES, method="single-all").fit(X, y)
    )
    study.ask()
    study.cancel([("00003", "tsh")])
    serve(study, X)
    decided = pd.read_csv(tmp_path / "decisions.csv", dtype=str).set_index("id").loc["00003"]
    assert (decided["reason"], decided["bought"]) == ("unavailable", "scan")
    assert Decimal(decided["cost"]) == FEE + OWN["scan"]


def test_a_late_result_is_taken_only_on_purpose_and_within_the_budget(tmp_path):
    X, y = people()
    with quietly():
        study = start(tmp_path, X, y, train_budget=float(10 * (FEE + sum(OWN.values()))))
        late = study.ask()[:2]
        study.cancel(late)
        serve(study, X)  # the money that was freed buys another case
        assert study.status().remaining == 0
        with pytest.raises(DataError, match=r"was cancelled.*--late"):
            study.tell(answers(X, late))
        with pytest.raises(BudgetError, match="Raise the budget first"):
            study.tell(answers(X, late), late=True)
        assert study.status().state == "done"
        study.set_budget(11 * (FEE + sum(OWN.values())))
        study.tell(answers(X, late[::-1]), late=True)
        assert serve(study, X) == []
    assert (study.status().remaining, study.status().cancelled) == (0, 0)


def test_a_raised_budget_buys_what_a_study_with_that_budget_would_have(tmp_path):
    X, y = people()
    with quietly():
        raised, fresh = start(tmp_path / "a", X, y, train_budget=100), start(tmp_path / "b", X, y)
        first = cells(serve(raised, X))
        with pytest.raises(BudgetError, match="already spent or committed"):
            raised.set_budget(50)
        raised.set_budget(1000)
        assert raised.status().state == "ready"
        assert sorted(first + cells(serve(raised, X))) == sorted(cells(serve(fresh, X)))
    written = [(tmp_path / name / "model.costfa").read_bytes() for name in "ab"]
    assert written[0] == written[1]
    assert costfa.load(tmp_path / "a" / "model.1.costfa").training_bill_.total <= 100


def test_a_correction_after_the_end_makes_a_new_model_and_the_ledger_keeps_both(tmp_path):
    X, y = people()
    wrong = X.copy()
    wrong.loc["00007", "tsh"] = 999
    study, clean = start(tmp_path / "a", X, y), start(tmp_path / "b", X, y)
    (order,) = serve(study, wrong)
    serve(clean, X)
    assert study.correct([("00007", "tsh", X.at["00007", "tsh"])], reason="typo") == 1
    assert (study.status().state, study.status().result) == ("ready", None)
    with pytest.warns(CostfaWarning, match="have been corrected, and stay so"):
        study.tell(answers(wrong, order))
    assert study.ask() == []
    assert study.status().result.read_bytes() == clean.status().result.read_bytes()
    story = table(study, "ledger").query("id == '00007' and feature == 'tsh'")
    assert story["change"].tolist() == ["ordered", "received", "corrected"]
    assert story["value"].tolist()[1:] == ["999", str(X.at["00007", "tsh"])]
    assert story["note"].iloc[-1] == "reason: typo"


def test_a_method_that_outruns_the_real_budget_after_a_correction_still_ends(
    tmp_path, install_plugin
):
    install_plugin(
        "follower",
        """
        from costfa_plugins.papers.cascades import SingleAll

        class Follower(SingleAll):
            def first_cases(self, context, batches):
                gate = context.gate
                gate.buy([0], [2])
                rows = gate.rows[:20] if gate.values([0], [2]) < 100 else gate.rows[20:]
                gate.buy(rows, [2, 3])
                return rows

        @hookimpl
        def costfa_methods():
            return [Part("follower", "Buys by its first value", __name__ + ":Follower")]
        """,
    )
    X, y = people()
    study = start(tmp_path / "s", X, y, method="follower", train_budget=200)
    serve(study, X)
    spent = study.status().spent
    study.correct([("00000", "tsh", 500)])
    with pytest.warns(CostfaWarning, match="budget no longer covers"):
        assert study.ask() == []
    assert (study.status().state, study.status().spent) == ("done", spent)


def test_a_lost_result_is_written_again_for_nothing(tmp_path):
    X, y = people()
    study = start(tmp_path, X, y)
    serve(study, X)
    content = (tmp_path / "model.costfa").read_bytes()
    (tmp_path / "model.costfa").unlink()
    assert study.status().state == "ready"
    assert study.ask() == []
    assert (tmp_path / "model.costfa").read_bytes() == content


def test_each_warning_of_the_method_is_shown_once(tmp_path):
    X, y = people(150)
    with warnings.catch_warnings(record=True, action="always") as caught:
        serve(start(tmp_path, X, y, train_budget=200, **CFA), X)
    shown = [str(each.message) for each in caught]
    assert any("runs short" in message for message in shown)
    assert sorted(shown) == sorted(costfa.Study(tmp_path).status().warnings)


@pytest.mark.parametrize("seed", range(6))
def test_whatever_happens_nothing_is_bought_twice_and_the_bill_is_true(tmp_path, seed):
    rng = np.random.default_rng(seed)
    X, y = people(60, seed, blanks=0.05)
    budget, ordered, received, cancelled = 150, [], set(), []
    with quietly():
        settings = CFA if seed % 2 else {}
        study = start(tmp_path, X, y, train_budget=budget, random_state=seed, **settings)
        for _ in range(25):
            before = study.status().orders
            order = study.ask()
            ordered += cells([order]) if study.status().orders > before else []
            some = [line for line in order if rng.random() < 0.7]
            match rng.choice(["tell", "tell", "tell", "cancel", "correct", "raise", "late"]):
                case "tell":
                    study.tell(answers(X, some))
                    received.update(cells([some]))
                case "cancel":
                    study.cancel(some[::3])
                    cancelled += some[::3]
                case "correct":
                    assays = sorted(cell for cell in received if cell[1] in OWN)
                    study.correct([(*cell, rng.normal()) for cell in assays[::4]])
                case "raise":
                    study.set_budget(budget := budget + 40)
                case "late" if cancelled and study.status().remaining >= 10:
                    study.tell(answers(X, cancelled[-1:]), late=True)
                    received.update(cells([[cancelled.pop()]]))
            status = study.status()
            live = set(ordered) - set(cells([cancelled]))
            assert status.spent + status.committed == invoice(live) <= budget
        study.tell(answers(X, last := study.ask() if status.pending else []))
        ordered += (rest := cells(serve(study, X)))
    assert len(ordered) == len(set(ordered))
    assert study.status().spent == invoice({*received, *cells([last]), *rest}) <= budget
    assert costfa.load(study.status().result).training_bill_.total == float(study.status().spent)


def test_the_cases_table_joins_what_is_on_file_to_what_was_bought(tmp_path):
    X, y = people(blanks=0.1)
    study = start(tmp_path, X, y)
    serve(study, X)
    joined = pd.read_csv(io.StringIO(study.export("cases")), dtype={"id": str}, index_col="id")
    pd.testing.assert_frame_equal(joined, X.assign(label=y), check_names=False)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"train_budget": None}, "needs a train_budget"),
        ({"confidense": 0.9}, "Did you mean 'confidence'"),
        ({"error_cost": 5}, "does not support 'error_cost'"),
        ({"method": "rfa"}, "live source cannot give"),
        ({"learner": LogisticRegression()}, "able to save its settings"),
        ({"model": "m.costfa"}, "either y"),
    ],
)
def test_a_study_that_cannot_work_is_refused_before_its_folder_is_made(tmp_path, settings, message):
    with pytest.raises(SettingError, match=message):
        start(tmp_path / "s", *people(), **settings)
    assert not (tmp_path / "s").exists()


def test_a_study_is_never_started_over_somebodys_work(tmp_path):
    X, y = people()
    order = start(tmp_path / "s", X, y).ask()
    with pytest.raises(SettingError, match="already holds a study"):
        start(tmp_path / "s", *people(30))
    assert costfa.Study(tmp_path / "s").ask() == order
    (tmp_path / "model.costfa").write_text("mine")
    with pytest.raises(SettingError, match="would replace"):
        start(tmp_path, X, y)
