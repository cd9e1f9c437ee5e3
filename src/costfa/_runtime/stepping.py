"""Running a policy on one case, whose values the caller buys."""

import math
from collections.abc import Iterable
from typing import Any, TypeVar

import attrs
import numpy as np

from costfa._base.arrays import Floats
from costfa._base.messages import listing
from costfa._buying.exact_tariff import UNUSED
from costfa._buying.gatekeeper import forced_over_limit
from costfa._buying.terms import CaseTerms
from costfa._contracts.cases import REASONS
from costfa._data.codebook import Coder
from costfa._data.names import match_names
from costfa._data.refusals import Refusals, UnreadableError
from costfa._data.table import Table, column_name
from costfa._goals.amounts import read_amounts
from costfa._runtime.audit import run_audit
from costfa._runtime.decisions import Decision, Need
from costfa._runtime.explanation import Explanation, notes_on
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.followed_case import FollowedCase
from costfa._runtime.input_warnings import InputWarnings
from costfa._runtime.kinds import rule_sentences
from costfa._runtime.one_case import InHand, Lacking, OneCase
from costfa._runtime.ordered import Ordered
from costfa._runtime.outage import outage
from costfa._runtime.reference import one_case
from costfa._runtime.run import run_policy, settle
from costfa.errors import DataError

_NO_TERMS = CaseTerms.none(1)

C = TypeVar("C", bound=OneCase)


