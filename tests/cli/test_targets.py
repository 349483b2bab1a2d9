"""What settles the task, and true labels that the model does not know."""

import pandas as pd
import pytest

import sapwood


@pytest.fixture
def counts(write):
    """`few` alone would be taken for classes, and `many` for a quantity."""
    write("t.csv", "x,few,many\n" + "".join(f"{i},{i // 60},{i // 20}\n" for i in range(240)))


@pytest.mark.parametrize(
    "flags",
    [
        *(
            f"--model boosting --n-estimators 3 --loss {loss}"
            for loss in ("poisson", "squared_error", "absolute_error", "huber", "quantile")
        ),
        "--criterion squared_error",
        "--scoring squared_error",
        "--model forest --n-estimators 3 --criterion squared_error",
    ],
)
def test_a_regression_loss_makes_counts_a_quantity(run, counts, flags):
    assert "Task: regression of few.\n" in run(f"fit t.csv --target few -o m {flags}").out
    assert not hasattr(sapwood.load("m"), "classes_")


@pytest.mark.parametrize(
    "flags",
    ["--model boosting --n-estimators 3 --loss log_loss", "--criterion gini", "--scoring error"],
)
def test_a_class_criterion_makes_many_numbers_classes(run, counts, flags):
    run(f"fit t.csv --target many -o m {flags}")
    assert sapwood.load("m").classes_.tolist() == list(range(12))


@pytest.mark.parametrize("other", ["--task regression", "--scoring squared_error"])
def test_flags_of_different_tasks_are_both_named(mistake, counts, other):
    line = mistake(f"fit t.csv --target few --criterion gini {other}")
    assert "--criterion gini" in line and other in line


def test_a_misspelt_criterion_settles_nothing(mistake, loans):
    assert "'gini'" in mistake("fit loans.csv --target late --criterion ginny")


def test_evaluate_shows_labels_spelled_otherwise(run, loans):
    run("fit loans.csv --target late -o m")
    loans.assign(late=loans.late + ".").to_csv("test.csv", index=False)
    (note,) = run("evaluate m test.csv").err.splitlines()
    assert "400 rows" in note and "'no.'" in note and "'yes.'" in note and "'no', 'yes'" in note


def test_score_shows_only_the_labels_that_occur_and_are_unseen():
    X = [[0], [1], [2], [3]]
    model = sapwood.DecisionTreeClassifier().fit(X, ["a", "a", "b", "b"])
    y = pd.Series(pd.Categorical(["a", "a", "b", "B!"], ["a", "b", "unused", "B!"]))
    with pytest.warns(sapwood.DataWarning, match=r"1 row .*: 'B!'\. .* are 'a', 'b'\.$"):
        assert model.score(X, y) == 0.75
