"""Checking a model's SQL against `predict` on each of the databases."""

import numpy as np
import pyarrow as pa
import pytest

from sapwood import export_sql

MYSQLS = ["mysql", "mariadb"]
SERVERS = ["postgres", *MYSQLS]
ENGINES = ["sqlite", "duckdb", *SERVERS]
RESETS = {"postgres": "RESET ALL", "mysql": "SET NAMES utf8mb4, sql_mode = DEFAULT"}


def on(*engines):
    return pytest.mark.parametrize("engine", engines, indirect=True)


class Engine:
    def __init__(self, name, database):
        self.name = "mysql" if name in MYSQLS else name  # of its dialect
        self.database, self.execute = database, database.execute
        self.dialects = ["mysql"] if name in MYSQLS else [name, "standard"]

    def load(self, X, **types):
        self.X = X
        rows = X if isinstance(X, pa.Table) else pa.Table.from_pandas(X, preserve_index=False)
        self.database.load(rows, **types)
        return self

    def check(self, model, dialects=None, rtol=0.0, label=None):
        """Both the expression and the query."""
        expected = model.predict(self.X)
        if label is not None:
            expected = model.predict_proba(self.X)[:, list(model.classes_).index(label)]
        for dialect in dialects or self.dialects:
            expression = export_sql(model, dialect, probability_of=label)
            columns = list(self.query(model, dialect, probability_of=label).values())
            last = columns[1 if label is None else 2]
            for form, found in {
                "expression": self.database.select(expression),
                "query": last,
            }.items():
                if rtol:
                    np.testing.assert_allclose(found, expected, rtol, rtol)
                else:
                    assert found == expected.tolist(), (dialect, form, found)

    def query(self, model, dialect=None, **options):
        options = {"table": "t", "keep": "place"} | options
        return self.database.query(export_sql(model, dialect or self.name, **options))
