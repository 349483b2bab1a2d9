"""The shap package gives the same values for the same trees, and draws ours."""

from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from reference.ensembles import fit
from reference.tables import draw

import sapwood

shap = pytest.importorskip("shap")
matplotlib.use("Agg")
PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"


def for_shap(description):
    trees = []
    for tree, leaves in description.terms(description.n_scores - 1):
        values = np.zeros((tree.node_count, 1))
        values[~tree.is_split, 0] = leaves / description.divisor
        trees.append(
            {
                "children_left": tree.children_left,
                "children_right": tree.children_right,
                "children_default": np.where(
                    tree.missing_go_to_left, tree.children_left, tree.children_right
                ),
                "features": tree.feature,
                "thresholds": tree.threshold,
                "values": values,
                "node_sample_weight": tree.weighted_n_node_samples.copy(),
            }
        )
    return {"trees": trees}


@pytest.mark.parametrize("family", ["RandomForest", "GradientBoosting"])
def test_it_finds_the_same_values(family):
    sample = draw(0, 500, 2, ("normal",) * 12, missing_share=0.05)
    X = sample.X[:] = sample.X.astype(np.float32).astype(float)  # as shap reads a background
    model = fit(family, sample, max_depth=None if family == "RandomForest" else 6)
    trees = for_shap(model.description_)
    theirs = shap.TreeExplainer(trees)
    assert_allclose(sapwood.shap_values(model, X).values, theirs.shap_values(X), atol=1e-12)
    pairs = sapwood.shap_values(model, X[:9], interactions=True).values
    assert_allclose(pairs, theirs.shap_interaction_values(X[:9]), atol=1e-12)
    theirs = shap.TreeExplainer(trees, X[-30:], feature_perturbation="interventional")
    found = sapwood.shap_values(model, X[:50], background=X[-30:])
    assert_allclose(found.values, theirs.shap_values(X[:50]), atol=1e-6)  # it works in floats


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("target", ["body_mass_g", "sex", "species"])
def test_its_plots_take_our_values(target):
    kind = sapwood.GradientBoostingRegressor if "mass" in target else sapwood.RandomForestClassifier
    found = sapwood.shap_values(
        kind(n_estimators=9, random_state=0).fit(PENGUINS, target), PENGUINS
    )
    explanation = found.to_shap()
    if target == "species":
        explanation = explanation[:, :, "probability of Gentoo"]
    for draw_it, shown, word in (
        (shap.plots.beeswarm, explanation, "island"),
        (shap.plots.bar, explanation, "island"),
        (shap.plots.waterfall, explanation[0], "Torgersen = island"),
        (shap.plots.scatter, explanation[:, "island"], "Torgersen"),
    ):
        draw_it(shown, show=False)
        axes = pyplot.gcf().axes
        labels = [
            one.get_text() for ax in axes for one in ax.get_xticklabels() + ax.get_yticklabels()
        ]
        pyplot.close("all")
        assert any(word in label for label in labels), labels
