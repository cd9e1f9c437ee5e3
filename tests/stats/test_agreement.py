"""The same decisions give the same figures by every way in: those worked out here."""

import numpy as np
import pytest
import sklearn
from sklearn import metrics
from sklearn.model_selection import GridSearchCV, cross_val_score

import costfa
from costfa.errors import DataError
from costfa.plugin import REFERRED, Outcomes
from worlds import PRICES, auto, world

COSTS = {"sick": {"well": 90}, "well": {"sick": 40}}
SETTINGS = {"error_cost": COSTS, "refer_cost": 14, "learner": "logistic"}
X, Y = world(900, gaps={"age": 0.6, "blood": 2, "scan": 1.5}, sick=0.35)
WEIGHTS = np.where(Y == "well", 2.0, 1.0) * np.random.default_rng(1).choice([1, 2], 900)
GROUPS = np.arange(900) // 3
OLD, NEW = np.arange(600), np.arange(600, 900)
NEW_X, NEW_Y, NEW_WEIGHTS = X.iloc[NEW], Y[NEW], WEIGHTS[NEW]


def compared(**settings):
    return costfa.compare(
        X, Y, PRICES, methods="auto", yardstick_learner="logistic", **SETTINGS | settings
    )


@pytest.fixture(scope="module")
def model():
    return auto(**SETTINGS).fit(X[:600], Y[OLD], sample_weight=WEIGHTS[OLD], groups=GROUPS[OLD])


@pytest.fixture(scope="module")
def evaluated(model):
    return costfa.evaluate(model, NEW_X, NEW_Y, sample_weight=NEW_WEIGHTS, groups=GROUPS[NEW])


@pytest.fixture(scope="module")
def expected(model):
    decided, sick = model.decide(NEW_X), NEW_Y == "sick"
    wrong, referred, risk = decided.label != NEW_Y, decided.referred, decided.proba[:, 0]
    assert 0.05 < referred.mean() < 0.9
    assert wrong[~referred].any()
    labels = NEW_Y[~referred], decided.label[~referred]
    kept, whole = {"sample_weight": NEW_WEIGHTS[~referred]}, {"sample_weight": NEW_WEIGHTS}
    errors = np.where(referred, 14, wrong * np.where(sick, 90, 40))
    return {
        "accuracy": metrics.accuracy_score(*labels, **kept),
        "accuracy_with_referred": np.average(~wrong | referred, weights=NEW_WEIGHTS),
        "balanced_accuracy": metrics.balanced_accuracy_score(*labels, **kept),
        "sensitivity": metrics.recall_score(*labels, pos_label="sick", **kept),
        "specificity": metrics.recall_score(*labels, pos_label="well", **kept),
        "ppv": metrics.precision_score(*labels, pos_label="sick", **kept),
        "npv": metrics.precision_score(*labels, pos_label="well", **kept),
        "auroc": metrics.roc_auc_score(sick, risk, **whole),
        "brier": metrics.brier_score_loss(sick, risk, **whole),
        "referred": np.average(referred, weights=NEW_WEIGHTS),
        "mean_price": np.average(decided.cost, weights=NEW_WEIGHTS),
        "mean_rounds": np.average(decided.rounds, weights=NEW_WEIGHTS),
        "total_cost": np.average(decided.cost + errors, weights=NEW_WEIGHTS),
    }


def test_evaluate(model, evaluated, expected, tmp_path):
    found, decided = evaluated.metrics, model.decide(NEW_X)
    assert {key: found[key] for key in expected} == pytest.approx(expected)
    weights = NEW_WEIGHTS * ~decided.referred / NEW_WEIGHTS.mean()
    confusion = metrics.confusion_matrix(NEW_Y, decided.label, sample_weight=weights)
    np.testing.assert_allclose(found["confusion"], confusion)
    shares = dict(zip(PRICES, np.average(decided.bought, 0, NEW_WEIGHTS), strict=True))
    assert found["orders"] == pytest.approx({item: each for item, each in shares.items() if each})
    evaluated.save(tmp_path)
    assert "The figures are weighted" in (tmp_path / "report.html").read_text("utf-8")


