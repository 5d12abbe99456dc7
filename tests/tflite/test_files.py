"""What a .tflite file holds besides its operators, and what is said of one that cannot run."""

import subprocess

import numpy as np
import pytest
import tflite_oracles
import tosart
from tflite_cases import Case, agrees, choice, values
from tflite_writer import Subgraph, Tensor, model, pack, schema, table


def ints(values):
    return np.array(values, np.int32)


def add(graph, a, b, **more):
    return graph.op("ADD", [a, b], Tensor("float32", a.shape, **more), "AddOptions")


def adder(weights=(1, 2, 3)):
    graph = Subgraph()
    x = graph.input(np.zeros(len(weights), np.float32), name="x")
    return graph.output(add(graph, x, np.float32(weights), name="y"))


def refusal(data, kind):
    with pytest.raises(kind) as caught:
        tosart.load(data).prepare()
    return str(caught.value)


def test_every_unknown_operator_is_named_once():
    graph = adder()
    for name in ["SKIP_GRAM", "UNIQUE", "SKIP_GRAM"]:
        graph.op(name, graph.inputs, Tensor("float32", [3]))
    described = model([graph])
    described.operatorCodes[0].builtinCode = 999
    message = refusal(pack(described), tosart.UnsupportedError)
    assert message.endswith("needs operators that are not supported: builtin number 999, SKIP_GRAM, UNIQUE")


def test_every_unregistered_operator_is_named():
    graph = adder()
    for name in ["First", "Second", "Third", "Second"]:
        graph.output(graph.op(name, graph.inputs, Tensor("float32", [3])))
    message = refusal(graph.finish(), tosart.UnsupportedError)
    assert "'First' of domain 'TFL': it is not registered" in message
    assert message.endswith("and also 'Second', 'Third'")
    graph.op("UNIQUE", graph.inputs, Tensor("float32", [3]))
    assert refusal(graph.finish(), tosart.UnsupportedError).endswith("registered: First, Second, Third")


