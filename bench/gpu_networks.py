"""ResNets with seeded weights, built on the spot, so that the GPU benchmark needs no files."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from tosart.builder import Builder

from .cases import Array

INT8_DEVIATION = 73  # of numbers spread evenly over the type


class Image(NamedTuple):
    name: str
    size: int
    channels: int

    @property
    def shape(self) -> list[int]:
        return [1, self.size, self.size, self.channels]


class Network:
    """Layers in the form that exporters give them. Each keeps its result about as large as its input."""

    def __init__(self, type: str, size: int) -> None:
        self.type, self.builder, self.random = type, Builder(), np.random.default_rng(1)
        self.is_quantized = type == "int8"
        self.sum_type = "int32" if self.is_quantized else "fp32"
        self.zero = self.builder.constant([0], type)
        self.input = Image("image", size, 3)
        self.builder.input(self.input.name, type, self.input.shape)

    def noise(self, *shape: int) -> Array:
        values = self.random.integers(-127, 128, shape, np.int8)
        return values if self.is_quantized else values.astype(np.float32)

    def _rescale(self, x: Image, input_type: str, output_type: str, scale: float) -> Image:
        fraction, exponent = math.frexp(scale)
        parameters = [(int(fraction * 2**31), "int32"), (31 - exponent, "int8"), (0, input_type), (0, output_type)]
        operands = [x.name, *(self.builder.constant([value], type) for value, type in parameters)]
        name = self.builder.op("RESCALE", operands, output_type, x.shape, scale32=True, rounding_mode="SINGLE_ROUND")
        return x._replace(name=name)

    def convolve(self, x: Image, channels: int, kernel: int, stride: int = 1, gain: float = math.sqrt(2)) -> Image:
        y = Image("", x.size // stride, channels)
        padding = max(kernel - stride, 0)
        if kernel < stride:  # TOSA wants no input left over
            size = x.size - stride + kernel
            corner = [self.builder.constant(values, "shape") for values in ([0] * 4, [1, size, size, x.channels])]
            x = x._replace(size=size)
            x = x._replace(name=self.builder.op("SLICE", [x.name, *corner], self.type, x.shape))
        scale = gain / INT8_DEVIATION / math.sqrt(kernel * kernel * x.channels)
        weights = self.noise(channels, kernel, kernel, x.channels)
        constants = [
            self.builder.constant(weights if self.is_quantized else weights * np.float32(scale)),
            self.builder.constant([0] * channels, self.sum_type),
        ]
        name = self.builder.op(
            "CONV2D",
            [x.name, *constants, self.zero, self.zero],
            self.sum_type,
            y.shape,
            pad=[padding // 2, padding - padding // 2] * 2,
            stride=[stride] * 2,
            dilation=[1, 1],
            acc_type=self.sum_type,
        )
        y = y._replace(name=name)
        return self._rescale(y, "int32", "int8", scale) if self.is_quantized else y

    def relu(self, x: Image) -> Image:
        limits = {"min_val": 0, "max_val": 127 if self.is_quantized else math.inf}
        name = self.builder.op("CLAMP", [x.name], self.type, x.shape, None, nan_mode="PROPAGATE", **limits)
        return x._replace(name=name)

    def add(self, a: Image, b: Image) -> Image:
        if self.is_quantized:
            a, b = (self._rescale(x, "int8", "int32", 2**10) for x in (a, b))
        total = a._replace(name=self.builder.op("ADD", [a.name, b.name], self.sum_type, a.shape))
        return self._rescale(total, "int32", "int8", 0.9 / 2**10) if self.is_quantized else total

    def max_pool(self, x: Image) -> Image:
        y = x._replace(size=x.size // 2)
        window = {"kernel": [3, 3], "stride": [2, 2], "pad": [0, 1, 0, 1], "nan_mode": "PROPAGATE"}
        return y._replace(name=self.builder.op("MAX_POOL2D", [x.name], self.type, y.shape, None, **window))

    def residual(self, x: Image, layers: Sequence[tuple[int, int, int]]) -> Image:
        """Each of the layers is its channels, kernel and stride."""
        y = x
        for layer in layers[:-1]:
            y = self.relu(self.convolve(y, *layer))
        y = self.convolve(y, *layers[-1], gain=0.5)
        shortcut = x if x.shape == y.shape else self.convolve(x, y.channels, 1, x.size // y.size)
        return self.relu(self.add(y, shortcut))

    def classify(self, x: Image, classes: int) -> None:
        y = x._replace(size=1)
        window = {"kernel": [x.size] * 2, "stride": [1, 1], "pad": [0] * 4, "acc_type": self.sum_type}
        mean = self.builder.op("AVG_POOL2D", [x.name, self.zero, self.zero], self.type, y.shape, None, **window)
        self.builder.output(self.convolve(y._replace(name=mean), classes, 1).name)


def resnet_8(type: str) -> Network:
    net = Network(type, 32)
    x = net.relu(net.convolve(net.input, 16, 3))
    for channels, stride in (16, 1), (32, 2), (64, 2):
        x = net.residual(x, [(channels, 3, stride), (channels, 3, 1)])
    net.classify(x, 10)
    return net


def resnet_50(type: str) -> Network:
    net = Network(type, 224)
    x = net.max_pool(net.relu(net.convolve(net.input, 64, 7, 2)))
    for channels, blocks, stride in (64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2):
        for block in range(blocks):
            x = net.residual(x, [(channels, 1, 1), (channels, 3, 1 if block else stride), (4 * channels, 1, 1)])
    net.classify(x, 1000)
    return net