class CaseRun:
    """One case, taken as far as its values go.

    The policy is first replayed, and gets each bought value when it asks for it. If some were not
    asked for, as after a correction, it runs again with all of them known, as values on file are.
    So it does if the caller ordered other items than the replay did. Under ``stop``, a case that
    still lacks something runs once more, with nothing for sale.

    Attributes
    ----------
    result : Need or Decision
    items : list of str
        What the bill is for.
    values : dict of int to float
        The encoded values in hand.
    before_audit : Decision or None
        For an ``audited`` case, the policy's own decision, once it has come to one.
    rounds_before_audit : list of list of str
    by_audit : list of str
        The features that were bought after that.
    is_plain : bool
        Whether the result came from one run, with no audit, deadline or value that was not asked.
    down : list of str
        The features that are unavailable.
    ignored : list of str
        The names on file that are not features.
    warnings : InputWarnings
        The caller issues them.
    """

    def __init__(
        self,
        model: FittedModel,
        bought: Any,
        on_file: Any,
        unavailable: Iterable[str],
        ordered: Any = None,
        stop: bool = False,
        *,
        audited: bool = False,
    ) -> None:
        if not isinstance(stop, bool | np.bool_):
            raise DataError(f"stop is {stop!r}. Give True or False.")
        self._model, self._is_audited = model, audited
        self.before_audit: Decision | None = None
        self.rounds_before_audit: list[list[str]] = []
        self.by_audit: list[str] = []
        paid = {model.position(n): cell for n, cell in _named(model, bought, "bought").items()}
        self._cells = _named(model, on_file, "on_file")
        self._cells.update({model.names[j]: cell for j, cell in paid.items()})
        self.ignored = [name for name in self._cells if name not in model.positions]
        cells = {model.positions[n]: c for n, c in self._cells.items() if n in model.positions}
        coders = {j: model.coders[j].fresh() for j in cells}
        codes = _encoded(coders, cells)
        self._in_hand = _in_hand(model, codes, list(paid), unavailable)
        self.down = [model.names[j] for j in sorted(self._in_hand.down)]
        self._terms = _NO_TERMS
        if model.tariff.terms.columns:
            self._terms = model.terms_in(self._table(model.tariff.terms.columns))
        if model.tariff.terms.has_rules or model.tariff.terms.usual:
            self._in_hand = _on_own_terms(self._in_hand, self._terms)
        if model.tariff.if_empty:
            blank = frozenset(j for j, cell in paid.items() if coders[j].is_blank(cell))
            self._in_hand = attrs.evolve(self._in_hand, blank=blank)
        if ordered is not None:
            really = Ordered.read(model.tariff, ordered, paid)
            self._in_hand = attrs.evolve(self._in_hand, ordered=really)
        self.values = {**self._in_hand.on_file, **self._in_hand.bought}
        self.warnings = InputWarnings(model)
        self._out_of_range = {}
        for j, value in self.values.items():
            if j in model.ranges and model.ranges[j].is_far(value):
                self._out_of_range[model.names[j]] = value
                self.warnings.add_far(j, value)

        # A policy that skipped ahead to an audit's values would hide its own decision.
        first = OneCase(self._in_hand, model.prior, may_skip=not audited)
        case, self.result, _ = self._run(first)
        self._is_cut_short = stop and isinstance(self.result, Need)
        if self._is_cut_short:
            case = case.out_of_time()
            self.result = self._at_deadline(case)
        elif self._has_asked_reference():
            case, self.result, _ = self._run(OneCase(self._in_hand, model.prior))
        self.is_plain = case is first and not audited
        self.items, self._rounds = list(dict.fromkeys(case.items)), case.billed
        self.warnings.add(coders, {} if self._is_cut_short else case.stopped_by(model))

    @property
    def audit_cost(self) -> float:
        """The part of a decision's cost that an audit added."""
        if self.before_audit is None or isinstance(self.result, Need):
            return 0.0
        return max(self.result.cost - self.before_audit.cost, 0.0)

    def against_replay(self) -> tuple[list[list[str]], bool]:
        """Return a decision's rounds, and whether its bill is not that of the policy's own orders.

        A run that skipped ahead shows neither, so the policy is replayed step by step.
        """
        case = OneCase(self._in_hand, self._model.prior, may_skip=False)
        self._advance(case, may_audit=False)
        decision = self.before_audit or self.result
        assert isinstance(decision, Decision)
        is_off_policy = case.used[0] / self._model.tariff.scale != decision.cost
        is_whole = set(case.items) == set(self.items) and case.is_billed_as_ordered()
        return (case.billed if is_whole else self._rounds), is_off_policy

    def explanation(self) -> Explanation:
        """Say how the case came to its result."""
        model = self._model
        case, result, unasked = self._run(FollowedCase(self._in_hand, model.prior, may_skip=False))
        if not self._is_cut_short and result.to_dict() != self.result.to_dict():
            # The policy skipped ahead to another result, so that is the run to explain.
            case, _, unasked = self._run(FollowedCase(self._in_hand, model.prior))
        if self._is_cut_short and isinstance(self.result, Decision):
            case.cut_short(self.result.proba)
        steps = []
        for known, proba, step in case.trail:
            values = {model.names[j]: self._as_written(j, code) for j, code in known.items()}
            risk = dict(zip(model.class_names, proba.tolist(), strict=True))
            steps.append(attrs.evolve(step, known=values, risk=risk))
        notes = notes_on(model.goal, steps, [model.names[j] for j in unasked])
        notes += self._order_notes()
        notes += self._rule_notes()
        return Explanation(steps, self.result, [*notes, *self.warnings.on_far_values()])

    def _has_asked_reference(self) -> bool:
        """Ask the reference's object, if there is one and the case needs only its answer."""
        model, reference = self._model, self._model.reference
        if reference is None or reference.model is None or not isinstance(self.result, Need):
            return False
        if self.result.features != [reference.name]:
            return False
        (answer,) = reference.answers(one_case(self._cells), model.coders, model.tariff, 1)
        code = {reference.feature: model.coders[reference.feature].encode_one(answer)}
        self._in_hand = attrs.evolve(self._in_hand, bought={**self._in_hand.bought, **code})
        if self._in_hand.ordered is not None:
            ordered = self._in_hand.ordered.and_also(model.tariff.alone[reference.feature])
            self._in_hand = attrs.evolve(self._in_hand, ordered=ordered)
        self.values |= code
        return True

    def _order_notes(self) -> list[str]:
        """Name the items that are billed, though none of their results is in."""
        if self._in_hand.ordered is None:
            return []
        items = self._in_hand.ordered.items
        names = [
            item.name for item in items if self._in_hand.bought.keys().isdisjoint(item.features)
        ]
        return [f"The bill includes {listing(names)}, ordered but with no result."] if names else []

    def _rule_notes(self) -> list[str]:
        """Name the rules that bar something, and the forced features that cannot be had."""
        (kind,), in_hand, names = self._terms.kinds, self._in_hand, self._model.names
        notes = rule_sentences(self._model.tariff, kind, "never")
        if against := [names[j] for j in in_hand.bought if j in in_hand.tariff.barred]:
            notes.append(f"{listing(against)} was bought against that rule.")
        within_reach = in_hand.tariff.cover.obtainable(self.values.keys(), in_hand.down)
        forced = self._model.tariff.for_kind(kind).forced
        if lacking := [names[j] for j in sorted(forced - within_reach)]:
            notes.append(f"The rule 'always' forces {listing(lacking)}, but it cannot be had.")
        return notes

    def _run(self, case: C) -> tuple[C, Need | Decision, list[int]]:
        """Return the case as it ends, its result, and the bought features that were not asked."""
        amounts, need = self._advance(case)
        unasked = case.unasked()
        if unasked or not case.is_billed_as_ordered():
            case = case.with_all_known()
            amounts, need = self._advance(case)
        decision = self._decision(case, amounts)
        if need is None:
            return case, decision, unasked
        if not decision.referred:
            decision = attrs.evolve(decision, reason="unavailable")
        features = [self._model.names[j] for j in need.lacking]
        items = list(dict.fromkeys(item.name for item in need.lacking.values()))
        if self._in_hand.ordered is not None:
            items = [name for name in items if name not in case.items]
        tariff, (units, _, time) = self._model.tariff, need.usage
        price, wait = units / tariff.scale, time / tariff.time_scale
        return (
            case,
            Need(features, price, decision, items, wait, self.before_audit is not None),
            unasked,
        )

    def _at_deadline(self, case: OneCase) -> Decision:
        amounts, _ = self._advance(case)
        decision = self._decision(case, amounts)
        return decision if decision.referred else attrs.evolve(decision, reason="deadline")

    def _advance(self, case: OneCase, *, may_audit: bool = True) -> tuple[Floats, Lacking | None]:
        """Run the policy. Return the case's error-cost amounts, and what it lacks to go on."""
        model, columns = self._model, self._model.cost_columns
        amounts = np.full((1, len(columns)), model.tariff.full_price)
        try:
            if columns:
                # Such a column may be a free feature, and is then asked for as any other is.
                features = [model.positions[name] for name in columns if name in model.positions]
                case.buy(case.rows, features)
                amounts = read_amounts(self._table(columns), columns, model.schema)
            run_policy(model, case, amounts, self._terms)
            if self._is_audited and may_audit:
                self._audit(case, amounts)
        except Lacking as need:
            return amounts, need
        return amounts, None

    def _audit(self, case: OneCase, amounts: Floats) -> None:
        if self.before_audit is None:
            decision = self._decision(case, amounts)
            self.before_audit = attrs.evolve(decision, proba=decision.proba.copy())
            self.rounds_before_audit = case.billed.copy()
            self.by_audit = [self._model.names[j] for j in case.unasked()]
        run_audit(self._model, case, case.rows, amounts, self._terms)

    def _table(self, columns: list[str]) -> Table:
        """Return the case's values of some columns, as a table of one row."""
        own = {name: np.array([self._cells[name]], object) for name in self._cells.keys() & columns}
        return Table(own, 1, origin="on_file", index=np.array(["in hand"]))

    def _decision(self, case: OneCase, amounts: Floats) -> Decision:
        model = self._model
        label = settle(model, case, amounts)[0]
        proba = case.proba[0]
        return Decision(
            label=model.classes.item(label),
            confidence=float(proba[label]),
            proba=proba,
            cost=case.used[0] / model.tariff.scale,
            wait=case.used[2] / model.tariff.time_scale,
            reason=REASONS[case.reason[0]],
            out_of_range=self._out_of_range,
        )

    def _as_written(self, feature: int, code: float) -> object:
        categories = self._model.columns[feature].categories
        if categories is None:
            return None if math.isnan(code) else code
        return categories[int(code)] if code >= 0 else None


