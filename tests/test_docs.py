"""The manual's examples run as they stand, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"^```(python|sh)\n(.*?)^```(?:\n\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL
)

matplotlib.use("Agg")


def by_name(page):
    return page.name


@pytest.mark.filterwarnings("ignore::sapwood.DataWarning")
@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=by_name
)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    """A block of text right after an example is what it prints, or the end of that."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples", copy_function=shutil.copyfile)
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code, shown in BLOCK.findall(page.read_text("utf-8")):
        if "distributed" in code:
            pytest.importorskip("distributed")
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            assert any(name in names for name in ("sapwood", "RandomForestClassifier"))
            assert capsys.readouterr().out.endswith(shown)
            continue
        for line in code.splitlines():
            done = subprocess.run([sys.executable, "-m", *shlex.split(line)], capture_output=True)
            assert done.returncode == 0, done.stderr
        assert done.stdout.decode(errors="replace").replace("\r", "").endswith(shown)


@pytest.mark.parametrize("page", PAGES, ids=by_name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([\w./-]+)[#)]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
