"""Compile each cython_core/*/*.pyx into a module of sapwood._core."""

import os
import sysconfig
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

CORE = Path("cython_core")
# SAPWOOD_CHECKED=1 builds with bounds checks and the address and undefined-behaviour sanitizers.
CHECKED = os.environ.get("SAPWOOD_CHECKED") == "1"
SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]

# Without contraction, every processor rounds alike and so grows the same tree.
flags = ["-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fno-strict-aliasing"]
flags += ["-O1", "-g1", "-fno-wrapv", *SANITIZE] if CHECKED else ["-O3", "-g0", "-fno-wrapv"]

# These modules are compiled a second time, and sapwood._core picks a build when it is imported.
TWICE = (
    ["gradients", "grower", "presort", "predictor", "small_trees"]
    if sysconfig.get_platform() == "linux-x86_64"
    else []
)
AVX512 = ["-mavx512f", "-mavx512dq", "-mavx512vl", "-mavx512bw", "-mbmi", "-mbmi2", "-mpopcnt"]


def second_source(source: Path) -> Path:
    """Cython names a module after its file, so the second build needs a file of its own."""
    path = Path("build", f"{source.stem}_avx512.pyx")
    text = f'include "{source.relative_to(CORE).as_posix()}"\n'
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    return path


def extension(source: Path, more_flags: list[str]) -> Extension:
    return Extension(
        f"sapwood._core.{source.stem}",
        [source.as_posix()],
        include_dirs=[CORE.as_posix(), numpy.get_include()],
        depends=[header.as_posix() for header in CORE.glob("*/*.h")],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")]
        + [("SAPWOOD_CHECKED", "1")] * CHECKED,
        extra_compile_args=flags + more_flags,
        extra_link_args=SANITIZE if CHECKED else [],
    )


sources = sorted(CORE.glob("*/*.pyx"))
extensions = [extension(second_source(one), AVX512) for one in sources if one.stem in TWICE]
extensions += [extension(source, []) for source in sources]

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
