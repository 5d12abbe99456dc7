"""Each REQUIRE of the specification, just kept and just broken, beside Arm's model."""

import re

import numpy as np
import pytest
from described_case import Case, assert_same
from single_operator import Operator
from tosa_writer import Graph

LEAST, MOST = -(2**31), 2**31 - 1


def row(value, dtype):
    """The value lies among harmless ones, enough to fill vectors."""
    return np.array([1] * 77 + [value] + [1] * 60, dtype)


def elementwise(op, *values, dtype="int32", extra=(), result=None, **fields):
    operands = [row(value, {"fp32": "float32", "fp16": "float16"}.get(dtype, dtype)) for value in values]
    return Operator(op, [*operands, *extra], result or dtype, list(operands[0].shape), len(values), fields)


def rescale(value, multiplier, shift, dtype="int32", scale32=True, zero_point=0):
    parameters = [np.array([multiplier], "int32" if scale32 else "int16"), np.int8([shift])]
    extra = [*parameters, np.zeros(1, dtype), np.int8([zero_point])]
    fields = {"per_channel": False, "input_unsigned": False, "output_unsigned": False, "rounding_mode": "SINGLE_ROUND"}
    return elementwise("RESCALE", value, dtype=dtype, extra=extra, result="int8", scale32=scale32, **fields)


def table(step):
    entries = np.int16([-20000] * 300 + [-20000 + step] * 213)
    return elementwise("TABLE", (299 - 256) * 128 + 5, dtype="int16", extra=[entries], result="int32")


def indexing(op, indices):
    values, selection = np.arange(12, dtype=np.int32).reshape(1, 4, 3), [1, len(indices), 3]
    if op == "GATHER":
        return Operator(op, [values, np.int32([indices])], "int32", selection, 2)
    return Operator(op, [values, np.int32([indices]), np.ones(selection, np.int32)], "int32", [1, 4, 3], 3)


def total(values):
    return Operator("REDUCE_SUM", [np.int32([values])], "int32", [1, 1], fields={"axis": 1})


def average(value):
    fields = {"kernel": [257, 256], "stride": [1, 1], "pad": [0] * 4, "acc_type": "int32"}
    operands = [np.full((1, 257, 256, 1), value, np.int16), np.int16([0]), np.int16([0])]
    return Operator("AVG_POOL2D", operands, "int16", [1, 1, 1, 1], fields=fields)


def power(base, exponent):
    return elementwise("POW", base, exponent, dtype="fp32")


def multiply(a, b, shift, dtype="int32"):
    return elementwise("MUL", a, b, dtype=dtype, extra=[np.int8([shift])], result="int32")


def shift(op, dtype, amount):
    return elementwise(op, -5, amount, dtype=dtype, **({"round": True} if op.startswith("ARITHMETIC") else {}))


