from collections.abc import Sequence

from numpy import ndarray

class GridTrees:
    def __init__(self, trees: Sequence[object], groups: int, vote: bool) -> None: ...
    def sums(
        self, X: ndarray, feature: int, values: ndarray, weight: ndarray | None
    ) -> ndarray: ...
