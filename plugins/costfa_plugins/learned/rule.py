"""Choosing rules for a goal."""

import attrs

from costfa.errors import SettingError
from costfa.plugin import Saved, StopContext
from costfa_plugins.learned.choice import as_good_as_best, within_budget
from costfa_plugins.learned.constraints import Ladder
from costfa_plugins.learned.rules import Rules
from costfa_plugins.learned.solver import Solver, relative, sweep


@attrs.frozen
class Learned:
    """Stop where buying more is not worth its price, by the out-of-fold evidence."""

    def fit(self, context: StopContext, /) -> Rules:
        evidence, goal = context.evidence, context.goal
        if evidence is None:
            raise SettingError(
                "The stop rule 'learned' needs every stage's out-of-fold answers for the same "
                "cases, which this method does not have. Use the method 'auto' or 'frugal'."
            )
        if goal.certified:
            return Ladder(evidence, goal).fallback.rules
        costs, dearest = relative(goal.error_cost, len(context.classes))
        solver = Solver(evidence, costs)
        if goal.confidence is not None:
            # Branches are judged as if a case's usual doubt were worth the full price.
            worth = (evidence.full_price or 1.0) / max(1 - goal.confidence, 1e-3)
            return solver.solve([worth], goal.confidence)[0]
        if goal.budget is not None:
            return within_budget(solver, goal.budget).rules
        if goal.error_cost is not None:
            return solver.solve([dearest])[0]
        outcomes = [solver.outcome(rules) for rules in solver.solve(sweep(evidence, 32))]
        return as_good_as_best(outcomes, evidence, costs).rules

    @staticmethod
    def restore(saved: Saved) -> Rules:
        return Rules.restore(saved)
