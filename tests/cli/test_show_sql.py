"""`sapwood show --format sql`, with its flags for probabilities and for a whole query."""

import pandas as pd
import pytest

import sapwood

X = pd.DataFrame({"v": [1.0, 2.0, 3.0, 4.0]})


def saved(y, kind=sapwood.DecisionTreeClassifier):
    model = kind().fit(X, y)
    sapwood.save(model, "m")
    return model


@pytest.mark.parametrize(
    ("labels", "typed"), [(["no", "yes"], "yes"), ([1, 0], "0"), ([True, False], "false")]
)
def test_the_probability_of_a_class_of_any_type(run, labels, typed):
    expected = sapwood.export_sql(saved(labels * 2), probability_of=labels[1])
    assert run(f"show m --format sql --probability-of {typed}").out == expected + "\n"


def test_a_query(run):
    options = {"table": "t", "schema": "s", "keep": ["id", "v"]}
    expected = sapwood.export_sql(saved(list("abab")), "mysql", **options)
    flags = "--dialect mysql --table t --schema s --keep id --keep v"
    assert run(f"show m --format sql {flags}").out == expected + "\n"


def test_mistakes_name_the_flags(run, mistake):
    saved([0, 1, 0, 1])
    for typed in ("7", "maybe"):
        said = mistake(f"show m --format sql --probability-of {typed}")
        assert f"--probability-of must be one of the classes [0, 1]; got '{typed}'" in said
    assert "give --table too" in mistake("show m --format sql --keep id")
    said = mistake("show m --format sql --max-length 9")
    assert "Give --table" in said and "raise --max-length" in said
    saved([0.5, 1, 2, 3], sapwood.DecisionTreeRegressor)
    assert "for a regressor" in mistake("show m --format sql --probability-of 1")
