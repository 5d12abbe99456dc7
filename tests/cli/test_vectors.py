"""Streams, and golden vectors for a test bench or a firmware test."""

import subprocess

import numpy as np
import pytest
import small_models
from numpy.testing import assert_array_equal
from tosa_writer import Graph

EDGES = {
    "bool": np.array([True, False]),
    "int4": np.int8([-8, 7, -1]),
    "int8": np.int8([-128, 127, -1]),
    "int32": np.int32([-(2**31), 2**31 - 1]),
    "int48": np.int64([-(2**47), 2**47 - 1, -1]),
    "int64": np.int64([-(2**63), 2**63 - 1]),
    "fp16": np.float16([1.5, -65504]),
    "fp32": np.float32([0.1, -0.0, -1.17549435e-38, 1e-45, -np.inf, np.nan]),
}
BITS = {"bool": 1, "int4": 4, "int48": 48}


def test_a_stream_carries_variables(tosart, outputs, save):
    frames = np.arange(20, dtype=np.float32).reshape(5, 2, 2)
    model, expected = save("m.tosa", small_models.accumulator()), np.cumsum(frames.sum(1), 0) + [10, 20]
    assert_array_equal(outputs(model, save("x.npy", frames), "--stream", "--check", "--threads", 3)[0][:, 0], expected)
    raw = save("x.bin", frames.tobytes())
    assert_array_equal(outputs(model, raw, "--stream", "--shape", "2,2")[0][:, 0], expected)
    assert "choose one" in tosart("run", model, raw, "--stream", "--batch", code=2).stderr


@pytest.fixture
def vectors(tosart, save, tmp_path):
    """Runs forty samples of a type's edge values, side by side, and gives them."""

    def run(dtype, form, name="y"):
        values = np.stack([np.roll(EDGES[dtype], shift) for shift in range(40)])
        graph, shape = Graph("1.1"), values.shape[1:]
        y = graph.op("IDENTITY", [graph.input("x", dtype, shape)], dtype, shape, name=name)
        arguments = [graph.save(tmp_path / "m.tosa", [y]), save("x.npy", values), "--batch", "--threads", 3]
        tosart("run", *arguments, "--format", form, "--inputs", "-o", tmp_path / form)
        return values

    return run


@pytest.mark.parametrize("dtype", EDGES)
def test_raw_and_hex(vectors, tosart, tmp_path, dtype):
    values = vectors(dtype, "raw")
    assert [path.read_bytes() for path in (tmp_path / "raw").iterdir()] == [values.tobytes()] * 2
    tosart("compare", tmp_path / "x.npy", tmp_path / "raw" / "output-0.bin")
    vectors(dtype, "hex")
    bits = BITS.get(dtype, 8 * values.itemsize)
    words = values.view(f"u{values.itemsize}").ravel().tolist()
    expected = "".join(f"{word % 2**bits:0{-(-bits // 4)}x}\n" for word in words)
    assert (tmp_path / "hex" / "output-0.hex").read_text() == expected


@pytest.mark.parametrize("dtype", ["int8", "int64", "fp16", "fp32"])
def test_a_c_header_compiles_to_the_same_bytes(vectors, installed, tmp_path, dtype):
    name = 'y*/ "é1\\\n#error ??/ %s'
    values = vectors(dtype, "c", name)
    source = """
        #include "input-0.h"
        #include "output-0.h"
        #include <stdio.h>
        int main(void) {
            printf("%s %d %d ", OUTPUT_0_NAME, OUTPUT_0_SAMPLES, INPUT_0_COUNT);
            return !fwrite(output_0, sizeof output_0, 1, stdout);
        }"""
    flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-I", tmp_path / "c"]
    installed("cc")(*flags, "-xc", "-", "-o", tmp_path / "firmware", input=source)
    printed = subprocess.run([tmp_path / "firmware"], capture_output=True, check=True).stdout
    assert printed == f"{name} 40 {values.shape[1]} ".encode() + values.tobytes()


def test_a_format_needs_a_folder(tosart, digits):
    assert "give -o DIR" in tosart("run", digits / "model.tosa", digits / "image.npy", "--format=c", code=2).stderr
