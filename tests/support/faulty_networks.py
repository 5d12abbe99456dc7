"""A convolutional network and a transformer, each as a float and an int8 .tflite file, with one fault planted.

pair = make_pair("cnn", "outlier_channel", seed=3)
pair.float_model, pair.quantized_model, pair.samples, pair.culprit

NumPy computes the float network, which calibrates the int8 one. A layer's name is that of its output.
"""

from dataclasses import dataclass

import numpy as np
from tflite_writer import Subgraph, Tensor

FAULTS = ["outlier_channel", "clipped_range", "coarse_weights"]
SAMPLES = 16


@dataclass
class Pair:
    float_model: bytes
    quantized_model: bytes
    samples: np.ndarray
    culprit: str | None
    channel: int
    values: dict  # each layer's, for all samples
    scales: dict  # each layer's scale and zero point


@dataclass
class Value:
    array: np.ndarray  # all samples, along the batch's axis
    float: Tensor
    quantized: Tensor


class Twins:
    """Writes each layer to both files."""

    def __init__(self, rng, fault, culprit):
        self.rng, self.fault, self.culprit = rng, fault, culprit
        self.floats, self.quantized = Subgraph(), Subgraph()
        self.channel, self.gain = int(rng.integers(12)), rng.uniform(80, 160)
        self.values, self.scales = {}, {}

    def has(self, fault, name):
        return (self.fault, self.culprit) == (fault, name)

    def result(self, name, array, scale=None, zero_point=None):
        low, high = min(array.min(), 0), max(array.max(), 0)
        if self.has("clipped_range", name):
            narrowing = self.rng.uniform(5, 8)
            low, high = low / narrowing, high / narrowing
        if scale is None:
            scale = float(np.float32((high - low) / 255))
            zero_point = int(-128 - round(low / scale))
        self.values[name], self.scales[name] = array, (scale, zero_point)
        shape = (1, *array.shape[1:])
        return Value(array, Tensor("float32", shape, name=name), Tensor("int8", shape, scale, zero_point, name=name))

    def input(self, array):
        x = self.result("input", array)
        x.float = self.floats.input(array[:1], name="input")
        x.quantized = self.quantized.input(np.int8(array[:1] * 0), *self.scales["input"], name="input")
        return x

    def op(self, op, inputs, y, options=None, **fields):
        for graph, kind in ((self.floats, "float"), (self.quantized, "quantized")):
            graph.op(op, [getattr(x, kind, x) for x in inputs], getattr(y, kind), options, **fields)
        return y

    def parameters(self, name, x, shape, after):
        """`after` names the layer whose outlier these weights make up for."""
        weights = self.rng.normal(0, np.sqrt(1.5 / np.prod(shape[1:])), shape)
        bias = self.rng.normal(0, 0.2, shape[0])
        if self.has("outlier_channel", name):
            bias[self.channel] = abs(bias[self.channel]) + 0.5
            weights[self.channel] *= self.gain
            bias[self.channel] *= self.gain
        if after and self.has("outlier_channel", after):
            weights[..., self.channel] /= self.gain
        largest = np.abs(weights).reshape(shape[0], -1).max(1)
        scales = largest / 127
        if self.has("coarse_weights", name):
            scales = np.float32([largest.max() / self.rng.uniform(1.5, 3)])
        levels = np.round(weights / scales.reshape(-1, *[1] * (len(shape) - 1))).astype(np.int8)
        bias_scales = scales * x.quantized.scale
        return (
            Value(weights, self.floats.const(np.float32(weights)), self.quantized.const(levels, scales)),
            Value(
                bias,
                self.floats.const(np.float32(bias)),
                self.quantized.const(np.int32(np.round(bias / bias_scales)), bias_scales),
            ),
        )

    def conv(self, name, x, channels, relu=True, after=None):
        weights, bias = self.parameters(name, x, (channels, 3, 3, x.array.shape[-1]), after)
        padded = np.pad(x.array, [(0, 0), (1, 1), (1, 1), (0, 0)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))
        array = np.tensordot(windows, weights.array, ([4, 5, 3], [1, 2, 3])) + bias.array
        y = self.result(name, np.maximum(array, 0) if relu else array)
        steps = {"strideH": 1, "strideW": 1, "fusedActivationFunction": int(relu)}
        return self.op("CONV_2D", [x, weights, bias], y, "Conv2DOptions", **steps)

    def linear(self, name, x, channels, relu=False, after=None):
        weights, bias = self.parameters(name, x, (channels, x.array.shape[-1]), after)
        array = x.array @ weights.array.T + bias.array
        y = self.result(name, np.maximum(array, 0) if relu else array)
        options = {"keepNumDims": True, "fusedActivationFunction": int(relu)}
        return self.op("FULLY_CONNECTED", [x, weights, bias], y, "FullyConnectedOptions", **options)

    def add(self, name, a, b, relu=False):
        y = self.result(name, np.maximum(a.array + b.array, 0) if relu else a.array + b.array)
        return self.op("ADD", [a, b], y, "AddOptions", fusedActivationFunction=int(relu))

    def mul(self, name, a, b):
        return self.op("MUL", [a, b], self.result(name, a.array * b.array), "MulOptions")

    def mean(self, name, x, axes):
        y = self.result(name, x.array.mean(axes, keepdims=True))
        return self.op("MEAN", [x, np.int32(axes)], y, "ReducerOptions", keepDims=True)

    def matmul(self, name, a, b, transposed=False):
        y = self.result(name, a.array @ (b.array.swapaxes(1, 2) if transposed else b.array))
        return self.op("BATCH_MATMUL", [a, b], y, "BatchMatMulOptions", adjY=transposed)

    def softmax(self, name, x, beta):
        powers = np.exp(beta * x.array)
        y = self.result(name, powers / powers.sum(-1, keepdims=True), 1 / 256, -128)
        return self.op("SOFTMAX", [x], y, "SoftmaxOptions", beta=beta)

    def norm(self, name, x):
        squares = self.mean(f"{name}.mean", self.mul(f"{name}.square", x, x), (2,))
        return self.mul(name, x, self.op("RSQRT", [squares], self.result(f"{name}.root", squares.array**-0.5)))


