"""How often `evaluate` fails a sound model or misses a fault; and an item's worth against refits.

python benchmarks/verdict.py DATA_FOLDER [--parts sound,fall,worth,speed] [--fits 11] [--jobs 2]
"""

import time
from typing import Any

import numpy as np
import pandas as pd
import runs

import costfa

PRICES = {"free": 0, "cheap": 1, "middling": 3, "expensive": 10}
GAPS = np.array([0.4, 0.8, 1.2, 1.6])
PROBLEMS = {
    "common": ([0.7, 0.3], 400, {"error_cost": 100}),
    "rare": ([0.95, 0.05], 2000, {"error_cost": {0: 60, 1: 600}}),
    "five classes": ([0.2] * 5, 1000, {"budget": 6}),
}
"""Each one's shares of the classes, training cases and goal."""
REAL_SETS = ("phoneme", "nhanes1_mortality")
WORTH_SETS = ("pima", "phoneme", "heart", "nhanes1_mortality", "thyroid")
REVIEW_SIZES, N_SITES = (500, 1000, 2000, 4000, 8000), 8
RECALL, FALLEN, POSITIVES, NEGATIVES, REVIEWS_OF_A_FALL = 0.7, 0.35, 100, 1900, 10


def cases_of(truth: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Return unit normal features, which rise with the class."""
    values = rng.normal(size=(len(truth), len(GAPS))) + np.outer(truth, GAPS)
    return pd.DataFrame(values, columns=list(PRICES))


def generated(shares: Any, n_cases: int, rng: np.random.Generator) -> tuple[pd.DataFrame, Any]:
    truth = rng.choice(len(shares), n_cases, p=shares)
    return cases_of(truth, rng), truth


def sound(folder: str, name: str, seed: int) -> list[dict[str, Any]]:
    """Fit once, and review on new cases like the training ones, which fall at random into sites."""
    rng = np.random.default_rng([seed, 1])
    if name in PROBLEMS:
        shares, n_training, goal = PROBLEMS[name]
        model = costfa.CostAwareClassifier(PRICES, **goal).fit(*generated(shares, n_training, rng))
        samples = [generated(shares, size, rng) for size in REVIEW_SIZES]
    else:
        problem = runs.Problem(folder, name, seed)
        model = problem.fit()
        parts = np.array_split(np.arange(len(problem.truth)), 2)
        samples = [(problem.new.iloc[rows], problem.truth[rows]) for rows in parts]
    lines = []
    for X, y in samples:
        sites = rng.integers(N_SITES, size=len(y))
        found = costfa.evaluate(model, X.assign(site=sites), y, by="site").metrics
        failed = found["passed"] is False
        flagged = any(each["flagged"] for each in found["by"]["site"].values())
        verdict = {"passed": found["passed"] is True, "failed": failed, "flagged": flagged}
        lines.append({"problem": name, **verdict, "either": failed or flagged})
    return lines


def fall(training_positives: int, seed: int) -> list[dict[str, Any]]:
    """Set the cost of a miss so that the true recall is 0.7. Then draw positives that it misses."""
    rng = np.random.default_rng([seed, 2])
    truth = rng.permutation(np.arange(20 * training_positives) < training_positives).astype(int)
    model = costfa.CostAwareClassifier(PRICES, error_cost={0: 100, 1: 500})
    model.fit(cases_of(truth, rng), truth)
    pool, low, high = cases_of(np.ones(4000), rng), 100.0, 3000.0
    for _ in range(7):
        cost = np.sqrt(low * high)
        tuned = model.with_goal(error_cost={0: 100, 1: cost})
        caught = tuned.predict(pool) == 1
        low, high = (cost, high) if caught.mean() < RECALL else (low, cost)
    chances = np.where(caught, FALLEN / caught.sum(), (1 - FALLEN) / (~caught).sum())
    y, lines = np.repeat([1, 0], [POSITIVES, NEGATIVES]), []
    for _ in range(REVIEWS_OF_A_FALL):
        positives = pool.iloc[rng.choice(len(pool), POSITIVES, p=chances)]
        X = pd.concat([positives, cases_of(np.zeros(NEGATIVES), rng)], ignore_index=True)
        passed = costfa.evaluate(tuned, X, y).metrics["passed"]
        verdict = {"failed": passed is False, "passed": passed is True}
        lines.append({"positives": training_positives, "true recall": caught.mean(), **verdict})
    return lines


def worth(folder: str, name: str, seed: int) -> list[dict[str, Any]]:
    """Refit without each item, and measure the rise on the same new cases."""
    problem = runs.Problem(folder, name, seed)
    model = problem.fit()
    found = costfa.evaluate(model, problem.new, problem.truth).metrics
    features = {item["name"]: item["features"] for item in model.summary()["items"]}
    lines = []
    for item, stated in found["worth"].items():
        refit = problem.fit(problem.X.drop(columns=features[item]))
        rise = problem.total(refit.decide(problem.new)) - found["total_cost"]
        figures = {key: stated[key] / found["total_cost"] for key in ("value", "low", "high")}
        lines.append(
            {
                "set": name,
                "item": item,
                "used": stated["share_of_cases"] > 0,
                **figures,
                "refit": rise / found["total_cost"],
                "inside": stated["low"] <= rise <= stated["high"],
            }
        )
    return lines


def speed() -> dict[str, Any]:
    """Time a review of 20,000 cases with 100 items, which are all informative."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=21_500)
    X = pd.DataFrame(rng.normal(size=(len(y), 100)) + 0.3 * y[:, None]).add_prefix("f")
    model = costfa.CostAwareClassifier(error_cost=2000).fit(X[:1500], y[:1500])
    start = time.process_time()
    found = costfa.evaluate(model, X[1500:], y[1500:]).metrics
    return {"items ordered": len(found["orders"]), "seconds": time.process_time() - start}


def show(lines: pd.DataFrame, by: str) -> None:
    means = lines.groupby(by, sort=False).mean()
    means.loc["all"] = lines.drop(columns=by).mean()
    means["count"] = [*lines.groupby(by, sort=False).size(), len(lines)]
    print(means.astype(float).round(3).to_string(), end="\n\n", flush=True)


def main() -> None:
    parser = runs.parser(__doc__, ["sound", "fall", "worth", "speed"])
    parser.add_argument("--fits", type=int, default=11, help="of each problem")
    given = parser.parse_args()
    fits = range(given.fits)
    if "sound" in given.parts:
        calls = [(given.folder, name, seed) for name in (*PROBLEMS, *REAL_SETS) for seed in fits]
        show(runs.table(sound, calls, given.jobs), "problem")
    if "fall" in given.parts:
        calls = [(positives, seed) for positives in (100, 300) for seed in fits]
        show(runs.table(fall, calls, given.jobs), "positives")
    if "worth" in given.parts:
        names = given.sets.split(",") if given.sets else WORTH_SETS
        calls = [(given.folder, n, int(seed)) for n in names for seed in given.seeds.split(",")]
        lines = runs.table(worth, calls, given.jobs)
        print(lines.round(3).to_string(), end="\n\n")
        lines["width"] = lines["high"] - lines["low"]
        lines["error"] = (lines["value"] - lines["refit"]).abs()
        columns = ["set", "inside", "width", "error"]
        show(lines[columns], "set")
        show(lines.loc[lines["used"], columns], "set")
    if "speed" in given.parts:
        print(runs.table(speed, [()], 1).round(1).to_string(index=False))


if __name__ == "__main__":
    main()
