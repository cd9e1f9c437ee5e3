"""A saved model on new data: each metric against scikit-learn's, or a sum."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

import costfa
import kept
from clinic import PRICES, patients
from costfa._evaluate.plots import net_benefit
from costfa.errors import CostfaWarning, DataError
from worlds import auto

CLASSES = {2: ("sick", "well"), 3: (10, 2, 3)}


@pytest.fixture(scope="module", params=CLASSES)
def run(request):
    classes = CLASSES[request.param]
    model = auto(PRICES, error_cost=40).fit(*patients(600, classes=classes))
    return model, *patients(500, 1, classes=classes)


def test_each_metric_is_scikit_learns(run):
    model, X, y = run
    found, decided = costfa.evaluate(model, X, y).metrics, model.decide(X)
    two, labels = len(model.classes_) == 2, model.classes_
    hot = y[:, None] == labels
    expected = {
        "cases": 500,
        "accuracy": metrics.accuracy_score(y, decided.label),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, decided.label),
        "auroc": metrics.roc_auc_score(
            y, decided.proba[:, 1] if two else decided.proba, multi_class="ovr"
        ),
        "brier": metrics.brier_score_loss(hot[:, 1], decided.proba[:, 1])
        if two
        else ((decided.proba - hot) ** 2).sum(axis=1).mean(),
        "mean_price": decided.cost.mean(),
        "total_cost": np.mean(decided.cost + 40 * (decided.label != y)),
    }
    assert {key: found[key] for key in expected} == pytest.approx(expected)
    assert found["confusion"] == metrics.confusion_matrix(y, decided.label).tolist()
    for label in labels:
        own, true, given = found["classes"][str(label)], y == label, decided.label == label
        assert [own[key] for key in ("sensitivity", "specificity", "ppv", "npv")] == pytest.approx(
            [
                score(a, b)
                for score in (metrics.recall_score, metrics.precision_score)
                for a, b in ((true, given), (~true, ~given))
            ]
        )
    shares = dict(zip(X, decided.bought.mean(axis=0), strict=True))
    assert found["orders"] == pytest.approx(
        {name: share for name, share in shares.items() if share}
    )
    wilson = stats.binomtest(int((decided.label == y).sum()), 500).proportion_ci(method="wilson")
    assert found["intervals"]["accuracy"] == pytest.approx(list(wilson))
    assert found["intervals"]["mean_price"] == pytest.approx(
        list(stats.ttest_1samp(decided.cost, 0).confidence_interval())
    )


def test_repeated_visits_do_not_narrow_the_intervals(run):
    model, X, y = run
    rows = np.arange(500).repeat(4)
    once, often = (
        costfa.evaluate(model, X, y),
        costfa.evaluate(model, X.iloc[rows], y[rows], groups=rows),
    )
    for name, ends in once.metrics["intervals"].items():
        assert often.metrics["intervals"][name] == pytest.approx(ends), name


@pytest.mark.parametrize(
    ("weights", "expected"),
    [([1, 1, 1, 1], [(2 - 0.25) / 4, 0]), ([1, 3, 2, 2], [2.25 / 8, -2 / 8])],
)
def test_net_benefit_is_the_sum_worked_by_hand(weights, expected):
    risk, happened = np.array([0.9, 0.5, 0.3, 0.1]), np.array([True, False, True, False])
    found = net_benefit(risk, happened, np.array(weights), np.array([0.2, 0.5]))
    assert found == pytest.approx(expected)


def test_subgroups_have_their_own_figures_and_small_ones_are_marked(run):
    model, X, y = run
    site = np.where(np.arange(500) < 12, "tiny", None)
    found, decided = (
        costfa.evaluate(model, X.assign(site=site), y, by=["site", "age"]).metrics["by"],
        model.decide(X),
    )
    tiny, rest = found["site"]["tiny"], found["site"]["(blank)"]
    assert (tiny["cases"], tiny["small"], rest["small"]) == (12, True, False)
    assert tiny["mean_price"] == pytest.approx(decided.cost[:12].mean())
    assert rest["accuracy"] == pytest.approx(np.mean(decided.label[12:] == y[12:]))
    assert [each["cases"] for each in found["age"].values()] == [125] * 4


def test_the_verdict_says_whether_a_certificate_held():
    model, (X, y) = auto(PRICES, min_accuracy=0.8).fit(*patients(600)), patients(500, 1)
    assert "kept what it promised" in costfa.evaluate(model, X, y).metrics["verdict"]
    found = costfa.evaluate(model, X, np.roll(y, 1)).metrics
    assert "did not keep" in found["verdict"]
    assert found["promises"][0]["status"] == "not kept"


def test_referred_cases_are_counted_apart():
    model, (X, y) = auto(PRICES, error_cost=100, refer_cost=7).fit(*patients(600)), patients(500, 1)
    found, decided = costfa.evaluate(model, X, y).metrics, model.decide(X)
    wrong, referred = decided.label != y, decided.referred
    assert 0 < found["referred"] == referred.mean() < 1
    assert found["accuracy"] == pytest.approx(1 - wrong[~referred].mean())
    assert found["total_cost"] == pytest.approx(
        np.mean(decided.cost + np.where(referred, 7, 100 * wrong))
    )


def test_without_labels_it_gives_spending_and_drift(run, tmp_path):
    model, X, _ = run
    with pytest.warns(CostfaWarning, match="'age' is over"):
        found = costfa.evaluate(model, X.assign(age=X["age"] * 10))
    assert ("accuracy" in found.metrics, list(found.metrics["drift"])) == (False, ["age"])
    found.save(tmp_path)
    assert json.loads((tmp_path / "metrics.json").read_text()) == found.metrics


@pytest.mark.parametrize("how", ["column", "blanks"])
def test_cases_that_lack_a_value_that_it_would_buy_are_counted(run, how):
    model, X, y = run
    gone = np.arange(500) < (500 if how == "column" else 100)
    table = X.drop(columns="scan") if how == "column" else X.assign(scan=X["scan"].mask(gone))
    count = (model.decide(X).bought[:, 3] & gone).sum()
    with pytest.warns(CostfaWarning, match=f"For {count} of the 500 cases, the data lacks.*'scan'"):
        assert costfa.evaluate(model, table, y).metrics["lacking"] == count > 0


@pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")
def test_a_price_that_is_low_for_lack_of_values_is_not_a_promise_kept(run):
    model, X, y = run
    tables = X, X.drop(columns=["tsh", "scan"])
    whole, short = (costfa.evaluate(model, each, y).metrics for each in tables)
    assert short["mean_price"] < whole["mean_price"]
    assert short["promises"][-1]["status"] == "not tested, for lack of values"
    assert "lack" not in whole["promises"][-1]["status"]


def test_a_label_that_the_model_does_not_know_is_named(run):
    model, X, y = run
    with pytest.raises(DataError, match="case 3 has the label 'odd'"):
        costfa.evaluate(model, X, np.where(np.arange(500) == 3, "odd", y.astype(str)))


def test_the_command_gives_the_same_metrics(run, command):
    model, X, y = run
    costfa.save(model, "m")
    rows = np.arange(500)
    table = X.assign(site=rows % 2, who=rows // 2, w=1 + rows % 3)
    table.assign(y=y).to_csv("d.csv", index=False)
    line = "evaluate m d.csv --target y --by site --groups who --weights w --out o"
    assert command(*line.split()).code == 0
    same = costfa.evaluate(model, table, y, by="site", groups="who", sample_weight="w")
    assert json.loads(Path("o/metrics.json").read_text()) == same.metrics
    assert all(
        same.plot(name).axes for name in ("calibration", "decision_curve", "confusion", "orders")
    )


@pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")
@pytest.mark.parametrize("name", ["auto", "auto.certified", "cfa", "fixed-subset", "csnb"])
def test_a_model_of_the_first_release_says_what_it_lacks(name, tmp_path):
    model, new = (
        costfa.load(kept.HOME / "models" / f"method.{name}.costfa"),
        kept.cases()[kept.TRAINING :],
    )
    found = costfa.evaluate(model, new, new["two"])
    assert (found.metrics["drift"], found.metrics["accuracy"]) == (
        None,
        model.score(new, new["two"]),
    )
    found.save(tmp_path)
    assert "drift was not checked" in (tmp_path / "report.html").read_text("utf-8")
