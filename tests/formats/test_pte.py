"""ExecuTorch programs. tests/installed/torch_cases.py has those that need ExecuTorch itself."""

from pathlib import Path

import numpy as np
import pte_programs
import pytest
import small_models
from numpy.testing import assert_array_equal
from pte_writer import JUMP, Method, program, union

SAMPLE = Path(__file__).with_name("sample.pte")


@pytest.fixture
def refusal(write, tosart):
    return lambda data, *options: tosart("inspect", write(data), *options, code=2).stderr


def test_an_exported_program_gives_what_arms_model_does(run, run_in_arm, tosart, tmp_path):
    arrays = np.load(SAMPLE.with_suffix(".npz"))
    images, expected = arrays["images"][:, None], arrays["expected"][:, None]
    assert_array_equal(run(SAMPLE, [images], "--batch")[0], expected, strict=True)
    tosart("convert", SAMPLE, "-o", tmp_path / "saved.tosa")
    assert_array_equal(run_in_arm(tmp_path / "saved.tosa", {"input_0": images[1]}, ["output_0"])[0], expected[1])


@pytest.mark.parametrize(
    "dtype, zero_point, bounds, real",
    [
        ("int8", -3, None, "float32"),
        ("int8", 0, (-127, 127), "float32"),
        ("uint8", 131, None, "float32"),
        ("int16", 0, (-32767, 32767), "float32"),
        ("int8", 5, None, "float16"),
    ],
)
def test_rounding_is_executorchs(dtype, zero_point, bounds, real, run, write):
    scale = np.float32(0.0371)
    ties = (np.arange(-300, 300, dtype=np.float32) + 0.5) * scale
    x = np.concatenate([ties, np.nextafter(ties, 0), np.float32([np.inf, -np.inf, 6e4, -6e4, 0])]).astype(real)
    least, most = bounds or (np.iinfo(dtype).min, np.iinfo(dtype).max)
    levels = np.clip(np.rint(x.astype(np.float32) * (1 / scale)) + zero_point, least, most)
    found = run(write(program(pte_programs.round_trip(dtype, len(x), scale, zero_point, bounds, real))), [x])
    assert_array_equal(found[0], levels.astype(dtype), strict=True)
    assert_array_equal(found[1], ((levels - zero_point) * scale).astype(real), strict=True)


def test_scales_are_kept_and_shapes_may_vary(run, write, inspect):
    model = write(program(pte_programs.round_trip("int8", 9, 0.25, -7, is_dynamic=True)))
    output = inspect(model)["outputs"][0]
    assert (output["scale"], output["zero_point"]) == (0.25, -7)
    assert [y.tolist() for y in run(model, [np.float32([1, -2.1])], "--real")] == [[1, -2]] * 2


@pytest.mark.parametrize("in_segments", [True, False])
def test_several_partitions_and_saving(in_segments, run, write, tosart, tmp_path):
    def check(method, inputs, expected):
        model, saved = write(program(method, in_segments=in_segments)), tmp_path / f"saved-{len(inputs)}.tosa"
        saved.unlink(missing_ok=True)
        tosart("convert", model, "-o", saved)
        for path in (model, saved):
            assert [y.tolist() for y in run(path, inputs)] == expected

    x = y = np.float32([-3, 0.25, 2, 40])
    for scale in (0.5, 0.25):
        q = np.rint(y / scale)
        y = (abs(q - 5) + q - 1) * 2 * scale
    check(pte_programs.one_partition_twice(), [x], [y.tolist()])
    check(pte_programs.loops_and_variables(), [np.int32([9]), np.int32([7]), np.float32([[1, 2]])], [[-1], [[21, 42]]])
    image = np.arange(24, dtype=np.int32).reshape(1, 2, 3, 4)
    check(pte_programs.channels_last(), [image], [(image + pte_programs.OFFSETS)[:, ::-1].tolist()])


