"""Moving a policy's estimates to the worse reading of its training table's unclear blanks."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Floats
from costfa._base.state import Saved, State
from costfa._goals.goals import Goal
from costfa._stats.estimates import Z_95, Proportion, effective_cases
from costfa._stats.metrics import METRICS
from costfa._stats.outcomes import Outcomes

_MEANS = ("mean_price", "mean_rounds", "brier")
_N_READINGS = 2
_PRIOR_CASES = 10
"""Added to those that get a label, so that a change in a few cases is no large ratio."""


@attrs.frozen(eq=False)
class Correction:
    """How the same held-out cases fared under each reading, less how they fared as in training.

    It is measured for a few policies, and interpolated by the mean price for any other.

    Attributes
    ----------
    prices : ndarray of shape (policies,)
        Rising from 0. Here and in ``means``, a price is a share of the full price.
    means : ndarray of shape (policies, readings, 3)
        The change in the mean price, the mean rounds and the Brier score.
    tables : ndarray of shape (policies, readings, classes, classes + 1)
        The change in the shares of cases by true class and by label, or last by referral.
    variances : ndarray of shape (policies, readings, classes)
        Of the change in the share of cases that are of a class and get their label.
    label_shares : ndarray of shape (policies, classes)
        The share of cases that get each label, as in training. An alert rate is corrected in
        proportion, since a new goal may flag far fewer cases than were measured.
    """

    prices: Floats
    means: Floats
    tables: Floats
    variances: Floats
    label_shares: Floats

    @classmethod
    def of(cls, runs: Sequence[Sequence[Outcomes]], full_price: float) -> "Correction":
        """Take each policy's outcomes as in training, and then under each reading."""
        k, unit = runs[0][0].n_classes, np.array([full_price, 1, 1])
        prices = [0.0]
        means = [np.zeros((_N_READINGS, len(_MEANS)))]
        tables = [np.zeros((_N_READINGS, k, k + 1))]
        variances = [np.zeros((_N_READINGS, k))]
        shares = [_label_shares(runs[0][0])]
        for base, *readings in runs:
            price = _means(base)[0] / full_price
            if price > prices[-1]:
                prices.append(price)
                means.append(np.array([(_means(each) - _means(base)) / unit for each in readings]))
                tables.append(np.array([_table(each) - _table(base) for each in readings]))
                variances.append(np.array([_variances(base, each) for each in readings]))
                shares.append(_label_shares(base))
        return cls(*map(np.array, (prices, means, tables, variances, shares)))

    def worse_price(self, price: float, full_price: float) -> float:
        """Return the higher of the two mean prices of a policy."""
        return price + full_price * float(self._at(self.means, price / full_price)[:, 0].max())

    def price_for(self, budget: float, full_price: float) -> float:
        """Return the mean price to aim at, so that neither reading exceeds a budget."""
        worse = np.maximum.accumulate(self.prices + self.means[:, :, 0].max(axis=1))
        extra = float(np.interp(budget / full_price, worse, worse - self.prices))
        return budget - max(extra, 0) * full_price

    def alert_ratio(self, label: int, price: float, full_price: float) -> float:
        """Return the higher of a label's two shares of the cases, over its share as in training."""
        at = price / full_price
        rise = self._at(self.tables, at)[:, :, label].sum(axis=1).max()
        return max(1 + float(rise / self._at(self.label_shares, at)[label]), 0.0)

    def estimates(
        self,
        stated: Mapping[str, Any],
        outcomes: Outcomes,
        goal: Goal,
        classes: Sequence[str],
        full_price: float,
    ) -> dict[str, Any]:
        """Return a summary's estimates, each under the reading that is worse for it."""
        at = stated["mean_price"] / full_price
        means = self._at(self.means, at) * [full_price, 1, 1]
        variances, before = self._at(self.variances, at), _table(outcomes)
        after = np.maximum(before + self._at(self.tables, at), 0)
        found = dict(stated)
        for key, change in zip(_MEANS, means.max(axis=0).tolist(), strict=True):
            found[key] = max(stated[key] + change, 0.0)
        if stated["total_cost"] is not None and goal.error_cost is not None:
            costs = np.column_stack([goal.error_cost, np.full(len(classes), goal.refer_cost or 0)])
            changes = means[:, 0] + ((after - before) * costs).sum(axis=(1, 2))
            found["total_cost"] = max(stated["total_cost"] + float(changes.max()), 0.0)

        def worse(share: Mapping[str, Any], right: Floats, among: Floats) -> dict[str, Any]:
            """Move a share, which is that of the table's cells ``right`` in those ``among``."""
            sizes = np.maximum((after * among).sum(axis=(1, 2)), 1e-12)
            was = (before * right).sum() / max((before * among).sum(), 1e-12)
            changes = (after * right).sum(axis=(1, 2)) / sizes - was
            reading = int(changes.argmin())
            variance = variances[reading] @ among.any(axis=1) / sizes[reading] ** 2
            return _moved(share, float(changes[reading]), float(variance))

        k = len(classes)
        right, labelled = np.eye(k, k + 1), np.tile(np.append(np.ones(k), 0), (k, 1))
        if stated["accuracy"] is not None:
            found["accuracy"] = worse(stated["accuracy"], right, labelled)
            found["plan_on"] = found["accuracy"]["low"]
        found["recall"], found["precision"], found["alert_rate"] = {}, {}, {}
        for label, name in enumerate(classes):
            row, column = np.eye(k)[label][:, None], np.eye(k + 1)[label]
            for key, cells in (("recall", row), ("precision", column)):
                if name in stated[key]:
                    found[key][name] = worse(stated[key][name], right * cells, labelled * cells)
            if name in stated["alert_rate"]:
                share = stated["alert_rate"][name]
                ratio = self.alert_ratio(label, stated["mean_price"], full_price)
                change = share["value"] * (ratio - 1)
                # The change is known only to about its own size.
                found["alert_rate"][name] = _moved(share, change, (change / Z_95) ** 2)
        if "referred" in stated:
            found["referred"] = float(after[:, :, k].sum(axis=1).max().clip(0, 1))
            share = stated["accuracy_with_referred"]
            found["accuracy_with_referred"] = worse(
                share, right + 1 - labelled, np.ones_like(right)
            )
        return found

    def frontier_line(self, line: Mapping[str, Any], full_price: float) -> dict[str, Any]:
        """Do the same for a line of a summary's frontier."""
        at = line["mean_price"] / full_price
        changes = np.trace(self._at(self.tables, at), axis1=1, axis2=2)
        reading = int(changes.argmin())
        variance = float(self._at(self.variances, at)[reading].sum())
        found = dict(line)
        found["mean_price"] = self.worse_price(line["mean_price"], full_price)
        found["accuracy"] = _moved(line["accuracy"], float(changes[reading]), variance)
        if "brier" in line:
            found["brier"] += float(self._at(self.means, at)[:, 2].max())
        return found

    def _at(self, figures: Floats, price: float) -> Floats:
        shares = [np.interp(price, self.prices, each) for each in np.eye(len(self.prices))]
        return np.tensordot(shares, figures, 1)

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        return attrs.asdict(self, recurse=False)

    @classmethod
    def restore(cls, saved: Saved) -> "Correction":
        """Rebuild the correction from a model file."""
        prices, k = saved.floats("prices", [None]), saved.n_classes
        shapes = {"means": [len(_MEANS)], "tables": [k, k + 1], "variances": [k]}
        rest = [saved.floats(key, [len(prices), _N_READINGS, *own]) for key, own in shapes.items()]
        means, tables, variances = rest
        shares = saved.floats("label_shares", [len(prices), k])
        is_finite = all(np.isfinite(each).all() for each in (prices, *rest, shares))
        is_sound = is_finite and len(prices) > 0 and variances.min() >= 0 and shares.min() > 0
        saved.require(bool(is_sound), "the correction for blanks is unsound")
        return cls(prices, means, tables, variances, shares)


