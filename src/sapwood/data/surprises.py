"""What new rows hold that training did not, gathered over any number of blocks and told once."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from .notices import counted, listing, notice
from .types.feature import Feature
from .types.levels import is_empty

_MOST_LEVELS = 1_000  # that are remembered of a column, since each row may bring another


class Surprises:
    """Unseen levels, and which of the features at `places` have had no value."""

    def __init__(self, features: Sequence[Feature], places: list[int]) -> None:
        self._features, self._empty, self._n_rows = features, places, 0
        self._unseen: dict[int, tuple[int, dict[Any, None]]] = {}

    def add_unseen(self, place: int, counts: dict[Any, int]) -> None:
        """Note how many cells of a feature hold each of some unseen levels."""
        if counts:
            n_cells, levels = self._unseen.get(place, (0, {}))
            levels = dict.fromkeys(islice(levels | counts, _MOST_LEVELS))
            self._unseen[place] = n_cells + sum(counts.values()), levels

    def add(self, columns: Any, n_rows: int) -> "Surprises":
        """Note some encoded rows."""
        self._empty = [place for place in self._empty if self._is_empty(place, columns[place])]
        self._n_rows += n_rows
        return self

    def _is_empty(self, place: int, values: Any) -> bool:
        feature = self._features[place]
        if feature.empty or feature.left_out or place in self._unseen:
            return False
        return values[0] < 0 > values.max() if feature.kind == "category" else is_empty(values)

    def tell(self) -> None:
        """Give the notices."""
        if self._unseen:
            found = "; ".join(map(self._describe, sorted(self._unseen)))
            notice(f"Levels not seen in training are treated as missing: {found}.")
        if self._n_rows > 1 and self._empty:
            names = [self._features[place].name for place in self._empty]
            notice(f"Column {listing(names)} is empty in every row, and was not in training.")

    def _describe(self, place: int) -> str:
        n_cells, levels = self._unseen[place]
        shown = listing([*levels], 3) + " at least" * (len(levels) == _MOST_LEVELS)
        return f"{counted(n_cells, 'cell')} in {self._features[place].name!r} ({shown})"
