"""One ordered map, over threads or an executor."""

from .cores import count_threads
from .ordered import ordered_map

__all__ = ["count_threads", "ordered_map"]