def test_compare(evaluated, expected):
    found = compared(folds=[(OLD, NEW)], sample_weight=WEIGHTS, groups=GROUPS)
    columns = {
        "sensitivity": "recall_sick",
        "mean_price": "cost_per_case",
        "mean_rounds": "rounds_per_case",
        "total_cost": "cost_with_errors",
        **{key: f"{key}_sick" for key in ("specificity", "ppv", "npv")},
    }
    for table in (found.results(), found.summary()):
        row = table.iloc[0]
        assert {key: row[columns.get(key, key)] for key in expected} == pytest.approx(expected)
        for key in ("accuracy", "balanced_accuracy", "sensitivity"):
            ends = [row[f"{end}_{columns.get(key, key)}"] for end in ("low", "high")]
            assert ends == pytest.approx(evaluated.metrics["intervals"][key]), key
    _, spent = found.plot("features", settings="auto").axes
    assert sum(bar.get_width() for bar in spent.containers[0]) == pytest.approx(
        expected["mean_price"]
    )


def test_a_summary(model, evaluated, expected):
    decided = model.decide(NEW_X)
    outcomes = Outcomes(
        rows=None,
        truth=(NEW_Y == "well").astype(int),
        weights=NEW_WEIGHTS,
        groups=GROUPS[NEW],
        proba=decided.proba,
        actions=np.where(decided.referred, REFERRED, decided.label == "well"),
        price=decided.cost,
        rounds=decided.rounds,
        bought=decided.bought,
    )
    found = model._fitted().context().estimates(outcomes, 1, 0)
    for key in ("mean_price", "mean_rounds", "brier", "total_cost", "referred"):
        assert found[key] == pytest.approx(expected[key]), key
    shares = {
        "accuracy": found["accuracy"],
        "accuracy_with_referred": found["accuracy_with_referred"],
        "sensitivity": found["recall"]["sick"],
        "ppv": found["precision"]["sick"],
    }
    for key, share in shares.items():
        assert share["value"] == pytest.approx(expected[key]), key
        assert [share["low"], share["high"]] == pytest.approx(evaluated.metrics["intervals"][key])


def test_the_scorer(model, expected):
    score = costfa.total_cost_scorer(COSTS)(model, NEW_X, NEW_Y, sample_weight=NEW_WEIGHTS)
    assert score == pytest.approx(-expected["total_cost"])


def test_scikit_learn_hands_the_scorer_its_weights():
    scorer, model = costfa.total_cost_scorer(COSTS), auto(method="cfa")
    decided = sklearn.clone(model).fit(X[:600], Y[OLD]).decide(NEW_X)
    totals = decided.cost + (decided.label != NEW_Y) * np.where(NEW_Y == "sick", 90, 40)
    expected = -np.average(totals, weights=NEW_WEIGHTS)
    weights = np.append(np.ones(600), NEW_WEIGHTS)
    options = {"scoring": scorer, "cv": [(OLD, NEW)], "error_score": "raise"}
    with sklearn.config_context(enable_metadata_routing=True):
        routed = sklearn.clone(model).set_fit_request(sample_weight=False)
        scores = cross_val_score(routed, X, Y, params={"sample_weight": weights}, **options)
        search = GridSearchCV(routed, {}, refit=False, **options).fit(X, Y, sample_weight=weights)
    assert [*scores, search.best_score_] == pytest.approx([expected] * 2)


def test_a_case_of_weight_zero_is_left_out_of_an_evaluation(model):
    weights = np.arange(300) < 200
    weighted = costfa.evaluate(model, NEW_X, NEW_Y, sample_weight=weights * 5.0, by="age").metrics
    assert weighted == costfa.evaluate(model, NEW_X[:200], NEW_Y[:200], by="age").metrics


def test_a_bad_weight_is_named(model):
    with pytest.raises(DataError, match="case 600: 'w' is blank, negative"):
        costfa.evaluate(model, NEW_X.assign(w=-1), NEW_Y, sample_weight="w")


@pytest.mark.parametrize("refer_cost", [0, 1])
def test_a_setting_that_refers_every_case_has_no_accuracy(refer_cost, tmp_path):
    found = compared(folds=2, refer_cost=refer_cost, learner="naive-bayes")
    nothing = found.summary().set_index("method").loc["buy nothing"]
    assert (nothing["referred"], nothing["cost_with_errors"]) == (1, refer_cost)
    assert np.isnan(nothing["accuracy"])
    assert not nothing["on_frontier"]
    assert "nan" not in str(found)
    found.save(tmp_path)
