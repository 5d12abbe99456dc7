"""Layers with state against their oracles, over several frames."""

import numpy as np
import pytest
from tflite_cases import Case, agrees, check, choice, quantization, values
from tflite_layers import between
from tflite_writer import Subgraph, Tensor

RELU, TANH = 1, 4
FRAMES = 4


def variable(dtype, shape, scale=None, zero_point=0):
    return Tensor(dtype, shape, scale, zero_point, fields={"isVariable": True})


def stream(rng, graph, output, **more):
    (first,) = graph.arrays
    frames = [[values(rng, first.dtype, first.shape)] for _ in range(FRAMES)]
    return Case(graph.finish(output), frames, **more)


def weights(rng, graph, shape, quantized):
    reach = 2 / np.sqrt(shape[-1])
    if quantized:
        return graph.const(values(rng, "int8", shape, -127, 127), np.float32(rng.uniform(0.5, 1) * reach / 127))
    return graph.const(values(rng, "float32", shape, -reach, reach))


def sequence_shape(rng):
    """The first two axes, the batch size, and whether time comes first."""
    batch, steps, time_major = between(rng, 1, 3), choice(rng, 1, between(rng, 2, 6)), rng.random() < 0.5
    return [steps, batch] if time_major else [batch, steps], batch, time_major


