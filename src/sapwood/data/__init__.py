"""From arrays, frames and files to typed columns that the core can read."""

from .cells import Columns
from .notices import DataWarning
from .schema import Schema
from .sources import read_table
from .table import Table
from .training import LabelledData, TrainingData, labelled_data, suggests_classes, training_data
from .types.feature import Feature

__all__ = [
    "Columns",
    "DataWarning",
    "Feature",
    "LabelledData",
    "Schema",
    "Table",
    "TrainingData",
    "labelled_data",
    "read_table",
    "suggests_classes",
    "training_data",
]
