"""COND_IF, WHILE_LOOP and variables, on the planned path and in the interpreter."""

import numpy as np
import pytest
from described_case import Case, assert_same
from tosa_writer import Graph

ONE = ("int32", [1])


@pytest.fixture(params=["cpu", "reference"])
def run(request, tosart):
    return lambda case, *flags, **options: tosart(
        "reference-model", case.flag, "--device", request.param, *flags, **options
    )


def assert_gives(run, case, expected):
    run(case)
    assert_same(case.take_outputs(), expected)


def begin(graph, region, *types):
    graph.start_region(region)
    return [graph.input(f"{region}{index}", *each) for index, each in enumerate(types)]


def control(graph, op, operands, types, **regions):
    results = [graph.tensor(None, *each) for each in types]
    graph.node(op, operands, results, **regions)
    return results


def counted_loop(graph, name, turns, operands, types):
    """The first result is the count. Follow it with counted_body."""
    regions = {"cond_graph": f"{name}_test", "body_graph": name}
    return control(graph, "WHILE_LOOP", [turns, *operands], [ONE, *types], **regions)


def counted_body(graph, name, types):
    """Returns the count's next value, and the other operands."""
    left, *_ = begin(graph, f"{name}_test", ONE, *types)
    graph.end_block([graph.op("GREATER", [left, graph.const("int32", [0])], "bool", [1])])
    left, *operands = begin(graph, name, ONE, *types)
    return graph.op("SUB", [left, graph.const("int32", [1])], *ONE), operands


@pytest.mark.parametrize("turns", [0, 1, 2, 7])
def test_a_loop_whose_values_trade_places(run, tmp_path, turns):
    """Each next value is a view of a present one, so none may be overwritten before it is read."""
    square = ("int32", [5, 5])
    graph = Graph()
    operands = [graph.input(name, *square) for name in "abc"]
    results = counted_loop(graph, "turn", graph.input("n", *ONE), operands, [square] * 3)
    graph.end_block(results)
    left, (a, b, c) = counted_body(graph, "turn", [square] * 3)
    following = [
        graph.op("REVERSE", [b], *square, axis=1),
        graph.op("IDENTITY", [a], *square),
        graph.op("TRANSPOSE", [c], *square, perms=[1, 0]),
    ]
    a, b, c = np.arange(75, dtype=np.int32).reshape(3, 5, 5)
    case = Case(tmp_path, graph, [left, *following], {"a": a, "b": b, "c": c, "n": np.int32([turns])}, ofm_name=results)
    for _ in range(turns):
        a, b, c = b[:, ::-1], a, c.T
    assert_gives(run, case, [np.int32([0]), a, b, c])


def test_a_branch_in_a_loop(run, arm, tmp_path):
    """Counts the steps of Collatz's sequence from 27."""
    graph = Graph()
    operands = [graph.input("n", *ONE), graph.const("int32", [0])]
    results = control(graph, "WHILE_LOOP", operands, [ONE, ONE], cond_graph="test", body_graph="step")
    graph.end_block(results)
    n, _ = begin(graph, "test", ONE, ONE)
    graph.end_block([graph.op("GREATER", [n, graph.const("int32", [1])], "bool", [1])])
    n, steps = begin(graph, "step", ONE, ONE)
    one = graph.const("int32", [1])
    is_odd = graph.op("EQUAL", [graph.op("BITWISE_AND", [n, one], *ONE), one], "bool", [1])
    following = control(graph, "COND_IF", [is_odd, n], [ONE], then_graph="odd", else_graph="even")
    graph.end_block([*following, graph.op("ADD", [steps, one], *ONE)])
    tripled = graph.op("MUL", [*begin(graph, "odd", ONE), graph.const("int32", [3]), graph.const("int8", [0])], *ONE)
    graph.end_block([graph.op("ADD", [tripled, graph.const("int32", [1])], *ONE)])
    halved = graph.op("INTDIV", [*begin(graph, "even", ONE), graph.const("int32", [2])], *ONE)
    case = Case(tmp_path, graph, [halved], {"n": np.int32([27])}, ofm_name=results)
    expected = [np.int32([1]), np.int32([111])]
    assert_gives(run, case, expected)
    arm("tosa_reference_model", case.flag)
    assert_same(case.take_outputs(), expected)


