"""max_alert_rate with a budget, beside a waterfall of three LightGBM models.

python benchmarks/alerts.py [--seeds 3] [--cases 200000]
python benchmarks/alerts.py --memory [--cases 1000000]
"""

import argparse
import itertools
import resource
import time
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

import costfa

FREE = ["amount", "hour", "account_days", "orders_today", "ships_abroad"]
PAID = {
    "ip_risk": 0.01,
    "email_days": 0.03,
    "device_risk": 0.05,
    "address_match": 0.08,
    "phone_risk": 0.12,
    "social_score": 0.2,
    "consortium": 0.35,
    "bureau": 0.8,
    "id_check": 1.5,
}
PRICES = dict.fromkeys(FREE, 0.0) | PAID
FRAUD_SHARE, NEW_CASES = 0.005, 500_000
LIMITS, BUDGETS = (0.005, 0.01), (0.03, 0.15)


def payments(n: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Three kinds of fraud that show in different checks, and honest customers who resemble them.

    The checks share a hidden risk, so each adds less once others are known.
    """
    rng = np.random.default_rng(seed)
    fraud = rng.random(n) < FRAUD_SHARE
    kind = rng.choice(3, n, p=[0.5, 0.3, 0.2])
    stolen, takeover, fake = (fraud & (kind == each) for each in range(3))
    traveller = ~fraud & (rng.random(n) < 0.05)
    newcomer = ~fraud & (rng.random(n) < 0.1)
    hidden = rng.normal(size=n)

    def score(*shifts: tuple[np.ndarray, float]) -> np.ndarray:
        noise = 0.45 * hidden + 0.9 * rng.normal(size=n)
        return noise + sum(np.where(who, shift, 0) for who, shift in shifts)

    def chance(usual: float, *others: tuple[np.ndarray, float]) -> np.ndarray:
        return rng.random(n) < np.select(*zip(*others, strict=True), usual)

    at_night = chance(0.08, (stolen | takeover, 0.25))
    columns = {
        "amount": np.exp(3.5 + score((fraud, 0.8), (traveller, 0.4))).round(2),
        "hour": np.where(at_night, rng.integers(0, 6, n), rng.integers(6, 24, n)),
        "account_days": np.exp(6 - score((stolen, 1.2), (fake, 1.8), (newcomer, 2))).round(),
        "orders_today": rng.poisson(np.select([stolen, takeover], [1.4, 0.9], 0.4)),
        "ships_abroad": chance(0.03, (stolen, 0.25), (traveller, 0.4)).astype(int),
        "ip_risk": score((stolen, 1.3), (takeover, 1.5), (traveller, 1.2)),
        "email_days": np.exp(7 - score((stolen, 1), (fake, 2), (newcomer, 0.6))).round(),
        "device_risk": score((stolen, 1.2), (takeover, 2.4), (fake, 0.6)),
        "address_match": chance(0.92, (stolen, 0.4), (fake, 0.7), (traveller, 0.7)).astype(int),
        "phone_risk": score((takeover, 1.8), (fake, 1.4), (stolen, 0.5)),
        "social_score": score((fake, 0.5)),
        "consortium": score((stolen, 2.4), (takeover, 1), (fake, 1.2)),
        "bureau": (680 - 60 * score((fake, 2.8), (stolen, 0.4), (newcomer, 0.4))).round(),
        "id_check": score((fraud, 2.2)),
    }
    return pd.DataFrame(columns), fraud.astype(int)


class Waterfall:
    """Three models on growing sets of features. A case goes on while its risk is over a threshold.

    The features are ordered by forward selection on gain for price. Held-out cases choose that
    order, the trees' size and number, the three sets, and the two thresholds.
    """

    def __init__(self, X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> None:
        cut = len(X) * 7 // 10
        self._train, self._held = (X[:cut], y[:cut]), (X[cut:], y[cut:])
        self._new = new
        leaves = min((4, 8, 20), key=lambda size: self._loss(self._fit(list(PRICES), size)))
        self._models = [self._fit(FREE, leaves)]
        self._prices = [0.0]
        had, left = list(FREE), list(PAID)
        while left:
            before = self._loss(self._fit(had, every=5))
            after = {name: self._loss(self._fit([*had, name], every=5)) for name in left}
            best = max(left, key=lambda name: (before - after[name]) / PAID[name])
            had.append(best)
            left.remove(best)
            self._models.append(self._fit(had, leaves))
            self._prices.append(self._prices[-1] + PAID[best])
        self._held_risks = [self._risk(model, self._held[0]) for model in self._models]
        self._new_risks: dict[int, np.ndarray] = {}

    def run(self, spend: float, alert_rate: float) -> tuple[np.ndarray, float]:
        """Return the new cases that it flags, which are exactly that share, and its mean price."""

        def found(plan: Any) -> float:
            risk = self._through(self._held_risks, *plan)[0]
            # The mean over nearby alert rates is steadier than the count at one.
            ranked = self._held[1][_riskiest(risk, 1.3 * alert_rate)].cumsum()
            return ranked[len(ranked) // 2 :].mean()

        stages, thresholds = max(self._plans(spend), key=found)
        for stage in set(stages) - self._new_risks.keys():
            self._new_risks[stage] = self._risk(self._models[stage], self._new)
        risk, price = self._through(self._new_risks, stages, thresholds)
        return _riskiest(risk, alert_rate), price

    def _plans(self, spend: float) -> Any:
        """Yield every three stages, with thresholds that divide the money in several ways."""
        risks, prices = self._held_risks, self._prices
        for first, second, third in itertools.combinations(range(len(prices)), 3):
            money = spend - prices[first]
            for part in np.linspace(0.1, 0.9, 9) if money > 0 else ():
                share = min(part * money / (prices[second] - prices[first]), 1)
                low = np.quantile(risks[first], 1 - share)
                left = money - share * (prices[second] - prices[first])
                onward = min(left / (prices[third] - prices[second]) / share, 1)
                high = np.quantile(risks[second][risks[first] >= low], 1 - onward)
                yield (first, second, third), (low, high)

    def _through(self, risks: Any, stages: Any, thresholds: Any) -> tuple[np.ndarray, float]:
        risk, price = risks[stages[0]], self._prices[stages[0]]
        going = np.ones(len(risk), bool)
        for (stage, later), threshold in zip(itertools.pairwise(stages), thresholds, strict=True):
            going &= risk >= threshold
            risk = np.where(going, risks[later], risk)
            price += going.mean() * (self._prices[later] - self._prices[stage])
        return risk, price

    def _fit(self, features: list[str], leaves: int = 6, every: int = 1) -> lightgbm.Booster:
        """Boost until the held-out loss stops falling. A quick fit thins the honest cases."""

        def thinned(X: pd.DataFrame, y: np.ndarray) -> lightgbm.Dataset:
            kept = (y == 1) | (np.arange(len(y)) % every == 0)
            return lightgbm.Dataset(X[features][kept], y[kept])

        train, held = thinned(*self._train), thinned(*self._held)
        settings = {
            "objective": "binary",
            "num_leaves": leaves,
            "learning_rate": 0.08 if every == 1 else 0.3,
            "min_child_weight": 1,
            "lambda_l2": 10,
            "max_delta_step": 3,
            "verbose": -1,
        }
        stop = lightgbm.early_stopping(20 if every == 1 else 5, verbose=False)
        return lightgbm.train(settings, train, 1000, valid_sets=[held], callbacks=[stop])

    @staticmethod
    def _loss(model: lightgbm.Booster) -> float:
        return model.best_score["valid_0"]["binary_logloss"]

    @staticmethod
    def _risk(model: lightgbm.Booster, X: pd.DataFrame) -> np.ndarray:
        return model.predict(X[model.feature_name()])


def _riskiest(risk: np.ndarray, share: float) -> np.ndarray:
    count = round(share * len(risk))
    top = np.argpartition(-risk, count)[:count]
    return top[np.argsort(-risk[top])]


def against_the_waterfall(n: int, seed: int) -> list[dict[str, float]]:
    """The waterfall gets the same spend, and the limit or our alert rate, whichever is higher."""
    (X, y), (new, truth) = payments(n, seed), payments(min(NEW_CASES, 5 * n), 1000 + seed)
    model = costfa.CostAwareClassifier(PRICES, random_state=seed).fit(X, y)
    waterfall, rows = Waterfall(X, y, new), []
    for limit, budget in itertools.product(LIMITS, BUDGETS):
        decided = model.with_goal(max_alert_rate={1: limit}, budget=budget).decide(new)
        alerts, spend = decided.label == 1, decided.cost.mean()
        flagged, price = waterfall.run(spend, max(limit, alerts.mean()))
        rows.append(
            {
                "limit": limit,
                "budget": budget,
                "seed": seed,
                "alerts / limit": alerts.mean() / limit,
                "spend": spend,
                "recall": truth[alerts].sum() / truth.sum(),
                "waterfall's spend": price,
                "waterfall's recall": truth[flagged].sum() / truth.sum(),
            }
        )
        print(rows[-1], flush=True)
    return rows


def memory(n: int) -> None:
    """Print the rare cases that a fit uses, its time, and the process's peak memory."""
    X, y = payments(n, 0)
    model = costfa.CostAwareClassifier(PRICES, max_alert_rate={1: LIMITS[1]}, budget=BUDGETS[1])
    start = time.process_time()
    model.fit(X, y)
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    bought = model.training_bill_.bought.all(axis=1)
    scored = model.summary()["estimates"]["recall"]["1"]["cases"]
    print(f"{y.sum():,} rare cases: {y[bought].sum():,} are fitted, and {scored:,.0f} scored.")
    print(f"The fit takes {seconds:.0f} s, and the process at most {peak:.2f} GB.")
    new, truth = payments(NEW_CASES, 1000)
    alerts = model.predict(new) == 1
    print(f"It flags {alerts.mean():.3%} of new cases, and finds {alerts[truth == 1].mean():.1%}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--cases", type=int)
    parser.add_argument("--memory", action="store_true")
    options = parser.parse_args()
    if options.memory:
        memory(options.cases or 1_000_000)
        return
    runs = (against_the_waterfall(options.cases or 200_000, seed) for seed in range(options.seeds))
    table = pd.DataFrame(itertools.chain.from_iterable(runs))
    print(table.round(4).to_string(index=False))
    print(table.drop(columns="seed").groupby(["limit", "budget"]).mean().round(4).to_string())


if __name__ == "__main__":
    main()
