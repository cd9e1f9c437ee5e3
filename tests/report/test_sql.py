"""A tree as SQL: in real databases it gives what ``decide`` and ``step`` give."""

import sqlite3
from contextlib import closing
from functools import cache

import attrs
import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlglot
from sqlglot import exp

import costfa
from costfa.errors import SettingError
from costfa_plugins.tree.nodes import Node, Split
from costfa_plugins.tree.policy import node_prices
from repeats import seeds

pytestmark = pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")

AGE, WARD, NA, K, CT, GRADE = "select", "it's; --", 'na "x"', "k]`\\", "größe ?", "order"
OLD, PREGNANT, FEE = "where", "is 'pregnant'", "from"
WARDS = ["O'Brien\\", 'a "b"', "Plzeň", "NULL); --", "100%"]
CLASSES = np.array(["it's", "wéll", "*/ ELSE"])
NUMBERS = [-1e-7, 0, 0.1, 0.1 + 0.2, 0.3, 2, 1234.5678901234567]
EMPTY = -999

BMP = {"cost": 12.1, "panel": "B'MP"}
PLAIN = {AGE: 0, WARD: 0.1, NA: 3, K: 4.2, CT: 40, GRADE: 7}
PANELS = PLAIN | {NA: BMP, K: BMP, CT: {"cost": 40, "requires": K}}
DRAW = {"cost": 3, "group": "draw", "discounted_cost": 1}
RULES = PANELS | {
    NA: BMP | {"always": OLD},
    WARD: DRAW | {"always": "yes"},
    GRADE: DRAW,
    K: BMP | {"never": PREGNANT},
}
FORCED_SCAN = PANELS | {CT: {"cost": 40, "requires": K, "always": OLD, "never": PREGNANT}}
OWN_PRICES = PLAIN | {
    NA: BMP | {"cost_if_empty": 1},
    K: BMP,
    WARD: {"cost": 2, "cost_if_empty": 0},
}
SMALL, WIDE = {"cost": 5, "panel": "small"}, {"cost": 4, "panel": "wide"}
OVERLAPPING = PLAIN | {NA: SMALL, K: [SMALL, WIDE], GRADE: WIDE, CT: WIDE | {"never": PREGNANT}}
SETTINGS = {
    "plain": {"prices": PLAIN},
    "referrals": {"prices": PANELS, "refer_cost": 45},
    "rules": {"prices": RULES},
    "overlapping": {"prices": OVERLAPPING},
    "limits": {"prices": PLAIN | {GRADE: {"cost": 7, "always": OLD}}, "max_cost": 48},
    "not ordered": {"prices": FORCED_SCAN, "schema": {"not_ordered": "all"}},
    "empty results": {"prices": OWN_PRICES},
    "own prices": {"prices": PANELS | {CT: {"cost": 40, "cost_from": FEE, "cost_if_empty": 50}}},
}


def cases(n, seed, *, odd=False):
    """Return cases whose numbers are the thresholds. Odd ones have blanks and new categories."""
    rng = np.random.default_rng(seed)
    wards = [*WARDS, "new", " o'brien\\ ", "", "spilt"] if odd else WARDS
    numbers = [*NUMBERS, EMPTY, 77] if odd else NUMBERS
    X = pd.DataFrame({name: rng.choice(numbers, n) for name in (AGE, NA, K, CT)})
    X[WARD], X[GRADE] = rng.choice(wards, n), rng.integers(1, 5 if odd else 4, n)
    X = X.mask(rng.random(X.shape) < (0.2 if odd else 0))
    pregnant = rng.choice(["yes", "No", "0"], n)
    return X.assign(**{OLD: rng.random(n) < 0.5, PREGNANT: pregnant, FEE: rng.choice([0, 9.5], n)})


def fit(prices, schema=(), **settings):
    unused = [name for name in (OLD, PREGNANT, FEE) if repr(name) not in repr(prices)]
    schema = {
        "categorical": [GRADE],
        "missing": [EMPTY, "spilt"],
        "read_as": {CT: {77: 0.1}},
        **dict(schema),
    }
    method = {"name": "tree", "max_leaves": 1}
    model = costfa.CostAwareClassifier(
        prices, method=method, schema=schema, error_cost=100, **settings
    )
    return model.fit(cases(60, 0).drop(columns=unused), CLASSES[np.arange(60) % 3])


