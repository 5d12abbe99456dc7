"""Data after the FlatBuffer, size prefixes, and files that are not what they should be."""

import io
import struct
import subprocess

import numpy as np
import pytest
import small_models

ROW_BYTES, FIRST_OFFSET = 1024, 65537
LAST_ROW = np.arange(ROW_BYTES).astype(np.int8)


def sparse_model(flatc, rows, count):
    """Looks up rows in `count` tables, each of which starts one row after the last, and applies a mask that lies after
    them. All is zero but the last row of the last table."""
    size, end = rows * ROW_BYTES, FIRST_OFFSET + (rows + count - 1) * ROW_BYTES
    tensors, operators = [{"name": "index", "shape": [1, 1], "type": "INT32"}], []

    def add(op, inputs, name, height, **data):
        tensors.append({"name": name, "shape": [1, height, ROW_BYTES], "type": "INT8", **data})
        operators.append({"op": op, "inputs": inputs, "outputs": [name]})
        return name

    mask, outputs = add("CONST", [], "mask", 1, offset=end, size=ROW_BYTES), []
    for i in range(count):
        table = add("CONST", [], f"table{i}", rows, offset=FIRST_OFFSET + i * ROW_BYTES, size=size)
        outputs.append(add("BITWISE_XOR", [add("GATHER", [table, "index"], f"row{i}", 1), mask], f"y{i}", 1))
    block = {"name": "main", "tensors": tensors, "operators": operators, "inputs": ["index"], "outputs": outputs}
    version = {"_major": 1, "_minor": 0, "_patch": 0, "_draft": False}
    path = flatc({"version": version, "regions": [{"name": "main", "blocks": [block]}]})
    with path.open("r+b") as file:
        file.seek(end - ROW_BYTES)
        file.write(LAST_ROW.tobytes() + bytes([1]) * ROW_BYTES)
    return path


@pytest.fixture
def large(flatc):
    """Of 3 GiB."""
    path = sparse_model(flatc, 3 << 20, 1)
    yield path
    path.unlink()


def test_data_past_2_gb(large, run, inspect):
    assert inspect(large)["weights"]["bytes"] == (3 << 30) + ROW_BYTES
    np.testing.assert_array_equal(run(large, [np.int32([[(3 << 20) - 1]])]), [[[LAST_ROW ^ 1]]])


@pytest.mark.slow
@pytest.mark.parametrize("command", [["inspect"], ["inspect", "--json"], ["verify"], ["bench", "--runs=1"]])
def test_a_large_file_is_mapped_not_copied(command, large, tosart, installed):
    peak_kb = installed("time")("-f%M", tosart.path, *command, large).stderr
    assert int(peak_kb) < 100_000


@pytest.mark.slow
def test_saving_past_2_gb(tosart, run, flatc, write, tmp_path):
    """Through a pipe, so that the copy can be sparse too."""
    rows, new, zeros = 1 << 16, tmp_path / "new.tosa", bytes(1 << 16)
    command = [tosart.path, "upgrade", sparse_model(flatc, rows, 34), "-o", "/dev/stdout"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process, new.open("wb") as file:
        while piece := process.stdout.read(len(zeros)):
            file.seek(len(piece), io.SEEK_CUR) if piece == zeros else file.write(piece)
    assert process.returncode == 0
    np.testing.assert_array_equal(run(new, [np.int32([[rows - 1]])])[-1], [[LAST_ROW ^ 1]])
    with new.open("rb") as file:
        tensors = flatc(write(file.read(FIRST_OFFSET)))["regions"][0]["blocks"][0]["tensors"]
        (last,) = (tensor for tensor in tensors if tensor["name"] == "table33")
        file.seek(last["offset"] + last["size"] - ROW_BYTES)
        assert last["offset"] > 1 << 31 and file.read(ROW_BYTES) == LAST_ROW.tobytes()
    new.unlink()


def test_data_past_the_end(large, tosart):
    with large.open("r+b") as file:
        file.truncate(1 << 31)
    assert "tensor 'mask': has 1024 bytes of data at byte 3221291009, but" in tosart("inspect", large, code=2).stderr


def test_a_size_prefix(write, run, tosart):
    data = small_models.add_constant(7)
    framed = struct.pack("<I", len(data)) + data
    assert run(write(framed + b"the next message"), [np.int32([1, 2, 3])])[0].tolist() == [8, 9, 10]
    assert f"its size prefix says {len(data)} bytes" in tosart("inspect", write(framed[:-1]), code=2).stderr


def test_a_model_may_come_through_a_pipe(tosart):
    assert b"ABS" in tosart("inspect", "/dev/stdin", input=small_models.chain(), encoding=None).stdout


def test_a_file_that_is_cut_short(write, tosart):
    data = small_models.chain()
    for size in range(8, len(data) - 8, 37):
        assert "is damaged or cut short" in tosart("inspect", write(data[:size]), code=2).stderr


@pytest.mark.parametrize(
    "data, what",
    [
        (b"", "empty"),
        (b"\x08\x07\x12\x07pytorch", "an ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer"),
        (b"// exported\nmodule {\n}\n", "MLIR text"),
        (b'\xef\xbb\xbf\r\n{"version": {}}', "JSON"),
        (b"<!DOCTYPE html>", "an HTML or XML page"),
        (bytes(100), 'neither the identifier "TOSA"'),
    ],
)
def test_other_formats_are_named(data, what, write, tosart):
    message = tosart("inspect", write(data), code=2).stderr
    assert "model.tosa: not a TOSA file" in message and what in message
