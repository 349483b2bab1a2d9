"""What the layers below the estimators may ask of one."""

from typing import Protocol

import numpy as np

from .record import Description
from .training import Training


class FittedModel(Protocol):
    """Any fitted sapwood estimator."""

    @property
    def description_(self) -> Description: ...

    @property
    def training_(self) -> Training: ...

    @property
    def feature_importances_(self) -> np.ndarray: ...

    @property
    def n_jobs(self) -> int | None: ...

    def with_description(self, description: Description, n_jobs: int | None) -> "FittedModel": ...


def describe(model: FittedModel) -> Description:
    """The description of a model that a user gave, which may be unfitted or something else."""
    if not hasattr(type(model), "description_"):
        raise TypeError(f"Expected a fitted sapwood model; got {type(model).__name__}.")
    return model.description_
