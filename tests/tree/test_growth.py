"""Grown trees equal a brute-force search, and every fast path gives the same bits."""

import numpy as np
import pytest
from reference.audit import Audit, assert_identical, assert_routes_by_its_rules
from reference.tables import NUMBERS, WEIGHTS, draw, mixed

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DataWarning")

TASKS = [
    ("squared_error", 0),
    ("gini", 2),
    ("gini", 3),
    ("gini", 9),
    ("entropy", 2),
    ("log_loss", 5),
    ("misclassification", 2),
    ("misclassification", 4),
    ("gain_ratio", 2),
    ("gain_ratio", 3),
]
MISSING = ["separate", "surrogate", "impute"]
SIZES = [5, 15, 16, 17, 31, 33, 63, 65, 127, 130]
every_task = pytest.mark.parametrize(("criterion", "n_classes"), TASKS)


def seed_of(*choices):
    return int.from_bytes(repr(choices).encode(), "little") % 1_000_003


@pytest.fixture
def verify(fast_paths):
    def verify(sample, **params):
        first, *others = (sample.fit(n_jobs=n_jobs, **params) for n_jobs in fast_paths())
        Audit(first, sample.X, sample.y, sample.weight).check()
        for other in others:
            assert_identical(first.tree_, other.tree_)
        rng = np.random.default_rng(0)
        fresh = rng.permuted(sample.X, axis=0)
        fresh[rng.random(fresh.shape) < 0.1] = np.nan
        assert_routes_by_its_rules(first, np.vstack([sample.X, fresh]))

    return verify


@every_task
@pytest.mark.parametrize("weights", WEIGHTS)
def test_numeric_columns(verify, criterion, n_classes, weights):
    seed = seed_of(criterion, n_classes, weights)
    rng = np.random.default_rng(seed)
    for n_rows in rng.choice(SIZES, 2, replace=False):
        kinds = rng.choice(list(NUMBERS), 4)
        verify(draw(seed, n_rows, n_classes, kinds, weights=weights), criterion=criterion)


@every_task
@pytest.mark.parametrize("missing", MISSING)
@pytest.mark.parametrize("weights", ["none", "zeros", "tenths", "fractional"])
def test_missing_values(verify, criterion, n_classes, missing, weights):
    seed = seed_of(criterion, n_classes, missing, weights)
    rng = np.random.default_rng(seed)
    kinds = rng.choice(list(NUMBERS), 3)
    sample = draw(seed, rng.choice(SIZES[2:]), n_classes, kinds, (2, 5), 0.2, weights)
    verify(sample, criterion=criterion, missing=missing, max_surrogates=(5, 5, 1, 0)[seed % 4])


@pytest.mark.parametrize(("criterion", "n_classes"), TASKS[:-1])
@pytest.mark.parametrize("levels", [3, 11, 12, 13, 70])
@pytest.mark.parametrize("level_penalty", ["auto", 0, 0.7])
def test_categories(verify, criterion, n_classes, levels, level_penalty):
    seed = seed_of(criterion, n_classes, levels)
    weights = list(WEIGHTS)[seed % len(WEIGHTS)]
    sample = draw(seed, 150, n_classes, (), (levels, 4), 0.1 * (levels != 12), weights)
    missing = MISSING[seed % 2 if level_penalty == 0.7 else 0]
    verify(sample, criterion=criterion, max_depth=4, level_penalty=level_penalty, missing=missing)


@pytest.mark.parametrize(("criterion", "n_classes"), [*TASKS[:3], *TASKS[4:7]])
@pytest.mark.parametrize(
    "limit",
    [
        {"max_depth": 3},
        {"min_samples_split": 17},
        {"min_samples_split": 0.21},
        {"min_samples_leaf": 2},
        {"min_samples_leaf": 19},
        {"min_samples_leaf": 0.061},
        {"min_weight_fraction_leaf": 0.05},
        {"min_impurity_decrease": 0.011},
    ],
    ids=str,
)
def test_stopping_rules(verify, criterion, n_classes, limit):
    seed = seed_of(criterion, n_classes, limit)
    sample = mixed(seed, 140, n_classes, list(WEIGHTS)[seed % len(WEIGHTS)])
    verify(sample, criterion=criterion, missing=MISSING[seed % 5 % 3], **limit)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3}, {0: 0.3, 1: 1.7}, {1: 0}], ids=str)
@pytest.mark.parametrize("weights", ["none", "zeros", "fractional"])
@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_class_weights(verify, class_weight, weights, criterion):
    verify(mixed(1, 70, 3, weights), class_weight=class_weight, criterion=criterion)


