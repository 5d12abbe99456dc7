"""A sample of the random graphs in Arm's model, which checks the oracle that all the others are held to."""

import json
import os
import re
import subprocess

import ml_dtypes
import numpy as np
import pytest

GRAPHS = int(os.environ.get("ARM_GRAPHS", "100"))
REFUSED = "Arm's model cannot run it"
SMALL_FLOATS = {"bf16": ml_dtypes.bfloat16, "fp8e4m3": ml_dtypes.float8_e4m3fn, "fp8e5m2": ml_dtypes.float8_e5m2}


def load(path, dtype):
    array = np.load(path)
    return array.view(SMALL_FLOATS.get(dtype, array.dtype)).astype(np.float64)


def difference(arm, folder):
    case = json.loads((folder / "case.json").read_text())
    description = {
        "tosa_file": "model.tosa",
        "ifm_name": [name for name, *_ in case["inputs"]],
        "ifm_file": [f"input-{index}.npy" for index in range(len(case["inputs"]))],
        "ofm_name": [name for name, *_ in case["outputs"]],
        "ofm_file": [f"output-{index}.npy" for index in range(len(case["outputs"]))],
    }
    (folder / "desc.json").write_text(json.dumps(description))
    result = arm("tosa_reference_model", f"--test_desc={folder}/desc.json", "--tosa_level=NONE", code=None)
    if re.search("exceeds maximum rank|illegal rank=[78]", result.stderr):  # it stops at rank 6, whatever the level
        return REFUSED
    if not case["valid"]:  # it may crash after reporting this
        return None if "REQUIRE() fails" in result.stderr else "no REQUIRE failed"
    if result.returncode:
        return f"exit {result.returncode}: {result.stderr[:400]}"
    for index, (name, dtype, bound) in enumerate(case["outputs"]):
        theirs, ours = load(folder / f"output-{index}.npy", dtype), load(folder / f"expected-{index}.npy", dtype)
        # Arm's model rounds each partial sum of narrow floats, which the bounds do not allow for.
        if not np.allclose(theirs, ours, rtol=0, atol=16 * bound, equal_nan=True):
            return f"{name} {dtype} differs by {np.nanmax(abs(theirs - ours))}, past {bound}"
    return None


@pytest.mark.slow
def test_arms_model_agrees(build, arm, tmp_path):
    subprocess.run([build / "random_graphs", f"--graphs={GRAPHS}", f"--export={tmp_path}"], check=True)
    differences = {seed: difference(arm, tmp_path / str(seed)) for seed in range(GRAPHS)}
    assert not {seed: text for seed, text in differences.items() if text not in (None, REFUSED)}
    assert list(differences.values()).count(None) >= 0.85 * GRAPHS
