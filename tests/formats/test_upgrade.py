import draft_models
import numpy as np
import old_operators
import pytest
import small_models
from described_case import assert_same
from tosa_writer import Graph


@pytest.fixture
def new(tmp_path):
    return tmp_path / "new.tosa"


@pytest.mark.parametrize("options, version", [([], "1.0.0"), (["--to=1.0"], "1.0.0"), (["--to=1.1"], "1.1.0-draft")])
def test_names_stay_and_arms_tools_accept_the_file(options, version, old_file, tosart, inspect, arm, new):
    old = old_file("0.70.0", old_operators.control)
    tosart("upgrade", old, "-o", new, *options)
    before, after = inspect(old), inspect(new)
    assert (after["version"], after["inputs"], after["outputs"]) == (version, before["inputs"], before["outputs"])
    assert "tosa.while_loop" in arm("tosa-translate", "--deserialize", new).stdout


@pytest.mark.parametrize(
    "make, message",
    [
        (draft_models.new_operators, "MATMUL_T 't9': TOSA 1.0 has no such operator"),
        (draft_models.int64, "TOSA 1.0 does not allow these types"),
        (draft_models.unsigned_cast, "CAST 't2': TOSA 1.0"),
        (draft_models.shape_operators, "DIM 't2': TOSA 1.0 has no such operator; 1.1 does, and fixing the inputs'"),
    ],
)
def test_what_1_0_lacks_is_refused_by_name(make, message, write, tosart, new):
    new.write_text("earlier")
    assert message in tosart("upgrade", write(make()[0]), "-o", new, "--to=1.0", code=2).stderr
    assert new.read_text() == "earlier"


def test_fixed_shapes_remove_shape_operators(write, tosart, run_in_arm, inspect, new):
    data, inputs, outputs = draft_models.shape_operators()
    tosart("upgrade", write(data), "-o", new, "--to=1.0", "--shape=x=13,3")
    assert inspect(new)["version"] == "1.0.0"
    assert_same(run_in_arm(new, inputs, list(outputs)), outputs.values())


def test_dynamic_shapes_may_stay(write, tosart, run, new):
    warning = tosart("upgrade", write(small_models.binary(shape=(-1, 2))), "-o", new).stderr
    assert "input 'a' stays int32 [?, 2]" in warning
    assert run(new, [np.full((3, 2), 5), np.ones((3, 2), int)])[0].tolist() == [[4, 4]] * 3


@pytest.mark.parametrize(
    "shapes, message",
    [
        (["a=3,2"], "input 'b/0' is int32[?,2], so its shape must be given"),
        (["a=3,3", "b/0=3,2"], "input 'a' is int32[?,2], so it cannot be int32[3,3]"),
        (["a=3,2", "b/0=4,2"], "SUB 'y'"),
        (["a=3,2", "a=3,2"], "twice"),
        (["c=1"], "names no input"),
    ],
)
def test_wrong_shapes(shapes, message, write, tosart, new):
    old = write(small_models.binary(shape=(-1, 2)))
    assert message in tosart("upgrade", old, "-o", new, *(f"--shape={shape}" for shape in shapes), code=2).stderr
    assert not new.exists()


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_the_old_file_is_never_replaced(link, write, tosart, new):
    old = write(small_models.chain())
    getattr(new, link)(old)
    for output in (old, new):
        assert "never replaces" in tosart("upgrade", old, "-o", output, "--to=1.1", code=2).stderr
    assert old.read_bytes() == small_models.chain()


def test_outer_tensors_become_operands(write, tosart, run, run_in_arm, new):
    g = Graph()
    n, step, floor = g.input("n", "int32", [1]), g.input("step", "int32", [1]), g.const("int32", [10])
    g.end_block([g.op("WHILE_LOOP", [n], "int32", [1], "y", cond_graph="condition", body_graph="body")])
    g.start_region("condition")
    g.end_block([g.op("GREATER", [g.input("a", "int32", [1]), floor], "bool", [1])])
    g.start_region("body")
    old = write(small_models.finish(g, [g.op("SUB", [g.input("b", "int32", [1]), step], "int32", [1])]))
    tosart("upgrade", old, "-o", new)
    inputs = {n: np.int32([30]), step: np.int32([7])}
    assert run(old, list(inputs.values()))[0].tolist() == run_in_arm(new, inputs, ["y"])[0].tolist() == [9]
