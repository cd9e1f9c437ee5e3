"""Noticing that a feature's new values are far from those that it was trained on.

Training keeps the share of each feature's values in a few bins. A policy buys only for selected
cases, but however it selects, the cases that show a value in some range are no more than all that
have one there. So each range's count is tested, one-sided, against a binomial over the whole batch.
While a feature is bought about as often as in training, its values are also tested against those of
the training cases that bought it, which is more sensitive.

A batch counts for its effective number of cases. Groups of m cases divide that by the design effect
``1 + (m - 1) * likeness`` (Kish), so a person's visits are little more evidence than one visit.
"""

import math
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices, Mask, commonest
from costfa._base.messages import listing
from costfa._base.state import Saved, State
from costfa._contracts.fitting import Training
from costfa._data.codebook import Column
from costfa._stats.estimates import effective_cases
from costfa._stats.outcomes import Outcomes

_QUANTILES = (0.005, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.995)
_FEWEST_BEYOND = 5  # training cases on each side of an edge, so that none shows one case's value
_FEWEST_APART = 50  # training cases, for a histogram of their own: fewer make it noisy
_MOST_CATEGORIES = 32  # with bins of their own: more enlarge the model file
_MOST_CASES = 20_000  # counted at a time: more would hardly sharpen a test
_LEVEL = 0.005  # the chance of a false alarm, were new cases right at the tolerance
_PREVALENCE = 3  # a class may be so many times commoner than in training, with no alarm
_TOLERANCE, _IF_SELECTED = 1.15, 2  # the same for a range; and if training bought selectively
_COMMON = 0.25  # where one value has this share, as 0 often does, the rest are also tested apart
_SELECTIVE = 0.2, 0.95  # a feature bought for such a share of cases has a histogram of those too
_SAME_SHARE = 0.12  # which applies while that share moves by less: more risks false alarms
_SLACK, _Z = 0.01, 1.5  # added to a range's share, with so many of its standard errors