def _means(outcomes: Outcomes) -> Floats:
    return np.array([METRICS[name].estimate(outcomes).mean for name in _MEANS])


def _table(outcomes: Outcomes) -> Floats:
    referred = np.bincount(outcomes.truth, outcomes.weights * outcomes.referred, outcomes.n_classes)
    return np.asarray(np.column_stack([outcomes.confusion(), referred]) / outcomes.weights.sum())


def _label_shares(outcomes: Outcomes) -> Floats:
    return np.asarray(_table(outcomes).sum(axis=0)[:-1] + _PRIOR_CASES / len(outcomes))


def _variances(base: Outcomes, other: Outcomes) -> Floats:
    """Return the variance of a paired difference, as in McNemar's test, by class."""
    weights = base.weights / base.weights.sum()
    changed = np.bincount(base.truth, weights * (base.actions != other.actions), base.n_classes)
    return np.asarray(changed / effective_cases(weights, base.groups))


def _moved(share: Mapping[str, Any], change: float, variance: float) -> dict[str, Any]:
    """Move a share and its interval, and widen that by the change's own error."""
    value = min(max(share["value"] + change, 0.0), 1.0)
    margin = Z_95 * math.sqrt(variance)
    cases = share["cases"] / (1 + share["cases"] * variance / max(value * (1 - value), 0.01))
    below = math.hypot(share["value"] - share["low"], margin)
    above = math.hypot(share["high"] - share["value"], margin)
    wilson = Proportion(value, cases)
    low = max(min(value - below, wilson.low), 0.0)
    high = min(max(value + above, wilson.high), 1.0)
    return {**share, "value": value, "low": low, "high": high, "cases": cases}