@every_task
@pytest.mark.parametrize("weights", ["none", "whole", "fractional"])
def test_large_nodes(verify, criterion, n_classes, weights):
    seed = seed_of(criterion, n_classes, weights)
    kinds = ("rounded", "sparse", "indicator", "close")
    sample = draw(seed, 2500, n_classes, kinds, (6,), 0.05 * (seed % 2), weights)
    verify(sample, criterion=criterion, max_depth=3, missing=MISSING[seed % 3])


@pytest.mark.parametrize(("criterion", "n_classes"), TASKS[:6])
def test_large_nodes_of_distinct_values(verify, criterion, n_classes):
    verify(draw(2, 1100, n_classes, ("normal",) * 2), criterion=criterion, max_depth=3)


@every_task
@pytest.mark.parametrize("weights", ["none", "whole", "fractional"])
def test_deep_trees_are_the_same_on_every_path(fast_paths, criterion, n_classes, weights):
    seed = seed_of(criterion, n_classes, weights)
    sample = draw(seed, 1500, n_classes, list(NUMBERS), (20,), 0.05 * (seed % 2), weights)
    params = {"criterion": criterion, "missing": MISSING[seed % 3], "max_depth": 14}
    first, *others = (sample.fit(n_jobs=n_jobs, **params) for n_jobs in fast_paths())
    for other in others:
        assert_identical(first.tree_, other.tree_)


@pytest.mark.parametrize(("criterion", "n_classes"), TASKS[:8])
@pytest.mark.parametrize("missing", MISSING[:2])
def test_best_first_growth_makes_the_best_waiting_split(fast_paths, criterion, n_classes, missing):
    sample = mixed(n_classes, 120, n_classes, "whole")
    params = {"criterion": criterion, "missing": missing}
    full = Audit(sample.fit(**params), sample.X, sample.y, sample.weight)
    nodes = np.flatnonzero(full.tree.is_split)
    gains = {full.rows[node].tobytes(): full.gain(node) for node in nodes}
    made, waiting = set(), {full.rows[0].tobytes()}
    for n_leaves in range(2, 12):
        model = sample.fit(max_leaf_nodes=n_leaves, **params)
        audit = Audit(model, sample.X, sample.y, sample.weight)
        present = [rows.tobytes() for rows in audit.rows]
        (new,) = {present[node] for node in np.flatnonzero(model.tree_.is_split)} - made
        assert gains[new] >= max(gains.get(rows, 0) for rows in waiting) - 1e-9
        made.add(new)
        waiting = set(present) - made
        assert len(waiting) == model.get_n_leaves() == n_leaves
    audit.check_statistics()
    for n_jobs in fast_paths():
        assert_identical(model.tree_, sample.fit(max_leaf_nodes=11, n_jobs=n_jobs, **params).tree_)


@pytest.mark.parametrize("n_classes", [0, 3])
def test_a_leaf_limit_that_is_not_reached_changes_nothing(verify, n_classes):
    verify(mixed(0, 70, n_classes), max_leaf_nodes=1000)


@pytest.mark.parametrize("n_classes", [0, 2])
@pytest.mark.parametrize("max_features", [1, "sqrt", "log2", 0.5])
def test_drawn_features_depend_on_the_seed_alone(fast_paths, n_classes, max_features):
    sample = draw(0, 200, n_classes, ("normal", "constant", "sparse", "indicator") * 4)
    first, *others = (
        sample.fit(max_features=max_features, random_state=1, n_jobs=n_jobs)
        for n_jobs in fast_paths()
    )
    for other in others:
        assert_identical(first.tree_, other.tree_)
    assert first.score(sample.X, sample.y) == 1  # it draws on past constant features
    reseeded = sample.fit(max_features=max_features, random_state=2)
    assert reseeded.tree_.feature.tolist() != first.tree_.feature.tolist()


def test_many_rows_are_routed_alike_on_any_thread_count(eager_threads):
    sample = mixed(0, 300, 3)
    model = sample.fit(missing="surrogate")
    expected = np.tile(model.predict_proba(sample.X), (300, 1))
    for n_jobs in (1, 2, 3):
        got = model.set_params(n_jobs=n_jobs).predict_proba(np.tile(sample.X, (300, 1)))
        np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize(
    "claim",
    [
        {"criterion": "log_loss"},
        {"max_depth": 9},
        {"min_samples_leaf": 30},
        {"missing": "surrogate"},
        {"level_penalty": 0},
    ],
    ids=str,
)
def test_the_audit_rejects_a_tree_grown_by_other_rules(claim):
    sample = mixed(0, 200, 3)
    model = sample.fit(max_depth=4).set_params(**claim)
    with pytest.raises(AssertionError):
        Audit(model, sample.X, sample.y, sample.weight).check()