@attrs.frozen(eq=False)
class Histogram:
    """One feature's training values. The last bin holds the blanks.

    Attributes
    ----------
    edges : ndarray
        A number's bins end at these. For categories, the codes that have bins of their own.
    usual, most : ndarray of shape (bins,)
        Each bin's share of all the cases, and its largest share of any class.
    n_cases, tolerance : float
    likeness : float
        The correlation between two values of one group. It is 1 if training had no groups.
    common, rest : float and Histogram, or None
        A very common value, and the histogram of the others.
    share, selected : float and Histogram, or None
        The share of cases that the policy bought the feature for, and their histogram.
    """

    edges: Floats
    usual: Floats
    most: Floats
    n_cases: float
    tolerance: float
    likeness: float = 1.0
    common: float | None = None
    rest: "Histogram | None" = None
    share: float | None = None
    selected: "Histogram | None" = None

    def with_blanks(self, usual: float, most: float) -> "Histogram":
        """Return a histogram that fits both complete cases, and those with a share of blanks."""
        scale = 1 / max(1 - self.usual[-1], 1e-4)
        return attrs.evolve(
            self,
            usual=np.append(self.usual[:-1] * scale, usual).clip(0, 1).round(4),
            most=np.append(self.most[:-1] * scale, most).clip(0, 1).round(4),
            selected=self.selected and self.selected.with_blanks(1, 1),
        )

    def counts(self, values: Floats, weights: Floats, column: Column) -> Floats:
        """Count the values in each bin, and then in those of ``rest`` and ``selected``."""
        bins = _bins(values, self.edges, column)
        counts = [np.bincount(bins, weights, len(self.usual)).astype(np.float64)]
        if self.rest:
            others = _is_rest(values, self.common)
            counts.append(self.rest.counts(values[others], weights[others], column))
        if self.selected:
            counts.append(self.selected.counts(values, weights, column))
        return np.concatenate(counts)

    def finding(self, counts: Floats, n_cases: float, column: Column, level: float) -> str | None:
        """Describe the range with the most unlikely excess of cases, if there is one."""
        n_rest = len(self.rest.usual) if self.rest else 0
        counts, others, selected = np.split(counts, np.cumsum([len(self.usual), n_rest]))
        if self.rest is not None and others.any():
            n_others = others.sum() * n_cases / counts.sum()  # as if every case had been bought
            if words := self.rest.finding(others, n_others, column, level / 2):
                return f"{words}, leaving out the value {self.common:g}"
        if words := self._excess(counts, n_cases, column, level):
            return words
        if self.selected is None or abs(counts.sum() / n_cases - (self.share or 0)) > _SAME_SHARE:
            return None
        words = self.selected.finding(selected, counts.sum(), column, level / 2)
        return words and f"{words}, among the cases that buy it"

    def _excess(self, counts: Floats, n_cases: float, column: Column, level: float) -> str | None:
        from scipy.special import betainc

        first = last = np.arange(len(counts))
        if column.categories is None:
            first, last = (np.append(each, first[-1]) for each in np.triu_indices(len(counts) - 1))
        seen, usual, most = (
            each.cumsum()[last] - each.cumsum()[first] + each[first]
            for each in (counts, self.usual, self.most)
        )
        error = np.sqrt((usual * (1 - usual)).clip(0) / self.n_cases) + 1 / self.n_cases
        bound = self.tolerance * np.minimum(most, _PREVALENCE * usual) + _SLACK + _Z * error
        over = np.flatnonzero(seen > n_cases * bound)
        # The binomial's upper tail, for counts that need not be whole.
        p_values = betainc(seen[over], math.ceil(n_cases) - seen[over] + 1, bound[over])
        over = over[p_values < level / len(counts)]  # The ranges overlap, so bins are counted.
        if not len(over):
            return None
        at = over[((seen / n_cases - bound) / np.sqrt(bound))[over].argmax()]
        return (
            f"{column.name!r} is {self._words(first[at], last[at], column)} for "
            f"{seen[at] / counts.sum():.0%} of the values seen, against {abs(usual[at]):.0%} "
            "in training"
        )

    def _words(self, first: int, last: int, column: Column) -> str:
        edges = (self.edges + 0.0).tolist()  # with no -0
        if first > len(edges):
            return "blank"
        if column.categories is not None:
            rare = first == len(edges)
            return "a rare category" if rare else repr(column.categories[int(edges[first])])
        ends = [f"over {edges[first - 1]:g}"] if first else []
        ends += [f"at most {edges[last]:g}"] if last < len(edges) else []
        return " and ".join(ends) or "not blank"

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        return attrs.asdict(
            self, value_serializer=lambda _, __, v: v.tolist() if isinstance(v, np.ndarray) else v
        )

    @classmethod
    def restore(cls, saved: Saved, column: Column) -> "Histogram":
        """Rebuild the histogram from a model file."""
        edges = saved.floats("edges", [None])
        usual, most = (saved.floats(key, [len(edges) + 2]) for key in ("usual", "most"))
        found = cls(edges, usual, most, saved.get("n_cases", float), saved.get("tolerance", float))
        found = attrs.evolve(found, likeness=saved.get("likeness", float))
        saved.require(0 <= found.likeness <= 1, "the likeness of a group's values is out of range")
        if saved.state["rest"] is not None:
            rest = cls.restore(saved.nested("rest"), column)
            saved.require(
                not (rest.rest or rest.selected), "a feature's summary is nested too deep"
            )
            found = attrs.evolve(found, common=saved.get("common", float), rest=rest)
        if saved.state["selected"] is not None:
            selected = cls.restore(saved.nested("selected"), column)
            found = attrs.evolve(found, share=saved.get("share", float), selected=selected)
        codes = column.categories is None or np.isin(edges, range(len(column.categories))).all()
        sound = codes and min(usual.min(), most.min(), found.n_cases - 1, found.tolerance) >= 0
        saved.require(bool(sound), "the summary of a feature's values is unsound")
        return found


