"""A learner's options follow their columns and classes into each stage, or fail before buying."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import BaggingClassifier, HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import costfa
from clinic import PRICES, Lab, assert_same_decisions, cfa, patients
from costfa._compose.parts import resolve
from costfa.errors import PluginError, SettingError
from costfa.plugin import Column, LearnContext

pytestmark = pytest.mark.filterwarnings("ignore:The goal is not met")

X, Y = patients(200)
NUMBERS = X[["scan", "age", "tsh"]]


def light(**options):
    return LGBMClassifier(n_estimators=10, learning_rate=0.5, **options)


def cat(**options):
    return CatBoostClassifier(iterations=10, depth=3, learning_rate=0.5, **options)


def xgb(**options):
    return XGBClassifier(n_estimators=10, n_jobs=1, **options)


def hist(**options):
    return HistGradientBoostingClassifier(max_iter=10, learning_rate=0.5, **options)


def tree(**options):
    return DecisionTreeClassifier(max_depth=3, **options)


def stages(learner, table=None, labels=None):
    """Return each stage's held-out accuracy in a cascade that buys tsh, scan and age in turn."""
    if table is None:
        table, labels = patients(800)
        table = table[NUMBERS.columns]
    order = ["tsh", "scan", "age"]
    prices = dict.fromkeys(table.columns, 1)
    model = cfa(prices, method="cascade-all", orderer=order, learner=learner)
    model.fit(table[:400], labels[:400])
    accuracies = []
    for stage in model._fitted().policy.result.stages:
        values = table.iloc[400:, list(stage.model.features)].to_numpy()
        chosen = model.classes_[stage.model.predict_proba(values).argmax(axis=1)]
        accuracies.append(np.mean(chosen == labels[400:]))
    return accuracies


@pytest.mark.parametrize(
    "learner",
    [
        light(monotone_constraints=[-1, 0, 0]),
        light(mc="-1,0,0"),
        light(monotone_constraints={"scan": -1}),
        light(feature_contri=[0, 1, 1]),
        light(cegb_penalty_feature_coupled=[1e9, 0, 0]),
        light(interaction_constraints=[[1], [2]]),
        light(interaction_constraints="[1],[2]"),
        cat(monotone_constraints=[-1]),
        cat(monotone_constraints="scan:-1"),
        cat(monotone_constraints={0: -1}),
        cat(ignored_features=[0]),
        cat(first_feature_use_penalties={"scan": 1e6}),
        xgb(monotone_constraints=(-1,)),
        xgb(monotone_constraints="(-1,0,0)"),
        xgb(monotone_constraints={"scan": -1}),
        hist(monotonic_cst={"scan": -1}),
        tree(monotonic_cst=np.array([-1, 0, 0])),
        make_pipeline(StandardScaler(), xgb(monotone_constraints=(-1, 0, 0))),
        make_pipeline(SimpleImputer(), light(monotone_constraints=[-1, 0, 0], verbose=-1)),
        GridSearchCV(tree(monotonic_cst=[-1, 0, 0]), {"max_depth": [2]}, cv=2),
    ],
    ids=lambda learner: type(learner).__name__,
)
# LightGBM 4.6 names an array's columns, and scikit-learn then misses those names.
@pytest.mark.filterwarnings("ignore:X does not have valid feature names, but LGBMClassifier")
def test_an_option_that_shuts_a_feature_out_binds_that_feature_alone(learner):
    # Scan alone is right on 95%, and tsh on 73%. Each option makes scan useless.
    accuracies = stages(learner)
    assert 0.65 < min(accuracies) <= max(accuracies) < 0.85


@pytest.mark.parametrize(
    "learner", [cat(ignored_features=["tsh"]), light(interaction_constraints=[[0, 1]])]
)
def test_a_stage_that_may_use_no_feature_answers_with_the_prior(learner):
    first, second, _ = stages(learner)
    assert first < 0.55
    assert second > 0.9


@pytest.mark.parametrize(
    "make",
    [
        lambda groups: light(interaction_constraints=groups),
        lambda groups: xgb(interaction_constraints=groups),
        lambda groups: hist(interaction_cst=groups),
    ],
)
def test_only_the_features_of_one_group_interact(make):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(800, 3)), columns=NUMBERS.columns)
    labels = table.scan * table.tsh > 0
    assert stages(make([[0, 2], [1]]), table, labels)[1] > 0.9
    assert stages(make([[0, 1], [2]]), table, labels)[1] < 0.75


