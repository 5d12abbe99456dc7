"""Layers that make no sense are refused by their cause, and the custom ones that no oracle has are held to a twin."""

import numpy as np
import pytest
import tflite_oracles
import tosart
from tflite_cases import values
from tflite_layers import SAME, VALID
from tflite_writer import Subgraph, Tensor


def convolution(weights=(2, 3, 3, 4), bias=2, dtype="int8", scale=0.1, **options):
    graph = Subgraph()
    inputs = [graph.input(np.zeros([1, 5, 5, 4], dtype), 0.1), graph.const(np.ones(weights, "int8"), scale)]
    inputs.append(np.full(bias, 1 << 50) if dtype == "int16" else np.zeros(bias, "int32"))
    options = {"strideW": 1, "strideH": 1} | options
    return graph.finish(graph.op("CONV_2D", inputs, Tensor(dtype, [1, 5, 5, 2], 0.1), "Conv2DOptions", **options))


def single(name, parameter, table=None, result="float32", **options):
    graph = Subgraph()
    inputs = [graph.input(np.zeros([1, 4, 4, 2], "float32")), np.int32(parameter)]
    return graph.finish(graph.op(name, inputs, Tensor(result, [1]), table, **options))


FAULTS = {
    "must be positive": convolution(strideW=0),
    "neither SAME nor VALID": convolution(padding=7),
    "does not fit an axis of 5": convolution(padding=VALID, dilationHFactor=3),
    "a window of 4294967293": convolution(dilationHFactor=2**31 - 2),
    "do not suit an input": convolution(weights=(2, 3, 3, 3)),
    "for 2 channels": convolution(bias=3),
    "have no scale": convolution(scale=None),
    "must fit 48 bits": convolution(dtype="int16"),
    "cannot be resized to -1": single("RESIZE_BILINEAR", [4, -1], "ResizeBilinearOptions"),
    "sizes are limited": single("RESIZE_NEAREST_NEIGHBOR", [4, 2**31 - 1], "ResizeNearestNeighborOptions"),
    "a power of two, not 6": single("RFFT2D", [4, 6], result="complex64"),
    "lengths are limited": single("RFFT2D", [1, 2**30], result="complex64"),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_refusal(cause):
    with pytest.raises(tosart.Error, match=cause):
        tosart.load(FAULTS[cause])


@pytest.mark.parametrize(("padding", "sizes"), [(SAME, [10, 12]), (VALID, [11, 13])])
def test_mediapipe_transposed_convolution(padding, sizes):
    rng = np.random.default_rng(0)
    image, weights, bias = (values(rng, "float32", shape) for shape in ([1, 5, 4, 3], [2, 3, 4, 3], [2]))
    output = Tensor("float32", [1, *sizes, 2])
    custom, builtin = Subgraph(), Subgraph()
    fields = {"customOptions": list(np.int32([padding + 1, 3, 2]).tobytes())}
    custom.op("Convolution2DTransposeBias", [custom.input(image), weights, bias], output, operator=fields)
    inputs = [np.int32(output.shape), weights, builtin.input(image), bias]
    builtin.op("TRANSPOSE_CONV", inputs, output, "TransposeConvOptions", padding=padding, strideW=3, strideH=2)
    ((truth,),) = tflite_oracles.run("litert", builtin.finish(output), [[image]])
    np.testing.assert_allclose(tosart.load(custom.finish(output)).run(image)[0], truth, atol=1e-4)
