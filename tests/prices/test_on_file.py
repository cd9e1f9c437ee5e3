"""A value on file under another spelling of its name is not bought again."""

import numpy as np
import pandas as pd
import pytest

import costfa
from serving import serving

PRICES = {"glucose_tol": 17, "insulin": 22}
Y = np.arange(40) % 2
X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)) + Y[:, None], columns=list(PRICES))
ON_FILE = X[["glucose_tol"]].rename(columns={"glucose_tol": "Glucose_Tol"})
SETTINGS = {"prices": PRICES, "method": "single-all"}


def source(ids, features):
    assert features == ["insulin"]
    return X.loc[ids, features]


@pytest.fixture(scope="module")
def model():
    return costfa.CostAwareClassifier(**SETTINGS).fit(X, Y)


def test_in_decide(model):
    assert model.decide(ON_FILE, source=source).cost.sum() == 22 * len(X)


def test_in_fit_with_a_source():
    model = costfa.CostAwareClassifier(**SETTINGS, train_budget=np.inf)
    assert model.fit(ON_FILE, Y, source=source).training_bill_.total == 22 * len(X)


def test_in_step(model):
    assert model.step(on_file={"Glucose_Tol": 1.0}).price == 22
    assert model.step({"INSULIN": 1.0}, on_file={"Glucose Tol": 1.0}).cost == 22


def test_in_the_service(model, tmp_path):
    with serving(model, tmp_path) as server:
        need = server.post({"on_file": {"Glucose_Tol": 1.0}})[1]["need"]
    assert (need["features"], need["price"]) == (["insulin"], 22)


def test_in_a_study(model, tmp_path):
    training = costfa.Study.create(tmp_path / "a", ON_FILE, Y, **SETTINGS, train_budget=np.inf)
    deciding = costfa.Study.create(tmp_path / "b", ON_FILE, model=model)
    rolling = costfa.Study.create(tmp_path / "c", ON_FILE[:5], model=model, rolling=True)
    rolling.add(ON_FILE[5:])
    for study in (training, deciding, rolling):
        assert sum(line.price for line in study.ask()) == 22 * len(X)
