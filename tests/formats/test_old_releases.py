import json

import numpy as np
import old_operators
import pytest
from old_graph import RELEASES
from old_operators import CASES, make

every_case = pytest.mark.parametrize("release, group", CASES, ids=lambda value: getattr(value, "__name__", value))


def assert_matches(outputs, graph):
    for actual, expected in zip(outputs, graph.outputs, strict=True):
        wanted = np.atleast_1d(expected.array) if expected.type == "SHAPE" else expected.array
        assert actual.shape == wanted.shape, expected.name
        if wanted.dtype.kind == "f":
            np.testing.assert_allclose(actual, wanted, rtol=1e-5, atol=1e-5, err_msg=expected.name)
        else:
            np.testing.assert_array_equal(actual.astype(wanted.dtype), wanted, expected.name)


@every_case
def test_results(release, group, old_file, run):
    graph = make(release, group)
    outputs = run(old_file(release, group), [value.array for value in graph.inputs])
    assert [output.dtype for output in outputs] == [value.array.dtype for value in graph.outputs]
    assert_matches(outputs, graph)


@every_case
def test_upgraded_results_in_arms_model(release, group, old_file, tosart, run_in_arm, tmp_path):
    graph = make(release, group)
    tosart("upgrade", old_file(release, group), "-o", tmp_path / "new.tosa", "--to", "1.0")
    inputs = {value.name: value.array for value in graph.inputs}
    assert_matches(run_in_arm(tmp_path / "new.tosa", inputs, [value.name for value in graph.outputs]), graph)
