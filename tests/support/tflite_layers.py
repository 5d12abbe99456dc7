"""Random weights, biases and outputs for the .tflite operators that sum products."""

from dataclasses import dataclass

import numpy as np
from tflite_cases import Case, choice, quantization, values
from tflite_writer import Subgraph, Tensor

SAME, VALID = 0, 1
LITERT = ("litert",)


@dataclass(frozen=True)
class Form:
    """The types of a layer's input, weights and bias, and the oracles to ask."""

    input: str
    weights: str
    bias: str
    per_channel: bool = False
    oracles: tuple = ("micro", "litert")


FORMS = {
    "float32": Form("float32", "float32", "float32"),
    "int8": Form("int8", "int8", "int32"),
    "int8-per-channel": Form("int8", "int8", "int32", True),
    "int4": Form("int8", "int4", "int32"),
    "int4-per-channel": Form("int8", "int4", "int32", True),
    "uint8": Form("uint8", "uint8", "int32", oracles=LITERT),
    "int16": Form("int16", "int8", "int64", True),
    "int16-int32-bias": Form("int16", "int8", "int32", True),
    "int16-int4": Form("int16", "int4", "int64", True, LITERT),
    "hybrid-int4": Form("float32", "int4", "float32", True, LITERT),
    "hybrid-uint8": Form("float32", "uint8", "float32", oracles=LITERT),
    "hybrid": Form("float32", "int8", "float32", oracles=LITERT),
    "hybrid-per-channel": Form("float32", "int8", "float32", True, LITERT),
}


def between(rng, low, high):
    return int(rng.integers(low, high + 1))


def output_size(padding, size, kernel, stride, dilation=1):
    return -(-(size if padding == SAME else size - (kernel - 1) * dilation) // stride)


def pack_nibbles(array):
    nibbles = np.append(array.ravel(), [0] * (array.size % 2)).astype(np.uint8) & 15
    return (nibbles[::2] | nibbles[1::2] << 4).tobytes()


class Layer:
    """One operator's graph, with scales that keep most of its results inside the output's range."""

    def __init__(self, rng, form, input_shape):
        self.rng, self.form, self.graph = rng, FORMS[form], Subgraph()
        self.input = self.graph.input(values(rng, self.form.input, input_shape), *quantization(rng, self.form.input))
        self.weight_scale = None

    def weights(self, shape, axis=0, constant=True):
        rng, kind = self.rng, self.form.weights
        add = self.graph.const if constant or kind != self.form.input else self.graph.input
        if kind == "float32":
            return add(values(rng, kind, shape, -1, 1))
        self.weight_scale = np.float32(rng.uniform(0.002, 0.01, shape[axis] if self.form.per_channel else 1))
        if kind == "int4":
            return Tensor(
                kind, shape, self.weight_scale, axis=axis, data=pack_nibbles(values(rng, "int8", shape, -7, 7))
            )
        if kind == "uint8" and self.form.input == "float32":
            return add(values(rng, "int8", shape, -127, 127).view(kind), self.weight_scale)
        if kind == "uint8":
            return add(values(rng, kind, shape), self.weight_scale, between(rng, 100, 156))
        return add(values(rng, kind, shape, -127, 127), self.weight_scale, axis=axis)

    def bias(self, channels, constant=True):
        add = self.graph.const if constant or self.form.bias == "int64" else self.graph.input
        if self.form.bias == "float32":
            return add(values(self.rng, "float32", [channels]))
        reach = 1 << (20 if self.form.input == "int16" else 12)
        return add(values(self.rng, self.form.bias, [channels], -reach, reach), self.input.scale * self.weight_scale)

    def output(self, shape, depth):
        if self.form.input == "float32":
            return Tensor("float32", shape)
        levels = 2 ** (8 * np.dtype(self.form.input).itemsize)
        span = self.input.scale * levels * np.sqrt(depth) * (0.05 if self.form.weights == "int4" else 1)
        return Tensor(self.form.input, shape, *quantization(self.rng, self.form.input, span / 2, span * 4))

    def activation(self):
        return choice(self.rng, 0, 0, 0, 1, 2, 3)

    def case(self, output):
        return Case(self.graph.finish(output), [self.graph.arrays], self.form.oracles, atol=1e-4)
