"""Each library's SHAP values for its own fitted model. Libraries are imported only on use."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from .job import SAPWOOD

# These only explain; the model is the other library's.
MODEL_OF = {"shap": "scikit-learn", "woodelf": "xgboost"}


def explainer(
    contender: str, model: Any, background: np.ndarray | None, pairs: bool
) -> Callable[[np.ndarray], object]:
    """With what can be made once for a model already made."""
    if contender == SAPWOOD:
        explain = import_module("sapwood").shap_values
        return lambda X: explain(model, X, background=background, interactions=pairs)
    if contender == "xgboost":
        matrix, booster = import_module("xgboost").DMatrix, model.get_booster()
        return lambda X: booster.predict(
            matrix(X), pred_contribs=not pairs, pred_interactions=pairs
        )
    if contender == "lightgbm":
        return lambda X: model.booster_.predict(X, pred_contrib=True, num_threads=1)
    if contender == "catboost":
        pool, kind = (
            import_module("catboost").Pool,
            "ShapInteractionValues" if pairs else "ShapValues",
        )
        return lambda X: model.get_feature_importance(pool(X), type=kind, thread_count=1)
    if contender == "shap":
        made = import_module("shap").TreeExplainer(model, background)
        return (
            made.shap_interaction_values
            if pairs
            else partial(made.shap_values, check_additivity=False)
        )
    frame = import_module("pandas").DataFrame
    background = None if background is None else frame(background)
    made = import_module("woodelf").WoodelfExplainer(model, background)
    method = made.shap_interaction_values if pairs else made.shap_values
    return lambda X: method(frame(X), verbose=False)
