"""A user's mistake is one line that speaks of flags, and costs no file."""

import os
import pickle
from pathlib import Path

import pytest

import sapwood
from sapwood.cli.messages import describe

FIT = "fit loans.csv --target late "


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("fit loans.csv", "Missing option '--target'"),
        ("fitt loans.csv", "No such command"),
        ("fit nothing.csv --target late", "No such file: nothing.csv"),
        ("fit loans.csv --target lat", "No column 'lat' (--target)"),
        (FIT + "--drop lat", "No column 'lat' (--drop)"),
        (FIT + "--drop late", "--target and --drop"),
        (FIT + "--weights late", "--weights and --target"),
        (FIT + "--weights income", "line 2"),
        (FIT + "--max-deep 3", "--max-depth"),
        (FIT + "--max-depth two", "--max-depth must be a whole number"),
        (FIT + "--cv 1", "--cv must be"),
        (FIT + "--cv 999", "--cv 999 asks for more folds than the 400 rows. Lower --cv."),
        (FIT + "--jobs 0", "--jobs must be"),
        (FIT + "--seed -1", "--seed must be"),
        (FIT + "--sep ab", "--sep must be"),
        (FIT + "--class-weight maybe=2", "classes: 'no', 'yes'"),
        (FIT + "--class-weight heavy", "--class-weight"),
        (FIT + "--task regression", "use --task classification"),
        ("fit loans.csv --target loss --task classification", "Use --task regression"),
        (FIT + "--model forest --no-bootstrap --oob-score", "--oob-score needs --bootstrap;"),
        (FIT + "--n-estimators 5", "it is for --model forest or --model boosting"),
        (FIT + "--model boosting --missing impute", "it is for --model tree or --model forest"),
        (FIT + "--model forest --size bic", "--size does not apply to --model forest"),
        (FIT + "--model forest --groups town", "--groups does not apply to --model forest"),
        (FIT + "--size bic --rule 1se", "--rule does not apply to --size bic; it is for --size cv"),
        (FIT + "--model forest --time income", "it is for --model tree or --model boosting"),
        (FIT + "--model boosting --size none --time income", "it is for --size cv"),
        (FIT + "--model boosting --size aic", "it is for --model tree"),
        (FIT + "--time town", "--time needs dates or numbers"),
        (FIT + "--model boosting --alpha 0.5", "--alpha does not apply to classification"),
        ("predict nothing loans.csv", "nothing: No such file"),
        ("predict loans.csv loans.csv", "not a sapwood model"),
        ("show .", ".: "),
    ],
)
def test_one_line(mistake, loans, command, expected):
    assert expected in mistake(command)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x,y\n01/02/2024,1\n03/04/2024,2\n", "--date-format '%d/%m/%Y'"),
        ('x,y\n"1,234",1\n"2,345",2\n', "--decimal '.' or --decimal ','"),
        ("x,y\n" + "1,1\n2,2\n" * 20 + "one,2\n", "--na-values"),
        ("x,y\n" + "1,1\n2,2\n" * 20 + "one,2\n", "name it in --categorical"),
        ("x,y\n1,1\n2,2\n3,3,3\n", "set --sep or --skip-rows"),
    ],
)
def test_a_files_remedy_is_a_flag(mistake, write, text, expected):
    write("t.csv", text)
    assert expected in mistake("fit t.csv --target y")


@pytest.mark.parametrize("name", ["drop", "max_depth", "sep=3", "{sep}", "{", "{0}"])
def test_users_text_is_not_turned_into_flags(mistake, write, name):
    write(name, "x,y\n")
    expected = f"error: {name} has a header but no rows; check the file and --skip-rows."
    assert expected in mistake("fit --target y", name)
    write("t.csv", f"{name},y\n" + "1,1\n2,2\n" * 20 + f"{name},2\n")
    assert f"Column {name!r}, line 42: {name!r} is not" in mistake("fit t.csv --target y")


def test_python_and_the_command_line_differ_only_in_the_flags(mistake, write):
    write("t.csv", 'drop,y\n"1,234",1\n"2,345",2\n')
    with pytest.raises(ValueError, match=r"decimal='\.' or decimal=','") as caught:
        sapwood.DecisionTreeClassifier().fit("t.csv", "y")
    expected = str(caught.value).replace("decimal=", "--decimal ")
    expected = expected.replace("in categorical", "in --categorical")
    assert expected in mistake("fit t.csv --target y")
    assert describe(pickle.loads(pickle.dumps(caught.value))) == expected


def test_a_note_speaks_of_flags(run, write):
    write("t.csv", "drop,x,y\n" + "".join(f"n{i},{i % 3},{i % 2}\n" for i in range(40)))
    note = "column 'drop', which is different in almost every row. To keep it, name it in --categ"
    assert note in run("fit t.csv --target y").err


# Windows lets only some users make symbolic links, and wine makes none.
SOFT = pytest.param("soft", marks=pytest.mark.skipif(os.name != "posix", reason="needs POSIX"))


@pytest.mark.parametrize("output", ["loans.csv", "./loans.csv", SOFT, "hard"])
def test_the_data_are_never_overwritten(run, mistake, loans, output):
    run(FIT + "-o m")
    if output == "soft":
        os.symlink("loans.csv", "soft")
    os.link("loans.csv", "hard")
    before = Path("loans.csv").read_bytes()
    assert "overwrite the data" in mistake(FIT + "-o", output)
    assert "overwrite the data" in mistake("predict m loans.csv -o", output)
    assert Path("loans.csv").read_bytes() == before


@pytest.mark.parametrize("command", ["predict m loans.csv -o m", "report m -o ./m"])
def test_the_model_is_never_overwritten(run, mistake, loans, command):
    run(FIT + "-o m")
    before = Path("m").read_bytes()
    assert "overwrite the model" in mistake(command)
    assert Path("m").read_bytes() == before


@pytest.mark.parametrize("output", ["no/folder/m", ".", "new/", "", "-", "m" * 300])
def test_a_bad_output_is_noticed_before_the_data_are_read(mistake, output):
    assert "error: -o " in mistake("fit nothing.csv --target y -o", output)


def test_a_failed_run_leaves_the_earlier_output(run, mistake, loans, write):
    run(FIT + "-o m")
    write("out", "earlier")
    write("new.csv", "income\n1\n")
    assert "No column 'town'" in mistake("predict m new.csv -o out")
    assert "--max-depth" in mistake(FIT + "--max-depth 0 -o out")
    assert Path("out").read_text() == "earlier"
    assert sorted(os.listdir()) == ["loans.csv", "m", "new.csv", "out"]
