"""Functions of one tensor, activations and conversions."""

import numpy as np
import pytest
import tosart
from tflite_cases import QUANTIZED, Case, agrees, choice, like, quantization, shape, single, values
from tflite_writer import Subgraph, Tensor

REALS = ["float32", *QUANTIZED]
SIGNED = ["float32", "int8", "int16"]


def sweep(rng, dtype, low=None, high=None):
    """Every 8-bit value, or many of a wider type."""
    if np.dtype(dtype).itemsize == 1:
        return np.arange(np.iinfo(dtype).min if low is None else low, np.iinfo(dtype).max + 1).astype(dtype)
    return values(rng, dtype, [choice(rng, 1, 2, 3), 5000 if dtype == "int16" else 300], low, high)


def forms(**types):
    return pytest.mark.parametrize(("name", "dtype"), [(name, dtype) for name in types for dtype in types[name]])


@forms(
    ABS=[*SIGNED, "int32"],
    NEG=[*SIGNED, "int32", "int64"],
    SIGN=["float32", "int32"],
    EXP=SIGNED,
    RELU=REALS,
    RELU6=REALS,
    RELU_N1_TO_1=["float32", "int8", "uint8"],
    RELU_0_TO_1=["float32", "int8", "uint8"],
    HARD_SWISH=["float32", "int8", "uint8"],
    ELU=["float32", "int8"],
)
@agrees
def test_function(rng, name, dtype):
    graph = Subgraph()
    x = graph.input(sweep(rng, dtype), *quantization(rng, dtype, high=8 if name == "EXP" else 32))
    return single(graph, name, [x], like(rng, x))


@pytest.mark.parametrize("name", ["SQUARE", "SIN", "COS", "CEIL", "FLOOR", "ROUND"])
@agrees
def test_float_function(rng, name):
    graph = Subgraph()
    x = graph.input(np.concatenate([values(rng, "float32", 50), values(rng, "int8", 50, -20, 20) / np.float32(2)]))
    return single(graph, name, [x], like(rng, x))


@forms(SQRT=SIGNED, RSQRT=SIGNED, LOG=SIGNED)
@agrees
def test_function_of_positive_numbers(rng, name, dtype):
    graph, (scale, zero_point) = Subgraph(), quantization(rng, dtype)
    x = graph.input(sweep(rng, dtype, zero_point), scale, zero_point)
    return single(graph, name, [x], like(rng, x))


@pytest.mark.parametrize("dtype", REALS)
@agrees
def test_leaky_relu(rng, dtype):
    graph = Subgraph()
    x = graph.input(sweep(rng, dtype), *quantization(rng, dtype))
    alpha = choice(rng, 0.25, 0.0, rng.uniform(0, 1), rng.uniform(-2, 2))
    return single(graph, "LEAKY_RELU", [x], like(rng, x), "LeakyReluOptions", alpha=alpha)


@pytest.mark.parametrize("dtype", REALS)
@agrees
def test_gelu(rng, dtype):
    graph = Subgraph()
    x = graph.input(sweep(rng, dtype), *quantization(rng, dtype))
    return single(graph, "GELU", [x], like(rng, x), "GeluOptions", approximate=choice(rng, False, True))


@forms(LOGISTIC=REALS, TANH=REALS)
@agrees
def test_sigmoid(rng, name, dtype):
    scales = {
        "LOGISTIC": {"int8": (2**-8, -128), "uint8": (2**-8, 0), "int16": (2**-15, 0)},
        "TANH": {"int8": (2**-7, 0), "uint8": (2**-7, 128), "int16": (2**-15, 0)},
    }
    graph = Subgraph()
    array = np.arange(-(2**15), 2**15, dtype=dtype) if dtype == "int16" else sweep(rng, dtype)
    x = graph.input(array, *quantization(rng, dtype, high=100))
    return single(graph, name, [x], Tensor(dtype, x.shape, *scales[name].get(dtype, ())))


@pytest.mark.parametrize("dtype", QUANTIZED)
@agrees
def test_quantize_at_every_threshold(rng, dtype):
    graph, (scale, zero_point) = Subgraph(), quantization(rng, dtype, 1e-3, 1e3)
    steps = np.concatenate([sweep(rng, dtype).ravel().astype(int) - zero_point, [-70000, -2, -1, 0, 1, 70000]])
    thresholds = np.float32((steps + 0.5) * scale)
    neighbours = (thresholds.view(np.int32) + np.int32([[-2], [-1], [0], [1], [2]])).view(np.float32)
    x = graph.input(np.vstack([neighbours, np.float32((steps + rng.random(len(steps))) * scale)]))
    return single(graph, "QUANTIZE", [x], Tensor(dtype, x.shape, scale, zero_point))


