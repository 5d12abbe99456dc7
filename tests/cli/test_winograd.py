"""Winograd's algorithm, at the edges of what the specification allows, against NumPy in 64 bits."""

import numpy as np
import pytest
from tosa_writer import Graph


def convolve(x, weights, dilation=1):
    window = [(taps - 1) * dilation + 1 for taps in weights.shape[1:3]]
    windows = np.lib.stride_tricks.sliding_window_view(x, window, axis=(1, 2))[..., ::dilation, ::dilation]
    return np.einsum("nhwcyx,oyxc->nhwo", windows, weights, optimize=True)


@pytest.fixture
def run(tosart, outputs, save, tmp_path):
    """Gives a convolution's result, and whether Winograd's algorithm computed it."""

    def convolution(x, weights, bias, zero_point=0, local_bound=False, threads=1, pad=0, dilation=1):
        element, total = ("fp32", "fp32") if x.dtype == np.float32 else ("int8", "int32")
        graph = Graph()
        constants = [(element, weights), (total, bias), (element, [zero_point]), (element, [0])]
        operands = [graph.input("x", element, x.shape), *(graph.const(*each) for each in constants)]
        sides = (x.shape[axis] + 2 * pad - (weights.shape[axis] - 1) * dilation for axis in (1, 2))
        shape = [1, *sides, len(weights)]
        window = {"pad": [pad] * 4, "stride": [1, 1], "dilation": [dilation] * 2}
        y = graph.op("CONV2D", operands, total, shape, acc_type=total, local_bound=local_bound, **window)
        model = graph.save(tmp_path / "model.tosa", [y])
        profile = tosart("bench", model, "--runs", "1", "--profile").stdout
        return outputs(model, save("x.npy", x), f"--threads={threads}")[0], " winograd" in profile

    return convolution


def data_set(number, is_weights, shape, rows, random):
    """The distributions of the specification's appendix A."""
    channels = shape[3]
    _, y, x, c = np.indices(shape)
    k, length = (y % rows * 3 + x % 3) * channels + c, 3 * rows * channels
    first, second = random.uniform(-1, 1, (2, *shape))
    # Sets 0 and 4 give an input and a weight with the same index a zero product.
    sign = np.sign(np.random.default_rng(0).uniform(-1, 1, first.size).reshape(shape)) * (-1 if is_weights else 1)
    large = 2.0**64 - 2.0**40
    return [
        np.where(sign < 0, 0, second),
        large / np.sqrt(length + 1) * (0.75 * np.sign(first) + 0.25 * second),
        np.where(k == 0, 1, second / np.sqrt(length)),
        np.where(k == 0, 16 * np.sign(first), np.exp(2 * first) * second),
        np.where(k == length // 2, 0.5 * sign, np.where(sign < 0, 0, large / np.sqrt(length) * second)),
        large / np.sqrt(length) * second,
    ][number].astype(np.float32)


@pytest.mark.parametrize(("side", "rows"), [(4, 3), (18, 3), (8, 1)])
@pytest.mark.parametrize("number", range(6))
def test_floats_keep_the_dot_product_bounds(run, number, side, rows):
    random = np.random.default_rng(number + 1)
    x = data_set(number, False, (1, side, 130, 16), rows, random)
    weights = data_set(number, True, (64, rows, 3, 16), rows, random)
    result, by_winograd = run(x, weights, np.zeros(64))
    assert by_winograd

    x, weights, length = x.astype(np.float64), weights.astype(np.float64), weights[0].size + 1
    bound = np.abs(x).max() * np.abs(weights).sum(axis=(1, 2, 3))
    error = (result - convolve(x, weights)) / (bound * 2.0**-24)
    assert np.abs(error).max() <= 2 * length
    assert np.square(error).mean() <= 1.6 * length
    assert number < 3 or abs(error.sum()) <= np.sqrt(16 * length * error.size)


def test_a_local_bound_rules_the_algorithm_out(run):
    x, weights = np.ones((1, 18, 18, 16), np.float32), np.ones((64, 3, 3, 16))
    assert run(x, weights, np.zeros(64))[1]
    assert not run(x, weights, np.zeros(64), local_bound=True)[1]


def test_a_window_of_padding_is_its_bias_alone(run):
    random = np.random.default_rng(3)
    x, weights = random.uniform(-1e20, 1e20, (1, 18, 18, 16)).astype(np.float32), random.uniform(-1, 1, (64, 3, 3, 16))
    assert run(x, weights, np.ones(64), pad=2)[1]
    result, _ = run(x, weights, np.ones(64), pad=3)
    assert (result[0, [0, -1]] == 1).all() and (result[0, :, [0, -1]] == 1).all()


@pytest.mark.parametrize(("side", "rows", "dilation"), [(4, 3, 1), (26, 3, 1), (30, 3, 3), (3, 1, 2)])
@pytest.mark.parametrize("wild", [np.nan, -np.inf, 1e38, 1e35])
def test_a_wild_input_stays_in_its_own_windows(run, wild, side, rows, dilation):
    random = np.random.default_rng(2)
    x = random.uniform(-1, 1, (1, side, 131, 35)).astype(np.float32)
    weights = random.uniform(-0.5, 0.5, (70, rows, 3, 35)).astype(np.float32)
    bias = random.uniform(-1, 1, 70).astype(np.float32)
    for left in range(0, 131, 13):
        x[0, random.integers(side), left, random.integers(35)] = wild
    result, by_winograd = run(x, weights, bias, dilation=dilation)
    assert by_winograd
    expected = convolve(x.astype(np.float64), weights.astype(np.float64), dilation) + bias
    np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-3)
    np.testing.assert_array_equal(run(x, weights, bias, threads=3, dilation=dilation)[0], result)


def test_an_infinite_weight_gives_infinities_and_no_nans(run):
    x, weights = np.ones((1, 18, 18, 16), np.float32), np.ones((64, 3, 3, 16))
    weights[5, 1, 1, 3] = np.inf
    result, by_winograd = run(x, weights, np.zeros(64))
    assert by_winograd
    np.testing.assert_allclose(result, convolve(x, weights), rtol=1e-5)


def extreme_case(channels, magnitude):
    """Inputs and weights whose first window, in the first two columns, has the largest sums of either sign."""
    random = np.random.default_rng(1)
    x = np.repeat(random.choice(np.int8([-128, 127]), (1, 26, 26, 1)), channels, axis=3)
    weights = np.repeat(random.choice(np.int8([-magnitude, magnitude - 1]), (64, 3, 3, 1)), channels, axis=3)
    x[0, :6, :6], weights[0], weights[1] = -128, -magnitude, magnitude - 1
    return x, weights, random.integers(-(2**30), 2**30, 64)


# The largest sum is 9 * channels * 2**14, and Winograd's algorithm can recover those below 2**25.
@pytest.mark.parametrize(("channels", "fits"), [(227, True), (228, False)])
@pytest.mark.parametrize("level", ["generic", ""])
def test_integers_are_exact_at_the_extremes(run, monkeypatch, level, channels, fits):
    monkeypatch.setenv("TOSART_ISA", level)
    # With some dot-product instructions the plain product is faster. That follows from the shape, not the weights.
    _, is_faster = run(*extreme_case(channels, 1), zero_point=127)
    assert is_faster or level != "generic"

    x, weights, bias = extreme_case(channels, 128)
    result, by_winograd = run(x, weights, bias, zero_point=127)
    np.testing.assert_array_equal(result, convolve(x - 127.0, weights.astype(np.float64)) + bias)
    assert by_winograd == (fits and is_faster)
