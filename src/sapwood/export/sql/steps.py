"""Any model as a query of several steps: encode the columns, derive more, score, and decide."""

from collections.abc import Iterable, Mapping, Sequence

from ...boosting.derived import SUM
from ...data import Feature
from ...description import Description
from ...tree.rules import Term
from ..conditions import Condition
from .conditions import Syntax
from .dialects import Standard, double

MAX_COLUMNS = 1000  # of a step. MySQL's temporary tables hold 1,017 and PostgreSQL's rows 1,664
_SOURCE = "source"  # the table's alias. With it, an absent column is an error in every dialect

Columns = Mapping[str, str]  # an expression for each name


class StepSyntax(Syntax):
    """Conditions on the columns of earlier steps, which gain each column when it is first used.

    `encoded` has the table's columns, with numbers as doubles and levels as codes. `derived` has
    those that the model works out from them.
    """

    def __init__(self, model: Description, names: Sequence[str], dialect: str, kept: int) -> None:
        self._own, self._model = len(names), model
        more = [Feature("")] * (model.trees[0].n_features - self._own)
        super().__init__([*model.schema.features, *more], names, dialect)
        self.encoded: dict[str, str] = {}
        self.derived: dict[str, str] = {}
        self._room = MAX_COLUMNS - kept - self._own

    def _column(self, feature: int) -> str:
        return f"{_SOURCE}.{super()._column(feature)}"

    def _value(self, feature: int) -> str:
        name = f"x{feature}"
        if name in self.encoded or name in self.derived:
            return name
        if feature >= self._own:
            if len(self.derived) >= self._room:
                return self._derive(feature)
            self.derived[name] = self._derive(feature)
        elif self.features[feature].levels:
            self.encoded[name] = self._level_tests(feature).code()
        else:
            self.encoded[name] = super()._value(feature)
        return name

    def _derive(self, feature: int) -> str:
        assert self._model.derived is not None
        column = self._model.derived.column(feature - self._own)
        if column.feature == SUM:
            terms = column.terms.tolist()
            return self._sum(Term(int(index), weight, fill) for index, weight, fill in terms)
        missing, *numbers = column.numbers.tolist()
        whens = (
            f"WHEN {code} THEN {double(number)} "
            for code, number in enumerate(numbers, 1)
            if number != missing
        )
        if not (listed := "".join(whens)):
            return self.dialect.as_double(double(missing))
        case = f"CASE {self._value(column.feature)} {listed}ELSE {double(missing)} END"
        return self.dialect.as_double(case)

    def _threshold(self, subject: str, cut: float) -> str:
        return self.dialect.threshold(subject, cut)

    def _among(self, condition: Condition, codes: Iterable[int]) -> str:
        column, listed = self._value(condition.feature), sorted(codes)
        if not listed:
            return "FALSE"
        return self.dialect.among(column, [code + 1 for code in listed])


def query(
    syntax: StepSyntax, table: Sequence[str], keep: Sequence[str], scores: Columns, outputs: Columns
) -> str:
    """`table` has the parts of a qualified name. `outputs` read `scores`, and those `syntax`."""
    dialect = syntax.dialect
    kept = {f"k{place}": dialect.name(name) for place, name in enumerate(keep)}
    first = {alias: f"{_SOURCE}.{name}" for alias, name in kept.items()} | syntax.encoded
    steps = {"encoded": _listed([], first)}
    steps |= {f"limited_{count + 1}": "*" for count in range(dialect.extra_fences)}
    if syntax.derived:
        steps["derived"] = _listed(["*"], syntax.derived)
    steps["scores"] = _listed(kept, scores)
    # A step would hide a table of the same name.
    prefix = "_" if table[-1].lower() in steps else ""
    source, parts = f"{'.'.join(map(dialect.name, table))} AS {_SOURCE}", []
    for name, columns in steps.items():
        parts.append(f"{prefix}{name} AS ({_select(columns, source, dialect)})")
        source = prefix + name
    last = [f"{alias} AS {name}" for alias, name in kept.items()]
    named = {dialect.name(name): expression for name, expression in outputs.items()}
    return "WITH " + ",\n".join(parts) + f"\nSELECT{_listed(last, named)}FROM {source}"


def _listed(first: Iterable[str], columns: Columns) -> str:
    """A model without a split needs no column, but a SELECT does."""
    listed = [*first, *(f"{expression} AS {name}" for name, expression in columns.items())]
    return "\n" + ",\n".join(listed or ["0 AS unused"]) + "\n"


def _select(columns: str, source: str, dialect: Standard) -> str:
    spaced = " * " if columns == "*" else columns
    return f"SELECT{spaced}FROM {source} {dialect.fence}".rstrip()
