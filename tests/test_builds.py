"""The choice of a build. If a vector build were lost, all other tests would pass without it."""

import os
import platform
import subprocess
import sys

import pytest
from numpy._core._multiarray_umath import __cpu_features__

from sapwood._core import builds

X86 = {"baseline", "avx2", "avx512"}
ARM = {"baseline", "neon"}
EXPECTED = {"x86_64": X86, "AMD64": X86, "aarch64": ARM, "arm64": ARM}.get(
    platform.machine(), {"baseline"}
)


def python(cap, *arguments):
    env = {**os.environ, "SAPWOOD_SIMD": cap}
    return subprocess.run([sys.executable, *arguments], env=env, capture_output=True, text=True)


def test_every_build_for_this_architecture_is_compiled():
    assert set(filter(builds.is_compiled, builds.BUILDS)) == EXPECTED


def test_the_builds_that_can_run_are_those_that_numpy_finds():
    found = {name for name, present in __cpu_features__.items() if present}
    needs = {
        "baseline": set(),
        "neon": {"ASIMD"},
        "avx2": {"AVX2", "POPCNT"},
        "avx512": {"AVX512F", "AVX512DQ", "AVX512VL", "AVX512BW"},
    }
    assert set(builds.RUNNABLE) == {build for build in EXPECTED if needs[build] <= found}


@pytest.mark.parametrize(
    ("runnable", "chosen"),
    [
        ("baseline", "baseline baseline baseline baseline baseline"),
        ("baseline neon", "neon neon neon neon baseline"),
        ("baseline avx2", "avx2 avx2 avx2 baseline baseline"),
        ("baseline avx2 avx512", "avx512 avx512 avx2 baseline baseline"),
    ],
)
def test_the_variable_caps_the_choice_and_never_raises_it(monkeypatch, runnable, chosen):
    monkeypatch.setattr(builds, "RUNNABLE", runnable.split())
    for cap, build in zip(["", "avx512", "avx2", "neon", "baseline"], chosen.split(), strict=True):
        monkeypatch.setenv("SAPWOOD_SIMD", cap)
        assert builds.choose_build() == build


@pytest.mark.parametrize(("cap", "build"), [("baseline",) * 2, ("avx512", builds.RUNNABLE[-1])])
def test_only_the_build_that_the_version_names_is_loaded(cap, build):
    script = """if True:
        import sys, sapwood, sapwood.cli
        sapwood.cli.main(["--version"])
        sapwood.DecisionTreeRegressor().fit([[0], [1]], [0, 1])
        print(*[name for name in sys.modules if name.startswith("sapwood._core.grower")])
    """
    version, loaded = python(cap, "-c", script).stdout.splitlines()
    assert version.endswith(f"({build} build)")
    assert loaded == builds.module_name("grower", build)


def test_an_unknown_build_is_a_mistake_on_the_command_line():
    done = python("sse9", "-m", "sapwood", "--version")
    assert (done.returncode, done.stdout) == (2, "")
    (line,) = done.stderr.splitlines()
    assert "SAPWOOD_SIMD is 'sse9'" in line and "baseline, neon, avx2, avx512" in line
