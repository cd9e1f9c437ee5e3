"""Small studies for tests, a lab that answers them, and real processes to run commands in."""

import csv
import io
import multiprocessing
import os
import signal
import sys
import warnings
from decimal import Decimal

import costfa
from clinic import patients
from costfa._cli.app import main
from costfa.errors import CostfaWarning

FEE, OWN = Decimal("2.1"), {"tsh": Decimal("0.3"), "scan": Decimal("7.0007")}
PRICES = {"age": 0, "ward": 1} | {
    name: {"cost": own + FEE, "group": "draw", "discounted_cost": own} for name, own in OWN.items()
}


def people(n=40, seed=0, **options):
    """Return the whole truth, indexed by ids with leading zeros, and the labels."""
    X, y = patients(n, seed, **options)
    return X.set_axis([f"{row:05}" for row in range(n)]), y


def start(folder, X, y, on_file=("age", "ward"), **settings):
    """Start a study that buys everything in one round, unless another method is named."""
    settings = {"prices": PRICES, "method": "single-all", "train_budget": 1000} | settings
    return costfa.Study.create(folder, X[list(on_file)], y, **settings)


def answers(X, order):
    return [(line.id, line.feature, X.at[line.id, line.feature]) for line in order]


def serve(study, X):
    """Answer orders until the study is done, and return them."""
    orders = []
    while order := study.ask():
        orders.append(order)
        study.tell(answers(X, order))
    return orders


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def decided(study):
    """Return the rows of decisions.csv by id, of which none may repeat."""
    found = rows((study.folder / "decisions.csv").read_text("utf-8"))
    assert len({row["id"] for row in found}) == len(found)
    return {row["id"]: row for row in found}


def assert_decided_as(study, decisions):
    """Check a study's decisions and bill against those of ``decide``."""
    found, expected = decided(study), decisions.to_frame().to_dict("records")
    assert found.keys() == {str(row["id"]) for row in expected}
    for row in expected:
        own = found[str(row["id"])]
        assert abs(float(own["confidence"]) - row.pop("confidence")) < 1e-9
        assert {key: own[key] for key in row} == {key: str(cell) for key, cell in row.items()}
    assert float(study.status().spent) == decisions.bill.total


def invoice(cells):
    """Price some (id, feature) pairs as the lab would: one draw a case, and each assay."""
    drawn = {case for case, feature in cells if feature in OWN}
    return FEE * len(drawn) + sum((PRICES | OWN)[feature] for _, feature in cells)


def quietly():
    return warnings.catch_warnings(action="ignore", category=CostfaWarning)


_SLOW_IMPORTS = [
    "pandas",
    "narwhals._pandas_like.dataframe",
    "pyarrow.pandas_compat",
    "costfa._cli.app",
    "costfa._study.creation",
    "costfa._study.replay",
    "costfa._study.study",
    "costfa_plugins.papers.cascades",
    "costfa_plugins.learners.naive_bayes",
    "studying",
]


def spawn(arguments, log, **hazards):
    """Run a command in a process of its own, forked from one that has done the slow imports."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_SLOW_IMPORTS)
    process = context.Process(target=_run, args=(list(map(str, arguments)), log), kwargs=hazards)
    process.start()
    return process


def finished(process):
    """Wait for a process, and return its exit code."""
    process.join(120)
    if process.is_alive():
        process.kill()
    return process.exitcode


def _run(arguments, log, kill_at=None, kill_in=None, most_bytes=None, die_when_full=False):
    import resource

    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
    if die_when_full:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    if most_bytes is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    if kill_at is not None:
        sys.setprofile(_killer(kill_at, kill_in or _WRITES))
    main(arguments)


def _killer(moment, calls):
    """Count the calls that touch the ledger or a file, and die at one without cleaning up."""
    left = moment

    def count(frame, event, called):
        nonlocal left
        if event == "c_return" and called.__name__ in calls:
            left -= 1
            if not left:
                os.kill(os.getpid(), signal.SIGKILL)

    return count


_SLOW_IMPORTS = [
    "pandas",
    "costfa.plugin",
    "costfa._cli.app",
    "costfa._study.creation",
    "costfa._study.study",
]
_WRITES = {"execute", "executemany", "fsync", "rename", "unlink"}
