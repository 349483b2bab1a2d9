"""The hot modules are compiled once for each instruction set. This chooses among the builds."""

import os
from importlib.util import find_spec

from .processor import vector_builds

_SUPPORTED = {"baseline": True, **vector_builds()}
BUILDS = tuple(_SUPPORTED)  # from the narrowest to the widest


def module_name(name: str, build: str) -> str:
    """The full name of one build of a module."""
    return f"{__package__}.{name}" + ("" if build == "baseline" else f"_{build}")


def is_compiled(build: str) -> bool:
    """Whether the build is installed. It is not loaded to find out."""
    return find_spec(module_name("grower", build)) is not None


RUNNABLE = tuple(build for build in BUILDS if _SUPPORTED[build] and is_compiled(build))


def choose_build() -> str:
    """The widest build that can run here and is no wider than SAPWOOD_SIMD."""
    cap = os.environ.get("SAPWOOD_SIMD") or BUILDS[-1]
    if cap not in BUILDS:
        raise ValueError(
            f"The environment variable SAPWOOD_SIMD is {cap!r}. "
            f"Unset it, or set it to one of {', '.join(BUILDS)}."
        )
    return [build for build in RUNNABLE if BUILDS.index(build) <= BUILDS.index(cap)][-1]
