"""Operators of two or more tensors that broadcast."""

import numpy as np
import pytest
from tflite_cases import NUMBERS, QUANTIZED, Case, agrees, choice, like, quantization, shape, single, values
from tflite_writer import Subgraph, Tensor


def broadcasting(rng, count=2):
    """Shapes that are often equal, and otherwise lack leading axes or have some of size 1."""
    whole = choice(rng, *[shape(rng)] * 3, [1, 6, 6, 32])
    if rng.random() < 0.4:
        return [whole] * count
    return [[choice(rng, size, size, 1) for size in whole][rng.integers(len(whole) + 1) :] for _ in range(count)]


def operand(rng, graph, array, scale=None, zero_point=0):
    """The first is an input of the model, and a later one may be a constant."""
    return (graph.const if graph.inputs and rng.random() < 0.3 else graph.input)(array, scale, zero_point)


def pair(rng, graph, dtype, **limits):
    sizes = broadcasting(rng)
    return [operand(rng, graph, values(rng, dtype, size, **limits), *quantization(rng, dtype)) for size in sizes]


def joint_shape(tensors):
    return np.broadcast_shapes(*(tensor.shape for tensor in tensors))


@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize("name", ["ADD", "SUB", "MUL"])
@agrees
def test_sums_and_products(rng, name, dtype):
    graph = Subgraph()
    inputs = pair(rng, graph, dtype)
    output, activation = like(rng, inputs[0], joint_shape(inputs), low=0.01, high=200), choice(rng, 0, 0, 1, 2, 3)
    return single(graph, name, inputs, output, f"{name.title()}Options", fusedActivationFunction=activation)


@pytest.mark.parametrize("dtype", QUANTIZED)
@agrees
def test_product_with_a_minute_scale(rng, dtype):
    """A converter gives one to a tensor that was all zeros in calibration."""
    graph = Subgraph()
    inputs = pair(rng, graph, dtype)
    return single(graph, "MUL", inputs, like(rng, inputs[0], joint_shape(inputs), low=1e-30, high=1e-3), "MulOptions")


@pytest.mark.parametrize("dtype", ["float32", "int8", "int16", "int32"])
@agrees
def test_squared_difference(rng, dtype):
    graph = Subgraph()
    inputs = pair(rng, graph, dtype)
    return single(graph, "SQUARED_DIFFERENCE", inputs, like(rng, inputs[0], joint_shape(inputs), high=1000))


def divisor(rng, dtype, size, zero_point=0, **limits):
    array = values(rng, dtype, size, **limits)
    other = zero_point + 1 if zero_point < 0 else zero_point - 1 if zero_point else 1
    return np.where(array == zero_point, np.array(other, dtype), array)


@pytest.mark.parametrize("dtype", ["float32", *QUANTIZED, "int32"])
@agrees
def test_div(rng, dtype):
    graph, sizes = Subgraph(), broadcasting(rng)
    a = operand(rng, graph, values(rng, dtype, sizes[0]), *quantization(rng, dtype))
    scale, zero_point = quantization(rng, dtype)
    limits = {"low": 2, "high": 1000} if dtype == "int32" else {}
    b = operand(rng, graph, divisor(rng, dtype, sizes[1], zero_point, **limits), scale, zero_point)
    output = like(rng, a, joint_shape([a, b]), high=8)
    return single(graph, "DIV", [a, b], output, "DivOptions", fusedActivationFunction=choice(rng, 0, 0, 1, 2, 3))


@pytest.mark.parametrize("name", ["DIV", "SQRT"])
@agrees
def test_floats_that_are_rounded_later_are_exact(rng, name):
    graph = Subgraph()
    arrays = np.float32(rng.integers(1, 200, (2, 500)) * rng.choice([1, 0.1], (2, 500)))
    inputs = [graph.input(array) for array in arrays[: 2 if name == "DIV" else 1]]
    result = graph.op(name, inputs, like(rng, inputs[0]), "DivOptions" if name == "DIV" else None)
    return Case(graph.finish(result, graph.op("FLOOR", [result], like(rng, result))), [graph.arrays], rtol=0, atol=0)


