"""Each limit at its bound, and small files that ask for too much, under a cap on memory and processor time."""

import resource
import struct

import numpy as np
import pytest
from tosa_writer import Graph

pytestmark = pytest.mark.slow  # sanitizers and emulators need more address space than the cap

ONE = ("int32", [1])


@pytest.fixture
def capped(tosart):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (10,) * 2)

    return lambda *arguments, code: tosart(*arguments, code=code, preexec_fn=cap)


@pytest.fixture
def run(capped, tmp_path):
    """Runs a model that has no inputs, and gives its messages."""

    def call(model, *flags, code):
        graph, outputs = model
        path = tmp_path / "model.tosa"
        if not path.exists():
            graph.save(path, outputs)
        return capped("run", path, "--threads=1", *flags, code=code).stderr

    return call


def tiled(shape, copies=1):
    """So many tensors of this shape, all needed at once."""
    graph = Graph()
    ones = [graph.const("int8", np.full([1] * len(shape), index % 100)) for index in range(copies)]
    tiles = [graph.op("TILE", [one, graph.const("shape", shape)], "int8", shape) for one in ones]
    return graph, tiles


def chain(count):
    graph = Graph()
    value = graph.const("int32", [1])
    for _ in range(count - 1):
        value = graph.op("BITWISE_NOT", [value], *ONE)
    return graph, [value]


def nested(depth):
    graph = Graph()
    flag = graph.const("bool", [True])
    for level in range(depth):
        graph.node(
            "COND_IF", [flag], [graph.tensor(f"y{level}", "bool", [1])], then_graph=f"r{level}", else_graph="leaf"
        )
        graph.end_block([f"y{level}"])
        graph.start_region(f"r{level}")
    graph.end_block([flag])
    graph.start_region("leaf")
    return graph, [flag]


def doubling(depth):
    """Each block is both branches of the one before."""
    graph = Graph()
    flag = graph.const("bool", [True])
    for level in range(depth):
        result = graph.op("COND_IF", [flag], "bool", [1], then_graph=f"r{level}", else_graph=f"r{level}")
        graph.end_block([result])
        graph.start_region(f"r{level}")
    return graph, [flag]


def endless():
    graph = Graph()
    graph.end_block(
        [graph.op("WHILE_LOOP", [graph.const("bool", [True])], "bool", [1], cond_graph="r", body_graph="r")]
    )
    graph.start_region("r")
    return graph, [graph.input("going", "bool", [1])]


@pytest.mark.parametrize(
    ("make", "option", "bound", "name"),
    [
        (lambda: tiled([2] * 5), "--max-rank", 5, "max_rank"),
        (lambda: tiled([100, 30]), "--max-tensor-bytes", 3000, "max_tensor_bytes"),
        (lambda: chain(40), "--max-operators", 40, "max_operators"),
        (lambda: nested(3), "--max-nesting", 3, "max_nesting"),
        (lambda: nested(256), "--max-nesting", 256, "max_nesting"),
    ],
)
def test_a_bound_is_exact(run, make, option, bound, name):
    model = make()
    run(model, f"{option}={bound}", code=0)
    assert f"limit of {bound - 1} " in (message := run(model, f"{option}={bound - 1}", code=2))
    assert name in message


@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_memory(run, device):
    model = tiled([1 << 20], copies=8)
    run(model, "--device", device, "--max-memory=9M", code=0)
    assert "max_memory_bytes" in run(model, "--device", device, "--max-memory=7M", code=2)


@pytest.mark.parametrize("device", ["cpu", "reference"])
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tiled([2**31 - 1] * 2), "max_tensor_bytes"),
        (lambda: tiled([2**17, 2**17], copies=5), "memory"),
        (lambda: tiled([2**16, 2**16]), "out of memory"),
        (lambda: nested(20000), "max_nesting"),
        (lambda: doubling(60), "max_operators"),
    ],
)
def test_the_defaults_refuse_quickly(run, device, make, message):
    assert message in run(make(), "--device", device, code=2)


@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_a_loop_that_never_ends(run, device):
    assert "max_loop_turns" in run(endless(), f"--device={device}", "--max-loop-turns=100000", code=2)


def test_loops_are_bounded_by_default(tosart, tmp_path):
    """Without the cap, since the time of so many turns depends on the build."""
    graph, outputs = endless()
    graph.save(tmp_path / "model.tosa", outputs)
    assert "max_loop_turns" in tosart("run", tmp_path / "model.tosa", code=2).stderr


def test_a_large_stride_makes_no_large_plan(run):
    graph, stride = Graph(), 1500
    ones = [graph.const("int8", np.ones([1, side, side, 1], np.int8)) for side in (2, 1)]
    operands = [*ones, graph.const("int32", [0]), *[graph.const("int8", [0])] * 2]
    fields = {"out_pad": [0] * 4, "stride": [stride] * 2, "acc_type": "int32", "local_bound": False}
    run((graph, [graph.op("TRANSPOSE_CONV2D", operands, "int32", [1, stride + 1, stride + 1, 1], **fields)]), code=0)


def test_sizes_that_overflow(run):
    assert "MAX_LOG2_SIZE" in run(tiled([2**31 - 1] * 5), code=1)


def field(data, table, slot):
    """Where a table's vector or child starts."""
    vtable = table - struct.unpack_from("<i", data, table)[0]
    at = table + struct.unpack_from("<H", data, vtable + 4 + 2 * slot)[0]
    return at + struct.unpack_from("<I", data, at)[0]


def element(data, vector, index):
    at = vector + 4 + 4 * index
    return at + struct.unpack_from("<I", data, at)[0]


@pytest.mark.parametrize("command", ["run", "verify", "inspect"])
def test_one_table_listed_many_times(capped, tmp_path, command):
    """Each entry of the block's operators is made to point at one with as many inputs."""
    count = 20000
    graph = Graph("1.1")
    x = graph.const("shape", [1])
    for _ in range(count):
        graph.node("ASSERT_EQUAL_SHAPE", [x, x], [], allow_broadcast=False)
    graph.node("CUSTOM", [x] * count, [], operator_name="o", domain_name="d", implementation_attrs=[])
    path = graph.save(tmp_path / "model.tosa", [graph.const("int8", [1])])
    data = bytearray(path.read_bytes())
    region = element(data, field(data, struct.unpack_from("<I", data)[0], 1), 0)
    operators = field(data, element(data, field(data, region, 1), 0), 1)
    wide = element(data, operators, count + 1)
    for index in range(1, count + 1):
        struct.pack_into("<I", data, operators + 4 + 4 * index, wide - (operators + 4 + 4 * index))
    path.write_bytes(data)
    assert "the same data too many times" in capped(command, path, code=2).stderr