# The rule kept, and the rule broken.
RULES = {
    "sum above": [elementwise("ADD", MOST - 1, b) for b in (1, 2)],
    "sum below": [elementwise("ADD", LEAST + 1, b) for b in (-1, -2)],
    "difference": [elementwise("SUB", a, LEAST) for a in (-1, 0)],
    "magnitude": [elementwise("ABS", a) for a in (LEAST + 1, LEAST)],
    "negation": [elementwise("NEGATE", a, extra=[np.int32([0])] * 2) for a in (LEAST + 1, LEAST)],
    "divisor": [elementwise("INTDIV", 7, b) for b in (-1, 0)],
    "quotient": [elementwise("INTDIV", a, -1) for a in (LEAST + 1, LEAST)],
    "product": [multiply(2**16, b, 1) for b in (2**16 - 1, 2**16)],
    "product without a shift wraps": [multiply(2**16, 2**16 + 1, by) for by in (0, 1)],
    "product's shift above": [multiply(3, 4, by) for by in (63, 64)],
    "product's shift below": [multiply(3, 4, by) for by in (0, -1)],
    "narrow product's shift": [multiply(3, 4, by, "int8") for by in (0, 1)],
    **{
        f"{op} of {dtype} by {amounts[1]}": [shift(op, dtype, amount) for amount in amounts]
        for op in ("ARITHMETIC_RIGHT_SHIFT", "LOGICAL_LEFT_SHIFT", "LOGICAL_RIGHT_SHIFT")
        for dtype, amounts in [("int8", (7, 8)), ("int16", (15, 16)), ("int32", (31, 32)), ("int32", (0, -1))]
    },
    "negative base": [power(base, 2) for base in (0, -1)],
    "zero to the zero": [power(0, exponent) for exponent in (1, 0)],
    "infinite base": [power(base, 1) for base in (4, np.inf)],
    "exponent of NaN": [power(1, exponent) for exponent in (2, np.nan)],
    "multiplier": [rescale(5, multiplier, 30) for multiplier in (0, -1)],
    "16-bit multiplier": [rescale(5, multiplier, 9, scale32=False) for multiplier in (0, -1)],
    "scale's shift below": [rescale(1, 9, by) for by in (2, 1)],
    "scale's shift above": [rescale(1, 9, by) for by in (62, 63)],
    "scaled value above": [rescale(value, 2**10, 12) for value in (2047, 2048)],
    "scaled value below": [rescale(value, 2**10, 12) for value in (-2048, -2049)],
    "16-bit scale's result": [rescale(value, 2**14, 2, "int64", False) for value in (2**19 - 1, 2**19)],
    "output zero point": [rescale(MOST - 5, 4, 2, scale32=False, zero_point=point) for point in (5, 6)],
    "table's slope": [table(step) for step in (32767, 32768)],
    "gather above": [indexing("GATHER", [0, index, 0]) for index in (3, 4)],
    "gather below": [indexing("GATHER", [2, index]) for index in (0, -1)],
    "scatter above": [indexing("SCATTER", [0, index]) for index in (3, 4)],
    "scatter below": [indexing("SCATTER", [2, index]) for index in (0, -1)],
    "scatter twice": [indexing("SCATTER", [2, 0, index]) for index in (1, 2)],
    "reduction": [total([MOST - 1, last]) for last in (1, 2)],
    "partial sum": [total(values) for values in ([MOST, -1, 1], [MOST, 1, -1])],
    "pool's sum": [average(value) for value in (32640, 32641)],
}
# Where Arm's model leaves out the specification's check.
UNCHECKED_BY_ARM = {"product's shift below", "narrow product's shift", "pool's sum"}
# Where the value is still true, so that only a strict run objects.
HARMLESS = {
    "negative base": [1] * 138,
    "zero to the zero": [1] * 138,
    "infinite base": row(np.inf, np.float32),
    "exponent of NaN": [1] * 138,
    "scaled value above": [0] * 77 + [127] + [0] * 60,
    "scaled value below": [0] * 77 + [-128] + [0] * 60,
    "table's slope": [-20000 * 128] * 77 + [-20000 * 128 + 32768 * 5] + [-20000 * 128] * 60,
    "partial sum": [[MOST]],
}
# Where it reports the failure, carries on, and crashes.
FATAL_TO_ARM = {"divisor", "scatter above", "scatter below"}


def run(tosart, case, *flags, code):
    inputs = [case.folder / file for file in case.desc["ifm_file"]]
    return tosart("run", case.model, *inputs, "-o", case.folder, *flags, code=code)


@pytest.mark.parametrize("rule", RULES)
def test_kept(tosart, arm, tmp_path, rule):
    case = RULES[rule][0].case(tmp_path)
    arm("tosa_reference_model", case.flag)
    expected = case.take_outputs()
    for flags in ([], ["--strict"]):
        run(tosart, case, *flags, code=0)
        assert_same(case.take_outputs(), expected)


@pytest.mark.parametrize("rule", RULES)
def test_broken(tosart, arm, tmp_path, rule):
    operator = RULES[rule][1]
    case = operator.case(tmp_path)
    theirs = arm("tosa_reference_model", case.flag, code=None if rule in FATAL_TO_ARM else rule not in UNCHECKED_BY_ARM)
    assert ("REQUIRE() fails" in theirs.stderr) == (rule not in UNCHECKED_BY_ARM)
    assert f"{operator.op} 'y0'" in run(tosart, case, "--strict", code=1).stderr
    run(tosart, case, "--strict", "--device=reference", code=1)
    assert run(tosart, case, "--unchecked", code=None).returncode in (0, 1)
    for data in (0, len(operator.operands)):
        run(tosart, operator.case(tmp_path, data), "--strict", code=1)


@pytest.mark.parametrize("device", ["cpu", "reference"])
@pytest.mark.parametrize("rule", RULES)
def test_a_plain_run_gives_the_true_value_or_an_error(tosart, tmp_path, rule, device):
    operator = RULES[rule][1]
    for data in (operator.data, len(operator.operands)):
        case = operator.case(tmp_path, data)
        if rule in HARMLESS:
            run(tosart, case, "--device", device, code=0)
            np.testing.assert_array_equal(np.load(tmp_path / "output-0.npy"), HARMLESS[rule])
        else:
            assert f"{operator.op} 'y0'" in run(tosart, case, "--device", device, code=1).stderr


def convolution(op, dtype, bias, value=1):
    """The sum is the bias plus four times the value."""
    sums = {"int8": "int32", "int16": "int48"}[dtype]
    shape = (1, 2, 2, 1)
    operands = [np.full(shape, value, dtype), np.ones((2, 2, 1, 1) if op.startswith("DEPTH") else shape, np.int8)]
    operands += [np.array([bias], sums.replace("48", "64")), np.zeros(1, dtype), np.int8([0])]
    fields = {"pad": [0] * 4, "stride": [1, 1], "dilation": [1, 1], "local_bound": False, "acc_type": sums}
    return Operator(op, operands, sums, [1] * 4, 1, fields)


