"""tosart run: binding inputs, writing outputs, --batch and --tensors."""

import json
import os
import pty

import numpy as np
import pytest
import small_models
from numpy.testing import assert_array_equal
from tosa_writer import Graph

A = np.int32([[10, 20, 30], [40, 50, 60]])
B = np.int32([[1, 2, 3], [4, 5, 6]])


@pytest.fixture
def subtract(save):
    """y = a - b, whose second input is named b/0."""
    return save("subtract.tosa", small_models.binary())


@pytest.fixture
def a(save):
    return save("a.npy", A)


@pytest.fixture
def b(save):
    return save("b.npy", B)


def test_inputs_go_by_position_or_name(outputs, subtract, a, b):
    for inputs in ([a, b], [f"b/0={b}", f"a={a}"], [f"b/0={b}", a], [b, f"a={a}"]):
        assert_array_equal(outputs(subtract, *inputs)[0], A - B, strict=True)


@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_outputs_keep_the_models_order_in_a_new_folder(tosart, a, tmp_path, device):
    graph = Graph()
    x = graph.input("x", "int32", [2, 3])
    double = graph.op("ADD", [x, x], "int32", [2, 3], name="a")
    model = graph.save(tmp_path / "m.tosa", [graph.op("CAST", [double], "fp32", [2, 3], name="z"), double])
    folder = tmp_path / "new folder" / "é"
    assert tosart("run", model, a, "-o", folder, "--device", device).stdout == ""
    assert sorted(os.listdir(folder)) == ["output-0.npy", "output-1.npy"]
    assert_array_equal(np.load(folder / "output-0.npy"), np.float32(2 * A), strict=True)
    assert_array_equal(np.load(folder / "output-1.npy"), 2 * A, strict=True)


def test_summary(tosart, subtract, a, b, save):
    assert tosart("run", subtract, a, b).stdout.splitlines() == [
        "output 0: 'y' int32 [2, 3]",
        "  min 9, max 54 at index 5, mean 31.5",
        "  values: 9 18 27 36 45 54",
    ]
    model = save("m.tosa", small_models.identity("fp32", [3]))
    assert "1 NaN, 1 infinite" in tosart("run", model, save("x.npy", np.float32([np.nan, np.inf, 1]))).stdout


def test_a_dynamic_shape_comes_from_the_array(outputs, save):
    model = save("m.tosa", small_models.accumulator())
    assert_array_equal(outputs(model, save("x.npy", np.ones((7, 2), np.float32)))[0], [[17, 27]])


def test_a_shape_input_is_fixed_by_its_array(outputs, a, save, tmp_path):
    graph = Graph()
    operands = [graph.input("x", "int32", [2, 3]), graph.input("shape", "shape", [2])]
    model = graph.save(tmp_path / "m.tosa", [graph.op("RESHAPE", operands, "int32", [-1, -1])])
    assert_array_equal(outputs(model, a, save("shape.npy", [3, 2]))[0], A.reshape(3, 2))


@pytest.mark.parametrize(
    ("arrays", "expected"),
    [
        ([A], "expects 2 inputs, but 1 was given; its inputs are: 'a' int32 [2, 3], 'b/0' int32 [2, 3]"),
        ([A, A, A], "expects 2 inputs, but 3 were given"),
        ([A, A.T], "1.npy: 'b/0' expects shape [2, 3], but the array has shape [3, 2]"),
        ([A, np.stack([A, A])], "for a stack of samples, use `run --batch'"),
        ([np.float32(A), A], "0.npy: 'a' expects int32, but the array is float32"),
        ([A, np.int64(A) << 27], "element 1 of the int64 array is 2684354560, which does not fit"),
    ],
)
def test_a_wrong_input_is_named_and_nothing_is_left(tosart, subtract, save, tmp_path, arrays, expected):
    inputs = [save(f"{i}.npy", array) for i, array in enumerate(arrays)]
    assert expected in tosart("run", subtract, *inputs, "-o", tmp_path / "new" / "out", code=2).stderr
    assert not (tmp_path / "new").exists()


