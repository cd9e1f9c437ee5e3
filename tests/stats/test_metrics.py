"""Metrics from a confusion matrix."""

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, recall_score

from costfa._stats.metrics import shares


def test_shares_are_scikit_learns_and_skip_a_class_without_a_case():
    truth, given = [0] * 8 + [2] * 2, [0] * 6 + [1, 2, 2, 0]
    found = shares(confusion_matrix(truth, given), "abc")
    recalls = recall_score(truth, given, labels=[0, 2], average=None)
    assert [found["recall_a"].value, found["recall_c"].value] == pytest.approx(recalls)
    assert found["balanced_accuracy"].value == pytest.approx(recalls.mean())
    assert np.isnan(found["recall_b"].value)
    assert found["accuracy"].value == 0.7
    assert [each.n_cases for each in found.values()] == [10, 4 / (1 / 8 + 1 / 2), 8, 0, 2]
