"""`sapwood prune`, and `sapwood show --format summary`."""

import os
from pathlib import Path

import pytest

import sapwood

LATE = "fit loans.csv --target late --drop loss -o m"


@pytest.mark.parametrize(
    ("flag", "way"),
    [
        ("--leaves 12", {"n_leaves": 12}),
        ("--alpha 0.02", {"alpha": 0.02}),
        ("--ic mdl", {"ic": "mdl"}),
    ],
)
def test_prune_may_replace_its_input(run, loans, flag, way):
    run(LATE)
    before = sapwood.load("m")
    done, expected = run(f"prune m {flag} -o m"), before.prune(**way)
    assert sapwood.export_text(sapwood.load("m")) == sapwood.export_text(expected)
    assert done.out.startswith(f"From {before.n_leaves_} leaves to {expected.n_leaves_}.")
    assert sapwood.load("m").get_params() == before.get_params()


def test_a_prune_that_fails_loses_nothing(run, mistake, loans, monkeypatch):
    run(LATE)
    saved = Path("m").read_bytes()
    assert "Not saved" in run("prune m --leaves 2").out
    assert "exactly one of --leaves" in mistake("prune m --leaves 2 --ic bic -o m")
    assert "--leaves must be from 1 to" in mistake("prune m --leaves 9999 -o m")
    assert "--alpha must be" in mistake("prune m --alpha -1 -o m")

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert "No space" in mistake("prune m --leaves 2 -o m")
    assert Path("m").read_bytes() == saved and sorted(os.listdir()) == ["loans.csv", "m"]


def test_the_summary_is_that_of_the_function(run, mistake, loans):
    run(LATE, "--weights", "branch")
    found = sapwood.summary(sapwood.load("m"), loans, "late", [0, 1], sample_weight="branch")
    command = "show m --format summary --data loans.csv"
    assert run(f"{command} --weights branch --node 1 --node 0").out.strip() == str(found).strip()
    assert "If the fit had --weights, give that too" in mistake(command)
    assert "--data FILE" in mistake("show m --format summary")
    assert "does not apply" in mistake("show m --data loans.csv")


def test_both_need_a_single_tree(run, mistake, loans):
    run(LATE, "--model", "forest", "--n-estimators", "3")
    assert "single tree" in mistake("prune m --leaves 2")
    assert "single tree" in mistake("show m --format summary --data loans.csv")
