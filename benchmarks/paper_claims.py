"""The claims of the CFA paper's section 4, each as a few conditions on a comparison.

A claim holds if all its conditions do, and holds partly if some do.
"""

import itertools

import numpy as np

THRESHOLDS = [round(0.5 + 0.05 * step, 2) for step in range(11)]
ALIKE = 0.02
"""Accuracies are called alike if they differ by no more than this, on average."""
RIVALS = ("afa", "csnb", "cascade-all", "single-all")
LEARNERS = {"naive Bayes": "cfa", "J48": "cfa-j48", "SVM": "cfa-svm"}


def between(low, high):
    return [threshold for threshold in THRESHOLDS if low <= threshold <= high]


class Study:
    """A comparison's means and p-values, as arrays over some thresholds.

    ``afa`` names the method that stands for AFA.
    """

    def __init__(self, comparison, afa="afa"):
        self._comparison, self._names = comparison, {"afa": afa}
        self._means = comparison.summary().set_index(["method", "setting"]).sort_index()

    def of(self, metric, method, at=THRESHOLDS):
        method = self._names.get(method, method)
        return np.array([self._means.loc[(method, f"confidence={t:g}"), metric] for t in at])

    def accuracy(self, method, at=THRESHOLDS):
        return self.of("accuracy", method, at)

    def total(self, method, at=THRESHOLDS):
        return self.of("total_cost", method, at)

    def lead(self, first, second, at=THRESHOLDS):
        return (self.accuracy(first, at) - self.accuracy(second, at)).round(12)

    def p(self, first, second, at=THRESHOLDS, metric="accuracy"):
        methods = [self._names.get(method, method) for method in (first, second)]
        pairs = ([f"{method} at confidence={t:g}" for method in methods] for t in at)
        return np.array([self._comparison.paired(*pair, metric).p_value for pair in pairs])

    def means(self, methods, at=THRESHOLDS):
        return ", ".join(f"`{method}` {self.accuracy(method, at).mean():.3f}" for method in methods)

    def cheapest_at(self, at=THRESHOLDS):
        """Mark where cfa and rfa both cost less in all than each of their rivals."""
        rivals = np.min([self.total(method, at) for method in RIVALS], axis=0)
        return np.maximum(self.total("cfa", at), self.total("rfa", at)) < rivals


def claim(text, figure, *conditions):
    return [text, figure, "yes" if all(conditions) else "partly" if any(conditions) else "no"]


def often(mask):
    return f"{int(np.sum(mask))} of {np.size(mask)}"


def span(values, digits=2):
    return f"{min(values):.{digits}f} to {max(values):.{digits}f}"


def protein(s):
    low, high, most = between(0.5, 0.7), between(0.75, 1), between(0.5, 0.9)
    others = ("rfa", "disc-cfa", "afa", "csnb")
    above = [s.lead(method, "single-all") > 0 for method in ("afa", "csnb")]
    yield claim(
        "Single_All bounds the accuracy of a single classifier",
        f"`single-all` {s.accuracy('single-all')[0]:.3f}; `afa` passes it at {often(above[0])} "
        f"thresholds, `csnb` at {often(above[1])}",
        *(not mask.any() for mask in above),
    )
    yield claim(
        "At low thresholds CFA is more accurate than all but Cascade_All",
        f"From 0.5 to 0.7: {s.means(['cfa', *others, 'cascade-all'], low)}",
        *(s.lead("cfa", method, low).mean() > 0 for method in others),
    )
    yield claim(
        "Above 0.7 AFA is more accurate than CFA",
        f"{s.means(['afa', 'cfa'], high)}; ahead at {often(s.lead('afa', 'cfa', high) > 0)}",
        s.lead("afa", "cfa", high).mean() > 0,
        (s.lead("afa", "cfa", high) >= 0).all(),
    )
    yield claim(
        "CFA and RFA do not differ significantly",
        f"{s.means(['cfa', 'rfa'])}; significant at {often(s.p('cfa', 'rfa') < 0.05)}",
        (s.p("cfa", "rfa") >= 0.05).all(),
    )
    yield claim(
        "CFA is consistently more accurate than CSNB",
        f"{s.means(['cfa', 'csnb'])}; ahead at {often(s.lead('cfa', 'csnb') > 0)}",
        s.lead("cfa", "csnb").mean() > 0,
        (s.lead("cfa", "csnb") > 0).all(),
    )
    yield claim(
        "Disc_CFA is almost identical to CSNB in accuracy",
        s.means(["disc-cfa", "csnb"]),
        np.abs(s.lead("disc-cfa", "csnb")).mean() <= ALIKE,
    )
    clear = {method: s.p("cfa", method) < 0.05 for method in ("disc-cfa", *RIVALS)}
    yield claim(
        "CFA differs significantly from every method but RFA",
        "Significant at " + ", ".join(f"{often(mask)} (`{m}`)" for m, mask in clear.items()),
        *(mask.mean() > 0.5 for mask in clear.values()),
    )
    yield claim(
        "CFA and RFA consistently have the lowest total cost",
        f"At {often(s.cheapest_at())} thresholds",
        s.cheapest_at().mean() > 0.5,
        s.cheapest_at().all(),
    )
    dearest = max(s.total(method).max() for method in ("cfa", "rfa", "disc-cfa", *RIVALS[:3]))
    yield claim(
        "Single_All has the highest total cost",
        f"{s.total('single-all')[0]:,.0f}; no other passes {dearest:,.0f}",
        s.total("single-all")[0] >= dearest,
    )
    test = [s.of("cost_per_case", method).mean() for method in ("cascade-all", "csnb")]
    yield claim(
        "Cascade_All costs less than CSNB at test time, and is more accurate",
        f"{test[0]:.1f} against {test[1]:.1f} a case; {s.means(['cascade-all', 'csnb'])}",
        test[0] < test[1],
        s.lead("cascade-all", "csnb").mean() > 0,
    )
    totals = {method: s.total(method).mean() for method in ("cfa", "disc-cfa", "afa", "csnb")}
    yield claim(
        "AFA's total cost is below CSNB's, but far above CFA's",
        ", ".join(f"`{method}` {totals[method]:,.0f}" for method in ("csnb", "afa", "cfa")),
        totals["afa"] < totals["csnb"],
        totals["afa"] > 2 * totals["cfa"],
    )
    yield claim(
        "Disc_CFA costs far less in all than CSNB",
        f"{totals['disc-cfa']:,.0f} against {totals['csnb']:,.0f}",
        2 * totals["disc-cfa"] < totals["csnb"],
    )
    times = s.total("csnb", most) / s.total("cfa", most)
    yield claim(
        "Up to 0.9, CFA is an order of magnitude cheaper in all than CSNB",
        f"{times[0]:.1f} times at 0.5, {times[4]:.1f} at 0.7, {times[-1]:.1f} at 0.9",
        *(times >= 10),
    )


