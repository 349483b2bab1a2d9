"""No module imports another's private names.

Ruff finds private attributes (SLF001), but it lets a package import its own private names.
"""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PRIVATE_MODULES = {"_core", "_version"}  # private to the package, and open to all of it


@pytest.mark.parametrize("folder", ["src", "asv_benchmarks"])
def test_no_private_name_is_imported(folder):
    imported = [
        (path.relative_to(ROOT).as_posix(), alias.name)
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
        if alias.name not in PRIVATE_MODULES and not alias.name.endswith("__")
    ]
    assert imported
    assert [(path, name) for path, name in imported if name.startswith("_")] == []
