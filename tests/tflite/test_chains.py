"""Random networks of arithmetic operators, whose lowerings fuse with each other."""

import numpy as np
import pytest
from tflite_cases import Case, agrees, choice, like, quantization, values
from tflite_writer import Subgraph, Tensor

UNIT_SCALES = {
    "int8": {"LOGISTIC": (2**-8, -128), "SOFTMAX": (2**-8, -128), "TANH": (2**-7, 0)},
    "int16": dict.fromkeys(["LOGISTIC", "SOFTMAX", "TANH"], (2**-15, 0)),
}


def binary(rng, graph, x, earlier):
    name = choice(rng, "ADD", "SUB", "MUL")
    constant = graph.const(values(rng, x.type, choice(rng, [], x.shape[-1:])), *quantization(rng, x.type))
    other = choice(rng, constant, *earlier)
    output = like(rng, x, np.broadcast_shapes(x.shape, other.shape), low=4)
    return graph.op(name, [x, other], output, f"{name.title()}Options", fusedActivationFunction=choice(rng, 0, 0, 1))


def unary(rng, graph, x, earlier):
    name = choice(rng, "RELU", "ABS", "QUANTIZE", "LEAKY_RELU")
    options = {"options": "LeakyReluOptions", "alpha": 0.2} if name == "LEAKY_RELU" else {}
    return graph.op(name, [x], like(rng, x), **options)


def squashing(rng, graph, x, earlier):
    scales = UNIT_SCALES[np.dtype(x.type).name]
    name = choice(rng, *scales)
    options = {"options": "SoftmaxOptions", "beta": 1.0} if name == "SOFTMAX" else {}
    return graph.op(name, [x], Tensor(x.type, x.shape, *scales[name]), **options)


def mean(rng, graph, x, earlier):
    axes = choice(rng, (1, 2), (3,))
    size = [1 if axis in axes else length for axis, length in enumerate(x.shape)]
    return graph.op("MEAN", [x, np.int32(axes)], like(rng, x, size, high=4), "ReducerOptions", keepDims=True)


def float_island(rng, graph, x, earlier):
    """A converter leaves DIV in floats."""
    real = graph.op("DEQUANTIZE", [x], Tensor("float32", x.shape))
    divisor = values(rng, "float32", x.shape[-1:], 0.5, 3)
    return graph.op("QUANTIZE", [graph.op("DIV", [real, divisor], like(rng, real), "DivOptions")], like(rng, x))


@pytest.mark.parametrize("channels", [2, 21, 64])
@pytest.mark.parametrize("dtype", ["int8", "int16"])
@agrees
def test_chain(rng, dtype, channels):
    graph, size = Subgraph(), [choice(rng, 1, 2), *rng.integers(1, 20, 2).tolist(), channels]
    tensors = [graph.input(values(rng, dtype, size), *quantization(rng, dtype))]
    for _ in range(rng.integers(2, 9)):
        step = choice(rng, binary, binary, binary, unary, squashing, mean, float_island)
        tensors.append(step(rng, graph, tensors[-1], tensors))
    return Case(graph.finish(tensors[-1], tensors[len(tensors) // 2]), [graph.arrays], converted=False)
