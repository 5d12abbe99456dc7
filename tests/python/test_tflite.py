"""Models from .tflite files, and the stand-ins for the two interpreters, side by side with the originals."""

import pickle

import numpy as np
import pytest
import tosart
from ai_edge_litert import interpreter as litert
from tflite_micro import runtime as micro
from tflite_writer import Subgraph, Tensor, table

PIXELS = np.uint8([[0, 7, 130, 255]])


def signature(key, subgraph, graph, inputs, outputs):
    def ends(named):
        return [table("TensorMap", name=name, tensorIndex=graph.index(tensor)) for name, tensor in named.items()]

    return table("SignatureDef", signatureKey=key, subgraphIndex=subgraph, inputs=ends(inputs), outputs=ends(outputs))


def quantized():
    """uint8 ends round an int8 sum."""
    graph = Subgraph()
    x = graph.input(PIXELS, 0.5, 128, name="pixels")
    signed = graph.op("QUANTIZE", [x], Tensor("int8", [1, 4], 0.5, 0, name="signed"))
    offsets = graph.const(np.int8([[1, 2, 3, -4]]), 0.25)
    total = graph.op("ADD", [signed, offsets], Tensor("int8", [1, 4], 0.75, -3, name="total"), "AddOptions")
    return graph.finish(graph.op("QUANTIZE", [total], Tensor("uint8", [1, 4], 0.75, 125, name="scores")))


def two_signatures():
    """Each has any number of rows."""
    graphs, signatures = [Subgraph("first"), Subgraph("second")], []
    for number, (graph, op) in enumerate(zip(graphs, ("SUB", "MUL"), strict=True)):
        a, b = (graph.input(np.zeros((1, 2), np.float32), fields={"shapeSignature": [-1, 2]}) for _ in "ab")
        y = graph.op(op, [a, b], Tensor("float32", [1, 2], fields={"shapeSignature": [-1, 2]}), f"{op.title()}Options")
        graph.output(y)
        signatures.append(signature(op.lower(), number, graph, {"right": b, "left": a}, {"result": y}))
    return graphs[0].finish(subgraphs=graphs[1:], signatureDefs=signatures)


def assert_same(ours, theirs):
    if isinstance(theirs, dict | list | tuple):
        assert type(ours) is type(theirs) and len(ours) == len(theirs)
        for key in theirs if isinstance(theirs, dict) else range(len(theirs)):
            assert_same(ours[key], theirs[key])
    elif isinstance(theirs, np.ndarray | np.generic):
        assert type(ours) is type(theirs)
        np.testing.assert_array_equal(ours, theirs, strict=True)
    else:
        assert ours == theirs


def both_micro(program, data, config="kAllocationRecording"):
    def outcome(runtime):
        options = {"arena_size": 1 << 22, "intrepreter_config": runtime.InterpreterConfig[config]}
        return list(program(runtime.Interpreter.from_bytes(data, **options)))

    assert_same(outcome(tosart.tflite_micro.runtime), outcome(micro))


def both_litert(program, data, **options):
    def outcome(module):
        resolver = module.OpResolverType.BUILTIN_REF
        return list(program(module.Interpreter(model_content=data, experimental_op_resolver_type=resolver, **options)))

    assert_same(outcome(tosart.litert), outcome(litert))


def raised(call, *arguments, **named):
    with pytest.raises(Exception) as caught:
        call(*arguments, **named)
    return next(kind for kind in (ValueError, IndexError, RuntimeError) if isinstance(caught.value, kind))


def micro_output(data, x):
    interpreter = micro.Interpreter.from_bytes(data, arena_size=1 << 20)
    interpreter.set_input(x, 0)
    interpreter.invoke()
    return interpreter.get_output(0)


