"""Sizing by AIC, BIC and MDL, and what each way of sizing makes of noise, XOR and steps."""

import numpy as np
import pytest
from reference.audit import assert_same_splits
from reference.subtrees import all_subtrees
from reference.tables import Sample, draw

import sapwood

WAYS = {
    "prune by mdl": lambda sample: sample.fit().prune(ic="mdl"),
    "prune by bic": lambda sample: sample.fit().prune(ic="bic"),
    "stop by mdl": lambda sample: sample.fit(stop="mdl"),
    "stop by bic": lambda sample: sample.fit(stop="bic"),
    "one standard error": lambda sample: sample.fit(cv=10, rule="1se"),
}


def likelihoods_and_prices(sample, tree, ic):
    """Each node's NLL as a leaf, with weights scaled to mean 1, and what splitting it costs."""
    n, shares = len(sample.y), tree.value[:, 0]
    weight = tree.weighted_n_node_samples * n / tree.weighted_n_node_samples[0]
    nll = -weight * (shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=1)
    prices = np.full(len(nll), (shares.shape[1] - 1) * (1 if ic == "aic" else np.log(n) / 2))
    if ic == "mdl":  # every value of these columns is distinct
        prices += np.log(sample.X.shape[1] * np.maximum(tree.n_node_samples - 1, 1))
    return nll, prices


@pytest.mark.parametrize("ic", ["aic", "bic", "mdl"])
@pytest.mark.parametrize("weights", ["none", "whole", "fractional"])
@pytest.mark.parametrize("n_classes", [2, 3])
class TestAgainstTheFormulas:
    def test_pruning_finds_the_lowest_criterion(self, ic, weights, n_classes):
        sample = draw(n_classes, 400, n_classes, weights=weights)
        model = sample.fit(max_leaf_nodes=14)
        tree = model.prune(ic=ic).tree_
        nll, prices = likelihoods_and_prices(sample, tree, ic)
        got = np.where(tree.is_split, prices, nll).sum()
        nll, prices = likelihoods_and_prices(sample, model.tree_, ic)
        above = np.zeros(len(nll))  # each leaf's share of the prices of its ancestors
        for node, parent in enumerate(model.tree_.parent[1:], 1):
            above[node] = (above[parent] + prices[parent]) / 2
        best = min((nll + above)[leaves].sum() for leaves in all_subtrees(model.tree_))
        assert got == pytest.approx(best)
        root = (n_classes - 1) * (1 if ic == "aic" else np.log(400) / 2)
        assert getattr(model.prune(ic=ic), f"{ic}_") == pytest.approx(best + root)

    def test_forward_search_ends_when_no_split_pays(self, ic, weights, n_classes):
        sample = draw(n_classes, 400, n_classes, weights=weights)
        full = sample.fit(criterion="entropy").tree_
        nll, prices = likelihoods_and_prices(sample, full, ic)
        pays = full.is_split & (nll - nll[full.children_left] - nll[full.children_right] > prices)
        assert_same_splits(sample.fit(stop=ic).tree_, full.cut(pays))


@pytest.mark.parametrize("ic", ["aic", "bic", "mdl"])
@pytest.mark.parametrize("n_classes", [0, 2])
def test_the_scale_of_the_weights_does_not_matter(ic, n_classes):
    sample = draw(0, 300, n_classes, weights="whole")
    scaled = sample._replace(weight=sample.weight * 1e-9)
    assert_same_splits(sample.fit(stop=ic).tree_, scaled.fit(stop=ic).tree_)
    assert_same_splits(sample.fit().prune(ic=ic).tree_, scaled.fit().prune(ic=ic).tree_)


def noise(seed, n_classes):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, n_classes, 300) if n_classes else rng.normal(size=300)
    return Sample(rng.normal(size=(300, 5)), y, None, [])


@pytest.mark.parametrize("way", ["prune by mdl", "stop by mdl", "one standard error"])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_noise_gives_the_root(way, n_classes):
    sizes = [WAYS[way](noise(seed, n_classes)).get_n_leaves() for seed in range(40)]
    assert sizes.count(1) >= 36


@pytest.mark.parametrize("seed", range(3))
def test_pruning_keeps_the_xor_that_forward_search_misses(seed):
    X = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (100, 1))
    y = X[:, 0] ^ X[:, 1] ^ (np.random.default_rng(seed).random(400) < 0.1)
    sizes = {name: way(Sample(X, y, None, [])).get_n_leaves() for name, way in WAYS.items()}
    assert sizes == {name: 1 if name.startswith("stop") else 4 for name in WAYS}


@pytest.mark.parametrize("way", WAYS)
def test_the_steps_of_a_noisy_step_function_are_found(way):
    sizes = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 4, 400)
        y = np.array([0, 3, 1, 5])[x.astype(int)] + rng.normal(0, 0.4, 400)
        tree = WAYS[way](Sample(x[:, None], y, None, [])).tree_
        assert np.abs(tree.threshold[tree.is_split] - [[1], [2], [3]]).min(axis=1).max() < 0.1
        sizes.append(tree.n_leaves)
    # BIC does not pay for the search over thresholds, so it keeps a few splits too many.
    assert np.median(sizes) <= (12 if "bic" in way else 4)


@pytest.mark.parametrize("way", WAYS)
def test_steps_without_noise_are_fitted_exactly(way):
    x = np.arange(120.0) // 5
    model = WAYS[way](Sample(x[:, None], x // 6 * 0.1, None, []))
    assert model.get_n_leaves() == 4
    assert np.isfinite(model.nll_)


def test_regression_nll_is_gaussian():
    sample = draw(0, 100, 0)
    model = sample.fit(max_depth=2)
    variance = np.mean((model.predict(sample.X) - sample.y) ** 2)
    assert model.nll_ == pytest.approx(50 * np.log(2 * np.pi * np.e * variance))


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
def test_a_regressions_criteria_are_its_likelihood_and_its_price(criterion):
    X, y = np.arange(8.0)[:, None], np.array([1, 2, 1, 3, 9, 8, 9, 12])
    more = {"exposure": np.linspace(2, 3, 8)} if criterion == "poisson" else {}
    model = sapwood.DecisionTreeRegressor(criterion=criterion, max_depth=1)
    nll = model.fit(X, y, **more).nll_
    for weight in (None, np.full(8, 5)):
        model.fit(X, y, weight, **more)
        expected = [nll + 2, nll + np.log(8), nll + np.log(8) + np.log(7)]
        assert [model.aic_, model.bic_, model.mdl_] == pytest.approx(expected)
