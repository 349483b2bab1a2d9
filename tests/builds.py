"""A pytest plugin: the log ends with the builds of the core that were compiled, and that ran."""

import sys
from pathlib import Path

import pytest

from sapwood import _core
from sapwood._core.builds import BUILDS, RUNNABLE, is_compiled, module_name

ran = set()


def pytest_sessionfinish(session):
    for build in BUILDS:
        if any(module_name(name, build) in sys.modules for name in ("grower", "predictor")):
            ran.add(build)
    getattr(session.config, "workeroutput", {})["builds"] = sorted(ran)


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    """A process of pytest-xdist has ended."""
    ran.update(getattr(node, "workeroutput", {}).get("builds", ()))


def state(build):
    if not is_compiled(build):
        return "not compiled"
    if build in ran:
        return "compiled and run"
    reason = "no selected test loaded it" if build in RUNNABLE else "this processor lacks it"
    return f"compiled and NOT RUN: {reason}"


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("builds of the core")
    folder = Path(_core.__path__[0])
    sanitized = any(b"__asan_init" in module.read_bytes() for module in folder.glob("*.so"))
    terminalreporter.line(f"{folder}, {'with' if sanitized else 'without'} sanitizers")
    for build in BUILDS:
        terminalreporter.line(f"{build}: {state(build)}")