def _encoded(coders: dict[int, Coder], cells: dict[int, object]) -> dict[int, float]:
    codes, errors = {}, []
    for j, cell in cells.items():
        try:
            codes[j] = coders[j].encode_one(cell)
        except UnreadableError as error:
            errors.append(error)
    Refusals(*errors).raise_if_any()
    return codes


def _in_hand(
    model: FittedModel, codes: dict[int, float], paid: list[int], unavailable: Iterable[str]
) -> InHand:
    bought = {j: codes[j] for j in paid}
    on_file = {j: code for j, code in codes.items() if j not in bought and not math.isnan(code)}
    tariff, down = outage(model.tariff, unavailable)
    for j in down.intersection(bought):
        raise DataError(
            f"{model.names[j]!r} is given both as bought and as unavailable. A value that was "
            "paid for and came back blank is bought, as None."
        )
    blank = [j for j, code in bought.items() if math.isnan(code) and not model.may_be_empty[j]]
    return InHand(tariff, bought, on_file, down.difference(on_file), frozenset(blank))


def _on_own_terms(in_hand: InHand, terms: CaseTerms) -> InHand:
    """Put a case under its own rules and prices, and refuse one that they put over a limit."""
    (kind,) = terms.kinds
    tariff, unbarred = in_hand.tariff.for_kind(kind), None
    if not tariff.barred.isdisjoint(in_hand.bought):
        unbarred = in_hand.tariff.at_prices(terms.exact[0])
    if tariff.terms.usual:
        tariff = tariff.at_prices(terms.exact[0])
    on_file, forced = frozenset(in_hand.on_file), tuple(sorted(tariff.forced))
    down = in_hand.down | tariff.barred - on_file
    if forced and not tariff.fits(UNUSED, tariff.quote_one(frozenset(), forced, on_file, down)):
        raise forced_over_limit([list(tariff.prices)[j] for j in forced], "This case")
    return attrs.evolve(in_hand, tariff=tariff, down=down, unbarred=unbarred)


def _named(model: FittedModel, given: Any, what: str) -> dict[str, object]:
    """Return a caller's values under the model's spelling of their names."""
    if given is None:
        return {}
    if not hasattr(given, "items"):
        raise DataError(f"{what} must be a dict of features and values, not {given!r}.")
    cells = {column_name(name): cell for name, cell in given.items()}
    names = match_names(cells, [*model.names, *model.given_columns, *model.on_file_columns])
    if len(set(names)) < len(names):
        twins = [own for own, name in zip(cells, names, strict=True) if names.count(name) > 1]
        raise DataError(f"In {what}, {listing(twins)} name the same feature. Give only one.")
    return dict(zip(names, cells.values(), strict=True))
