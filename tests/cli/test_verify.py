"""The command's report, and the irregular files that exporters write."""

import json

import numpy as np
import pytest
from tosa_writer import Graph, make_attribute, ts

ROW = ("int32", [4])


@pytest.fixture
def report(tosart, tmp_path):
    def verify(graph, outputs, *flags, code=0):
        model = graph.save(tmp_path / "model.tosa", outputs)
        return json.loads(tosart("verify", model, "--json", *flags, code=code).stdout)

    return verify


def test_every_problem_is_listed(report, tosart, tmp_path):
    graph = Graph()
    x = graph.input("x", *ROW)
    results = [
        graph.op("ADD", [x, graph.input("short", "int32", [3])], *ROW, name="sum", location="net.py:7"),
        graph.op("REVERSE", [x], *ROW, name="mirror", axis=3),
        graph.op("INTDIV", [x, graph.const("int32", [1, 2, 0, 4], "divisor")], *ROW, name="ratio"),
        graph.op("EXP", [x], *ROW, name="growth"),
    ]
    found = report(graph, results, code=2)
    problems = {problem["operator"]: problem for problem in found["problems"]}
    kinds = {op: problem["kind"] for op, problem in problems.items()}
    assert kinds == {"ADD": "error", "REVERSE": "error", "INTDIV": "unpredictable", "EXP": "error"}
    assert found["verdict"] == "error"
    assert problems["ADD"]["location"] == "net.py:7"
    division = [problems["INTDIV"][key] for key in ("tensor", "rule", "value")]
    assert division == ["divisor", "a divisor must not be 0", "element 2 is 0"]
    text = tosart("verify", tmp_path / "model.tosa", code=2).stdout
    assert all(problem["message"] in text for problem in problems.values())


@pytest.mark.parametrize(
    ("op", "dtype", "profiles", "extensions"),
    [
        ("ADD", "int32", [], []),
        ("MAXIMUM", "int32", ["PRO-INT"], []),
        ("ADD", "fp16", ["PRO-FP"], []),
        ("ADD", "bf16", ["PRO-FP"], ["EXT-BF16"]),
        ("CONCAT", "int16", ["PRO-INT"], ["EXT-INT16"]),
    ],
)
def test_profiles_and_extensions(report, op, dtype, profiles, extensions):
    graph = Graph()
    fields = {"MAXIMUM": {"nan_mode": "PROPAGATE"}, "CONCAT": {"axis": 0}}.get(op, {})
    result = graph.op(op, [graph.input("x", dtype, [2])] * 2, dtype, [4 if op == "CONCAT" else 2], **fields)
    found = report(graph, [result])
    assert (found["verdict"], found["profiles"], found["extensions"]) == ("valid", profiles, extensions)


def test_a_shift_that_arrives_with_the_run_needs_an_extension(report):
    graph = Graph()
    x = graph.input("x", *ROW)
    product = graph.op("MUL", [x, x, graph.input("shift", "int8", [1])], *ROW)
    assert report(graph, [product])["extensions"] == ["EXT-DYNAMIC"]


@pytest.mark.parametrize(("flags", "code"), [((), 0), (("--shape=x=4",), 0), (("--shape=x=5",), 2)])
def test_rules_wait_for_dynamic_shapes(report, flags, code):
    graph = Graph("1.1")
    total = graph.op("ADD", [graph.input("x", "int32", [-1]), graph.const("int32", [1, 2, 3, 4])], "int32", [-1])
    found = report(graph, [total], *flags, code=code)
    assert found["problems"] if code else found["dynamic"] == (not flags)


def test_names_stay_text(report, tosart, tmp_path):
    name = 'a"\n\x1b[31m%s'
    graph = Graph()
    result = graph.op("EXP", [graph.input("x", *ROW)], *ROW, name=name)
    assert report(graph, [result], code=2)["problems"][0]["tensor"] == name
    assert "\x1b" not in tosart("verify", tmp_path / "model.tosa", code=2).stdout


def long_data(graph, x):
    """ExecuTorch keeps a value for each channel under the shape [1]."""
    graph.node("CONST", [], [graph.tensor("three", "int32", [1], np.int32([3, 9, 9, 9, 9]))])
    return [graph.op("ADD", [x, "three"], *ROW)]


def out_of_order(graph, x):
    result = graph.op("ADD", [x, "three"], *ROW)
    graph.op("ABS", ["minus"], "int32", [1], name="three")
    graph.const("int32", [-3], "minus")
    return [result]


def variable_with_a_foreign_attribute(graph, x):
    state = graph.tensor("state", "int32", [1], np.int32([3]), variable=True, variable_name="state")
    three = graph.tensor("three", "int32", [1])
    graph.block.addOperator(ts.Op.IDENTITY, [state], [three], make_attribute("VARIABLE_READ", {}))
    graph.block.addOperator(ts.Op.IDENTITY, [three], [state], make_attribute("VARIABLE_WRITE", {}))
    return [graph.op("ADD", [x, three], *ROW)]


def outer_tensors(graph, x):
    result = graph.tensor("result", *ROW)
    three = graph.const("int32", [3])
    graph.node("COND_IF", [graph.const("bool", [True])], [result], then_graph="then", else_graph="else")
    graph.end_block([result])
    graph.start_region("else")
    graph.end_block([x])
    graph.start_region("then")
    return [graph.op("ADD", [x, three], *ROW)]


@pytest.mark.parametrize("add_three", [long_data, out_of_order, variable_with_a_foreign_attribute, outer_tensors])
def test_irregular_files_are_valid(report, outputs, save, tmp_path, add_three):
    graph = Graph()
    assert not report(graph, add_three(graph, graph.input("x", *ROW)), "--level=8k")["problems"]
    (result,) = outputs(tmp_path / "model.tosa", save("x.npy", np.int32([1, 2, 3, 4])), "--strict")
    assert result.tolist() == [4, 5, 6, 7]


def test_every_sample_is_valid(tosart, shared):
    models = sorted((shared / "data").rglob("model.tosa"))
    assert models
    for model in models:
        tosart("verify", model)
