"""Compile each cython_core/*/*.pyx into a module of sapwood._core."""

import os
import platform
import subprocess
import sysconfig
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CORE = Path("cython_core")
# SAPWOOD_CHECKED=1 builds with bounds checks and the address and undefined-behaviour sanitizers.
CHECKED = os.environ.get("SAPWOOD_CHECKED") == "1"
SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]

# Without contraction, every processor rounds alike and so grows the same tree.
flags = ["-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fno-strict-aliasing"]
flags += ["-fno-wrapv", os.environ.get("SAPWOOD_OPTIMIZE", "-O1" if CHECKED else "-O3")]
flags += ["-g1", *SANITIZE] if CHECKED else ["-g0"]

# These modules are compiled again for each vector build, and sapwood._core picks one at run time.
HOT = ["bitmaps", "gradients", "grower", "presort", "predictor", "quantiles", "shapley"]
# cython_core/common/processor.h must check for every extension that these flags allow.
BITS = ["-mbmi", "-mbmi2", "-mpopcnt"]
X86 = {
    "avx2": ["-mavx2", *BITS],
    "avx512": ["-mavx512f", "-mavx512dq", "-mavx512vl", "-mavx512bw", *BITS],
}
ARM = {"neon": []}

TARGET = os.environ.get("SAPWOOD_TARGET", sysconfig.get_platform())  # set by wheels/make.py
if TARGET.endswith("universal2"):  # such a Python on a Mac compiles for what ARCHFLAGS names
    TARGET = os.environ.setdefault("ARCHFLAGS", f"-arch {platform.machine()}")
IS_X86 = TARGET.endswith(("x86_64", "amd64"))
if TARGET == "win-amd64":  # older Pythons' headers define this only for Microsoft's compiler
    flags += ["-DMS_WIN64="]


class BuildCore(build_ext):
    """Run Cython, choose the compiler on Windows, and add the flags that depend on it."""

    def run(self) -> None:
        if os.name == "nt":
            # Microsoft's compiler lacks the extensions, and GCC misaligns the stack for AVX there.
            if not any(name in os.environ.get("CC", "") for name in ("clang", "zig")):
                raise SystemExit("On Windows, use a wheel, or set CC to zig cc or MinGW's clang.")
            self.compiler = "mingw32"
        translated = cythonize(  # here, so that making an sdist does not
            self.extensions,
            nthreads=min(os.cpu_count() or 1, 8),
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
        )
        in_c = {module.name: module.sources for module in translated}
        for module in self.extensions:
            module.sources = in_c[module.name]
        super().run()

    def build_extensions(self) -> None:
        ask_version = [*self.compiler.compiler_so, "--version"]
        if IS_X86 and b"clang" in subprocess.check_output(ask_version):
            # Clang would put branches into branch-free searches, and triple a prediction's time.
            for module in self.extensions:
                module.extra_compile_args += ["-mllvm", "-x86-cmov-converter=false"]
        super().build_extensions()


def vector_builds() -> dict[str, list[str]]:
    """The flags of the target's vector builds, or of those among them that SAPWOOD_BUILDS lists."""
    builds = X86 if IS_X86 else ARM if TARGET.endswith(("aarch64", "arm64")) else {}
    wanted = os.environ.get("SAPWOOD_BUILDS", " ".join(builds)).split()
    return {build: flags for build, flags in builds.items() if build in wanted}


def source_for(build: str, source: Path) -> Path:
    """Cython names a module after its file, so each vector build needs a file of its own."""
    path = Path("build", f"{source.stem}_{build}.pyx")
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
extensions = [
    extension(source_for(build, source), [f"-DSAPWOOD_{build.upper()}", *build_flags])
    for build, build_flags in vector_builds().items()
    for source in sources
    if source.stem in HOT
]
extensions += [extension(source, []) for source in sources]

if __name__ == "__main__":  # Cython's own processes may import this file
    setup(
        ext_modules=extensions,
        cmdclass={"build_ext": BuildCore},
        options={"build_ext": {"parallel": os.cpu_count()}},
    )
