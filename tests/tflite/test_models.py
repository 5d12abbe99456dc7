"""Real models against their oracles. TOSART_TFLITE_MODELS names a folder to test in place of the usual ones."""

import copy
import os
from pathlib import Path

import numpy as np
import pytest
import tflite_oracles
import tosart
from tflite_writer import pack, schema

SAMPLES = Path(__file__).resolve().parents[3] / "shared" / "data" / "tflite"
FOLDER = os.environ.get("TOSART_TFLITE_MODELS")
MODELS = sorted(Path(FOLDER or SAMPLES).rglob("*.tflite"))
STATEFUL_FRAMES = 400
FLOAT_TOLERANCE = 1e-3  # of an output's largest magnitude
# Floats that differ in their last bit are quantized midway here, so now and then an integer moves by one step.
REQUANTIZED_TOLERANCES = {"lyra-encoder": 0.03}
UNRUNNABLE = {"coral-posenet-decoder", "tflm-person-detect-vela"}


def random_input(rng, info):
    """Plain integers are indices or counts, so they are small."""
    dtype, shape = np.dtype(info.dtype), [1 if size < 0 else size for size in info.shape]
    if dtype.kind == "f":
        return rng.uniform(-1, 1, shape).astype(dtype)
    if dtype.kind == "b" or dtype.itemsize > 2:
        return rng.integers(0, 2, shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def assert_agree(results, truths, tolerance, what):
    for index, (result, truth) in enumerate(zip(results, truths, strict=True)):
        message = f"output {index} of {what}"
        assert (result.dtype, result.shape) == (truth.dtype, truth.shape), message
        if truth.dtype.kind == "f":
            largest = np.abs(truth[np.isfinite(truth)]).max(initial=0)
            np.testing.assert_allclose(result, truth, 0, tolerance * largest, err_msg=message)
        else:
            np.testing.assert_array_equal(result, truth, err_msg=message)


def assert_same_bytes(results, truths):
    assert [result.tobytes() for result in results] == [truth.tobytes() for truth in truths]


def test_the_samples_are_there(shared):
    listed = [line.split("\t")[0] for line in (SAMPLES / "index.tsv").read_text().splitlines()[1:]]
    assert listed
    assert all((shared / "data" / "tflite" / name).exists() for name in listed)


@pytest.mark.slow
@pytest.mark.parametrize("path", [path for path in MODELS if path.stem not in UNRUNNABLE], ids=lambda path: path.stem)
def test_a_model_equals_its_oracle_on_tuned_kernels(path):
    model, rng = tosart.load(path, threads=1), np.random.default_rng(0)
    frames = [[random_input(rng, info) for info in model.inputs]]
    steps = model.profile(*frames[0])
    if model.variables:
        frames += [[random_input(rng, info) for info in model.inputs] for _ in range(STATEFUL_FRAMES - 1)]
    oracle, wanted = tflite_oracles.expected(path.read_bytes(), frames)
    tolerance = REQUANTIZED_TOLERANCES.get(path.stem, FLOAT_TOLERANCE)
    for index, (arrays, truths) in enumerate(zip(frames, wanted, strict=True)):
        assert_agree(model.run(*arrays), truths, tolerance, f"frame {index}, against {oracle}")
    assert [step.operators for step in steps if step.kernel == "reference"] == []


@pytest.mark.slow
@pytest.mark.parametrize("name", REQUANTIZED_TOLERANCES)
def test_with_the_oracles_floats_every_integer_is_exact(shared, name):
    described = schema.ModelT.InitFromPackedBuf((shared / "data" / "tflite" / f"{name}.tflite").read_bytes())
    described.signatureDefs = None
    graph, rng = described.subgraphs[0], np.random.default_rng(0)
    makers = [op for op in graph.operators if any(graph.tensors[i].type == schema.TensorType.INT8 for i in op.outputs)]
    quantizers = [op for op in makers if graph.tensors[op.inputs[0]].type == schema.TensorType.FLOAT32]
    integers = [int(index) for op in makers for index in op.outputs]
    floats = [int(op.inputs[0]) for op in quantizers]
    assert floats
    inputs = tosart.load(pack(described)).inputs
    frames = [[random_input(rng, info) for info in inputs] for _ in range(STATEFUL_FRAMES)]
    graph.outputs = floats + integers
    oracle, wanted = tflite_oracles.expected(pack(described), frames)

    graph.outputs = integers
    for op in quantizers:
        graph.tensors.append(copy.copy(graph.tensors[op.inputs[0]]))
        op.inputs = [len(graph.tensors) - 1]
        graph.inputs = [*graph.inputs, *op.inputs]
    model = tosart.load(pack(described), threads=1)
    for index, (arrays, truths) in enumerate(zip(frames, wanted, strict=True)):
        results = model.run(*arrays, *truths[: len(floats)])
        assert_agree(results, truths[len(floats) :], 0, f"frame {index}, against {oracle}")


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["coral-mobilenet-v1-025-uint8", "mww-vad-v2", "tflm-keyword-svdf", "tflm-mnist-lstm-int8"]
)
def test_a_converted_model_is_standard_tosa_with_the_same_integers(shared, arm, tmp_path, name):
    model, rng = tosart.load(shared / "data" / "tflite" / f"{name}.tflite"), np.random.default_rng(0)
    model.save(tmp_path / "model.tosa")
    arm("tosa-translate", "--deserialize", tmp_path / "model.tosa", "-o", tmp_path / "model.mlir")
    # tosa-opt allows CONCAT of int16 only from 1.1 on, though 1.0 has it in EXT-INT16.
    target = "specification_version=1.1.draft level=8k profiles=pro_int,pro_fp"
    target += " extensions=int16,variable,controlflow,doubleround"
    arm(
        "tosa-opt",
        tmp_path / "model.mlir",
        f"--tosa-attach-target={target}",
        "--tosa-validate=strict-op-spec-alignment",
    )
    converted = tosart.load(tmp_path / "model.tosa")
    assert converted.version == "1.0.0"
    for frame in range(20):
        arrays = [random_input(rng, info) for info in model.inputs]
        wanted = model.run(*arrays)
        as_declared = [array.view(info.dtype) for array, info in zip(arrays, converted.inputs, strict=True)]
        assert_same_bytes(converted.run(*as_declared), wanted)
        if frame == 0:
            assert_same_bytes(*tflite_oracles.run("arm", converted.to_bytes(), [arrays]), wanted)


@pytest.mark.slow
def test_every_tensor_before_an_unregistered_operator_is_traced(shared):
    path = shared / "data/tflite/coral-posenet-decoder.tflite"
    described = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    (subgraph,) = described.subgraphs
    del subgraph.operators[-1]
    described.operatorCodes = [
        code if not code.customCode else described.operatorCodes[0] for code in described.operatorCodes
    ]
    subgraph.outputs = [int(index) for operator in subgraph.operators for index in operator.outputs]
    names = [subgraph.tensors[index].name.decode() for index in subgraph.outputs]
    model = tosart.load(path)
    picture = random_input(np.random.default_rng(0), model.inputs[0])
    traced = model.trace(names, picture)
    (truths,) = tflite_oracles.run("litert", pack(described), [[picture]])
    assert_agree([traced[name] for name in names], truths, 1e-6, "the trace")
    with pytest.raises(tosart.UnsupportedError, match="'PosenetDecoderOp' of domain 'TFL': it is not registered"):
        model.run(picture)
