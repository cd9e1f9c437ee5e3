"""What can fail without data fails before a source is asked for anything."""

import datetime
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

import costfa
from clinic import PRICES, Lab, cfa, patients
from costfa.errors import CostfaWarning, DataError, ModelFileError, PluginError, SettingError
from costfa.plugin import CascadeMethod
from costfa_plugins.learners.naive_bayes import NaiveBayes

X, Y = patients(60)
NO_LIBOMP = "raise ValueError('XGBoost Library (libxgboost.dylib) could not be loaded.')"


@pytest.fixture
def break_xgboost(monkeypatch, tmp_path):
    """Make importing XGBoost fail as it does on macOS without libomp."""

    def break_it():
        (site := tmp_path / "site").mkdir()
        (site / "xgboost.py").write_text(NO_LIBOMP)
        monkeypatch.delitem(sys.modules, "xgboost", raising=False)
        monkeypatch.syspath_prepend(site)

    return break_it


@pytest.mark.parametrize(
    "estimator",
    [
        cfa(method="auto"),
        cfa(method="auto", orderer=["scan", "tsh"], error_cost={"sick": 1, "well": 2}),
        cfa(method="frugal"),
        cfa(method="fixed-subset"),
        cfa(learner="xgboost"),
        cfa(learner="auto"),
        cfa(method="frugal", learner="logistic"),
        cfa(method="afa", learner="xgboost"),
        cfa(orderer="fcs-rf"),
        costfa.CostAwareSelector(PRICES),
        costfa.CostAwareSelector(PRICES, orderer="cheapest-first"),
        costfa.CostAwareSelector(PRICES, learner="logistic"),
    ],
)
def test_a_library_that_will_not_load_fails_before_buying(estimator, break_xgboost):
    break_xgboost()
    with pytest.raises(PluginError, match=r"reinstall the package 'xgboost'.*brew install libomp"):
        estimator.set_params(train_budget=1500).fit(X[["age"]], Y, source=(lab := Lab(X)))
    assert lab.calls == 0


def test_parts_that_do_not_need_that_library_still_work(break_xgboost):
    break_xgboost()
    model = cfa(learner="logistic", train_budget=1500)
    assert model.fit(X[["age"]], Y, source=Lab(X)).training_bill_.total > 0


class Lazy:
    def fit(self, context):
        import no_such_library  # noqa: F401


class LazyMethod:
    def train(self, context):
        context.gate.buy(context.gate.rows, [1])
        import no_such_library  # noqa: F401


class Picky(GaussianNB):
    def fit(self, X, y):
        if len(y) < 45:
            raise ValueError("too few cases")
        return super().fit(X, y)


@pytest.mark.parametrize(
    "settings",
    [
        {"learner": Lazy()},
        {"calibrator": Lazy()},
        {"calibrator": Lazy(), "learner": Picky()},
        {"method": LazyMethod()},
    ],
)
def test_so_does_a_third_partys(settings):
    with pytest.raises(PluginError, match="reinstall the package 'no_such_library'"):
        cfa(train_budget=1500, **settings).fit(X[[]], Y, source=(lab := Lab(X)))
    assert lab.calls == 0


@pytest.mark.parametrize(
    "learner", [LogisticRegression(dual=True), LinearSVC(penalty="l1", loss="hinge")]
)
def test_so_do_parameters_that_conflict(learner):
    with pytest.raises(PluginError, match=type(learner).__name__):
        cfa(train_budget=1500, learner=learner).fit(X[[]], Y, source=(lab := Lab(X)))
    assert lab.calls == 0


def test_a_learner_that_refuses_few_cases_buys_as_it_rehearses():
    model = cfa(method="cascade-all", learner=Picky(), train_budget=1500, confidence=0.7)
    rehearsed = model.fit(X, Y).training_bill_
    assert model.fit(X[[]], Y, source=Lab(X)).training_bill_.total == rehearsed.total > 0


def test_a_part_with_state_is_left_as_it_was_given():
    class Counting:
        fits = 0

        def fit(self, context):
            self.fits += 1
            return NaiveBayes().fit(context)

    model = cfa(method="single-all", learner=Counting(), train_budget=1500)
    assert model.fit(X[[]], Y, source=Lab(X)).learner.fits == 1