def cnn(net, samples):
    x = net.conv("stem", net.input(samples), 12)
    for block in ("block0", "block1", "block2"):
        y = net.conv(f"{block}.conv1", x, 16)
        y = net.conv(f"{block}.conv2", y, 12, relu=False, after=f"{block}.conv1")
        x = net.add(f"{block}.add", x, y, relu=True)
    return net.linear("head", net.mean("pool", x, (1, 2)), 10)


def transformer(net, samples):
    x = net.input(samples)
    for block in ("block0", "block1"):
        y = net.norm(f"{block}.norm1", x)
        query, key, value = (net.linear(f"{block}.{name}", y, 24) for name in ("query", "key", "value"))
        scores = net.softmax(f"{block}.softmax", net.matmul(f"{block}.scores", query, key, transposed=True), 0.15)
        y = net.linear(f"{block}.out", net.matmul(f"{block}.mix", scores, value), 24, after=f"{block}.value")
        x = net.add(f"{block}.add1", x, y)
        y = net.linear(f"{block}.up", net.norm(f"{block}.norm2", x), 48, relu=True)
        x = net.add(f"{block}.add2", x, net.linear(f"{block}.down", y, 24, after=f"{block}.up"))
    return net.linear("head", x, 10)


def layers(blocks, names):
    return [f"block{block}.{name}" for block in range(blocks) for name in names.split()]


# An outlier needs a later layer that makes up for it, so that the float network stays the same.
NETWORKS = {
    "cnn": (cnn, (8, 8, 3), layers(3, "conv1"), ["stem", *layers(3, "conv1 conv2"), "head"]),
    "transformer": (transformer, (10, 24), layers(2, "value up"), [*layers(2, "query key value out up down"), "head"]),
}


def make_pair(network, fault=None, seed=0):
    build, shape, outlier_layers, weighted_layers = NETWORKS[network]
    rng = np.random.default_rng(seed)
    culprit = str(rng.choice(outlier_layers if fault == "outlier_channel" else weighted_layers)) if fault else None
    samples = np.float32(rng.normal(0, 1, (SAMPLES, *shape)))
    net = Twins(rng, fault, culprit)
    y = build(net, samples)
    files = net.floats.finish(y.float), net.quantized.finish(y.quantized)
    return Pair(*files, samples[:, None], culprit, net.channel, net.values, net.scales)