def histograms(training: Training, outcomes: Outcomes | None) -> Iterator[Histogram | None]:
    """Sum up each feature's known training values. One with too few has None."""
    gate, recorded = training.gate, training.recorded
    everyone = gate.rows
    if len(everyone) > _MOST_CASES:
        everyone = np.sort(np.random.default_rng(0).permutation(everyone)[:_MOST_CASES])
    for j, column in enumerate(gate.columns(range(len(gate.names)))):
        rows = everyone[gate.known(everyone, [j])[:, 0]]
        is_fair = len(rows) == len(everyone)
        if recorded is not None and recorded.draw is not None and not recorded.mask[rows, j].all():
            rows = rows[recorded.mask[rows, j]]  # A log's imputed values repeat a few real ones.
            audited = rows[recorded.draw.drawn[rows]]
            is_fair = len(audited) >= _FEWEST_APART
            rows = audited if is_fair else rows
        if len(rows) < 2 * _FEWEST_BEYOND:
            yield None
            continue
        tolerance = _TOLERANCE if is_fair else _IF_SELECTED
        found = _with_rest(training, rows, j, column, tolerance)
        if outcomes is not None and outcomes.rows is not None:
            share = float(np.average(outcomes.bought[:, j], weights=outcomes.weights))
            buyers = np.intersect1d(outcomes.rows[outcomes.bought[:, j]], rows)
            if _SELECTIVE[0] < share < _SELECTIVE[1] and len(buyers) >= _FEWEST_APART:
                selected = _with_rest(training, buyers, j, column, tolerance)
                found = attrs.evolve(found, share=round(share, 4), selected=selected)
        yield found


def _with_rest(
    training: Training, rows: Indices, feature: int, column: Column, tolerance: float
) -> Histogram:
    values = training.gate.values(rows, [feature])[:, 0]
    found = _histogram(training, rows, values, column, tolerance)
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if column.categories is None and len(distinct) > 2 and counts.max() > _COMMON * len(rows):
        others = _is_rest(values, common := float(distinct[counts.argmax()]))
        if others.sum() >= _FEWEST_APART:
            rest = _histogram(training, rows[others], values[others], column, tolerance)
            return attrs.evolve(found, common=common, rest=rest)
    return found


def _histogram(
    training: Training, rows: Indices, values: Floats, column: Column, tolerance: float
) -> Histogram:
    edges, weights = _edges(values[~np.isnan(values)], column), training.weights_of(rows)
    bins, groups = _bins(values, edges, column), training.groups_of(rows)
    likeness = 1.0 if groups is None else _likeness(bins, groups)
    n_cases = effective_cases(weights, None)
    n_cases /= _design_effect(n_cases / effective_cases(weights, groups), likeness)
    table = np.zeros((len(training.classes), len(edges) + 2))
    np.add.at(table, (training.labels[rows], bins), weights)
    table = table[table.any(axis=1)]
    return Histogram(
        edges,
        (table.sum(axis=0) / table.sum()).round(4),
        (table / table.sum(axis=1, keepdims=True)).max(axis=0).round(4),
        max(round(n_cases, 4), 1.0),
        float(tolerance),
        likeness,
    )


def _likeness(bins: Indices, groups: Indices) -> float:
    """Return the share of the bins' variance that lies between groups, or 1 if that is unknown."""
    groups = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(groups)
    if len(sizes) in (1, len(bins)) or not np.ptp(bins):
        return 1.0
    deviations = bins - (np.bincount(groups, bins) / sizes)[groups]
    within = float(deviations @ deviations) / (len(bins) - len(sizes))
    return round(max(1 - within / float(bins.var(ddof=1)), 0.0), 4)


def _design_effect(group_size: float, likeness: float) -> float:
    return 1 + max(group_size - 1, 0) * likeness


def _is_rest(values: Floats, common: float | None) -> Mask:
    return np.asarray((values != common) & ~np.isnan(values))


