"""Small models for the tests of the Python package, written by Arm's serializer."""

import numpy as np
from tosa_writer import Graph


def finish(graph, outputs):
    graph.end_block(outputs)
    return bytes(graph.serializer.serialize())


def identity(dtype, shape, version="1.0"):
    graph = Graph(version)
    return finish(graph, [graph.op("IDENTITY", [graph.input("x", dtype, shape)], dtype, shape, name="y")])


def binary(op="SUB", dtype="int32", shape=(2, 3), result_shape=None):
    graph = Graph()
    operands = [graph.input("a", dtype, shape), graph.input("b/0", dtype, shape)]
    return finish(graph, [graph.op(op, operands, dtype, result_shape or shape, name="y")])


def add_constant(value):
    graph = Graph()
    operands = [graph.input("x", "int32", [3]), graph.const("int32", [value])]
    return finish(graph, [graph.op("ADD", operands, "int32", [3], name="y")])


def chain():
    """y = |x - 5| + x, with a location on each operator."""
    graph = Graph()
    x = graph.input("x", "int32", [4])
    moved = graph.op("SUB", [x, graph.const("int32", [5])], "int32", [4], name="layer/moved", location="net.py:1")
    size = graph.op("ABS", [moved], "int32", [4], name="layer/size[0]", location="net.py:2")
    return finish(graph, [graph.op("ADD", [size, x], "int32", [4], name="y", location="net.py:3")])


def accumulator():
    """Adds the column sums of x, which has any number of rows, to a variable that starts as [10, 20]."""
    graph = Graph()
    x = graph.input("x", "fp32", [-1, 2])
    total = graph.tensor("total", "fp32", [1, 2], np.float32([10, 20]), variable=True, variable_name="total")
    sums = graph.op("REDUCE_SUM", [x], "fp32", [1, 2], axis=0)
    y = graph.op("ADD", [graph.op("IDENTITY", [total], "fp32", [1, 2]), sums], "fp32", [1, 2], name="y")
    graph.node("IDENTITY", [y], [total])
    return finish(graph, [y])


def custom():
    graph = Graph()
    fields = {"operator_name": "scale", "domain_name": "example", "implementation_attrs": [3, 0, 255]}
    return finish(graph, [graph.op("CUSTOM", [graph.input("x", "fp32", [3])], "fp32", [3], name="y", **fields)])


def count_down():
    """Subtracts `step` from `n` while it is positive; with a step of 0, for ever."""
    graph = Graph()

    def operands(prefix):
        return [graph.input(prefix + name, "int32", [1]) for name in ("n", "step")]

    results = [graph.tensor(name, "int32", [1]) for name in ("left", "same")]
    graph.node("WHILE_LOOP", operands(""), results, cond_graph="condition", body_graph="body")
    graph.end_block(results)
    graph.start_region("condition")
    graph.end_block([graph.op("GREATER", [operands("c")[0], graph.const("int32", [0])], "bool", [1])])
    graph.start_region("body")
    n, step = operands("b")
    return finish(graph, [graph.op("SUB", [n, step], "int32", [1]), graph.op("IDENTITY", [step], "int32", [1])])


def grouped(width=4, groups=3):
    """An int8 grouped convolution, as exporters spell one."""
    graph, random = Graph(), np.random.default_rng(0)
    image, part, parts = graph.input("x", "int8", [1, 3, 5, width * groups]), [1, 3, 5, width], []
    window = {"pad": [1] * 4, "stride": [1, 1], "dilation": [1, 1], "acc_type": "int32", "local_bound": False}
    scaling = {"scale32": True, "per_channel": False, "input_unsigned": False, "output_unsigned": False}
    zero_points = [graph.const("int8", [5]), graph.const("int8", [0])]
    scale = [graph.const(*each) for each in (("int32", [1 << 30]), ("int8", [40]), ("int32", [0]), ("int8", [-3]))]
    for start in range(0, width * groups, width):
        x = graph.op("SLICE", [image, graph.const("shape", [0, 0, 0, start]), graph.const("shape", part)], "int8", part)
        weights = graph.const("int8", random.integers(-127, 128, [width, 3, 3, width]))
        sums = graph.op("CONV2D", [x, weights, graph.const("int32", [start]), *zero_points], "int32", part, **window)
        parts.append(graph.op("RESCALE", [sums, *scale], "int8", part, rounding_mode="single_round", **scaling))
    return finish(graph, [graph.op("CONCAT", parts, "int8", [1, 3, 5, width * groups], name="y", axis=3)])
