import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from costfa_plugins.learners._encoding import MOST_CATEGORIES, Encoding
from costfa_plugins.learners.logistic import Logistic
from plugins.learners.cases import context_of, mixed


@pytest.mark.parametrize(("k", "strength"), [(2, 1.0), (2, 0.01), (4, 1.0), (4, 30.0)])
def test_it_agrees_with_scikit_learn(k, strength):
    context, new = mixed(200, k), mixed(50, k, seed=1).values
    reference = make_pipeline(
        make_column_transformer((StandardScaler(), [0, 1, 2]), (OneHotEncoder(), [3, 4])),
        LogisticRegression(tol=1e-10, max_iter=5000),
    )
    weights = np.full(200, strength)  # weighing every case by C is the same as setting C
    reference.fit(context.values, context.labels, logisticregression__sample_weight=weights)
    proba = Logistic(C=strength).fit(context).predict_proba(new)
    np.testing.assert_allclose(proba, reference.predict_proba(new), atol=1e-3)


def test_a_gap_can_be_evidence():
    predictor = Logistic().fit(context_of([1] * 30 + [np.nan] * 30, [0] * 30 + [1] * 30))
    assert (np.diag(predictor.predict_proba(np.array([[1], [np.nan]]))) > 0.85).all()


def test_a_missing_value_is_encoded_as_the_mean_and_a_flag():
    context = context_of([[1, 0], [3, 0], [np.nan, 0], [np.nan, 2]], [0, 1, 0, 1], {1: 3})
    encoded = Encoding.fit(context).apply(np.array([[4, 2], [np.nan, np.nan], [1, 1]]))
    np.testing.assert_allclose(encoded, [[2, 0, 1, 0], [0, 0.75, 0.25, 1], [-1, 0, 0, 0]])


def test_only_the_commonest_categories_get_a_column():
    codes = [*range(1000), 999]
    encoding = Encoding.fit(context_of(codes, [code % 2 for code in codes], {0: 1000}))
    assert encoding.width == MOST_CATEGORIES
    assert encoding.apply(np.array([[999.0], [998.0]])).sum(axis=1).tolist() == [1, 0]
