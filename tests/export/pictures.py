"""What the tests of the plots and of the report share."""

import functools
import itertools

import numpy as np
import pandas as pd

import sapwood


@functools.cache
def wordy_tree():
    rng = np.random.default_rng(0)
    names = [f"Average_monthly_balance_over_the_last_{k}_months (EUR)" for k in range(4)]
    X = pd.DataFrame(rng.normal(size=(7000, 4)).round(3), columns=names)
    town = rng.integers(12, size=len(X))
    score = X.sum(axis=1) + town % 3 + 2 * rng.normal(size=len(X))
    X["WHERE THE CUSTOMER LIVES"] = [f"Municipality of Westmoreland {code}" for code in town]
    labels = np.array(["declined after manual review", "approved", "referred to an underwriter"])
    return sapwood.DecisionTreeClassifierCV(cv=3).fit(X, labels[np.digitize(score, [0, 2])])


def assert_apart(boxes, frame):
    """Boxes are (x0, y0, x1, y1). Lines of text may touch."""
    boxes = np.array(boxes)
    assert (boxes[:, :2] >= frame[:2]).all() and (boxes[:, 2:] <= frame[2:]).all()
    for a, b in itertools.combinations(boxes.tolist(), 2):
        assert min(a[2], b[2]) <= max(a[0], b[0]) or min(a[3], b[3]) <= max(a[1], b[1]) + 1.5
