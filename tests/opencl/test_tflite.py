""".tflite models give the CPU's integers."""

import os

import pytest

MODELS = ["tflm-micro-speech-int8"]
# Each kernel costs a compilation, so these are for `make test-opencl`.
if os.environ.get("TOSART_ALL_MODELS"):
    MODELS += ["mww-vad-v2", "seanet-add-16x8", "seanet-conv-16x8", "tflm-keyword-svdf", "tflm-mnist-lstm-int8"]


@pytest.mark.parametrize("name", MODELS)
def test_the_device_gives_the_cpus_integers(python, shared, name):
    script = """
        import sys
        import numpy as np
        import tosart

        cpu, device = tosart.load(sys.argv[1]), tosart.load(sys.argv[1], "opencl", tune="off", cache="")
        random = np.random.default_rng(1)
        for _ in range(4):  # some of them have state
            limits = [(x, np.iinfo(x.dtype)) for x in cpu.inputs]
            inputs = [random.integers(limit.min, limit.max, x.shape, x.dtype) for x, limit in limits]
            for expected, got in zip(cpu.run(*inputs), device.run(*inputs), strict=True):
                np.testing.assert_array_equal(got, expected)
    """
    python(script, shared / "data" / "tflite" / f"{name}.tflite")
