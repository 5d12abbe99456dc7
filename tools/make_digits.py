"""Train and quantize the digit classifier in examples/digits.

    pip install tosa-tools==2026.11.0 scikit-learn
    python tools/make_digits.py examples/digits

The images are scikit-learn's copy of "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak
(UCI Machine Learning Repository, 1998), with their labels.
"""

import math
import sys
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
from sklearn.datasets import load_digits
from tosa_writer import Graph

Array = npt.NDArray[Any]
Layer = tuple[Array, Array]  # weights [out, height, width, in] and bias

HELD_OUT = 360
ZERO_POINT = -128
INPUT_SCALE = 1 / 240  # pixels run from 0 to 16, and are stored as 15 * pixel - 128
WEIGHT_SHAPES = [(16, 3, 3, 1), (24, 3, 3, 16), (10, 4, 4, 24)]


def patches(images: Array, size: int) -> Array:
    """[batch, y, x, size * size * channels]: a convolution is this times the weights."""
    windows: Array = np.lib.stride_tricks.sliding_window_view(images, (1, size, size, 1))[..., 0, :, :, 0]
    return windows.transpose(0, 1, 2, 4, 5, 3).reshape(*windows.shape[:3], -1)


def forward(layers: list[Layer], images: Array) -> list[Array]:
    """The input and each layer's output. Every layer but the last ends in a ReLU."""
    values = [images]
    for weights, bias in layers:
        total = patches(values[-1], weights.shape[1]) @ weights.reshape(len(bias), -1).T + bias
        values.append(total if len(values) == len(layers) else np.maximum(total, 0))
    return values


def descend(layers: list[Layer], images: Array, labels: Array, rate: float) -> None:
    """One step of gradient descent on the cross-entropy."""
    values = forward(layers, images)
    odds = np.exp(values[-1] - values[-1].max(axis=-1, keepdims=True))
    gradient = (odds / odds.sum(axis=-1, keepdims=True) - np.eye(10)[labels].reshape(odds.shape)) / len(labels)
    for (weights, bias), source in zip(reversed(layers), reversed(values[:-1]), strict=True):
        size, side = weights.shape[1], gradient.shape[1]
        upstream = np.zeros_like(source)
        for y, x in np.ndindex(size, size):
            upstream[:, y : y + side, x : x + side] += gradient @ weights[:, y, x]
        weights -= rate * np.tensordot(gradient, patches(source, size), ([0, 1, 2], [0, 1, 2])).reshape(weights.shape)
        bias -= rate * gradient.sum(axis=(0, 1, 2))
        gradient = upstream * (source > 0)


def train(images: Array, labels: Array, random: np.random.Generator) -> list[Layer]:
    layers = [(random.normal(0, math.sqrt(2 / math.prod(s[1:])), s), np.zeros(s[0])) for s in WEIGHT_SHAPES]
    for epoch in range(40):
        for batch in np.array_split(random.permutation(len(labels)), 45):
            descend(layers, images[batch], labels[batch], 0.1 * 0.95**epoch)
    return layers


def add_layer(graph: Graph, source: str, name: str, layer: Layer, scale: float, output: Array) -> tuple[str, float]:
    """Quantize for the range of the sample `output`. A ReLU is the saturation at the zero point."""
    weights, bias = layer
    weight_scale = np.abs(weights).max(axis=(1, 2, 3)) / 127
    output_scale = (output.max() - output.min()) / 255
    fraction, exponent = np.frexp(scale * weight_scale / output_scale)
    shape = (1, *output.shape[1:])
    operands = [
        source,
        graph.const("int8", np.round(weights / weight_scale.reshape(-1, 1, 1, 1)).astype(np.int8), f"{name}.weight"),
        graph.const("int32", np.round(bias / (scale * weight_scale)).astype(np.int32), f"{name}.bias"),
        graph.const("int8", [ZERO_POINT]),
        graph.const("int8", [0]),
    ]
    window = {"pad": [0] * 4, "stride": [1, 1], "dilation": [1, 1], "local_bound": False, "acc_type": "int32"}
    total = graph.op("CONV2D", operands, "int32", shape, f"{name}.sum", location=name, **window)
    operands = [
        total,
        graph.const("int32", (fraction * 2**31).astype(np.int32)),
        graph.const("int8", 31 - exponent),
        graph.const("int32", [0]),
        graph.const("int8", [ZERO_POINT - round(output.min() / output_scale)]),
    ]
    scaling = {"scale32": True, "per_channel": True, "input_unsigned": False, "output_unsigned": False}
    result = graph.op("RESCALE", operands, "int8", shape, name, location=name, rounding_mode="single_round", **scaling)
    return result, output_scale


def save_model(path: Path, layers: list[Layer], images: Array) -> None:
    graph = Graph()
    tensor, scale = graph.input("image", "int8", [1, 8, 8, 1]), INPUT_SCALE
    for number, (layer, output) in enumerate(zip(layers, forward(layers, images)[1:], strict=True), 1):
        tensor, scale = add_layer(graph, tensor, f"conv{number}", layer, scale, output)
    graph.save(path, [graph.op("RESHAPE", [tensor, graph.const("shape", [1, 10])], "int8", [1, 10], "scores")])


def main(folder: Path) -> None:
    random = np.random.default_rng(0)
    data = load_digits()
    order = random.permutation(len(data.target))
    pixels, labels = data.images[order, :, :, None], data.target[order]
    layers = train(pixels[HELD_OUT:] / 16, labels[HELD_OUT:], random)
    answers = forward(layers, pixels[:HELD_OUT] / 16)[-1].reshape(-1, 10).argmax(axis=1)
    print(f"float accuracy on the held-out images: {np.mean(answers == labels[:HELD_OUT]):.1%}")

    folder.mkdir(parents=True, exist_ok=True)
    save_model(folder / "model.tosa", layers, pixels[HELD_OUT:] / 16)
    images = (pixels[:HELD_OUT, None] * 15 + ZERO_POINT).astype(np.int8)
    np.save(folder / "images.npy", images)
    np.save(folder / "labels.npy", labels[:HELD_OUT].astype(np.int8))
    np.save(folder / "image.npy", images[0])
    rows = (" ".join(f"{int(pixel):2}" for pixel in row) for row in pixels[0, :, :, 0])
    (folder / "image.txt").write_text("\n".join(rows) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
