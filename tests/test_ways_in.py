"""The same cases get the same labels and bills, by whichever way they reach a model."""

import csv
import io
from functools import cached_property

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import costfa
from repeats import seeds

# The cases hold unseen categories and blanks on purpose.
pytestmark = pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")

SEEDS = seeds(4)
PRICES = {"region": 1, "code": 2, "word": 3, "zip": 4, "dose": 5.25}
CATEGORIES = {
    "region": ["NA", "None", "EU", "null"],
    "code": ["250.0", "250.00", "250", "401.9"],
    "word": ["hid", "hId", "HID", "hed"],
    "zip": ["007", "7", "070", "70"],
}
UNSEEN = {"region": "Asia", "code": "250.000", "word": "Hid", "zip": "0007"}
IDS = ["007", "7", "07", "7.0", "1e3", "1000", "NA", "None", "a", "A", "TRUE", "2024-01-05"]
IDS += [f"{n:04}" for n in range(20, 48)]
LABELS = np.array(["hid", "hId", "NA"])
FILES = ["csv", "xlsx", "parquet"]


def draw(rng, n, blanks, unseen):
    """Return columns as lists, each of which tells something of the label, and the labels."""
    truth = rng.integers(3, size=n)
    columns = {}
    for name, categories in CATEGORIES.items():
        cells = np.array(categories, object)[
            np.where(rng.random(n) < 0.6, truth, rng.integers(4, size=n))
        ]
        columns[name] = np.where(rng.random(n) < unseen, UNSEEN[name], cells)
    columns["dose"] = (1000 * rng.normal(truth, 0.7)).round(3).astype(object)
    for cells in columns.values():
        cells[rng.random(n) < blanks] = None
    return {name: cells.tolist() for name, cells in columns.items()}, LABELS[truth]


class Problem:
    """A model, new cases, and what it says of them as a pandas frame."""

    def __init__(self, seed, folder):
        self.rng, self.folder = np.random.default_rng(seed), folder
        # Under every other seed, a blank is something that training never saw.
        X, y = draw(self.rng, 240, 0.05 * (seed % 2), 0)
        self.model = costfa.CostAwareClassifier(
            PRICES,
            schema={"categorical": list(CATEGORIES)},
            **(
                {"method": "auto", "learner": "logistic", "error_cost": 150}
                if seed % 4 == 3
                else {"method": "cfa", "learner": "naive-bayes", "confidence": 0.9}
            ),
        ).fit(pd.DataFrame(X), y)
        self.ids = self.rng.permutation(IDS).tolist()
        self.columns, _ = draw(self.rng, len(IDS), 0.08, 0.05)
        self.with_ids = {"id": self.ids, **self.columns}
        self.rows = {
            case: {name: cells[row] for name, cells in self.columns.items()}
            for row, case in enumerate(self.ids)
        }
        self.expected = outcomes(self.model.decide(pd.DataFrame(self.columns, index=self.ids)))

    @cached_property
    def model_file(self):
        costfa.save(self.model, path := self.folder / "model.costfa")
        return path

    def write(self, kind, columns):
        path = self.folder / f"cases.{kind}"
        lines = [list(columns), *zip(*columns.values(), strict=True)]
        if kind == "csv":
            with path.open("w", newline="") as file:
                csv.writer(file).writerows(lines)
        elif kind == "xlsx":
            book = openpyxl.Workbook()
            for line in lines:
                book.active.append(line)
            book.save(path)
        else:
            pq.write_table(pa.table(columns), path)
        return path


def outcomes(decisions):
    found = (decisions.label, decisions.cost, decisions.reason, decisions.confidence.round(4))
    return dict(zip(decisions.ids, zip(*found, strict=True), strict=True))


def written_outcomes(text):
    return {
        row["id"]: (
            row["label"],
            float(row["cost"]),
            row["reason"],
            round(float(row["confidence"]), 4),
        )
        for row in csv.DictReader(io.StringIO(text))
    }


@pytest.fixture(scope="module", params=SEEDS)
def problem(request, tmp_path_factory):
    return Problem(request.param, tmp_path_factory.mktemp("ways"))


def test_the_model_keeps_every_category_and_the_cases_end_in_many_ways(problem):
    found = {column.name: column.categories for column in problem.model._fitted().columns}
    assert {name: sorted(found[name]) for name in CATEGORIES} == {
        name: sorted(categories) for name, categories in CATEGORIES.items()
    }
    labels, costs, *_ = map(set, zip(*problem.expected.values(), strict=True))
    assert labels == set(LABELS)
    assert len(costs) > 1


@pytest.mark.parametrize(
    "frame",
    [pl.DataFrame, pa.table, lambda columns: pd.DataFrame(columns).astype("category")],
    ids=["polars", "arrow", "pandas categories"],
)
def test_a_frame(problem, frame):
    decisions = problem.model.decide(frame(problem.columns), ids=problem.ids)
    assert outcomes(decisions) == problem.expected


@pytest.mark.parametrize("kind", FILES)
def test_a_file_read_in_python(problem, kind):
    path = problem.write(kind, problem.columns)
    table = costfa.read_table(path, schema={"categorical": list(CATEGORIES)})
    assert outcomes(problem.model.decide(table, ids=problem.ids)) == problem.expected


@pytest.mark.parametrize("kind", FILES)
def test_costfa_predict(problem, kind, command):
    path = problem.write(kind, problem.with_ids)
    ran = command("predict", problem.model_file, path, "--id", "id")
    assert ran.code == 0, ran.err
    assert written_outcomes(ran.out) == problem.expected


@pytest.mark.parametrize("form", [list, pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_a_source_that_shuffles_its_rows(problem, form):
    def source(cases, features):
        return form(
            [
                {"id": case} | {name: problem.rows[case][name] for name in features}
                for case in problem.rng.permutation(cases)
            ]
        )

    decisions = problem.model.decide(pd.DataFrame(index=problem.ids), source=source)
    assert outcomes(decisions) == problem.expected


def test_step(problem):
    found = {}
    for case, values in problem.rows.items():
        bought = {}
        while isinstance(said := problem.model.step(bought), costfa.Need):
            bought |= {name: values[name] for name in said.features}
        found[case] = (said.label, said.cost, said.reason, round(said.confidence, 4))
    assert found == problem.expected


@pytest.mark.parametrize("kind", ["tuples", *FILES])
def test_a_study(problem, kind, tmp_path):
    study = costfa.Study.create(tmp_path, pd.DataFrame(index=problem.ids), model=problem.model)
    while order := study.ask():
        results = [(case, name, problem.rows[case][name]) for case, name, _ in order[::-1]]
        if kind != "tuples":
            cases, names, values = zip(*results, strict=True)
            texts = [None if value is None else str(value) for value in values]
            results = problem.write(kind, {"id": cases, "feature": names, "value": texts})
        study.tell(results)
    assert written_outcomes((tmp_path / "decisions.csv").read_text("utf-8-sig")) == problem.expected
    assert float(study.status().spent) == sum(cost for _, cost, *_ in problem.expected.values())
