"""Small ExecuTorch programs, for the tests and as the fuzzer's seeds."""

import numpy as np
import small_models
from pte_writer import Method
from tosa_writer import Graph

CHANNELS_LAST = [0, 2, 3, 1]
OFFSETS = np.arange(24, dtype=np.int32).reshape(1, 2, 3, 4) * 100


def round_trip(dtype, count, scale, zero_point, bounds=None, real="float32", is_dynamic=False):
    """Gives both the integers and their real values."""
    method = Method()
    q = method.quantize(method.input(real, [count], is_dynamic=is_dynamic), scale, zero_point, dtype, bounds)
    data = small_models.identity(dtype.removeprefix("u"), [-1 if is_dynamic else count])
    (y,) = method.partition(data, [q], [method.tensor(dtype, [count], is_dynamic=is_dynamic)])
    return method.returning(y, method.dequantize(y, scale, zero_point, dtype, real))


def one_partition_twice():
    """small_models.chain, with a change of scale between the calls."""
    method = Method()
    x = method.input("float32", [4])
    for scale in (0.5, 0.25):
        q = method.quantize(x, scale, 0, "int32")
        (y,) = method.partition(small_models.chain(), [q], [method.tensor("int32", [4])])
        x = method.dequantize(y, 2 * scale, 1, "int32")
    return method.returning(x)


def loops_and_variables():
    """Counts n down by `step` and then by 2, and passes x through two accumulators."""
    method = Method()
    n, step, x = method.input("int32", [1]), method.input("int32", [1]), method.input("float32", [1, 2])
    for _ in range(2):
        results = [method.tensor("int32", [1]) for _ in range(2)]
        _, n = method.partition(small_models.count_down(), [n, step], results)
        step = method.constant(np.int32([2]))
        (x,) = method.partition(small_models.accumulator(), [x], [method.tensor("float32", [1, 2])])
    return method.returning(results[0], x)


def channels_last():
    """Adds OFFSETS, and reverses the channels, which the partition has last."""
    graph, shape = Graph(), [1, 3, 4, 2]
    total = graph.op("ADD", [graph.input("a", "int32", shape), graph.input("b", "int32", shape)], "int32", shape)
    data = small_models.finish(graph, [graph.op("REVERSE", [total], "int32", shape, axis=3)])
    method, form = Method(), ("int32", OFFSETS.shape, CHANNELS_LAST)
    inputs = [method.input(*form), method.constant(OFFSETS, CHANNELS_LAST)]
    return method.returning(*method.partition(data, inputs, [method.tensor(*form)]))


def scalar(shape=(), name="forward"):
    """The partition has an axis that the program's tensors lack."""
    method = Method(name)
    x, y = method.input("int32", shape), method.tensor("int32", shape)
    return method.returning(*method.partition(small_models.identity("int32", [1]), [x], [y]))


def wide_indices():
    """Adds 7 to int64 values, in int32."""
    method = Method()
    narrow = method.copy(method.input("int64", [3]), "int32")
    (y,) = method.partition(small_models.add_constant(7), [narrow], [method.tensor("int32", [3])])
    return method.returning(method.copy(y, "int64"))
