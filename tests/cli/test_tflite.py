"""What the commands show and take of a .tflite file: scales, uint8, real values and signatures."""

import json

import numpy as np
import pytest
import tflite_oracles
import tflite_writer
from numpy.testing import assert_array_equal
from tflite_writer import Subgraph, Tensor, table

SCALE, ZERO_POINT = 0.1, 3


def doubling(dtype, count=8):
    """y = (x + x) + x."""
    graph = Subgraph()
    x = graph.input(np.zeros((1, count), dtype), SCALE, ZERO_POINT, name="x")
    twice = graph.op("ADD", [x, x], Tensor(dtype, [1, count], 0.25, 1, name="twice"), "AddOptions")
    return graph.finish(graph.op("ADD", [twice, x], Tensor(dtype, [1, count], 0.5, 7, name="y"), "AddOptions"))


def oracle(data, array):
    return tflite_oracles.expected(data, [[array]])[1][0][0]


def between(operator, given, result):
    """A model of one QUANTIZE or DEQUANTIZE."""
    graph = Subgraph()
    return graph.finish(graph.op(operator, [graph.input(*given)], result))


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_real_values_are_those_of_quantize_and_dequantize(tosart, outputs, save, tmp_path, dtype):
    ties = (np.arange(-300, 300) + 0.5) * np.float32(SCALE)
    real = np.float32([[*ties, *np.random.default_rng(1).normal(0, 9, 200)]])
    quantized = oracle(between("QUANTIZE", [real], Tensor(dtype, real.shape, SCALE, ZERO_POINT)), real)
    data = doubling(dtype, real.size)
    model, y = save("m.tflite", data), oracle(data, quantized)
    for array in (real, np.float64(real), quantized):
        assert_array_equal(outputs(model, save("x.npy", array))[0], y, strict=True)
    tosart("run", model, save("x.npy", real), "--format=raw", "--inputs", "-o", tmp_path)
    assert (tmp_path / "input-0.bin").read_bytes() == quantized.tobytes()
    dequantized = oracle(between("DEQUANTIZE", [y, 0.5, 7], Tensor("float32", y.shape)), y)
    assert_array_equal(outputs(model, save("x.npy", real), "--real")[0], dequantized, strict=True)
    assert "element 0, which is nan" in tosart("run", model, save("x.npy", real * np.nan), code=2).stderr
    other = np.ones(real.shape, "uint8" if dtype == "int8" else "int8")
    assert "zero point 3" in tosart("run", model, save("x.npy", other), code=2).stderr


def test_types_and_scales_are_shown(tosart, save, tmp_path):
    model, x = save("m.tflite", doubling("uint8")), save("x.npy", np.zeros((1, 8), np.uint8))
    assert "output y uint8 [1, 8] scale 0.5, zero point 7" in " ".join(tosart("inspect", model).stdout.split())
    report = json.loads(tosart("inspect", model, "--json").stdout)
    assert report["format"] == "tflite"
    assert report["outputs"][0].items() >= {"type": "uint8", "scale": 0.5, "zero_point": 7}.items()
    tosart("run", model, x, "--tensors", "*", "-o", tmp_path)
    listed = json.loads((tmp_path / "tensors.json").read_text())
    assert [(t["name"], t["type"], t["zero_point"]) for t in listed] == [
        ("x", "uint8", ZERO_POINT),
        ("twice", "uint8", 1),
        ("y", "uint8", 7),
    ]
    for command in (["verify", model], ["bench", model, "--runs=1"], ["stats", model, x], ["inspect", model, "--dot"]):
        assert tosart(*command).stdout


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_a_converted_model_equals_its_source(tosart, outputs, save, tmp_path, dtype):
    data, converted = doubling(dtype), tmp_path / "m.tosa"
    model, x = save("m.tflite", data), np.arange(0, 256, 32).astype(dtype).reshape(1, 8)
    tosart("convert", model, "-o", converted)
    assert_array_equal(outputs(converted, save("x.npy", x), "--unsigned")[0], oracle(data, x), strict=True)
    real = save("real.npy", np.linspace(-9, 9, 8, dtype=np.float32).reshape(1, 8))
    for pair in ([model, converted], [converted, model]):
        assert "y: all 8 values are equal" in tosart("compare", *pair, real).stdout


def test_a_signature_is_chosen_by_name(tosart, outputs, save):
    graphs, signatures = [Subgraph("first"), Subgraph("second")], []
    for index, (graph, operator) in enumerate(zip(graphs, ["ABS", "NEG"], strict=True)):
        graph.output(graph.op(operator, [graph.input(np.float32([0, 0]))], Tensor("float32", [2])))
        ends = [[table("TensorMap", name=name, tensorIndex=place)] for place, name in enumerate(["in", "out"])]
        signatures.append(
            table("SignatureDef", inputs=ends[0], outputs=ends[1], signatureKey=operator.lower(), subgraphIndex=index)
        )
    model = save("m.tflite", tflite_writer.pack(tflite_writer.model(graphs, signatureDefs=signatures)))
    x = save("x.npy", np.float32([-1, 2]))
    assert "signature neg: in -> out" in tosart("inspect", model).stdout
    assert_array_equal(outputs(model, f"in={x}", "--signature", "neg")[0], [1, -2])
    assert_array_equal(outputs(model, x, "--signature", "abs")[0], [1, 2])
    assert "neg" in tosart("run", model, x, "--signature", "other", code=2).stderr


def test_the_tensors_before_an_unknown_operator(tosart, save, tmp_path):
    graph = Subgraph()
    size = graph.op("ABS", [graph.input(np.float32([0, 0]))], Tensor("float32", [2], name="size"))
    model = save("m.tflite", graph.finish(graph.op("Secret", [size], Tensor("float32", [2], name="y"))))
    arguments = ["run", model, save("x.npy", np.float32([-1, 2])), "-o", tmp_path / "out"]
    for options in ([], ["--tensors", "y"]):
        tosart(*arguments, *options, code=2)
    assert "Secret" in tosart(*arguments, "--tensors", "*").stderr
    assert_array_equal(np.load(tmp_path / "out" / "tensor-size.npy"), [1, 2])
    assert not (tmp_path / "out" / "output-0.npy").exists()
