import gc
import os
import pickle

import ml_dtypes
import numpy as np
import pytest
import small_models
import tosart
from tosa_writer import Graph
from tosart._files import replace_file

A = np.arange(6, dtype=np.int32).reshape(2, 3) * 7
PAST_COPYING = 5 << 20  # the library copies smaller files
B = np.int32([[1, -2, 3], [40, 50, -60]])


@pytest.fixture(scope="module")
def subtract():
    return tosart.load(small_models.binary())


def assert_outputs(outputs, *expected):
    assert type(outputs) is list
    for output, wanted in zip(outputs, expected, strict=True):
        np.testing.assert_array_equal(output, wanted, strict=True)


def test_describes_the_model(subtract):
    assert subtract.version == "1.0.0"
    assert [(t.name, t.type, t.shape, t.dtype) for t in subtract.inputs + subtract.outputs] == [
        (name, "int32", (2, 3), np.int32) for name in ("a", "b/0", "y")
    ]


@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_loads_paths_and_bytes(tmp_path, device):
    data = small_models.binary()
    path = tmp_path / "a modèl.tosa"
    path.write_bytes(data)
    changing = bytearray(data)
    models = [tosart.load(source, device) for source in (path, str(path), data, changing, memoryview(data))]
    changing[:] = bytes(len(data))
    path.write_bytes(b"exported again")
    for model in models:
        assert_outputs(model.run(A, B), A - B)


@pytest.mark.parametrize(
    "mmap, large, mapped", [(None, 1, True), (None, 1 << 30, False), (True, 1 << 30, True), (False, 1, False)]
)
def test_maps_large_files_or_on_request(tmp_path, monkeypatch, mmap, large, mapped):
    monkeypatch.setattr(tosart._source, "MAPPED_FROM_BYTES", large)
    path = tmp_path / "large.tosa"
    path.write_bytes(small_models.add_constant(4) + bytes(PAST_COPYING))
    model = tosart.load(path, mmap=mmap)
    with open("/proc/self/maps") as maps:
        assert (str(path) in maps.read()) == mapped
    assert_outputs(model.run([1, 2, 3]), np.int32([5, 6, 7]))
    path.unlink()
    assert_outputs(pickle.loads(pickle.dumps(model)).run([1, 2, 3]), np.int32([5, 6, 7]))


@pytest.mark.parametrize("length", [0, None], ids=["emptied", "rewritten"])
def test_a_mapped_file_that_is_exported_again_gives_errors(tmp_path, length):
    path = tmp_path / "large.tosa"
    path.write_bytes(small_models.add_constant(4) + bytes(PAST_COPYING))
    os.utime(path, (0, 0))
    model = tosart.load(path, mmap=True)
    path.write_bytes((small_models.add_constant(9) + bytes(PAST_COPYING))[:length])
    for use in (pickle.dumps, lambda model: model.run([1, 2, 3]), tosart.Model.to_bytes):
        with pytest.raises(tosart.FileAccessError, match="large.tosa"):
            use(model)


def test_a_model_pickled_by_the_first_release_opens_whole(shared, digits):
    model = pickle.loads((shared / "data/released/0573db0/digits.pickle").read_bytes())
    assert model.options == tosart.Options(threads=1)
    images, labels = np.load(digits / "images.npy").reshape(-1, 1, 8, 8, 1), np.load(digits / "labels.npy")
    assert np.mean([y.argmax() for (y,) in model.map(images)] == labels) > 0.95
    assert pickle.loads(pickle.dumps(model)).run(np.load(digits / "image.npy"))[0].argmax() == 6


def test_takes_inputs_by_name(subtract):
    assert_outputs(subtract.run({"b/0": B, "a": A}), A - B)
    assert_outputs(subtract.run(A, **{"b/0": B}), A - B)
    assert_outputs(tosart.load(small_models.add_constant(1)).run(x=[1, 2, 3]), np.int32([2, 3, 4]))


def test_outputs_are_not_reused(subtract):
    first = subtract.run(A, B)
    subtract.run(B, A)
    assert_outputs(first, A - B)


@pytest.mark.parametrize(
    "given",
    [
        np.asfortranarray(A),
        np.repeat(A, 2, axis=1)[:, ::2],
        A[::-1].copy()[::-1],
        A.astype(">i4"),
        A.astype(np.int64),
        A.astype(np.uint8),
        np.frombuffer(b"\0" + A.tobytes(), np.int32, offset=1).reshape(2, 3),
        A.tolist(),
    ],
    ids=["fortran", "strided", "reversed", "big-endian", "wider", "narrower", "unaligned read-only", "list"],
)
def test_takes_any_layout(subtract, given):
    subtract.run(B, B)  # the next call then meets the check for repeated shapes
    assert_outputs(subtract.run(given, B), A - B)


