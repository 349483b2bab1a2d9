"""A booster's fit on a cluster, from typed columns to trees."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ... import checks
from ..._core.thread_pool import ThreadPool
from ...data import LabelledData, TrainingData
from ...tree.structure import Tree
from ..losses import Loss
from ..rounds import Booster, Scores, Shape
from ..validation import read_eval_set
from .gathering import before_gathering, is_dask
from .growing import ClusterBooster
from .reading import SpreadData
from .sharding import shard_rows


class Fit(NamedTuple):
    outline: TrainingData  # a row for each class, with a gap in each feature that has any
    trees: list[Tree]
    start: np.ndarray
    factors: np.ndarray | None  # of the classes
    training: list[float]  # the loss after each round that was kept
    validation: list[float]
    held_out: LabelledData | None  # those of an eval_set; any others stay on the workers


def fit_on_cluster(
    model: Any,
    spread: SpreadData,
    eval_set: Any,
    loss: Loss,
    shape: Shape,
    directions: np.ndarray | None,
    seed: int,
    run: Callable[[Booster, Scores | None], tuple[list[Tree], int]],
) -> Fit:
    """`run` is `run_rounds` with its other arguments."""
    data, class_weight = spread.outline, getattr(model, "class_weight", None)
    share = checks.number("validation_fraction", model.validation_fraction, 0, 1, "()")
    holds_out = eval_set is None and model.n_iter_no_change is not None
    sharded = shard_rows(
        spread, loss, shape, model.max_bins, class_weight, share if holds_out else None, seed
    )
    facts, start, validation, held_out = sharded.facts, sharded.common.start, None, None
    if eval_set is not None:
        given = eval_set[0] if isinstance(eval_set, list) and len(eval_set) == 1 else eval_set
        if isinstance(given, tuple | list) and given and is_dask(given[0]):
            before_gathering(given[0], "eval_set")
        held_out = read_eval_set(data, eval_set, facts.factors, type(model).__name__)
        validation = Scores(held_out, facts.losses[0].for_validation(), ThreadPool(), start)
    booster = ClusterBooster(sharded, data.schema, shape, directions)
    validation = validation or booster.held_out
    trees, kept = run(booster, validation)
    rounds = kept // len(start)
    target = np.arange(1 if data.classes is None else len(data.classes))
    columns = [np.full(len(target), 0.0 if full else np.nan) for full in sharded.complete]
    return Fit(
        replace(data, columns=columns, target=target, sample_weight=None, exposure=None),
        trees[:kept],
        start,
        facts.factors,
        booster.training.history[:rounds],
        validation.history[1 : rounds + 1] if validation else [],
        held_out,
    )
