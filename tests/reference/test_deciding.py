"""A case stops early, or else it gets the reference's answer, however it is run."""

import numpy as np
import pandas as pd
import pytest

import costfa
from approved import ANSWERS, FULL_PRICE, NEW, PRICES, approved, cases, keeping, kept, stepped
from clinic import Lab, assert_same_decisions
from costfa.errors import CostfaWarning, DataError, SourceError


def with_reference(reference, tmp_path):
    costfa.save(kept(), tmp_path / "model.costfa")
    return costfa.load(tmp_path / "model.costfa", reference=reference)


def test_a_case_that_pays_for_everything_has_the_answer_of_the_reference():
    decided = kept().decide(NEW)
    reached = decided.reason == "reference"
    assert 0 < reached.mean() < 0.5
    np.testing.assert_array_equal(reached, decided.cost == FULL_PRICE)
    np.testing.assert_array_equal(decided.label[reached], ANSWERS[reached])
    assert (decided.confidence[reached] == 1).all()


def test_the_reference_is_called_once_and_only_on_what_was_bought(tmp_path):
    calls, lab = [], Lab(NEW)
    model = with_reference(lambda X: calls.append(X) or approved(X), tmp_path)
    decided = model.decide(NEW[["age"]], source=lab)
    (given,) = calls
    assert given.equals(NEW[decided.reason == "reference"])
    assert {(case, name) for case in given.index for name in NEW.columns[1:]} <= set(lab.sold)
    np.testing.assert_array_equal(decided.label, kept().predict(NEW))
    np.testing.assert_array_equal(decided.cost, kept().decide(NEW).cost)


def test_steps_and_explanations_agree_with_decide(tmp_path):
    decided, asking = kept().decide(NEW[:40]), with_reference(None, tmp_path)
    assert "reference" in decided.reason
    for row, case in enumerate(NEW[:40].assign(reference=ANSWERS[:40]).to_dict("records")):
        for model in (kept(), asking):
            result, bought = stepped(model, case)
            expected = decided.label[row], decided.cost[row], decided.reason[row]
            assert (result.label, result.cost, result.reason) == expected
            assert ("reference" in bought) == (model is asking and result.reason == "reference")
            assert model.explain(bought).result.to_dict() == result.to_dict()


@pytest.mark.parametrize("answer", ["sick", "well"])
def test_an_answer_in_hand_is_the_decision_whatever_the_values_say(answer):
    on_file = kept().step(on_file={"tsh": 2.5, "reference": answer})
    assert (on_file.label, on_file.cost, on_file.reason) == (answer, 0, "reference")
    bought = kept().step({"age": 50, "ward": "east", "tsh": 2.5, "reference": answer})
    assert (bought.label, bought.cost) == (answer, FULL_PRICE)
    lab = Lab(NEW)
    assert set(kept().decide(NEW[["age"]].assign(reference=answer), source=lab).label) == {answer}
    assert not lab.sold


def test_with_every_value_on_file_each_case_asks_the_reference():
    decided = kept().decide(NEW, source=Lab(NEW))
    np.testing.assert_array_equal(decided.label, ANSWERS)
    assert not decided.cost.any()


def test_a_blank_that_training_never_saw_goes_to_the_reference():
    blank = NEW[:20].assign(tsh=np.nan)
    with pytest.warns(CostfaWarning, match="agreement with the reference"):
        decided = kept().decide(blank)
    assert set(decided.reason) == {"reference"}
    np.testing.assert_array_equal(decided.label, approved(blank))


@pytest.mark.parametrize("down", ["gene", "reference"])
def test_a_case_that_cannot_reach_the_reference_says_so_and_pays_no_more_for_it(down):
    usual, decided = kept().decide(NEW), kept().decide(NEW, unavailable=[down])
    reached = usual.reason == "reference"
    np.testing.assert_array_equal(decided.reason == "unavailable", reached)
    np.testing.assert_array_equal(decided.label[~reached], usual.label[~reached])
    assert decided.cost.max() == 12


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda X: 1 / 0, "ZeroDivisionError"),
        (lambda X: np.ones((len(X), 2)), "shape"),
        (lambda X: approved(X)[1:], "shape"),
        (lambda X: ["maybe"] * len(X), "'maybe' is none of"),
        (lambda X: [None] * len(X), "blank"),
    ],
)
def test_a_faulty_reference_loses_no_purchase(fault, words, tmp_path):
    lab = Lab(NEW)
    with pytest.raises(SourceError, match=words) as failure:
        with_reference(fault, tmp_path).decide(NEW[["age"]], source=lab)
    sold = lab.sold
    resumed = kept().decide(NEW[["age"]], source=lab, resume=failure.value.purchases)
    assert lab.sold == sold
    assert_same_decisions(resumed, kept().decide(NEW[["age"]], source=Lab(NEW)))