def test_a_ready_array_is_not_copied(subtract):
    assert all(bound is given for bound, given in zip(subtract._bind((A, B), {})[1], (A, B), strict=True))


@pytest.mark.parametrize(
    "name, dtype",
    [
        ("bool", np.bool_),
        ("int8", np.int8),
        ("int16", np.int16),
        ("int48", np.int64),
        ("fp16", np.float16),
        ("fp32", np.float32),
        ("bf16", ml_dtypes.bfloat16),
        ("fp8e4m3", ml_dtypes.float8_e4m3fn),
        ("fp8e5m2", ml_dtypes.float8_e5m2),
    ],
)
def test_each_type(name, dtype):
    x = np.array([0, 1, -3, 6]).astype(dtype)
    model = tosart.load(small_models.identity(name, [4]))
    assert_outputs(model.run(x), x)
    if x.dtype.kind in "iuf" and x.dtype.isbuiltin == 1:
        assert_outputs(model.run(x.astype(x.dtype.newbyteorder(">"))), x)


def test_int4_and_scalars():
    assert_outputs(
        tosart.load(small_models.identity("int4", [2])).run(np.array([-8, 7], ml_dtypes.int4)), np.int8([-8, 7])
    )
    for scalar in (1.5, np.float32(1.5), np.array(1.5, np.float32)):
        assert_outputs(tosart.load(small_models.identity("fp32", [])).run(scalar), np.array(1.5, np.float32))


def test_small_floats_are_bits_without_ml_dtypes(python, tmp_path):
    path = tmp_path / "model.tosa"
    path.write_bytes(small_models.binary("ADD", "bf16", [1]))
    script = """
        import sys
        sys.modules["ml_dtypes"] = None
        import numpy as np, tosart
        (y,) = tosart.load(sys.argv[1]).run(np.uint16([0x3F80]), np.uint16([0x4000]))
        print(y.dtype, hex(y[0]))
    """
    assert python(script, path) == "uint16 0x4040\n"  # 1 + 2 = 3


@pytest.mark.parametrize(
    "arrays, named, message",
    [
        ([A], {}, r"expected 2 inputs \['a', 'b/0'\], given 1"),
        ([A, B, B], {}, "given 3"),
        ([A], {"c": B}, "no input 'c'"),
        ([A], {"a": B}, "given twice"),
        ([A, B.T], {}, r"input 'b/0' expects shape \[2, 3\], but .* shape \[3, 2\]"),
        ([A, B.astype(np.float32)], {}, "expects int32, but the array is float32; .* quantize it"),
        ([A, B * np.int64(2**31)], {}, "element 0 of the int64 array is 2147483648"),
        ([A, None], {}, "expects int32, but the array is of no plain number type"),
        ([A, [[1], [2, 3]]], {}, "input 'b/0'"),
    ],
)
def test_wrong_inputs(subtract, arrays, named, message):
    subtract.run(A, B)
    with pytest.raises(tosart.InvalidArgumentError, match=message):
        subtract.run(*arrays, **named)


@pytest.mark.parametrize(
    "name, given, message",
    [
        ("fp32", np.float64([1]), r"is float64; convert it with array.astype\(numpy.float32\)"),
        ("bf16", np.float16([1]), "from ml_dtypes"),
        ("bf16", np.float32([1.001]), "does not fit"),
        ("fp8e4m3", np.ones(1, ml_dtypes.float8_e4m3fnuz), "no plain number type"),
        ("int8", np.uint8([3]), "zero point"),
        ("fp8e4m3", np.ones(1, ml_dtypes.float8_e5m2), "the array is fp8e5m2"),
        ("int4", np.int8([8]), "is 8, which does not fit"),
        ("int48", np.int64([2**47]), "does not fit"),
        ("bool", np.int8([2]), "is 2, which does not fit"),
    ],
)
def test_values_are_never_changed_in_silence(name, given, message):
    model = tosart.load(small_models.identity(name, [1]))
    model.prepare()
    with pytest.raises(tosart.InvalidArgumentError, match=message):
        model.run(given)


def test_exceptions_carry_the_message(tmp_path):
    path = tmp_path / "model.tflite"
    with pytest.raises(FileNotFoundError):
        tosart.load(path)
    path.write_bytes(b"\x1c\0\0\0TFL3" + bytes(64))
    with pytest.raises(tosart.InvalidFileError, match="model.tflite.*TensorFlow Lite"):
        tosart.load(path)
    with pytest.raises(tosart.InvalidFileError):
        tosart.load(b"")
    with pytest.raises(tosart.InvalidGraphError, match="SUB"):
        tosart.load(small_models.binary(result_shape=(2, 4))).run(A, B)
    with pytest.raises(tosart.UnpredictableError, match="SUB"):
        tosart.load(small_models.binary()).run(np.full_like(A, -(2**31)), B)
    assert tosart.load(small_models.binary(), unchecked=True).run(np.full_like(A, -(2**31)), B)[0][0, 1] == 2 - 2**31
    with pytest.raises(tosart.LimitError):
        tosart.load(small_models.count_down(), limits=tosart.Limits(max_loop_turns=5)).run([100], [1])


