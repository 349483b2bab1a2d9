"""Poisson trees with exposure and trees with costs, beside R's rpart on its own tables."""

import io
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sapwood

pytestmark = pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with rpart")
SCRIPT = """
library(rpart)
rows <- na.omit({table})
limits <- rpart.control(cp = {cp}, xval = 0, minsplit = 20, minbucket = 7, maxdepth = 4)
fit <- rpart({formula}, rows, {options}, control = limits)
rows$leaf <- fit$where
rows$predicted <- predict(fit, type = "vector")
rows$risk <- fit$frame$dev[fit$where]
rows$root_risk <- fit$frame$dev[1]
write.csv(rows, row.names = FALSE)
"""
AS_RPART = {"min_samples_split": 20, "min_samples_leaf": 7, "max_depth": 4, "level_penalty": 0}


def rpart(table, formula, options, cp):
    script = SCRIPT.format(table=table, formula=formula, options=options, cp=cp)
    done = subprocess.run(
        ["Rscript", "-"], input=script, text=True, capture_output=True, check=True
    )
    return pd.read_csv(io.StringIO(done.stdout))


def assert_same_leaves(model, X, theirs):
    assert theirs.leaf.nunique() > 2
    assert_array_equal(pd.factorize(model.apply(X))[0], pd.factorize(theirs.leaf)[0])


@pytest.mark.parametrize(
    ("table", "count", "exposure", "features"),
    [
        ("stagec", "pgstat", "pgtime", "age eet g2 grade gleason ploidy"),
        ("transform(solder, boards = 1)", "skips", "boards", "Opening Solder Mask PadType Panel"),
        (
            "as.data.frame(Seatbelts)",
            "DriversKilled",
            "kms",
            "PetrolPrice law front rear",
        ),
    ],
)
def test_poisson_trees_with_exposure(table, count, exposure, features):
    """A huge `shrink` turns off rpart's shrinking of each rate towards the root's."""
    formula = f"cbind({exposure}, {count}) ~ {features.replace(' ', ' + ')}"
    theirs = rpart(table, formula, "method = 'poisson', parms = list(shrink = 1e5)", 0.02)
    X, half_deviance = theirs[features.split()], theirs.root_risk[0] / 2
    alpha = 0.02 * half_deviance / theirs[exposure].sum()
    model = sapwood.DecisionTreeRegressor(criterion="poisson", ccp_alpha=alpha, **AS_RPART)
    model.fit(X, theirs[count], exposure=theirs[exposure])
    assert_same_leaves(model, X, theirs)
    assert_allclose(model.predict(X), theirs.predicted, 1e-6)
    assert model.nll_ == pytest.approx(theirs.groupby("leaf").risk.first().sum() / 2, 1e-6)


@pytest.mark.parametrize(
    ("table", "target", "features", "costs"),
    [
        ("kyphosis", "Kyphosis", "Age Number Start", [[0, 3], [4, 0]]),
        ("stagec", "pgstat", "age eet g2 grade gleason ploidy", [[0, 1], [5, 0]]),
        ("solder", "Opening", "skips Solder Mask", [[0, 1, 4], [2, 0, 1], [6, 1, 0]]),
    ],
)
def test_trees_with_a_loss_matrix(table, target, features, costs):
    matrix = f"matrix(c({', '.join(map(str, np.ravel(costs)))}), {len(costs)}, byrow = TRUE)"
    formula = f"{target} ~ {features.replace(' ', ' + ')}"
    theirs = rpart(table, formula, f"method = 'class', parms = list(loss = {matrix})", 0.005)
    X = theirs[features.split()]
    model = sapwood.DecisionTreeClassifierCV(costs=costs, cv=2, **AS_RPART).fit(X, theirs[target])
    assert model.pruning_path().impurities[-1] * len(X) == pytest.approx(theirs.root_risk[0])
    model = model.prune(alpha=0.005 * theirs.root_risk[0] / len(X))
    assert_same_leaves(model, X, theirs)
    assert_array_equal(model.predict(X), model.classes_[theirs.predicted - 1])