@pytest.mark.parametrize("dtype", ["float32", "int8", "int16", "int32"])
@pytest.mark.parametrize("name", ["FLOOR_DIV", "FLOOR_MOD"])
@agrees
def test_floor_division(rng, name, dtype):
    graph, sizes = Subgraph(), broadcasting(rng)
    step = np.array(choice(rng, 1, 0.1) if dtype == "float32" else 1, dtype)
    dividend = values(rng, "int8", sizes[0], -127, 127).astype(dtype) * step
    inputs = [
        graph.input(dividend),
        operand(rng, graph, divisor(rng, "int8", sizes[1], low=-50, high=50).astype(dtype) * step),
    ]
    return single(graph, name, inputs, Tensor(dtype, joint_shape(inputs)))


@agrees
def test_remainders_of_large_quotients(rng):
    graph = Subgraph()
    inputs = [graph.input(np.float32(rng.uniform(-1e10, 1e10, 99))), graph.input(np.float32(rng.integers(3, 99, 99)))]
    return single(graph, "FLOOR_MOD", inputs, Tensor("float32", [99]))


@agrees
def test_atan2(rng):
    graph = Subgraph()
    inputs = [graph.input(values(rng, "float32", [300]) * (rng.random(300) < 0.8)) for _ in range(2)]
    return single(graph, "ATAN2", inputs, like(rng, inputs[0]))


@pytest.mark.parametrize("name", ["ADD", "SUB", "MUL", "DIV", "SQUARED_DIFFERENCE"])
@agrees
def test_last_bits_of_multipliers(rng, name):
    """A ratio of scales that is rounded to float shows only in a few of many int16 results."""
    graph, span = Subgraph(), {"low": 4, "high": 8}
    inputs = [graph.input(divisor(rng, "int16", [20000]), *quantization(rng, "int16", **span)) for _ in range(2)]
    return single(graph, name, inputs, like(rng, inputs[0], **span), name.title().replace("_", "") + "Options")


@pytest.mark.parametrize("kind", ["positive", "whole exponent", "one constant", "int32"])
@agrees
def test_pow(rng, kind):
    graph, sizes = Subgraph(), broadcasting(rng)
    if kind == "one constant":
        base = graph.input(values(rng, "float32", sizes[0]))
        exponent = graph.const(np.float32(choice(rng, 2, 3, 7, -2, 0.5, -0.5, 0, 1, 1.5, 11)))
    elif kind == "positive":
        base = graph.input(values(rng, "float32", sizes[0], 0, 9))
        exponent = operand(rng, graph, values(rng, "float32", sizes[1]))
    else:
        dtype = "int32" if kind == "int32" else "float32"
        base = graph.input(values(rng, "int8", sizes[0], -8, 8).astype(dtype))
        exponent = operand(rng, graph, values(rng, "int8", sizes[1], 0, 9).astype(dtype))
    return single(graph, "POW", [base, exponent], Tensor(base.type, joint_shape([base, exponent])))


@agrees
def test_whole_powers_that_are_rounded_later_are_exact(rng):
    graph = Subgraph()
    exponents = graph.input(np.float32([*range(14), 2.5, -1]))
    powers = graph.op("POW", [np.float32(choice(rng, 2, 3)), exponents], like(rng, exponents))
    return single(graph, "CAST", [powers], Tensor("int32", exponents.shape))


@pytest.mark.parametrize("dtype", NUMBERS)
@agrees
def test_extremes(rng, dtype):
    graph = Subgraph()
    inputs = pair(rng, graph, dtype)
    outputs = [graph.op(name, inputs, like(rng, inputs[0], joint_shape(inputs))) for name in ("MAXIMUM", "MINIMUM")]
    return Case(graph.finish(*outputs), [graph.arrays])


EQUALITIES = ["EQUAL", "NOT_EQUAL"]
ORDERINGS = ["GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL"]


@pytest.mark.parametrize("dtype", [*NUMBERS, "bool"])
@agrees
def test_comparisons(rng, dtype):
    graph = Subgraph()
    names = {"bool": [*EQUALITIES, "LOGICAL_AND", "LOGICAL_OR"], "int16": [*EQUALITIES, "LESS", "LESS_EQUAL"]}
    first = quantization(rng, dtype)
    scales = [first, choice(rng, first, quantization(rng, dtype))]
    arrays = [values(rng, "int8", size, 0, choice(rng, 2, 127)).astype(dtype) for size in broadcasting(rng)]
    inputs = [operand(rng, graph, array, *scale) for array, scale in zip(arrays, scales, strict=True)]
    outputs = [
        graph.op(name, inputs, Tensor("bool", joint_shape(inputs))) for name in names.get(dtype, EQUALITIES + ORDERINGS)
    ]
    return Case(graph.finish(*outputs), [graph.arrays])


