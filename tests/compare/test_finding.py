"""What the finding says, on results that are made up so that the truth is known."""

import attrs
import numpy as np
import pytest
from scipy import stats

from comparing import compared
from costfa._compare.contenders import Contender
from costfa._compare.detail_plots import crossings
from costfa._compare.finding import find
from costfa._compare.fold_result import FoldResult, fold_metrics
from costfa._compare.scores import Design, Score, Scoreboard
from handwritten import outcomes_of

DESIGN = Design(("sick", "well"), np.array([40, 360]), n_folds=4, repeats=1)
TRUTH = np.repeat([0, 1], [10, 90])


def score(method, price, missed=1, false_alarms=4, training=0, mistakes=None):
    """Return four folds of 10 sick and 90 well cases. Each count is one number, or four."""
    unused = dict.fromkeys(("goal_met", "bought", "spent", "flow", "feature_sets", "calibration"))
    folds = []
    for cost, miss, alarm, _ in np.broadcast(price, missed, false_alarms, range(4)):
        labels = np.repeat([0, 1, 0, 1], [10 - miss, miss, alarm, 90 - alarm])
        errors = None if mistakes is None else mistakes[TRUTH, labels]
        outcomes = outcomes_of(TRUTH, labels, price=cost, error_costs=errors)
        metrics = fold_metrics(outcomes, DESIGN.classes, training, 100 * cost)
        folds.append(FoldResult(metrics=metrics, n_train=300, n_test=100, **unused))
    return Score(Contender(method, {}), "", tuple(folds), attrs.evolve(DESIGN, error_cost=mistakes))


def finding(*scores, mistakes=None):
    yardsticks = ("buy nothing", 0, 10, 0), ("buy everything", 50)
    scores = (*scores, *(score(*each, mistakes=mistakes) for each in yardsticks))
    unused = dict.fromkeys(("tariff", "notes", "run"))
    return find(Scoreboard(scores=scores, design=scores[0].design, **unused), 0.01)


def priced_finding(mistakes, *settings):
    """Each setting is a method's name, its price, and the sick cases that it misses."""
    mistakes = np.array(mistakes)
    return finding(*(score(*each, mistakes=mistakes) for each in settings), mistakes=mistakes)


def test_the_pick_is_the_cheapest_within_the_tolerance():
    found = finding(score("a", 20), score("b", 10, false_alarms=5), score("c", 5, false_alarms=6))
    assert found.pick.method == "b"
    assert (
        "94.0% (91.2 to 95.9) of cases for 10.00 a case, against 95.0% (92.4 to 96.7) for 50.00, "
        "a saving of 80% on the price of buying everything"
    ) in str(found)
    assert "yardstick" not in found.headline
    assert "accuracy changes by -1.0 points" in str(found)


def test_accuracy_that_comes_from_missing_the_rare_class_does_not_count():
    found = finding(score("a", 5, missed=5, false_alarms=0))
    assert found.headline.startswith("A yardstick wins: buying everything")
    assert "The most accurate of the methods, a, is right on 95.0%" in str(found)


@pytest.mark.parametrize("price", [9, 10])
def test_a_yardstick_wins_if_it_is_no_more_expensive(price):
    found = finding(score("a", 10), score("best fixed subset", price))
    assert found.headline.startswith("A yardstick wins.")
    assert found.pick.method == "best fixed subset"


@pytest.mark.parametrize(
    ("prices", "verdict"), [([4, 14, 6, 12], "is not clear"), ([5, 5.1, 5, 4.9], "is clear")]
)
def test_a_saving_over_a_yardstick_is_called_clear_only_if_it_is(prices, verdict):
    found = finding(score("a", prices), score("best fixed subset", 10))
    assert f"the saving over it {verdict}" in str(found)


def test_a_cheaper_yardstick_that_may_be_as_accurate_is_named():
    found = finding(score("a", 10), score("best fixed subset", 3, false_alarms=[1, 10, 3, 9]))
    assert "cannot show it to be less accurate: best fixed subset" in str(found)
    assert "cannot show" not in str(finding(score("a", 10), score("best fixed subset", 3, 3, 20)))


def test_luck_in_the_pick_is_shown_up_by_picking_without_the_scored_fold():
    # Each is as good as buying everything on three folds, and is picked just where it is bad.
    unlucky = [
        score(f"m{at}", 10, false_alarms=4 + 20 * np.eye(4, dtype=int)[at]) for at in range(4)
    ]
    found = str(finding(*unlucky))
    assert "among 6 settings on the folds that scored them" in found
    assert "gives 75.0% (70.5 to 79.0) for 10.00 a case" in found


def test_given_the_cost_of_mistakes_the_pick_is_the_cheapest_in_all():
    settings = ("careless", 2, 3), ("careful", 20, 1)
    assert priced_finding([[0, 100], [10, 0]], *settings).pick.method == "careless"
    found = priced_finding([[0, 1000], [10, 0]], *settings)
    assert found.pick.method == "careful"
    assert found.headline.endswith(
        "a case costs 30.40 against 60.40, a saving of 49% on the total cost of buying everything."
    )
    assert found.headline.count("a saving of") == 1


def test_one_mistake_fewer_in_each_fold_is_no_clear_saving():
    settings = ("a", 10, 0), ("best fixed subset", 10, 1)
    mistakes = np.array([[0, 1000], [10, 0]])
    assert stats.binomtest(4, 4).pvalue > 0.05  # McNemar's exact test of the four cases
    assert "the saving over it is not clear" in str(priced_finding(mistakes, *settings))
    settings = ("a", 10, 0), ("best fixed subset", 1, 4)
    assert "the saving over it is clear" in str(priced_finding(mistakes / 2, *settings))


def test_a_pick_that_the_cases_cannot_show_to_be_within_the_tolerance_is_said_to_be():
    assert "cannot rule out a loss" in str(finding(score("a", 10, false_alarms=5)))
    assert "cannot rule out a loss" not in str(finding(score("a", 10, false_alarms=1)))


def test_one_error_cost_as_the_only_goal_decides_the_pick():
    found = compared(methods=["csnb"], confidence=None, error_cost={"sick": 0.01, "well": 0.01})
    assert "once mistakes are counted at your error cost is buy nothing" in found.finding


def test_a_yardstick_that_wins_by_being_free_of_the_hard_limits_is_said_to_be():
    assert "The methods keep within max_cost, and the yardsticks" in compared(max_cost=1).finding


def test_total_costs_cross_where_the_more_expensive_training_has_paid_for_itself():
    first, thrifty = score("a", 10, training=100), score("b", 6, training=900)
    (crossing,) = crossings([first, thrifty, score("never cheaper", 11, training=200)])
    assert (crossing.cases, crossing.total) == (200, 2100)
    assert (crossing.before, crossing.after) == (first, thrifty)


def test_under_an_error_cost_the_break_even_counts_mistakes():
    mistakes = np.array([[0, 1000], [10, 0]])
    careless = score("a", 10, missed=3, training=100, mistakes=mistakes)
    careful = score("b", 14, missed=1, training=900, mistakes=mistakes)
    (crossing,) = crossings([careless, careful])
    assert crossing.cases == pytest.approx(800 / (2 * 1000 / 100 - 4))
    assert (crossing.before, crossing.after) == (careless, careful)
