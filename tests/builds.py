"""A pytest plugin: the log ends with the builds of the core that were compiled, and that ran."""

import pkgutil
import sys
from pathlib import Path

from sapwood import _core


def compiled():
    """The names of each build's modules."""
    names = [module.name for module in pkgutil.iter_modules(_core.__path__)]
    vector = [name for name in names if name.endswith("_avx512")]
    twins = [name for name in names if f"{name}_avx512" in vector]
    return {"portable": twins or names, "AVX-512": vector}


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("builds of the core")
    folder = Path(_core.__path__[0])
    sanitized = any(b"__asan_init" in module.read_bytes() for module in folder.glob("*.so"))
    terminalreporter.line(f"{folder}, {'with' if sanitized else 'without'} sanitizers")
    for build, names in compiled().items():
        if not names:
            state = "not compiled"
        elif any(f"{_core.__name__}.{name}" in sys.modules for name in names):
            state = "compiled and run"
        elif build == "portable" or _core.HAS_AVX512:
            state = "compiled and NOT RUN: no selected test loaded it"
        else:
            state = "compiled and NOT RUN: this processor has no AVX-512"
        terminalreporter.line(f"{build}: {state}")