def pima(s):
    pairs = itertools.combinations(("cfa", "rfa", "disc-cfa", *RIVALS), 2)
    clear = np.array([s.p(*pair) < 0.05 for pair in pairs])
    between_alls = s.p("cascade-all", "single-all") < 0.05
    yield claim(
        "Most differences in accuracy are not significant, except between Cascade_All and "
        "Single_All",
        f"{often(clear)} paired tests are significant; {often(between_alls)} for those two",
        clear.mean() < 0.5,
        between_alls.mean() > 0.5,
    )
    less = np.array(
        [
            (s.total(ours) < s.total(rival)) & (s.p(ours, rival, metric="total_cost") < 0.05)
            for ours in ("cfa", "rfa")
            for rival in ("csnb", "cascade-all")
        ]
    ).all(axis=0)
    yield claim(
        "CFA and RFA cost significantly less in all than CSNB or Cascade_All",
        f"At {often(less)} thresholds",
        less.mean() > 0.5,
        less[:-1].all(),
    )
    ratio = s.total("afa").mean() / s.total("cfa").mean()
    yield claim(
        "AFA is competitive with CFA in accuracy and total cost",
        f"{s.means(['afa', 'cfa'])}; `afa` costs {ratio:.2f} times as much",
        s.lead("cfa", "afa").mean() <= ALIKE,
        ratio <= 1.25,
    )
    test = {method: s.of("cost_per_case", method).mean() for method in ("csnb", "cfa", "afa")}
    yield claim(
        "CSNB has about CFA's accuracy and test cost, while AFA's test cost is the full price",
        f"{s.means(['csnb', 'cfa'])}; a case costs "
        + ", ".join(f"{cost:.1f} (`{method}`)" for method, cost in test.items()),
        np.abs(s.lead("csnb", "cfa")).mean() <= ALIKE,
        0.8 <= test["csnb"] / test["cfa"] <= 1.25,
        np.isclose(test["afa"], s.of("cost_per_case", "single-all")[0]),
    )


def liver(s):
    below_one, upper, top = THRESHOLDS[:-1], between(0.8, 0.95), between(0.85, 0.95)
    ahead = [s.lead(method, "single-all", below_one) > 0 for method in ("cfa", "csnb")]
    yield claim(
        "CFA and CSNB are more accurate than Single_All at every threshold but 1.0",
        f"`cfa` at {often(ahead[0])}, `csnb` at {often(ahead[1])}; "
        + s.means(["cfa", "csnb", "single-all"], below_one),
        *(mask.mean() > 0.5 for mask in ahead),
        *(mask.all() for mask in ahead),
    )
    chances = np.concatenate([s.p("cfa", method, upper) for method in ("rfa", "cascade-all")])
    yield claim(
        "From 0.8 to 0.95 CFA is significantly more accurate than RFA and Cascade_All",
        f"{s.means(['cfa', 'rfa', 'cascade-all'], upper)}; p from {span(chances)}",
        *((s.lead("cfa", method, upper) > 0).all() for method in ("rfa", "cascade-all")),
        (chances < 0.05).all(),
    )
    same = s.lead("disc-cfa", "csnb") == 0
    yield claim(
        "Disc_CFA performs identically to CSNB", f"The same accuracy at {often(same)}", same.all()
    )
    yield claim(
        "From 0.85 to 0.95 CFA is more accurate than CSNB (p from 0.05 to 0.09)",
        f"{s.means(['cfa', 'csnb'], top)}; p from {span(s.p('cfa', 'csnb', top))}",
        (s.lead("cfa", "csnb", top) > 0).all(),
        (s.p("cfa", "csnb", top) < 0.1).all(),
    )
    over = between(0.65, 1)
    worse = (s.lead("cfa", "afa", over) > 0) & (s.p("cfa", "afa", over) < 0.05)
    yield claim(
        "Above 0.6 AFA is significantly less accurate than CFA",
        f"{s.means(['afa', 'cfa'], over)}; significantly so at {often(worse)}",
        s.lead("cfa", "afa", over).mean() > 0,
        worse.all(),
    )
    middle = between(0.6, 0.7)
    rest = [threshold for threshold in below_one if threshold not in middle]
    undercuts = s.total("afa", middle) < s.total("cfa", middle)
    yield claim(
        "CFA and RFA have the lowest total cost, except from 0.6 to 0.7, where AFA does",
        f"`afa` is cheaper at {often(undercuts)} in that range; they are the cheapest at "
        f"{often(s.cheapest_at(rest))} others below 1.0",
        undercuts.all(),
        s.cheapest_at(rest).all(),
    )


