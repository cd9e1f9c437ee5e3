"""A source's answer goes to the right cases, and all that it delivers is kept and billed."""

import math
import pickle
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from clinic import Lab, assert_same_decisions, cfa, patients
from costfa._estimators.preparation import set_up
from costfa.errors import SourceError

N = 40
X, Y = patients(N)
BOTH = ["tsh", "scan"]
PRICES = {"tsh": 2, "scan": 10}
MIXED = np.random.default_rng(0).permutation(N)
IDS = {
    "positions": np.arange(N),
    "shuffled positions": MIXED,
    "numbers": 1000 + 7 * MIXED,
    "long numbers": 2**60 + MIXED,
    "padded": np.array([f"{n:03}" for n in MIXED], object),
    "text": np.array([f"p{n}" for n in MIXED], object),
}


def table_of(ids):
    return X[BOTH].set_axis(IDS[ids])


def gate_for(table, source, resume=None, prices=PRICES):
    settings = cfa(prices, train_budget=math.inf).get_params()
    return set_up(settings, table[[]], Y, source, None, resume).gate


def bought(table, source, resume=None, **keywords):
    gate = gate_for(table, source, resume, **keywords)
    with gate.keeping_purchases():
        gate.buy(gate.rows, [0, 1])
    np.testing.assert_array_equal(gate.values(gate.rows, [0, 1]), table[BOTH])
    return gate.bill()


def failure(table, fault, **keywords):
    with pytest.raises(SourceError) as caught:
        bought(table, Lab(table, {1: fault}), **keywords)
    return str(caught.value), pickle.loads(pickle.dumps(caught.value.purchases))


def with_id(frame, name="id"):
    return frame.rename_axis(name).reset_index()


FORMS = {
    "index": lambda f: f,
    "named index": lambda f: f.rename_axis("visit"),
    "index level": lambda f: f.assign(site="a").set_index("site", append=True),
    "column": with_id,
    "column of any name": lambda f: with_id(f, "accession"),
    "column, then sorted": lambda f: with_id(f).sort_values("tsh"),
    "column, reset twice": lambda f: with_id(f).sort_values("tsh").reset_index(),
    "column of text": lambda f: with_id(f).astype({"id": str}),
    "polars": lambda f: pl.DataFrame(with_id(f).to_dict("list")),
    "arrow": lambda f: pa.table(with_id(f).to_dict("list")),
    "arrow batch": lambda f: pa.record_batch(with_id(f).to_dict("list")),
    "dict of lists": lambda f: with_id(f).to_dict("list"),
    "dict of dicts": lambda f: f.to_dict(),
    "dict of series": lambda f: {"tsh": f.tsh, "scan": f.scan[::-1]},
    "dict by id": lambda f: f.to_dict("index"),
    "dict of rows": lambda f: dict(zip(f.index, f.to_numpy(), strict=True)),
    "records": lambda f: with_id(f).to_dict("records"),
    "named tuples": lambda f: with_id(f).itertuples(index=False),
    "tuples": lambda f: list(f.itertuples(name=None)),
    "record array": lambda f: with_id(f).to_records(index=False),
}


@pytest.mark.parametrize("ids", IDS)
def test_an_answer_that_carries_ids_is_matched_by_them(ids):
    table = table_of(ids)
    for form in FORMS.values():
        lab = Lab(table, {1: lambda answer, form=form: form(answer.iloc[MIXED])})
        assert bought(table, lab).total == 12 * N


@pytest.mark.parametrize("form", [lambda s: s, lambda s: s.rename(None), pd.Series.to_dict])
def test_one_feature_may_come_as_a_series_or_a_dict(form):
    table = table_of("numbers")
    gate = gate_for(table, lambda cases, names: form(table.loc[cases[::-1], names[0]]))
    gate.buy(gate.rows, [0])
    np.testing.assert_array_equal(gate.values(gate.rows, [0])[:, 0], table.tsh)


@pytest.mark.parametrize("ids", ["numbers", "padded"])
@pytest.mark.parametrize("rows", ["frame", "tuples", "rows"])
def test_a_select_in_the_databases_order_trains_and_decides_as_the_table_does(ids, rows):
    table = table_of(ids)
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE lab (id INTEGER, tsh, scan)")  # which reads "007" as 7
        db.executemany("INSERT INTO lab VALUES (?, ?, ?)", table[::-1].itertuples())
        db.row_factory = sqlite3.Row if rows == "rows" else None

        def source(cases, features):
            marks = ",".join("?" * len(cases))
            query = f"SELECT id, {','.join(features)} FROM lab WHERE id IN ({marks})"
            if rows == "frame":
                return pd.read_sql(query, db, params=cases.tolist())
            return db.execute(query, cases.tolist())

        model = cfa(PRICES, train_budget=math.inf).fit(table[[]], Y, source=source)
        decisions = model.decide(table[[]], source=source)
    assert_same_decisions(decisions, cfa(PRICES).fit(table, Y).decide(table))


