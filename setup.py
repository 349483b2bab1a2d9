"""Compile each cython_core/*.pyx into a module of sapwood._core."""

import os
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

CORE = Path("cython_core")
# SAPWOOD_CHECKED=1 builds with bounds checks and the address and undefined-behaviour sanitizers.
CHECKED = os.environ.get("SAPWOOD_CHECKED") == "1"
SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]

# Without contraction, every processor rounds alike and so grows the same tree.
flags = ["-ffp-contract=off", "-fno-math-errno", "-fno-strict-aliasing"]
flags += ["-O1", "-g", "-fno-wrapv", *SANITIZE] if CHECKED else ["-O3", "-g0", "-fno-wrapv"]

extensions = [
    Extension(
        f"sapwood._core.{source.stem}",
        [source.as_posix()],
        include_dirs=[CORE.as_posix(), numpy.get_include()],
        depends=[header.as_posix() for header in CORE.glob("*.h")],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")]
        + [("SAPWOOD_CHECKED", "1")] * CHECKED,
        extra_compile_args=flags,
        extra_link_args=SANITIZE if CHECKED else [],
    )
    for source in sorted(CORE.glob("*.pyx"))
]

setup(
    ext_modules=cythonize(
        extensions,
        include_path=[CORE.as_posix()],
        build_dir="build/checked" if CHECKED else "build/generated",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
