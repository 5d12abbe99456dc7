"""Seeded property tests that hold .tflite files to their oracle.

    @pytest.mark.parametrize("dtype", ["int8", "float32"])
    @agrees
    def test_relu(rng, dtype):
        graph = Subgraph()
        x = graph.input(values(rng, dtype, shape(rng)), *quantization(rng, dtype))
        return Case(graph.finish(graph.op("RELU", [x], like(rng, x))), [graph.arrays])

TOSART_SEEDS is the number of seeds for each test, and TOSART_FIRST_SEED the first of them.
"""

import functools
import inspect
import os
import zlib
from dataclasses import dataclass

import numpy as np
import tflite_oracles
import tosart
from tflite_writer import Tensor

FIRST_SEED = int(os.environ.get("TOSART_FIRST_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("TOSART_SEEDS", "3")))
QUANTIZED = ("int8", "uint8", "int16")
NUMBERS = ("float32", *QUANTIZED, "int32", "int64")


@dataclass
class Case:
    data: bytes
    frames: list  # the input arrays of each run; variables carry over
    oracles: tuple = tflite_oracles.ORACLES  # only "litert" where TFLite Micro lacks a form but does not refuse it
    rtol: float = 1e-5  # for floats only
    atol: float = 1e-6
    converted: bool = True  # whether Arm's model runs the first frame too, from the saved .tosa file


def single(graph, name, inputs, output, options=None, **fields):
    """The case of one operator."""
    return Case(graph.finish(graph.op(name, inputs, output, options, **fields)), [graph.arrays])


def compare(case, results, wanted, what):
    assert len(results) == len(wanted), what
    for index, (result, truth) in enumerate(zip(results, wanted, strict=True)):
        message = f"output {index} of {what}"
        assert (result.dtype, result.shape) == (truth.dtype, truth.shape), message
        if truth.dtype.kind in "fc":
            np.testing.assert_allclose(result, truth, case.rtol, case.atol, err_msg=message)
        else:
            np.testing.assert_array_equal(result, truth, err_msg=message)


def check(case):
    """Returns the name of the oracle that the case agrees with, or raises `tflite_oracles.Refused`."""
    oracle, wanted = tflite_oracles.expected(case.data, case.frames, case.oracles)
    model = tosart.load(case.data, threads=1)
    for index, (arrays, truths) in enumerate(zip(case.frames, wanted, strict=True)):
        compare(case, model.run(*arrays), truths, f"frame {index}, against {oracle}")
    if case.converted:
        check_converted(case, model, wanted[0])
    return oracle


def check_converted(case, model, truths):
    """TOSA has no unsigned type and no rank-0 array in Arm's module, so results are compared by their bytes."""
    converted = model.to_bytes(shapes=[array.shape for array in case.frames[0]])
    try:
        (outputs,) = tflite_oracles.run("arm", converted, case.frames[:1])
    except tflite_oracles.Refused as reason:
        raise AssertionError(reason) from None
    pairs = zip(outputs, truths, strict=True)
    results = [output.ravel().view(truth.dtype).reshape(truth.shape) for output, truth in pairs]
    compare(case, results, truths, "the converted file in Arm's model")


def agrees(make_case):
    """Makes a test of a function from a random generator and the test's parameters to a Case."""

    @functools.wraps(make_case)
    def test(**parameters):
        name = make_case.__name__ + repr(sorted(parameters.items()))
        refusals = []
        for seed in SEEDS:
            try:
                check(make_case(np.random.default_rng([zlib.crc32(name.encode()), seed]), **parameters))
            except tflite_oracles.Refused as reason:
                refusals.append(reason)
            except (AssertionError, tosart.Error) as error:
                raise AssertionError(f"with TOSART_FIRST_SEED={seed} TOSART_SEEDS=1: {error}") from error
        assert 2 * len(refusals) <= len(SEEDS), f"the oracles refused {len(refusals)} of {len(SEEDS)}: {refusals[0]}"

    signature = inspect.signature(make_case)
    test.__signature__ = signature.replace(parameters=list(signature.parameters.values())[1:])
    return test


def choice(rng, *options):
    return options[rng.integers(len(options))]


def shape(rng, ranks=(1, 2, 3, 4)):
    """Small, but with a last axis that is often longer than a vector."""
    rank = choice(rng, *ranks)
    return [*rng.integers(1, 5, max(rank - 1, 0)).tolist(), int(rng.integers(1, 40))][:rank]


def values(rng, dtype, shape, low=None, high=None):
    """From `low` to `high` inclusive: by default a whole integer type, with its ends more often, or -4 to 4."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind == "f":
        return np.asarray(rng.uniform(-4 if low is None else low, 4 if high is None else high, shape), dtype)
    low = np.iinfo(dtype).min if low is None else low
    high = np.iinfo(dtype).max if high is None else high
    spread = rng.integers(low, high, shape, dtype, endpoint=True)
    return np.where(rng.random(shape) < 0.05, rng.choice(np.array([low, high], dtype), shape), spread)


def quantization(rng, dtype, low=0.5, high=32):
    """A scale and zero point with which the type spans from `low` to `high` real units. Some scales are powers of 2."""
    dtype = np.dtype(dtype)
    if dtype.name not in QUANTIZED:
        return None, 0
    exponent = rng.uniform(np.log2(low), np.log2(high))
    span = 2.0 ** (round(exponent) if rng.random() < 0.2 else exponent)
    zero_point = 0 if dtype == np.int16 else int(values(rng, dtype, ()))
    return float(np.float32(span / 2 ** (8 * dtype.itemsize))), zero_point


def like(rng, tensor, shape=None, **span):
    """A tensor of the same type, with a quantization of its own."""
    return Tensor(tensor.type, tensor.shape if shape is None else shape, *quantization(rng, tensor.type, **span))
