import os

import pytest


@pytest.fixture
def cases():
    """The seeds of a fuzz test. SAPWOOD_FUZZ=100 runs a hundred times as many."""
    return lambda count: range(count * int(os.environ.get("SAPWOOD_FUZZ", "1")))