def _edges(values: Floats, column: Column) -> Floats:
    if column.categories is not None:
        return np.sort(commonest(values, _MOST_CATEGORIES))
    if len(values) < 2 * _FEWEST_BEYOND:
        return np.empty(0)
    least = _FEWEST_BEYOND / len(values)
    edges = np.quantile(values, np.clip(_QUANTILES, least, 1 - least), method="nearest")
    edges = np.unique(edges)
    if len(edges) == 1:
        return np.array([edges[0] - max(abs(edges[0]), 1) * 1e-4, edges[0]])
    steps = np.diff(edges / 2).clip(1e-300)
    nearest = np.minimum(np.append(steps, np.inf), np.append(np.inf, steps))
    pairs = zip(edges.tolist(), nearest.tolist(), strict=True)
    return np.unique([round(edge, 1 - math.floor(math.log10(step))) for edge, step in pairs])


def _bins(values: Floats, edges: Floats, column: Column) -> Indices:
    bins = np.searchsorted(edges, values)
    if column.categories is not None:
        bins = np.where(np.isin(values, edges), bins, len(edges))
    return np.where(np.isnan(values), len(edges) + 1, bins)


class Drift:
    """Counts the known values of new cases, batch by batch.

    Cases whose groups are not known are taken to come in groups of ``group_size``, as in training.
    """

    def __init__(
        self, columns: Sequence[Column], trained: Sequence[Histogram | None], group_size: float
    ) -> None:
        self._columns, self._group_size = columns, group_size
        self._n_cases = self._n_groups = 0.0  # both are effective numbers
        self._trained = {j: each for j, each in enumerate(trained) if each is not None}
        self._counts = dict[int, Floats]()

    @staticmethod
    def sample(rows: Indices) -> Indices:
        """Return as many of a batch's cases as are worth counting."""
        if len(rows) <= _MOST_CASES:
            return rows
        return np.sort(np.random.default_rng(0).choice(rows, _MOST_CASES, replace=False))

    def add(
        self, weights: Floats, groups: Indices | None, known: dict[int, tuple[Indices, Floats]]
    ) -> None:
        """Count some cases. ``known`` has, by feature, the cases that show a value, and those."""
        if not weights.any():
            return
        n_cases = effective_cases(weights, None)
        self._n_cases += n_cases
        if groups is None:
            self._n_groups += n_cases / self._group_size
        else:
            self._n_groups += effective_cases(weights, groups)
        weights = weights * (n_cases / weights.sum())
        for j in known.keys() & self._trained.keys():
            rows, values = known[j]
            counts = self._trained[j].counts(values, weights[rows], self._columns[j])
            self._counts[j] = np.add(self._counts.get(j, 0), counts, dtype=np.float64)

    def _seen(self) -> dict[int, Floats]:
        return {j: counts for j, counts in sorted(self._counts.items()) if counts.sum() > 2}

    def checked(self) -> list[str]:
        """Return the features that showed enough values to be tested."""
        return [self._columns[j].name for j in self._seen()]

    def findings(self) -> dict[str, str]:
        """Return, for each feature that has drifted, how."""
        seen = self._seen()
        found = {}
        for j, counts in seen.items():
            histogram, column = self._trained[j], self._columns[j]
            effect = _design_effect(self._n_cases / self._n_groups, histogram.likeness)
            level = _LEVEL / len(seen)
            if words := histogram.finding(counts / effect, self._n_cases / effect, column, level):
                found[column.name] = words
        return found


def in_words(findings: dict[str, str]) -> str:
    """Return the warning about some findings."""
    named = list(findings.values())
    more = f"; and so for {listing(list(findings)[3:])}" if named[3:] else ""
    return (
        f"Some values are far from those that the model was trained on: {'; '.join(named[:3])}"
        f"{more}. Check the units and the order of the columns. If they are right, evaluate the "
        "model on such cases before you rely on it."
    )
