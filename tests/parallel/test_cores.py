"""A container's CPU quota, from files laid out as the kernel has them."""

import math
import os

import pytest

from sapwood.parallel import cores, count_threads

V1 = "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n0::/docker/abc\n"


def v1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": f"{quota}\n", f"{folder}/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/\n", {"cpu.max": "150000 100000\n"}, 1.5),
        ("0::/\n", {"cpu.max": "max 100000\n"}, math.inf),
        ("0::/a/b:c\n", {"a/b:c/cpu.max": "max 100000\n", "a/cpu.max": "100000 50000\n"}, 2),
        ("0::/a/b\n", {"a/b/cpu.max": "50000 100000\n", "a/cpu.max": "400000 100000\n"}, 0.5),
        ("0::/a\n", {"b/cpu.max": "50000 100000\n"}, math.inf),
        (V1, v1("cpu", 300000), 3),
        (V1, v1("cpu,cpuacct", -1) | v1("cpu,cpuacct/docker/abc", 200000), 2),
        (V1, v1("cpu", -1) | v1("cpu/other", 100000), math.inf),
        (None, {}, math.inf),
    ],
)
def test_the_tightest_quota_is_found(tmp_path, groups, files, expected):
    for name, text in (files | ({"groups": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cores.cpu_quota(str(tmp_path / "groups"), str(tmp_path)) == expected


@pytest.mark.parametrize(("quota", "expected"), [(0.2, 1), (2.5, 3), (100, 64), (math.inf, 64)])
def test_the_quota_limits_the_default_but_not_a_given_count(monkeypatch, quota, expected):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(cores, "cpu_quota", lambda: quota)
    assert [count_threads(n) for n in (None, -1, 8)] == [expected, expected, 8]
