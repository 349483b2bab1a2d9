"""A model's whole graph."""

import json
from typing import Any

import numpy as np

from ...boosting.derived import SUM, Column
from ...description import Description
from ...description.record import TIE
from . import ensemble, walk
from .columns import ColumnWriter
from .graph import Graph, Value, check_size
from .inputs import PREDICTION, PROBABILITIES, input_names
from .rules import read_rules

MAX_OBLIQUE = 64  # splits whose sums are worked out for every row, each as a column
_NODE_BYTES = 18  # at the least, in a model that is near the limit


def serialize(model: Description) -> bytes:
    """The contents of an ONNX file."""
    check_size(_NODE_BYTES * sum(tree.node_count + len(tree.surrogates) for tree in model.trees))
    names = input_names(model.schema)
    graph = Graph(names.values())
    outputs: Any = model.outputs(_scores(graph, model))  # type: ignore[arg-type]
    features = {name: model.schema.features[index] for index, name in names.items()}
    metadata: dict[str, Any] = {
        "inputs": {
            name: {"column": one.name, "kind": one.kind, "levels": list(map(str, one.levels))}
            for name, one in features.items()
        }
    }
    if model.classes is None:
        per = "" if model.schema.exposure is None else ", per unit of exposure"
        graph.output(PREDICTION, outputs.reshape(-1), [], f"The predicted target{per}.")
    else:
        labels = _labels(model.classes)
        chosen = graph.op("Gather", labels, _decide(outputs, model.costs))
        graph.output(PREDICTION, chosen, [], "The predicted class.")
        doc = 'A column for each class, in the order of "classes" in the metadata.'
        graph.output(PROBABILITIES, outputs, [len(labels)], doc)
        metadata["classes"] = labels.tolist()
    return graph.to_bytes(model.name, {key: json.dumps(one) for key, one in metadata.items()})


def _scores(graph: Graph, model: Description) -> Value:
    rules, derived = read_rules(model.trees), []
    if model.derived is not None:
        derived = list(map(model.derived.column, range(len(model.derived.features))))
    if any(len(tree.surrogates) for tree in model.trees) or rules.is_oblique.sum() > MAX_OBLIQUE:
        total = walk.summed_leaves(model, rules, ColumnWriter(graph, model.schema, derived))
    else:
        derived += [Column(SUM, terms.ravel()) for terms in ensemble.oblique_sums(rules)]
        total = ensemble.summed_leaves(model, rules, ColumnWriter(graph, model.schema, derived))
    if model.baseline is not None:
        total = total + model.baseline
    return total if model.divisor == 1 else total / model.divisor


def _decide(probabilities: Value, costs: np.ndarray | None) -> Value:
    """As `Description.decide`: the first class that ties with the best."""
    if costs is None:
        ties = probabilities * (1 + TIE) >= probabilities.max(1, keepdims=True)
    else:
        expected = probabilities @ costs
        ties = expected <= expected.min(1, keepdims=True) * (1 + TIE)
    return ties.graph.op("ArgMax", ties.astype(np.int32), dtype=np.int64, axis=1, keepdims=0)


def _labels(classes: np.ndarray) -> np.ndarray:
    """As booleans, 64-bit numbers or else text."""
    labels = classes if classes.dtype.kind in "Mm" else np.array(classes.tolist())
    return labels if labels.dtype.kind in "biuf" else np.array(list(map(str, classes)), object)
