"""tosart reference-model, beside Arm's own."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from described_case import Case, assert_same
from tosa_tools import tosa_serializer as ts
from tosa_writer import Graph

A, B = np.int32([[1, -2, 3], [4, 5, -6]]), np.int32([[10, 20, 30]])


@pytest.fixture
def ours(tosart):
    return lambda *flags, **options: tosart("reference-model", *flags, **options)


@pytest.fixture
def theirs(arm):
    return lambda *flags, **options: arm("tosa_reference_model", *flags, **options)


def sum_and_difference(folder, a=A, declared=(2, 3), **keys):
    graph = Graph()
    operands = [graph.input("a", "int32", declared), graph.input("b/0", "int32", [1, 3])]
    outputs = [graph.op(op, operands, "int32", declared, name=op.lower()) for op in ("ADD", "SUB")]
    return Case(folder, graph, outputs, {"b/0": B, "a": a}, **keys)


@pytest.fixture
def case(tmp_path):
    return sum_and_difference(tmp_path / "a case")


def assert_right(case):
    assert_same(case.take_outputs(), [A + B, A - B])


def test_a_link_takes_arms_name(build, case):
    subprocess.run([build / "tosa_reference_model"], cwd=case.folder, check=True)
    assert_right(case)


@pytest.mark.parametrize(
    ("dtype", "array"),
    [
        ("bool", np.array([True, False])),
        ("int4", np.int8([-7, 7])),
        ("int8", np.int8([-128, 127])),
        ("int8", np.int32([-128, 127])),
        ("int16", np.int16([-32768, 1])),
        ("int48", np.int64([-(2**47), 2**47 - 1])),
        ("fp16", np.float16([0.1, -np.inf])),
        ("fp32", np.float32(2.5)),
        ("bf16", np.uint16([0x3F80, 0xC049]).view("V2")),
        ("fp8e4m3", np.uint8([0x38, 0xFE]).view("V1")),
        ("fp8e5m2", np.uint8([0x3C, 0xFB])),
    ],
)
def test_files_are_arms_byte_for_byte(ours, theirs, tmp_path, dtype, array):
    graph = Graph()
    y = graph.op("IDENTITY", [graph.input("x", dtype, array.shape)], dtype, array.shape)
    case = Case(tmp_path, graph, [y], {"x": array})
    path = tmp_path / "input-0.npy"
    path.write_bytes(path.read_bytes().replace(b"'|V", b"'<V"))  # as ml_dtypes has it, and Arm's reader wants
    ours(case.flag, "--ofm_file=ours.npy")
    theirs(case.flag, "--ofm_file=theirs.npy")
    assert (tmp_path / "ours.npy").read_bytes() == (tmp_path / "theirs.npy").read_bytes()


@pytest.mark.parametrize("op", ["MATMUL", "MATMUL_T"])
@pytest.mark.parametrize("batches", [([2], [1]), ([1], [2]), ([], []), ([6, 2], [2]), ([6, 1], [1, 2])])
def test_the_drafts_matmul_broadcasts(ours, tmp_path, op, batches):
    random = np.random.default_rng(1)
    a, b = (random.integers(-128, 128, [*batch, 4, 4], np.int8) for batch in batches)
    expected = np.int32(a) @ np.int32(b if op == "MATMUL" else b.swapaxes(-1, -2))
    graph = Graph("1.1")
    factors = [graph.input("a", "int8", a.shape), graph.input("b", "int8", b.shape)]
    y = graph.op(op, [*factors, *[graph.const("int8", [0])] * 2], "int32", expected.shape)
    case = Case(tmp_path, graph, [y], {"a": a, "b": b})
    ours(case.flag)
    assert_same(case.take_outputs(), [expected])


def test_an_unsigned_cast_to_float(ours, tmp_path):
    graph = Graph("1.1")
    y = graph.op("CAST", [graph.input("x", "int32", [3])], "fp32", [3], input_unsigned=True)
    case = Case(tmp_path, graph, [y], {"x": np.int32([-1, -(2**31), 7])})
    ours(case.flag)
    assert_same(case.take_outputs(), [np.float32([2**32, 2**31, 7])])


@pytest.mark.parametrize(
    ("array", "code"),
    [(np.uint8([0x21] * 16), 0), (np.uint8([1, 2] * 16).view("V1"), 0), (np.uint8([1, 2] * 16), 2)],
)
def test_uint8_holds_packed_values(ours, tmp_path, array, code):
    graph = Graph("1.1")
    operands = [graph.input("x", "fp4e2m1", [32]), graph.input("scale", "fp8ue8m0", [1])]
    y = graph.op("CAST_FROM_BLOCK_SCALED", operands, "fp32", [32], block_size=ts.BlockSize.BLOCK_SIZE_32)
    case = Case(tmp_path, graph, [y], {"x": array, "scale": np.uint8([128])})
    errors = ours(case.flag, code=code).stderr
    if code:
        assert "expects shape [32], but the array has shape [64]" in errors
    else:
        assert_same(case.take_outputs(), [np.float32([1, 2] * 16)])


def test_flags_replace_the_description(ours, case, tmp_path):
    np.save(tmp_path / "other.npy", 2 * A)
    inputs = ["--ifm_name", "a,b/0", f"--ifm_file={tmp_path}/other.npy,input-0.npy"]
    ours(case.flag, *inputs, "--ofm_name=sub", "--ofm_file", "d.npy", "--output_dir", tmp_path / "new")
    assert_same([np.load(tmp_path / "new/d.npy")], [2 * A - B])


def test_flags_need_no_description(ours, case, tmp_path):
    lists = [f"--{key}={','.join(case.desc[key])}" for key in ("ifm_name", "ifm_file", "ofm_name", "ofm_file")]
    ours("--tosa_file=model.tosa", "--flatbuffer_dir=a case", *lists, cwd=tmp_path)
    assert_same([np.load(tmp_path / "output-1.npy")], [A - B])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_description_as_editors_save_it(ours, case, encoding):
    (case.folder / "model.tosa").rename(case.folder / "modèle.tosa")
    desc = {**case.desc, "tosa_file": "modèle.tosa", "meta": {"rng_seed": 2**64 - 1}}
    case.desc_path.write_text(json.dumps(desc, indent="\t", ensure_ascii=False), encoding=encoding, newline="\r\n")
    ours(case.flag)
    assert_right(case)


def test_a_static_input_takes_any_shape_of_its_size(ours, tmp_path):
    case = sum_and_difference(tmp_path, A.ravel())
    ours(case.flag)
    assert_right(case)


def test_a_dynamic_input_takes_its_arrays_shape(ours, tmp_path):
    case = sum_and_difference(tmp_path, declared=(-1, 3))
    ours(case.flag, "--validate_only=1")
    ours(case.flag)
    assert_right(case)


def overflowing(folder):
    return sum_and_difference(folder, np.full((2, 3), 2**31 - 1, np.int32))


def misshapen(folder):
    return sum_and_difference(folder, A.T.copy(), (3, 2))


def past_the_level(folder):
    graph = Graph()
    window = {"kernel": [1, 1], "stride": [8193, 1], "pad": [0] * 4, "nan_mode": "PROPAGATE"}
    y = graph.op("MAX_POOL2D", [graph.input("x", "int8", [1] * 4)], "int8", [1] * 4, **window)
    return Case(folder, graph, [y], {"x": np.ones([1] * 4, np.int8)})


@pytest.mark.parametrize(
    ("make", "flag", "code"),
    [
        (overflowing, "--eval=1", 1),
        (overflowing, "--terminate_early", 1),
        (overflowing, "--precise_mode=1", 1),
        (overflowing, "--eval=0", 0),
        (overflowing, "--validate_only=1", 0),
        (misshapen, "--eval=1", 2),
        (misshapen, "--validate_only=1", 2),
        (past_the_level, "--tosa_level=EIGHTK", 1),
        (past_the_level, "--eval=1", 1),
        (past_the_level, "--tosa_level=NONE", 0),
    ],
)
def test_verdicts_are_arms(ours, theirs, tmp_path, make, flag, code):
    case = make(tmp_path)
    for program in (ours, theirs):
        errors = program(case.flag, flag, f"--output_tensors={int(code != 0)}", code=code).stderr
        lines = [line for line in errors.splitlines() if "Graph result" in line]
        assert lines == [[], ["Graph result: UNPREDICTABLE."], ["Graph result: ERROR."]][code]
        assert not list(tmp_path.glob("output*"))


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--custom_op_lib_path=op.so", "--custom_op_lib_path is not supported"),
        ("-ix.npy", "--input_tensor_file is not supported"),
        ("--frobnicate", "'--frobnicate'"),
        ("--eval=yes", "--eval takes a whole number"),
        ("--tosa_level=16K", "NONE, EIGHTK"),
        ("--fp_format=%n", "--fp_format takes a width"),
        ("--test_desc=absent.json", "absent.json: No such file"),
        ("--tosa_file=absent.tosa", "absent.tosa"),
        ("--ifm_file=input-0.npy", "ifm_name and ifm_file must be equally long"),
        ("--ifm_file=input-0.npy,absent.npy", "absent.npy: No such file"),
        ("--ifm_file=input-1.npy,input-0.npy", "'a' expects shape [2, 3]"),
        ("--ifm_name=c,a", "ifm_name lacks 'b/0'"),
        ("--ofm_name=add,mul", "ofm_name lists 'mul'"),
        ("--ofm_file=output-0.npy,absent/output-1.npy", "cannot write"),
    ],
)
def test_mistakes_are_named_and_are_no_verdict(ours, case, flag, message):
    before = sorted(case.folder.iterdir())
    errors = ours(case.flag, flag, code=2).stderr
    assert message in errors
    assert "Graph result" not in errors
    assert sorted(case.folder.iterdir()) == before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"tosa_file": "model.tosa",\n}', "line 2"),
        ("[]", "is a JSON object"),
        ("{}", '"tosa_file" must name the graph'),
        ('{"tosa_file": "model.tosa", "ifm_name": [1]}', '"ifm_name" must be a list of strings'),
    ],
)
def test_a_wrong_description(ours, case, text, message):
    case.desc_path.write_text(text)
    assert message in ours(case.flag, code=2).stderr


def test_a_json_graph(ours, arm, arm_bin, case, tmp_path):
    schema = arm_bin / "tosa.fbs"
    arm("flatc", "--json", "--strict-json", "--raw-binary", "-o", case.folder, schema, "--", case.model)
    case.model.unlink()
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    flags, environment = [case.flag, "--tosa_file=model.json"], {"PATH": str(arm_bin), "TMPDIR": str(scratch)}
    ours(*flags, "--operator_fbs", schema, env=environment)
    assert_right(case)

    assert "--operator_fbs" in ours(*flags, env=environment, cwd=tmp_path, code=2).stderr
    assert "needs flatc" in ours(*flags, "--operator_fbs", schema, env={"PATH": str(scratch)}, code=2).stderr
    (case.folder / "model.json").write_text('{"regions": 1}')
    assert "flatc could not" in ours(*flags, "--operator_fbs", schema, env=environment, code=2).stderr
    assert not os.listdir(scratch)


def test_variable_files(ours, theirs, tmp_path):
    graph = Graph()
    total = graph.tensor("total", "fp32", [2], np.float32([10, 20]), variable=True, variable_name="total")
    y = graph.op("ADD", [graph.op("IDENTITY", [total], "fp32", [2]), graph.input("x", "fp32", [2])], "fp32", [2])
    graph.node("IDENTITY", [y], [total])
    case = Case(tmp_path, graph, [y], {"x": np.float32([1, 2])}, variable_name=[total], variable_file=["state.npy"])
    for program in (ours, theirs):
        elsewhere = tmp_path / "outputs"
        elsewhere.mkdir()
        for from_file, state in [(0, [11, 22]), (1, [12, 24]), (1, [13, 26]), (0, [11, 22])]:
            program(case.flag, "--output_dir", elsewhere, f"--initialize_variable_tensor_from_numpy={from_file}")
            assert_same([np.load(tmp_path / "state.npy"), np.load(elsewhere / "output-0.npy")], [np.float32(state)] * 2)
        shutil.rmtree(elsewhere)
        (tmp_path / "state.npy").unlink()


@pytest.mark.parametrize("bounded", [False, True])
def test_precise_mode(ours, tmp_path, bounded):
    random = np.random.default_rng(1)
    a, b = (random.uniform(0.5, 2, (1, 8, 8)).astype(np.float16) * sign for sign in (1, -1))
    graph = Graph()
    operands = [graph.input("a", "fp16", a.shape), graph.const("fp16", b), *[graph.const("fp16", [0])] * 2]
    y = graph.op("MATMUL", operands, "fp16", a.shape)
    case = Case(tmp_path, graph, [y], {"a": a}, test_requirements={"bounds_file_required": bounded})
    ours(case.flag, "-p", 1)
    exact = a.astype(np.float64) @ b.astype(np.float64)
    assert_same(case.take_outputs(), [exact])
    assert_same([np.load(path) for path in tmp_path.glob("bounds_output-0.npy")], [-exact] * bounded)


def test_the_log_shows_steps_and_tensors(ours, tmp_path):
    graph = Graph()
    size = graph.op("ABS", [graph.input("x", "fp32", [2, 2])], "fp32", [2, 2], name="size")
    y = graph.op("CAST", [size], "int8", [2, 2], name="y")
    case = Case(tmp_path, graph, [y], {"x": np.float32([[-1.25, 2], [3, -4.75]])})
    assert ours(case.flag).stderr == ""
    steps = ours(case.flag, "-d", "ALL", "-l", "LOW").stderr
    assert "Step 0: ABS" in steps
    assert "Kernel=reference" not in steps
    ours(case.flag, "--dump_intermediates=1", "--fp_format=6.2", "-o", tmp_path / "log")
    assert (tmp_path / "log").read_text().splitlines() == [
        *("Name: size DType=fp32 Shape=[2, 2]", "[   1.25   2.00 ]", "[   3.00   4.75 ]"),
        *("Name: y DType=int8 Shape=[2, 2]", "[ 1 2 ]", "[ 3 5 ]"),
    ]


def test_unsigned_arrays_are_bits_as_for_arms_model(ours, theirs, tmp_path):
    graph = Graph()
    y = graph.op("CAST", [graph.input("x", "int8", [2])], "int32", [2])
    case = Case(tmp_path, graph, [y], {"x": np.uint8([1, 200])})
    for program in (ours, theirs):
        program(case.flag)
        assert_same(case.take_outputs(), [np.int32([1, -56])])


@pytest.mark.parametrize("report", ["variable-names", "uint8-input"])
def test_reported_cases_give_arms_files(ours, shared, tmp_path, report):
    folder = shutil.copytree(shared / "data/reports" / report, tmp_path / "case", copy_function=shutil.copyfile)
    folder.chmod(0o755)
    ours("--test_desc", folder / "desc.json")
    desc = json.loads((folder / "desc.json").read_text())
    for file in desc["ofm_file"] + desc.get("variable_file", []):
        assert_same([np.load(folder / file)], [np.load(folder / f"expected-{file.removeprefix('output-')}")])


def test_the_cast_to_mxfp4_is_the_specifications(ours, tmp_path):
    """A block's largest value lies between 6, which is the type's, and 7, from which rounding would overflow."""
    x = np.zeros((2, 32), np.float32)
    x[:, :2] = [[6.9, 0.5], [7, 0.5]]
    graph, size = Graph("1.1"), {"block_size": ts.BlockSize.BLOCK_SIZE_32}
    pair = [graph.tensor("values", "fp4e2m1", [2, 32]), graph.tensor("scales", "fp8ue8m0", [2, 1])]
    graph.node("CAST_TO_BLOCK_SCALED", [graph.input("x", "fp32", x.shape)], pair, **size)
    case = Case(tmp_path, graph, [graph.op("CAST_FROM_BLOCK_SCALED", pair, "fp32", x.shape, **size)], {"x": x})
    ours(case.flag)
    assert case.take_outputs()[0][:, :2].tolist() == [[6, 0.5], [8, 0]]


def test_a_raw_file_is_no_array_of_bytes(tosart, tmp_path):
    graph = Graph()
    y = graph.op("ABS", [graph.input("x", "int32", [-1])], "int32", [-1])
    case = Case(tmp_path, graph, [y], {"x": np.int32([300, -2])})
    np.int32([300, -2]).tofile(tmp_path / "x.bin")
    assert "not a .npy file" in tosart("reference-model", case.flag, "--ifm_file=x.bin", code=2).stderr