def test_a_registration_replaces_a_built_in_operator_and_sees_uint8():
    graph = Subgraph()
    x = graph.input(np.uint8([0, 100, 254]), 1.0, 7)
    data = graph.finish(graph.op("CIRCULAR_BUFFER", [x], Tensor("uint8", [3], 1.0, 7)))
    loaded = tosart.load(data, custom_ops={("TFL", "CIRCULAR_BUFFER"): lambda inputs, _: [inputs[0] // 2]})
    assert loaded.run(*graph.arrays)[0].tolist() == [0, 50, 127]


def test_a_subgraph_that_nothing_runs_may_hold_anything():
    unused = Subgraph("unused")
    unused.op("SKIP_GRAM", [], Tensor("string", []))
    assert tosart.load(adder().finish(subgraphs=[unused])).run(np.float32([1, 1, 1]))[0].tolist() == [2, 3, 4]


def test_a_file_from_vela_says_so(shared):
    assert "compiled by Vela" in refusal(shared / "data/tflite/tflm-person-detect-vela.tflite", tosart.UnsupportedError)


def test_a_file_that_is_cut_short_is_called_damaged():
    data = adder().finish()
    for length in range(8, len(data) - 4, 7):
        assert "damaged" in refusal(data[:length], tosart.InvalidFileError), length


@pytest.mark.parametrize(
    ("part", "field", "value", "cause"),
    [
        ("operator", "opcodeIndex", 5, "names operator code 5 and has 1"),
        ("operator", "inputs", [0, 9], "names tensor 9 of a subgraph that has 3"),
        ("operator", "inputs", [0], "ADD 'y': it cannot have 1 inputs"),
        ("operator", "inputs", [0, -1], "ADD 'y': it lacks input 1"),
        ("operator", "inputs", [0, 2], "tensor 'y' is used before it has a value"),
        ("operator", "outputs", [0], "its output 'x' already has a value"),
        ("weights", "buffer", 70, "names buffer 70 of 4"),
        ("weights", "shape", [4], "its buffer of 12 bytes is too short"),
        ("weights", "shape", [2], "ADD 'y'"),
        ("weights", "type", schema.TensorType.STRING, "its type, string, is not supported"),
        ("weights", "externalBuffer", 1, "its values are kept in another file"),
    ],
)
def test_a_fault_is_named(part, field, value, cause):
    described = model([adder()])
    (subgraph,) = described.subgraphs
    setattr(subgraph.operators[0] if part == "operator" else subgraph.tensors[1], field, value)
    assert cause in refusal(pack(described), tosart.Error)


def test_a_subgraph_that_runs_itself_is_refused():
    graph = adder()
    graph.op("IF", [np.array([True]), *graph.inputs], [Tensor("float32", [3])], "IfOptions")
    assert "max_nesting" in refusal(graph.finish(), tosart.LimitError)


def test_weights_may_lie_past_2_gb_with_metadata_after_them(tmp_path):
    described, offset = model([adder()]), 2**31 + 4096
    described.buffers[2] = table("Buffer", offset=offset, size=12)
    with open(tmp_path / "large.tflite", "wb") as file:
        file.write(pack(described))
        file.seek(offset)
        file.write(np.float32([10, 20, 30]).tobytes() + b"PK\x05\x06" + bytes(18))
    assert tosart.load(tmp_path / "large.tflite").run(np.float32([1, 2, 3]))[0].tolist() == [11, 22, 33]
    assert "lie past its end" in refusal(pack(described), tosart.InvalidFileError)


def test_tensors_with_no_name_or_the_same_one_get_their_own():
    graph = adder()
    graph.output(add(graph, add(graph, *graph.inputs, *graph.outputs), *graph.inputs))
    described = model([graph])
    for tensor, name in zip(described.subgraphs[0].tensors, ["", "same", "same", "same_1", "same"], strict=True):
        tensor.name = name
    loaded = tosart.load(pack(described))
    assert [info.name for info in loaded.inputs + loaded.outputs] == ["tensor_0", "same", "same_4"]
    traced = loaded.trace(["same", "same_1", "same_4"], np.float32([1, 1, 1]))
    assert {name: value[0] for name, value in traced.items()} == {"same": 2, "same_1": 3, "same_4": 4}


def test_uint8_tensors_are_traced_as_uint8():
    graph, picture = Subgraph(), np.uint8([[0, 100, 200, 255]])
    x = graph.input(picture, 0.5, 130)
    flat = graph.op("RESHAPE", [x, ints([4])], Tensor("uint8", [4], 0.5, 130, name="flat"))
    loaded = tosart.load(graph.finish(graph.op("PAD", [flat, ints([[1, 0]])], Tensor("uint8", [5], 0.5, 130))))
    np.testing.assert_array_equal(loaded.trace("flat", picture)["flat"], picture[0], strict=True)
    np.testing.assert_array_equal(loaded.run(picture)[0], np.uint8([130, *picture[0]]), strict=True)


def flatten_all_but_the_batch():
    graph = Subgraph()
    x = graph.input(np.zeros([1, 2, 3], np.float32), name="x", fields={"shapeSignature": [-1, 2, 3]})
    sizes = graph.op("SHAPE", [x], Tensor("int32", [3]), "ShapeOptions", outType=schema.TensorType.INT32)
    operands = [sizes, ints([0]), ints([1]), ints([1])]
    batch = graph.op("STRIDED_SLICE", operands, Tensor("int32", []), "StridedSliceOptions", shrinkAxisMask=1)
    flat = graph.op("PACK", [batch, ints(6)], Tensor("int32", [2]), "PackOptions", valuesCount=2)
    return graph.finish(graph.op("RESHAPE", [x, flat], Tensor("float32", [1, 6], fields={"shapeSignature": [-1, 6]})))


def test_dynamic_dimensions_follow_the_input():
    loaded = tosart.load(flatten_all_but_the_batch())
    assert (loaded.inputs[0].shape, loaded.outputs[0].shape) == ((-1, 2, 3), (-1, 6))
    for batch in (4, 1, 3):
        x = np.arange(6 * batch, dtype=np.float32).reshape(batch, 2, 3)
        np.testing.assert_array_equal(loaded.run(x)[0], x.reshape(batch, 6), strict=True)
    assert tosart.load(loaded.to_bytes(shapes=[(5, 2, 3)])).outputs[0].shape == (5, 6)
    assert tosart.load(loaded.to_bytes()).outputs[0].shape == (1, 6)
    with pytest.raises(
        tosart.InvalidArgumentError, match=r"input 'x' is fp32\[\?,2,3\], so it cannot be fp32\[2,3,2\]"
    ):
        loaded.prepare((2, 3, 2))


def test_a_model_loads_though_its_own_shapes_are_only_placeholders():
    graph, dynamic = Subgraph(), {"shapeSignature": [-1]}
    x = graph.input(np.float32([0]), fields=dynamic)
    loaded = tosart.load(
        graph.finish(graph.op("SLICE", [x, ints([2]), ints([-1])], Tensor("float32", [1], fields=dynamic)))
    )
    assert loaded.run(np.float32([1, 2, 3, 4]))[0].tolist() == [3, 4]
    with pytest.raises(tosart.InvalidGraphError, match="SLICE"):
        loaded.run(np.float32([1]))


def test_an_input_may_decide_a_shape():
    graph = Subgraph()
    x, perms = graph.input(np.float32([[1, 2, 3]])), graph.input(ints([1, 0]))
    loaded = tosart.load(graph.finish(graph.op("TRANSPOSE", [x, perms], Tensor("float32", []))))
    assert [info.is_parameter for info in loaded.inputs] == [False, True]
    assert [loaded.run(graph.arrays[0], ints(order))[0].shape for order in ([1, 0], [0, 1])] == [(3, 1), (1, 3)]


def test_an_index_out_of_range_is_an_error():
    graph = Subgraph()
    x, where = graph.input(np.float32([[1, 2], [3, 4]])), graph.input(np.int64([[0, 0]]))
    loaded = tosart.load(graph.finish(graph.op("GATHER_ND", [x, where], Tensor("float32", [1]))))
    for wrong in ([2, 0], [-1, 0], [2**32, 1], [-(2**31), 1]):
        with pytest.raises(tosart.UnpredictableError):
            loaded.run(graph.arrays[0], np.int64([wrong]))


TABLE = np.arange(24, dtype="float32").reshape(6, 4)
WHOLE_ROWS = {"beginMask": 2, "endMask": 2}


@pytest.mark.parametrize(
    ("name", "before", "sound", "unsound", "after", "result", "options"),
    [
        ("SLICE", [TABLE, ints([1, 0])], [2, -1], [3, 4], [], [2, 4], {}),
        ("STRIDED_SLICE", [TABLE, ints([1, 0])], [-3, 0], [4, 0], [ints([1, 1])], [2, 4], WHOLE_ROWS),
        ("FILL", [], [1, 1], [3, 4], [np.float32(2)], [1, 1], {}),
        ("BROADCAST_TO", [TABLE[0]], [1, 4], [3, 4], [], [1, 4], {}),
    ],
)
def test_a_size_that_only_a_run_knows_must_be_the_declared_one(name, before, sound, unsound, after, result, options):
    graph = Subgraph()
    operands, output = [*before, graph.input(ints(sound)), *after], Tensor("float32", result)
    loaded = tosart.load(graph.finish(graph.op(name, operands, output, options and "StridedSliceOptions", **options)))
    assert list(loaded.run(ints(sound))[0].shape) == result
    with pytest.raises(tosart.UnpredictableError):
        loaded.run(ints(unsound))


@pytest.mark.parametrize(("name", "dtype", "scale", "wrong"), [("DIV", "int8", 0.1, 0), ("POW", "int32", None, -1)])
def test_an_operand_that_has_no_result_is_an_error(name, dtype, scale, wrong):
    graph, sound = Subgraph(), np.array([2, 3], dtype)
    operands = [graph.input(sound, scale), graph.input(sound, scale)]
    loaded = tosart.load(graph.finish(graph.op(name, operands, Tensor(dtype, [2], scale))))
    assert loaded.run(sound, sound)[0].tolist() == ([10, 10] if name == "DIV" else [4, 27])
    with pytest.raises(tosart.UnpredictableError):
        loaded.run(sound, np.array([2, wrong], dtype))


@pytest.mark.parametrize("name", ["ADD", "SUB", "MUL"])
def test_uint8_arithmetic_needs_scales(name):
    graph = Subgraph()
    x = graph.input(np.uint8([1, 2]))
    with pytest.raises(tosart.InvalidGraphError, match="has no scale"):
        tosart.load(graph.finish(graph.op(name, [x, x], Tensor("uint8", [2]))))


def sparse(rng, dense, block):
    """`dense` as blocks of one row by `block` columns, of which each row lists those that are not all zeros."""
    blocks = dense.reshape(len(dense), -1, block)
    is_stored = blocks.any(axis=2)

    def listed(field, numbers):
        kind = choice(rng, "Int32Vector", "Uint16Vector", "Uint8Vector")
        return {f"{field}Type": getattr(schema.SparseIndexVector, kind), field: table(kind, values=numbers.tolist())}

    rows = {
        **listed("arraySegments", np.r_[0, is_stored.sum(1).cumsum()]),
        **listed("arrayIndices", is_stored.nonzero()[1]),
    }
    levels = [{"denseSize": len(dense)}, {"format": 1, **rows}] + [{"denseSize": block}] * (block > 1)
    sparsity = table(
        "SparsityParameters",
        traversalOrder=list(range(len(levels))),
        blockMap=[1] * (block > 1),
        dimMetadata=[table("DimensionMetadata", **level) for level in levels],
    )
    return Tensor(dense.dtype, dense.shape, data=blocks[is_stored].tobytes(), fields={"sparsity": sparsity})


@pytest.mark.parametrize("block", [1, 4])
@agrees
def test_densify(rng, block):
    graph, dtype = Subgraph(), choice(rng, "float32", "float16", "int8")
    dense = values(rng, dtype, [5, 6 * block]) * (rng.random([5, 6]) < 0.4).repeat(block, axis=1)
    expanded = graph.op("DENSIFY", [sparse(rng, dense, block)], Tensor(dtype, dense.shape))
    x = graph.input(values(rng, "float32", [1]))
    return Case(graph.finish(expanded, add(graph, x, x)), [graph.arrays], oracles=("litert",), converted=False)


def test_a_sparse_index_outside_the_tensor_is_refused():
    graph = Subgraph()
    weights = sparse(np.random.default_rng(0), np.float32([[0, 1], [1, 0]]), 1)
    weights.fields["sparsity"].dimMetadata[1].arrayIndices.values[1] = 2
    data = graph.finish(graph.op("DENSIFY", [weights], Tensor("float32", [2, 2])))
    assert "its sparse layout does not suit" in refusal(data, tosart.InvalidFileError)


@agrees
def test_int4_values_are_unpacked_low_bits_first(rng):
    graph = Subgraph()
    rows = Tensor("int4", [4, 6], 0.25, data=values(rng, "uint8", [12]).tobytes())
    looked_up = graph.op("EMBEDDING_LOOKUP", [graph.input(ints([3, 0, 1])), rows], Tensor("float32", [3, 6]), version=4)
    return Case(graph.finish(looked_up), [graph.arrays], oracles=("litert",))


def test_each_signature_of_a_real_model_equals_litert(shared):
    path = shared / "data/tflite/lyra-quantizer.tflite"
    described = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    subgraphs, rng = described.subgraphs, np.random.default_rng(0)
    for signature in described.signatureDefs[:]:
        loaded = tosart.load(path, signature=signature.signatureKey.decode())
        assert {info.name for info in loaded.inputs} == {end.name.decode() for end in signature.inputs}
        assert {info.name for info in loaded.outputs} == {end.name.decode() for end in signature.outputs}
        arrays = [values(rng, info.dtype, info.shape, 1, 15) for info in loaded.inputs]
        described.subgraphs, described.signatureDefs = [subgraphs[signature.subgraphIndex]], None
        (truths,) = tflite_oracles.run("litert", pack(described), [arrays])
        for result, truth in zip(loaded.run(*arrays), truths, strict=True):
            np.testing.assert_allclose(result, truth, 1e-5, 1e-5, strict=True)
    with pytest.raises(tosart.InvalidArgumentError, match="has no signature 'other': it has 'decode', 'encode'"):
        tosart.load(path, signature="other")


def test_the_page_of_operators_is_current(root, build):
    page = subprocess.run([build / "tflite_operators_page"], stdout=subprocess.PIPE, check=True).stdout
    assert page == (root / "docs" / "tflite-operators.md").read_bytes(), "run `make docs`"
