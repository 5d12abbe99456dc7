"""Write the seeds of the .tflite fuzzer into a folder: the files that the operators' property tests make."""

import hashlib
import sys
from pathlib import Path

import pytest
import tflite_cases

LARGEST_SEED = 8192


def keep(case):
    if len(case.data) <= LARGEST_SEED:
        (Path(sys.argv[1]) / f"{hashlib.sha1(case.data).hexdigest()}.tflite").write_bytes(case.data)


tflite_cases.check = keep
sys.exit(pytest.main(["-q", "-m", "not slow", str(Path(__file__).parents[1] / "tflite")]))