@cache
def fitted(name):
    return fit(**SETTINGS[name])


def with_random_tree(model, seed, features=tuple(PLAIN)):
    rng, trained = np.random.default_rng(seed), model._fitted()

    def grown(depth):
        node = Node(rng.dirichlet(np.ones(3)), 0.5, 10)
        if depth == 0 or (depth < 2 and rng.random() < 0.3):
            return node
        j = trained.positions[rng.choice(features)]
        categories = trained.columns[j].categories
        passing = None if categories is None else rng.random(len(categories)) < 0.5
        split = Split(j, rng.choice([*NUMBERS, np.inf]), passing, rng.random() < 0.5)
        return attrs.evolve(node, split=split, children=(grown(depth - 1), grown(depth - 1)))

    root = grown(3)
    prices = np.array(node_prices(root, (), trained.context().tariff))
    policy = attrs.evolve(trained.policy.result, root=root, prices=prices)
    trained = attrs.evolve(trained, policy=attrs.evolve(trained.policy, result=policy))
    return model._copy(trained, {})


def in_sqlite(sql, X):
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql("cases", database, index=False)
        return pd.read_sql(sql, database)


def in_duckdb(sql, X):
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("cases", X)
        return database.sql(sql).df()


DATABASES = {"sqlite": in_sqlite, "duckdb": in_duckdb}


def assert_decides_alike(found, model, X):
    decided = model.decide(X)
    assert list(found.columns[: X.shape[1] + 3]) == [*X, "label", "price", "next_order"]
    assert found["label"].tolist() == decided.label.tolist()
    np.testing.assert_allclose(found["price"], decided.cost, rtol=1e-12)
    if model.refer_cost is not None:
        assert found["referred"].tolist() == decided.referred.tolist()


@pytest.mark.parametrize("seed", seeds(2))
@pytest.mark.parametrize("name", SETTINGS)
def test_a_random_tree_gives_the_labels_and_prices_of_decide(name, seed):
    model = with_random_tree(fitted(name), [seed, len(name)])
    X = cases(400, seed + 1, odd=True)
    for dialect, run in DATABASES.items():
        assert_decides_alike(run(costfa.to_sql(model, dialect), X), model, X)


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("name", ["referrals", "rules", "not ordered"])
def test_next_order_is_what_step_asks_for(name, seed):
    model, X = with_random_tree(fitted(name), seed), cases(150, seed, odd=True)
    X.loc[X[PREGNANT] == "yes", [NA, K, CT]] = np.nan  # step would use a barred value in hand
    found = in_duckdb(costfa.to_sql(model), X)["next_order"]
    assert found.nunique() > 1 and found.isna().any()  # noqa: PT018
    for case, item in zip(X.to_dict("records"), found, strict=True):
        rules = {name: case[name] for name in (OLD, PREGNANT)}
        has = {name: case[name] for name in PLAIN if pd.notna(case[name]) and case[name] != ""}
        result = model.step(has, on_file=rules)
        if pd.isna(item):
            assert isinstance(result, costfa.Decision)
        else:
            assert item in result.items


@pytest.mark.parametrize("dialect", ["postgres", "tsql", "spark"])
def test_it_parses_in_other_dialects_with_names_and_labels_whole(dialect):
    model = with_random_tree(fitted("rules"), 0)
    parsed, lite = (
        sqlglot.parse_one(costfa.to_sql(model, each), each) for each in (dialect, "sqlite")
    )
    names = {column.name for column in parsed.find_all(exp.Column) if column.table}
    assert {OLD, PREGNANT, NA, K, WARD} <= names <= {*PLAIN, OLD, PREGNANT, "*"}
    texts = [{each.this for each in q.find_all(exp.Literal, exp.National)} for q in (parsed, lite)]
    assert set(CLASSES) <= texts[1] <= texts[0] | {""}