def test_nested_loops_use_outer_tensors_and_a_variable(run, tmp_path):
    """`step` has to outlive every turn, although nothing in the entry block reads it."""
    row = ("fp32", [300])
    x = np.arange(-150, 150, dtype=np.float32)
    graph = Graph()
    total = graph.tensor("total", *row, np.ones(300, np.float32), variable=True, variable_name="total")
    step = graph.op("ABS", [graph.input("x", *row)], *row)
    results = counted_loop(graph, "outer", graph.const("int32", [3]), [graph.const("fp32", 0 * x)], [row])
    graph.end_block(results)
    left, (y,) = counted_body(graph, "outer", [row])
    _, y = counted_loop(graph, "inner", graph.const("int32", [4]), [y], [row])
    graph.node("IDENTITY", [graph.op("ADD", [graph.op("IDENTITY", [total], *row), y], *row)], [total])
    graph.end_block([left, y])
    left, (y,) = counted_body(graph, "inner", [row])
    mirrored = graph.op("REVERSE", [graph.op("ADD", [y, step], *row)], *row, axis=0)
    variables = {"variable_name": [total], "variable_file": ["total.npy"]}
    case = Case(tmp_path, graph, [left, mirrored], {"x": x}, ofm_name=results[1:], **variables)
    pair = abs(x) + abs(x[::-1])  # what two turns of the inner loop add
    assert_gives(run, case, [6 * pair])
    assert_same([np.load(tmp_path / "total.npy")], [1 + (2 + 4 + 6) * pair])


def test_a_read_keeps_its_value_after_a_write(run, tmp_path):
    row = ("int8", [4])
    graph = Graph()
    state = graph.tensor("state", *row, np.int8([1, 2, 3, 4]), variable=True, variable_name="state")
    before = graph.op("VARIABLE_READ", [state], *row)
    graph.node("VARIABLE_WRITE", [graph.op("REVERSE", [before], *row, axis=0)], [state])
    after = graph.op("VARIABLE_READ", [state], *row)
    case = Case(tmp_path, graph, [graph.op("CONCAT", [before, after], "int8", [8], axis=0)], {})
    assert_gives(run, case, [np.int8([1, 2, 3, 4, 4, 3, 2, 1])])


@pytest.mark.parametrize("divisor", ["input", "constant"])
def test_only_the_branch_taken_can_be_unpredictable(run, tmp_path, divisor):
    graph = Graph()
    operands = [graph.input("divide", "bool", []), graph.input("x", *ONE)]
    results = control(graph, "COND_IF", operands, [ONE], then_graph="then", else_graph="else")
    graph.end_block(results)
    (x,) = begin(graph, "then", ONE)
    zero = x if divisor == "input" else graph.const("int32", [0])
    graph.end_block([graph.op("INTDIV", [graph.const("int32", [6]), zero], *ONE)])
    flipped = graph.op("BITWISE_NOT", begin(graph, "else", ONE), *ONE)
    case = Case(tmp_path, graph, [flipped], {"divide": np.array(False), "x": np.int32([0])}, ofm_name=results)
    assert_gives(run, case, [np.int32([-1])])
    np.save(tmp_path / "input-0.npy", np.array(True))
    assert "INTDIV" in run(case, code=1).stderr


def counter(folder, turns):
    row = ("fp32", [64])
    graph = Graph()
    results = counted_loop(graph, "turn", graph.input("n", *ONE), [graph.const("fp32", np.zeros(64))], [row])
    graph.end_block(results)
    left, (y,) = counted_body(graph, "turn", [row])
    y = graph.op("ADD", [graph.op("ABS", [y], *row), graph.const("fp32", [1])], *row)
    return Case(folder, graph, [left, y], {"n": np.int32([turns])}, ofm_name=results[1:])


def test_the_bound_on_turns_is_exact(run, tmp_path):
    case = counter(tmp_path, 50)
    assert "49" in run(case, "--max-loop-turns=49", code=2).stderr
    for bound in (50, "none"):
        run(case, f"--max-loop-turns={bound}")
        assert_same(case.take_outputs(), [np.full(64, 50, np.float32)])


def test_a_body_is_fused(tosart, tmp_path):
    steps = tosart("reference-model", counter(tmp_path, 1).flag, "-dGT", "-lINFO").stderr
    assert "ABS+ADD" in steps
    assert "Kernel=reference" not in steps
