"""Labels and answers that differ only in letter case."""

import numpy as np
import pandas as pd
import pytest

import costfa
from approved import cases, keeping
from costfa.errors import CostfaWarning

X = cases(300, 0)
PRICES = {"tsh": 1, "scan": 2}
QUICK = {"method": "fixed-subset", "learner": "logistic"}


def spelt(table):
    answers = np.where(table["tsh"] + table["scan"] > 0, "sick", "well").astype(object)
    answers[::4] = [answer.title() for answer in answers[::4]]
    return answers


def test_y_keeps_its_labels_with_a_warning_unless_they_are_declared():
    model, table = costfa.CostAwareClassifier(PRICES, error_cost=50, **QUICK), X[list(PRICES)]
    with pytest.warns(CostfaWarning, match="'Sick' and 'sick'") as caught:
        model.fit(table, spelt(X))
    assert len(caught) == 1
    assert model.classes_.tolist() == ["Sick", "Well", "sick", "well"]
    model.fit(table, pd.Series(spelt(X), dtype="category"))


@pytest.mark.parametrize("is_object", [False, True])
def test_a_references_answers_are_merged(is_object):
    table = X[list(PRICES)] if is_object else X[list(PRICES)].assign(answer=spelt(X))
    model = keeping(PRICES, reference=spelt if is_object else "answer", error_cost=50)
    with pytest.warns(CostfaWarning, match="'Sick' as 'sick'"):
        model.fit(table)
    assert model.classes_.tolist() == ["sick", "well"]
    assert np.mean(model.predict(table) == pd.Series(spelt(X)).str.lower()) > 0.9


def test_answers_that_are_declared_stay_apart():
    table = X[list(PRICES)].assign(answer=spelt(X))
    model = keeping(PRICES, reference="answer", error_cost=50, schema={"categorical": ["answer"]})
    assert len(model.fit(table).classes_) == 4
