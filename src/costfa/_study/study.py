"""A study: a folder in which real purchases are ordered and recorded over days."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

from costfa._base.atomic import expanded
from costfa._base.messages import nearest, warn
from costfa._base.validation import amount
from costfa._data.schema import Schema
from costfa._io import Layout
from costfa._io.csv_output import csv_bytes
from costfa._study.case_store import CaseStore
from costfa._study.changes import Receipt, StudyEditor
from costfa._study.decisions_file import publish
from costfa._study.inputs import DECISIONS, GIVEN_MODEL, UNMET_MODEL, Inputs, check_files
from costfa._study.ledger import Ledger, transaction
from costfa._study.reports import TABLES, Status, is_done, rolling_status, status_of
from costfa._study.results import ResultRows, read_results
from costfa._study.rolling import RollingEditor
from costfa._study.study_state import OrderedValue, StudyState, exact
from costfa.errors import BudgetError, CostfaError, SettingError

if TYPE_CHECKING:
    from costfa._estimators.classifier import CostAwareClassifier


class OrderLine(NamedTuple):
    """One value to buy."""

    id: Any
    feature: str
    price: Decimal


class Study:
    """Orders values, takes their results, and ends with a model or with decisions.

    All of it is in its folder, so any number of objects and commands may work on one study, at
    once or days apart. Each change is made whole or not at all.

    Parameters
    ----------
    folder : str or path
        Made by :meth:`create` or by ``costfa study init``.

    Attributes
    ----------
    folder : Path
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = expanded(folder)
        if not self.folder.exists() and Path(folder).exists():
            self.folder = Path(folder).absolute()  # it really is in a folder named "~"
        self._home = self.folder.absolute()
        with transaction(self.folder, "read") as ledger:
            self._files = ledger.files
        self._inputs = Inputs.read(self.folder, self._files)
        self._given_model: CostAwareClassifier | None = None

    def __repr__(self) -> str:
        return f"Study({str(self.folder)!r})"

    @classmethod
    def create(
        cls,
        folder: str | os.PathLike[str],
        X: Any,
        y: Any = None,
        *,
        ids: Any = None,
        model: Any = None,
        rolling: bool = False,
        groups: Any = None,
        **settings: Any,
    ) -> Self:
        """Start a study, which keeps its own copy of all that it is given. Nothing is ordered yet.

        Parameters
        ----------
        folder : str or path
        X : frame or array
            What is on file. Its blanks, and the priced columns that it lacks, can be bought.
        y : array, optional
            The labels, for a study that trains a model without a ``reference``.
        ids : array, optional
            Unique ids for the orders. The default is the pandas index, or else row positions.
        model : CostAwareClassifier or path, optional
            A trained model, for a study that decides the cases in X.
        rolling : bool
            With a model: each case moves on as soon as its own results are told, and :meth:`add`
            takes more cases at any time. X may then have no rows.
        groups : array or str, optional
            With y: as for :meth:`CostAwareClassifier.fit`.
        **settings
            :class:`CostAwareClassifier`'s parameters. ``train_budget`` is required, and
            ``method`` is ``"frugal"`` by default. With a model, only ``schema`` can be given.

        Returns
        -------
        Study
        """
        from costfa._study.creation import ROLLING_NEEDS_A_MODEL, create_to_decide, create_to_train

        if rolling not in (True, False):
            raise SettingError(f"rolling is {rolling!r}. Give True or False.")
        if rolling and model is None:
            raise SettingError(ROLLING_NEEDS_A_MODEL)
        if (y is None and settings.get("reference") is None) == (model is None):
            raise SettingError("Give either y, to train a model, or model, to decide new cases.")
        if model is None:
            create_to_train(expanded(folder), X, y, ids, settings, "id", "label", groups)
        else:
            settings["groups"] = groups  # refused by name, as other settings of training are
            create_to_decide(expanded(folder), X, ids, model, settings, "id", rolling=bool(rolling))
        return cls(folder)

    def add(self, X: Any, *, ids: Any = None, schema: Any = None) -> int:
        """Take more cases into a rolling study, as ``costfa study add`` does: all or none.

        A case that the study already has is ignored, unless its values differ.

        ``decisions.csv`` follows the ledger. If it is lost, it is written again. If it was edited,
        the edited file is first kept as ``decisions.1.csv``.

        Parameters
        ----------
        X : frame or array
            What is on file, as for :meth:`create`.
        ids : array, optional
            The default is the pandas index.
        schema : dict, optional
            How to read text, as for :meth:`tell`.

        Returns
        -------
        int
            How many cases were new.
        """
        from costfa._study.creation import cases_to_add

        self._check_rolling()
        with self._editing() as editor:
            assert isinstance(editor, RollingEditor)
            editor.declare(Schema.parse(schema))
            return editor.add(cases_to_add(self._inputs, self._model(), editor.book.schema, X, ids))

    def ask(self) -> list[OrderLine]:
        """Return the values to buy, as ``costfa study order`` does.

        While any of an order is pending, that is what comes back. Otherwise the next order is
        made and stored. A rolling study orders for each case that has nothing pending, and returns
        that with all that is still pending.

        Returns
        -------
        list of named tuples
            Each has ``id``, ``feature`` and ``price``. An empty list means that the study is done,
            and has written the model or the decisions that :meth:`status` names.
        """
        return [OrderLine(case, name, value.price) for case, name, value in self._order()]

    def tell(
        self,
        results: Any,
        *,
        schema: Any = None,
        blanks: Literal["empty", "pending"] | None = None,
        late: bool = False,
        delimiter: str | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
        sheet: str | int | None = None,
        header_line: int | None = None,
    ) -> Receipt:
        """Take some results, as ``costfa study ingest`` does: all or none, and each only once.

        Parameters
        ----------
        results : path, frame, or iterable of (id, feature, value)
            A table has the columns ``id``, ``feature`` and ``value``, or one row a case.
        schema : dict, optional
            ``read_as``, ``missing``, ``categorical`` and ``numeric`` say how to read results, and
            are remembered. ``ignore`` lists columns of this table to ignore.
        blanks : {"empty", "pending"}, optional
            What a blank means. By default it is an empty result, paid for; but in a table of one
            row a case it leaves the value pending.
        late : bool
            Whether to take, and pay for, results that were cancelled.
        delimiter, decimal, encoding, sheet, header_line : optional
            How a file is written, as for :func:`read_table`.

        Returns
        -------
        record
            The counts ``delivered``, ``empty``, ``repeated`` and ``pending``.

        Notes
        -----
        Ids are text, so ``00012`` is not ``12``. An order puts an apostrophe before an id that a
        spreadsheet would run as a formula, and it is accepted with or without that.

        Rules for reading text go into the model. The ledger keeps the text, so a rule can be
        replaced, unless that would change a value on file.

        A feature's type comes from ``schema``, the model or the values on file. Otherwise it is
        numeric once a number arrives. It becomes categorical, with a warning, if its first file has
        at least five results, all of them words or bands and none a usual failure code. Anything
        else must be declared.
        """
        if blanks not in (None, "empty", "pending"):
            raise SettingError(f"blanks is {blanks!r}. Give 'empty' or 'pending'.")
        more = Schema.parse(schema)
        layout = Layout(delimiter, decimal, encoding, sheet, header_line)
        rows = read_results(results, self._inputs, layout=layout, ignore=more.ignore)
        with self._editing(rows) as editor:
            editor.declare(more)
            return editor.receive(rows, blanks, late)

    def correct(
        self,
        results: Any,
        *,
        reason: str | None = None,
        schema: Any = None,
        delimiter: str | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
        sheet: str | int | None = None,
        header_line: int | None = None,
    ) -> int:
        """Replace results that were wrong. The ledger keeps both, and a done study can go on.

        Parameters
        ----------
        results, schema
            As for :meth:`tell`.
        reason : str, optional
            Why, for the ledger.
        delimiter, decimal, encoding, sheet, header_line : optional
            How a file is written, as for :func:`read_table`.

        Returns
        -------
        int
            How many results changed.
        """
        more = Schema.parse(schema)
        layout = Layout(delimiter, decimal, encoding, sheet, header_line)
        rows = read_results(results, self._inputs, layout=layout, ignore=more.ignore)
        with self._editing(rows) as editor:
            editor.declare(more)
            return editor.correct(rows, reason)

    def cancel(
        self,
        values: Any,
        *,
        reason: str | None = None,
        delimiter: str | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
        sheet: str | int | None = None,
        header_line: int | None = None,
    ) -> int:
        """Give up on pending values. They cost nothing, and are not ordered again.

        A panel's price or a group's fee moves to the case's next value, and is freed only when none
        is left. A new case that needs the value is decided without it, as ``unavailable``.

        Parameters
        ----------
        values : path, frame, or iterable of (id, feature)
            A table has the columns ``id`` and ``feature``. Lines from :meth:`ask` will do too.
        reason : str, optional
            Why, for the ledger.
        delimiter, decimal, encoding, sheet, header_line : optional
            How a file is written, as for :func:`read_table`.

        Returns
        -------
        int
            How many were still pending.
        """
        layout = Layout(delimiter, decimal, encoding, sheet, header_line)
        rows = read_results(values, self._inputs, layout=layout, valued=False)
        with self._editing(rows) as editor:
            return editor.cancel(rows, reason)

    def set_budget(self, train_budget: float | Decimal) -> None:
        """Change the limit on the whole bill. A study that was done is ready to go on.

        Parameters
        ----------
        train_budget : float or Decimal
            The new total, at least what is spent and committed; ``math.inf`` for no limit.
        """
        if not self._inputs.trains:
            raise SettingError(
                "This study decides new cases, so it has no training budget. What a case may "
                "cost is set by its model's goal and max_cost."
            )
        given = float(train_budget) if isinstance(train_budget, Decimal) else train_budget
        budget = Decimal(str(amount(given, "train_budget")))
        with self._editing() as editor:
            if budget < (owed := editor.book.owed):
                raise BudgetError(
                    f"{exact(owed)} is already spent or committed, so the budget cannot be "
                    f"{exact(budget)}. Give the new total, not the increase."
                )
            if budget != editor.book.budget:
                editor.enter("budget", {"budget": str(budget)})

    def status(self) -> Status:
        """Say where the study stands.

        ``costfa study status --json`` has the same keys, and ``next``. A model that misses its goal
        never replaces one that met it, and is then written as ``model.unmet.costfa``.

        Returns
        -------
        record
            ``state`` is ``"ready"``, ``"waiting"`` or ``"done"``. ``spent``, ``committed``,
            ``budget`` and ``remaining`` are decimals, the last two None if there is no limit.
            ``orders``, ``pending``, ``pending_by_feature``, ``delivered``, ``empty`` and
            ``cancelled`` are counts. ``result`` is the path of what a done study has written, and
            ``warnings`` lists what the method warned of when it last ran. ``goal_met`` says whether
            a done study's model meets the goal that was given, and is None if there is none.
        """
        with self._ledger("read") as ledger:
            if self._inputs.rolling:
                return rolling_status(self._place / DECISIONS, CaseStore.open(ledger))
            return status_of(self._place, self._inputs, StudyState(ledger.events))

    def export(self, table: Literal["values", "ledger", "cases"] = "values") -> str:
        """Write one of the study's tables.

        - ``values`` has ``id,feature,value,as_written,state,price,order,item``.
        - ``ledger`` has ``event,time,action,change,id,feature,value,amount,note``. Its amounts add
          up to what is spent and committed.
        - ``cases`` has what is on file, what was bought and the label, with the columns of rules,
          prices and groups. It can start another study. Groups that were given as an array are
          numbered in a column ``group``.

        Parameters
        ----------
        table : {"values", "ledger", "cases"}
            Each ordered value, all that happened, or one row a case.

        Returns
        -------
        str
            CSV text.
        """
        if table not in TABLES:
            raise SettingError(f"A study has no table {table!r}. {nearest(table, TABLES)}")
        with self._ledger("read") as ledger:
            if isinstance(editor := self._editor(ledger), RollingEditor):
                editor.load_all()
            events = ledger.events
        return csv_bytes(TABLES[table](editor.inputs, events)).decode()

    @property
    def _place(self) -> Path:
        """The folder as it was given, unless the working directory has changed since."""
        return self.folder if self.folder.absolute() == self._home else self._home

    @contextmanager
    def _ledger(self, mode: Literal["read", "write"]) -> Iterator[Ledger]:
        with transaction(self._place, mode) as ledger:
            if ledger.files != self._files:
                raise SettingError(f"{self.folder} now holds another study. Open it again.")
            yield ledger

    def _editor(self, ledger: Ledger) -> StudyEditor:
        if self._inputs.rolling:
            return RollingEditor(ledger, self._inputs, CaseStore.open(ledger))
        return StudyEditor(ledger, self._inputs, StudyState(ledger.events))

    @contextmanager
    def _transaction(self) -> Iterator[StudyEditor]:
        with self._ledger("write") as ledger:
            yield (editor := self._editor(ledger))
            if isinstance(editor, RollingEditor):
                editor.save()
        for note in editor.notes:
            warn(note)

    @contextmanager
    def _editing(self, about: ResultRows | None = None) -> Iterator[StudyEditor]:
        """Make a change. A rolling study then decides the cases for which it was the last."""
        with self._transaction() as editor:
            if isinstance(editor, RollingEditor) and about is not None:
                editor.load_named(row.id for row in about.rows)
            yield editor
        if isinstance(editor, RollingEditor):
            # The change is already committed, so that no fault of the model can lose a result.
            ready = [c.id for c in editor.cases.values() if c.values and c.state == "ready"]
            try:
                if ready:
                    self._roll(ready)
            except (CostfaError, OSError) as error:
                warn(
                    f"This was recorded, but {DECISIONS} is not up to date: {error} "
                    "The next `costfa study order` (or ask) tries again."
                )

    def _order(self) -> list[tuple[int | str, str, OrderedValue]]:
        """Do as :meth:`ask`, and return each pending value with its case and its feature."""
        if self._inputs.rolling:
            cases = self._roll(None).cases.values()
            pending = [
                (int(case.id) if case.whole_id else case.id, name, value)
                for case in cases
                for name, value in case.values.items()
                if value.state == "pending"
            ]
            return sorted(pending, key=lambda line: line[2].order)
        with self._transaction() as editor:
            book = editor.book
            if not book.having("pending") and not is_done(self._place, self._inputs, book):
                self._advance(editor)
        given = int if self._inputs.whole_ids else str
        return [(given(case), name, v) for (case, name), v in book.having("pending").items()]

    def _advance(self, editor: StudyEditor) -> None:
        """Store the next order, or else write the result."""
        from costfa._study.replay import replay, write_result

        inputs, book = self._inputs, editor.book
        check_files(self._place, self._files)
        outcome = replay(None if inputs.trains else self._model(), inputs, book)
        editor.notes += [message for message in outcome.warnings if message not in book.shown]
        if outcome.result is None:
            editor.order(outcome.orders, outcome.warnings)
            return
        name = inputs.result
        if outcome.goal_met is False and book.ever_met:  # The earlier model may be in service.
            name = UNMET_MODEL
        result = write_result(outcome.result, self._place / name)
        detail = {"result": result, "name": name, "goal_met": outcome.goal_met}
        editor.enter("finish", {"warnings": outcome.warnings, **detail})

    def _roll(self, ids: list[str] | None) -> RollingEditor:
        """Decide those of some cases that need no more. With None, take all, and order too."""
        with self._transaction() as editor:
            assert isinstance(editor, RollingEditor)
            editor.load(editor.store.unfinished() if ids is None else editor.store.named(ids))
            editor.advance(self._model, ordering=ids is None)
        with self._ledger("write") as ledger:
            publish(self._place / DECISIONS, CaseStore.open(ledger))
        return editor

    def _model(self) -> "CostAwareClassifier":
        from costfa._storage.loading import load

        if self._given_model is None:
            check_files(self._place, self._files)
            self._given_model = load(self._place / GIVEN_MODEL)
        return self._given_model

    def _check_rolling(self) -> None:
        if not self._inputs.rolling:
            raise SettingError(
                "Only a rolling study takes more cases. Start another study for these, from a "
                "model and with rolling=True (--rolling)."
            )

    def _schema(self) -> Schema:
        """Return what has been declared so far."""
        with self._ledger("read") as ledger:
            return self._editor(ledger).book.schema