def test_an_unknown_answer_from_a_source_is_asked_for_again(tmp_path):
    model, lab = with_reference(None, tmp_path), Lab(NEW.assign(reference="maybe"))
    with pytest.raises(SourceError, match="'maybe' is none of") as failure:
        model.decide(NEW[["age"]], source=lab)
    lab = Lab(NEW.assign(reference=ANSWERS))
    resumed = model.decide(NEW[["age"]], source=lab, resume=failure.value.purchases)
    assert {name for _, name in lab.sold} == {"reference"}
    np.testing.assert_array_equal(resumed.label, kept().predict(NEW))
    with pytest.raises(DataError, match="'maybe' is none of"):
        model.step(on_file={"reference": "maybe"})


def test_a_reference_at_its_own_price_takes_over_from_a_cheap_model_that_is_down():
    def table(n, seed):
        X = cases(n, seed)
        return X[["tsh"]].assign(large=approved(X.assign(scan=0, age=50)))

    model = keeping({"tsh": 1, "large": 20}, reference="large", min_accuracy=0.95)
    new = table(200, 1)
    decided = model.fit(table(600, 0)).decide(new)
    assert set(decided.cost) == {1, 21}
    decided = model.decide(new, unavailable=["tsh"])
    assert set(decided.cost) == {20}
    np.testing.assert_array_equal(decided.label, new["large"])


def test_new_prices_and_a_new_goal_keep_the_reference():
    doubled = {name: 2 * price for name, price in kept().summary()["prices"].items()}
    del doubled["reference"]
    for prices, full in ((doubled, 2 * FULL_PRICE), (PRICES | {"gene": 20}, FULL_PRICE - 10)):
        for model in (kept(), kept().with_goal(error_cost=5000)):
            decided = model.with_prices(prices).decide(NEW)
            reached = decided.reason == "reference"
            assert set(decided.cost[reached]) == {full}
            np.testing.assert_array_equal(decided.label[reached], ANSWERS[reached])


def test_with_the_first_vendor_down_a_case_guesses_from_the_others(tmp_path):
    def table(n, seed):
        rng = np.random.default_rng(seed)
        risk = rng.normal(size=(n, 1))
        return pd.DataFrame(risk + 0.3 * rng.normal(size=(n, 4)), columns=list(prices))

    def rule(X):
        return np.where(X.sum(axis=1) > 0, "fraud", "fine")

    prices, path = {"email": 1, "phone": 3, "bureau": 9, "bank": 30}, tmp_path / "keep.costfa"
    fitted = costfa.CostAwareClassifier(prices, reference=rule, min_agreement=0.95)
    costfa.save(fitted.fit(table(900, 0)), path)
    new = table(300, 1)
    decided = fitted.decide(new, unavailable=["email"])
    assert set(decided.reason) == {"unavailable"}
    assert np.mean(decided.label == rule(new)) > 0.9
    assert 3 <= decided.cost.mean() < 12
    for at in range(10):
        one, _ = stepped(costfa.load(path), new.iloc[at], unavailable=["email"])
        assert (one.label, one.cost) == (decided.label[at], decided.cost[at])
    repriced = fitted.with_prices({name: 2 * price for name, price in prices.items()})
    again = repriced.decide(new, unavailable=["email"])
    assert np.mean(again.label == rule(new)) > 0.9


@pytest.mark.parametrize("audit", [0, 1])
def test_a_blank_answer_is_not_blamed_on_a_value_that_the_policy_never_reads(audit):
    call = {"cost": 20, "panel": "call"}
    prices = {"tsh": 1, "scan": 2, "sure": call, "large": call}
    table = cases(700, 3)[["tsh", "scan", "gene"]].rename(columns={"gene": "sure"})
    table["large"] = np.where(
        table["tsh"] + np.random.default_rng(0).normal(size=700) > 0, "a", "b"
    )
    table.loc[::9, "sure"] = np.nan
    settings = {"min_accuracy": 0.9, "schema": {"not_ordered": []}}
    model = keeping(prices, reference="large", **settings).fit(table[:500])
    new = table[500:].copy()
    new.loc[new["sure"].isna(), "large"] = None
    with pytest.warns(CostfaWarning, match="answer in 'large' was blank") as caught:
        model.decide(new, ids=list(new.index), audit=audit)
    assert not [each for each in caught if "never saw blank" in str(each.message)]
