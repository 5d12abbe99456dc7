import json

import ml_dtypes
import numpy as np
import pytest
import small_models
from tosa_writer import Graph


@pytest.fixture
def compare(tosart, save):
    def run(a, b, *options, code):
        return json.loads(tosart("compare", save("a.npy", a), save("b.npy", b), "--json", *options, code=code).stdout)[
            "arrays"
        ][0]

    return run


def test_figures_match_numpys(compare):
    random = np.random.default_rng(1)
    a = random.normal(size=(40, 90)).astype(np.float32)
    b = np.where(random.random(a.shape) < 0.1, a + np.float32(0.01) * a[::-1], a)
    error, first = np.float64(a) - b, tuple(np.argwhere(a != b)[0])
    found = compare(a, np.asfortranarray(b), code=1)
    assert (found["count"], found["differing"]) == (a.size, np.count_nonzero(error))
    assert found["first"] == {"index": list(first), "a": pytest.approx(a[first]), "b": pytest.approx(b[first])}
    assert found["largest_error"] == np.abs(error).max()
    assert found["sqnr_db"] == pytest.approx(10 * np.log10(np.sum(np.float64(a) ** 2) / np.sum(error**2)))


def test_text(tosart, save):
    a, b = save("a.npy", np.int8([[3, 4], [0, 0]])), save("b.npy", np.int32([[3, 3], [0, 2]]))
    assert tosart("compare", a, a).stdout == "a.npy: all 4 values are equal\n"
    assert tosart("compare", a, b, code=1).stdout.splitlines() == [
        "a.npy: 2 of 4 values differ (50%)",
        "  first at [0, 1]: 4 against 3",
        "  largest error 2 at [1, 1]; SQNR 6.99 dB",
    ]
    flat = save("flat.npy", np.int8([3, 4, 0, 0]))
    assert "the shapes differ: int8 [2, 2] against int8 [4]" in tosart("compare", a, flat, code=1).stdout


def test_edge_values(compare):
    assert compare(np.int64([2**60]), np.int64([2**60 + 1]), code=1)["largest_error"] == 1
    assert compare([np.nan, np.inf, 0.0], [np.nan, np.inf, -0.0], code=0)["equal"]
    assert compare([1.0, np.nan], [1.0, 2.0], "--tolerance", 10, code=1)["first"]["a"] == "nan"
    assert compare(np.zeros((0, 3)), np.zeros((0, 3)), code=0)["count"] == 0
    assert compare(np.float32(1), np.float32(3), code=1)["first"]["index"] == []


def test_tolerance_scale_and_type(compare):
    assert compare([100.0, 1.0], [100.0, 1.5], "--tolerance", 0.005, code=0)["equal"]
    assert not compare([100.0, 1.0], [100.0, 1.5], "--tolerance", 0.004, code=1)["equal"]
    assert compare([0.0, 2.5], np.int8([-3, 2]), "--scale", 0.5, "--zero-point", -3, code=0)["equal"]
    small = np.array([1.5, -96], ml_dtypes.float8_e5m2).view(np.uint8)
    assert compare([1.5, -96.0], small, "--type", "fp8e5m2", code=0)["equal"]


def test_folders_name_the_first_layer_that_differs(tosart, save, tmp_path):
    model = save("m.tosa", small_models.chain())
    for name, x in [("a", [1, 2, 3, 4]), ("b", [9, 2, 3, 4])]:
        tosart("run", model, save("x.npy", x), "--tensors", "[ly]*", "-o", tmp_path / name)
    shown = tosart("compare", tmp_path / "a", tmp_path / "b", code=1).stdout
    assert "  from SUB at net.py:1\n" in shown
    assert shown.endswith("3 of 4 arrays differ; the first is tensor-layer%2Fmoved.npy\n")

    # As Windows editors save it.
    listing = tmp_path / "a" / "tensors.json"
    text = listing.read_text()
    for encoding in ("utf-8-sig", "utf-16"):
        listing.write_text(text, encoding, newline="\r\n")
        assert tosart("compare", tmp_path / "a", tmp_path / "b", code=1).stdout == shown


