"""Checks of parameter values. Each returns the value, or raises an error that names it."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from .messages import message, parameter


def refuse(name: str, value: Any, wanted: str) -> ValueError:
    return ValueError(message("{} must be {}; got {!r}.", parameter(name), wanted, value))


def is_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def one_of(name: str, value: Any, options: Collection[Any]) -> Any:
    if not isinstance(value, str | None) or value not in options:
        raise refuse(name, value, "one of " + ", ".join(map(repr, options)))
    return value


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise refuse(name, value, "True or False")
    return bool(value)


def integer(name: str, value: Any, least: int, most: float = math.inf) -> int:
    if not (is_integer(value) and least <= value <= most):
        limits = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise refuse(name, value, f"a whole number {limits}")
    return min(int(value), 2**40)


def number(name: str, value: Any, least: float, most: float = math.inf, ends: str = "[]") -> float:
    """`ends` says which limits are allowed values, as in interval notation."""
    if not (
        isinstance(value, Real)
        and not isinstance(value, bool)
        and (least <= float(value) if ends[0] == "[" else least < float(value))
        and (float(value) <= most if ends[1] == "]" else float(value) < most)
    ):
        raise refuse(name, value, f"a number in {ends[0]}{least}, {most}{ends[1]}")
    return float(value)


def count_or_share(name: str, value: Any, least: int) -> int | float:
    """A whole number, or a float that is a share of the rows."""
    return integer(name, value, least) if is_integer(value) else number(name, value, 0, 1, "(]")


def seed(random_state: Any) -> int:
    """A 64-bit seed. None draws one from NumPy's global generator, as scikit-learn does."""
    if is_integer(random_state) and random_state >= 0:
        return int(random_state) % 2**64
    source = np.random if random_state is None else random_state
    if not hasattr(source, "bytes"):
        raise refuse("random_state", random_state, "None, a number from 0 up, or a generator")
    return int.from_bytes(source.bytes(8), "little")
