"""What an array means for an input: its signedness, real values, samples, and the members of a .npz file."""

import json

import numpy as np
import pytest
import small_models
from numpy.testing import assert_array_equal
from tosa_writer import Graph

PIXELS = np.uint8([0, 100, 128, 255])


def rescale(graph, x, result, **signedness):
    """Keeps the value."""
    factors = [graph.const("int32", [1 << 30]), graph.const("int8", [30])]
    zeros = [graph.const("int8", [0]), graph.const(result, [0])]
    fields = {"input_unsigned": False, "output_unsigned": False, **signedness}
    fields |= {"scale32": True, "rounding_mode": "SINGLE_ROUND", "per_channel": False}
    return graph.op("RESCALE", [x, *factors, *zeros], result, [4], **fields)


def reverse(graph, x):
    return graph.op("REVERSE", [x], "int8", [4], axis=0)


def test_an_input_that_is_read_as_unsigned_takes_bits(tosart, outputs, save, tmp_path):
    graph = Graph()
    wide = rescale(graph, reverse(graph, graph.input("x", "int8", [4])), "int16", input_unsigned=True)
    model = graph.save(tmp_path / "m.tosa", [wide])
    for array in (PIXELS, PIXELS.view(np.int8), PIXELS.astype(np.int64)):
        assert_array_equal(outputs(model, save("x.npy", array))[0], np.int16(PIXELS[::-1]), strict=True)
    assert "does not fit" in tosart("run", model, save("x.npy", [0, 0, 0, 256]), code=2).stderr
    assert json.loads(tosart("inspect", model, "--json").stdout)["inputs"][0]["unsigned"]


def test_an_input_that_is_read_both_ways_takes_no_uint8(tosart, save, tmp_path):
    graph = Graph()
    x = graph.input("x", "int8", [4])
    model = graph.save(tmp_path / "m.tosa", [rescale(graph, x, "int16", input_unsigned=way) for way in (True, False)])
    assert "zero point" in tosart("run", model, save("x.npy", PIXELS), code=2).stderr


@pytest.mark.parametrize(("dtype", "given"), [("int8", np.uint8), ("int16", np.uint16)])
@pytest.mark.parametrize("value", [3, 200])
def test_the_other_signedness_is_refused_dark_or_bright(tosart, save, dtype, given, value):
    model = save("m.tosa", small_models.identity(dtype, [2]))
    message = tosart("run", model, save("x.npy", given([1, value])), code=2).stderr
    assert "x.npy: 'x' expects" in message and "zero point" in message and "view" not in message


def test_an_unsigned_output(tosart, outputs, save, tmp_path):
    graph = Graph()
    y = rescale(graph, graph.input("x", "int8", [4]), "int16", input_unsigned=True)
    factors = [graph.const("int32", [1 << 30]), graph.const("int8", [30])]
    fields = {"scale32": True, "rounding_mode": "SINGLE_ROUND", "per_channel": False, "input_unsigned": False}
    zeros = [graph.const("int16", [0]), graph.const("int8", [0])]
    y = graph.op("RESCALE", [y, *factors, *zeros], "int8", [4], output_unsigned=True, **fields)
    arguments = [graph.save(tmp_path / "m.tosa", [reverse(graph, y)]), save("x.npy", PIXELS)]
    shown = tosart("run", *arguments).stdout
    assert "unsigned (uint8)" in shown and "max 255 at index 0" in shown and "values: 255 128 100 0" in shown
    assert_array_equal(outputs(*arguments)[0], PIXELS[::-1].view(np.int8), strict=True)
    assert_array_equal(outputs(*arguments, "--unsigned")[0], PIXELS[::-1], strict=True)
    assert "records none" in tosart("run", *arguments, "--real", code=2).stderr


def test_a_size_of_zero_is_named(tosart, save):
    model = save("m.tosa", small_models.accumulator())
    assert "axis 0 has size 0" in tosart("run", model, save("x.npy", np.zeros((0, 2), np.float32)), code=2).stderr


def lookup(path, rows):
    """y = x + the column sums of a table with any number of rows."""
    graph = Graph()
    x, table = graph.input("x", "int32", [rows, 2]), graph.input("table", "int32", [-1, 2])
    sums = graph.op("REDUCE_SUM", [table], "int32", [1, 2], axis=0)
    return graph.save(path, [graph.op("ADD", [x, sums], "int32", [rows, 2])])


@pytest.mark.parametrize("rows", [1, -1])
def test_a_table_as_long_as_the_batch_is_ambiguous(tosart, outputs, save, tmp_path, rows):
    x, table = np.int32([[1, 2], [3, 4], [5, 6]]), np.int32([[10, 20], [30, 40], [50, 60]])
    arguments = [lookup(tmp_path / "m.tosa", rows), save("x.npy", x), save("table.npy", table), "--batch"]
    message = tosart("run", *arguments, code=2).stderr
    assert "table.npy is ambiguous" in message and "--shape 'table=[3, 2]'" in message
    assert_array_equal(outputs(*arguments, "--shape", "table=[3, 2]")[0][:, 0], x + table.sum(0))
    split = ["--shape", "table=1,2", "--shape", "x=1,2"]
    assert_array_equal(outputs(*arguments, *split)[0][:, 0], x + table)


