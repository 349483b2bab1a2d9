from collections.abc import Sequence

from numpy import ndarray

class BinRouter:
    def __init__(
        self,
        prepared: object,
        bins: object,
        columns: list[ndarray],
        table_rows: ndarray | None,
        sources: Sequence[int | ndarray],
    ) -> None: ...
    def add_steps(
        self, model: object, raw: ndarray, chosen: ndarray, start: int, stop: int
    ) -> None: ...