def test_int64_round_a_partition(run, write, tosart, tmp_path):
    model = write(program(pte_programs.wide_indices()))
    tosart("convert", model, "-o", tmp_path / "saved.tosa")
    for path in (model, tmp_path / "saved.tosa"):
        assert_array_equal(run(path, [np.int64([1, -9, 2**32])])[0], np.int64([8, -2, 7]), strict=True)


def test_methods_are_chosen_by_name(run, write, refusal):
    data = program(pte_programs.scalar([1, 1], "other"), pte_programs.scalar())
    assert run(write(data), [np.int32(7)])[0].tolist() == 7
    assert run(write(data), [np.int32([[8]])], "--signature", "other")[0].tolist() == [[8]]
    assert "has no method 'third'; it has other, forward" in refusal(data, "--signature", "third")


def test_other_operators_are_named(refusal):
    method = pte_programs.scalar()
    for name in ("aten::topk", "aten::add", "aten::topk"):
        method.call(name, [0])
    method.instructions.append(union(JUMP, {}))
    message = refusal(program(method))
    assert "needs aten::topk, aten::add, control flow outside" in message and "delegate, TOSABackend" in message


@pytest.mark.parametrize(
    "backend, data, what",
    [
        ("EthosUBackend", b"", "an Ethos-U program"),
        ("VgfBackend", b"", "a VGF program"),
        ("XnnpackBackend", b"", "has no TOSA partition, and needs XnnpackBackend"),
        ("TOSABackend", b"", "is not a TOSA graph"),
        ("TOSABackend", small_models.binary(), "has 2 inputs and 1 outputs, and is called with 2 arguments"),
        ("TOSABackend", small_models.identity("int32", [3, 2]), "'input_0' is int32[2,3], where int32[3,2] is"),
        ("TOSABackend", small_models.identity("int8", [2, 3]), "where int8[2,3] is expected"),
    ],
    ids=range(7),
)
def test_partitions_that_cannot_run(backend, data, what, refusal):
    method = Method()
    results = method.partition(data, [method.input("int32", [2, 3])], [method.tensor("int32", [2, 3])], backend)
    assert what in refusal(program(method.returning(*results)))


@pytest.mark.parametrize(
    "make, what",
    [
        (lambda m: 9, "refers to value 9, and has 0"),
        (lambda m: m.tensor("int8", [2]), "read before it is written"),
        (lambda m: m.tensor("int8", [2], constant=3), "refers to constant 3"),
        (lambda m: m.tensor("int32", [2], constant=1 + m.constant(np.int8([1]))), "is int32[2], and has only 1 bytes"),
        (lambda m: m.input("float64", [2]), "which TOSA lacks"),
        (lambda m: m.input("int8", [2, 2], [1, 1]), "dim order"),
        (lambda m: m.input("int8", [1] * 33), "max_rank"),
        (lambda m: m.quantize(m.input("float32", [2]), 0, 0), "has a scale of 0"),
        (lambda m: m.quantize(m.input("float32", [2]), 1, 0, bounds=(0, 255)), "has the range 0 to 255"),
        (lambda m: m.quantize(m.input("int8", [2]), 1, 0), "takes the real values as int8"),
        (lambda m: m.copy(m.input("float32", [2]), "int32"), "converts fp32 to int32; run it in ExecuTorch"),
    ],
)
def test_bad_values(make, what, refusal):
    method = Method()
    assert what in refusal(program(method.returning(make(method))))


def test_a_file_that_is_cut_short(refusal):
    data = SAMPLE.read_bytes()
    for size in (*range(8, len(data), len(data) // 12), len(data) - 1):
        assert "cut short" in refusal(data[:size])


@pytest.mark.parametrize("magic", [b"VGF1", b"\xc3\xd2\xe1\xf0"])
def test_a_vgf_file_is_named(magic, refusal):
    assert "it is a VGF file" in refusal(magic + bytes(124))
