"""Every public name has a numpydoc docstring that matches its signature, and examples that run."""

import doctest
import inspect
import shutil
import subprocess
import sys
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import matplotlib
import pytest
from numpydoc.docscrape import NumpyDocString

import sapwood
from sapwood.docstrings import compose, entries
from sapwood.inspection.shap import ShapValues
from sapwood.tree.arrays import derived
from sapwood.tree.criteria import CRITERIA, SCORINGS
from sapwood.tree.rules import Rule, Term
from sapwood.tree.structure import Tree

matplotlib.use("Agg")

ROOT = Path(__file__).parents[1]
# scikit-learn fixes this signature, whose keywords are the class's own parameters.
TAKES_ANY_KEYWORD = {"set_params"}
# Users are handed these, and never construct them.
RESULTS = {"Tree": Tree, "Rule": Rule, "Term": Term, "ShapValues": ShapValues}
ESTIMATORS = [name for name in sapwood.__all__ if hasattr(getattr(sapwood, name), "fit")]


def public_objects():
    """Each public class and function, and each class's methods and properties, by dotted name."""
    tops = {name: getattr(sapwood, name) for name in sapwood.__all__ if name != "__version__"}
    for name, top in (tops | RESULTS).items():
        yield name, top
        for member in dir(top) if inspect.isclass(top) else ():
            found = inspect.getattr_static(top, member)
            if isinstance(found, property | cached_property):
                found = found.fget if isinstance(found, property) else found.func
            found = found.find if isinstance(found, derived) else found
            found = getattr(found, "__func__", found)
            if inspect.isfunction(found) and not member.startswith("_"):
                yield f"{name}.{member}", found


PUBLIC = dict(public_objects())


def docstring(thing):
    """Its own. Neither an inherited one counts, nor the signature that `dataclass` fills in."""
    text = inspect.cleandoc(thing.__doc__ or "")
    return "" if text.startswith(f"{thing.__name__}(") else text


def parameters(thing):
    if thing in RESULTS.values():
        return {}
    if inspect.isclass(thing) and not inspect.isfunction(thing.__init__):
        return {}  # an exception
    found = inspect.signature(thing).parameters
    return {name: one for name, one in found.items() if name not in ("self", "cls")}


def is_default(text, parameter, thing):
    """`text` is a literal, or names a constant of the module that defines `thing`."""
    if text is None or parameter.default is parameter.empty:
        return text is None and parameter.default is parameter.empty
    if text == repr(parameter.default):
        return True
    try:
        return repr(eval(text, dict(vars(inspect.getmodule(thing))))) == repr(parameter.default)
    except (NameError, SyntaxError):
        return False


def faults(thing, needs_example):
    if not (text := docstring(thing)):
        return ["no docstring"]
    if text.startswith("Internal: ") and not needs_example:  # a member for the other layers
        return []
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # the parser warns of a malformed or unknown section
        parsed = NumpyDocString(text)
    listed = {
        name.strip("\\* "): entry
        for entry in parsed["Parameters"] + parsed["Other Parameters"]
        for name in entry.name.split(",")
    }
    actual = parameters(thing)
    found = [f"{name} is not a parameter" for name in listed if name not in actual]
    for name, parameter in actual.items():
        entry = listed.get(name)
        if parameter.kind is parameter.VAR_KEYWORD and thing.__name__ not in TAKES_ANY_KEYWORD:
            found += [f"**{name} hides parameters"]
        elif not (entry and entry.type and entry.desc):
            found += [f"{name} is undocumented"]
        elif not is_default(entry.type.partition("default=")[2] or None, parameter, thing):
            found += [f"{name} has another default"]
    for entry in parsed["Attributes"] + parsed["Returns"] + parsed["Yields"]:
        found += [f"{entry.name or entry.type} is undocumented"] * (not entry.desc)
    if needs_example and not any(line.startswith(">>>") for line in parsed["Examples"]):
        found += ["no example"]
    return found


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_is_complete(name):
    assert faults(PUBLIC[name], needs_example="." not in name) == []


def entries_in(section, thing):
    return {entry.name: entry for entry in NumpyDocString(docstring(thing))[section]}


@pytest.mark.filterwarnings("ignore::sapwood.DataWarning")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_attributes_are_those_that_a_fit_sets(name):
    model = PUBLIC[name]()
    options = {"missing": "impute", "oob_score": True, "n_estimators": 40, "random_state": 0}
    model.set_params(**{key: options[key] for key in options.keys() & model.get_params()})
    model.fit(ROOT / "examples/penguins.csv", "year")
    listed = entries_in("Attributes", type(model))
    assert {key for key in vars(model) if key.endswith("_")} <= listed.keys()
    assert [key for key in listed if not hasattr(model, key)] == []


@pytest.mark.parametrize("name", [name for name in ESTIMATORS if "Boosting" not in name])
def test_the_choices_are_those_of_the_task(name):
    task = "classification" if "Classifier" in name else "regression"
    listed = entries_in("Parameters", PUBLIC[name])
    for parameter, records in (("criterion", CRITERIA), ("scoring", SCORINGS)):
        for choice, record in records.items() if parameter in listed else ():
            entry, suits = listed[parameter], record.task == task
            assert (f'"{choice}"' in entry.type) == suits
            assert (f'- "{choice}": {record.summary}' in entry.desc) == suits


# An inherited method's examples run once.
WITH_EXAMPLES = {PUBLIC[name]: name for name in PUBLIC if ">>>" in docstring(PUBLIC[name])}


@pytest.mark.filterwarnings("ignore::sapwood.DataWarning")
@pytest.mark.parametrize("name", WITH_EXAMPLES.values())
def test_the_examples_run(name, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", copy_function=shutil.copyfile)
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest(docstring(PUBLIC[name]), {}, name, None, None)
    runner = doctest.DocTestRunner(False, False, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    report = []
    assert not runner.run(test, out=report.append).failed, "".join(report)


def test_each_kind_of_fault_is_found():
    def sloppy(rows, depth=3, rate=0.1, seed=None, **more):
        """Do little.

        Parameters
        ----------
        depth : int, default=4
            Wrong.
        rate : float
            Has a default.
        seed : int or None, default=None
            Right.
        gone : int
            Is no more.
        """

    @dataclass
    class Bare:
        depth: int = 3

    assert faults(Bare, needs_example=False) == ["no docstring"]
    assert faults(sloppy, needs_example=True) == [
        "gone is not a parameter",
        "rows is undocumented",
        "depth has another default",
        "rate has another default",
        "**more hides parameters",
        "no example",
    ]


def test_a_shared_entry_takes_each_owners_default():
    shared = entries("depth : int\n    The most splits.\nsize_ : int\n    The leaves.")

    @compose(shared)
    @dataclass
    class Shallow:
        """Grow.

        Parameters
        ----------
        {depth}

        Attributes
        ----------
        {size_}
        """

        depth: int = 3

    parsed = NumpyDocString(docstring(Shallow))
    assert parsed["Parameters"] == [("depth", "int, default=3", ["The most splits."])]
    assert parsed["Attributes"] == [("size_", "int", ["The leaves."])]


def test_the_package_works_without_docstrings():
    code = "from sapwood import *; print(DecisionTreeRegressor().fit([[0]], [7]).predict([[1]]))"
    assert subprocess.check_output([sys.executable, "-OO", "-c", code], text=True) == "[7.]\n"
