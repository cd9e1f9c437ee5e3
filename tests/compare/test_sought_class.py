"""Under a goal that names a class, a comparison goes by that class's recall and precision."""

import numpy as np
import pytest

import costfa
from costfa.errors import SettingError
from worlds import PRICES, world

X, Y = world(1500, gaps={"age": 0.8, "blood": 1.2, "scan": 2.0}, sick=0.1)
QUICK = {"folds": 2, "learner": "logistic", "yardstick_learner": "logistic"}


def compared(methods=("auto",), **goal):
    return costfa.compare(X, Y, PRICES, methods=list(methods), **QUICK, **goal)


def everything(comparison):
    return comparison.summary().set_index("method").loc["buy everything"]


@pytest.fixture(scope="module")
def limited():
    return compared(["auto", "single-all"], max_alert_rate={"sick": 0.2}, budget=[0, 2, 6])


def test_every_setting_keeps_to_the_alert_limit(limited):
    summary = limited.summary()
    own = summary["method"] == "auto"
    assert own.sum() == 3
    assert summary["alert_rate_sick"][own].to_numpy() == pytest.approx(0.2, abs=0.04)
    assert summary["alert_rate_sick"][~own].to_numpy() == pytest.approx(0.2, abs=0.002)


def test_the_frontier_and_the_pick_go_by_recall(limited):
    summary = limited.summary()
    frontier = summary[summary["on_frontier"]].sort_values("cost_per_case")
    assert (np.diff(frontier["recall_sick"]) > 0).all()
    assert frontier["recall_sick"].max() == summary["recall_sick"].max()
    good = summary[summary["recall_sick"] >= summary["recall_sick"].max() - 0.01]
    assert limited._finding.pick.mean("cost_per_case") == good["cost_per_case"].min()


def test_the_table_the_plot_and_the_report_show_the_class_and_no_accuracy(limited, tmp_path):
    assert "accura" not in str(limited).lower()
    assert str(limited).split()[2:8:2] == ["recall", "precision", "flagged"]
    assert limited.plot().axes[0].get_ylabel().startswith("Recall of 'sick'")
    limited.save(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "Precision" in page
    assert "Accuracy" not in page


def test_under_min_recall_yardsticks_just_reach_it_and_are_not_picked():
    comparison = compared(min_recall={"sick": 0.6})
    assert everything(comparison)["recall_sick"] == pytest.approx(0.608, abs=0.008)
    assert comparison._finding.pick.method == "auto"
    assert comparison.plot().axes[0].get_ylabel().startswith("Precision of 'sick'")


def test_under_min_precision_yardsticks_just_keep_it():
    found = everything(compared(["single-all"], min_precision={"sick": 0.6}))
    assert found["ppv_sick"] == pytest.approx(0.604, abs=0.0041)


def test_under_an_error_cost_the_yardsticks_pay_for_the_alerts_that_the_limit_drops():
    costs = {"sick": 500, "well": 1}
    found = everything(compared(["single-all"], max_alert_rate={"sick": 0.05}, error_cost=costs))
    assert found["alert_rate_sick"] == pytest.approx(0.05, abs=0.002)
    missed = np.mean(Y == "sick") * (1 - found["recall_sick"])
    assert found["error_cost_per_case"] == pytest.approx(500 * missed, rel=0.02)


def test_an_unknown_class_is_refused_even_if_no_method_takes_the_goal():
    with pytest.raises(SettingError, match="max_alert_rate names 'ill'"):
        compared(["cfa"], max_alert_rate={"ill": 0.1})
