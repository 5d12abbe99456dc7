"""Variables, branches and loops, against their oracles."""

import numpy as np
import pytest
import tosart
from flatbuffers import flexbuffers
from tflite_cases import Case, agrees, choice, quantization, values
from tflite_writer import Subgraph, Tensor

FRAMES = 9


def ints(values):
    return np.array(values, np.int32)


def twin(tensor, dims=None):
    return Tensor(tensor.type, tensor.shape if dims is None else dims, tensor.scale, tensor.zero_point)


def called_with(name, *tensors):
    """A subgraph, and its inputs."""
    graph = Subgraph(name)
    graph.inputs = [twin(tensor) for tensor in tensors]
    return graph, graph.inputs


def handle(graph, name="state"):
    return graph.op("VAR_HANDLE", [], Tensor("resource", []), "VarHandleOptions", sharedName=name)


def frames_like(rng, arrays):
    return [[values(rng, array.dtype, array.shape) for array in arrays] for _ in range(FRAMES)]


@pytest.mark.parametrize("dtype", ["float32", "int8", "int16", "int32"])
@agrees
def test_a_variable_keeps_the_latest_rows(rng, dtype):
    graph, start = Subgraph(), Subgraph("start")
    x = graph.input(values(rng, dtype, [1, 5]), *quantization(rng, dtype))
    start.op("ASSIGN_VARIABLE", [handle(start), start.const(values(rng, dtype, [3, 5]), x.scale, x.zero_point)], [])
    graph.op("CALL_ONCE", [], [], "CallOnceOptions", initSubgraphIndex=1)
    state = handle(graph)
    before = graph.op("READ_VARIABLE", [state], twin(x, [3, 5]))
    rows = graph.op("CONCATENATION", [before, x], twin(x, [4, 5]), "ConcatenationOptions")
    graph.op("ASSIGN_VARIABLE", [state, graph.op("SLICE", [rows, ints([1, 0]), ints([3, 5])], twin(before))], [])
    after = graph.op("READ_VARIABLE", [state], twin(before))
    return Case(graph.finish(rows, after, subgraphs=[start]), frames_like(rng, graph.arrays))


@pytest.mark.parametrize("condition", ["input", "constant"])
@agrees
def test_if(rng, condition):
    graph = Subgraph()
    x = graph.input(values(rng, "float32", [2, 3]))
    flag = (graph.input if condition == "input" else graph.const)(values(rng, "bool", [1]))
    then, (a,) = called_with("then", x)
    then.output(then.op("ADD", [a, values(rng, "float32", [3])], twin(x), "AddOptions"), a)
    otherwise, (b,) = called_with("otherwise", x)
    otherwise.output(
        otherwise.op("MUL", [b, b], twin(x), "MulOptions"), otherwise.const(values(rng, "float32", [2, 3]))
    )
    results = graph.op("IF", [flag, x], [twin(x), twin(x)], "IfOptions", thenSubgraphIndex=1, elseSubgraphIndex=2)
    data = graph.finish(*results, subgraphs=[then, otherwise])
    return Case(data, frames_like(rng, graph.arrays), oracles=("litert",))


def counted_loop(graph, turns, carried, fill_body):
    """Adds a WHILE with a counter and its end before `carried`. Returns the results of those, and the subgraphs."""
    operands = [graph.const(ints(0)), turns, *carried]
    test, (count, end, *_) = called_with("test", *operands)
    test.output(test.op("LESS", [count, end], Tensor("bool", [])))
    body, (count, end, *others) = called_with("body", *operands)
    body.output(body.op("ADD", [count, ints(1)], twin(count), "AddOptions"), end, *fill_body(body, count, *others))
    results = [twin(operand) for operand in operands]
    graph.op("WHILE", operands, results, "WhileOptions", condSubgraphIndex=1, bodySubgraphIndex=2)
    return results[2:], [test, body]


@agrees
def test_while_runs_as_often_as_an_input_says(rng):
    def add_row(body, count, total, rows):
        row = body.op("GATHER", [rows, count], twin(total), "GatherOptions")
        return body.op("ADD", [total, row], twin(total), "AddOptions"), rows

    graph = Subgraph()
    turns, total = graph.input(ints(0)), graph.input(values(rng, "float32", [4]))
    (result, _), subgraphs = counted_loop(graph, turns, [total, graph.const(values(rng, "float32", [6, 4]))], add_row)
    frames = [[ints(count), graph.arrays[1]] for count in (3, 0, 6)]
    return Case(graph.finish(result, subgraphs=subgraphs), frames, oracles=("litert",), atol=1e-5)