def matmul(depth):
    operands = [np.full(shape, -128, np.int8) for shape in [(1, 1, depth), (1, depth, 1)]]
    return Operator("MATMUL", [*operands, np.int8([127]), np.int8([127])], "int32", [1, 1, 1], 2)


def cast(value, dtype, result):
    return elementwise("CAST", value, dtype=dtype, result=result)


# The rule kept, the rule broken, and the value in the message. Arm's model checks none of them.
BEYOND_ARM = {
    "convolution": [*(convolution("CONV2D", "int8", MOST - room) for room in (4, 3)), 2**31],
    "convolution below": [*(convolution("CONV2D", "int8", LEAST + room, -1) for room in (4, 3)), LEAST - 1],
    "depthwise": [*(convolution("DEPTHWISE_CONV2D", "int8", MOST - room) for room in (4, 3)), 2**31],
    "int48 convolution": [*(convolution("CONV2D", "int16", 2**47 - room) for room in (5, 3)), 2**47 + 1],
    "int48 depthwise": [*(convolution("DEPTHWISE_CONV2D", "int16", 2**47 - room) for room in (5, 3)), 2**47 + 1],
    "matmul": [matmul(33025), matmul(33026), 33026 * 255 * 255],
    "cast": [cast(3e9, "fp32", "int32"), cast(np.nan, "fp32", "int32"), "NaN"],
    "cast of fp16": [cast(300, "fp16", "int32"), cast(np.nan, "fp16", "int32"), "NaN"],
    "narrow cast": [cast(300, "fp16", "int8"), cast(np.nan, "fp16", "int8"), "NaN"],
}


@pytest.mark.parametrize("device", ["cpu", "reference"])
@pytest.mark.parametrize("rule", BEYOND_ARM)
def test_only_the_drop_in_lets_pass_what_arms_model_does(tosart, arm, tmp_path, rule, device):
    kept, broken, value = BEYOND_ARM[rule]
    for operator in (kept, broken):
        case = operator.case(tmp_path)
        arm("tosa_reference_model", case.flag)
        expected = case.take_outputs()
        tosart("reference-model", case.flag, "--device", device)
        assert_same(case.take_outputs(), expected)
        for flags in ([], ["--strict"]):
            result = run(tosart, case, "--device", device, *flags, code=int(operator is broken))
            if operator is kept:
                assert_same(case.take_outputs(), expected)
            else:
                assert re.search(f"{operator.op} 'y0'.* {value}", result.stderr)


@pytest.mark.parametrize(
    ("operator", "message"),
    [
        (RULES["sum above"][1], f"the sum of {MOST - 1} and 2 must fit int32, but is {2**31}"),
        (RULES["product"][1], f"the shifted product of 65536 and 65536 must fit int32, but is {2**31}"),
        (RULES["reduction"][1], f"the sum must fit int32, but is {2**31}"),
        (total([LEAST] * 100), f"the sum must fit int32, but is {100 * LEAST}"),
        (rescale(-(2**30), 2**30, 20), f"must fit int32, but is {-(2**40)} where input 'x0' is {-(2**30)}"),
        (RULES["16-bit scale's result"][1], f"must fit int32, but is {2**31} where input 'x0' is {2**19}"),
        (indexing("GATHER", [0, 1000]), "index 'x1' must be in [0, 3], but is 1000 at element 1"),
        (RULES["scatter twice"][1], "indices 'x1' must not repeat in a batch, but 2 does at element 2"),
    ],
    ids=lambda each: getattr(each, "op", ""),
)
def test_the_message_gives_the_value(tosart, tmp_path, operator, message):
    assert message in run(tosart, operator.case(tmp_path), code=1).stderr


@pytest.mark.parametrize(
    "rule", ["sum above", "product", "quotient", "reduction", "16-bit scale's result", "gather above", "scatter twice"]
)
def test_a_check_takes_no_step_of_its_own(tosart, tmp_path, rule):
    case = RULES[rule][0].case(tmp_path)
    arguments = [case.model, *(case.folder / file for file in case.desc["ifm_file"])]
    assert kernels(tosart, *arguments) == kernels(tosart, *arguments, "--unchecked")
    assert "reference" not in kernels(tosart, *arguments)


def test_a_rescale_of_very_many_channels_is_checked(tosart, tmp_path):
    operator = rescale(0, 2**30, 2)
    channels = 5000
    operator.operands[:3] = [np.full(channels, value, t) for value, t in [(1, "int32"), (2**30, "int32"), (2, "int8")]]
    operator.operands[0][-1] = 8
    operator.shape, operator.fields["per_channel"] = [channels], True
    assert f"but is {2**31}" in run(tosart, operator.case(tmp_path), code=1).stderr


