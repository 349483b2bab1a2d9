"""Every output of a very deep tree grows in step with the tree."""

import re

import numpy as np
import pytest

import sapwood


def chain(depth):
    rows = np.arange(depth + 1.0)
    model = sapwood.DecisionTreeClassifier().fit(rows[:, None], rows % 2)
    assert model.get_depth() == depth
    return model


@pytest.mark.parametrize(
    "export",
    [sapwood.export_text, sapwood.export_rules, sapwood.export_sql, sapwood.export_graphviz],
)
def test_the_length_is_linear(export):
    assert len(str(export(chain(2000)))) < 4.4 * len(str(export(chain(500))))


def test_each_line_still_tells_its_depth():
    model = chain(160)
    lines = sapwood.export_text(model).splitlines()[1:-1]
    found = [re.match(r"(?:\[\+(\d+)\] )?([| ]*[|`]-- )", line) for line in lines]
    depths = [int(match[1] or 0) + len(match[2]) // 4 for match in found]
    assert depths == model.tree_.depth[1:].tolist()
    assert "[+" not in sapwood.export_text(chain(50))
