"""A tree as SQL, for a record system that runs no Python."""

from collections.abc import Iterable

import attrs

from costfa._base.libraries import missing_extra
from costfa._data.schema import Schema
from costfa._estimators.classifier import CostAwareClassifier
from costfa._estimators.summary import rulebook
from costfa.errors import SettingError

DEFAULT_DIALECT = "postgres"


def to_sql(
    model: CostAwareClassifier, dialect: str = DEFAULT_DIALECT, *, missing: Iterable[object] = ()
) -> str:
    """Return a query that decides each row of a table named ``cases``, as ``decide`` would.

    It needs the extra ``costfa[sql]``.

    Parameters
    ----------
    model : CostAwareClassifier
        Fitted with ``method="tree"``.
    dialect : str
        One of sqlglot's, such as "postgres", "tsql", "spark", "duckdb" or "sqlite".
    missing : list, optional
        Codes for a result that came back empty, besides the schema's. NULL is no value yet.

    Returns
    -------
    str
        A SELECT of the table's columns, ``label``, ``price`` and ``next_order``; and of
        ``referred``, under a ``refer_cost``.

    Raises
    ------
    SettingError
        If the model is no tree, or has something that the SQL cannot express.
    """
    trained = model._fitted()
    book = rulebook(trained)
    if book is None or book.kind != "tree" or trained.has_kinds or trained.cost_columns:
        raise SettingError(
            f"Only a tree can be written as SQL, and this model's method is "
            f"{trained.policy.name!r}. Fit with --method tree. To imitate this model, give its "
            "answers as the tree's --reference."
        )
    try:
        from costfa._report.sql_query import query
    except ImportError as error:
        raise missing_extra("Writing SQL", "sql", error) from error
    codes = dict(trained.schema.missing)
    added = Schema.parse({"missing": missing}).missing
    for column, own in added.items():
        codes[column] = (*codes.get(column, ()), *own)
    return query(trained.reading(attrs.evolve(trained.schema, missing=codes)), dialect)
