"""RFFT2D and the parts of complex numbers against LiteRT."""

import numpy as np
import pytest
from tflite_cases import Case, agrees, choice, shape, values
from tflite_layers import between
from tflite_writer import Subgraph, Tensor


@pytest.mark.parametrize("lengths", [(1, 2), (1, 32), (1, 512), (1, 2048), (4, 8), (64, 64)])
@agrees
def test_rfft2d(rng, lengths):
    batch = shape(rng, (0, 1, 2))[:-1] + choice(rng, [], [3])
    sizes = [choice(rng, length, between(rng, 1, 2 * length)) for length in lengths]
    graph = Subgraph()
    x = graph.input(values(rng, "float32", batch + sizes))
    bins = [*batch, lengths[0], lengths[1] // 2 + 1]
    spectrum = graph.op("RFFT2D", [x, np.int32(lengths)], Tensor("complex64", bins))
    parts = [graph.op(name, [spectrum], Tensor("float32", bins)) for name in ("REAL", "IMAG", "COMPLEX_ABS")]
    return Case(graph.finish(*parts), [graph.arrays], ("litert",), atol=4e-6 * np.sqrt(np.prod(lengths)))