def test_a_table_of_another_length_is_shared(outputs, save, tmp_path):
    x, table = np.int32([[1, 2], [3, 4], [5, 6]]), np.int32([[10, 20], [30, 40]])
    [y] = outputs(lookup(tmp_path / "m.tosa", 1), save("x.npy", x), save("table.npy", table), "--batch")
    assert_array_equal(y[:, 0], x + table.sum(0))


@pytest.mark.parametrize("rows", [1, -1])
def test_a_table_beside_one_sample_is_ambiguous(tosart, outputs, save, tmp_path, rows):
    x, table = np.int32([[1, 2]]), np.int32([[10, 20], [30, 40]])
    arguments = [lookup(tmp_path / "m.tosa", rows), save("x.npy", x), save("table.npy", table), "--batch"]
    assert "table.npy is ambiguous" in tosart("run", *arguments, code=2).stderr
    assert_array_equal(outputs(*arguments, "--shape", "table=2,2")[0], [x + table.sum(0)])


def test_a_graph_for_single_samples_ties_no_table_to_them(tosart, save, tmp_path):
    graph = Graph()
    x, table = (graph.input(name, "int32", [-1, 2]) for name in ("x", "table"))
    row = graph.op("RESHAPE", [x, graph.const("shape", [1, 2])], "int32", [1, 2])
    sums = graph.op("REDUCE_SUM", [table], "int32", [1, 2], axis=0)
    model = graph.save(tmp_path / "m.tosa", [graph.op("ADD", [row, sums], "int32", [1, 2])])
    arrays = [save(name, np.ones((3, 2), np.int32)) for name in ("x.npy", "table.npy")]
    assert "table.npy is ambiguous" in tosart("run", model, *arrays, "--batch", code=2).stderr


def test_a_file_that_lacks_a_sample_is_no_table(tosart, save, tmp_path):
    graph = Graph()
    addends = [graph.input("a", "int32", [1, 2]), graph.input("b", "int32", [-1, 2])]
    model = graph.save(tmp_path / "m.tosa", [graph.op("ADD", addends, "int32", [-1, 2])])
    arrays = [save(f"{count}.npy", np.ones((count, 2), np.int32)) for count in (6, 5)]
    assert "holds 6 samples, but" in tosart("run", model, *arrays, "--batch", code=2).stderr


def test_inputs_with_one_dynamic_batch_axis_are_split_together(outputs, save):
    a, b = np.int32([[10, 20], [30, 40], [50, 60]]), np.int32([[1, 2], [3, 4], [5, 6]])
    model = save("m.tosa", small_models.binary(shape=(-1, 2)))
    assert_array_equal(outputs(model, save("a.npy", a), save("b.npy", b), "--batch")[0][:, 0], a - b)


@pytest.mark.parametrize("savez", [np.savez, np.savez_compressed])
def test_members_that_no_input_uses_may_hold_anything(tosart, outputs, save, tmp_path, savez):
    model, x, path = save("m.tosa", small_models.identity("int32", [2])), np.int32([4, 5]), tmp_path / "set.npz"
    others = {"names": np.array(["cat", "dog"]), "settings": np.array({"seed": 1}), "spectrum": np.complex64([1])}
    savez(path, np.zeros(3), x=x, **others)
    assert_array_equal(outputs(model, path)[0], x)
    assert tosart("run", model, path).stderr == ""
    savez(path, images=x, **others)
    assert f"pass '{path}[images]'" in tosart("run", model, path, code=2).stderr
    for argument in (f"{path}[images]", f"x={path}[images]"):
        assert_array_equal(outputs(model, argument)[0], x)


def test_a_raw_file(tosart, outputs, save):
    values = np.arange(-6, 6, dtype=np.int16)
    model, raw = save("m.tosa", small_models.identity("int16", [2, 3])), save("x.bin", values.tobytes())
    assert_array_equal(outputs(model, save("one.bin", values[:6].tobytes()))[0], values[:6].reshape(2, 3), strict=True)
    assert_array_equal(outputs(model, raw, "--batch")[0], values.reshape(2, 2, 3))
    assert "takes 12 bytes, but the file has 24; for several" in tosart("run", model, raw, code=2).stderr
    for size in (0, 11, 13):
        assert f"the file has {size}" in tosart("run", model, save("odd.bin", bytes(size)), "--batch", code=2).stderr


def test_a_raw_file_for_a_dynamic_input(tosart, outputs, save):
    values = np.arange(12, dtype=np.int8)
    raw = save("x.bin", values.tobytes())
    assert_array_equal(outputs(save("m.tosa", small_models.identity("int8", [3, -1])), raw)[0], values.reshape(3, 4))
    model = save("m.tosa", small_models.identity("int8", [-1, -1]))
    assert "give --shape" in tosart("run", model, raw, code=2).stderr
    assert_array_equal(outputs(model, raw, "--shape", "6,2")[0], values.reshape(6, 2))


def test_many_named_inputs(outputs, tmp_path):
    graph, arrays = Graph(), {f"in{i}": np.int32([i]) for i in range(3000)}
    inputs = [graph.input(name, "int32", [1]) for name in arrays]
    model = graph.save(tmp_path / "m.tosa", [graph.op("CONCAT", inputs, "int32", [len(inputs)], axis=0)])
    np.savez(tmp_path / "x.npz", **dict(reversed(arrays.items())))
    assert_array_equal(outputs(model, tmp_path / "x.npz")[0], range(len(inputs)))
    assert_array_equal(outputs(model, *(f"{name}=x.npz" for name in arrays), cwd=tmp_path)[0], range(len(inputs)))