@pytest.mark.parametrize(
    "learner",
    [
        cat(cat_features=["ward"]),
        cat(cat_features=pd.Index(["ward"])),
        light(categorical_feature=[1], min_data_per_group=1, cat_smooth=1, num_leaves=2),
        hist(categorical_features=[False, True], max_depth=1),
    ],
)
def test_numbers_that_an_option_calls_categories_are_categories(learner, tmp_path):
    rng = np.random.default_rng(0)
    ward, labels = rng.integers(60, size=1200), rng.permutation(60) < 30
    table = pd.DataFrame({"noise": rng.normal(size=1200), "ward": ward / 2 - 5})
    model = cfa({"noise": 9, "ward": 1}, learner=learner).fit(table, labels[ward])
    assert model.score(table, labels[ward]) > 0.97
    if not isinstance(learner, HistGradientBoostingClassifier):
        costfa.save(model, tmp_path / "m")
        assert_same_decisions(costfa.load(tmp_path / "m").decide(table), model.decide(table))


def scaled_and_coded(encoder, classifier):
    steps = (encoder, ["sex", "ward"]), (StandardScaler(), ["scan"])
    return make_pipeline(make_column_transformer(*steps), classifier)


@pytest.mark.parametrize(
    "learner",
    [
        hist(categorical_features=["ward"], monotonic_cst=[0, 0, 1, 1, 0]),
        xgb(monotone_constraints=(0, 0, 1, 1, 0)),
        xgb(feature_types=["q", "c", "q", "q", "c"], enable_categorical=True),
        light(interaction_constraints=[[0, 1], [2, 3]]),
        scaled_and_coded(OneHotEncoder(drop=["f", "east"]), tree()),
        CalibratedClassifierCV(scaled_and_coded(OneHotEncoder(), GaussianNB()), cv=2),
        scaled_and_coded(OrdinalEncoder(categories=[["f", "m"], ["west", "east"]]), tree()),
        scaled_and_coded(
            make_pipeline(
                SimpleImputer(strategy="constant", fill_value="none"),
                FunctionTransformer(lambda cells: np.isin(cells, ["east"]).astype(float)),
            ),
            tree(),
        ),
    ],
    ids=lambda learner: type(learner).__name__,
)
def test_it_works_beside_text_that_only_a_source_has(learner):
    table = X.assign(sex=["f", "m"] * 100)
    model = cfa(PRICES | {"sex": 0.5}, method="cascade-all", learner=learner, train_budget=1e6)
    assert model.fit(X[[]], Y, source=Lab(table)).score(table, Y) > 0.8
    assert len(model._fitted().policy.result.stages) == 5


@pytest.mark.parametrize("labels", [Y, (Y == "sick") * 1])
def test_the_order_of_class_names_changes_no_label(labels, tmp_path):
    last, first = np.unique(labels).tolist()[::-1]
    learner = cat(class_names=[last, first])
    model = cfa(learner=learner).fit(X, labels)
    costfa.save(model, tmp_path / "m")
    assert costfa.load(tmp_path / "m").score(X, labels) > 0.85

    weighted = cat(class_names=[last, first], class_weights=[50, 1])
    model = cfa(None, method="single-all", learner=weighted).fit(X[["age"]], labels)
    assert np.mean(model.predict(X) == last) > 0.9


@pytest.mark.parametrize(
    "learner",
    [
        light(objective="multiclass", num_class=3),
        light(num_class=3),
        xgb(objective="multi:softprob", num_class=3),
        cat(loss_function="MultiClass", classes_count=3, class_weights=[1, 2, 1]),
        cat(class_names=["c", "a", "b"]),
        GaussianNB(priors=[0.3, 0.3, 0.4]),
    ],
)
def test_options_for_three_classes_suit_a_stage_with_two(learner):
    labels = np.arange(100) % 2
    context = LearnContext(
        values=(labels + np.random.default_rng(0).normal(0, 0.1, 100))[:, None],
        labels=labels,
        columns=(Column("x"),),
        classes=("a", "c"),
        all_classes=("a", "b", "c"),
    )
    proba = resolve("learner", learner).part.fit(context).predict_proba(context.values)
    assert proba.shape == (100, 2)
    assert np.mean(proba.argmax(axis=1) == labels) > 0.95