@pytest.fixture
def database():
    """The cases of ``table_of("numbers")``, stored in an order that is not that of their ids."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE lab (id, tsh, scan)")
        db.executemany("INSERT INTO lab VALUES (?, ?, ?)", table_of("numbers").itertuples())
        yield db


def select(columns, cases):
    return f"SELECT {columns} FROM lab WHERE id IN ({','.join(map(str, cases))})"


def test_a_cursor_must_carry_ids(database):
    with pytest.raises(SourceError, match="cursor without ids") as caught:
        bought(table_of("numbers"), lambda cases, _: database.execute(select("tsh, scan", cases)))
    assert caught.value.purchases.total == 0


def test_a_cursors_columns_are_matched_by_name(database):
    columns = "scan, id, tsh"
    assert bought(table_of("numbers"), lambda ids, _: database.execute(select(columns, ids))).total


@pytest.mark.parametrize(("columns", "calls"), [("tsh, scan", N), ("id, tsh, scan", 2)])
@pytest.mark.parametrize("form", ["rows", "frame", "list", "helper", "method"])
def test_fetched_rows_are_asked_for_singly_unless_they_carry_ids(form, columns, calls, database):
    class Client:
        def rows(self, cases):
            return database.execute(select(columns, cases)).fetchall()

    client = Client()
    sources = {
        "helper": lambda cases, _: list(database.execute(select(columns, cases))),
        "method": lambda cases, _: client.rows(cases),
        "rows": lambda cases, _: database.execute(select(columns, cases)).fetchall(),
        "frame": lambda cases, _: pd.read_sql(select(columns, cases), database),
        "list": lambda cases, _: list(
            database.execute(f"SELECT {columns} FROM lab WHERE id IN ({','.join(map(str, cases))})")
        ),
    }
    queries = []
    database.set_trace_callback(queries.append)
    assert bought(table_of("numbers"), sources[form]).total == 12 * N
    assert len(queries) == calls


def test_prose_and_a_librarys_code_are_no_query():
    table, calls = table_of("numbers"), []

    def lab(cases, features):
        """Return the cases and values in the order asked."""
        calls.append(cases)
        return table.reindex(cases).filter(features).to_numpy()

    assert bought(table, lab).total == 12 * N
    assert len(calls) == 1


@pytest.mark.parametrize(
    "form",
    [
        lambda f: f.reset_index(drop=True),
        lambda f: pd.concat([f[at : at + 15].reset_index(drop=True) for at in range(0, N, 15)]),
        lambda f: f.set_axis([0] * N),
        lambda f: f.set_axis(5000 + MIXED),
        lambda f: pl.DataFrame(f.assign(label=MIXED % 2, ward_id=MIXED % 5).to_dict("list")),
        lambda f: f.reset_index(drop=True).assign(order_id=9000 + MIXED),
        lambda f: f.to_numpy().tolist(),
    ],
)
@pytest.mark.parametrize("ids", IDS)
def test_an_answer_without_ids_is_taken_in_the_order_asked(form, ids):
    table = table_of(ids)
    assert bought(table, Lab(table, {1: form})).total == 12 * N


def test_row_numbers_are_not_taken_for_ids_that_count_from_one():
    stored = X[BOTH]
    gate = gate_for(stored.set_axis(range(1, N + 1)), lambda ids, names: stored.iloc[ids - 1])
    gate.buy(gate.rows[5:], [0])
    np.testing.assert_array_equal(gate.values(gate.rows[5:], [0])[:, 0], stored.tsh[5:])
    numbered = stored.assign(id=range(1, N + 1))
    assert bought(stored, lambda positions, names: numbered.iloc[positions]).total == 12 * N


@pytest.mark.parametrize("ids", ["positions", "numbers", "text"])
@pytest.mark.parametrize("form", ["index", "column", "polars", "dict by id", "records"])
@pytest.mark.parametrize("lost", [0, 17, N - 1])
def test_a_short_answer_is_kept_and_billed_and_resume_buys_only_the_rest(ids, form, lost):
    table = table_of(ids)
    case = table.index[lost]
    message, purchases = failure(table, lambda answer: FORMS[form](answer.drop(index=case)))
    assert f"lacks '{case}'." in message
    assert (len(purchases), purchases.total) == (2 * (N - 1), 12 * (N - 1))
    assert bought(table, lab := Lab(table), purchases).total == 12 * N
    assert lab.filled == [([case], BOTH)]


def test_row_numbers_that_were_taken_for_ids_are_found_out_on_resume():
    table = table_of("positions")
    _, purchases = failure(table, lambda answer: answer.drop(index=17).reset_index(drop=True))
    assert bought(table, lab := Lab(table), purchases).total == 12 * N
    assert len(lab.sold) == 2 * N


@pytest.mark.parametrize("ids", ["positions", "numbers"])
@pytest.mark.parametrize(("twice", "never"), [(3, 4), (0, N - 1)])
def test_an_index_that_repeats_one_id_and_lacks_another_is_named(ids, twice, never):
    table = table_of(ids)
    twice, never = table.index[[twice, never]]
    message, purchases = failure(table, lambda answer: answer.rename(index={never: twice}))
    assert f"lacks '{never}'." in message
    assert f"repeats '{twice}'." in message
    bought(table, lab := Lab(table), purchases)
    assert {case for case, _ in lab.sold} == {twice, never}


@pytest.mark.parametrize(
    ("fault", "named", "kept"),
    [
        (lambda f: pd.concat([f, f[:1]]), "repeats '1000'", 2 * N),
        (lambda f: pd.concat([f, f[:1].set_axis([5])]), "holds '5'", 2 * N),
        (lambda f: f.rename(index={1000: 5}), "holds '5'", 2 * N - 2),
        (lambda f: with_id(f.set_axis(f.index + 1)), "holds '1001'", 0),
        (lambda f: {"tsh": f.tsh, "scan": f.scan[1:]}, "'scan' lacks '1000'", 2 * N - 1),
        (lambda f: f[["scan"]], "no column 'tsh'", N),
        (lambda f: f.to_numpy()[1:], "shape (39, 2)", 0),
        (lambda f: with_id(f).assign(ID=f.index[::-1]), "both seem to hold the ids", 0),
        (lambda f: [], "no rows", 0),
        (lambda f: None, "NoneType", 0),
    ],
)
def test_a_faulty_answer_is_named_and_what_is_sound_in_it_is_kept(fault, named, kept):
    table = table_of("numbers")
    message, purchases = failure(table, fault)
    assert named in message
    assert len(purchases) == kept
    assert bought(table, lab := Lab(table), purchases).total == 12 * N
    assert len(lab.sold) == 2 * N - kept


def test_a_groups_fee_is_billed_once_when_only_its_second_feature_comes():
    prices = {name: {"cost": 5, "group": "blood", "discounted_cost": 1} for name in BOTH}
    table = table_of("text")
    _, purchases = failure(table, lambda answer: answer[["scan"]], prices=prices)
    assert purchases.total == 5 * N
    assert bought(table, Lab(table), purchases, prices=prices).total == 6 * N


@pytest.mark.parametrize("way", ["fit", "decide"])
def test_fit_and_decide_resume_from_a_short_answer(way):
    table, model = table_of("text"), cfa(PRICES, train_budget=math.inf)

    def run(source, resume=None):
        if way == "fit":
            return model.fit(table[[]], Y, source=source, resume=resume).training_bill_
        return model.fit(table, Y).decide(table[[]], source=source, resume=resume).bill

    whole = run(whole_lab := Lab(table))
    with pytest.raises(SourceError) as caught:
        run(Lab(table, {1: lambda answer: answer[1:]}))
    assert caught.value.purchases.total == 2 * (N - 1)
    assert run(lab := Lab(table), caught.value.purchases).by_feature == whole.by_feature
    assert len(lab.sold) == len(whole_lab.sold) - (N - 1)


@pytest.mark.parametrize(
    "written",
    [
        lambda n: "ERROR",
        lambda n: "Error: 503",
        lambda n: "pending",
        lambda n: f"{n:.2f} mg",
        lambda n: f"{1000 * abs(n) + 1000:,.0f}",
    ],
)
def test_a_first_batch_that_is_no_values_stops_the_spending_and_is_asked_for_again(written):
    table, model = table_of("text"), cfa(PRICES, train_budget=math.inf)
    lab = Lab(table, {1: lambda answer: answer.map(written)})
    with pytest.raises(SourceError, match="'tsh'") as caught:
        model.fit(table[[]], Y, source=lab)
    assert (lab.calls, caught.value.purchases.total) == (1, 2 * N)
    model.fit(table[[]], Y, source=lab, resume=caught.value.purchases)
    assert_same_decisions(model.decide(table), cfa(PRICES).fit(table, Y).decide(table))


def test_a_source_may_write_its_numbers_as_a_file_would():
    table = (1000 * table_of("text") + 5000).round(1)
    assert bought(table, Lab(table, {1: lambda answer: answer.map("{:,.1f}".format)})).total


def test_codes_that_a_sources_dtype_declares_stay_categories_also_on_resume():
    table = pd.DataFrame({"tsh": pd.Categorical([2**60, 2**60 + 1] * 20), "scan": X.scan})
    (gate := gate_for(table, Lab(table))).buy(gate.rows, [0])
    (resumed := gate_for(table, Lab(table), gate.bill().purchases)).buy(gate.rows, [0])
    for each in (gate, resumed):
        assert each.columns([0])[0].categories == (str(2**60), str(2**60 + 1))
