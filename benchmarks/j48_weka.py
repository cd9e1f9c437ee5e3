"""Compare the j48 learner with Weka's J48: labels on held-out cases, tree sizes and build times.

    python benchmarks/j48_weka.py DATA_FOLDER --jar WEKA_JAR

Exits 1 if the labels agree on under 97% of a data set's cases, or if the tree on letter takes more
than twice Weka's time.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
from datasets import load
from sklearn.model_selection import StratifiedKFold, train_test_split

from costfa.plugin import Column, LearnContext
from costfa_plugins.learners.j48 import J48

NAMES = ["pima", "heart", "thyroid", "ckd", "mushroom", "spambase", "letter"]
LEAST_AGREEMENT = 0.97
MOST_TIME_RATIO = 2
REPEATS = 5


@attrs.frozen
class Weka:
    """Runs J48 from Weka's jar, through its command line."""

    jar: Path
    options: tuple[str, ...] = ()

    def predict(self, train, test):
        """Return the labels, and the probabilities to the three decimals that Weka prints."""
        output = self._run(train, test, "-p", "0", "-distribution")
        rows = [line.split() for line in output.splitlines() if re.match(r"\s*\d+ ", line)]
        labels = [int(row[2].partition(":")[0]) - 1 for row in rows]
        proba = [row[-1].replace("*", "").split(",") for row in rows]
        return np.array(labels), np.array(proba, float)

    def build(self, train):
        """Return the tree's number of nodes, and the seconds that Weka says it took to build."""
        output = self._run(train, part(train, [0]))
        size = re.search(r"Size of the tree\s*:\s*(\d+)", output)[1]
        return int(size), float(re.search(r"Time taken to build model: (\S+)", output)[1])

    def _run(self, train, test, *flags):
        with tempfile.TemporaryDirectory() as folder:
            command = ["java", "-cp", self.jar, "weka.classifiers.trees.J48", *self.options, *flags]
            for flag, cases, name in (("-t", train, "train.arff"), ("-T", test, "test.arff")):
                Path(folder, name).write_text(arff(cases))
                command += [flag, Path(folder, name)]
            return subprocess.check_output(command, text=True)


def arff(cases):
    """Write cases as ARFF, with codes for names so that nothing needs quoting."""
    domains = [column.categories for column in cases.columns] + [cases.classes]
    lines = ["@relation cases"]
    for at, domain in enumerate(domains):
        codes = ",".join(map(str, range(len(domain or ()))))
        lines.append(f"@attribute a{at} " + (f"{{{codes}}}" if domain else "numeric"))
    lines.append("@data")
    for row in np.column_stack([cases.values, cases.labels]).tolist():
        lines.append(",".join(repr(v).removesuffix(".0").replace("nan", "?") for v in row))
    return "\n".join(lines) + "\n"


def part(cases, rows):
    return attrs.evolve(cases, values=cases.values[rows], labels=cases.labels[rows])


def encoded(X, y):
    columns, values = [], []
    for name, cells in X.items():
        if pd.api.types.is_numeric_dtype(cells):
            columns.append(Column(name))
            values.append(cells.to_numpy(float))
        else:
            codes, categories = pd.factorize(cells, sort=True)
            columns.append(Column(name, tuple(categories)))
            values.append(np.where(codes < 0, np.nan, codes))
    classes, labels = np.unique(y, return_inverse=True)
    return LearnContext(
        values=np.column_stack(values),
        labels=labels,
        columns=tuple(columns),
        classes=tuple(map(str, classes)),
    )


def splits(labels):
    rows = np.arange(len(labels))
    if len(labels) < 2000:
        return list(StratifiedKFold(5, shuffle=True, random_state=0).split(rows, labels))
    return [train_test_split(rows, test_size=0.4, stratify=labels, random_state=0)]


def seconds_to_fit(train):
    start = time.perf_counter()
    J48().fit(train)
    return time.perf_counter() - start


def compare(name, cases, weka):
    """Print a row of the table, and say whether it meets the marks."""
    truth, ours, theirs, sizes = [], [], [], []
    for train_rows, test_rows in splits(cases.labels):
        train, test = part(cases, train_rows), part(cases, test_rows)
        tree = J48().fit(train)
        truth += test.labels.tolist()
        ours += tree.predict_proba(test.values).argmax(axis=1).tolist()
        theirs += weka.predict(train, test)[0].tolist()
        sizes.append((len(tree.features), weka.build(train)[0]))
    times = [(seconds_to_fit(train), weka.build(train)[1]) for _ in range(REPEATS)]
    our_time, their_time = map(statistics.median, zip(*times, strict=True))
    our_size, their_size = np.mean(sizes, axis=0)
    same = np.equal(ours, theirs)
    print(
        f"| {name} | {same.sum():,} of {len(same):,} | {same.mean():.2%} "
        f"| {np.equal(ours, truth).mean():.4f} | {np.equal(theirs, truth).mean():.4f} "
        f"| {our_size:g} | {their_size:g} | {our_time:.3f} | {their_time:.2f} |",
        flush=True,
    )
    in_time = name != "letter" or our_time <= MOST_TIME_RATIO * their_time
    return same.mean() >= LEAST_AGREEMENT and in_time


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path, help="holds a folder for each data set")
    parser.add_argument("--jar", type=Path, required=True, help="weka.jar")
    parser.add_argument("--data", nargs="+", default=NAMES, metavar="NAME")
    args = parser.parse_args()
    print(
        "| data | same label | share | accuracy | Weka's | nodes | Weka's | seconds | Weka's |\n"
        "|---|--:|--:|--:|--:|--:|--:|--:|--:|"
    )
    met = [
        compare(name, encoded(*load(args.folder, name)[:2]), Weka(args.jar)) for name in args.data
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
