"""Under CI, each way of skipping fails unless it names what the machine cannot have."""

import pytest

WAYS = {
    "module": "pytest.importorskip('not_installed')\ndef test(): pass",
    "mark": "@pytest.mark.skipif(True, reason='needs Graphviz')\ndef test(): pass",
    "fixture": "@pytest.fixture\ndef web(): pytest.skip('needs Chromium')\ndef test(web): pass",
    "call": "def test(): pytest.importorskip('not_installed')",
}


def run(pytester, source):
    pytester.makepyfile(f"import pytest\n{source}")
    return pytester.runpytest_inprocess("-p", "skips")


@pytest.mark.parametrize("way", WAYS)
def test_a_missing_dependency_fails_under_ci_and_skips_elsewhere(way, pytester, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    run(pytester, WAYS[way]).assert_outcomes(skipped=1)
    monkeypatch.setenv("CI", "true")
    result = run(pytester, WAYS[way])
    assert result.ret != 0
    result.stdout.fnmatch_lines(["*may not be skipped*"])


def test_a_missing_processor_feature_skips_under_ci(pytester, monkeypatch):
    monkeypatch.setenv("CI", "true")
    source = "def test(): pytest.skip('needs Linux')"
    run(pytester, source).assert_outcomes(skipped=1)
