"""Any model as SQL: one expression, or a query over a table."""

from collections.abc import Collection
from typing import Any, Literal

from ... import checks
from ...description import Description, FittedModel, describe
from ...docstrings import compose
from ...messages import message
from ..shared_docs import SHOWING
from ..wording import names_for
from .cases import CaseWriter
from .conditions import Syntax
from .outputs import Outputs, StepOutputs
from .steps import StepSyntax, query

MAX_EXPRESSION = 5_000_000
MAX_QUERY = 60_000_000  # MySQL takes a statement of 64 MiB


@compose(SHOWING)
def export_sql(
    model: FittedModel,
    dialect: str = "standard",
    *,
    table: str | None = None,
    schema: str | None = None,
    keep: str | Collection[str] = (),
    probability_of: Any = None,
    feature_names: Any = None,
    max_length: int | Literal["auto"] | None = "auto",
) -> str:
    """Write SQL that gives what `predict` gives: an expression, or with `table` a whole query.

    The expression is for `SELECT <it> FROM rows`. The query reads each column once, in steps, and
    so suits forests and boosting. NULL, unseen levels and surrogates are treated as `predict`
    treats them. Neither parses text: the table's numbers and dates must be of those types.

    Parameters
    ----------
    {model}
    dialect : {"standard", "sqlite", "duckdb", "postgres", "mysql"}, default="standard"
        The database. "mysql" is for MariaDB too. "standard" runs on SQLite, DuckDB and PostgreSQL,
        and MySQL refuses it. On SQLite prefer "sqlite", with which an absent column is an error.
    table : str or None, default=None
        The table or view to score. The query's columns are those in `keep`, `prediction` and, for
        each class, `p_<class>`. The name is quoted whole, with any dots.
    schema : str or None, default=None
        The schema that holds `table`; in MySQL and SQLite, the database.
    keep : str or sequence of str, default=()
        Columns of `table` that the query passes through, such as an id.
    probability_of : class label or None, default=None
        A class. The expression gives its probability in place of the predicted class, and the
        query leaves out the other classes' probabilities.
    feature_names : sequence of str or None, default=None
        Each feature's column in the database, in the model's order, if the names differ.
    max_length : int, "auto" or None, default="auto"
        A model whose trees need more characters than this is refused. "auto" is 5,000,000 for an
        expression and 60,000,000 for a query. None sets no limit.

    Returns
    -------
    str
        The expression or the query, with names and levels quoted.

    Raises
    ------
    ValueError
        If the model needs more than `max_length` characters, the scores of more than 500 classes,
        or in the dialects that SQLite runs, more than 10 nested CASEs.

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> tree = sapwood.DecisionTreeClassifier(max_depth=1).fit(data, "species")
    >>> species = sapwood.export_sql(tree, "sqlite")
    >>> import sqlite3
    >>> database = sqlite3.connect(":memory:")
    >>> birds = "SELECT 181 AS flipper_length_mm UNION ALL SELECT 220"
    >>> database.execute(f"SELECT {species} FROM ({birds})").fetchall()
    [('Adelie',), ('Gentoo',)]
    >>> _ = database.execute(f"CREATE TABLE birds AS {birds}")
    >>> query = sapwood.export_sql(tree, "sqlite", table="birds", keep="flipper_length_mm")
    >>> [row[:2] for row in database.execute(query)]
    [(181, 'Adelie'), (220, 'Gentoo')]
    >>> database.close()
    """
    description = describe(model)
    names = names_for("feature_names", feature_names, description.schema.names)
    code = None if probability_of is None else _code_of(description, probability_of)
    if isinstance(max_length, str) and max_length == "auto":
        max_length = MAX_EXPRESSION if table is None else MAX_QUERY
    most = None if max_length is None else checks.integer("max_length", max_length, 1)
    kept = [keep] if isinstance(keep, str) else keep
    if not isinstance(kept, Collection) or not all(isinstance(one, str) and one for one in kept):
        raise checks.refuse("keep", keep, "a column's name or a list of them")
    if table is not None:
        parts = {"table": table} if schema is None else {"schema": schema, "table": table}
        for parameter, part in parts.items():
            if not isinstance(part, str) or not part:
                raise checks.refuse(parameter, part, "a name")
        syntax = StepSyntax(description, names, dialect, len(kept))
        outputs = StepOutputs(description, CaseWriter(description.trees, syntax, most))
        columns = _columns(outputs, code, list(kept))
        return query(syntax, list(parts.values()), list(kept), outputs.scores, columns)
    if len(kept) or schema is not None:
        raise ValueError(message("{keep} and {schema} are for a query, so give {table} too."))
    return _expression(description, Syntax(description.schema.features, names, dialect), code, most)


def _code_of(model: Description, label: Any) -> int:
    labels = [] if model.classes is None else model.classes.tolist()
    if label not in labels:
        wanted = f"one of the classes {labels[:20]}" if labels else "None for a regressor"
        raise checks.refuse("probability_of", label, wanted)
    return labels.index(label)


def _columns(outputs: Outputs, code: int | None, kept: list[str]) -> dict[str, str]:
    """What a query gives beside the kept columns."""
    columns = {"prediction": outputs.prediction()}
    for one in range(len(outputs.labels)) if code is None else [code]:
        columns[f"p_{outputs.labels[one]}"] = outputs.probability(one)
    taken = {name.lower() for name in columns}
    for name in kept:
        if name.lower() in taken:
            text = "With {keep}, the query would have two columns named {!r}."
            raise ValueError(message(text, name))
        taken.add(name.lower())
    return columns


def _expression(model: Description, syntax: Syntax, code: int | None, most: int | None) -> str:
    remedy = message("Give {table} to get a query of several steps, which holds far more. ")
    outputs = Outputs(model, CaseWriter(model.trees, syntax, most, remedy))
    expression = outputs.prediction() if code is None else outputs.probability(code)
    return _guarded(expression, syntax.dialect.guard)


def _guarded(expression: str, guard: str) -> str:
    """With `guard` as the first WHEN, which comes before any of the user's text."""
    if not guard:
        return expression
    before, case, rest = expression.partition("CASE")
    if case and "'" not in before:
        return f"{before}CASE\n  {guard}{rest}"
    return f"CASE {guard} ELSE {expression} END"
