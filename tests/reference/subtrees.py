"""Pruning by listing every subtree, and cross-validation by a plain loop over the public API."""

import numpy as np

from .audit import row_weights


def all_subtrees(tree, node=0):
    """Each pruned subtree, as the list of its leaves."""
    found = [[node]]
    if tree.is_split[node]:
        lefts = all_subtrees(tree, tree.children_left[node])
        rights = all_subtrees(tree, tree.children_right[node])
        found += [left + right for left in lefts for right in rights]
    return found


def node_risks(tree, risk="impurity"):
    wrong = risk == "error" and not tree.is_regression
    per_unit = 1 - tree.value[:, 0].max(axis=1) if wrong else tree.impurity
    return per_unit * tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]


def leaf_risk(tree, risk="impurity"):
    return node_risks(tree, risk)[~tree.is_split].sum()


def total_charge(tree, risk="impurity", leaves=None):
    """What the splits above `leaves` were charged for their levels."""
    risks, total = node_risks(tree, risk), 0
    splits = np.flatnonzero(tree.is_categorical)
    above = set(splits) if leaves is None else set()
    for node in leaves or ():
        while (node := tree.parent[node]) >= 0:
            above.add(node)
    for node, share in zip(splits, tree.charges, strict=True):
        gain = risks[node] - risks[tree.children_left[node]] - risks[tree.children_right[node]]
        total += share * gain * (node in above)
    return total


def least_risks(tree, risk):
    """The least risk plus charge of a subtree with 1, 2, … leaves."""
    risks, least = node_risks(tree, risk), np.full(tree.n_leaves, np.inf)
    for leaves in all_subtrees(tree):
        total = risks[leaves].sum() + total_charge(tree, risk, leaves)
        least[len(leaves) - 1] = min(least[len(leaves) - 1], total)
    return least


def size_at(least, alpha):
    """The leaves of the smallest subtree that minimises risk + alpha * leaves."""
    total = least + alpha * np.arange(len(least))
    return 1 + np.argmax(total <= total.min() + 1e-12 * least[0])


def exact_path(least):
    """Rows of alpha, risk and leaves, from alpha = 0 to the root."""
    rows, alpha = [], 0.0
    while True:
        size = size_at(least, alpha)
        rows.append((alpha, least[size - 1], size))
        if size == 1:
            return np.array(rows)
        alpha = min(
            (least[fewer - 1] - least[size - 1]) / (size - fewer) for fewer in range(1, size)
        )


def losses(model, X, y, scoring):
    """Each row's loss."""
    if scoring == "squared_error":
        return (model.predict(X) - y) ** 2
    if scoring == "poisson":
        rate = model.predict(X)
        return y * np.log(np.where(y > 0, y / rate, 1)) - y + rate
    if scoring == "error":
        return (model.predict(X) != y) * 1.0
    shares, truth = model.predict_proba(X), y[:, None] == model.classes_
    if scoring == "brier":
        return ((shares - truth) ** 2).sum(axis=1) + ~truth.any(axis=1)
    return -np.log(np.maximum((shares * truth).sum(axis=1), np.finfo(float).eps))


def cross_validate(sample, folds, scoring, search="alpha", max_leaves=None, **params):
    """What `cv_results_` should hold."""
    full = sample.fit(**params)
    if search == "alpha":
        path = full.pruning_path()
        alphas, sizes = path.ccp_alphas[::-1], path.n_leaves[::-1]
        ways = [{"alpha": alpha} for alpha in [1e300, *np.sqrt(alphas[1:] * alphas[:-1])]]
        sizes = sizes[sizes <= (max_leaves or np.inf)]
    else:
        sizes = np.arange(1, min(full.get_n_leaves(), max_leaves or 100) + 1)
    held_out = np.concatenate([test for _, test in folds])
    weight = row_weights(full, sample.y, sample.weight)[held_out]
    trees = [(sample.take(train).fit(**params), sample.take(test)) for train, test in folds]
    names = ["train_risk", "cv_loss", "cv_se"] + ["cv_error"] * (
        scoring not in ("squared_error", "poisson")
    )
    results = {name: [] for name in names}
    for place, size in enumerate(sizes):
        loss, wrong = [], []
        for model, test in trees:
            way = {"n_leaves": min(size, model.get_n_leaves())}
            pruned = model.prune(**(ways[place] if search == "alpha" else way))
            loss.extend(losses(pruned, test.X, test.y, scoring))
            wrong.extend(losses(pruned, test.X, test.y, "error"))
        mean = np.average(loss, weights=weight)
        variance = np.average((loss - mean) ** 2, weights=weight)
        row = (
            leaf_risk(full.prune(n_leaves=size).tree_, full.ccp_risk),
            mean,
            np.sqrt(variance / len(set(held_out[weight > 0]))),
            np.average(wrong, weights=weight),
        )
        for name, value in zip(names, row, strict=False):
            results[name].append(value)
    if search == "alpha":
        results["alpha"] = alphas[: len(sizes)]
    return results | {"n_leaves": sizes}
