"""Models of the 1.1 draft, written by Arm's serializer. Each function gives the file, its inputs by name, and the
outputs that NumPy computes."""

import ml_dtypes
import numpy as np
from small_models import finish
from tosa_tools import tosa_serializer as ts
from tosa_writer import Graph

SMALL_FLOATS = {
    "fp4e2m1": ml_dtypes.float4_e2m1fn,
    "fp6e2m3": ml_dtypes.float6_e2m3fn,
    "fp6e3m2": ml_dtypes.float6_e3m2fn,
    "fp8e4m3": ml_dtypes.float8_e4m3fn,
    "fp8e5m2": ml_dtypes.float8_e5m2,
}


def case(graph, inputs, outputs):
    return finish(graph, list(outputs)), inputs, outputs


def shape_operators():
    """Each takes the input's height of 13, and its result says how often to repeat a constant."""
    g = Graph("1.1")
    x = g.input("x", "int32", [-1, -1])
    height, width = (g.op("DIM", [x], "shape", [1], axis=axis) for axis in (0, 1))
    both = g.op("CONCAT_SHAPE", [height, width], "shape", [2])
    g.node("ASSERT_EQUAL_SHAPE", [both, both], [], allow_broadcast=False)
    outputs = {}
    for op, operands, result in [
        ("ADD", [height, width], 16),
        ("SUB", [height, width], 10),
        ("MUL", [height, width], 39),
        ("DIV_FLOOR", [height, width], 4),
        ("DIV_CEIL", [height, width], 5),
        ("MOD", [height, width], 1),
        ("MAX", [height, width], 13),
        ("MIN", [height, width], 3),
        ("EXP2", [width], 8),
        ("LOG2_CEIL", [height], 4),
        ("LOG2_FLOOR", [height], 3),
        ("SLICE", [both, g.const("int32", [1]), g.const("int32", [1])], 3),
    ]:
        count = g.op(f"{op}_SHAPE", operands, "shape", [1])
        outputs[g.op("TILE", [g.const("int32", [7]), count], "int32", [-1])] = np.full(result, 7, np.int32)
    return case(g, {x: np.zeros((13, 3), np.int32)}, outputs)


def int64():
    g, x = Graph("1.1"), np.int64([[1 << 40, -5, 3], [7, 1 << 33, -(1 << 50)]])
    total = g.op("ADD", [g.input("x", "int64", [2, 3]), g.const("int64", [[1 << 35, -1, 2]])], "int64", [2, 3])
    wide = g.op("CAST", [g.const("int32", [-2, 9])], "int64", [2])
    return case(g, {"x": x}, {total: x + [1 << 35, -1, 2], wide: np.int64([-2, 9])})


def new_operators():
    g, x = Graph("1.1"), np.random.RandomState(1).randint(-128, 128, (1, 4, 6)).astype(np.int8)
    rows, zero = g.input("x", "int8", [1, 4, 6]), g.const("int8", [0])
    image = g.op("RESHAPE", [rows, g.const("shape", [1, 4, 6, 1])], "int8", [1, 4, 6, 1])
    window = [g.const("shape", values) for values in ([2, 3], [2, 3], [0, 0, 0, 0])]
    wide, indices = x.astype(np.int32), g.const("int32", [[2, 0]])
    outputs = {
        g.op("MATMUL_T", [rows, rows, zero, zero], "int32", [1, 4, 4]): wide @ wide.transpose(0, 2, 1),
        g.op("ARGMIN", [rows], "int32", [1, 4], axis=2, nan_mode="PROPAGATE"): x.argmin(2).astype(np.int32),
        g.op("ROW_GATHER", [rows, indices, g.const("int32", [2])], "int8", [1, 4, 6]): x[:, [2, 3, 0, 1]],
        g.op("MAX_POOL2D_ADAPTIVE", [image, *window], "int8", [1, 2, 2, 1], nan_mode="PROPAGATE"): (
            x.reshape(1, 2, 2, 2, 3, 1).max((2, 4))
        ),
    }
    return case(g, {"x": x}, outputs)


def unsigned_cast():
    g, x = Graph("1.1"), np.int8([-1, 5, -128])
    y = g.op("CAST", [g.input("x", "int8", [3])], "int32", [3], input_unsigned=True)
    return case(g, {"x": x}, {y: np.int32([255, 5, 128])})


def block_scaled():
    """Packed constants of each type, with their scales within the tensor and as a tensor of their own."""
    g, outputs = Graph("1.1"), {}
    x = g.input("x", "fp32", [1, 1])
    scales = np.float32([[0.25], [8]])
    scale_data = scales.astype(ml_dtypes.float8_e8m0fnu).ravel()
    for seed, (name, dtype) in enumerate(SMALL_FLOATS.items()):
        values = np.random.RandomState(seed).uniform(-6, 6, (2, 32)).astype(dtype)
        scaled_type = ts.scaled_dtype_str_to_val(f"BS32_FP8UE8M0_{name.upper()}")
        g.block.addTensor(name, [2, 32], scaled_type, values.ravel(), scale_data)
        g.node("CONST", [], [name])
        apart = [g.const(name, values), g.const("fp8ue8m0", scale_data.reshape(2, 1))]
        for real in (
            g.op("CAST", [name], "fp32", [2, 32]),
            g.op("CAST_FROM_BLOCK_SCALED", apart, "fp32", [2, 32], block_size=ts.BlockSize.BLOCK_SIZE_32),
        ):
            outputs[g.op("ADD", [real, x], "fp32", [2, 32])] = values.astype(np.float32) * scales + 1
    return case(g, {x: np.float32([[1]])}, outputs)


ALL = [shape_operators, int64, new_operators, unsigned_cast, block_scaled]