def test_wrong_arguments(tosart, subtract, a, b, tmp_path):
    for arguments, expected in [
        ([], "a MODEL is needed"),
        ([tmp_path / "absent.tosa"], "absent.tosa: cannot open it: No such file"),
        ([subtract, a, "absent.npy"], "absent.npy: No such file"),
        ([subtract, a, f"c={b}"], "has no input of that name; its inputs are: 'a'"),
        ([subtract, f"a={a}", f"a={b}"], "input 'a' is given twice"),
        ([subtract, a, subtract], "not a .npy file: it is a TOSA model"),
        ([subtract, a, tmp_path], "Is a directory"),
        ([subtract, a, b, "-o", a], "this is a file, where a folder is needed"),
        ([subtract, a, b, "-o", ""], "cannot make the folder"),
        ([subtract, a, b, "--threads", "two"], "--threads takes a whole number"),
        ([subtract, a, b, "--device", "npu"], "no device is called 'npu'"),
        ([subtract, a, b, "--tune", "hard"], "--tune takes one of fast, off, full"),
        ([subtract, a, b, "--max-memory", "lots"], "--max-memory takes a size"),
        ([subtract, a, b, "--max-tensor-bytes", "16"], "max_tensor_bytes"),
        ([subtract, a, b, "--tensors", "none*"], "no tensor matches 'none*'"),
    ]:
        assert expected in tosart("run", *arguments, code=2).stderr


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        (b"", "empty"),
        (b"\x1c\0\0\0TFL3" + bytes(64), "TensorFlow Lite"),
        (b"\x08\x08\x12\x07pytorch\x1a\x052.9.0:\x80\x01" + bytes(128), "ONNX"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 1\n", "Git LFS"),
        (small_models.binary()[:200], "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("command", ["run", "inspect"])
def test_a_foreign_model_is_named(tosart, save, command, contents, expected):
    message = tosart(command, save("m.tosa", contents), code=2).stderr
    assert "m.tosa" in message and expected in message


def test_an_unpredictable_result_exits_with_1(tosart, save, a, tmp_path):
    arguments = [save("m.tosa", small_models.binary("INTDIV")), a, save("zeros.npy", 0 * A), "-o", tmp_path / "out"]
    assert "INTDIV" in tosart("run", *arguments, "--strict", code=1).stderr
    assert not (tmp_path / "out").exists()


def test_a_failed_run_keeps_earlier_outputs(tosart, save, tmp_path):
    earlier = save("out/output-0.npy", A)
    inputs = [save("n.npy", np.int32([[3], [5], [7]])), save("step.npy", np.int32([[1], [0], [1]]))]
    model = save("m.tosa", small_models.count_down())
    result = tosart("run", model, *inputs, "--batch", "--max-loop-turns", 50, "-o", earlier.parent, code=2)
    assert "sample 1: " in result.stderr
    assert os.listdir(earlier.parent) == [earlier.name]
    assert_array_equal(np.load(earlier), A)


@pytest.mark.parametrize("threads", [1, 3])
def test_batch(tosart, outputs, subtract, b, save, threads):
    samples = np.arange(600, dtype=np.int32).reshape(100, 2, 3)
    arguments = [subtract, save("samples.npy", samples), b, "--batch", "--threads", threads]
    assert_array_equal(outputs(*arguments)[0], samples - B, strict=True)
    result = tosart("run", *arguments)
    assert "int32 [100, 2, 3]\n  min -1, max 593 at index 594, mean 296\n" in result.stdout
    assert result.stderr == ""


def test_batch_starts_each_sample_from_the_initial_variables(outputs, save):
    model = save("m.tosa", small_models.accumulator())
    [sums] = outputs(model, save("x.npy", np.ones((5, 3, 2), np.float32)), "--batch", "--threads", 1)
    assert_array_equal(sums, [[[13, 23]]] * 5)


def test_batch_needs_one_count_of_samples(tosart, subtract, save):
    two, three, none = (save(f"{n}.npy", np.zeros((n, 2, 3), np.int32)) for n in (2, 3, 0))
    assert (
        f"{two} holds 2 samples, but {three} holds 3" in tosart("run", subtract, two, three, "--batch", code=2).stderr
    )
    assert "holds no samples" in tosart("run", subtract, none, none, "--batch", code=2).stderr


def test_batch_draws_a_bar_on_a_terminal(tosart, digits):
    screen, terminal = pty.openpty()
    tosart("run", digits / "model.tosa", digits / "images.npy", "--batch", stderr=terminal)
    os.close(terminal)
    drawn = os.read(screen, 65536).decode()
    os.close(screen)
    assert drawn.startswith("\rsamples [") and " 0/360" in drawn


def test_tensors(tosart, save, tmp_path):
    x = np.int32([1, 5, 9, -3])
    arguments = [save("m.tosa", small_models.chain()), save("x.npy", x)]
    tosart("run", *arguments, "--tensors", "layer/size[0]", "--tensors", "*moved", "-o", tmp_path)
    listed = json.loads((tmp_path / "tensors.json").read_text())
    assert [(t["name"], t["operator"], t["location"]) for t in listed] == [
        ("layer/moved", "SUB", "net.py:1"),
        ("layer/size[0]", "ABS", "net.py:2"),
    ]
    files = [listed[0]["file"], listed[1]["file"], "output-0.npy"]
    assert_array_equal([np.load(tmp_path / file) for file in files], [x - 5, abs(x - 5), abs(x - 5) + x])
    summary = tosart("run", *arguments, "--tensors", "layer/m*").stdout
    assert "tensor 'layer/moved' int32 [4], from SUB\n  location: net.py:1\n" in summary


def test_every_tensor_of_a_batch_matches_the_interpreters(tosart, digits, save, tmp_path):
    images = save("images.npy", np.load(digits / "images.npy")[:5])
    for device in ("cpu", "reference"):
        options = ["--batch", "--tensors", "*", "--device", device, "-o", tmp_path / device]
        tosart("run", digits / "model.tosa", images, *options)
    names = [path.name for path in (tmp_path / "reference").glob("tensor-*.npy")]
    assert len(names) >= 8
    for name in names:
        assert_array_equal(np.load(tmp_path / "cpu" / name), np.load(tmp_path / "reference" / name), strict=True)