def test_a_model_keeps_what_the_file_knows():
    model, expected = tosart.load(quantized()), micro_output(quantized(), PIXELS)
    assert model.format == "tflite"
    assert [(t.name, t.type, t.scale, t.zero_point) for t in model.tensors.values()] == [
        ("pixels", "uint8", 0.5, 128),
        ("signed", "int8", 0.5, 0),
        ("total", "int8", 0.75, -3),
        ("scores", "uint8", 0.75, 125),
    ]
    assert [model.inputs[0], model.outputs[0]] == [model.tensors["pixels"], model.tensors["scores"]]
    reals, real_scores = (PIXELS - np.float32(128)) * 0.5, (expected - np.float32(125)) * 0.75
    for x in (PIXELS, reals, reals.astype(np.float64) + 0.1):
        assert_same(model.run(x), [expected])
        assert_same(model.run(x, real=True), [real_scores])
    assert_same(model.run(PIXELS, real=True, out=np.empty_like(real_scores)), [real_scores])
    assert_same(list(model.map([reals], real=True)), [[real_scores]])
    assert_same(model.trace("signed", PIXELS, real=True), {"signed": reals})
    assert_same(pickle.loads(pickle.dumps(model)).run(PIXELS), [expected])
    assert tosart.load(model.to_bytes()).run(PIXELS)[0].tobytes() == expected.tobytes()
    with pytest.raises(tosart.InvalidArgumentError, match="zero point 128"):
        model.run(PIXELS.view(np.int8))


def test_signatures():
    left, right = np.float32([[1, 2], [3, 4]]), np.float32([[5, 6], [7, 8]])
    assert tosart.load(two_signatures()).signatures == ["sub", "mul"]
    model = pickle.loads(pickle.dumps(tosart.load(two_signatures(), signature="mul")))
    model.prepare()
    assert_same(model.run(left=left, right=right), [left * right])
    with pytest.raises(tosart.InvalidArgumentError, match="sub"):
        tosart.load(two_signatures(), signature="div")


def test_a_custom_operator_states_its_shapes():
    graph = Subgraph()
    size = graph.op("ABS", [graph.input(np.float32([1, -2]))], Tensor("float32", [2], name="size"))
    data = graph.finish(graph.op("Repeat", [size], Tensor("float32", []), operator={"customOptions": [3]}))
    repeat = tosart.CustomOperator(
        lambda inputs, options: np.tile(inputs[0], options[0]),
        shapes=lambda inputs, options: [[inputs[0].shape[0] * options[0]]],
    )
    assert tosart.load(data, custom_ops={("TFL", "Repeat"): repeat}).run([1, -2])[0].tolist() == [1, 2] * 3
    assert tosart.load(data).trace("size", [1, -2])["size"].tolist() == [1, 2]
    assert tosart.load(data).stats([([1, -2],)], "size")["size"].max == 2


def test_the_originals_paths_can_be_imported():
    from tosart.litert.interpreter import Interpreter
    from tosart.tflite_micro.runtime import InterpreterConfig

    assert (Interpreter, InterpreterConfig) == (tosart.litert.Interpreter, tosart.tflite_micro.InterpreterConfig)


def test_micro_details_tensors_and_errors():
    def program(interpreter):
        yield interpreter.get_input_details(0), interpreter.get_output_details(0)
        interpreter.set_input(np.asfortranarray(PIXELS), 0)
        yield interpreter.invoke(), interpreter.get_output(0), interpreter.reset()
        yield [interpreter.GetTensor(index, 0) for index in range(5)]
        for x, index in (
            (PIXELS.view(np.int8), 0),
            (PIXELS[0], 0),
            (PIXELS.T, 0),
            (None, 0),
            (PIXELS, -1),
            (PIXELS, 1),
        ):
            yield raised(interpreter.set_input, x, index)
        yield raised(interpreter.get_output, 1), raised(interpreter.get_input_details, 1)
        yield raised(type(interpreter).from_file, "missing.tflite")

    both_micro(program, quantized(), "kPreserveAllTensors")
    both_micro(lambda interpreter: [raised(interpreter.GetTensor, 0, 0)], quantized())


@pytest.mark.parametrize("name", ["mww-vad-v2", "tflm-keyword-svdf", "tflm-mnist-lstm-int8"])
def test_micro_carries_state_until_it_is_reset(shared, name):
    def program(interpreter):
        details, random = interpreter.get_input_details(0), np.random.default_rng(0)
        for frame in range(60):
            interpreter.set_input(random.integers(-128, 128, details["shape"]).astype(details["dtype"]), 0)
            interpreter.invoke()
            yield interpreter.get_output(0)
            if frame == 40:
                interpreter.reset()

    both_micro(program, (shared / f"data/tflite/{name}.tflite").read_bytes())


