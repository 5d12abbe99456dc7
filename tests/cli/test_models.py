"""Real models against the outputs of Arm's reference model, at every instruction-set level."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

LEVELS = ["generic", "avx2", "avxvnni", "avx512bw", "avx512", "avx512bf16", "amx", "neon", "neondot", "neoni8mm"]
INT8_SAMPLES = ["anomaly-detection-int8", "keyword-spotting-int8", "resnet-8-int8", "visual-wake-words-int8"]
SAMPLES = [*INT8_SAMPLES, "face-landmark-fp32", "selfie-segmentation-fp32"]
EXPORTS = [f"{network}-{kind}" for network in ("mobilenet-v2", "resnet-18", "minilm") for kind in ("int8", "fp32")]
# The reference interpreter takes most of the time. TOSART_CHECKED_INPUTS=100 is the thorough setting.
CHECKED_INPUTS = int(os.environ.get("TOSART_CHECKED_INPUTS", 4))


@pytest.fixture(scope="module")
def settings(tosart, digits):
    """Options for `tosart` and for its command line: each level that this processor has, with 1 and 2 threads."""
    found = []
    for level in LEVELS:
        env = {"TOSART_ISA": level}
        result = tosart("bench", digits / "model.tosa", "--runs", 1, "--json", env=env, code=None)
        if "lacks those instructions" not in result.stderr:
            assert json.loads(result.stdout)["device"] == f"cpu ({level})"
            found += [(env, f"--threads={threads}") for threads in (1, 2)]
    return found


def assert_matches(found, expected):
    assert found.shape == expected.shape
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * np.abs(expected).max())
    else:
        np.testing.assert_array_equal(found, expected)


def check_case(outputs, settings, case):
    description = json.loads((case / "desc.json").read_text())
    inputs = [case / name for name in description["ifm_file"]]
    by_level = {}
    for env, threads in settings:
        found = outputs(case / "model.tosa", *inputs, threads, env=env)
        assert len(found) == len(description["ofm_name"])
        for index, (array, earlier) in enumerate(
            zip(found, by_level.setdefault(env["TOSART_ISA"], found), strict=True)
        ):
            assert_matches(array, np.load(case / f"expected-{index}.npy"))
            assert array.tobytes() == earlier.tobytes(), "the result depends on the thread count"


def assert_all_tuned(tosart, model):
    steps = json.loads(tosart("bench", model, "--runs", 1, "--profile", "--json").stdout)["profile"]
    assert [step["operators"] for step in steps if step["kernel"] == "reference"] == []


@pytest.mark.parametrize("name", SAMPLES)
def test_sample(tosart, outputs, settings, shared, name):
    case = shared / "data" / "models" / name
    check_case(outputs, settings, case)
    assert_all_tuned(tosart, case / "model.tosa")


@pytest.mark.slow
@pytest.mark.parametrize("name", EXPORTS)
def test_export(tosart, outputs, settings, name):
    case = Path(os.environ.get("TOSART_MODELS", Path.home() / ".cache" / "tosart-models")) / name
    if not (case / "expected-0.npy").exists():
        pytest.skip("needs the models that `make bench` exports to TOSART_MODELS")
    check_case(outputs, settings, case)
    if not name.startswith("minilm"):
        assert_all_tuned(tosart, case / "model.tosa")


@pytest.mark.slow
@pytest.mark.parametrize("name", INT8_SAMPLES)
def test_every_step_is_exact_on_random_inputs(tosart, settings, shared, save, name):
    case = shared / "data" / "models" / name
    shape = np.load(case / "input-0.npy").shape
    for seed, (env, threads) in enumerate(settings):
        samples = np.random.default_rng(seed).integers(-128, 128, (CHECKED_INPUTS, *shape), np.int8)
        result = tosart("run", case / "model.tosa", save("x.npy", samples), "--batch", "--check", threads, env=env)
        assert "every step matches" in result.stdout


def test_digits_match_arms_model(outputs, settings, digits, arm, save, tmp_path):
    images = np.load(digits / "images.npy")[:20]
    expected = []
    for image in images:
        files = {"ifm_file": [save("x.npy", image.reshape(1, 8, 8, 1)).name], "ofm_file": ["y.npy"]}
        description = {"tosa_file": str(digits / "model.tosa"), "ifm_name": ["image"], "ofm_name": ["scores"], **files}
        arm("tosa_reference_model", "--test_desc", save("desc.json", json.dumps(description).encode()))
        expected.append(np.load(tmp_path / "y.npy"))
    for env, threads in settings:
        [scores] = outputs(digits / "model.tosa", save("images.npy", images), "--batch", "--check", threads, env=env)
        assert_matches(scores, np.stack(expected))


def test_digits_are_read_well(outputs, digits):
    [scores] = outputs(digits / "model.tosa", digits / "images.npy", "--batch")
    assert np.mean(scores.reshape(-1, 10).argmax(axis=1) == np.load(digits / "labels.npy")) > 0.95


def test_an_unknown_level_is_refused(tosart, digits):
    message = tosart("run", digits / "model.tosa", digits / "image.npy", env={"TOSART_ISA": "sse"}, code=2).stderr
    assert "TOSART_ISA=sse: expected generic" in message
