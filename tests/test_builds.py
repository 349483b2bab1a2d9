"""The vector build is not lost without notice: all other tests would pass on the portable one."""

import sysconfig
from pathlib import Path

import pytest
from builds import compiled

from sapwood._core import HAS_AVX512, tuning


def test_the_avx512_build_is_compiled_for_x86_linux():
    assert bool(compiled()["AVX-512"]) == (sysconfig.get_platform() == "linux-x86_64")


def test_the_avx512_build_is_chosen_on_a_processor_that_has_it():
    info = Path("/proc/cpuinfo")
    if not info.exists():
        pytest.skip("needs Linux")
    if not {"avx512f", "avx512dq", "avx512vl", "avx512bw"} <= set(info.read_text().split()):
        pytest.skip("needs a processor with AVX-512")
    assert HAS_AVX512 and tuning.vector
