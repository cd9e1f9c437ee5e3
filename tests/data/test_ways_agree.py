"""The same cells give the same result, error or warning, by whichever way they come in."""

import csv
import io
import random
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import costfa
from costfa._io import read_cases
from costfa.errors import CostfaError, DataError

N = 24
LABELS = ["sick", "well"] * (N // 2)
SCHEMA = {"missing": ["QNS", -9.5], "read_as": {"<0.01": 0.005}}
# Each way to write a number, beside the other cells of such a column and what they stand for.
FORMATS = [
    ("{:.1f}".format, {"<0.01": 0.005, "-9.5": None, "NA": None}),
    ("${:,.2f}".format, {"qns": None, " 12 ": 12}),
    (lambda n: f"{n:_.1f}".replace(".", ",").replace("_", "."), {"<0,01": 0.005, "-9,5": None}),
    ("{:.4e}".format, {"null": None, "true": 1}),
    ("{:.1f}".format, {"< 0.010": 0.005, "<900": 899.91, ">=3500.5": 3500.85005, "≤5": 4.9995}),
]
STRAYS = ["high", "#DIV/0!", "1e999", "12 mg"]
WORDS = {
    "spellings": ["east", "east", "East", "WEST", "west", "west", "west.", "QNS"],
    "genotypes": ["AA", "Aa", "aa"],
    "grades": ["1", "2", "2", "2.0", "3+", "3+"],
    "bands": ["<40", "40-60", ">60"],
    "halves": ["<40", ">=40"],
    "codes": ["007", "070", "700"],
    "dates": ["2024-01-05", "2024-02-06"],
    "ids": [f"P{n}" for n in range(N)],
    "units": [f"{n} mg" for n in range(N // 2)],
    "errors": ["east", "west", "#REF!"],
}


def model():
    return costfa.CostAwareClassifier(
        {"blood_count": 1}, method="single-all", learner="naive-bayes", schema=SCHEMA
    )


def numbers(rng, seed):
    """Return a column as text, and as the numbers that it stands for."""
    write, others = FORMATS[seed % len(FORMATS)]
    values = [rng.randrange(1000, 3000) + 500 * (label == "sick") for label in LABELS]
    cells = list(map(write, values))
    for row, cell in zip(rng.sample(range(N), len(others)), others, strict=True):
        cells[row], values[row] = cell, others[cell]
    return cells, np.array(values, float)


def saved(path, columns):
    if path.suffix == ".parquet":
        pq.write_table(pa.table(columns), path)
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            rows = zip(*columns.values(), strict=True)
            csv.writer(file, delimiter="\t").writerows([columns, *rows])
    return path


def source_of(cells):
    return lambda cases, _: {"id": cases, "Blood Count": [cells[case] for case in cases]}


def features_of(path):
    return costfa.read_table(path, schema=SCHEMA).drop("y")


def checked_features_of(path):
    return read_cases(path, target="y", schema=SCHEMA, expected=["blood_count"]).table


def training_tables(cells, folder):
    columns = {"Blood Count": cells}
    for name in ("cases.tsv", "cases.parquet"):
        path = saved(folder / name, columns | {"y": LABELS})
        yield partial(features_of, path)
        yield partial(checked_features_of, path)
    yield lambda: pd.DataFrame(columns)
    yield lambda: pa.table(columns)
    yield lambda: np.array(cells, object)[:, None]


def without_place(message):
    """Return a message from the column's name on, since each way names its own place."""
    text = str(message).replace("Blood Count", "blood_count")
    return text[text.index("'blood_count'") :]


def trained(make_table, **fit_options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            fitted = model().set_params(train_budget=N).fit(make_table(), LABELS, **fit_options)
        except DataError as error:
            return without_place(error)
    return fitted._fitted().columns, [without_place(each.message) for each in caught]


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(WORDS)))
def test_words_train_alike(seed, kind, tmp_path):
    cells = (WORDS[kind] * N)[:N]
    random.Random(seed).shuffle(cells)
    first, *others = (trained(table) for table in training_tables(cells, tmp_path))
    assert all(other == first for other in others)
    refused = kind in ("dates", "ids", "units", "errors")
    assert isinstance(first, str) == refused
    if not refused:
        assert trained(lambda: np.empty((N, 0)), source=source_of(cells)) == first
        assert len(first[1]) == (kind in ("spellings", "grades"))


@pytest.mark.parametrize("seed", range(len(FORMATS)))
def test_numbers_train_alike(seed, tmp_path):
    cells, values = numbers(random.Random(seed), seed)
    plain = values[:, None]
    expected = model().fit(plain, LABELS).predict_proba(plain)
    for table in training_tables(cells, tmp_path):
        np.testing.assert_array_equal(model().fit(table(), LABELS).predict_proba(plain), expected)


def deciders(fitted, cells, folder, command):
    """Return, for each way in, a function that gives every case's confidence."""
    columns, ids = {"BLOOD count": cells}, {"id": list(range(N))}

    def confidences(text):
        return [float(row["confidence"]) for row in csv.DictReader(io.StringIO(text))]

    def predict():
        costfa.save(fitted, folder / "model")
        ran = command("predict", folder / "model", saved(folder / "new.tsv", ids | columns))
        if ran.code:
            raise DataError(" ".join(ran.err.split()))
        return confidences(ran.out)

    def study(name, results):
        study = costfa.Study.create(folder / name, pd.DataFrame(index=range(N)), model=fitted)
        study.ask()
        study.tell(results)
        study.ask()
        return confidences((folder / name / "decisions.csv").read_text("utf-8-sig"))

    long = ids | {"feature": ["Blood_Count"] * N, "value": cells}
    return [
        predict,
        lambda: fitted.decide(pd.DataFrame(columns)).confidence,
        lambda: fitted.decide(np.array(cells, object)[:, None]).confidence,
        lambda: fitted.decide(np.empty((N, 0)), source=source_of(cells)).confidence,
        lambda: [fitted.step({"Blood count": cell}).confidence for cell in cells],
        lambda: study("tuples", list(zip(*long.values(), strict=True))),
        lambda: study("frame", pd.DataFrame(long)),
        lambda: study("file", saved(folder / "lab.tsv", long)),
    ]


@pytest.mark.parametrize("seed", range(len(FORMATS)))
def test_new_numbers_are_decided_alike(seed, tmp_path, command):
    cells, values = numbers(random.Random(seed), seed)
    fitted = model().fit(values[:, None], LABELS)
    expected = fitted.decide(values[:, None]).confidence
    for decide in deciders(fitted, cells, tmp_path, command):
        np.testing.assert_allclose(decide(), expected, atol=1e-4)


@pytest.mark.parametrize(("seed", "stray"), list(enumerate(STRAYS)))
def test_a_stray_word_is_refused_alike(seed, stray, tmp_path, command):
    rng = random.Random(seed)
    cells, values = numbers(rng, seed)
    cells[rng.randrange(N)] = stray
    fitted = model().fit(values[:, None], LABELS)
    for decide in deciders(fitted, cells, tmp_path, command):
        with pytest.raises(CostfaError) as caught:
            decide()
        assert f"'blood_count' holds numbers, but this value is {stray!r}" in str(caught.value)


def test_a_value_on_file_under_another_letter_case_is_not_bought_again():
    values = np.arange(N) % 5.0
    fitted = model().fit(values[:, None], LABELS)
    on_file = pd.DataFrame({"Blood_Count": values})
    assert fitted.decide(on_file, source=source_of(values)).bill.total == 0
    with pytest.raises(DataError, match="'Blood_Count', 'BLOOD COUNT' both name 'blood_count'"):
        fitted.decide(on_file.assign(**{"BLOOD COUNT": 1}))


def test_the_selector_matches_names_alike_when_it_fits_and_transforms():
    X = pd.DataFrame({"Blood Count": np.arange(N) % 2 + np.arange(N) / 100})
    selector = costfa.CostAwareSelector({"blood_count": 1}, orderer="cheapest-first", budget=1)
    chosen = selector.set_params(learner="naive-bayes").fit(X, LABELS).transform(X)
    np.testing.assert_array_equal(chosen, X)
