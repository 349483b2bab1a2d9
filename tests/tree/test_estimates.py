"""The vector builds skip features by estimates of their gains, which must never skip the best."""

import numpy as np
import pytest
from reference.audit import assert_identical
from reference.tables import NUMBERS, draw

from sapwood._core import tuning
from sapwood._core.builds import RUNNABLE

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DataWarning")

WEIGHTS = {
    "none": lambda rng, y: None,
    "integer": lambda rng, y: rng.integers(1, 9, len(y)) * 1.0,
    "fractional": lambda rng, y: rng.random(len(y)),
    "widely spread": lambda rng, y: np.exp(rng.normal(size=len(y)) * 4),
    "by class": lambda rng, y: np.where(y > np.median(y) - 1e-9, 333.3, 1),
}


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("criterion", ["squared_error", "poisson", "gini", "entropy"])
def test_every_build_grows_the_baselines_tree(monkeypatch, criterion, weights):
    for seed in range(12):
        rng = np.random.default_rng([seed, len(criterion), len(weights)])
        n_classes = (2, 2, 3, 2, 4, 9)[seed % 6] if criterion in ("gini", "entropy") else 0
        kinds = rng.choice(list(NUMBERS), 5)
        sample = draw(seed, int(10 ** rng.uniform(1, 4)), n_classes, kinds, (), 0.1 * (seed % 2))
        if criterion == "poisson":
            rate = np.exp(sample.y / sample.y.std()) * 10 ** rng.uniform(-2, 5)
            sample = sample._replace(y=rng.poisson(rate) + np.eye(1, len(rate))[0])
        sample = sample._replace(weight=WEIGHTS[weights](rng, sample.y))
        params = {
            "criterion": criterion,
            "missing": "surrogate" if seed % 4 == 1 else "separate",
            "min_samples_leaf": (1, 1, 3, 20)[seed // 3],
        }
        trees = []
        for build in RUNNABLE:
            monkeypatch.setattr(tuning, "simd", build)
            trees.append(sample.fit(**params).tree_)
            assert_identical(trees[0], trees[-1])


@pytest.mark.parametrize("weight", [1e-8, 2e-5, 0.37, 5, 12345.6])
@pytest.mark.parametrize("missing", ["separate", "surrogate"])
def test_class_weights_give_the_tree_of_row_weights(fast_paths, weight, missing):
    sample = draw(0, 3000, 2, ("normal", "normal", "tied", "sparse"), (), 0.1)
    by_row = sample._replace(weight=np.where(sample.y, weight, 1.0)).fit(missing=missing)
    for n_jobs in fast_paths():
        by_class = sample.fit(class_weight={1: weight}, missing=missing, n_jobs=n_jobs)
        assert_identical(by_class.tree_, by_row.tree_)
