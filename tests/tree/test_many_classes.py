"""A tree of many classes is worked on in pieces, with the same results and in little memory."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sapwood
from sapwood.tree import arrays


def results(scoring, chain):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.arange(200.0), rng.random(200) * (not chain)])
    y = np.arange(200) % 20 if chain else (X[:, 1] * 15 + rng.integers(0, 5, 200)).astype(int)
    model = sapwood.DecisionTreeClassifierCV(cv=2, scoring=scoring, class_weight="balanced")
    whole = model.fit(X, y).prune(alpha=0)
    tree, pruned = whole.tree_, whole.prune(validation=(X[::2], y[::2], rng.random(100)))
    return [
        *model.cv_results_.values(),
        *(tree.impurity, tree.majority, tree.n_node_samples, tree.weighted_n_node_samples),
        *(tree.values_at(rng.integers(0, tree.node_count, 50)), tree.risk("entropy")),
        *(model.predict_proba(X), pruned.predict_proba(X), sapwood.export_text(whole)),
    ]


@pytest.mark.parametrize("chain", [False, True])
@pytest.mark.parametrize(("scoring", "nodes"), [("brier", 1), ("log_loss", 7), ("error", 50)])
def test_pieces_give_the_same_bits(monkeypatch, scoring, nodes, chain):
    expected = results(scoring, chain)
    monkeypatch.setattr(arrays, "SHARES_AT_A_TIME", 20 * nodes)
    for found, wanted in zip(results(scoring, chain), expected, strict=True):
        assert_array_equal(found, wanted)


def test_pruning_and_printing_take_less_memory_than_the_leaves():
    rng = np.random.default_rng(0)
    X, y = rng.random((4000, 2)), rng.integers(0, 1000, 4000)
    model = sapwood.DecisionTreeClassifier().fit(X, y)
    tracemalloc.start()
    try:
        model.prune(n_leaves=5), model.prune(ic="mdl"), model.feature_importances_
        sapwood.export_text(model, max_leaves=9)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < model.tree_.leaf_values.nbytes / 2
