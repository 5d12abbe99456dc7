"""Operators that work along axes: reductions, sums, softmax and normalization."""

from dataclasses import replace

import numpy as np
import pytest
import tosart
from tflite_cases import NUMBERS, agrees, choice, like, quantization, shape, single, values
from tflite_writer import Subgraph, Tensor


def some_input(rng, graph, dtype, size=None, **span):
    limits = (-(2**40), 2**40) if dtype == "int64" else ()
    return graph.input(values(rng, dtype, size or shape(rng), *limits), *quantization(rng, dtype, **span))


def case(*arguments, **fields):
    """Sums that cancel keep the errors of their terms."""
    return replace(single(*arguments, **fields), atol=5e-5)


def reduction(rng, graph, name, x, scale):
    """Axes may be negative, repeated or none."""
    rank = len(x.shape)
    axes, keeps = np.int32(rng.integers(-rank, rank, choice(rng, 0, 1, 1, 2, 2, 2, 3))), choice(rng, False, True)
    size = np.zeros(x.shape).sum(tuple(set(axes % rank)), keepdims=keeps).shape
    return case(graph, name, [x, axes], Tensor(x.type, size, *scale), "ReducerOptions", keepDims=keeps)


@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize("name", ["MEAN", "SUM"])
@agrees
def test_mean_and_sum(rng, name, dtype):
    graph = Subgraph()
    x = some_input(rng, graph, dtype)
    scale = choice(rng, (x.scale, x.zero_point), *[quantization(rng, dtype, high=200)] * 3)
    return reduction(rng, graph, name, x, scale)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, dtype) for name in ("REDUCE_MAX", "REDUCE_MIN") for dtype in NUMBERS]
    + [("REDUCE_ANY", "bool"), ("REDUCE_ALL", "bool")],
)
@agrees
def test_extremes(rng, name, dtype):
    graph = Subgraph()
    x = some_input(rng, graph, dtype, rng.integers(1, 4, 4).tolist() if dtype == "bool" else None)
    return reduction(rng, graph, name, x, (x.scale, x.zero_point))


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
@agrees
def test_product(rng, dtype):
    graph = Subgraph()
    size = rng.integers(1, 6, 3)
    array = (
        values(rng, dtype, size, 0.7, 1.4) if dtype == "float32" else rng.choice(np.array([1, 1, -1, 3], dtype), size)
    )
    return reduction(rng, graph, "REDUCE_PROD", graph.input(array), ())


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int32", "bool"])
@pytest.mark.parametrize("name", ["ARG_MAX", "ARG_MIN"])
@agrees
def test_index_of_extreme(rng, name, dtype):
    graph, size = Subgraph(), shape(rng)
    with_ties = values(rng, "int8", size, 0, 3).astype(dtype)
    x = graph.input(choice(rng, with_ties, values(rng, dtype, size)), *quantization(rng, dtype))
    axis = np.array([rng.integers(-len(size), len(size))], choice(rng, "int32", "int64"))
    output = Tensor(choice(rng, "int32", "int64"), np.delete(size, axis))
    return case(graph, name, [x, axis], output, f"Arg{name[4:].title()}Options", outputType=output.type_code())


@pytest.mark.parametrize("dtype", ["float32", "int8", "int32", "int64"])
@agrees
def test_cumsum(rng, dtype):
    graph = Subgraph()
    x = some_input(rng, graph, dtype)
    axis = np.int32(rng.integers(-len(x.shape), len(x.shape)))
    options = {"exclusive": choice(rng, False, True), "reverse": choice(rng, False, True)}
    return case(graph, "CUMSUM", [x, axis], like(rng, x, high=500), "CumsumOptions", **options)


def rows(rng):
    return choice(rng, shape(rng), shape(rng), [40, int(rng.integers(1, 12))], [3, 400])


@pytest.mark.parametrize(
    ("dtype", "output"),
    [
        ("float32", ("float32",)),
        ("int8", ("int8", 2**-8, -128)),
        ("int8", ("int16", 2**-16, -32768)),
        ("uint8", ("uint8", 2**-8, 0)),
        ("uint8", ("int16", 2**-16, -32768)),
        ("int16", ("int16", 2**-15, 0)),
    ],
)
@agrees
def test_softmax(rng, dtype, output):
    graph = Subgraph()
    x = some_input(rng, graph, dtype, rows(rng), high=200)
    beta = choice(rng, 1.0, rng.uniform(0.1, 3))
    return case(graph, "SOFTMAX", [x], Tensor(output[0], x.shape, *output[1:]), "SoftmaxOptions", beta=beta)


@agrees
def test_softmax_of_a_long_row(rng):
    graph = Subgraph()
    x = some_input(rng, graph, "int8", [2, 5000], low=20, high=40)
    return case(graph, "SOFTMAX", [x], Tensor("int16", x.shape, 2**-16, -32768), "SoftmaxOptions", beta=1.0)


@pytest.mark.parametrize("length", [1000, 30000])
def test_softmax_of_equal_values_on_which_the_oracles_abort(length):
    graph = Subgraph()
    x = graph.input(np.zeros([1, length], np.int8), 0.1)
    y = graph.op("SOFTMAX", [x], Tensor("int8", x.shape, 2**-8, -128), "SoftmaxOptions", beta=1.0)
    assert (tosart.load(graph.finish(y)).run(*graph.arrays)[0] == round(256 / length) - 128).all()


@pytest.mark.parametrize(("dtype", "scale"), [("float32", ()), ("int8", (1 / 16, 127)), ("uint8", (1 / 16, 255))])
@agrees
def test_log_softmax(rng, dtype, scale):
    graph = Subgraph()
    x = some_input(rng, graph, dtype, rows(rng), high=200)
    return case(graph, "LOG_SOFTMAX", [x], Tensor(dtype, x.shape, *scale))


@pytest.mark.parametrize(("dtype", "scale"), [("float32", ()), ("int8", (2**-7, 0)), ("uint8", (2**-7, 128))])
@agrees
def test_l2_normalization(rng, dtype, scale):
    graph = Subgraph()
    x = some_input(rng, graph, dtype, rows(rng))
    near_zero = values(rng, "int8", x.shape, -1, 1).astype(int) + x.zero_point
    if dtype != "float32" and rng.random() < 0.3:
        graph.arrays[0] = near_zero.clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
    return case(graph, "L2_NORMALIZATION", [x], Tensor(dtype, x.shape, *scale), "L2NormOptions")


def test_local_response_normalization():
    """By TensorFlow's definition, from which LiteRT's reference kernel departs."""
    graph, array = Subgraph(), values(np.random.default_rng(0), "float32", [1, 2, 3, 9])
    x = graph.input(array)
    options = {"radius": 2, "bias": 1.5, "alpha": 0.25, "beta": 0.75}
    y = graph.op(
        "LOCAL_RESPONSE_NORMALIZATION", [x], Tensor("float32", x.shape), "LocalResponseNormalizationOptions", **options
    )
    sums = np.apply_along_axis(np.convolve, -1, array**2, np.ones(5), "same")
    np.testing.assert_allclose(tosart.load(graph.finish(y)).run(array)[0], array / (1.5 + 0.25 * sums) ** 0.75, 1e-5)
