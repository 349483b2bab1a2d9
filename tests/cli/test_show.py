"""`sapwood show` and `sapwood report` give what the functions give."""

from pathlib import Path

import pytest

import sapwood

FIT = "fit loans.csv --target late --drop loss -o m "


@pytest.mark.parametrize(
    ("flags", "function", "options"),
    [
        ("", "export_text", {}),
        ("--max-depth 1", "export_text", {"max_depth": 1}),
        ("--max-leaves 3", "export_text", {"max_leaves": 3}),
        ("--format rules", "export_rules", {}),
        ("--format rules --max-leaves 2", "export_rules", {"max_leaves": 2}),
        ("--format sql", "export_sql", {}),
        ("--format sql --dialect sqlite", "export_sql", {"dialect": "sqlite"}),
        ("--format dot --max-depth 2", "export_graphviz", {"max_depth": 2}),
    ],
)
def test_formats(run, loans, flags, function, options):
    run(FIT)
    expected = str(getattr(sapwood, function)(sapwood.load("m"), **options))
    assert run(f"show m {flags}").out == expected.rstrip("\n") + "\n"


def test_an_ensemble_is_shown_a_tree_at_a_time(run, mistake, loans):
    run(FIT + "--model boosting")
    assert "--tree 0" in mistake("show m")
    assert (
        run("show m --tree 2").out.strip() == sapwood.export_text(sapwood.load("m"), tree=2).strip()
    )


def test_a_flag_of_another_format_is_a_mistake(run, mistake, loans):
    run(FIT)
    assert "--dialect does not apply to --format text" in mistake("show m --dialect sqlite")
    assert "--dialect must be" in mistake("show m --format sql --dialect latin")


@pytest.mark.parametrize("model", ["tree", "forest", "boosting"])
def test_report(run, loans, model):
    run(FIT + f"--model {model}")
    assert run("report m -o report.html").out == "Wrote report.html.\n"
    sapwood.report(sapwood.load("m"), "expected.html")
    assert Path("report.html").read_bytes() == Path("expected.html").read_bytes()
