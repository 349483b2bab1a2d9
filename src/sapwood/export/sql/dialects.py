"""How each SQL engine spells names and values, and reads a column as `predict` would."""

import datetime as dt
import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from ..wording import quoted

_GROUP = 100  # terms added without brackets, since engines refuse expressions over 1,000 deep
_ALL_ROWS = 10**18


def double(number: float) -> str:
    """A literal that engines read as this very double.

    Without an exponent it would be a DECIMAL. SQLite rounds twice when it reads a number, so
    a decimal that lies almost halfway between two doubles is given more digits.
    """
    if not math.isfinite(number):
        raise ValueError(f"The model holds the number {number}, which SQL cannot write.")
    text = repr(number)
    if abs(float(Decimal(text) - Decimal(number))) > 0.47 * math.ulp(number):
        text = f"{number:.18g}"
    return text if "e" in text else text.removesuffix(".0") + "e0"


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise ValueError(f"{text!r} holds a NUL character, which SQL cannot write.")
    return quoted(text, mark)


def _listed(column: str, codes: Sequence[int]) -> str:
    return f"{column} IN ({', '.join(map(str, codes))})"


class Standard:
    """What SQLite, DuckDB and PostgreSQL all read alike."""

    # MySQL would take names for strings and backslashes for escapes. It cannot parse this clause,
    # which changes nothing elsewhere, and its error quotes the comment.
    guard = "WHEN CAST(0 AS SMALLINT /* for MySQL, use the mysql dialect */) = 1 THEN NULL"
    name_mark = '"'
    has_lateral_subqueries = True  # a subquery's FROM can see the outer row
    max_nesting: int | None = 10  # of CASEs; SQLite's parser has a stack of 100 entries
    # Ends a step of a query. Without it the planner merges steps, and works a column out again
    # wherever it is used.
    fence = f"LIMIT (SELECT {_ALL_ROWS}) OFFSET 0"
    # PostgreSQL compiles a query that it expects to be costly, which takes it minutes and gigabytes
    # for a large model. It expects a tenth of the rows and the cost after each limit of unknown
    # size, so this many more of them keep the query under jit_above_cost.
    extra_fences = 8

    def name(self, name: str) -> str:
        return _quoted(name, self.name_mark)

    def string(self, text: str) -> str:
        return _quoted(text, "'")

    def literal(self, value: Any) -> str:
        """A level or a class."""
        if isinstance(value, bool):
            return "TRUE" if value else "FALSE"
        if isinstance(value, float):
            return double(value)
        return str(value) if isinstance(value, int) else self.string(str(value))

    def as_double(self, value: str) -> str:
        """PostgreSQL takes 1.5e0 for NUMERIC, and would work in decimal with a NUMERIC column."""
        return f"CAST({value} AS DOUBLE PRECISION)"

    def number(self, value: str) -> str:
        """A double, or NULL for a missing value."""
        return f"NULLIF({self.as_double(value)}, 'NaN')"

    def seconds(self, duration: str) -> str:
        return self.number(duration)

    def moment(self, column: str) -> str:
        """A date or a timestamp, as `after_moment` takes it."""
        return column

    def sum(self, terms: list[str]) -> str:
        """Of any number of terms, as one operand."""
        while len(terms) > _GROUP + 1:
            terms = [self.sum(terms[i : i + _GROUP]) for i in range(0, len(terms), _GROUP)]
        return "(" + "\n+ ".join(terms) + ")"

    def threshold(self, subject: str, number: float) -> str:
        """A number to compare a step's column with."""
        return double(number)

    def among(self, column: str, codes: Sequence[int]) -> str:
        """Whether a step's column has one of these codes, which are sorted and start at 1.

        For each IN of more than a few values, SQLite builds an index and DuckDB plans a join. So
        the code is looked up in a string: one with a character for each level, or if that would
        be far longer, a list.
        """
        if len(codes) <= 2:
            return _listed(column, codes)
        if codes[-1] > 100 + 10 * len(codes):
            return f"',{','.join(map(str, codes))},' LIKE ('%,' || {column} || ',%')"
        marks = ["0"] * codes[-1]
        for code in codes:
            marks[code - 1] = "1"
        return f"SUBSTR('{''.join(marks)}', {column}, 1) = '1'"

    def text(self, column: str) -> str:
        return f"TRIM(CAST({column} AS VARCHAR))"

    def bytewise(self, text: str) -> str:
        """Text that is compared character by character, whatever the column's collation."""
        return text

    def moment_levels(self, column: str, levels: Sequence[str]) -> dict[str, list[str]]:
        """For levels that spell moments in UTC: what to compare, and with what for each level.

        The first pair is for a date or a timestamp, and the second for a column of text. As text,
        a timestamp with a zone has an offset, and so matches none.
        """
        moments = map(dt.datetime.fromisoformat, levels)
        return {column: [f"{one}+00:00" for one in moments], self.text(column): list(levels)}

    def after_time(self, column: str, last: dt.time) -> str:
        return f"{column} > '{last.isoformat('microseconds')}'"

    def after_moment(self, column: str, last: dt.datetime, whole_days: bool) -> str:
        """Whether a date or a timestamp is later than `last`, which is in UTC.

        The literal takes the column's type, and a type without a zone ignores the offset. In
        SQLite it is text: all six decimals, and a T for days, make it sort rightly there.
        """

        def spelled(moment: dt.datetime) -> str:
            return f"'{moment.isoformat('T' if whole_days else ' ', 'microseconds')}+00:00'"

        # DuckDB rounds the literal for a column of seconds or milliseconds, and may round it up.
        test = f"{column} > {spelled(last)}"
        for unit in (1_000_000, 1000):
            if (rest := last.microsecond % unit) >= unit / 2 and last.date() < dt.date.max:
                test += f" OR {column} = {spelled(last + dt.timedelta(microseconds=unit - rest))}"
        return test


