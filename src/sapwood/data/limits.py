"""The largest data that sapwood accepts."""

from collections.abc import Iterable
from itertools import pairwise

from ..messages import message, task

MAX_ROWS = 2**30 - 1
MAX_COLUMNS = 2**24 - 1
MAX_CLASSES = 65_535
MAX_LEVELS = 2**24
MAX_TARGET = 1e150  # squares of a regression target must stay finite
MAX_EXACT_INTEGER = 2**53  # float64 holds every whole number up to here
MAX_EXPANSION = 250  # of a compressed file, once its text is longer than
FREE_TEXT_BYTES = 2**29

# Above this many classes, the average class must have two rows or more.
MANY_CLASSES = 1_000


def check_shape(n_rows: int, n_columns: int) -> None:
    """Refuse training data that are empty or too large."""
    for count, noun, limit in ((n_rows, "sample", MAX_ROWS), (n_columns, "feature", MAX_COLUMNS)):
        if count == 0:
            raise ValueError(
                f"Found 0 {noun}(s) (shape=({n_rows}, {n_columns})) "
                "while a minimum of 1 is required."
            )
        if count > limit:
            raise ValueError(f"X has {count:,} {noun}s; the limit is {limit:,}. Use fewer.")


def check_classes(n_classes: int, n_rows: int) -> None:
    if n_classes > MAX_CLASSES:
        cause = f"the limit is {MAX_CLASSES:,}"
    elif n_classes > max(MANY_CLASSES, n_rows // 2):
        cause = f"nearly each of the {n_rows:,} rows is its own class"
    else:
        return
    text = "The target has {:,} classes, and {}. Use {} for a quantity, or merge the classes."
    raise ValueError(message(text, n_classes, cause, task("regression")))


def check_expansion(path: str, n_text_bytes: int, n_file_bytes: int) -> None:
    if n_text_bytes > max(FREE_TEXT_BYTES, MAX_EXPANSION * n_file_bytes):
        raise ValueError(
            f"{path} expands past the limit of {FREE_TEXT_BYTES >> 20} MiB and {MAX_EXPANSION} "
            "times its size. If it is a real table, decompress it first."
        )


def check_integers(name: str, integers: Iterable[int]) -> None:
    """Refuse distinct whole numbers that float64 cannot tell apart."""
    for a, b in pairwise(sorted({n for n in integers if MAX_EXACT_INTEGER <= abs(n) < 2**1023})):
        if float(a) == float(b):
            text = "Column {!r} has whole numbers too large to tell apart in float64 ({} and {}). "
            text += "Subtract an offset, or name the column in {categorical} or {drop}."
            raise ValueError(message(text, name, a, b))


def check_levels(name: str, n_levels: int) -> None:
    if n_levels > MAX_LEVELS:
        raise ValueError(
            f"Column {name!r} has {n_levels:,} levels; the limit is {MAX_LEVELS:,}. "
            "Leave it out, or merge its levels."
        )


def check_span(span: float) -> None:
    """Of a regression target whose squared errors are compared."""
    if 0 < span < 1e-140:
        raise ValueError("The target spans less than 1e-140, too little to square. Rescale it.")
