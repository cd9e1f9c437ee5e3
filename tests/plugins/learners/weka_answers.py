"""The problems on which j48 is held to Weka's answers. To record those again, with Java:

PYTHONPATH=tests:benchmarks python tests/plugins/learners/weka_answers.py WEKA_JAR
"""

import json
import sys
from pathlib import Path

from plugins.learners.cases import mixed

RECORD = Path(__file__).with_suffix(".json")
PROBLEMS = {  # cases, classes, share missing, our options, Weka's
    "two classes": (400, 2, 0.0, {}, ""),
    "five classes": (800, 5, 0.0, {}, ""),
    "gaps": (300, 3, 0.1, {}, ""),
    "many gaps": (500, 4, 0.35, {}, ""),
    "few cases": (14, 2, 0.1, {}, ""),
    "unpruned": (300, 3, 0.1, {"prune": False}, "-U"),
    "no raising": (800, 5, 0.0, {"subtree_raising": False}, "-S"),
    "laplace": (300, 3, 0.1, {"laplace": True}, "-A"),
    "harder pruning": (800, 5, 0.1, {"confidence_factor": 0.05, "min_cases": 5}, "-C 0.05 -M 5"),
}


def problem(name):
    """Return training cases, and new ones that have gaps even where training has none."""
    n, k, missing, *_ = PROBLEMS[name]
    return mixed(n, k, missing=missing), mixed(60, k, missing=0.15, seed=1)


def record(jar):
    from j48_weka import Weka

    lines = []
    for name, (*_, flags) in PROBLEMS.items():
        weka = Weka(jar, tuple(flags.split()))
        train, new = problem(name)
        answer = {"nodes": weka.build(train)[0], "proba": weka.predict(train, new)[1].tolist()}
        lines.append(f"{json.dumps(name)}: {json.dumps(answer)}")
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    record(Path(sys.argv[1]))