@pytest.mark.parametrize("dtype", [*NUMBERS, "bool"])
@pytest.mark.parametrize("name", ["SELECT", "SELECT_V2"])
@agrees
def test_select(rng, name, dtype):
    graph, sizes, scale = Subgraph(), broadcasting(rng, 3), quantization(rng, dtype)
    if name == "SELECT":
        whole = shape(rng)
        sizes = [choice(rng, whole, whole[:1], []), whole, whole]
    inputs = [graph.input(values(rng, "bool", sizes[0]))]
    inputs += [operand(rng, graph, values(rng, dtype, size), *scale) for size in sizes[1:]]
    return single(graph, name, inputs, Tensor(dtype, sizes[1] if name == "SELECT" else joint_shape(inputs), *scale))


@pytest.mark.parametrize("dtype", ["float32", "int8", "int32"])
@agrees
def test_add_n(rng, dtype):
    graph, size, scale = Subgraph(), shape(rng), quantization(rng, dtype)
    inputs = [operand(rng, graph, values(rng, dtype, size), *scale) for _ in range(rng.integers(2, 6))]
    return single(graph, "ADD_N", inputs, like(rng, inputs[0], high=100))


@pytest.mark.parametrize("dtype", ["float32", *QUANTIZED])
@agrees
def test_prelu(rng, dtype):
    graph, size, slope_type = Subgraph(), shape(rng), "int8" if dtype == "int16" else dtype
    x = graph.input(values(rng, dtype, size), *quantization(rng, dtype))
    slopes = values(rng, slope_type, choice(rng, size, size[-1:], [1]))
    alpha = operand(rng, graph, slopes, *quantization(rng, slope_type, 0.1, 4))
    return single(graph, "PRELU", [x, alpha], like(rng, x))


@pytest.mark.parametrize("dtype", [*QUANTIZED, "uint16", "int32"])
@agrees
def test_bit_operators(rng, dtype):
    graph, sizes = Subgraph(), broadcasting(rng)
    inputs = [graph.input(values(rng, dtype, sizes[0]))]
    inputs.append(operand(rng, graph, values(rng, "int8", sizes[1], -2, 34).astype(dtype)))
    outputs = [graph.op(name, inputs, Tensor(dtype, joint_shape(inputs))) for name in ("BITWISE_XOR", "RIGHT_SHIFT")]
    return Case(graph.finish(*outputs), [graph.arrays])


@agrees
def test_int16_orderings_that_tflite_micro_gets_wrong(rng):
    """Its GREATER reads parameters that it sets only for int8, and so is always false."""
    graph, scale = Subgraph(), quantization(rng, "int16")
    inputs = [
        graph.input(values(rng, "int16", [200], -9, 9), *choice(rng, scale, quantization(rng, "int16")))
        for _ in range(2)
    ]
    outputs = [graph.op(name, inputs, Tensor("bool", [200])) for name in ("GREATER", "GREATER_EQUAL")]
    return Case(graph.finish(*outputs), [graph.arrays], ["litert"])


@agrees
def test_float16(rng):
    graph = Subgraph()
    a, b = pair(rng, graph, "float16")
    size = joint_shape([a, b])
    outputs = [graph.op(name, [a, b], Tensor("float16", size), f"{name.title()}Options") for name in ("ADD", "MUL")]
    outputs += [graph.op(name, [a, b], Tensor("float16", size)) for name in ("MAXIMUM", "MINIMUM")]
    outputs += [graph.op(name, [a, b], Tensor("bool", size)) for name in EQUALITIES + ORDERINGS]
    outputs += [graph.op(name, [a], like(rng, a)) for name in ("NEG", "SIN", "COS", "FLOOR", "LOGISTIC", "TANH")]
    outputs.append(graph.op("GELU", [a], like(rng, a), "GeluOptions", approximate=choice(rng, False, True)))
    if a.shape:
        outputs.append(graph.op("SOFTMAX", [a], like(rng, a), "SoftmaxOptions", beta=1.0))
    return Case(graph.finish(*outputs), [graph.arrays], ["litert"], rtol=1e-2, atol=4e-3)
