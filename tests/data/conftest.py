import itertools

import pytest


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a new file and return its path."""
    numbers = itertools.count()

    def save(content, suffix=".csv"):
        path = tmp_path / f"table{next(numbers)}{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture(params=[1, 120], ids=["short", "long"])
def repeats(request):
    """A short file is all head, where the layout is found; a long one goes on past it."""
    return request.param


@pytest.fixture
def column_file(save, repeats):
    """A file with the given cells in column x, beside a target y."""

    def column_file(cells, sep=","):
        rows = "".join(f'"{cell}"{sep}{row % 2}\n' for row, cell in enumerate(cells))
        return save(f"x{sep}y\n" + rows * repeats)

    return column_file