@pytest.mark.parametrize(
    ("name", "enough"), [("max_rank", 2), ("max_operators", 2), ("max_tensor_bytes", 24), ("max_memory_bytes", 1 << 20)]
)
def test_limits(name, enough):
    def run(bound):
        graph = Graph()
        y = graph.op("ABS", [graph.op("ABS", [graph.input("x", "int32", A.shape)], "int32", A.shape)], "int32", A.shape)
        return tosart.load(small_models.finish(graph, [y]), limits=tosart.Limits(**{name: bound})).run(A)

    assert_outputs(run(enough), A)
    with pytest.raises(tosart.LimitError, match=name):
        run(min(enough - 1, 1000))


@pytest.mark.parametrize(
    "options",
    [
        {"device": "gpu"},
        {"threads": 0},
        {"tune": "best"},
        {"strict": True, "unchecked": True},
        {"custom_ops": {"x": len}},
    ],
)
def test_wrong_options(options):
    with pytest.raises(tosart.InvalidArgumentError):
        tosart.load(small_models.binary(), **options)


def test_dynamic_shapes_keep_a_bounded_number_of_programs():
    model = tosart.load(small_models.binary(shape=(-1, 3)))
    assert model.inputs[0].shape == (-1, 3)
    for rows in [*range(1, 20), 1, 19]:
        a = np.arange(3 * rows, dtype=np.int32).reshape(rows, 3)
        assert_outputs(model.run(a, a[::-1]), a - a[::-1])
    assert len(model._programs.kept) == tosart._program.KEPT_PROGRAMS
    with pytest.raises(tosart.InvalidArgumentError, match="dynamic shape"):
        model.prepare()


def test_a_parameter_input_may_change_between_runs():
    graph = Graph()
    operands = [graph.input("x", "int8", [2]), graph.input("zp", "int8", [1]), graph.const("int8", [0])]
    model = tosart.load(small_models.finish(graph, [graph.op("NEGATE", operands, "int8", [2])]))
    for zero_point in (3, -4, 3):
        assert_outputs(model.run(np.int8([1, 2]), np.int8([zero_point])), np.int8([zero_point - 1, zero_point - 2]))


def test_variables_persist_across_shapes_and_pickling():
    model = tosart.load(small_models.accumulator())
    assert_outputs(model.run([[1.0, 2.0]]), np.float32([[11, 22]]))
    assert_outputs(model.run([[1.0, 1.0]] * 3), np.float32([[14, 25]]))
    copy = pickle.loads(pickle.dumps(model))
    assert model.trace("y", [[1.0, 1.0]])["y"].tolist() == [[15, 26]]
    assert model.variables["total"].tolist() == [[14, 25]]
    model.set_variable("total", [[0.0, 1.0]])
    assert [y.tolist() for (y,) in model.map([([[1.0, 1.0]],)] * 2)] == [[[1, 2]], [[2, 3]]]
    model.reset_variables()
    assert_outputs(model.run([[1.0, 2.0]]), np.float32([[11, 22]]))
    assert_outputs(copy.run([[1.0, 2.0]]), np.float32([[15, 27]]))
    with pytest.raises(tosart.InvalidArgumentError, match=r"no variable 'sum'; it has \['total'\]"):
        model.set_variable("sum", 0)


@pytest.mark.parametrize("width, runs", [(1, 0), (1, 5), (1, 1500), (3000, 8), (20000, 2)])
def test_a_failed_run_leaves_the_variables_as_they_were(width, runs):
    b = tosart.Builder()
    total, x = b.variable("total", "int32", [width]), b.input("x", "int32", [width])
    added = b.op("ADD", [b.op("IDENTITY", [total], "int32", [width]), x], "int32", [width])
    b.operator("IDENTITY", [added], [total])
    b.output(b.op("ADD", [b.op("IDENTITY", [total], "int32", [width]), x], "int32", [width]))
    model, frame = b.build(), np.empty(width, np.int32)
    for _ in range(2):
        before = model.variables["total"]
        for value in range(runs):
            frame[:] = value
            model.run(frame)
        with pytest.raises(tosart.UnpredictableError):
            model.run(np.full(width, 2**30, np.int32))
        np.testing.assert_array_equal(model.variables["total"], before + sum(range(runs)))


