"""The one description of a fitted model, which prediction and every exporter read."""

from .model import FittedModel, describe
from .record import Description
from .training import Curve, HeldOutOutputs, Sizing, Training

__all__ = [
    "Curve",
    "Description",
    "FittedModel",
    "HeldOutOutputs",
    "Sizing",
    "Training",
    "describe",
]