@pytest.mark.parametrize("dialect", DATABASES)
@pytest.mark.parametrize(
    ("name", "column", "value"),
    [
        ("rules", PREGNANT, None),
        ("rules", PREGNANT, "maybe"),
        ("own prices", FEE, None),
        ("own prices", FEE, -1),
    ],
)
def test_a_row_with_unreadable_terms_is_not_decided(dialect, name, column, value):
    model, X = with_random_tree(fitted(name), 0), cases(10, 1, odd=True)
    X.loc[0, column] = value
    found = DATABASES[dialect](costfa.to_sql(model, dialect), X)
    assert found.loc[0, ["label", "price", "next_order"]].isna().all()
    assert_decides_alike(found[1:], model, X[1:])


def test_nan_is_a_blank():
    model, X = with_random_tree(fitted("plain"), 0), cases(200, 1, odd=True)
    as_nan = ", ".join(f"""COALESCE("{name}", 'NaN') AS "{name}" """ for name in (AGE, K, CT))
    with duckdb.connect() as database:
        database.register("given", X)
        database.execute(f"CREATE TABLE cases AS SELECT * REPLACE ({as_nan}) FROM given")
        assert_decides_alike(database.sql(costfa.to_sql(model, "duckdb")).df(), model, X)


def test_sqlite_reads_numbers_in_text_and_takes_no_word_for_0():
    model, X = with_random_tree(fitted("plain"), 0), cases(200, 1, odd=True)
    as_text = X.map(lambda cell: "" if pd.isna(cell) else str(cell))
    as_text.loc[0, [AGE, NA, K, CT]] = "<0.01"
    found = in_sqlite(costfa.to_sql(model, "sqlite"), as_text)
    assert pd.isna(found.loc[0, "label"])
    assert_decides_alike(found[1:], model, X[1:])


def test_the_command_writes_a_fitted_tree_with_a_code_for_empty_results(command):
    X = pd.DataFrame({"tsh": np.linspace(0, 10, 60)})
    model = costfa.CostAwareClassifier({"tsh": 2}, method="tree", error_cost=50)
    costfa.save(model.fit(X, (X["tsh"] > 7).astype(int)), "m")
    options = "--sql", "tree.sql", "--dialect", "sqlite", "--missing", "99"
    assert command("show", "m", *options).code == 0
    with open("tree.sql", encoding="utf-8") as file:  # noqa: PTH123
        found = in_sqlite(file.read(), pd.DataFrame({"tsh": [1, 9, None, 99]}))
    assert found["label"].tolist() == [0, 1, 0, 0]
    assert found["next_order"].fillna("").tolist() == ["", "", "tsh", ""]
    for wrong in (("--sql", "other.sql", "--dialect", "sqlserver"), ("--dialect", "tsql")):
        assert command("show", "m", *wrong).code == 2


def test_a_tree_of_one_leaf_bills_what_is_forced():
    model, X = fitted("rules"), cases(30, 1, odd=True)
    for dialect, run in DATABASES.items():
        assert_decides_alike(run(costfa.to_sql(model, dialect), X), model, X)


def test_a_panel_is_not_empty_if_it_has_a_value_that_the_tree_does_not_read():
    model = with_random_tree(fitted("empty results"), 0, [NA])
    X = cases(2, 0).assign(**{NA: np.nan, K: [1, np.nan]})
    found = in_sqlite(costfa.to_sql(model, "sqlite"), X)
    assert found["price"].tolist() == model.decide(X).cost.tolist() == [12.1, 1]


def test_what_sql_cannot_express_is_refused_by_name():
    with pytest.raises(SettingError, match="cost_from with max_cost"):
        costfa.to_sql(fit(SETTINGS["own prices"]["prices"], max_cost=100))
    X, y = pd.DataFrame({"Price": np.arange(40) % 7}), np.arange(40) % 2
    with pytest.raises(SettingError, match="already reads 'Price'"):
        costfa.to_sql(costfa.CostAwareClassifier(method="tree").fit(X, y))
    with pytest.raises(SettingError, match="--method tree"):
        costfa.to_sql(costfa.CostAwareClassifier(method="single-all").fit(X, y))