class Sqlite(Standard):
    guard = ""
    name_mark = "`"  # an unknown name in double quotes is taken for a string, with no error
    fence = "LIMIT -1 OFFSET 0"
    extra_fences = 0

    def as_double(self, value: str) -> str:
        return value

    def number(self, value: str) -> str:
        return value

    def threshold(self, subject: str, number: float) -> str:
        """SQLite searches all earlier constants for each one that it meets, so this is not one."""
        return f"IFNULL({double(number)}, {subject})"

    def _in_utc(self, column: str) -> tuple[str, str]:
        """A timestamp to the second, and its decimals, which DATETIME would round."""
        tail = f"SUBSTR({column}, 20)"
        to_the_second = f"DATETIME(SUBSTR({column}, 1, 19) || LTRIM({tail}, '.0123456789'))"
        return to_the_second, f"CAST({tail} AS REAL) * ({tail} LIKE '.%')"

    def moment_levels(self, column: str, levels: Sequence[str]) -> dict[str, list[str]]:
        subject = "{} || PRINTF('.%06d', ROUND(1e6 * {}))".format(*self._in_utc(column))
        moments = map(dt.datetime.fromisoformat, levels)
        return {subject: [one.isoformat(" ", "microseconds") for one in moments]}

    def after_moment(self, column: str, last: dt.datetime, whole_days: bool) -> str:
        return f"{column} > '{last.isoformat(' ', 'seconds')} 0.{last.microsecond:06}500'"

    def moment(self, column: str) -> str:
        return "{} || PRINTF(' %.9f', {})".format(*self._in_utc(column))


class DuckDb(Standard):
    guard = ""
    max_nesting = None
    fence = ""
    extra_fences = 0

    def sum(self, terms: list[str]) -> str:
        """At each + of a chain, DuckDB's planner would go through all the terms before it."""
        return "LIST_SUM([" + ",\n".join(terms) + "])"

    def seconds(self, duration: str) -> str:
        return f"EPOCH({duration})"

    def bytewise(self, text: str) -> str:
        return f'{text} COLLATE "C"'


class Postgres(Standard):
    max_nesting = None

    def string(self, text: str) -> str:
        """An E string means the same whatever standard_conforming_strings is."""
        return "E" * ("\\" in text) + super().string(text.replace("\\", "\\\\"))

    def among(self, column: str, codes: Sequence[int]) -> str:
        return _listed(column, codes)

    def seconds(self, duration: str) -> str:
        return self.as_double(f"EXTRACT(EPOCH FROM {duration})")

    def bytewise(self, text: str) -> str:
        return f'{text} COLLATE "C"'


class MySql(Standard):
    """For MariaDB too, in any sql_mode and with any character set."""

    guard = ""
    name_mark = "`"
    has_lateral_subqueries = False
    max_nesting = None
    fence = f"LIMIT {_ALL_ROWS}"
    extra_fences = 0

    def string(self, text: str) -> str:
        """In hexadecimal, if the sql_mode or the connection's character set could change it."""
        if text.isascii() and text.isprintable() and "\\" not in text:
            return "_utf8mb4" + super().string(text)
        return f"_utf8mb4 X'{text.encode().hex()}'"

    def as_double(self, value: str) -> str:
        return value

    def number(self, value: str) -> str:
        return value

    def among(self, column: str, codes: Sequence[int]) -> str:
        return _listed(column, codes)

    def seconds(self, duration: str) -> str:
        """From a TIME, which would otherwise count as the number hhmmss, or from a number."""
        start = "'2000-01-01'"
        micros = f"TIMESTAMPDIFF(MICROSECOND, {start}, TIMESTAMP({start}, {duration}))"
        return f"IF(LOCATE(':', {duration}), {micros} / 1e6, {duration} + 0e0)"

    def text(self, column: str) -> str:
        return f"TRIM(CONVERT({column} USING utf8mb4))"

    def bytewise(self, text: str) -> str:
        return f"{text} COLLATE utf8mb4_bin"

    def moment_levels(self, column: str, levels: Sequence[str]) -> dict[str, list[str]]:
        return {column: list(levels)}

    def after_time(self, column: str, last: dt.time) -> str:
        return f"{column} > TIME '{last}'"

    def after_moment(self, column: str, last: dt.datetime, whole_days: bool) -> str:
        return f"{column} > TIMESTAMP '{last}'"


DIALECTS = {
    "standard": Standard(),
    "sqlite": Sqlite(),
    "duckdb": DuckDb(),
    "postgres": Postgres(),
    "mysql": MySql(),
}
