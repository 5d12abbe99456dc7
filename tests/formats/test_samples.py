"""Arm's example models from each release, against TensorFlow Lite's results."""

import json

import numpy as np
import pytest
from old_graph import RELEASES

CASES = [f"{release}/{name}" for release in [*RELEASES, "1.1-draft"] for name in ("add-fp32", "conv-int8")]


@pytest.fixture(params=[*CASES, "1.1-draft/lstm-stateful-fp32"])
def sample(request, shared):
    folder = shared / "data" / "tosa-versions" / request.param
    description = json.loads((folder / "desc.json").read_text())
    inputs = zip(description["ifm_name"], description["ifm_file"], strict=True)
    return folder, {name: np.load(folder / file) for name, file in inputs}, description["ofm_name"]


def assert_expected(outputs, folder):
    (actual,), expected = outputs, np.load(folder / "expected-0.npy")
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-6)


def test_results(sample, run):
    folder, inputs, _ = sample
    assert_expected(run(folder / "model.tosa", list(inputs.values()), "--check"), folder)


def test_upgraded_results_in_arms_model(sample, tosart, run_in_arm, tmp_path):
    folder, inputs, output_names = sample
    tosart("upgrade", folder / "model.tosa", "-o", tmp_path / "new.tosa")
    assert_expected(run_in_arm(tmp_path / "new.tosa", inputs, output_names), folder)


@pytest.mark.parametrize("name", ["keyword-spotting-int8", "anomaly-detection-int8"])
@pytest.mark.parametrize("version", ["1.0", "1.1"])
def test_a_dynamic_batch_is_fixed_for_arms_model(shared, tosart, run_in_arm, tmp_path, name, version):
    folder = shared / "data" / "models" / name
    description, x = json.loads((folder / "desc.json").read_text()), np.load(folder / "input-0.npy").repeat(2, 0)
    shape = f"{description['ifm_name'][0]}={','.join(map(str, x.shape))}"
    tosart("upgrade", folder / "model.tosa", "-o", tmp_path / "new.tosa", "--to", version, "--shape", shape)
    (y,) = run_in_arm(tmp_path / "new.tosa", {description["ifm_name"][0]: x}, description["ofm_name"])
    np.testing.assert_array_equal(y, np.load(folder / "expected-0.npy").repeat(2, 0))
