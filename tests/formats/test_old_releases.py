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


@pytest.mark.parametrize("release", ["0.30.0", "0.90.0"])
@pytest.mark.parametrize("group", old_operators.RUNNABLE)
def test_old_models_run_on_tuned_kernels(release, group, old_file, tosart):
    steps = json.loads(tosart("bench", old_file(release, group), "--runs", 1, "--profile", "--json").stdout)["profile"]
    assert {step["operators"] for step in steps if step["kernel"] == "reference"} <= {"FFT2D", "RFFT2D"}


@pytest.mark.parametrize("release", RELEASES)
def test_custom_operators(release, old_file, inspect):
    (operator,) = inspect(old_file(release, old_operators.custom))["blocks"][0]["operators"]
    fields = {"operator_name": "frobnicate", "domain_name": "example", "implementation_attrs": "0100ff"}
    assert operator["attributes"] == (fields if release >= "0.60" else dict.fromkeys(fields, ""))


@pytest.mark.parametrize(
    "group, found",
    [
        (old_operators.transposed, ["0.30.0", "0.40.0", "0.50.0", "0.60.0"]),
        (old_operators.resizes, ["0.30.0", "0.40-0.50", "0.40-0.50", "0.60.0"]),
        (old_operators.convolutions, ["0.30-0.40", "0.30-0.40", "0.50.0", "0.60.0"]),
        (old_operators.binary, ["0.30-0.50", "0.30-0.50", "0.30-0.50", "0.60.0"]),
    ],
)
def test_releases_without_a_number_are_told_apart(group, found, old_file, inspect):
    assert [inspect(old_file(release, group))["version"] for release in RELEASES] == found + RELEASES[4:]


@pytest.mark.parametrize("release", ["0.30.0", "0.40.0"])
def test_an_ambiguous_file_needs_its_version(release, old_file, tosart, run):
    graph, path = make(release, old_operators.ambiguous), old_file(release, old_operators.ambiguous)
    assert "--tosa-version 0.30 or --tosa-version 0.40" in tosart("inspect", path, code=2).stderr
    assert_matches(run(path, [graph.inputs[0].array], "--tosa-version", release[:4]), graph)


@pytest.mark.parametrize(
    "release, chosen, message",
    [
        ("0.80.0", "0.70", "says that it is TOSA 0.80.0"),
        ("0.60.0", "0.50", "has the layout of TOSA 0.60"),
        ("0.60.0", "0.70", "so it is TOSA 0.60"),
        ("0.40.0", "0.60", "has the layout of TOSA 0.30 to 0.50"),
        ("0.40.0", "latest", "'latest' is not a TOSA version"),
    ],
)
def test_a_wrong_version_is_refused(release, chosen, message, old_file, tosart):
    assert (
        message in tosart("inspect", old_file(release, old_operators.tables), "--tosa-version", chosen, code=2).stderr
    )
