"""ONNX Runtime gives what `predict` gives."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from onnx.reference import ReferenceEvaluator
from storage import zoo

import sapwood
from sapwood.cli import main
from sapwood.export.onnx import ensemble, graph, walk
from sapwood.export.onnx import model as whole

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DataWarning")
EXAMPLES = Path(__file__).parents[2] / "examples"


def session_for(content):
    onnx.checker.check_model(content, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(content, options)


def exported(model):
    return whole.serialize(model.description_)


def operators(model):
    return {node.op_type for node in onnx.load_from_string(exported(model)).graph.node}


def check(model, X, inputs=None, runtime=None):
    runtime = runtime or session_for(exported(model))
    found = runtime.run(None, inputs or sapwood.onnx_inputs(model, X))
    if model.description_.is_classifier:
        np.testing.assert_allclose(found[1], model.predict_proba(X), rtol=0, atol=1e-12)
        assert found[0].tolist() == model.predict(X).tolist()
    else:
        np.testing.assert_allclose(found[0], model.predict(X), rtol=1e-12, atol=1e-12)
    return found


def check_leaves(model, X):
    """With a random whole number in each leaf, equal sums mean that the leaves are the same."""
    rng, description = np.random.default_rng(0), model.description_
    marks = [rng.integers(2**40, size=(tree.n_leaves, 1)) * 1.0 for tree in description.trees]
    trees = [replace(t, leaf_values=m) for t, m in zip(description.trees, marks, strict=True)]
    marked = type(description)(
        name="marked",
        schema=description.schema,
        classes=None,
        trees=tuple(trees),
        derived=description.derived,
        aggregation="sum",
        baseline=np.zeros(1),
    )
    nodes = model.apply(X).reshape(-1, len(trees)).T
    expected = sum(
        mark[np.cumsum(~tree.is_split)[at] - 1, 0]
        for tree, mark, at in zip(trees, marks, nodes, strict=True)
    )
    found = session_for(whole.serialize(marked)).run(None, sapwood.onnx_inputs(model, X))
    np.testing.assert_array_equal(found[0], expected)


@pytest.mark.parametrize(("name", "params"), zoo.CASES)
def test_every_kind_of_model(name, params):
    model = zoo.fitted(name, params)
    runtime = session_for(exported(model))
    check(model, zoo.X, runtime=runtime)
    check(model, zoo.X[:1], runtime=runtime)
    nothing = {name: one[:0] for name, one in sapwood.onnx_inputs(model, zoo.X).items()}
    assert all(len(output) == 0 for output in runtime.run(None, nothing))


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("DecisionTreeRegressor", {"level_penalty": 0}),
        ("DecisionTreeRegressor", {"missing": "impute"}),
        ("DecisionTreeRegressor", {"splitter": "oblique", "max_depth": 5}),
        ("RandomForestRegressor", {"n_estimators": 5, "missing": "surrogate"}),
        ("RandomForestRegressor", {"n_estimators": 8, "splitter": "oblique"}),
        (
            "RandomForestRegressor",
            {"n_estimators": 3, "splitter": "oblique", "missing": "surrogate"},
        ),
        ("GradientBoostingRegressor", {"n_estimators": 10, "min_samples_leaf": 3}),
        ("GradientBoostingRegressorCV", {"n_estimators": 10, "splitter": "oblique"}),
    ],
)
def test_rows_at_and_beside_thresholds_reach_the_same_leaves(name, params, table, edge_rows):
    model = getattr(sapwood, name)(random_state=0, **params).fit(*table(1))
    X = edge_rows(model, 1)
    X.loc[::13, "x"], X.loc[::17, "x"], X.loc[::11, "price"] = np.inf, -np.inf, np.inf
    check_leaves(model, X)


@pytest.mark.parametrize("way", ["TreeEnsemble", "Scan", "derived"])
def test_sums_round_as_in_the_core(way, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 4)) * [1, 10, 0.1, 3]
    y = X @ [1, 0.1, 10, 0.3]
    if way == "derived":
        model = sapwood.GradientBoostingRegressorCV(n_estimators=8, splitter="oblique").fit(X, y)
        assert model.description_.derived is not None
    else:
        monkeypatch.setattr(whole, "MAX_OBLIQUE", 0 if way == "Scan" else 64)
        model = sapwood.DecisionTreeRegressor(splitter="oblique", max_depth=2).fit(X, y)
    assert ("Scan" if way == "Scan" else "TreeEnsemble") in operators(model)
    trees = map(model.description_.tree, range(len(model.description_.trees)))
    rule = max((tree.rule(0) for tree in trees), key=lambda rule: len(rule.terms))
    *others, last = rule.terms
    assert others
    rest = sum(term.weight * X[:, term.feature] for term in others)
    X[:, last.feature] = (rule.threshold - rest) / last.weight
    check_leaves(model, np.r_[X, np.nextafter(X, np.inf), np.nextafter(X, -np.inf)])


@pytest.mark.parametrize(
    ("model", "file", "target", "given"),
    [
        (sapwood.DecisionTreeClassifierCV(cv=3, costs={"default": 5}), "loans", "outcome", {}),
        (sapwood.RandomForestClassifier(10, missing="surrogate"), "loans", "outcome", {}),
        (sapwood.RandomForestClassifier(10, max_depth=4), "loans", "outcome", {}),
        (sapwood.RandomForestClassifier(10, min_samples_leaf=3), "loans", "purpose", {}),
        (sapwood.RandomForestClassifier(4, voting="hard"), "loans", "home", {}),
        (sapwood.GradientBoostingClassifier(n_estimators=20), "loans", "outcome", {}),
        (sapwood.GradientBoostingClassifierCV(n_estimators=10), "penguins", "species", {}),
        (
            sapwood.GradientBoostingRegressor(n_estimators=20, loss="poisson"),
            "policies",
            "claims",
            {"exposure": "years"},
        ),
    ],
)
def test_example_files(model, file, target, given):
    path = EXAMPLES / f"{file}.csv"
    model.set_params(random_state=0).fit(path, target, **given)
    check(model, path)
    frame = pd.read_csv(path)
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.2)
    for name in {"purpose", "island", "area"} & set(frame):
        frame.loc[::7, name] = "unseen"
    check(model, frame)
    check_leaves(model, frame)


@pytest.mark.parametrize("n_levels", [6, 150])
def test_leaves_that_differ_only_in_their_class(n_levels):
    rng = np.random.default_rng(0)
    codes = rng.integers(n_levels, size=(1500, 2))
    X = pd.DataFrame(codes, columns=["a", "b"]).map("level {}".format)
    y = (codes[:, 0] + (codes[:, 1] == 0)) % 5
    check(sapwood.RandomForestClassifier(4, level_penalty=0, random_state=0).fit(X, y), X)


@pytest.mark.parametrize("params", [{}, {"missing": "surrogate"}, {"splitter": "oblique"}])
def test_the_reference_evaluator_agrees(params, table):
    X, y = table(2)
    model = sapwood.RandomForestClassifier(
        3, max_depth=5, level_penalty=0, random_state=0, **params
    )
    model.fit(X, np.digitize(y, [-0.5, 0.5]))
    check(model, X[:40], runtime=ReferenceEvaluator(exported(model)))


@pytest.mark.parametrize("few", [0, 99], ids=["shares from a table", "copies of the trees"])
@pytest.mark.parametrize("costs", [None, {0: 3}])
@pytest.mark.parametrize("n_classes", [2, 6])
def test_leaves_with_several_classes(few, costs, n_classes, table, monkeypatch):
    monkeypatch.setattr(ensemble, "_FEW_CLASSES", few)
    monkeypatch.setattr(ensemble, "_LEAVES_AT_A_TIME", 200)
    X, y = table(4)
    model = sapwood.RandomForestClassifier(5, max_depth=6, costs=costs, random_state=0)
    check(model.fit(X, np.argsort(np.argsort(y)) * n_classes // len(y)), X)


def test_the_loop_takes_any_number_of_blocks(table, monkeypatch):
    monkeypatch.setattr(walk, "_STATES_AT_A_TIME", 12)
    X, y = table(3)
    model = sapwood.RandomForestRegressor(3, missing="surrogate", random_state=0).fit(X, y)
    runtime = session_for(exported(model))
    for n_rows in range(1, 14):
        check(model, X[:n_rows], runtime=runtime)


@pytest.mark.parametrize("name", ["DecisionTree", "RandomForest", "GradientBoosting"])
@pytest.mark.parametrize("y", [["a"] * 6, [*"bababa"], [*"cbacba"], [0.5, 1, 2, 3, 4, 9]])
def test_roots_one_class_and_ties(name, y):
    model = getattr(sapwood, name + ("Classifier" if isinstance(y[0], str) else "Regressor"))()
    check(model.fit(np.ones((6, 1)), y), np.array([[0.0], [1], [np.nan]]))


@pytest.mark.parametrize("missing", ["surrogate", "impute"])
def test_roots_among_other_trees(missing):
    X, y = np.arange(12.0).reshape(6, 2), [0, 0, 0, 0, 1, 2]
    model = sapwood.RandomForestClassifier(40, missing=missing, random_state=0).fit(X, y)
    assert {tree.n_leaves for tree in model.description_.trees} == {1, 2, 3}
    check(model, X)


def test_a_tie_of_costs_goes_to_the_first_class():
    X = np.ones((10, 1))
    model = sapwood.DecisionTreeClassifier(costs=[[0, 7], [3, 0]]).fit(X, [0] * 3 + [1] * 7)
    assert check(model, X)[0][0] == 0


@pytest.mark.parametrize("labels", [[True, False], [-3, 2**60], [1.0, 2.0], ["é", "東京"]])
def test_labels_keep_their_type(labels):
    model = sapwood.DecisionTreeClassifier().fit([[0], [1]], labels)
    assert list(map(type, check(model, [[0], [1]])[0].tolist())) == list(map(type, labels))
    metadata = session_for(exported(model)).get_modelmeta().custom_metadata_map
    assert json.loads(metadata["classes"]) == model.classes_.tolist()


def test_awkward_names(nasty):
    X, y = nasty
    check(sapwood.DecisionTreeClassifier().fit(X, y), X)
    X.columns = ["prediction", "prediction_", "probabilities", "t0", "t1", "t5", "rows", "t9"]
    model = sapwood.DecisionTreeClassifier().fit(X, y)
    check(model, X)
    assert [*sapwood.onnx_inputs(model, X)][:3] == ["prediction__", "prediction_", "probabilities_"]


@pytest.mark.parametrize(
    ("levels", "texts"),
    [
        (["Rent", "own", "NA", "Zoë"], ["RENT", "rent", " Rent", "Own", "NA", "Zoe\u0308", "?"]),
        (["ab", "AB", "c"], ["ab", "AB", "Ab", "C", "NA", ""]),
        ([1, 2, 30], ["1", "2.0", "30", "4", ""]),
        ([0.5, 2, 1e-7], ["0.5", "2", "2.0", "1e-07"]),
        ([False, True], ["true", "False", "TRUE", "0", "1"]),
    ],
)
@pytest.mark.parametrize("ordered", [False, True])
def test_text_is_looked_up_as_predict_does(levels, texts, ordered):
    X = pd.DataFrame({"c": pd.Categorical([*levels, None] * 5, levels, ordered)})
    model = sapwood.DecisionTreeRegressor(level_penalty=0)
    model.fit(X, np.arange(len(X)) % (len(levels) + 1))
    assert model.schema_.features[0].levels
    check(model, pd.DataFrame({"c": texts}), {"c": np.array(texts, object)})


def test_marks_for_gaps_and_left_out_columns(tmp_path):
    rows = [f"key{i},{[-999, 1, 2][i % 3]},{[9, 1, 5][i % 3]}" for i in range(300)]
    (path := tmp_path / "rows.csv").write_text("\n".join(["id,x,y", *rows]))
    model = sapwood.DecisionTreeRegressor().fit(sapwood.read_table(path, na_values=["-999"]), "y")
    runtime = session_for(exported(model))
    assert [one.name for one in runtime.get_inputs()] == ["x"]
    assert runtime.run(None, {"x": np.array([-999, np.nan, -998])})[0].tolist() == [9, 9, 1]


def test_the_command_writes_the_same_file(tmp_path, capsys):
    model = sapwood.DecisionTreeClassifier(max_depth=3).fit(EXAMPLES / "loans.csv", "outcome")
    sapwood.save(model, saved := str(tmp_path / "model.sapwood"))
    path = tmp_path / "model.onnx"
    assert main(["export", saved, "-o", str(path)]) == 0
    assert path.read_bytes() == exported(model)
    assert onnx.load(path).graph.input[0].doc_string.startswith("Days since 1970-01-01")
    assert main(["export", saved, "-o", saved]) == 2
    assert "would overwrite the model" in capsys.readouterr().err

    code = "import sys; sys.modules['onnx'] = None; from sapwood.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", code, "export", saved, "-o", path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and "sapwood[onnx]" in done.stderr


@pytest.mark.parametrize("missing", ["surrogate", "impute"])
def test_too_large_a_model_is_refused_and_nothing_is_lost(missing, table, tmp_path, monkeypatch):
    model = sapwood.RandomForestRegressor(3, missing=missing, random_state=0).fit(*table(0))
    sapwood.export_onnx(model, path := tmp_path / "model.onnx")
    content = path.read_bytes()
    for limit in (100, len(content) - 1):
        monkeypatch.setattr(graph, "MAX_BYTES", limit)
        with pytest.raises(ValueError, match="at most 2 GB"):
            sapwood.export_onnx(model, path)
    assert path.read_bytes() == content and [*tmp_path.iterdir()] == [path]


def test_a_model_far_past_the_limit_is_refused_before_it_is_read(table, monkeypatch):
    description = sapwood.DecisionTreeRegressor().fit(*table(0)).description_
    monkeypatch.delattr(whole, "read_rules")
    with pytest.raises(ValueError, match="at most 2 GB"):
        whole.serialize(replace(description, trees=description.trees * 400_000))