def efa(studies):
    def each(figure):
        return "; ".join(f"{name} {figure(study)}" for name, study in studies.items())

    def next_worst(s):
        return min(s.accuracy(m).mean() for m in ("cfa", "rfa", "disc-cfa", *RIVALS[1:]))

    def share(s):
        return s.total("efa").mean() / s.total("cfa").mean()

    def ends(s, method):
        return s.accuracy(method, between(0.5, 0.6)).mean(), s.accuracy(
            method, between(0.9, 1)
        ).mean()

    yield claim(
        "EFA is much less accurate than every method but AFA",
        each(lambda s: f"{s.accuracy('efa').mean():.3f} against at least {next_worst(s):.3f}"),
        *(s.accuracy("efa").mean() < next_worst(s) - ALIKE for s in studies.values()),
    )
    yield claim(
        "EFA is much less expensive than the other methods",
        "Its total cost over `cfa`'s: " + each(lambda s: f"{share(s):.2f}"),
        *(share(s) < 0.5 for s in studies.values()),
    )
    yield claim(
        "EFA's accuracy falls as the threshold rises",
        "From 0.5-0.6 to 0.9-1.0: " + each(lambda s: "{:.3f} to {:.3f}".format(*ends(s, "efa"))),
        *(ends(s, "efa")[0] > ends(s, "efa")[1] for s in studies.values()),
    )
    yield claim(
        "AFA is less accurate than EFA at low thresholds, and more at high ones",
        "`afa` in those ranges: " + each(lambda s: "{:.3f} to {:.3f}".format(*ends(s, "afa"))),
        *(ends(s, "afa")[0] < ends(s, "efa")[0] for s in studies.values()),
        *(ends(s, "afa")[1] > ends(s, "efa")[1] for s in studies.values()),
    )


def learners(studies):
    accuracy = {
        name: {learner: s.accuracy(method).mean() for learner, method in LEARNERS.items()}
        for name, s in studies.items()
    }

    def figures(name):
        return ", ".join(f"{learner} {value:.3f}" for learner, value in accuracy[name].items())

    best = {name: max(each, key=each.get) for name, each in accuracy.items()}
    yield claim(
        "No one base classifier is always the best",
        "; ".join(f"{name}: {learner}" for name, learner in best.items()),
        len(set(best.values())) > 1,
    )
    for name in ("protein", "pima"):
        bayes, tree, machine = accuracy[name].values()
        yield claim(
            f"On {name}, naive Bayes and SVM are about as accurate, and both beat J48",
            figures(name),
            abs(bayes - machine) <= ALIKE,
            min(bayes, machine) > tree,
        )
    bayes, tree, machine = accuracy["liver"].values()
    yield claim(
        "On liver, J48 is the most accurate, then SVM, then naive Bayes",
        figures("liver"),
        tree > max(bayes, machine),
        machine > bayes,
    )
    ratios = {
        name: [s.total(m).mean() / s.total("cfa").mean() for m in ("cfa-j48", "cfa-svm")]
        for name, s in studies.items()
    }
    yield claim(
        "Their total costs are similar, and SVM's is consistently a little higher",
        "J48's and SVM's over naive Bayes's: "
        + "; ".join(f"{name} {tree:.2f}, {svm:.2f}" for name, (tree, svm) in ratios.items()),
        all(0.8 <= ratio <= 1.25 for pair in ratios.values() for ratio in pair),
        all(svm > max(1, tree) for tree, svm in ratios.values()),
    )


def claims(on_protein, on_pima, on_liver):
    """Return the rows of each section's table."""
    studies = {"protein": on_protein, "pima": on_pima, "liver": on_liver}
    return {
        "Protein": list(protein(on_protein)),
        "Pima": list(pima(on_pima)),
        "Liver": list(liver(on_liver)),
        "Error-based acquisition": list(efa(studies)),
        "Base classifiers": list(learners(studies)),
    }
