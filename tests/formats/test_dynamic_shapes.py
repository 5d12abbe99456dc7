import numpy as np
import pytest
from old_operators import padded, windows
from small_models import finish
from tosa_writer import Graph

WEIGHTS = np.random.default_rng(0).integers(-9, 9, (5, 3, 3, 2))


def network():
    """Nothing is known of any tensor but the weights, and the input's rank."""
    g, unknown = Graph(), [-1] * 4
    operands = [g.input("x", "int8", unknown), g.const("int8", WEIGHTS), g.const("int32", [0] * 5)]
    window = {"pad": [1] * 4, "stride": [1, 1], "dilation": [1, 1], "acc_type": "int32", "local_bound": False}
    y = g.op("CONV2D", [*operands, g.const("int8", [0]), g.const("int8", [0])], "int32", unknown, **window)
    y = g.op("CONCAT", [y, g.op("TRANSPOSE", [y], "int32", unknown, perms=[0, 1, 2, 3])], "int32", unknown, axis=2)
    rows = g.tensor("rows", "int32", [], is_unranked=True)
    g.node("RESHAPE", [y, g.const("shape", [-1, 10])], [rows])
    return finish(g, [g.op("REDUCE_MAX", [rows], "int32", [-1, -1], axis=1, nan_mode="PROPAGATE")])


@pytest.mark.parametrize("shape", [(1, 1, 1, 2), (3, 7, 2, 2), (1, 4, 33, 2)])
def test_any_dimension_may_be_dynamic(shape, write, run, tosart, run_in_arm, inspect, tmp_path):
    x, model = np.random.default_rng(1).integers(-128, 128, shape, np.int8), write(network())
    taps = windows(padded(x, [1] * 4), [3, 3], [1, 1], [1, 1])
    y = sum(part @ WEIGHTS[:, ky, kx].T for (ky, kx), part in taps)
    expected = [np.concatenate([y, y], 2).reshape(-1, 10).max(1, keepdims=True)]
    np.testing.assert_array_equal(run(model, [x]), expected)
    tosart("upgrade", model, "-o", tmp_path / "fixed.tosa", f"--shape=x={','.join(map(str, shape))}")
    output = inspect(model)["outputs"][0]["name"]
    np.testing.assert_array_equal(run_in_arm(tmp_path / "fixed.tosa", {"x": x}, [output]), expected)


def test_a_shape_that_the_weights_contradict(write, tosart):
    assert "CONV2D 't6'" in tosart("bench", write(network()), "--shape=x=1,4,4,3", code=2).stderr


def test_a_shape_that_grows_in_a_loop_is_refused(write, tosart):
    g = Graph()
    g.end_block([g.op("WHILE_LOOP", [g.input("x", "bool", [-1])], "bool", [-1], cond_graph="go", body_graph="grow")])
    g.start_region("go")
    g.end_block([g.op("REDUCE_ALL", [g.input("a", "bool", [-1])], "bool", [1], axis=0)])
    g.start_region("grow")
    model = write(finish(g, [g.op("CONCAT", [g.input("b", "bool", [-1])] * 2, "bool", [-1], axis=0)]))
    assert "WHILE_LOOP" in tosart("bench", model, code=2).stderr
