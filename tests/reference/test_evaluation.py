"""``evaluate`` judges a model by its agreement with the reference, and needs no labels."""

import json

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, recall_score

import costfa
from approved import FULL_PRICE, approved, cases, keeping, kept
from costfa.errors import CostfaWarning

X = cases(3000, 5)
ANSWERS = approved(X)
TRUTH = np.where(np.arange(len(X)) % 10, ANSWERS, "sick")


def test_it_gives_each_answer_and_the_saving_and_never_says_accuracy(tmp_path):
    found, decided = costfa.evaluate(kept(), X, by="ward", cases_per_year=1e4), kept().decide(X)
    metrics = found.metrics
    assert metrics["passed"] is True
    assert metrics["agreement"] == pytest.approx(accuracy_score(ANSWERS, decided.label))
    for name in ("sick", "well"):
        expected = recall_score(ANSWERS, decided.label, pos_label=name)
        assert metrics["classes"][name]["agreement"] == pytest.approx(expected)
    assert metrics["yearly_saving"] == pytest.approx(1e4 * (FULL_PRICE - decided.cost.mean()))
    assert "accuracy" not in metrics
    found.save(tmp_path)
    for text in (str(found), (tmp_path / "report.html").read_text()):
        assert "greement with the reference" in text
        assert not [word for word in ("ccuracy", "ensitivity", "was right") if word in text]


def test_true_labels_score_both_side_by_side(command, tmp_path):
    costfa.save(kept(), "m.costfa")
    X.assign(reference=ANSWERS, outcome=TRUTH).to_csv("new.csv", index=False)
    ran = command("evaluate", "m.costfa", "new.csv", "--target", "outcome", "--out", "review")
    assert "By the true labels" in ran.out
    metrics = json.loads((tmp_path / "review" / "metrics.json").read_text())
    assert metrics["agreement"] == costfa.evaluate(kept(), X).metrics["agreement"]
    found = metrics["with_labels"]
    for key, labels in (("model", kept().predict(X)), ("reference", ANSWERS)):
        assert found["accuracy"][key]["value"] == pytest.approx(accuracy_score(TRUTH, labels))
        expected = recall_score(TRUTH, labels, pos_label="sick")
        assert found["recall"]["sick"][key]["value"] == pytest.approx(expected)
    gap = found["accuracy"]["model"]["value"] - found["accuracy"]["reference"]["value"]
    assert found["accuracy"]["difference"]["value"] == pytest.approx(gap)


def test_drift_in_a_value_that_is_seldom_bought_breaks_the_promise():
    with pytest.warns(CostfaWarning, match="No certificate or estimate of agreement"):
        assert costfa.evaluate(kept(), X.assign(gene=X["gene"] + 6)).metrics["passed"] is False


def test_answers_for_only_the_cases_that_reached_the_reference_show_no_agreement(tmp_path):
    costfa.save(kept(), tmp_path / "m.costfa")
    logged = np.where(kept().decide(X).reason == "reference", ANSWERS, None)
    metrics = costfa.evaluate(
        costfa.load(tmp_path / "m.costfa"), X.assign(reference=logged)
    ).metrics
    assert metrics["passed"] is None
    assert "agreement" not in metrics


def test_the_saving_is_counted_from_what_the_reference_itself_costs():
    table = X[["tsh", "scan"]].assign(large=approved(X.assign(gene=0)))
    model = keeping({"tsh": 1, "scan": 2, "large": 20}, reference="large", min_accuracy=0.9)
    metrics = costfa.evaluate(model.fit(table[:500]), table[500:]).metrics
    assert metrics["baselines"]["everything"]["mean_price"] == 20
    assert metrics["baselines"]["everything"]["agreement"] == 1


def test_an_unsaved_model_is_in_service_on_its_own_log_and_a_copy_spends_the_same(tmp_path):
    model = keeping(min_agreement=0.9).fit(cases(600, 0))
    model.decide(X[:600], ids=range(600), audit=0.3, log=tmp_path / "log")
    log = costfa.read_log(tmp_path / "log")
    assert "in_service" not in costfa.evaluate(model, log).metrics["baselines"]
    costfa.save(model, tmp_path / "m.costfa")
    assert costfa.evaluate(model, log).metrics["challenge"] is None
    text = " ".join(str(costfa.evaluate(costfa.load(tmp_path / "m.costfa"), log)).split())
    assert "Against the model in service, the policy spends the same amount a case." in text


@pytest.fixture(scope="module")
def by_column():
    past = cases(900, 0)
    return keeping(reference="answer", min_agreement=0.9).fit(past.assign(answer=approved(past)))


CHANGED = np.where(X["tsh"] > -1, "sick", "well")


@pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")
@pytest.mark.parametrize("is_log", [False, True])
@pytest.mark.parametrize(("answers", "passed"), [(ANSWERS, True), (CHANGED, False)])
def test_a_few_blank_answers_hide_no_verdict(by_column, tmp_path, is_log, answers, passed):
    table = X.assign(answer=answers.astype(object))
    decided = by_column.decide(table, ids=range(len(X)), audit=0.3)
    blank = [np.flatnonzero(decided.audited & (decided.audit_cost > 0))[0], 0, 1]
    table.loc[blank, "answer"] = None
    if is_log:
        by_column.decide(table, ids=range(len(X)), audit=0.3, log=tmp_path / "log")
    found = costfa.evaluate(by_column, costfa.read_log(tmp_path / "log") if is_log else table)
    assert found.metrics["passed"] is passed
    expected = np.mean(by_column.predict(X.assign(answer=answers)) == answers)
    assert found.metrics["agreement"] == pytest.approx(expected, abs=0.03 if is_log else 0.002)
    assert any("answer is blank for" in each for each in found.warnings)
    found.save(tmp_path / "review")
    if is_log:
        log = costfa.read_log(tmp_path / "log")
        again = keeping(reference="answer", min_agreement=0.8).fit(log)
        n_answered = (decided.audited & table["answer"].notna()).sum()
        assert len(again.training_bill_.bought) == n_answered


def test_no_verdict_is_given_that_the_missing_answers_could_change(by_column):
    decided = by_column.decide(X.assign(answer=CHANGED))
    is_kept = (decided.reason == "reference") | (decided.label == CHANGED) & (X.index % 2 == 0)
    with pytest.warns(CostfaWarning, match="answer is blank for"):
        metrics = costfa.evaluate(
            by_column, X.assign(answer=np.where(is_kept, CHANGED, None))
        ).metrics
    assert metrics["passed"] is None
    assert metrics["cases"] == is_kept.sum()
    assert metrics["mean_price"] == pytest.approx(decided.cost.mean(), rel=0.15)
    assert metrics["intervals"]["agreement"][0] < np.mean(decided.label == CHANGED)


@pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")
@pytest.mark.parametrize(("every", "is_told"), [(500, True), (2, False)])
def test_a_challenger_wins_only_if_blank_answers_cannot_change_that(
    by_column, tmp_path, every, is_told
):
    table = X.assign(answer=np.where(X.index % every, CHANGED, None))
    by_column.decide(table, ids=range(len(X)), audit=0.5, log=tmp_path / "log")
    past = X[:600].assign(answer=CHANGED[:600])
    challenger = keeping(reference="answer", min_agreement=0.9).fit(past)
    found = costfa.evaluate(challenger, costfa.read_log(tmp_path / "log")).metrics
    assert (found["challenge"]["verdict"] != "audits cannot tell") is is_told