def kernels(tosart, *arguments):
    shown = tosart("bench", *arguments, "--runs=1", "--profile", "--json").stdout
    return re.findall(r'"kernel": *"([^"]*)"', shown)


@pytest.mark.parametrize("op", ["CONV2D", "DEPTHWISE_CONV2D"])
def test_a_rescale_of_int48_sums_is_checked_within_the_convolution(tosart, save, op):
    graph = Graph()
    shape = [1, 3, 3, 20]
    weights = np.ones([1, 1, 20, 1] if op.startswith("DEPTH") else [20, 1, 1, 20], np.int8) * np.int8(64)
    zero = graph.const("int8", np.int8([0]))
    operands = [graph.input("x", "int16", shape), graph.const("int8", weights), graph.const("int48", np.int64([0]))]
    fields = convolution(op, "int16", 0).fields
    sums = graph.op(op, [*operands, graph.const("int16", np.int16([0])), zero], "int48", shape, **fields)
    scale = [graph.const("int16", np.int16([2**14])), graph.const("int8", np.int8([2]))]
    points = [graph.const("int48", np.int64([0])), graph.const("int32", np.int32([0]))]
    result = graph.op("RESCALE", [sums, *scale, *points], "int32", shape, "y", **rescale(0, 0, 2, scale32=False).fields)
    model = graph.save(save("model.tosa", b""), [result])
    for value, code in [(2**13 - 1, 0), (2**13, 1), (-(2**13), 0), (-(2**13) - 1, 1)]:
        x = np.zeros(shape, np.int16)
        x[0, 2, 1, 17] = value
        shown = tosart("run", model, save("x.npy", x), code=code).stderr
        assert (
            not code or f"RESCALE 'y': REQUIRE failed: the scaled value must fit int32, but is {value << 18}" in shown
        )
    zeros = save("x.npy", np.zeros(shape, np.int16))
    assert len(kernels(tosart, model, zeros)) == 1


@pytest.mark.parametrize(("factors", "code"), [([2, 2**30], 0), ([3, (2**31 + 1) // 3], 1)])
def test_every_index_of_an_argmax_must_fit_its_type(tosart, tmp_path, factors, code):
    """A file cannot state so long an axis, but a RESHAPE can make one."""
    graph = Graph()
    line = graph.op("RESHAPE", [graph.input("x", "int8", factors), graph.const("shape", [-1])], "int8", [-1])
    index = graph.op("ARGMAX", [line], "int32", [], axis=0, nan_mode="PROPAGATE")
    result = tosart("verify", graph.save(tmp_path / "model.tosa", [index]), code=code)
    assert ("every index must fit" in result.stdout + result.stderr) == bool(code)


@pytest.mark.parametrize(
    ("dtype", "result", "entries"), [("int8", "int8", 255), ("int8", "int8", 257), ("int16", "int32", 512)]
)
def test_a_table_of_another_length_is_an_error_as_in_arms_model(tosart, arm, tmp_path, dtype, result, entries):
    case = Operator("TABLE", [np.ones(4, dtype), np.ones(entries, dtype)], result, [4]).case(tmp_path)
    arm("tosa_reference_model", case.flag, code=2)
    assert f"{dtype}[{entries}]" in run(tosart, case, code=2).stderr


@pytest.mark.parametrize(("written", "read", "code"), [([4], [4], 0), (None, [4], 0), ([3], [4], 2), ([4], [2, 2], 2)])
def test_a_variable_is_judged_as_in_arms_model(tosart, arm, tmp_path, written, read, code):
    graph = Graph()
    state = graph.tensor("state", "int8", [4], variable=True, variable_name="state")
    if written:
        graph.node("IDENTITY", [graph.const("int8", np.ones(written, np.int8))], [state])
    case = Case(tmp_path, graph, [graph.op("IDENTITY", [state], "int8", read)], {})
    arm("tosa_reference_model", case.flag, code=code)
    tosart("reference-model", case.flag, code=code)


@pytest.mark.parametrize("rule", ["divisor", "multiplier", "gather above", "scatter twice", "exponent of NaN"])
def test_verify_finds_what_constants_break(tosart, tmp_path, rule):
    for code, operator in enumerate(RULES[rule]):
        tosart("verify", operator.case(tmp_path, 1).model, code=code)


@pytest.mark.parametrize("flags", [[], ["--strict"]])
def test_a_checked_model_keeps_its_kernels(tosart, digits, flags):
    model = digits / "model.tosa"
    assert kernels(tosart, model, *flags) == kernels(tosart, model, "--unchecked") != []
