"""The cases whose records lack a value that the policy would have bought."""

import attrs
import numpy as np

from costfa._base.arrays import Cells, Mask
from costfa._base.messages import listing
from costfa._data.codebook import Column
from costfa._estimators.kind_outcomes import full_prices
from costfa._evaluate.trial import Trial
from costfa._records.not_ordered import never_ordered, unordered_in
from costfa._stats.outcomes import Outcomes


@attrs.frozen(eq=False)
class Lacking:
    """What the gaps in the records hide.

    Attributes
    ----------
    cases : ndarray
        Marks the cases whose purchases reached a gap.
    features : list of str
        Those of the gaps that were reached.
    price_in_use : float or None
        The mean price had those orders been filled, if the records can give an estimate.
    """

    cases: Mask
    features: list[str] = attrs.Factory(list)
    price_in_use: float | None = None

    def extremes(self, trial: Trial, outcomes: Outcomes) -> list[Outcomes]:
        """Return the outcomes if those cases were all right and free, or all wrong and costly."""
        if not self.cases.any():
            return []
        tariff, truth = trial.trained.tariff, outcomes.truth
        highest = full_prices(trial.trained, trial.cases.table, highest=True)
        highest = highest.clip(max=np.inf if tariff.max_cost is None else tariff.max_cost)
        costs = 1 - np.eye(outcomes.n_classes)
        if trial.trained.goal.error_cost is not None:
            costs = costs + trial.trained.goal.error_cost
        found = []
        for actions, price in ((truth, 0.0), (costs.argmax(axis=1)[truth], highest)):
            changed = trial.cases.relabelled(
                outcomes, np.where(self.cases, actions, outcomes.actions)
            )
            found.append(attrs.evolve(changed, price=np.where(self.cases, price, outcomes.price)))
        return found

    def warning(self, outcomes: Outcomes, *, has_reference: bool) -> list[str]:
        """Return the warning, if any case lacks a value."""
        short = self.cases
        if not short.any():
            return []
        text = (
            f"For {short.sum():,} of the {len(short):,} cases, the data lacks a value that the "
            f"policy would have bought ({listing(self.features)}). They were decided without it, "
            "so the price and the errors here are not those of the policy in use."
        )
        if outcomes.is_labelled:
            right = outcomes.right | outcomes.referred
            least, most = outcomes.share(right & ~short).value, outcomes.share(right | short).value
            result = "right or referred" if outcomes.referred.any() else "right"
            result = "given the reference's answer" if has_reference else result
            text += (
                f" With those values, between {least:.1%} and {most:.1%} of cases would be "
                f"{result}."
            )
        return [text]


def find_lacking(trial: Trial, *, follows_blanks: bool) -> Lacking:
    """Decide the cases with another case's value in each gap, to see which gaps are reached.

    A gap is an absent column, a test that was not ordered, or a blank that training never saw,
    unless the policy ``follows_blanks`` by rules of its own. The value in a gap cannot matter until
    the first gap is bought.
    """
    trained, table = trial.trained, trial.cases.table
    gaps = _gaps(trial, follows_blanks=follows_blanks)
    if not gaps:
        return Lacking(np.zeros(len(table), bool))
    whole = attrs.evolve(trial.with_columns(filled_in(trial, gaps)), absent=[])
    outcomes = whole.outcomes(whole.decide())
    reached = {j: gap & outcomes.bought[:, j] for j, gap in gaps.items()}
    features = [j for j, cases in reached.items() if cases.any()]
    price = None
    if features and not any(gaps[j].all() for j in features):
        price = outcomes.mean(outcomes.price).mean
    cases = np.any(list(reached.values()), axis=0)
    return Lacking(cases, [trained.names[j] for j in features], price)


def filled_in(trial: Trial, gaps: dict[int, Mask]) -> dict[str, Cells]:
    """Return the columns of some features, with another case's value in each gap."""
    trained, table, rng = trial.trained, trial.cases.table, np.random.default_rng(0)
    return {
        trained.names[j]: _filled(table[trained.names[j]], gap, trained.columns[j], rng)
        for j, gap in gaps.items()
    }


def _gaps(trial: Trial, *, follows_blanks: bool) -> dict[int, Mask]:
    trained, table = trial.trained, trial.cases.table
    unordered, gaps = unordered_in(table, trained.schema, trained.tariff), {}
    # A panel's other values come with it, but the policy does not wait for them.
    wanted = trained.names if trained.on_file_columns else trained.needed
    for j in map(trained.position, wanted):
        coder = trained.coders[j]
        is_unexpected = not (trained.may_be_empty[j] or follows_blanks)
        if coder.name in trial.absent or is_unexpected:
            gaps[j] = coder.fresh().blanks(table[coder.name])
        elif j in unordered:
            gaps[j] = never_ordered(table, coder.fresh(), trained.schema)
    return {j: gap for j, gap in gaps.items() if gap.any()}


def _filled(cells: Cells, gap: Mask, column: Column, rng: np.random.Generator) -> Cells:
    if gap.all():
        any_value = column.categories[0] if column.categories else 1 / 3
        return np.full(len(cells), any_value, object)
    filled = cells.copy()
    filled[gap] = rng.choice(cells[~gap], gap.sum())
    return filled