def test_intermediate_tensors_and_locations():
    model = tosart.load(small_models.chain())
    x = np.int32([1, 5, 9, -2])
    traced = model.trace("layer/*", x)
    assert list(traced) == ["layer/moved", "layer/size[0]"]
    assert_outputs(list(traced.values()), x - 5, abs(x - 5))
    assert list(model.trace(["y", "layer/size[0]"], x=x)) == ["layer/size[0]", "y"]
    assert {name: t.location for name, t in model.tensors.items() if name != "x"} == {
        "layer/moved": "net.py:1",
        "layer/size[0]": "net.py:2",
        "y": "net.py:3",
    }
    assert_outputs(model.run(x), abs(x - 5) + x)
    with pytest.raises(tosart.InvalidArgumentError, match="no tensor's name matches 'conv\\*'"):
        model.trace("conv*", x)


def test_custom_operator():
    def scale(inputs, attributes):
        assert attributes == bytes([3, 0, 255])
        return inputs[0] * np.float32(attributes[0])

    model = tosart.load(small_models.custom(), custom_ops={("example", "scale"): scale})
    gc.collect()
    assert_outputs(model.run([1.0, 2.0, 3.0]), np.float32([3, 6, 9]))
    assert [y[0] for (y,) in model.map(([float(i)] * 3,) for i in range(50))] == [3 * i for i in range(50)]


@pytest.mark.parametrize(
    "function, error, message",
    [
        (lambda inputs, attributes: 1 / 0, ZeroDivisionError, "division"),
        (lambda inputs, attributes: inputs[0][:2], tosart.InvalidArgumentError, r"'scale', output 'y' expects shape"),
        (lambda inputs, attributes: None, tosart.InvalidArgumentError, "expected 1 results, given 0"),
        (None, tosart.UnsupportedError, "example.*scale|scale.*example"),
    ],
)
def test_failing_custom_operator(function, error, message):
    model = tosart.load(small_models.custom(), custom_ops={("example", "scale"): function} if function else {})
    with pytest.raises(error, match=message):
        model.run([1.0, 2.0, 3.0])


def test_a_custom_operator_cannot_run_its_own_stateful_model():
    b = tosart.Builder()
    state = b.op("IDENTITY", [b.variable("state", "fp32", [1])], "fp32", [1])
    b.output(b.op("CUSTOM", [state], "fp32", [1], domain_name="example", operator_name="again"))
    model = b.build(custom_ops={("example", "again"): lambda inputs, _: model.run()})
    with pytest.raises(tosart.InvalidArgumentError, match="inside one of its own runs"):
        model.run()


def test_profile_lists_the_steps(digits):
    steps = tosart.load(digits / "model.tosa").profile(np.load(digits / "image.npy"))
    assert sum("CONV2D" in step.operators for step in steps) >= 3
    assert sum(step.seconds for step in steps) > 0


def test_check_names_a_step_that_differs():
    results = iter([1, 1, 1, 2])
    scale = {("example", "scale"): lambda inputs, _: inputs[0] * np.float32(next(results))}
    model = tosart.load(small_models.custom(), custom_ops=scale)
    model.check([1.0, 2.0, 3.0])
    with pytest.raises(tosart.MismatchError, match="'y'"):
        model.check([1.0, 2.0, 3.0])


def test_verify():
    assert tosart.load(small_models.binary("ADD", "bf16")).verify().extensions == ["EXT-BF16"]
    assert tosart.load(small_models.binary("ADD", "fp32")).verify() == tosart.Report("valid", [], ["PRO-FP"], [], False)

    report = tosart.load(small_models.binary(result_shape=(2, 4))).verify()
    problem = report.problems[0]
    assert not report and report.verdict == problem.verdict == "error"
    assert (problem.op, problem.block, problem.index) == ("SUB", "main", 0) and problem.rule in problem.message

    deep = tosart.load(small_models.binary(shape=[1] * 7))
    assert deep.verify() and deep.verify(level="8k").verdict == "error"

    dynamic = tosart.load(small_models.binary(shape=(-1, 3)))
    assert dynamic.verify().is_dynamic and not dynamic.verify((2, 3), (2, 3)).is_dynamic
    assert dynamic.verify((2, 3), (4, 3)).verdict == "error"
    with pytest.raises(tosart.InvalidArgumentError):
        dynamic.verify((2, 3))


def test_devices():
    found = tosart.devices()
    assert [device.id for device in found[:2]] == ["cpu", "reference"]
    for device in found:
        assert_outputs(tosart.load(small_models.binary(), device.id, tune="off", cache="").run(A, B), A - B)
    with pytest.raises(tosart.UnsupportedError):
        tosart.load(small_models.binary(), "opencl:99")


def test_a_replaced_file_keeps_its_mode(tmp_path):
    path = tmp_path / "private.pte"
    path.touch(0o600)
    replace_file(path, b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)