def test_a_study_fails_before_its_first_order(break_xgboost, tmp_path):
    study = costfa.Study.create(tmp_path / "a", X[["age"]], Y, prices=PRICES, train_budget=600)
    break_xgboost()
    with pytest.raises(PluginError, match="libomp"):
        study.ask()
    assert study.status().orders == 0
    with pytest.raises(PluginError, match="libomp"):
        costfa.Study.create(tmp_path / "b", X[["age"]], Y, prices=PRICES, train_budget=600)
    assert not (tmp_path / "b").exists()


def test_a_sound_model_is_not_called_damaged(break_xgboost, tmp_path):
    costfa.save(cfa(method="single-all", learner="xgboost").fit(X, Y), path := tmp_path / "m")
    break_xgboost()
    with pytest.raises(ModelFileError, match="brew install libomp") as caught:
        costfa.load(path)
    assert "damaged" not in str(caught.value).replace(str(path), "")


def test_nor_is_one_whose_plugin_fails(monkeypatch, install_plugin, tmp_path):
    install_plugin(
        "moody",
        """
        from costfa_plugins.learners.naive_bayes import NaiveBayes

        class Moody(NaiveBayes):
            @staticmethod
            def restore(saved):
                raise RuntimeError("no licence")

        @hookimpl
        def costfa_learners():
            return [Part("moody", "", Moody)]
        """,
    )
    costfa.save(cfa(learner="moody").fit(X, Y), path := tmp_path / "m")
    with pytest.raises(ModelFileError, match=r"cannot be opened: The learner 'moody'.*no licence"):
        costfa.load(path)


ODD_LABELS = [
    pd.cut((Y == "sick") * 1.0, 2),
    np.where(Y == "sick", np.datetime64("2024-01-01", "ns"), np.datetime64("2025-01-01", "ns")),
    [datetime.date(2024, 1, 1 + int(label == "sick")) for label in Y],
    Y.astype(bytes),
]


@pytest.mark.parametrize("labels", ODD_LABELS)
def test_labels_that_cannot_be_saved_are_named_before_buying(labels, tmp_path):
    with pytest.raises(CostfaWarning, match=r"cannot be saved.*astype\(str\)"):
        cfa(train_budget=1500).fit(X[[]], labels, source=(lab := Lab(X)))
    assert lab.calls == 0
    with pytest.warns(CostfaWarning, match="cannot be saved"):
        model = cfa().fit(X, labels)
    with pytest.raises(ModelFileError, match="labels of type"):
        costfa.save(model, tmp_path / "m")
    assert not list(tmp_path.iterdir())
    with pytest.raises(DataError, match="must be able to save its labels"):
        costfa.Study.create(tmp_path / "s", X[["age"]], labels, prices=PRICES, train_budget=600)
    assert not (tmp_path / "s").exists()


def test_a_study_refuses_a_part_that_its_model_could_not_hold(install_plugin, tmp_path):
    install_plugin(
        "fleeting",
        """
        class Fleeting:
            def fit(self, context):
                return self

        @hookimpl
        def costfa_learners():
            return [Part("fleeting", "", Fleeting)]
        """,
    )
    with pytest.raises(SettingError, match="'fleeting' works only in memory"):
        costfa.Study.create(
            tmp_path / "s", X[["age"]], Y, prices=PRICES, train_budget=600, learner="fleeting"
        )


def test_a_cascade_ends_at_the_last_stage_that_can_be_fitted():
    whole = cfa(learner=GaussianNB()).fit(X, Y)
    sizes = [stage.n_cases for stage in whole._fitted().policy.result.stages]
    fitted = sum(size >= 45 for size in sizes)
    assert 0 < fitted < len(sizes)
    with pytest.warns(CostfaWarning) as caught:
        model = cfa(learner=Picky(), train_budget=1500).fit(X[[]], Y, source=(lab := Lab(X)))
    said = f"the cascade ends at stage {fitted}"
    assert any(said in str(each.message) for each in caught)
    assert said in model.describe()
    assert model.decide(X).bought.any(axis=0).sum() == fitted
    assert model.training_bill_.total == sum(PRICES[name] for _, name in lab.sold)


def test_a_cascade_with_no_stage_that_can_be_fitted_fails():
    with pytest.raises(PluginError, match="too few cases"):
        cfa(method=CascadeMethod(), learner=Picky()).fit(X[:30], Y[:30])