@pytest.mark.parametrize("dtype", ["int8", "int16"])
@agrees
def test_integer_lstm(rng, dtype):
    leading, batch, time_major = sequence_shape(rng)
    depth, cells = between(rng, 1, 30), between(rng, 1, 30)
    graph = Subgraph()
    x = graph.input(np.zeros([*leading, depth], dtype), *quantization(rng, dtype, 1, 16))
    matrices = [weights(rng, graph, [cells, size], True) for size in [depth] * 4 + [cells] * 4]
    reach, bias_type = (1 << 12, "int32") if dtype == "int8" else (1 << 20, "int64")
    biases = [graph.const(values(rng, bias_type, [cells], -reach, reach), x.scale * w.scale) for w in matrices[:4]]
    hidden = variable(dtype, [batch, cells], *quantization(rng, dtype, 1, 3))
    cell = variable("int16", [batch, cells], 2.0 ** between(rng, -15, -9))
    inputs = [x, *matrices, *[None] * 3, *biases, None, None, hidden, cell, *[None] * 4]
    output = Tensor(dtype, [*leading, cells], hidden.scale, hidden.zero_point)
    options = {"fusedActivationFunction": TANH, "cellClip": choice(rng, 0, 0.7, 10), "timeMajor": time_major}
    graph.op("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, output, "UnidirectionalSequenceLSTMOptions", **options)
    return stream(rng, graph, output, oracles=("micro",))


def float_lstm(rng, name, hybrid):
    leading, batch, time_major = sequence_shape(rng)
    depth, cells = between(rng, 1, 12), between(rng, 2, 12)
    coupled, peeps, projects, normalizes = rng.random(4) < 0.4
    width = between(rng, 1, 12) if projects else cells
    diagonal = name != "LSTM" and not projects and rng.random() < 0.3
    options = {
        "fusedActivationFunction": choice(rng, TANH, TANH, RELU),
        "cellClip": choice(rng, 0, 0.7),
        "projClip": choice(rng, 0, 0.3),
        "asymmetricQuantizeInputs": rng.random() < 0.5,
    }
    if name == "LSTM":
        leading, table = [batch], "LSTMOptions"
    else:
        options |= {"timeMajor": time_major, "diagonalRecurrentTensors": diagonal}
        table = "UnidirectionalSequenceLSTMOptions"

    graph = Subgraph()

    def for_gates(shape, quantized, present=True, gates=4):
        tensors = [weights(rng, graph, shape, quantized) if present else None for _ in range(gates)]
        return [None, *tensors[1:]] if coupled else tensors

    inputs = [graph.input(np.zeros([*leading, depth], "float32"))]
    inputs += for_gates([cells, depth], hybrid)
    inputs += for_gates([cells], False) if diagonal else for_gates([cells, width], hybrid)
    inputs += for_gates([cells], hybrid, peeps, gates=3) + for_gates([cells], False)
    inputs += [weights(rng, graph, [width, cells], hybrid), values(rng, "float32", [width])] if projects else [None] * 2
    inputs += [variable("float32", [batch, width]), variable("float32", [batch, cells])]
    inputs += for_gates([cells], False, normalizes)
    output = graph.op(name, inputs, Tensor("float32", [*leading, width]), table, **options)
    return stream(rng, graph, output, oracles=("litert",), atol=1e-4)


def rnn(rng, name, hybrid):
    leading, batch, time_major = sequence_shape(rng)
    depth, units = between(rng, 1, 20), between(rng, 1, 20)
    options = {"fusedActivationFunction": choice(rng, TANH, 3), "asymmetricQuantizeInputs": rng.random() < 0.5}
    if name == "RNN":
        leading, table = [batch], "RNNOptions"
    else:
        options["timeMajor"], table = time_major, "SequenceRNNOptions"
    graph = Subgraph()
    inputs = [graph.input(np.zeros([*leading, depth], "float32"))]
    inputs += [weights(rng, graph, [units, size], hybrid) for size in (depth, units)]
    inputs += [values(rng, "float32", [units], -1, 1), variable("float32", [batch, units])]
    output = graph.op(name, inputs, Tensor("float32", [*leading, units]), table, **options)
    return stream(rng, graph, output, oracles=("litert",), atol=1e-4)


LAYERS = {
    "UNIDIRECTIONAL_SEQUENCE_LSTM": float_lstm,
    "LSTM": float_lstm,
    "UNIDIRECTIONAL_SEQUENCE_RNN": rnn,
    "RNN": rnn,
}


@pytest.mark.parametrize("name", LAYERS)
@agrees
def test_floats(rng, name):
    return LAYERS[name](rng, name, hybrid=False)


@pytest.mark.parametrize("name", LAYERS)
def test_dynamic_range(name):
    """The seeds are fixed: in about one case of a hundred, a float's last bit moves the quantized state by a step."""
    for seed in range(6):
        check(LAYERS[name](np.random.default_rng(seed), name, hybrid=True))


@pytest.mark.parametrize("form", ["float32", "hybrid", "int8", "int16", "int16-wrapping"])
@agrees
def test_svdf(rng, form):
    batch, depth, units, rank, memory = (between(rng, 1, most) for most in (3, 30, 20, 3, 6))
    filters, graph = units * rank, Subgraph()
    if form in ("float32", "hybrid"):
        x = graph.input(np.zeros([batch, depth], "float32"))
        state = variable("float32", [batch, filters * memory])
        time_weights = weights(rng, graph, [filters, memory], form == "hybrid")
        bias, output = values(rng, "float32", [units]), Tensor("float32", [batch, units])
    else:
        dtype, wraps = form.removesuffix("-wrapping"), form.endswith("-wrapping")
        x = graph.input(np.zeros([batch, depth], "int8"), *quantization(rng, "int8", 4, 8))
        state = variable(dtype, [batch, filters * memory], *quantization(rng, dtype, *((1, 2) if wraps else (8, 32))))
        reach = 32767 if wraps else 127
        time_weights = graph.const(values(rng, dtype, [filters, memory], -reach, reach), np.float32(0.5 / reach))
        bias = graph.const(values(rng, "int32", [units], -4000, 4000), state.scale * time_weights.scale)
        output = Tensor("int8", [batch, units], *quantization(rng, "int8", 4, 32))
    inputs = [x, weights(rng, graph, [filters, depth], form != "float32"), time_weights, bias, state]
    options = {"fusedActivationFunction": choice(rng, 0, RELU), "asymmetricQuantizeInputs": rng.random() < 0.5}
    graph.op("SVDF", inputs, output, "SVDFOptions", rank=rank, **options)
    return stream(rng, graph, output, atol=1e-4)
