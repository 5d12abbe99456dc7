"""Real models against their oracles. TOSART_TFLITE_MODELS names a folder to test in place of the usual ones."""

import os
from pathlib import Path

import numpy as np
import pytest
import tflite_oracles
import tosart

SAMPLES = Path(__file__).resolve().parents[3] / "shared" / "data" / "tflite"
FOLDER = os.environ.get("TOSART_TFLITE_MODELS")
MODELS = sorted(Path(FOLDER or SAMPLES).rglob("*.tflite"))
STATEFUL_FRAMES = 400
FLOAT_TOLERANCE = 1e-3  # of an output's largest magnitude
# Floats that differ in their last bit are quantized midway here, so now and then an integer moves by one step.
REQUANTIZED_TOLERANCES = {"lyra-encoder": 0.03}
UNRUNNABLE = {"coral-posenet-decoder", "tflm-person-detect-vela"}


def random_input(rng, info):
    """Plain integers are indices or counts, so they are small."""
    dtype, shape = np.dtype(info.dtype), [1 if size < 0 else size for size in info.shape]
    if dtype.kind == "f":
        return rng.uniform(-1, 1, shape).astype(dtype)
    if dtype.kind == "b" or dtype.itemsize > 2:
        return rng.integers(0, 2, shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def assert_agree(results, truths, tolerance, what):
    for index, (result, truth) in enumerate(zip(results, truths, strict=True)):
        message = f"output {index} of {what}"
        assert (result.dtype, result.shape) == (truth.dtype, truth.shape), message
        if truth.dtype.kind == "f":
            largest = np.abs(truth[np.isfinite(truth)]).max(initial=0)
            np.testing.assert_allclose(result, truth, 0, tolerance * largest, err_msg=message)
        else:
            np.testing.assert_array_equal(result, truth, err_msg=message)


def test_the_samples_are_there(shared):
    listed = [line.split("\t")[0] for line in (SAMPLES / "index.tsv").read_text().splitlines()[1:]]
    assert listed
    assert all((shared / "data" / "tflite" / name).exists() for name in listed)


@pytest.mark.slow
@pytest.mark.parametrize("path", [path for path in MODELS if path.stem not in UNRUNNABLE], ids=lambda path: path.stem)
def test_a_model_equals_its_oracle_on_tuned_kernels(path):
    model, rng = tosart.load(path, threads=1), np.random.default_rng(0)
    frames = [[random_input(rng, info) for info in model.inputs]]
    steps = model.profile(*frames[0])
    if model.variables:
        frames += [[random_input(rng, info) for info in model.inputs] for _ in range(STATEFUL_FRAMES - 1)]
    oracle, wanted = tflite_oracles.expected(path.read_bytes(), frames)
    tolerance = REQUANTIZED_TOLERANCES.get(path.stem, FLOAT_TOLERANCE)
    for index, (arrays, truths) in enumerate(zip(frames, wanted, strict=True)):
        assert_agree(model.run(*arrays), truths, tolerance, f"frame {index}, against {oracle}")
    assert [step.operators for step in steps if step.kernel == "reference"] == []
