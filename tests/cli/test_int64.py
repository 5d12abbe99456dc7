"""int64 tokens, positions and masks: NumPy's values and the interpreter's messages, from the CPU's own kernels."""

import json

import numpy as np
import pytest
from tosa_writer import Graph

RANDOM = np.random.default_rng(0)
LEAST, MOST = -(2**63), 2**63 - 1
TYPES = {"float32": "fp32"}
FUNCTIONS = {
    "ADD": np.add,
    "SUB": np.subtract,
    "MUL": np.multiply,
    "MINIMUM": np.minimum,
    "MAXIMUM": np.maximum,
    "EQUAL": np.equal,
    "GREATER": np.greater,
    "GREATER_EQUAL": np.greater_equal,
}


def type_of(array):
    return TYPES.get(array.dtype.name, array.dtype.name)


def declare(graph, arrays):
    return [graph.input(f"x{index}", type_of(array), array.shape) for index, array in enumerate(arrays)]


@pytest.fixture
def files(save):
    def save_all(graph, results, arrays):
        model = graph.save(save("model.tosa", b""), results)
        return [model, *(save(f"x{index}.npy", array) for index, array in enumerate(arrays))]

    return save_all


@pytest.fixture
def check(tosart, outputs, files):
    def check_results(graph, expected, arrays):
        paths = files(graph, list(expected), arrays)
        profile = json.loads(tosart("bench", *paths, "--runs=1", "--profile", "--json").stdout)["profile"]
        assert not {step["kernel"] for step in profile} & {"reference", "guard"}
        for found, wanted in zip(outputs(*paths), expected.values(), strict=True):
            np.testing.assert_array_equal(found, wanted, strict=True)

    return check_results


def values(shape):
    """Few distinct halves, so that some values are equal and some differ in one half only."""
    return np.asarray(RANDOM.integers(-2, 2, shape) * (2**60 + 2**32) + RANDOM.integers(0, 2, shape) * (2**31 + 1))


@pytest.mark.parametrize(
    "shapes",
    [
        [(), (), ()],
        [(3, 1, 700), (3, 1, 700), (1, 1, 1)],
        [(1, 67), (45, 1), (45, 67)],
        [(2, 1, 5, 3), (1, 4, 5, 3), (2, 4, 1, 1)],
        [(9, 1, 1), (1, 1, 1), (9, 1, 1)],
    ],
)
def test_elementwise(check, shapes):
    a, b, mask = arrays = [values(shapes[0]), values(shapes[1]), np.asarray(values(shapes[2]) < 0)]
    graph, expected = Graph("1.1"), {}
    x, y, condition = declare(graph, arrays)
    for op, function in FUNCTIONS.items():
        result = np.asarray(function(a, b))
        shift = [graph.const("int8", [0])] if op == "MUL" else []
        fields = {"nan_mode": "PROPAGATE"} if op.endswith("IMUM") else {}
        expected[graph.op(op, [x, y, *shift], type_of(result), result.shape, **fields)] = result
    chosen = np.where(mask, a, b)
    expected[graph.op("SELECT", [condition, x, y], "int64", chosen.shape)] = chosen
    check(graph, expected, arrays)


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_indices(check, dtype):
    table, updates = values((2, 9, 5)).astype(dtype), values((2, 3, 5)).astype(dtype)
    indices, batches = np.int64([[7, 0, 3], [2, 6, 1]]), [[0], [1]]
    graph, arrays, name = Graph("1.1"), [table, indices, updates], type_of(table)
    x, places, y = declare(graph, arrays)
    scattered = table.copy()
    scattered[batches, indices] = updates
    pairs = table[batches, (indices[..., None] + [0, 1]).reshape(2, 6)]
    expected = {
        graph.op("GATHER", [x, places], name, updates.shape): table[batches, indices],
        graph.op("ROW_GATHER", [x, places, graph.const("int32", [2])], name, pairs.shape): pairs,
        graph.op("SCATTER", [x, places, y], name, table.shape): scattered,
    }
    check(graph, expected, arrays)


TABLE, UPDATES = np.ones((1, 4, 3), np.float32), np.ones((1, 2, 3), np.float32)


@pytest.mark.parametrize("flags", [[], ["--strict"], ["--device=reference"]])
@pytest.mark.parametrize(
    ("op", "arrays", "message"),
    [
        ("ADD", [np.int64([0, MOST - 2, MOST - 1]), np.int64([2])], f"sum of {MOST - 1} and 2 must fit int64"),
        ("SUB", [np.int64([-1, 0]), np.int64([LEAST, LEAST])], f"difference of 0 and {LEAST} must fit int64"),
        ("GATHER", [TABLE, np.int64([[0, 1, 2**32 + 1, 3]])], f"but is {2**32 + 1}"),
        ("SCATTER", [TABLE, np.int64([[0, LEAST]]), UPDATES], f"but is {LEAST}"),
        ("SCATTER", [TABLE, np.int64([[2, 2]]), UPDATES], "repeat"),
    ],
)
def test_a_broken_requirement_is_named(tosart, files, tmp_path, op, arrays, message, flags):
    graph = Graph("1.1")
    result = graph.op(op, declare(graph, arrays), type_of(arrays[0]), arrays[0].shape)
    assert message in tosart("run", *files(graph, [result], arrays), "-o", tmp_path, *flags, code=1).stderr
