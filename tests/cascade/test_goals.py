import numpy as np
import pytest

from costfa._goals.goals import parse_goal
from costfa.errors import SettingError

CLASSES = ("1", "sick", "well")


@pytest.mark.parametrize(
    ("given", "matrix"),
    [
        (5, [[0, 5, 5], [5, 0, 5], [5, 5, 0]]),
        ({1: 2, "Sick": 9, "well": 0}, [[0, 2, 2], [9, 0, 9], [0, 0, 0]]),
        ({1.0: 2, "sick": {1: 3, "well": 9}, "well": 1}, [[0, 2, 2], [3, 0, 9], [1, 1, 0]]),
        (np.arange(9).reshape(3, 3), [[0, 1, 2], [3, 4, 5], [6, 7, 8]]),
    ],
)
def test_error_cost_has_true_classes_as_rows(given, matrix):
    assert parse_goal({"error_cost": given}, CLASSES).error_cost.tolist() == matrix


def test_the_label_has_the_least_expected_cost():
    goal = parse_goal({"error_cost": {"sick": 10, "well": 1}}, ("sick", "well"))
    assert goal.label(np.array([[0.1, 0.9], [0.05, 0.95]])).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"confidence": 0.9, "budget": 3}, "different goals"),
        ({"confidence": 0.9, "error_cost": 3}, "different goals"),
        ({"budget": 3, "min_recall": {"sick": 0.9}}, "different goals"),
        ({"confidence": True}, "from 0 to 1"),
        ({"budget": -1}, "at least 0"),
        ({"error_cost": np.inf}, "amount of money"),
        ({"error_cost": {"sick": 5}}, "Price every mistake"),
        ({"error_cost": [[0, 1], [1, 0]]}, "a row and a column"),
        ({"error_cost": {"sik": 5}}, "Did you mean 'sick'"),
        ({"min_recall": 0.9}, "Name the class"),
        ({"min_accuracy": 0.9, "risk": 0}, "strictly between"),
    ],
)
def test_an_unsound_goal_is_refused(settings, message):
    with pytest.raises(SettingError, match=message):
        parse_goal(settings, CLASSES)