def test_an_array_on_one_side_only_is_a_difference(tosart, save, tmp_path):
    for name in ("a/x.npy", "b/x.npy", "b/y.npy"):
        save(name, [1])
    assert f"y.npy: only in {tmp_path / 'b'}" in tosart("compare", tmp_path / "a", tmp_path / "b", code=1).stdout
    np.savez(tmp_path / "a.npz", x=[1], y=[2])
    np.savez(tmp_path / "b.npz", z=[3], x=[1])
    report = json.loads(tosart("compare", tmp_path / "a.npz", tmp_path / "b.npz", "--json", code=1).stdout)
    assert [(array["name"], array["equal"]) for array in report["arrays"]] == [("x", True), ("y", False), ("z", False)]


def test_wrong_arguments(tosart, save, tmp_path):
    x, y = save("a/x.npy", [1]), save("b/y.npy", [1])
    assert "two files or two folders" in tosart("compare", x, code=2).stderr
    assert "give two of a kind" in tosart("compare", x, y.parent, code=2).stderr
    assert "no array's name in common" in tosart("compare", x.parent, y.parent, code=2).stderr
    assert "absent: No such file" in tosart("compare", x, tmp_path / "absent", code=2).stderr


def layers(path, names, bias):
    """|2x + bias| and then twice that, with a branch that never differs computed last."""
    graph, name = Graph(), iter(names)
    x = graph.input(next(name), "int32", [3])
    last = graph.op("ADD", [x, x], "int32", [3], name=next(name))
    last = graph.op("ADD", [last, graph.const("int32", bias)], "int32", [3], name=next(name), location="net.py:7")
    last = graph.op("ABS", [last], "int32", [3], name=next(name))
    branch = graph.op("BITWISE_NOT", [x], "int32", [3], name=next(name))
    return graph.save(path, [graph.op("ADD", [last, branch], "int32", [3], name=next(name))])


@pytest.mark.parametrize("names", ["abcdef", "uvwxyz"], ids=["same names", "renamed"])
def test_two_models_part_at_the_first_tensor_that_differs(tosart, save, tmp_path, names):
    first = layers(tmp_path / "a.tosa", "abcdef", [1, 2, 3])
    x = save("x.npy", np.int32([[5, 6, 7], [8, 9, 10]]))
    assert (
        "f: all 6 values are equal"
        in tosart("compare", first, layers(tmp_path / "b.tosa", names, [1, 2, 3]), f"a={x}", "--batch").stdout
    )
    arguments = ["compare", first, layers(tmp_path / "b.tosa", names, [1, 2, 4]), x, "--batch"]
    shown = tosart(*arguments, code=1).stdout
    assert "f: 2 of 6 values differ" in shown and "first at [0, 2]: 9 against 10" in shown
    assert "the models part at 'c', from ADD at net.py:7" in shown
    report = json.loads(tosart(*arguments, "--json", code=1).stdout)
    assert (report["equal"], report["part_at"], report["arrays"][0]["differing"]) == (False, "c", 2)


def test_two_models_with_other_inputs(tosart, save):
    chain, x = save("a.tosa", small_models.chain()), save("x.npy", np.int32([1, 2, 3, 4]))
    assert "take different inputs" in tosart("compare", chain, save("b.tosa", small_models.binary()), x, code=2).stderr
    other = save("b.tosa", small_models.identity("int32", [5]))
    assert "b.tosa: 'x' expects shape [5]" in tosart("compare", chain, other, x, code=2).stderr
    assert "expects 1 input, but 0" in tosart("compare", chain, chain, code=2).stderr


def test_tflite_models_part_at_a_fully_connected_layer(tosart, save, shared):
    """Later layers do not read the file's own tensor, which is a reshaped copy."""
    case = shared / "data" / "models" / "anomaly-detection-int8"
    data = bytearray((case / "peer.tflite").read_bytes())
    data[len(data) // 2 : len(data) // 2 + 1000] = bytes(1000)  # among a middle layer's weights
    models = case / "peer.tflite", save("changed.tflite", bytes(data))
    report = json.loads(tosart("compare", *models, case / "input-0.npy", "--json", code=1).stdout)
    assert report["part_at"] == next(tensor["name"] for tensor in report["tensors"] if not tensor["equal"])