def test_a_searchs_scorer_goes_by_the_users_labels():
    grid = {"class_weight": [{"sick": 50}, {"well": 50}]}
    for label in ("sick", "well"):
        scoring = make_scorer(recall_score, pos_label=label)
        search = GridSearchCV(LogisticRegression(), grid, cv=2, scoring=scoring)
        model = cfa(None, method="single-all", learner=search).fit(X[["age"]], Y)
        assert np.mean(model.predict(X) == label) > 0.9


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (light(interaction_constraints=[[0, 1], [2, 4]]), "position 4"),
        (light(monotone_constraints=[1]), "has 1 values"),
        (light(forced_splits="splits.json"), "forced_splits"),
        (light(ignore_column=[0]), "ignore_column"),
        (light(early_stopping_rounds=5), "validation set"),
        (light(num_leaves=1), "num_leaves"),
        (light(num_leafs=4), "num_leafs"),
        ({"name": "lightgbm", "learning_rat": 0.1}, "Did you mean 'learning_rate'"),
        ({"name": "catboost", "dept": 3}, "Did you mean 'depth'"),
        (cat(cat_features=["wrd"]), "Did you mean 'ward'"),
        (cat(class_names=["sick", "ill"]), "'ill', which is not a class"),
        (cat(early_stopping_rounds=5), "validation set"),
        (cat(per_float_feature_quantization=["0:border_count=4"]), "per_float_feature"),
        ({"name": "catboost", "depth": 99}, "depth"),
        (make_pipeline(cat(class_names=["well", "sick"])), "class_names"),
        (xgb(max_dept=2), "Did you mean 'max_depth'"),
        (xgb(early_stopping_rounds=5), "validation set"),
        (xgb(subsample=2), "subsample"),
        (make_pipeline(PCA(), tree(monotonic_cst=[1, 0, 0, 0])), "monotonic_cst"),
        (BaggingClassifier(tree(monotonic_cst=[1, 0, 0, 0])), "monotonic_cst"),
        (GridSearchCV(tree(), {"monotonic_cst": [[1, 0, 0, 0]]}), "monotonic_cst"),
        (GridSearchCV(tree(), {"max_dept": [2]}), "max_dept"),
        (make_pipeline(PCA(), make_column_transformer(("drop", [0])), tree()), "positions"),
        (make_pipeline(PCA(3), tree()), "n_components"),
        (SGDClassifier(learning_rate="constant", eta0=0), "eta0"),
        (make_pipeline(FunctionTransformer(np.log1p), LogisticRegression(dual=True)), "dual"),
        (FixedThresholdClassifier(tree(), threshold=0.1), "threshold would be ignored"),
        (FrozenEstimator(tree().fit(NUMBERS, Y)), "unfrozen"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_cannot_work_is_refused_before_buying(learner, message):
    lab = Lab(X)
    with pytest.raises((SettingError, PluginError), match=message):
        cfa(learner=learner, train_budget=1e6).fit(X[[]], Y, source=lab)
    assert lab.calls == 0


def test_a_learner_that_needs_several_columns_works_where_it_gets_them():
    model = cfa(method="single-all", learner=make_pipeline(PCA(3), tree()), train_budget=1e6)
    assert model.fit(X[[]], Y, source=Lab(X)).training_bill_.total > 0


def test_a_position_with_two_readings_is_refused():
    with pytest.raises(SettingError, match="could be 'ward' or 'age'"):
        cfa(learner=cat(cat_features=[0]), schema={"ignore": ["age"]}).fit(X, Y)
    with pytest.raises(SettingError, match="could be 'tsh' or 'age'"):
        cfa(learner=cat(ignored_features=[0]), train_budget=1e6).fit(X[["tsh"]], Y, source=Lab(X))


def test_a_direction_needs_numbers_and_two_classes():
    with pytest.raises(SettingError, match="'ward', whose categories have no order"):
        cfa(learner=light(monotone_constraints={"ward": 1})).fit(X, Y)
    with pytest.raises(SettingError, match="needs a positive class"):
        cfa(learner=light(scale_pos_weight=5)).fit(*patients(classes=("a", "b", "c")))


def test_a_study_and_a_command_refuse_as_python_does(command):
    with pytest.raises(PluginError, match="num_leaves"):
        costfa.Study.create(
            "s", X[["age"]], Y, prices=PRICES, train_budget=600, learner=light(num_leaves=1)
        )
    X.assign(state=Y).to_csv("data.csv", index=False)
    learner = '{name = "lightgbm", interaction_constraints = [[0, 1], [2, 9]]}'
    ran = command("fit", "data.csv", "--target", "state", "--learner", learner, "--out", "m")
    assert ran.code == 2
    assert "position 9" in ran.err
