"""Resizing against the oracles, in the forms that TOSA's RESIZE has and in those that it lacks."""

import numpy as np
import pytest
from tflite_cases import Case, agrees, choice, quantization, values
from tflite_layers import between
from tflite_writer import Subgraph, Tensor

OPERATORS = {"RESIZE_BILINEAR": "ResizeBilinearOptions", "RESIZE_NEAREST_NEIGHBOR": "ResizeNearestNeighborOptions"}


def sizes(rng, ratio, aligned):
    """An input's and an output's size along one axis."""
    size = between(rng, 1, 12)
    if ratio == "doubled":
        return size, (size - aligned) * choice(rng, 1, 2, 4) + aligned
    if ratio == "shrunk":
        return between(rng, 40, 70), between(rng, 1, 4)
    return size, between(rng, 1, 30)


@pytest.mark.parametrize("ratio", ["doubled", "shrunk", "any"])
@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int16"])
@pytest.mark.parametrize("name", OPERATORS)
@agrees
def test_resize(rng, name, dtype, ratio):
    aligned, centred = choice(rng, (False, False), (True, False), (False, True))
    image, result = zip(sizes(rng, ratio, aligned), sizes(rng, ratio, aligned), strict=True)
    batch, channels = between(rng, 1, 2), between(rng, 1, 20)
    graph = Subgraph()
    x = graph.input(values(rng, dtype, [batch, *image, channels]), *quantization(rng, dtype))
    output = Tensor(dtype, [batch, *result, channels], x.scale, x.zero_point)
    graph.op(name, [x, np.int32(result)], output, OPERATORS[name], alignCorners=aligned, halfPixelCenters=centred)
    return Case(graph.finish(output), [graph.arrays], atol=1e-4)
