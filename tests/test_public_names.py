"""`import sapwood` is lazy, and an editor sees the names that a program gets."""

import ast
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import sapwood


def test_the_imports_that_editors_read_give_every_public_name():
    source = ast.parse(Path(sapwood.__file__).read_text("utf-8"))
    seen = {
        alias.name: getattr(import_module(f"sapwood.{node.module}"), alias.name)
        for node in ast.walk(source)
        if isinstance(node, ast.ImportFrom) and node.level
        for alias in node.names
    }
    assert seen == {name: getattr(sapwood, name) for name in sapwood.__all__}


def test_a_misspelled_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="read_tabel"):
        _ = sapwood.read_tabel


def test_importing_loads_neither_numpy_nor_the_core():
    code = "import sapwood, sys; print(*(m for m in sys.modules if m.startswith(('sap', 'numpy'))))"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert sorted(loaded) == ["sapwood", "sapwood._version"]