@pytest.mark.parametrize(
    ("source", "target"),
    [(source, target) for source in ("int8", "uint8") for target in QUANTIZED]
    + [
        ("int8", "int32"),
        ("int16", "int8"),
        ("int16", "int16"),
        ("int16", "int32"),
        ("int32", "int8"),
        ("int32", "int16"),
    ],
)
@agrees
def test_requantize(rng, source, target):
    def parameters(dtype):
        return (2 ** rng.uniform(-24, -6), int(rng.integers(-9, 9))) if dtype == "int32" else quantization(rng, dtype)

    graph, limits = Subgraph(), (-(2**20), 2**20) if source == "int32" else ()
    x = graph.input(sweep(rng, source, *limits), *parameters(source))
    scale, zero_point = parameters(target)
    return single(graph, "QUANTIZE", [x], Tensor(target, x.shape, choice(rng, scale, scale, x.scale), zero_point))


@pytest.mark.parametrize("dtype", [*QUANTIZED, "float16"])
@agrees
def test_dequantize(rng, dtype):
    graph = Subgraph()
    x = graph.input(sweep(rng, dtype), *quantization(rng, dtype))
    return Case(graph.finish(graph.op("DEQUANTIZE", [x], Tensor("float32", x.shape))), [graph.arrays], rtol=0, atol=0)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@agrees
def test_scales_for_each_channel(rng, dtype):
    graph, size = Subgraph(), [3, 4, 5]
    axis = int(rng.integers(3))
    scales, zero_points = zip(*(quantization(rng, dtype) for _ in range(size[axis])), strict=True)
    x = graph.input(values(rng, "float32", size))
    quantized = graph.op("QUANTIZE", [x], Tensor(dtype, size, scales, zero_points, axis))
    data = graph.finish(graph.op("DEQUANTIZE", [quantized], Tensor("float32", size)))
    return Case(data, [graph.arrays], ["litert"], rtol=0, atol=0)


@agrees
def test_fake_quant(rng):
    graph = Subgraph()
    x = graph.input(sweep(rng, "float32"))
    low = rng.uniform(-4, 1)
    options = {"min": low, "max": low + rng.uniform(0.1, 5), "numBits": choice(rng, 4, 8, 16)}
    return single(graph, "FAKE_QUANT", [x], like(rng, x), "FakeQuantOptions", **options)


def test_floats_beyond_the_integers_saturate():
    """TensorFlow Lite leaves these to the processor. They must not make the run an error."""
    graph = Subgraph()
    x = graph.input(np.float32([np.inf, 3e38, 1e10, -1e10, -np.inf, np.nan]))
    outputs = [graph.op("QUANTIZE", [x], Tensor("int8", [6], 0.1, 5)), graph.op("CAST", [x], Tensor("int8", [6]))]
    for result in tosart.load(graph.finish(*outputs)).run(*graph.arrays):
        assert result.tolist() == [127, 127, 127, -128, -128, -128]


CAST_TYPES = ["bool", *QUANTIZED, "uint16", "int32", "int64", "float16", "float32"]


@pytest.mark.parametrize("source", CAST_TYPES)
@agrees
def test_cast(rng, source):
    """Floats stay within every integer type, as C requires, and so are positive. The next test has the others."""
    graph = Subgraph()
    array = values(rng, source, shape(rng), *((0, 127) if "float" in source else ()))
    x = graph.input(array * values(rng, "bool", array.shape))
    outputs = [graph.op("CAST", [x], Tensor(target, x.shape)) for target in CAST_TYPES]
    return Case(graph.finish(*outputs), [graph.arrays])


@agrees
def test_uint32_inside_a_model(rng):
    graph = Subgraph()
    x = graph.input(values(rng, "int32", [40]))
    bits = graph.op("BITCAST", [x], Tensor("uint32", [40]))
    shifted = graph.op("RIGHT_SHIFT", [bits, values(rng, "uint32", [40], 0, 33)], Tensor("uint32", [40]))
    real = graph.input(values(rng, "float32", [40], 0, 4e9))
    mixed = graph.op(
        "MUL", [shifted, graph.op("CAST", [real], Tensor("uint32", [40]))], Tensor("uint32", [40]), "MulOptions"
    )
    outputs = [graph.op("CAST", [mixed], Tensor(target, [40])) for target in ("int64", "float32")]
    return Case(graph.finish(*outputs), [graph.arrays])


@pytest.mark.parametrize("target", ["int8", "int16", "int32", "int64"])
@agrees
def test_cast_truncates(rng, target):
    graph = Subgraph()
    x = graph.input(np.float32(rng.uniform(-1, 1, 200) * 2 ** rng.uniform(0, np.iinfo(target).bits - 2, 200)))
    return single(graph, "CAST", [x], Tensor(target, x.shape))


@pytest.mark.parametrize(("source", "target"), [("int8", "uint8"), ("uint8", "int8"), ("uint16", "int16")])
@agrees
def test_bitcast(rng, source, target):
    graph = Subgraph()
    x = graph.input(sweep(rng, source))
    return single(graph, "BITCAST", [x], Tensor(target, x.shape))


@agrees
def test_logical_not(rng):
    graph = Subgraph()
    x = graph.input(values(rng, "bool", shape(rng)))
    return single(graph, "LOGICAL_NOT", [x], like(rng, x))
