import gc

import numpy as np
import pytest
import small_models
import tosart
from tosa_tools import tosa_reference_model as arm_model
from tosa_writer import Graph


def run_in_arms_model(data, *inputs):
    outputs, status = arm_model.run(data, list(inputs))
    assert status == arm_model.GraphStatus.TOSA_VALID
    return outputs


def test_operators():
    graph = Graph()
    window = {"kernel": [2, 3], "stride": [1, 2], "pad": [0, 1, 0, 0], "nan_mode": "IGNORE"}
    y = graph.op("MAX_POOL2D", [graph.input("x", "fp32", [1, 4, 5, 1])], "fp32", [1, 4, 2, 1], "y", **window)
    assert tosart.load(small_models.finish(graph, [y])).operators == [
        tosart.graph.Operator("MAX_POOL2D", ["x"], ["y"], window)
    ]
    assert tosart.load(small_models.custom()).operators[0].attributes == {
        "operator_name": "scale",
        "domain_name": "example",
        "implementation_attrs": bytes([3, 0, 255]),
    }


def test_constants_outlive_the_model():
    tensors = tosart.load(small_models.add_constant(77)).graph().main.tensors
    gc.collect()
    (data,) = (tensor.data for tensor in tensors if tensor.data is not None)
    assert data.tolist() == [77] and not data.flags.writeable


def test_a_built_model_runs_here_and_in_arms_model(tmp_path):
    weights = np.arange(6, dtype=np.float32).reshape(1, 3, 2)
    b = tosart.Builder()
    zero = b.constant([0], "fp32")
    product = b.op("MATMUL", [b.input("x", "fp32", [1, 2, 3]), b.constant(weights), zero, zero], "fp32", [1, 2, 2])
    clamped = b.op("CLAMP", [product], "fp32", [1, 2, 2], min_val=0, max_val=20.5, location="net.py:2")
    b.output(b.op("RESHAPE", [clamped, b.constant([4], "shape")], "fp32", [4], name="y"))
    model = b.build()
    model.save(tmp_path / "model.tosa")

    x = np.float32([[[1, 2, 3], [1, 0, -0.25]]])
    expected = (x @ weights).clip(0, 20.5).ravel()
    np.testing.assert_array_equal(model.run(x), [expected])
    np.testing.assert_array_equal(run_in_arms_model((tmp_path / "model.tosa").read_bytes(), x), [expected])
    assert tosart.load(tmp_path / "model.tosa").tensors[clamped].location == "net.py:2"


def test_the_builder_copies_what_it_is_given():
    b, array, initial, perms = tosart.Builder(), np.int32([[1, 2]]), [[10, 20]], [1, 0]
    first = b.constant(array)
    array[...] = 3, 4
    second, state = b.constant(array), b.variable("state", "int32", [1, 2], initial)
    b.output(
        first, second, b.op("TRANSPOSE", [b.op("IDENTITY", [state], "int32", [1, 2])], "int32", [2, 1], perms=perms)
    )
    array[...], initial[0][0], perms[:] = 0, 0, [0, 1]
    assert [y.tolist() for y in b.build().run()] == [[[1, 2]], [[3, 4]], [[10], [20]]]


def test_building_control_flow_and_variables():
    b = tosart.Builder()
    for name, op in (("then", "CEIL"), ("else", "FLOOR")):
        branch = b.region(name)
        branch.output(branch.op(op, [branch.input("v", "fp32", [1])], "fp32", [1]))
    total = b.variable("total", "fp32", [1], [100])
    operands = [b.input("up", "bool", [1]), b.input("x", "fp32", [1])]
    rounded = b.op("COND_IF", operands, "fp32", [1], then_graph="then", else_graph="else")
    y = b.op("ADD", [b.op("IDENTITY", [total], "fp32", [1]), rounded], "fp32", [1])
    b.operator("IDENTITY", [y], [total])
    b.output(y)
    model = b.build()
    assert model.variables["total"].tolist() == [100]
    assert [model.run([up], [1.5])[0][0] for up in (True, False)] == [102, 103]


def test_editing_a_model(digits):
    model, x = tosart.load(digits / "model.tosa"), np.load(digits / "image.npy")
    graph = model.graph()
    assert tosart.build(graph).operators == model.operators
    graph.main.outputs = next(op.outputs for op in graph.main.operators if op.op == "RESCALE")
    (name,) = graph.main.outputs
    np.testing.assert_array_equal(run_in_arms_model(tosart.build(graph).to_bytes(), x)[0], model.trace(name, x)[name])


def test_saving_with_fixed_shapes():
    data = tosart.load(small_models.binary(shape=(-1, 2))).to_bytes(shapes=[(1, 2), (1, 2)])
    assert run_in_arms_model(data, np.int32([[5, 7]]), np.int32([[1, 2]]))[0].tolist() == [[4, 5]]


@pytest.mark.parametrize(
    "op, type_name, attributes, message",
    [
        ("RELU", "int32", {}, "unknown operator 'RELU'"),
        ("ABS", "float", {}, "unknown type 'float'"),
        ("ABS", "int32", {"axis": 1}, "axis"),
        ("TRANSPOSE", "int32", {"perms": [2**32]}, "not an int32"),
    ],
)
def test_mistakes_in_building(op, type_name, attributes, message):
    b = tosart.Builder()
    b.output(b.op(op, [b.input("x", "int32", [1])], type_name, [1], **attributes))
    with pytest.raises(tosart.Error, match=message):
        b.build()


def test_saving_keeps_the_bounds_of_a_clamp_into_an_outer_variable():
    g = Graph()
    state, go, x = g.tensor("state", "int8", [2], variable=True), g.input("go", "bool", [1]), g.input("x", "int8", [2])
    g.node("COND_IF", [go], [], then_graph="write", else_graph="write")
    g.end_block([g.op("IDENTITY", [state], "int8", [2])])
    g.start_region("write")
    g.node("CLAMP", [x], [state], min_val=[253], max_val=[5], nan_mode="PROPAGATE")
    saved = tosart.load(small_models.finish(g, [])).to_bytes()
    assert tosart.load(saved).run([True], [-9, 9])[0].tolist() == [-3, 5]
