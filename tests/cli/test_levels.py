"""Each level check of the specification, at its bound and just past it, beside Arm's model."""

import json

import numpy as np
import pytest
from described_case import Case
from single_operator import Operator
from tosa_writer import Graph

ZERO = np.int8([0])
MAX_KERNEL = MAX_STRIDE = 8192


def window(op, axes, kernel=1, stride=1, dilation=1, pad=0, axis=0, side=0):
    """One axis has the given window, and a single output where padding allows."""

    def along(value, others=1):
        return [value if each == axis else others for each in range(axes)]

    span = (kernel - 1) * dilation + 1
    size = max(span - pad, 1)
    outputs = kernel + pad if op == "TRANSPOSE_CONV2D" else size + pad - span + 1
    pads = [pad if each == 2 * axis + side else 0 for each in range(2 * axes)]
    x = np.ones([1, *along(1 if op == "TRANSPOSE_CONV2D" else size), 1], np.int8)
    shape, fields = [1, *along(outputs), 1], {"stride": along(stride)}
    if op == "MAX_POOL2D":
        return Operator(
            op, [x], "int8", shape, fields={**fields, "kernel": along(kernel), "pad": pads, "nan_mode": "PROPAGATE"}
        )
    fields["acc_type"] = "int32"
    if op == "AVG_POOL2D":
        return Operator(op, [x, ZERO, ZERO], "int8", shape, fields={**fields, "kernel": along(kernel), "pad": pads})
    fields |= {"out_pad": pads} if op == "TRANSPOSE_CONV2D" else {"pad": pads, "dilation": along(dilation)}
    weights = np.ones([*along(kernel), 1, 1] if op == "DEPTHWISE_CONV2D" else [1, *along(kernel), 1], np.int8)
    return Operator(
        op, [x, weights, np.int32([0]), ZERO, ZERO], "int32", shape, fields={**fields, "local_bound": False}
    )


def window_rules(op, axes):
    for axis in range(axes):
        yield f"{op} kernel {axis}", "MAX_KERNEL", lambda past, a=axis: window(op, axes, MAX_KERNEL + past, axis=a)
        yield f"{op} stride {axis}", "MAX_STRIDE", lambda past, a=axis: window(op, axes, 1, MAX_STRIDE + past, axis=a)
        for side in (0, 1) if "POOL" not in op else ():  # a pool's padding is less than its kernel
            yield (
                f"{op} pad {axis} {side}",
                "MAX_KERNEL",
                lambda past, a=axis, s=side: window(op, axes, pad=MAX_KERNEL + past, axis=a, side=s),
            )
        if "POOL" not in op and op != "TRANSPOSE_CONV2D":
            yield (
                f"{op} dilation {axis}",
                "MAX_KERNEL",
                lambda past, a=axis: window(op, axes, 2, dilation=MAX_KERNEL // 2 + past, axis=a),
            )


def fft(op, axis, size):
    shape = [1, size, 2] if axis == 0 else [1, 1, size]
    fields = {"local_bound": False, **({"inverse": False} if op == "FFT2D" else {})}
    operands = [np.zeros(shape, np.float32)] * (2 if op == "FFT2D" else 1)
    result = shape if op == "FFT2D" else [*shape[:2], shape[2] // 2 + 1]
    return Operator(op, operands, "fp32", result, len(operands), fields, results=2)


def resize(axis, scale):
    operands = [np.ones((1, 1, 1, 1), np.int8), (scale, 1, 1, 1) if axis == 0 else (1, 1, scale, 1), (0, 0), (0, 0)]
    return Operator("RESIZE", operands, "int8", [1, 1, 1, 1], fields={"mode": "NEAREST"})


def concat(count):
    return Operator("CONCAT", [ZERO] * count, "int8", [count], fields={"axis": 0})


class Branches:
    """COND_IFs, one inside the other, that pass `operands` values on."""

    def __init__(self, depth, operands=1):
        self.depth, self.operands = depth, operands

    def case(self, folder):
        graph = Graph()
        for level in range(self.depth + 1):
            names = [graph.input(f"x{level}_{index}", "bool", []) for index in range(self.operands)]
            results = [graph.tensor(f"y{level}_{index}", "bool", []) for index in range(self.operands)]
            if level < self.depth:
                graph.node("COND_IF", [names[0], *names], results, then_graph=f"then{level}", else_graph=f"else{level}")
                graph.end_block(results)
                graph.start_region(f"else{level}")
                inner = [graph.input(f"e{level}_{index}", "bool", []) for index in range(self.operands)]
                graph.end_block([graph.op("LOGICAL_NOT", [name], "bool", []) for name in inner])
                graph.start_region(f"then{level}")
        for name, result in zip(names, results, strict=True):
            graph.node("LOGICAL_NOT", [name], [result])
        inputs = {f"x0_{index}": np.array(True) for index in range(self.operands)}
        return Case(folder, graph, results, inputs, ofm_name=[f"y0_{index}" for index in range(self.operands)])


WINDOWS = {"CONV2D": 2, "CONV3D": 3, "DEPTHWISE_CONV2D": 2, "TRANSPOSE_CONV2D": 2, "AVG_POOL2D": 2, "MAX_POOL2D": 2}
RULES = [
    *(rule for op, axes in WINDOWS.items() for rule in window_rules(op, axes)),
    *(
        (f"{op} {axis}", "MAX_KERNEL", lambda past, op=op, axis=axis: fft(op, axis, MAX_KERNEL << past))
        for op in ("FFT2D", "RFFT2D")
        for axis in (0, 1)
    ),
    *((f"RESIZE {axis}", "MAX_SCALE", lambda past, axis=axis: resize(axis, 256 + past)) for axis in (0, 1)),
    ("CONCAT", "MAX_TENSOR_LIST_SIZE", lambda past: concat(64 + past)),
    ("COND_IF", "MAX_TENSOR_LIST_SIZE", lambda past: Branches(1, 64 + past)),
    ("nesting", "MAX_NESTING", lambda past: Branches(6 + past)),
]


@pytest.mark.parametrize(("name", "bound", "make"), RULES, ids=[rule[0] for rule in RULES])
def test_level_8k(tosart, arm, tmp_path, name, bound, make):
    within, past = make(0).case(tmp_path / "within"), make(1).case(tmp_path / "past")
    tosart("verify", within.model, "--level=8k")
    tosart("verify", past.model, "--level=none")
    problems = json.loads(tosart("verify", past.model, "--level=8k", "--json", code=1).stdout)["problems"]
    assert problems
    assert all(bound in problem["rule"] for problem in problems)
    if "FFT" in name:  # Arm's model takes minutes for these
        return
    if name != "COND_IF":  # it counts the condition as one of the list
        arm("tosa_reference_model", within.flag, "--tosa_level=EIGHTK")
    arm("tosa_reference_model", past.flag, "--tosa_level=EIGHTK", code=0 if name == "nesting" else 1)


@pytest.mark.parametrize(
    ("dtype", "shape", "code"),
    [
        ("int8", [2**31 - 1], 0),
        ("int8", [2**30, 2], 1),
        ("int32", [2**30 - 1], 0),
        ("int32", [2**30], 1),
        ("int8", [1] * 6, 0),
        ("int8", [1] * 7, 2),
    ],
)
def test_size_and_rank(tosart, tmp_path, dtype, shape, code):
    graph = Graph()
    model = graph.save(tmp_path / "m.tosa", [graph.op("BITWISE_NOT", [graph.input("x", dtype, shape)], dtype, shape)])
    tosart("verify", model, "--level=8k", code=code)
    tosart("verify", model)