@agrees
def test_while_changes_a_variable_that_it_is_handed(rng):
    def accumulate(body, _, state, x):
        total = body.op("ADD", [body.op("READ_VARIABLE", [state], twin(x)), x], twin(x), "AddOptions")
        body.op("ASSIGN_VARIABLE", [state, total], [])
        return state, x

    graph, start = Subgraph(), Subgraph("start")
    x = graph.input(values(rng, "float32", [4]))
    start.op("ASSIGN_VARIABLE", [handle(start), values(rng, "float32", [4])], [])
    graph.op("CALL_ONCE", [], [], "CallOnceOptions", initSubgraphIndex=3)
    (state, _), subgraphs = counted_loop(graph, graph.const(ints(3)), [handle(graph), x], accumulate)
    data = graph.finish(graph.op("READ_VARIABLE", [state], twin(x)), subgraphs=[*subgraphs, start])
    return Case(data, frames_like(rng, graph.arrays), oracles=("litert",), atol=1e-4)


def growing_loop(graph, turns, x):
    def append_first_rows(body, count, rows):
        size = body.op("PACK", [count, ints(-1)], Tensor("int32", [2]), "PackOptions", valuesCount=2)
        first = body.op("SLICE", [rows, ints([0, 0]), size], twin(rows, []))
        return [body.op("CONCATENATION", [rows, first], twin(rows, []), "ConcatenationOptions")]

    (result,), subgraphs = counted_loop(graph, turns, [x], append_first_rows)
    result.fields["shapeSignature"] = [-1, x.shape[1]]
    return graph.finish(result, subgraphs=subgraphs)


@agrees
def test_a_loop_whose_shapes_change_is_unrolled(rng):
    graph = Subgraph()
    x = graph.input(values(rng, "float32", [2, 3]))
    return Case(growing_loop(graph, graph.const(ints(rng.integers(2, 6))), x), [graph.arrays], oracles=("litert",))


def test_such_a_loop_takes_its_number_of_turns_from_an_input():
    graph, x = Subgraph(), np.float32([[1], [2]])
    model = tosart.load(growing_loop(graph, graph.input(ints(0)), graph.input(x)))
    for turns, expected in [(3, [1, 2, 1, 1, 2]), (2, [1, 2, 1])]:
        assert model.run(ints(turns), x)[0].ravel().tolist() == expected


@agrees
def test_a_composite_runs_its_decomposition(rng):
    graph = Subgraph()
    x = graph.input(values(rng, "float32", [5]))
    inner, (a,) = called_with("inner", x)
    inner.output(inner.op("MUL", [a, a], twin(x), "MulOptions"))
    y = graph.op("STABLEHLO_COMPOSITE", [x], twin(x), "StableHLOCompositeOptions", decompositionSubgraphIndex=1)
    options = graph.operators[-1][1].builtinOptions2
    options.name, options.compositeAttributes = "example.square", list(flexbuffers.Dumps({}))
    return Case(graph.finish(y, subgraphs=[inner]), [graph.arrays], oracles=("litert",))


def circular_buffer(graph, x, slots, period):
    buffer = Tensor("int8", [1, slots, 1, 3], x.scale, x.zero_point, fields={"isVariable": True})
    options = {"customOptions": list(flexbuffers.Dumps({"cycles_max": period}))}
    return graph.op("CIRCULAR_BUFFER", [x], buffer, operator=options)


@agrees
def test_circular_buffers_pass_on_every_so_many_rows(rng):
    graph = Subgraph()
    x = graph.input(values(rng, "int8", [1, 1, 1, 3]), *quantization(rng, "int8"))
    first = circular_buffer(graph, x, 4, choice(rng, 1, 2, 3))
    oldest = graph.op("SLICE", [first, ints([0, 1, 0, 0]), ints(x.shape)], twin(x))
    data = graph.finish(first, circular_buffer(graph, oldest, 2, choice(rng, 1, 2)))
    return Case(data, frames_like(rng, graph.arrays), oracles=("micro",))


def test_a_run_that_a_circular_buffer_ends_gives_the_last_outputs_again():
    graph = Subgraph()
    x = graph.input(np.zeros([1, 1, 1, 3], np.int8), 1.0)
    model = tosart.load(graph.finish(graph.op("RESHAPE", [circular_buffer(graph, x, 2, 2)], twin(x, [2, 3]))))
    columns = [model.run(np.full(x.shape, row, np.int8))[0][:, 0].tolist() for row in range(1, 6)]
    assert columns == [[0, 0], [1, 2], [1, 2], [3, 4], [3, 4]]