def test_litert_details_tensors_and_errors():
    def program(interpreter):
        yield interpreter.get_input_details(), interpreter.get_output_details(), interpreter.get_tensor_details()
        source, result = interpreter.get_input_details()[0]["index"], interpreter.get_output_details()[0]["index"]
        yield raised(interpreter.set_tensor, source, PIXELS), raised(interpreter.get_tensor, result)
        yield raised(interpreter.invoke), raised(interpreter.get_signature_runner), interpreter.get_signature_list()
        interpreter.allocate_tensors()
        x = PIXELS.copy()
        interpreter.set_tensor(source, x)
        x[...] = 0
        interpreter.invoke()
        yield [interpreter.get_tensor(index) for index in range(5)]
        interpreter.tensor(source)().fill(9)
        interpreter.invoke()
        yield interpreter.tensor(result)().copy()
        for index, value in ((source, PIXELS.view(np.int8)), (source, PIXELS[0]), (source, PIXELS.tolist()), (99, x)):
            yield raised(interpreter.set_tensor, index, value)
        yield raised(interpreter.get_tensor, 99), raised(interpreter.resize_tensor_input, source, [3, 4], strict=True)
        interpreter.resize_tensor_input(source, [3, 4])
        yield raised(interpreter.invoke)
        interpreter.allocate_tensors()
        interpreter.set_tensor(source, np.arange(0, 240, 20, dtype=np.uint8).reshape(3, 4))
        interpreter.invoke()
        yield interpreter.get_tensor(result), interpreter.get_input_details(), interpreter.get_output_details()
        for source in ({}, {"model_path": "missing.tflite"}, {"model_content": b"not a model" * 9}):
            yield raised(type(interpreter), **source)

    both_litert(program, quantized(), experimental_preserve_all_tensors=True)


def test_litert_signatures():
    def program(interpreter):
        yield interpreter.get_signature_list(), interpreter.get_tensor_details(1)
        yield raised(interpreter.get_signature_runner), raised(interpreter.get_signature_runner, "div")
        for key, rows in (("sub", 1), ("mul", 3), ("sub", 2)):
            runner, left = interpreter.get_signature_runner(key), np.arange(2.0 * rows, dtype=np.float32).reshape(-1, 2)
            yield runner(right=left + 5, left=left), runner.get_input_details(), runner.get_output_details()
            yield raised(runner, left=left), raised(runner, left=left, other=left)

    both_litert(program, two_signatures())


@pytest.mark.parametrize("name", ["mww-vad-v2", "tflm-keyword-svdf"])
def test_litert_resets_variable_tensors_but_not_resources(shared, name):
    def program(interpreter):
        interpreter.allocate_tensors()
        (source,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
        yield source, result
        random = np.random.default_rng(0)
        for frame in range(60):
            interpreter.set_tensor(source["index"], random.integers(-128, 128, source["shape"]).astype(source["dtype"]))
            interpreter.invoke()
            yield interpreter.get_tensor(result["index"])
            if frame == 40:
                interpreter.reset_all_variables()

    both_litert(program, (shared / f"data/tflite/{name}.tflite").read_bytes())


@pytest.mark.parametrize(
    "call, name",
    [
        (lambda data: tosart.litert.Interpreter(None, data, [object()]), "experimental_delegates"),
        (lambda data: tosart.litert.load_delegate("libedgetpu.so.1"), "load_delegate"),
        (
            lambda data: tosart.litert.InterpreterWithCustomOps(["Register"], model_content=data),
            "custom_op_registerers",
        ),
        (lambda data: tosart.litert.Interpreter(model_content=data).set_tensor(1, PIXELS), "set_tensor"),
        (lambda data: tosart.tflite_micro.Interpreter.from_bytes(data, ["Register"]), "custom_op_registerers"),
        (lambda data: tosart.tflite_micro.Interpreter.from_bytes(data).print_allocations(), "print_allocations"),
    ],
)
def test_what_is_not_honoured_is_refused_by_name(call, name):
    with pytest.raises(NotImplementedError, match=name):
        call(quantized())
