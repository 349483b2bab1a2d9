"""Arrays, lists, targets and weights."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sapwood.data import DataWarning, labelled_data, training_data

X = np.arange(8.0).reshape(4, 2)
Y = [0, 1, 1, 0]


def fit(X=X, y=Y, weight=None, classify=True, **options):
    return training_data(X, y, weight, classify=classify, **options)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "i4", "i1", "u1", "?"])
def test_native_arrays_are_not_copied(dtype):
    matrix = np.ones((8, 2), dtype)[::-2]
    matrix.flags.writeable = False
    data = fit(matrix)
    assert data.columns is matrix
    assert data.schema.encode(matrix) is matrix
    assert (data.schema.names, data.schema.named) == (["x0", "x1"], False)


@pytest.mark.parametrize("dtype", [">f8", "f2", "i2", "u2", "u4", "u8", "g"])
def test_other_dtypes_are_converted(dtype):
    data = fit(X.astype(dtype))
    for columns in (data.columns, data.schema.encode(X.astype(dtype))):
        assert columns.dtype in ("f8", "f4", "i8", "i4")
        assert_array_equal(columns, X)


def test_masked_cells_are_missing():
    assert_array_equal(fit(np.ma.masked_equal(X, 3)).columns, np.where(X == 3, np.nan, X))


@pytest.mark.parametrize("convert", [list, lambda rows: np.array(rows, dtype=object)])
def test_rows_with_text(convert):
    data = fit(convert([[1.5, "b"], [None, "a"], [2, np.nan], [3, "b"]]))
    assert data.schema.n_levels.tolist() == [0, 2]
    assert_array_equal(data.columns, [[1.5, np.nan, 2, 3], [1, 0, -1, 1]])


def test_categorical_features_of_a_matrix():
    schema = fit(categorical_features=[1]).schema
    assert schema.features[1].levels == (1, 3, 5, 7)
    with pytest.warns(DataWarning, match="1 cell in 'x1'"):
        columns = schema.encode(np.array([[0, 7], [0, 4], [0, np.nan]]))
    assert columns[1].tolist() == [3, -1, -1]
    with pytest.raises(ValueError, match="categorical_features"):
        fit(categorical_features=[2])


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_integers_that_would_merge(dtype):
    matrix = np.array([[0, 2**60], [1, 2**60 + 1]] * 2, dtype)
    with pytest.raises(ValueError, match="'x1' has whole numbers too large"):
        fit(matrix)
    matrix[1::2, 1] = 2**61
    assert_array_equal(fit(matrix).columns, matrix.T)


@pytest.mark.parametrize("size", [40, 6000])
@pytest.mark.parametrize(
    "labels",
    [
        np.array([-100, 3, 100], "i1"),
        np.array([0, 1, 2**40]),
        np.array([0.0, 2.0, 5.0], "f4"),
        np.array([False, True]),
        np.array([7]),
        np.array(["b", "", " a", "NA"]),
        np.array(["b", "a", "c"], object),
        np.array([b"b", b"a"]),
        np.array(["2024-03-01", "2020-01-01"], "M8[D]"),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_classes_match_numpy(labels, size):
    y = np.random.default_rng(0).choice(labels[:2], size)
    y[1 : 1 + len(labels)] = labels
    data = fit(np.zeros((size, 1)), y)
    classes, codes = np.unique(y, return_inverse=True)
    assert_array_equal(data.classes, classes, strict=True)
    assert_array_equal(data.target, codes.astype(np.int32), strict=True)
    scored = labelled_data(data.schema, np.zeros((size, 1)), y, classes=classes)
    assert_array_equal(scored.target, codes)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"X": X[:, 0]}, "Reshape your data"),
        ({"X": X + 1j}, "Complex data not supported"),
        ({"X": X[:0], "y": []}, r"0 sample\(s\)"),
        ({"X": X[:, :0]}, r"0 feature\(s\) \(shape=\(4, 0\)\)"),
        ({"X": [[1, 2], [3]]}, "differ in length"),
        ({"X": np.broadcast_to(0.0, (2**30, 1))}, "the limit is 1,073,741,823"),
        ({"X": np.zeros((3000, 1)), "y": np.arange(3000)}, "its own class"),
        ({"X": np.zeros((2**18, 1)), "y": np.arange(2**18) // 4}, "the limit is 65,535"),
        ({"X": [[2**53 + 1, 0.5], [2**53, 1]] * 2}, "'x0' has whole numbers too large"),
        ({"y": None}, "requires y to be passed"),
        ({"y": "label"}, "no column names"),
        ({"y": [0, 1]}, "X has 4 and y has 2"),
        ({"y": X}, "y should be a 1d array"),
        ({"y": [0, 1, 0.5, 1]}, "Unknown label type: continuous.*row 2"),
        ({"y": [0, "a", 0, 1]}, "mixes text and numbers"),
        ({"y": [0, 1, np.nan, 1]}, "row 2"),
        ({"y": [0, 1, np.inf, 1]}, "row 2"),
        ({"y": ["a", "b", None, "a"]}, "row 2"),
        ({"y": [0, 1, np.nan, 1], "classify": False}, "row 2"),
        ({"y": [0, 1, -1e200, 1], "classify": False}, "row 2"),
        ({"y": list("abab"), "classify": False}, "use classification"),
        ({"weight": [1, -1, 1, 1]}, "row 1"),
        ({"weight": [1, np.nan, 1, 1]}, "row 1"),
        ({"weight": [1, np.inf, 1, 1]}, "row 1"),
        ({"weight": [0, 0, 0, 0]}, "weight is zero"),
        ({"weight": X}, "1d array"),
    ],
)
def test_refusals(arguments, problem):
    with pytest.raises(ValueError, match=problem):
        fit(**arguments)


def test_wrong_types():
    with pytest.raises(TypeError, match="Sparse"):
        fit(pytest.importorskip("scipy.sparse").csr_array(X))
    with pytest.raises(TypeError, match=r"argument must be .* string.* number"):
        fit(np.array([[{}], [1], [2], [3]]))


def test_wrong_number_of_features():
    with pytest.raises(ValueError, match="X has 1 features, but Tree is expecting 2 features"):
        fit().schema.encode(X[:, :1], "Tree")


def test_column_vector_target():
    with pytest.warns(DataWarning, match="A column-vector y") as caught:
        assert fit(y=np.c_[Y]).target.tolist() == Y
    assert caught[0].category.__name__ == "DataConversionWarning"
